SURFACE;
layout(binding = 1) uniform sampler2D image;
layout(location = 0) out vec4 color;

void main() {
    vec3 albedo = texture(image, uv).rgb, n = normalize(normal), v = normalize(EYE - position), total = 0.1 * albedo;
    for (int i = -1; i <= 1; i++) {
        vec3 l = normalize(vec3(5 * i, 6, 2) - position);
        total += 0.3 * (albedo * max(dot(n, l), 0.0) + pow(max(dot(reflect(-l, n), v), 0.0), 24.5));
    }
    color = vec4(total, 1.0);
}
