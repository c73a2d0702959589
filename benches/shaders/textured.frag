SURFACE;
layout(binding = 1) uniform sampler2D image;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(texture(image, uv).rgb * (0.15 + max(dot(normalize(normal), SUN), 0.0)), 1.0);
}
