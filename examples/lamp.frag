#version 310 es
// A lamp over a polished floor. Lengths are in centimetres, which mediump does not survive.
precision mediump float;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 fragColour;

void main() {
    vec3 position = vec3((uv - 0.5) * 600.0, 0.0);
    vec3 toLamp = vec3(0.0, -40.0, 150.0) - position;
    float squared = dot(toLamp, toLamp);
    vec3 light = normalize(toLamp);
    vec3 eye = normalize(vec3(0.0, 500.0, 400.0) - position);
    float specular = pow(max(normalize(light + eye).z, 0.0), 48.0);
    vec3 colour = (vec3(0.9, 0.6, 0.3) * light.z + 0.5 * specular) * (24000.0 / squared);
    fragColour = vec4(sqrt(colour), 1.0);
}
