#version 450
layout(binding = 0) writeonly buffer Out { uint steps[]; };

void main() {
    uint count = 0;
    for (uint x = gl_GlobalInvocationID.x + 1; x != 1; count++) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
    steps[gl_GlobalInvocationID.x] = count;
}
