struct Box { vec2 center, size; vec4 fill; };
layout(binding = 0) readonly buffer Boxes { Box boxes[]; };
layout(location = 0) out vec2 local;
layout(location = 1) flat out vec2 size;
layout(location = 2) flat out vec4 fill;

void main() {
    Box box = boxes[gl_InstanceIndex];
    size = vec2(20.0, 10.0) + box.size * vec2(100.0, 30.0);
    local = (vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0 - 1.0) * (size + 6.0);
    fill = box.fill;
    gl_Position = vec4(box.center * 2.0 - 1.0 + local / vec2(960.0, 540.0), 0.0, 1.0);
}
