#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) readonly buffer Weights { float weights[25]; };
layout(binding = 2) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Parameters { int n; };
shared float tile[20][20];

void main() {
    for (int i = int(gl_LocalInvocationIndex); i < 400; i += 256) {
        ivec2 from = clamp(ivec2(gl_WorkGroupID.xy) * 16 + ivec2(i % 20, i / 20) - 2, 0, n - 1);
        tile[i / 20][i % 20] = source[from.y * n + from.x];
    }
    barrier();
    ivec2 at = ivec2(gl_LocalInvocationID.xy);
    float sum = 0.0;
    for (int y = 0; y < 5; y++) for (int x = 0; x < 5; x++) sum += weights[y * 5 + x] * tile[at.y + y][at.x + x];
    result[gl_GlobalInvocationID.y * n + gl_GlobalInvocationID.x] = sum;
}
