layout(binding = 0) uniform sampler2D lit;
layout(binding = 1) uniform sampler2D depths;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

float range(vec2 at) {
    return 1.05 / (1.05 - texture(depths, at).r);
}

void main() {
    float own = range(uv), hidden = 0.0, turn = float(int(gl_FragCoord.x) % 4 + int(gl_FragCoord.y) % 4 * 4);
    vec2 arm = vec2(cos(turn), sin(turn)) * 0.1 / own;
    for (int i = 1; i <= 8; i++) {
        arm = mat2(-0.737, 0.675, -0.675, -0.737) * arm;
        float nearer = own - range(uv + arm * float(i) / 8.0);
        hidden += nearer > 0.1 ? smoothstep(0.0, 1.0, 0.5 / nearer) : 0.0;
    }
    color = texture(lit, uv) * (1.0 - hidden / 8.0);
}
