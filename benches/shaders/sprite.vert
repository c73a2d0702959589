struct Sprite { vec2 center; float size, cell; vec4 tint; };
layout(binding = 0) readonly buffer Sprites { Sprite sprites[]; };
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 tint;

void main() {
    Sprite sprite = sprites[gl_InstanceIndex];
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    uv = (corner + vec2(floor(sprite.cell * 8.0), floor(fract(sprite.cell * 8.0) * 8.0))) / 8.0;
    tint = sprite.tint;
    gl_Position = vec4(sprite.center * 2.0 - 1.0 + (corner - 0.5) * vec2(0.009, 0.016) * (1.0 + 2.0 * sprite.size), 0.0, 1.0);
}
