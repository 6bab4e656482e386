// Moves particles. Its blocks have each kind of padding. `particles.spvasm` is this, compiled by glslang.
#version 450
layout(local_size_x = 1) in;

struct Particle {
    vec3 position;
    vec3 velocity;
    uint age;
};

layout(std140, set = 0, binding = 0) uniform Settings {
    float weights[2];
    mat3 turn;
    layout(row_major) mat2x3 tilt;
    int offset;
} settings;

layout(std430, set = 0, binding = 1) buffer Swarm {
    uint count;
    Particle particles[];
} swarm;

layout(std430, set = 0, binding = 2) buffer Points {
    vec3 points[];
};

void main() {
    uint i = gl_GlobalInvocationID.x;
    swarm.count = uint(swarm.particles.length() + settings.offset);
    swarm.particles[i].position += settings.weights[1] * swarm.particles[i].velocity;
    swarm.particles[i].age += 1;
    points[i] = settings.turn * points[i] + settings.tilt[1];
}
