#version 450
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Parameters { uint n; };
shared float tile[32][33];

void main() {
    uvec2 corner = gl_WorkGroupID.xy * 32, at = gl_LocalInvocationID.xy;
    for (uint row = at.y; row < 32; row += 8) tile[row][at.x] = source[(corner.y + row) * n + corner.x + at.x];
    barrier();
    for (uint row = at.y; row < 32; row += 8) result[(corner.x + row) * n + corner.y + at.x] = tile[at.x][row];
}
