layout(binding = 0) uniform sampler2D luma;
layout(binding = 1) uniform sampler2D chroma;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec3 code = vec3(texture(luma, uv).r - 0.0627, texture(chroma, uv).rg - 0.5);
    color = vec4(mat3(1.164, 1.164, 1.164, 0.0, -0.213, 2.112, 1.793, -0.533, 0.0) * code, 1.0);
}
