#version 450
#extension GL_EXT_debug_printf : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Result { uint total; };
shared uint count;

const uint RANGE = 250000;

bool isPrime(uint n) {
    if (n < 2 || n % 2 == 0) return n == 2;
    for (uint divisor = 3; divisor * divisor <= n; divisor += 2) {
        if (n % divisor == 0) return false;
    }
    return true;
}

void main() {
    uint start = gl_WorkGroupID.x * RANGE, id = gl_LocalInvocationID.x, found = 0;
    if (id == 0) count = 0;
    barrier();
    for (uint n = start + id; n < start + RANGE; n += 64) found += uint(isPrime(n));
    atomicAdd(count, found);
    barrier();
    if (id == 0) {
        debugPrintfEXT("%u primes from %u up (%.2f%%)", count, start, 100.0 * count / RANGE);
        atomicAdd(total, count);
    }
}
