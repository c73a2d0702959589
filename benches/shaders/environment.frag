SURFACE;
layout(binding = 1) uniform sampler2D albedoMap;
layout(binding = 2) uniform sampler2D materialMap;
layout(binding = 3) uniform samplerCube sky;
layout(binding = 4) uniform sampler2D response;
layout(location = 0) out vec4 color;

void main() {
    vec3 albedo = texture(albedoMap, uv).rgb, n = normalize(normal), v = normalize(EYE - position);
    vec2 material = texture(materialMap, uv).gb;
    vec2 split = texture(response, vec2(max(dot(n, v), 0.0), material.x)).rg;
    vec3 specular = textureLod(sky, reflect(-v, n), material.x * 4.0).rgb;
    specular *= mix(vec3(0.04), albedo, material.y) * split.x + 0.3 * split.y;
    vec3 total = specular + albedo * (1.0 - material.y) * (textureLod(sky, n, 4.0).rgb + max(dot(n, SUN), 0.0));
    color = vec4(total * (2.5 * total + 0.03) / (total * (2.4 * total + 0.6) + 0.14), 1.0);
}
