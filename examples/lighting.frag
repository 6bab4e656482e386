// Blinn-Phong shading by three point lights: key, fill and rim.
#version 450
#extension GL_EXT_control_flow_attributes : require

const int LIGHTS = 3;
const float SHININESS = 32.0;

struct Light {
    vec3 position;
    float range;
    vec3 colour;
};

struct Surface {
    vec3 position;
    vec3 normal;
    vec3 albedo;
};

layout(set = 0, binding = 0) uniform Scene {
    vec3 eye;
    vec3 ambient;
    Light lights[LIGHTS];
} scene;

layout(set = 0, binding = 1) uniform sampler2D albedoMap;

layout(location = 0) in vec3 worldPosition;
layout(location = 1) in vec3 worldNormal;
layout(location = 2) in vec2 uv;

layout(location = 0) out vec4 fragColour;

float falloff(float dist, float range) {
    float window = clamp(1.0 - dist / range, 0.0, 1.0);
    return window * window;
}

vec3 shade(Surface surface, Light light) {
    vec3 toLight = light.position - surface.position;
    float dist = length(toLight);
    if (dist >= light.range) {
        return vec3(0.0);
    }
    vec3 direction = toLight / dist;
    vec3 halfway = normalize(direction + normalize(scene.eye - surface.position));
    float diffuse = max(dot(surface.normal, direction), 0.0);
    float specular = pow(max(dot(surface.normal, halfway), 0.0), SHININESS);
    return (surface.albedo + specular) * diffuse * light.colour * falloff(dist, light.range);
}

void main() {
    vec4 texel = texture(albedoMap, uv);
    Surface surface = Surface(worldPosition, normalize(worldNormal), texel.rgb);
    vec3 colour = scene.ambient * surface.albedo;
    [[unroll]] for (int i = 0; i < LIGHTS; ++i) {
        colour += shade(surface, scene.lights[i]);
    }
    fragColour = vec4(colour, texel.a);
}
