SURFACE;
struct Light { vec4 place, tint; };
layout(binding = 1) readonly buffer Lights { Light lights[]; };
layout(binding = 2) readonly buffer Lists { uint lists[]; };
layout(location = 0) out vec4 color;

void main() {
    uvec2 tile = uvec2(gl_FragCoord.xy) / 32u;
    uint first = (tile.y * 64u + tile.x) * 16u, count = 2u + lists[first] % 8u;
    vec3 n = normalize(normal), v = normalize(EYE - position), total = vec3(0.02);
    for (uint i = 1u; i <= count; i++) {
        Light light = lights[lists[first + i] % 256u];
        vec3 to = light.place.xyz * vec3(12.0, 3.0, 12.0) - vec3(6.0, -1.0, 6.0) - position, l = normalize(to);
        float shine = pow(max(dot(n, normalize(l + v)), 0.0), 8.0 + 32.0 * light.tint.a);
        total += light.tint.rgb * (max(dot(n, l), 0.0) + shine) / (1.0 + 0.2 * dot(to, to));
    }
    color = vec4(total, 1.0);
}
