#version 450
// Debian 12's glslang predates the extension, so the module is kept beside this file:
// glslangValidator --target-env vulkan1.3 matmul_half_cooperative.comp -o matmul_half_cooperative.comp.spv
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Parameters { uint n; };

#define MATRIX(type, use) coopmat<type, gl_ScopeSubgroup, 16, 16, use>

void main() {
    uvec2 corner = gl_WorkGroupID.xy * 32;
    MATRIX(float, gl_MatrixUseAccumulator) sums[4];
    for (uint i = 0; i < 4; i++) sums[i] = MATRIX(float, gl_MatrixUseAccumulator)(0.0);
    for (uint k = 0; k < n; k += 16) {
        MATRIX(float16_t, gl_MatrixUseA) left[2];
        MATRIX(float16_t, gl_MatrixUseB) right[2];
        for (uint i = 0; i < 2; i++) {
            coopMatLoad(left[i], a, (corner.y + 16 * i) * n + k, n, gl_CooperativeMatrixLayoutRowMajor);
            coopMatLoad(right[i], b, k * n + corner.x + 16 * i, n, gl_CooperativeMatrixLayoutRowMajor);
        }
        for (uint i = 0; i < 4; i++) sums[i] = coopMatMulAdd(left[i / 2], right[i % 2], sums[i]);
    }
    for (uint i = 0; i < 4; i++) {
        coopMatStore(sums[i], c, (corner.y + i / 2 * 16) * n + corner.x + i % 2 * 16, n, gl_CooperativeMatrixLayoutRowMajor);
    }
}
