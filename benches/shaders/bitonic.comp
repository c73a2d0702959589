#version 450
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint keys[]; };
layout(push_constant) uniform Step { uint size, gap; };

void main() {
    uint i = gl_GlobalInvocationID.x, partner = i ^ gap;
    if (partner > i) {
        uint a = keys[i], b = keys[partner];
        if ((a > b) == ((i & size) == 0)) {
            keys[i] = b;
            keys[partner] = a;
        }
    }
}
