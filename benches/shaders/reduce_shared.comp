#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { float values[]; };
layout(binding = 1) writeonly buffer Out { float sums[]; };
shared float partial[256];

void main() {
    uint id = gl_LocalInvocationID.x, i = gl_WorkGroupID.x * 512 + id;
    partial[id] = values[i] + values[i + 256];
    barrier();
    for (uint stride = 128; stride > 0; stride >>= 1) {
        if (id < stride) partial[id] += partial[id + stride];
        barrier();
    }
    if (id == 0) sums[gl_WorkGroupID.x] = partial[0];
}
