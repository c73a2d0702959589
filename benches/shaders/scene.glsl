#version 450

#define VIEWS layout(binding = 0) uniform Views { mat4 camera; mat4 light; }
#define SURFACE layout(location = 0) in vec3 position; layout(location = 1) in vec3 normal; layout(location = 2) in vec2 uv

const vec3 EYE = vec3(0.0, 7.05, 5.59);
const vec3 SUN = vec3(0.456, 0.815, 0.358);
const float PI = 3.14159265;

