VIEWS;
SURFACE;
layout(push_constant) uniform Object { vec3 origin; float scale; };
layout(location = 0) out vec3 worldPosition;
layout(location = 1) out vec3 worldNormal;
layout(location = 2) out vec2 texturePosition;

void main() {
    worldPosition = origin + position * scale;
    worldNormal = normal;
    texturePosition = uv;
    gl_Position = camera * vec4(worldPosition, 1.0);
}
