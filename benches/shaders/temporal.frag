layout(binding = 0) uniform sampler2D current;
layout(binding = 1) uniform sampler2D history;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// Catmull-Rom from five bilinear samples.
vec3 bicubic(vec2 at) {
    vec2 size = vec2(textureSize(history, 0)), center = floor(at * size - 0.5) + 0.5, f = at * size - center;
    vec2 w0 = f * (f * (1.0 - 0.5 * f) - 0.5), w3 = f * f * (0.5 * f - 0.5), w12 = 1.0 - w0 - w3;
    vec2 low = (center - 1.0) / size, high = (center + 2.0) / size;
    vec2 middle = (center + f * (0.5 + f * (2.0 - 1.5 * f)) / w12) / size;
    return texture(history, middle).rgb * w12.x * w12.y
        + (texture(history, vec2(middle.x, low.y)).rgb * w0.y + texture(history, vec2(middle.x, high.y)).rgb * w3.y) * w12.x
        + (texture(history, vec2(low.x, middle.y)).rgb * w0.x + texture(history, vec2(high.x, middle.y)).rgb * w3.x) * w12.y;
}

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy), last = textureSize(current, 0) - 1;
    vec3 now = texelFetch(current, pixel, 0).rgb, least = now, most = now;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            vec3 near = texelFetch(current, clamp(pixel + ivec2(x, y), ivec2(0), last), 0).rgb;
            least = min(least, near);
            most = max(most, near);
        }
    }
    color = vec4(mix(clamp(bicubic(uv + (uv - 0.5) * 0.004), least, most), now, 0.1), 1.0);
}
