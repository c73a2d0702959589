#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { vec2 samples[]; };
layout(binding = 1) writeonly buffer Out { vec2 spectrum[]; };
shared vec2 points[512];

// Stockham's radix-2 transform of 512 points.
void main() {
    uint id = gl_LocalInvocationID.x, row = gl_WorkGroupID.x * 512;
    vec2 a = samples[row + id], b = samples[row + id + 256];
    for (uint span = 1; span < 512; span *= 2) {
        uint k = id & (span - 1), to = (id - k) * 2 + k;
        float angle = -3.14159265 * float(k) / float(span), c = cos(angle), s = sin(angle);
        vec2 turned = vec2(b.x * c - b.y * s, b.x * s + b.y * c);
        points[to] = a + turned;
        points[to + span] = a - turned;
        barrier();
        a = points[id];
        b = points[id + 256];
        barrier();
    }
    spectrum[row + id] = a;
    spectrum[row + id + 256] = b;
}
