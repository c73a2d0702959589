#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer In { uint values[]; };
layout(binding = 1) writeonly buffer Out { uint prefixes[]; };
layout(binding = 2) writeonly buffer Totals { uint totals[]; };
shared uint tree[512];

// An exclusive scan of 512 values: up the tree, then down.
void main() {
    uint id = gl_LocalInvocationID.x, start = gl_WorkGroupID.x * 512, span = 1;
    tree[2 * id] = values[start + 2 * id];
    tree[2 * id + 1] = values[start + 2 * id + 1];
    for (uint nodes = 256; nodes > 0; nodes >>= 1, span <<= 1) {
        barrier();
        if (id < nodes) tree[span * (2 * id + 2) - 1] += tree[span * (2 * id + 1) - 1];
    }
    if (id == 0) {
        totals[gl_WorkGroupID.x] = tree[511];
        tree[511] = 0;
    }
    for (uint nodes = 1; nodes < 512; nodes <<= 1) {
        span >>= 1;
        barrier();
        if (id < nodes) {
            uint left = span * (2 * id + 1) - 1, right = left + span, carried = tree[left];
            tree[left] = tree[right];
            tree[right] += carried;
        }
    }
    barrier();
    prefixes[start + 2 * id] = tree[2 * id];
    prefixes[start + 2 * id + 1] = tree[2 * id + 1];
}
