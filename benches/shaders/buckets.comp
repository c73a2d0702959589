#version 450
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Buckets { uint counts[64]; uint slots[]; };

void main() {
    uint value = values[gl_GlobalInvocationID.x], bucket = value % 64;
    slots[bucket * (slots.length() / 64) + atomicAdd(counts[bucket], 1)] = value;
}
