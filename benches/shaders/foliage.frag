SURFACE;
layout(binding = 1) uniform sampler2D image;
layout(location = 0) out vec4 color;

void main() {
    vec4 leaf = texture(image, uv * 2.0);
    if (leaf.a < 0.3) discard;
    color = vec4(mix(leaf.rgb * (0.4 + 0.6 * abs(normal.y)), vec3(0.6), 1.0 - exp(-0.02 * distance(EYE, position))), 1.0);
}
