struct Light { vec4 place, color; };
layout(binding = 0) uniform Lights { Light lights[16]; };
layout(binding = 1) uniform sampler2D albedos;
layout(binding = 2) uniform sampler2D normals;
layout(binding = 3) uniform sampler2D positions;
layout(location = 0) out vec4 color;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 albedo = texelFetch(albedos, pixel, 0);
    vec3 n = texelFetch(normals, pixel, 0).xyz, position = texelFetch(positions, pixel, 0).xyz;
    vec3 v = normalize(EYE - position), total = albedo.rgb * 0.1;
    for (int i = 0; i < 16; i++) {
        vec3 toLight = lights[i].place.xyz * vec3(12.0, 1.0, 12.0) + vec3(-6.0, 1.5, -6.0) - position;
        float reach = length(toLight);
        if (reach > 5.0) continue;
        vec3 l = toLight / reach;
        float shine = pow(max(dot(n, normalize(l + v)), 0.0), 32.0) * albedo.a;
        total += lights[i].color.rgb * (albedo.rgb * max(dot(n, l), 0.0) + shine) * (1.0 - reach / 5.0);
    }
    color = vec4(total, 1.0);
}
