layout(location = 0) in vec2 position;
layout(location = 1) in vec4 color;
layout(location = 0) out vec4 shade;

void main() {
    shade = color;
    gl_PointSize = 3.0;
    gl_Position = vec4(position * 2.0 - 1.0, 0.0, 1.0);
}
