#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(binding = 1) buffer Table { uint table[]; };

void main() {
    uint key = keys[gl_GlobalInvocationID.x], mask = table.length() - 1;
    for (uint slot = key * 2654435761u >> 8;; slot++) {
        uint found = atomicCompSwap(table[slot & mask], 0, key);
        if (found == 0 || found == key) break;
    }
}
