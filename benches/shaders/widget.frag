layout(location = 0) in vec2 local;
layout(location = 1) flat in vec2 size;
layout(location = 2) flat in vec4 fill;
layout(location = 0) out vec4 color;

float outside(vec2 at, float radius) {
    vec2 corner = abs(at) - size + radius;
    return length(max(corner, 0.0)) + min(max(corner.x, corner.y), 0.0) - radius;
}

void main() {
    float radius = 2.0 + 8.0 * fill.a, edge = outside(local, radius), inside = 1.0 - smoothstep(-0.7, 0.7, edge);
    vec3 face = mix(fill.rgb * (0.9 - 0.1 * local.y / size.y), vec3(0.9), smoothstep(-2.5, -1.5, edge));
    float shadow = 0.4 * (1.0 - smoothstep(-3.0, 4.0, outside(local - 2.0, radius)));
    color = mix(vec4(0.0, 0.0, 0.0, shadow), vec4(face, 1.0), inside);
}
