// Copies one image to the frame and to another. `blit.spvasm` is this, compiled by glslang.
#version 450
layout(set = 0, binding = 0) uniform sampler2D source;
layout(set = 0, binding = 1, rgba8) uniform image2D copy;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

void main() {
    colour = textureLod(source, uv, 0);
    if (colour.a == 0) discard;
    imageStore(copy, ivec2(gl_FragCoord.xy), colour);
}
