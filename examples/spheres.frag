// Three spheres on a tiled floor at dusk, by ray casting.
#version 450
#extension GL_EXT_control_flow_attributes : require

const int SPHERES = 3;
const vec3 SUN = vec3(-0.62, 0.62, -0.48);

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 fragColour;

struct Hit {
    float dist;
    vec3 normal;
    vec3 albedo;
};

vec3 palette(float t) {
    return 0.5 + 0.45 * cos(6.2832 * (t + vec3(0.0, 0.33, 0.67)));
}

vec3 sky(vec3 direction) {
    float height = clamp(direction.y * 2.2, 0.0, 1.0);
    return mix(vec3(1.0, 0.5, 0.28), vec3(0.05, 0.06, 0.25), sqrt(height));
}

Hit trace(vec3 origin, vec3 direction) {
    Hit hit = Hit(100.0, vec3(0.0), vec3(0.0));
    [[unroll]] for (int i = 0; i < SPHERES; ++i) {
        float radius = 0.9 - 0.25 * float(i);
        vec3 centre = vec3(0.8 - 2.85 * float(i) + 1.1 * float(i * i), radius, 0.8 - 1.15 * float(i));
        vec3 offset = origin - centre;
        float along = dot(offset, direction);
        float room = along * along - dot(offset, offset) + radius * radius;
        if (room > 0.0) {
            float dist = -along - sqrt(room);
            if (dist > 0.01 && dist < hit.dist) {
                hit = Hit(dist, (offset + dist * direction) / radius, palette(0.33 * float(i) + 0.05));
            }
        }
    }
    return hit;
}

void main() {
    vec3 eye = vec3(0.0, 1.3, -4.5);
    vec3 direction = normalize(vec3(uv.x - 0.5, 0.36 - uv.y, 1.15));
    Hit hit = trace(eye, direction);
    float toFloor = eye.y / max(-direction.y, 0.001);
    if (toFloor < hit.dist) {
        vec2 tile = floor((eye + toFloor * direction).xz + 0.3);
        hit = Hit(toFloor, vec3(0.0, 1.0, 0.0), vec3(0.16 + 0.4 * fract(0.5 * (tile.x + tile.y))));
    }
    vec3 colour = sky(direction);
    if (hit.dist < 100.0) {
        vec3 mirrored = reflect(direction, hit.normal);
        float lit = step(100.0, trace(eye + hit.dist * direction, SUN).dist);
        float diffuse = max(dot(hit.normal, SUN), 0.0);
        float specular = pow(max(dot(mirrored, SUN), 0.0), 48.0);
        vec3 surface = hit.albedo * (0.12 + lit * diffuse) + lit * specular + 0.06 * sky(mirrored);
        colour = mix(colour, surface, exp(-0.002 * hit.dist * hit.dist));
    }
    fragColour = vec4(sqrt(colour), 1.0);
}
