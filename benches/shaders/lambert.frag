SURFACE;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(vec3(0.9, 0.6, 0.3) * (0.15 + max(dot(normalize(normal), SUN), 0.0)), 1.0);
}
