#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer Out { uint counts[]; };
layout(push_constant) uniform Parameters { uint n; };

void main() {
    vec2 c = vec2(gl_GlobalInvocationID.xy) / float(n) * 3.0 - vec2(2.0, 1.5), z = vec2(0.0);
    uint count = 0;
    while (count < 256 && dot(z, z) < 4.0) {
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
        count++;
    }
    counts[gl_GlobalInvocationID.y * n + gl_GlobalInvocationID.x] = count;
}
