#version 450
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x = 4, local_size_y = 4, local_size_z = 4) in;
layout(binding = 0) readonly buffer In { f16vec4 source[]; };
layout(binding = 1) readonly buffer Weights { f16vec4 weights[]; };
layout(binding = 2) writeonly buffer Out { vec4 result[]; };
layout(push_constant) uniform Parameters { int side, packs; };

// A 3x3 convolution over channels packed in fours.
void main() {
    int x = int(gl_GlobalInvocationID.x), y = int(gl_GlobalInvocationID.y) % side;
    int pack = int(gl_WorkGroupID.y) / (side / 4) * 4 + int(gl_LocalInvocationID.z), w = pack * packs * 36;
    if (x >= side || pack >= packs) return;
    vec4 sum = vec4(0.0);
    for (int from = 0; from < packs; from++) {
        for (int dy = 0; dy < 3; dy++) for (int dx = 0; dx < 3; dx++, w += 4) {
            mat4 taps = mat4(vec4(weights[w]), vec4(weights[w + 1]), vec4(weights[w + 2]), vec4(weights[w + 3]));
            sum += vec4(source[(from * (side + 2) + y + dy) * (side + 2) + x + dx]) * taps;
        }
    }
    result[(pack * side + y) * side + x] = max(sum, 0.0);
}
