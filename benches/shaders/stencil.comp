#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer In { float heat[]; };
layout(binding = 1) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Parameters { int n; };

float at(int x, int y) {
    return heat[clamp(y, 0, n - 1) * n + clamp(x, 0, n - 1)];
}

void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y);
    result[y * n + x] = 0.6 * at(x, y) + 0.1 * (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1));
}
