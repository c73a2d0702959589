layout(binding = 0) uniform sampler2D image;
layout(push_constant) uniform Layer { vec2 offset; float shear, scale; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

void main() {
    color = texture(image, (uv + shear * uv.yx * vec2(1.0, -1.0)) * scale + offset);
}
