#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint letters[]; };
layout(binding = 1) writeonly buffer Out { uint lengths[]; };

const uint LENGTH = 48;

// The longest subsequence that each string has in common with the first.
void main() {
    uint best[LENGTH + 1];
    for (uint x = 0; x <= LENGTH; x++) best[x] = 0;
    for (uint y = 0; y < LENGTH; y++) {
        uint diagonal = 0, letter = letters[gl_GlobalInvocationID.x * LENGTH + y];
        for (uint x = 1; x <= LENGTH; x++) {
            uint above = best[x];
            best[x] = letters[x - 1] == letter ? diagonal + 1 : max(above, best[x - 1]);
            diagonal = above;
        }
    }
    lengths[gl_GlobalInvocationID.x] = best[LENGTH];
}
