#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Parameters { uint n; };
shared float tileA[64][16], tileB[16][64];

// Each invocation keeps a 4x4 block of the product.
void main() {
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    uvec2 corner = gl_WorkGroupID.xy * 64;
    float sums[4][4];
    for (uint i = 0; i < 4; i++) for (uint j = 0; j < 4; j++) sums[i][j] = 0.0;
    for (uint start = 0; start < n; start += 16) {
        for (uint i = gl_LocalInvocationIndex; i < 1024; i += 256) {
            tileA[i / 16][i % 16] = a[(corner.y + i / 16) * n + start + i % 16];
            tileB[i / 64][i % 64] = b[(start + i / 64) * n + corner.x + i % 64];
        }
        barrier();
        for (uint k = 0; k < 16; k++) {
            float right[4];
            for (uint j = 0; j < 4; j++) right[j] = tileB[k][x * 4 + j];
            for (uint i = 0; i < 4; i++) {
                float left = tileA[y * 4 + i][k];
                for (uint j = 0; j < 4; j++) sums[i][j] += left * right[j];
            }
        }
        barrier();
    }
    for (uint i = 0; i < 4; i++) for (uint j = 0; j < 4; j++) c[(corner.y + y * 4 + i) * n + corner.x + x * 4 + j] = sums[i][j];
}
