#version 450
#extension GL_EXT_buffer_reference2 : require
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 16) readonly buffer Node { Node next; uint value; };
layout(binding = 0) writeonly buffer Out { uint sums[]; };
layout(push_constant) uniform Parameters { Node nodes; };

void main() {
    Node node = nodes + gl_GlobalInvocationID.x;
    uint sum = 0;
    for (int i = 0; i < 16; i++) {
        sum += node.value;
        node = node.next;
    }
    sums[gl_GlobalInvocationID.x] = sum;
}
