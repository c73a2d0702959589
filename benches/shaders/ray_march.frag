layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

float field(vec3 p) {
    vec3 q = vec3(mod(p.x, 3.0) - 1.5, p.y, mod(p.z, 3.0) - 1.5);
    float ball = length(q) - 0.7, ring = length(vec2(length(q.xz) - 1.0, q.y + 0.4)) - 0.15;
    float blend = clamp(0.5 + 2.0 * (ring - ball), 0.0, 1.0);
    return min(mix(ring, ball, blend) - 0.25 * blend * (1.0 - blend), p.y + 1.0 + 0.05 * sin(3.0 * p.x));
}

void main() {
    vec3 origin = vec3(0.2, 2.0, 0.0), ray = normalize(vec3(uv.x * 2.0 - 1.0, 0.1 - uv.y * 1.1, 1.2));
    float travelled = 0.0;
    for (int i = 0; i < 48 && travelled < 25.0; i++) {
        float room = field(origin + ray * travelled);
        if (room < 0.002 * travelled) break;
        travelled += room;
    }
    vec3 shade = vec3(0.5, 0.7, 0.9);
    if (travelled < 25.0) {
        vec3 p = origin + ray * travelled;
        vec2 e = vec2(0.01, 0.0);
        vec3 n = normalize(vec3(field(p + e.xyy), field(p + e.yxy), field(p + e.yyx)) - field(p));
        shade = mix(shade, vec3(0.9, 0.6, 0.4) * (0.2 + max(dot(n, SUN), 0.0)), exp(-0.005 * travelled * travelled));
    }
    color = vec4(shade, 1.0);
}
