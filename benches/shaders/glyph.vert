layout(push_constant) uniform Row { vec2 start, screen; };
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 ink;

void main() {
    int glyph = gl_VertexIndex / 6, code = (glyph * 37 + int(start.y)) % 256;
    vec2 corner = vec2(gl_VertexIndex % 2, gl_VertexIndex % 6 >= 2 && gl_VertexIndex % 6 != 3) * vec2(8.0, 13.0);
    uv = (vec2(code % 16, code / 16) * 16.0 + corner) / 256.0;
    ink = vec4(start / screen, 0.8, 1.0);
    gl_Position = vec4((start + vec2(glyph * 9, 1.0) + corner) / screen * 2.0 - 1.0, 0.0, 1.0);
}
