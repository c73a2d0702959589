layout(binding = 0) uniform sampler2D scene;
layout(binding = 1) uniform sampler2D bloom;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec3 x = texture(scene, uv).rgb + 0.5 * texture(bloom, uv).rgb;
    x *= smoothstep(-0.9, -0.3, -length(uv - 0.5));
    color = vec4(pow(x * (2.5 * x + 0.03) / (x * (2.4 * x + 0.6) + 0.14), vec3(1.0 / 2.2)), 1.0);
}
