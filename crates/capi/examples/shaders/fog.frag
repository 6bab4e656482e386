#version 450
#extension GL_GOOGLE_include_directive : require
#include "fog.inc"

layout(constant_id = 0) const bool FOG = true;

layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() {
  result = FOG ? fogged(colour, gl_FragCoord.z) : colour;
}
