#version 450
layout(local_size_x = 8, local_size_y = 8) in;
struct Node { vec3 low; float radius; vec3 high; };
layout(binding = 0) readonly buffer Tree { Node nodes[]; };
layout(binding = 1) writeonly buffer Out { float brightness[]; };
layout(push_constant) uniform Parameters { uint n; };

uint seed;

float random() {
    seed = seed * 747796405u + 2891336453u;
    uint word = (seed >> (seed >> 28) + 4 ^ seed) * 277803737u;
    return float(word >> 8) / 16777216.0;
}

bool trace(vec3 origin, vec3 ray, out float nearest, out vec3 normal) {
    uint stack[16], depth = 0;
    stack[depth++] = 1;
    nearest = ray.y < 0.0 ? -origin.y / ray.y : 1e9;
    normal = vec3(0.0, 1.0, 0.0);
    while (depth > 0) {
        uint index = stack[--depth];
        Node node = nodes[index];
        vec3 a = (node.low - origin) / ray, b = (node.high - origin) / ray, enter = min(a, b), leave = max(a, b);
        if (max(max(enter.x, enter.y), max(enter.z, 0.0)) > min(min(leave.x, leave.y), min(leave.z, nearest))) continue;
        if (index < 256) {
            stack[depth++] = 2 * index + 1;
            stack[depth++] = 2 * index;
            continue;
        }
        vec3 offset = origin - (node.low + node.radius);
        float along = dot(offset, ray), square = along * along - dot(offset, offset) + node.radius * node.radius;
        float hit = -along - sqrt(max(square, 0.0));
        if (square > 0.0 && hit > 0.001 && hit < nearest) {
            nearest = hit;
            normal = (offset + hit * ray) / node.radius;
        }
    }
    return nearest < 1e9;
}

void main() {
    uint pixel = gl_GlobalInvocationID.y * n + gl_GlobalInvocationID.x;
    vec2 uv = (vec2(gl_GlobalInvocationID.xy) + 0.5) / float(n);
    vec3 origin = vec3(7.5, 5.0, -3.0), ray = normalize(vec3(uv.x - 0.5, -0.2 - 0.7 * uv.y, 1.0)), normal;
    float light = 1.0, reach;
    seed = pixel * 9781u;
    for (int bounce = 0; bounce < 3 && trace(origin, ray, reach, normal); bounce++) {
        origin += ray * reach + normal * 0.002;
        ray = normalize(normal + 0.99 * normalize(vec3(random(), random(), random()) - 0.5));
        light *= 0.7;
    }
    brightness[pixel] = light;
}
