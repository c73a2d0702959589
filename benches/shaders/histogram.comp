#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint words[]; };
layout(binding = 1) buffer Out { uint bins[256]; };
shared uint counts[256];

void main() {
    uint id = gl_LocalInvocationID.x;
    counts[id] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < words.length(); i += gl_NumWorkGroups.x * 256) {
        uint word = words[i];
        for (int part = 0; part < 4; part++) atomicAdd(counts[bitfieldExtract(word, part * 8, 8)], 1);
    }
    barrier();
    atomicAdd(bins[id], counts[id]);
}
