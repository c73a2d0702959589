#version 450
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer In { float source[]; };
layout(binding = 1) readonly buffer Affine { vec2 affine[]; };
layout(binding = 2) writeonly buffer Out { float result[]; };
layout(push_constant) uniform Parameters { uint columns; };
shared vec2 moments[128];

// Normalises each row and applies GELU.
void main() {
    uint id = gl_LocalInvocationID.x, row = gl_WorkGroupID.x * columns;
    moments[id] = vec2(0.0);
    for (uint i = id; i < columns; i += 128) moments[id] += vec2(source[row + i], source[row + i] * source[row + i]);
    barrier();
    for (uint stride = 64; stride > 0; stride >>= 1) {
        if (id < stride) moments[id] += moments[id + stride];
        barrier();
    }
    float mean = moments[0].x / columns, scale = inversesqrt(moments[0].y / columns - mean * mean + 1e-5);
    for (uint i = id; i < columns; i += 128) {
        float x = (source[row + i] - mean) * scale * affine[i].x + affine[i].y;
        result[row + i] = x / (1.0 + exp(-1.702 * x));
    }
}
