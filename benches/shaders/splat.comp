#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Particles { uint places[]; };
layout(binding = 1) buffer Grid { uint masses[]; };

// Spreads each particle over three by three cells of a grid that is 512 wide.
void main() {
    uint corner = places[gl_GlobalInvocationID.x] % (masses.length() - 1026);
    for (uint y = 0; y < 3; y++) {
        for (uint x = 0; x < 3; x++) atomicAdd(masses[corner + y * 512 + x], (1 + x % 2) * (1 + y % 2));
    }
}
