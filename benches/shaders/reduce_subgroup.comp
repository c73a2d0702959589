#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { vec4 values[]; };
layout(binding = 1) writeonly buffer Out { float sums[]; };
shared float partial[64];

void main() {
    float sum = subgroupAdd(dot(values[gl_GlobalInvocationID.x], vec4(1.0)));
    if (subgroupElect()) partial[gl_SubgroupID] = sum;
    barrier();
    if (gl_SubgroupID == 0) {
        sum = 0.0;
        for (uint i = gl_SubgroupInvocationID; i < gl_NumSubgroups; i += gl_SubgroupSize) sum += partial[i];
        sum = subgroupAdd(sum);
        if (subgroupElect()) sums[gl_WorkGroupID.x] = sum;
    }
}
