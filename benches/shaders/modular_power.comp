#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Exponents { uint exponents[]; };
layout(binding = 1) writeonly buffer Powers { uint powers[]; };
layout(push_constant) uniform Parameters { uint modulus; };

void main() {
    uint64_t square = gl_GlobalInvocationID.x, power = 1;
    for (uint bits = exponents[gl_GlobalInvocationID.x]; bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) power = power * square % modulus;
        square = square * square % modulus;
    }
    powers[gl_GlobalInvocationID.x] = uint(power);
}
