#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint keys[]; };
layout(binding = 1) writeonly buffer Out { uint sorted[]; };
shared uint counts[16][64], totals[16];

void main() {
    uint id = gl_LocalInvocationID.x, key = keys[gl_GlobalInvocationID.x], digit = key & 15;
    for (uint i = id; i < 16 * gl_NumSubgroups; i += 256) counts[i % 16][i / 16] = 0;
    barrier();
    uvec4 alike = subgroupBallot(true);
    for (uint bit = 0; bit < 4; bit++) {
        bool set = (digit >> bit & 1) != 0;
        uvec4 votes = subgroupBallot(set);
        alike &= set ? votes : ~votes;
    }
    uint rank = subgroupBallotExclusiveBitCount(alike);
    if (rank == 0) counts[digit][gl_SubgroupID] = subgroupBallotBitCount(alike);
    barrier();
    if (id < 16) {
        uint sum = 0;
        for (uint i = 0; i < gl_NumSubgroups; i++) { uint count = counts[id][i]; counts[id][i] = sum; sum += count; }
        totals[id] = sum;
    }
    barrier();
    for (uint lower = 0; lower < digit; lower++) rank += totals[lower];
    sorted[gl_WorkGroupID.x * 256 + counts[digit][gl_SubgroupID] + rank] = key;
}
