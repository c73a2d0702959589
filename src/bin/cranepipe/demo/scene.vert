#version 450
layout(push_constant) uniform Object { vec3 origin; float scale; vec3 tint; float tilt; vec2 repeats; float fromSun; } object;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 0) out Surface { vec3 normal, toEye, inSun, tint; vec2 uv; } surface;

const vec3 EYE = vec3(0.0, 3.0, 7.5), SUN = vec3(-0.52, 0.74, 0.43);

// Right, down and forward.
mat3 looking(vec3 forward) {
    vec3 right = normalize(cross(forward, vec3(0.0, 1.0, 0.0)));
    return mat3(right, cross(forward, right), forward);
}

void main() {
    float c = cos(object.tilt), s = sin(object.tilt);
    mat3 turn = mat3(1.0, 0.0, 0.0, 0.0, c, s, 0.0, -s, c);
    vec3 world = object.origin + turn * position * object.scale;
    vec3 inSun = world * looking(-SUN) * vec3(0.2, 0.2, 0.01) + vec3(0.0, 0.0, 0.5);
    vec3 inView = (world - EYE) * looking(normalize(vec3(0.0, 1.1, 0.0) - EYE));
    surface.normal = turn * normal;
    surface.toEye = EYE - world;
    surface.inSun = inSun;
    surface.tint = object.tint;
    surface.uv = uv * object.repeats;
    gl_Position = object.fromSun > 0.0 ? vec4(inSun, 1.0) : vec4(inView.xy * vec2(1.6875, 3.0), inView.z - 0.5, inView.z);
}
