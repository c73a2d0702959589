#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { float values[]; };
layout(binding = 1) buffer Count { uint count; };
layout(binding = 2) writeonly buffer Out { uint kept[]; };

void main() {
    if (values[gl_GlobalInvocationID.x] < 0.3) kept[atomicAdd(count, 1)] = gl_GlobalInvocationID.x;
}
