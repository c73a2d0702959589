#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint prefixes[]; };
layout(binding = 1) readonly buffer Offsets { uint offsets[]; };

void main() {
    prefixes[gl_GlobalInvocationID.x] += offsets[gl_GlobalInvocationID.x / 512];
}
