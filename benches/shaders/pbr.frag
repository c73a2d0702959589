SURFACE;
layout(binding = 1) uniform sampler2D albedoMap;
layout(binding = 2) uniform sampler2D normalMap;
layout(binding = 3) uniform sampler2D materialMap;
layout(binding = 4) uniform sampler2D occlusionMap;
layout(location = 0) out vec4 color;

vec3 bumpedNormal() {
    vec3 n = normalize(normal), bump = texture(normalMap, uv).xyz * 2.0 - 1.0;
    vec3 tangent = normalize(dFdx(position) * dFdy(uv).y - dFdy(position) * dFdx(uv).y);
    return normalize(mat3(tangent, cross(n, tangent), n) * vec3(bump.xy * 0.3, 1.0));
}

vec3 reflectance(vec3 n, vec3 v, vec3 l, vec3 albedo, float metallic, float roughness) {
    vec3 h = normalize(v + l);
    float nl = max(dot(n, l), 0.0), nv = max(dot(n, v), 0.001), nh = max(dot(n, h), 0.0);
    float a2 = roughness * roughness * roughness * roughness, d = nh * nh * (a2 - 1.0) + 1.0;
    float k = (roughness + 1.0) * (roughness + 1.0) / 8.0;
    float geometry = nl / (nl * (1.0 - k) + k) * nv / (nv * (1.0 - k) + k);
    vec3 f0 = mix(vec3(0.04), albedo, metallic);
    vec3 fresnel = f0 + (1.0 - f0) * pow(clamp(1.0 - dot(h, v), 0.0, 1.0), 5.0);
    vec3 specular = a2 / (PI * d * d) * geometry * fresnel / (4.0 * nl * nv + 0.001);
    return ((1.0 - fresnel) * (1.0 - metallic) * albedo / PI + specular) * nl;
}

void main() {
    vec3 albedo = texture(albedoMap, uv).rgb, n = bumpedNormal(), v = normalize(EYE - position);
    vec2 material = texture(materialMap, uv).rg;
    vec3 total = 0.1 * albedo * texture(occlusionMap, uv).r;
    for (int i = 0; i < 4; i++) {
        vec3 toLight = vec3((i & 1) * 8 - 4, 5, (i & 2) * 4 - 4) - position;
        total += reflectance(n, v, normalize(toLight), albedo, material.x, 0.3 + 0.7 * material.y) * 50.0 / dot(toLight, toLight);
    }
    color = vec4(pow(total / (total + 1.0), vec3(1.0 / 2.2)), 1.0);
}
