#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Matrix { float matrix[]; };
layout(binding = 1) readonly buffer Vector { float vector[]; };
layout(binding = 2) writeonly buffer Result { float result[]; };
layout(push_constant) uniform Parameters { uint columns; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint i = 0; i < columns; i++) sum += matrix[row * columns + i] * vector[i];
    result[row] = sum;
}
