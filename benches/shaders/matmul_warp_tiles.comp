#version 450
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Parameters { uint n; };
layout(constant_id = 0) const uint ROWS = 4;
layout(constant_id = 1) const uint COLUMNS = 2;
const uint TILE = 64, DEPTH = 16, PITCH = DEPTH + 1;
shared float tileA[TILE * PITCH], tileB[TILE * PITCH];

// Both operands are stored along k. Each 32 invocations own a 32x32 quarter of the tile, in four parts.
void main() {
    uint id = gl_LocalInvocationID.x, warp = id / 32, lane = id % 32;
    uint firstRow = warp % 2 * 32 + lane % 4 * ROWS, firstColumn = warp / 2 * 32 + lane / 4 * COLUMNS;
    uvec2 corner = gl_WorkGroupID.xy * TILE;
    float sums[4 * ROWS * COLUMNS], left[2 * ROWS], right[2 * COLUMNS];
    [[unroll]] for (uint i = 0; i < 4 * ROWS * COLUMNS; i++) sums[i] = 0.0;
    for (uint start = 0; start < n; start += DEPTH) {
        [[unroll]] for (uint pass = 0; pass < TILE; pass += 128 / DEPTH) {
            uint row = pass + id / DEPTH, k = id % DEPTH;
            tileA[row * PITCH + k] = corner.x + row < n && start + k < n ? float(a[(corner.x + row) * n + start + k]) : 0.0;
            tileB[row * PITCH + k] = corner.y + row < n && start + k < n ? b[(corner.y + row) * n + start + k] : 0.0;
        }
        barrier();
        for (uint k = 0; k < DEPTH; k++) {
            [[unroll]] for (uint i = 0; i < 2 * ROWS; i++) left[i] = tileA[(firstRow + i / ROWS * 16 + i % ROWS) * PITCH + k];
            [[unroll]] for (uint j = 0; j < 2 * COLUMNS; j++) right[j] = tileB[(firstColumn + j / COLUMNS * 16 + j % COLUMNS) * PITCH + k];
            [[unroll]] for (uint j = 0; j < 2 * COLUMNS; j++) {
                [[unroll]] for (uint i = 0; i < 2 * ROWS; i++) sums[j * 2 * ROWS + i] = fma(left[i], right[j], sums[j * 2 * ROWS + i]);
            }
        }
        barrier();
    }
    [[unroll]] for (uint j = 0; j < 2 * COLUMNS; j++) {
        [[unroll]] for (uint i = 0; i < 2 * ROWS; i++) {
            uvec2 at = corner + uvec2(firstRow + i / ROWS * 16 + i % ROWS, firstColumn + j / COLUMNS * 16 + j % COLUMNS);
            if (at.x < n && at.y < n) c[at.y * n + at.x] = sums[j * 2 * ROWS + i];
        }
    }
}
