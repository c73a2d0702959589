#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Bins { uint bins[]; };

void main() {
    atomicAdd(bins[values[gl_GlobalInvocationID.x] % 1000], 1);
}
