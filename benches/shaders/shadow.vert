VIEWS;
SURFACE;
layout(push_constant) uniform Object { vec3 origin; float scale; };

void main() {
    gl_Position = light * vec4(origin + position * scale, 1.0);
}
