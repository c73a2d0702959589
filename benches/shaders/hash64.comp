#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Out { uint64_t hashes[]; };

void main() {
    uint64_t x = gl_GlobalInvocationID.x;
    for (int i = 0; i < 16; i++) x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ul + 1;
    hashes[gl_GlobalInvocationID.x] = x;
}
