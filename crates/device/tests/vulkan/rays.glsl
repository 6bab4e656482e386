#extension GL_EXT_ray_tracing : require
layout(binding = 1, std430) buffer Seen { uint ignored, ending, traced, called; bool accepted[7]; };
layout(shaderRecordEXT) buffer Record { uint salt; };
//: rgen
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(location = 0) rayPayloadEXT uint payload;
layout(location = 1) callableDataEXT uint data;
void main() {
  payload = salt;
  traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(-3), 1, vec3(1), 9, 0);
  traced = payload;
  data = payload * 2;
  executeCallableEXT(0, 1);
  called = data;
}
//: rint
hitAttributeEXT uint mark;
// Before and after the interval, within it, behind a closer hit, and at each end.
const float DISTANCES[] = { 0.5, 12, 5, 7, 5, 3, 1 };
void main() {
  for (uint i = 0; i < 7; i++) {
    mark = salt + 10 * i;
    // lavapipe fails to update gl_RayTmaxEXT in this stage, so that is left out.
    accepted[i] = reportIntersectionEXT(DISTANCES[i], i);
  }
  reportIntersectionEXT(gl_RayTminEXT, 7);
}
//: rahit
layout(location = 0) rayPayloadInEXT uint payload;
hitAttributeEXT uint mark;
void main() {
  payload = payload * 31 + mark + uint(gl_HitTEXT);
  if ((ignored >> gl_HitKindEXT & 1) == 1) ignoreIntersectionEXT;
  if (gl_HitKindEXT == ending) terminateRayEXT;
  payload += 100;
}
//: rchit
layout(location = 0) rayPayloadInEXT uint payload;
// lavapipe gives this stage the attributes of the last report, even if that was ignored, so they are left out.
void main() { payload = payload * 3 + gl_HitKindEXT * uint(gl_HitTEXT); }
//: rmiss
layout(location = 0) rayPayloadInEXT uint payload;
void main() { payload += 1000 * uint(gl_RayTmaxEXT); }
//: rcall
layout(location = 0) callableDataInEXT uint data;
void main() { data = data * 7 + salt; }
