#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { vec4 bodies[]; };
layout(binding = 1) writeonly buffer Out { vec4 forces[]; };
layout(push_constant) uniform Parameters { uint n; };

void main() {
    vec3 position = bodies[gl_GlobalInvocationID.x].xyz, force = vec3(0.0);
    for (uint i = 0; i < n; i++) {
        vec3 offset = bodies[i].xyz - position;
        float nearness = inversesqrt(dot(offset, offset) + 0.01);
        force += offset * (bodies[i].w * nearness * nearness * nearness);
    }
    forces[gl_GlobalInvocationID.x] = vec4(force, 0.0);
}
