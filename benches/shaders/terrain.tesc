layout(vertices = 3) out;
layout(location = 0) in vec3 corners[];
layout(location = 0) out vec3 positions[];

void main() {
    positions[gl_InvocationID] = corners[gl_InvocationID];
    vec3 middle = (corners[(gl_InvocationID + 1) % 3] + corners[(gl_InvocationID + 2) % 3]) / 2.0;
    gl_TessLevelOuter[gl_InvocationID] = 110.0 / distance(EYE, middle);
    if (gl_InvocationID == 0) gl_TessLevelInner[0] = 110.0 / distance(EYE, middle);
}
