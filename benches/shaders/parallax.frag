SURFACE;
layout(binding = 1) uniform sampler2D heights;
layout(binding = 2) uniform sampler2D albedo;
layout(location = 0) out vec4 color;

void main() {
    vec2 at = uv, dx = dFdx(uv), dy = dFdy(uv), stride = normalize(EYE - position).xz * 0.004;
    float depth = 0.0;
    while (depth < textureGrad(heights, at, dx, dy).r) {
        at -= stride;
        depth += 0.125;
    }
    color = vec4(textureGrad(albedo, at, dx, dy).rgb * (0.2 + max(dot(normalize(normal), SUN), 0.0)), 1.0);
}
