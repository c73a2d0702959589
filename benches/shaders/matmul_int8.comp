#version 450
#extension GL_EXT_spirv_intrinsics : require
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) readonly buffer A { int a[]; };
layout(binding = 1) readonly buffer B { int b[]; };
layout(binding = 2) writeonly buffer C { int c[]; };
layout(push_constant) uniform Parameters { uint n; };

// OpSDot on four packed bytes, spelt out for compilers that lack GL_EXT_integer_dot_product.
spirv_instruction(capabilities = [6018, 6019], id = 4450) int dotBytes(int x, int y, spirv_literal int format);

void main() {
    uint column = gl_GlobalInvocationID.x, row = gl_GlobalInvocationID.y;
    int sum = 0;
    for (uint k = 0; k < n / 4; k++) sum += dotBytes(a[row * (n / 4) + k], b[k * n + column], 0);
    c[row * n + column] = sum;
}
