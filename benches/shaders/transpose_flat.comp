#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { float matrix[]; };
layout(binding = 1) writeonly buffer Out { float transposed[]; };
layout(push_constant) uniform Parameters { uint rows, columns; };

void main() {
    uint id = gl_GlobalInvocationID.x;
    transposed[id] = matrix[id % rows * columns + id / rows];
}
