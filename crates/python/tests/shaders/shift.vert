// `shift.spvasm` is this, compiled by glslang.
#version 450
layout(push_constant) uniform Push { vec3 shift; } push;
layout(location = 0) in vec3 position;

void main() {
    gl_Position = vec4(position + push.shift, 1);
}
