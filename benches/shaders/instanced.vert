VIEWS;
SURFACE;
layout(binding = 2) readonly buffer Places { vec4 places[]; };
layout(location = 0) out vec3 worldPosition;
layout(location = 1) out vec3 worldNormal;
layout(location = 2) out vec2 texturePosition;
layout(location = 3) flat out int material;

void main() {
    vec4 place = places[gl_InstanceIndex];
    worldPosition = (place.xyz - 0.5) * vec3(11.0, 2.0, 7.0) + position * (0.4 + 0.6 * place.w);
    worldNormal = normal;
    texturePosition = uv;
    material = gl_InstanceIndex % 32;
    gl_Position = camera * vec4(worldPosition, 1.0);
}
