vec4 fogged(vec4 surface, float depth) {
  return mix(vec4(0.5), surface, exp(-2.0 * depth));
}
