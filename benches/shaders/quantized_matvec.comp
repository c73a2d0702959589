#version 450
layout(local_size_x = 32) in;
struct Block { uint scale; uint weights[4]; };
layout(binding = 0) readonly buffer Matrix { Block blocks[]; };
layout(binding = 1) readonly buffer X { vec4 x[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Parameters { uint columns; };
shared float partial[32];

void main() {
    uint id = gl_LocalInvocationID.x, count = columns / 32;
    float sum = 0.0;
    for (uint i = id; i < count; i += 32) {
        uint block = gl_WorkGroupID.x * count + i;
        float products = 0.0;
        for (uint j = 0; j < 4; j++) {
            uvec4 word = uvec4(blocks[block].weights[j]);
            products += dot(vec4(word >> uvec4(0, 4, 8, 12) & 15) - 8.0, x[i * 8 + j * 2]);
            products += dot(vec4(word >> uvec4(16, 20, 24, 28) & 15) - 8.0, x[i * 8 + j * 2 + 1]);
        }
        sum += products * unpackHalf2x16(blocks[block].scale).x;
    }
    partial[id] = sum;
    for (uint stride = 16; stride > 0; stride >>= 1) {
        barrier();
        if (id < stride) partial[id] += partial[id + stride];
    }
    if (id == 0) y[gl_WorkGroupID.x] = partial[0];
}
