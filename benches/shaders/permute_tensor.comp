#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) readonly buffer Bias { float bias[]; };
layout(binding = 2) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Parameters { uvec4 shape, strides; };

// Adds a broadcast row to a strided view.
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= shape.x * shape.y * shape.z * shape.w) return;
    uvec4 at = uvec4(i % shape.x, i / shape.x % shape.y, i / (shape.x * shape.y) % shape.z, i / (shape.x * shape.y * shape.z));
    result[i] = source[at.x * strides.x + at.y * strides.y + at.z * strides.z + at.w * strides.w] + bias[at.x];
}
