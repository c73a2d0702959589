layout(binding = 0) uniform sampler3D cloud;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec3 at = vec3(0.2 + 0.6 * uv, 0.0), stride = normalize(vec3(uv - 0.4, 1.5)) / 16.0;
    vec4 total = vec4(0.0);
    for (int i = 0; i < 16 && total.a < 0.9; i++, at += stride) {
        float density = texture(cloud, at).r;
        total += (1.0 - total.a) * 0.5 * smoothstep(0.3, 0.9, density) * vec4(density, at.z, 1.0 - density, 1.0);
    }
    color = total;
}
