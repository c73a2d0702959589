VIEWS;
SURFACE;
layout(binding = 1) uniform sampler2DShadow shadowMap;
layout(location = 0) out vec4 color;

void main() {
    vec4 clip = light * vec4(position, 1.0);
    vec3 at = vec3(clip.xy / clip.w * 0.5 + 0.5, clip.z / clip.w - 0.008);
    vec2 texel = 1.0 / vec2(textureSize(shadowMap, 0));
    float lit = 0.0;
    for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++) lit += texture(shadowMap, at + vec3(vec2(x, y) * texel, 0.0));
    color = vec4(vec3(0.8, 0.8, 0.7) * (0.15 + lit / 9.0 * max(dot(normalize(normal), SUN), 0.0)), 1.0);
}
