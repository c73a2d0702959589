layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 tint;
layout(location = 0) out vec4 color;

void main() {
    vec2 fromCenter = fract(uv * 8.0) - 0.5;
    color = tint * exp(-16.0 * dot(fromCenter, fromCenter));
}
