#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint blocks[]; };
layout(binding = 1) readonly buffer Constants { uint k[64]; };
layout(binding = 2) writeonly buffer Out { uint digests[]; };

uint rotate(uint x, uint n) {
    return (x >> n) | (x << (32 - n));
}

void main() {
    uint id = gl_GlobalInvocationID.x, w[64];
    for (int i = 0; i < 16; i++) w[i] = blocks[id * 16 + i];
    for (int i = 16; i < 64; i++) {
        uint s0 = rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ (w[i - 15] >> 3);
        uint s1 = rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ (w[i - 2] >> 10);
        w[i] = w[i - 16] + s0 + w[i - 7] + s1;
    }
    uint a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0;
    for (int i = 0; i < 64; i++) {
        uint t1 = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + k[i] + w[i];
        uint t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g; g = f; f = e; e = d + t1; d = c; c = b; b = a; a = t1 + t2;
    }
    uint state[8] = uint[](a, b, c, d, e, f, g, h);
    for (int i = 0; i < 8; i++) digests[id * 8 + i] = state[i];
}
