#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uvec4 values[]; };
layout(binding = 1) writeonly buffer Out { uvec4 prefixes[]; };
layout(binding = 2) coherent buffer States { uint ticket; uint states[]; };
shared uint block, before, partial[64];

const uint TOTAL = 1u << 30, PREFIX = 2u << 30;

// An inclusive scan in one pass: each block looks back at those that started before it.
void main() {
    uint id = gl_LocalInvocationID.x;
    if (id == 0) block = atomicAdd(ticket, 1);
    barrier();
    uvec4 v = values[block * 256 + id];
    v.y += v.x; v.z += v.y; v.w += v.z;
    uint within = subgroupExclusiveAdd(v.w);
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1) partial[gl_SubgroupID] = within + v.w;
    barrier();
    if (id == 0) {
        uint total = 0, sum = 0;
        for (uint i = 0; i < gl_NumSubgroups; i++) { uint part = partial[i]; partial[i] = total; total += part; }
        atomicExchange(states[block], TOTAL | total);
        for (uint other = block; other > 0;) {
            uint state = atomicOr(states[other - 1], 0);
            if (state == 0) continue;
            sum += state % TOTAL;
            other = state >= PREFIX ? 0 : other - 1;
        }
        atomicExchange(states[block], PREFIX | (sum + total));
        before = sum;
    }
    barrier();
    prefixes[block * 256 + id] = v + within + partial[gl_SubgroupID] + before;
}
