#version 450
layout(binding = 0) uniform sampler2D tiles;
layout(binding = 1) uniform sampler2DShadow shadowMap;
layout(location = 0) in Surface { vec3 normal, toEye, inSun, tint; vec2 uv; } surface;
layout(location = 0) out vec4 color;

const vec3 SUN = vec3(-0.52, 0.74, 0.43), SKY = vec3(0.55, 0.68, 0.85);

float sunlight() {
    vec3 at = vec3(surface.inSun.xy * 0.5 + 0.5, surface.inSun.z - 0.0006);
    float lit = 0.0;
    for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++) lit += texture(shadowMap, at + vec3(x, y, 0.0) / 1024.0);
    return max(abs(surface.inSun.x), abs(surface.inSun.y)) < 0.99 ? lit / 9.0 : 1.0;
}

void main() {
    vec3 normal = normalize(surface.normal), albedo = texture(tiles, surface.uv).rgb * surface.tint;
    float shine = pow(max(dot(normal, normalize(normalize(surface.toEye) + SUN)), 0.0), 60.0);
    vec3 direct = (albedo + shine) * max(dot(normal, SUN), 0.0) * sunlight();
    vec3 lit = direct * vec3(1.0, 0.93, 0.8) + albedo * SKY * (0.25 + 0.15 * normal.y);
    color = vec4(mix(lit, SKY, smoothstep(8.0, 45.0, length(surface.toEye))), 1.0);
}
