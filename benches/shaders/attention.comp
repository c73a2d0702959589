#version 450
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Q { vec4 queries[]; };
layout(binding = 1) readonly buffer K { vec4 keys[]; };
layout(binding = 2) readonly buffer V { vec4 values[]; };
layout(binding = 3) writeonly buffer Out { vec4 result[]; };
layout(push_constant) uniform Parameters { uint tokens; };
shared vec4 keyTile[32][8], valueTile[32][8];

// One query for each invocation, with a running softmax.
void main() {
    uint id = gl_LocalInvocationID.x, token = gl_GlobalInvocationID.x;
    vec4 query[8], sum[8];
    for (uint d = 0; d < 8; d++) { query[d] = queries[token * 8 + d]; sum[d] = vec4(0.0); }
    float top = -1e30, total = 0.0;
    for (uint start = 0; start < tokens; start += 32) {
        for (uint d = 0; d < 8; d++) { keyTile[id][d] = keys[(start + id) * 8 + d]; valueTile[id][d] = values[(start + id) * 8 + d]; }
        barrier();
        for (uint j = 0; j < 32; j++) {
            float score = 0.0;
            for (uint d = 0; d < 8; d++) score += dot(query[d], keyTile[j][d]);
            float newTop = max(top, score), decay = exp(top - newTop), weight = exp(score - newTop);
            total = total * decay + weight;
            for (uint d = 0; d < 8; d++) sum[d] = sum[d] * decay + weight * valueTile[j][d];
            top = newTop;
        }
        barrier();
    }
    for (uint d = 0; d < 8; d++) result[token * 8 + d] = sum[d] / total;
}
