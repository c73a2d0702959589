VIEWS;
SURFACE;
layout(binding = 1) uniform Skeleton { mat4 bones[32]; };
layout(push_constant) uniform Object { vec3 origin; float scale; };
layout(location = 0) out vec3 worldPosition;
layout(location = 1) out vec3 worldNormal;
layout(location = 2) out vec2 texturePosition;

void main() {
    ivec2 joint = ivec2(uv * 14.99) + ivec2(0, 16);
    vec2 weight = fract(uv * 14.99) * 0.5;
    mat4 skin = bones[joint.x] * (0.5 - weight.x) + bones[joint.x + 1] * weight.x
              + bones[joint.y] * (0.5 - weight.y) + bones[joint.y + 1] * weight.y;
    worldPosition = origin + (skin * vec4(position, 1.0)).xyz * scale;
    worldNormal = mat3(skin) * normal;
    texturePosition = uv;
    gl_Position = camera * vec4(worldPosition, 1.0);
}
