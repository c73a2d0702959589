layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Blur { vec2 direction; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

const float WEIGHTS[5] = float[](0.227, 0.195, 0.122, 0.054, 0.016);

void main() {
    color = textureLod(image, uv, 0.0) * WEIGHTS[0];
    for (int i = 1; i < 5; i++) {
        color += (textureLod(image, uv + direction * i, 0.0) + textureLod(image, uv - direction * i, 0.0)) * WEIGHTS[i];
    }
}
