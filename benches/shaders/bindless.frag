#extension GL_EXT_nonuniform_qualifier : require
SURFACE;
layout(location = 3) flat in int material;
layout(binding = 1) uniform sampler2D images[64];
layout(location = 0) out vec4 color;

void main() {
    vec3 albedo = texture(images[nonuniformEXT(2 * material)], uv).rgb;
    float glow = texture(images[nonuniformEXT(2 * material + 1)], uv).b;
    color = vec4(albedo * (0.2 * glow + max(dot(normalize(normal), SUN), 0.0)), 1.0);
}
