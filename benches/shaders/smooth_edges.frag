layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

#define LIGHTNESS(x, y) dot(textureOffset(image, uv, ivec2(x, y)).rgb, vec3(0.3, 0.59, 0.11))

void main() {
    vec4 around = vec4(LIGHTNESS(-1, -1), LIGHTNESS(1, -1), LIGHTNESS(-1, 1), LIGHTNESS(1, 1));
    vec2 edge = vec2(dot(around, vec4(-1, -1, 1, 1)), dot(around, vec4(1, -1, 1, -1)));
    color = texture(image, uv);
    if (length(edge) < 0.05) return;
    vec2 along = normalize(edge) / vec2(textureSize(image, 0));
    color = (color + textureLod(image, uv + along, 0.0) + textureLod(image, uv - along, 0.0)) / 3.0;
}
