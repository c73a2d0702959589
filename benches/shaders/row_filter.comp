#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { float samples[]; };
layout(binding = 1) buffer Out { float smoothed[]; };
layout(push_constant) uniform Parameters { uint width; };

// A recursive blur: each invocation filters a row forwards, and then backwards in place.
void main() {
    uint row = gl_GlobalInvocationID.x * width;
    float level = 0;
    for (uint x = 0; x < width; x++) smoothed[row + x] = level = mix(level, samples[row + x], 0.25);
    for (int x = int(width) - 1; x >= 0; x--) smoothed[row + x] = level = mix(level, smoothed[row + x], 0.25);
}
