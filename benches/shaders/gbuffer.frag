SURFACE;
layout(binding = 1) uniform sampler2D image;
layout(location = 0) out vec4 albedoOut;
layout(location = 1) out vec4 normalOut;
layout(location = 2) out vec4 positionOut;

void main() {
    albedoOut = texture(image, uv);
    normalOut = vec4(normalize(normal), 0.0);
    positionOut = vec4(position, 1.0);
}
