layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in vec3 positions[];
layout(location = 1) in vec3 normals[];
layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;

void main() {
    for (int corner = 0; corner < 4; corner++) {
        position = positions[0];
        normal = normals[0];
        uv = vec2(corner & 1, corner >> 1);
        gl_Position = gl_in[0].gl_Position + vec4((uv - 0.5) * vec2(0.2, 0.35), 0.0, 0.0);
        EmitVertex();
    }
}
