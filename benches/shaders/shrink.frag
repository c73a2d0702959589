layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    vec2 texel = 1.0 / vec2(textureSize(image, 0));
    color = texture(image, uv) / 2.0;
    for (int i = 0; i < 4; i++) color += texture(image, uv + texel * vec2(i % 2 * 2 - 1, i / 2 * 2 - 1)) / 8.0;
}
