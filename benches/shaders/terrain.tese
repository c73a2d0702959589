VIEWS;
layout(triangles) in;
layout(binding = 1) uniform sampler2D heights;
layout(location = 0) in vec3 corners[];
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;

void main() {
    position = mat3(corners[0], corners[1], corners[2]) * gl_TessCoord;
    uv = position.xz / 14.0;
    vec4 ground = textureLod(heights, uv, 0.0);
    position.y += 0.4 * (ground.r + ground.g);
    normal = vec3(ground.r - 0.5, 1.0, ground.g - 0.5);
    gl_Position = camera * vec4(position, 1.0);
}
