// Each part is one shader, which must do in the interpreter what it does on lavapipe. See vulkan.rs.

//: vert built-ins, attributes of each shape, and a block of outputs
layout(location = 0) in mat2 turn;
layout(location = 2) in dvec2 wide;
layout(location = 0) out Block { vec2 turned[2]; flat int number; } block;
void main() {
  block.turned = vec2[](turn[0], turn * vec2(wide));
  block.number = gl_VertexIndex * 3 + gl_InstanceIndex;
  gl_Position = vec4(turn[1], 0, 1);
}

//: vert built-ins whose offsets are out of order
out gl_PerVertex { layout(xfb_offset = 4) vec4 gl_Position; layout(xfb_offset = 0) float gl_PointSize; };
void main() {
  gl_Position = vec4(1, 2, 3, gl_VertexIndex);
  gl_PointSize = 5;
}

//: tesc control points that read each other
layout(vertices = 3) out;
layout(location = 0) in int given[];
layout(location = 0) out int own[];
layout(location = 1) patch out ivec2 sum;
void main() {
  own[gl_InvocationID] = given[gl_InvocationID % gl_PatchVerticesIn] + gl_PrimitiveID;
  gl_out[gl_InvocationID].gl_Position = gl_in[0].gl_Position * 2;
  barrier();
  if (gl_InvocationID == 2) sum = ivec2(own[0] + own[1], gl_PatchVerticesIn);
  gl_TessLevelOuter[gl_InvocationID] = 1 + gl_InvocationID;
}

//: tese a point of a patch
layout(quads) in;
layout(location = 0) patch in vec2 shift;
void main() {
  gl_Position = gl_in[gl_PatchVerticesIn - 1].gl_Position * gl_TessCoord.y + shift.xyxy + gl_TessLevelInner[1];
}

//: geom instances that emit different numbers of vertices
layout(lines_adjacency, invocations = 3) in;
layout(line_strip, max_vertices = 4) out;
layout(location = 0) in uint given[];
layout(location = 0) out uvec3 made;
void main() {
  for (int i = 0; i <= gl_InvocationID; i++) {
    made = uvec3(given[3 - i], gl_InvocationID, gl_PrimitiveIDIn);
    gl_Position = gl_in[i].gl_Position;
    EmitVertex();
  }
}

//: task a payload that a workgroup fills together
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 2, local_size_y = 2) in;
struct Task { uint parts[4]; uint sum; };
taskPayloadSharedEXT Task task;
void main() {
  task.parts[gl_LocalInvocationIndex] = gl_GlobalInvocationID.x + 10 * gl_GlobalInvocationID.y;
  barrier();
  if (gl_LocalInvocationIndex == 3) task.sum = task.parts[0] + task.parts[1];
  EmitMeshTasksEXT(2, 1, 1);
}

//: mesh vertices and primitives
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 3) in;
layout(lines, max_vertices = 5, max_primitives = 3) out;
taskPayloadSharedEXT vec4 origin;
layout(location = 0) perprimitiveEXT out uint group[];
void main() {
  uint i = gl_LocalInvocationIndex;
  SetMeshOutputsEXT(3, 3);
  gl_MeshVerticesEXT[2 - i].gl_Position = origin + i;
  gl_PrimitiveLineIndicesEXT[i] = uvec2(i, (i + 1) % 3);
  group[i] = gl_WorkGroupID.x + 8 * gl_WorkGroupID.y;
}

//: frag interpolation at an offset
layout(location = 0) in vec2 plane;
layout(location = 0) out vec4 color;
void main() { color = vec4(interpolateAtOffset(plane, vec2(0.25, -0.375)), interpolateAtCentroid(plane)); }

//: comp a clock, which does not run backwards
#extension GL_ARB_shader_clock : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(binding = 0) buffer B { uint is_later, other; };
void main() {
  if (gl_GlobalInvocationID != uvec3(0)) return;
  uint64_t start = clockARB();
  other = 7;
  is_later = uint(clockARB() >= start);
}

//: comp integer dot products
#extension GL_EXT_spirv_intrinsics : require
#define PRODUCT(number) spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6019, 6018], id = number)
PRODUCT(4450) int sdot(int a, int b, spirv_literal int format);
PRODUCT(4451) uint udot(uint a, uint b, spirv_literal int format);
PRODUCT(4452) int sudot(int a, uint b, spirv_literal int format);
PRODUCT(4453) int sdot_sat(int a, int b, int c, spirv_literal int format);
PRODUCT(4454) uint udot_sat(uint a, uint b, uint c, spirv_literal int format);
layout(binding = 0) buffer B { int a, b, results[5]; };
void main() {
  if (gl_GlobalInvocationID != uvec3(0)) return;
  int x = a * 0x1f3b5d79 - 1, y = b * 0x6b43a9b5 - 77;
  results = int[](sdot(x, y, 0), int(udot(x, y, 0)), sudot(x, y, 0), sdot_sat(x, y, 0x7fffff00, 0), int(udot_sat(x, y, ~300u, 0)));
}

//: comp cooperative matrices of halves
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer B { float results[160]; };
shared float16_t given[160];
#define TILE(type, use) coopmat<type, gl_ScopeSubgroup, 8, 8, use>
void main() {
  for (uint i = gl_LocalInvocationIndex; i < 160; i += 8) given[i] = float16_t(int(i * 7 % 11) - 5);
  barrier();
  TILE(float16_t, gl_MatrixUseA) a;
  TILE(float16_t, gl_MatrixUseB) b;
  coopMatLoad(a, given, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
  coopMatLoad(b, given, 16, 16, gl_CooperativeMatrixLayoutColumnMajor);
  TILE(float, gl_MatrixUseAccumulator) c = coopMatMulAdd(a, b, TILE(float, gl_MatrixUseAccumulator)(1));
  c = -(c * 0.5 + c);
  for (int i = 0; i < c.length(); i++) c[i] = abs(c[i]) + 2;
  if (gl_WorkGroupID == uvec3(0)) coopMatStore(c, results, 8, 16, gl_CooperativeMatrixLayoutColumnMajor);
}

//: comp cooperative matrices of signed bytes
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer B { int results[64]; };
shared uint given[64];
#define TILE(type, use) coopmat<type, gl_ScopeSubgroup, 8, 8, use>
void main() {
  for (uint i = gl_LocalInvocationIndex; i < 64; i += 8) given[i] = (i + 1) * 0x9e3779b9u;
  barrier();
  TILE(int8_t, gl_MatrixUseA) a;
  TILE(int8_t, gl_MatrixUseB) b;
  coopMatLoad(a, given, 0, 4, gl_CooperativeMatrixLayoutRowMajor);
  coopMatLoad(b, given, 32, 2, gl_CooperativeMatrixLayoutRowMajor);
  TILE(int, gl_MatrixUseAccumulator) c = coopMatMulAdd(a, b, TILE(int, gl_MatrixUseAccumulator)(3));
  if (gl_WorkGroupID == uvec3(0)) coopMatStore(c, results, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
}

//: comp reductions of cooperative matrices
#extension GL_KHR_cooperative_matrix : require
#extension GL_NV_cooperative_matrix2 : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer B { float results[128]; };
#define TILE coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>
float place(const in uint row, const in uint column, const in float old) { return old + row * row - 3.0 * column; }
float larger(const in float a, const in float b) { return max(a, b); }
void main() {
  TILE tile = TILE(2), rows, columns;
  coopMatPerElementNV(tile, tile, place);
  coopMatReduceNV(rows, tile, gl_CooperativeMatrixReduceRowNV, larger);
  coopMatReduceNV(columns, tile, gl_CooperativeMatrixReduceColumnNV, larger);
  if (gl_WorkGroupID != uvec3(0)) return;
  coopMatStore(rows + tile, results, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
  coopMatStore(columns, results, 64, 8, gl_CooperativeMatrixLayoutRowMajor);
}
//: rgen traces and calls, with payloads of their own and a shader record
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
struct Path { vec3 color; int16_t depth; double weight[2]; };
layout(binding = 0) uniform accelerationStructureEXT scenes[2];
layout(binding = 1, std430) buffer B { vec4 seen[]; };
layout(shaderRecordEXT, std430) buffer R { uint bounces; vec3 tint; };
layout(location = 0) rayPayloadEXT Path path;
layout(location = 1) rayPayloadEXT bool shadowed;
layout(location = 2) callableDataEXT uvec2 data;
void main() {
  uvec3 id = gl_LaunchIDEXT, size = gl_LaunchSizeEXT;
  path = Path(tint, int16_t(-3), double[](1, id.y));
  shadowed = true;
  data = id.xy;
  for (uint i = 0; i <= (id.x + bounces) % 4; i++) {
    traceRayEXT(scenes[1], 1, 255, i, 2, id.x, vec3(id), 0.25, path.color, 100, 0);
    if (path.depth > 0) traceRayEXT(scenes[0], 4, 1, 0, 0, 1, vec3(size), 0, tint, 9, 1);
    executeCallableEXT(data.x % 3, 2);
  }
  seen[(id.z * size.y + id.y) * size.x + id.x] = vec4(path.color.x, path.depth, shadowed, data.y % 100);
}
//: rint reports that narrow the interval
#extension GL_EXT_ray_tracing : require
hitAttributeEXT vec2 place;
void main() {
  place = gl_ObjectRayOriginEXT.xy;
  const float DISTANCES[] = { 900, 3, 0.75, 2, 0.5, -0.25, 0.125, -4 };
  for (uint i = 0; i < 8; i++) {
    bool accepted = reportIntersectionEXT(DISTANCES[i], i + gl_LaunchIDEXT.x % 8);
    place = vec2(accepted ? gl_RayTminEXT : gl_PrimitiveID % 8, gl_RayTmaxEXT);
  }
}
//: rahit three ways to end, each of which keeps the payload
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT uvec2 payload;
hitAttributeEXT uint attribute0;
void leave(uint way) {
  if (way == 0) ignoreIntersectionEXT;
  payload.y++;
  if (way == 1) terminateRayEXT;
}
void main() {
  payload.x += attribute0 + gl_HitKindEXT + gl_InstanceCustomIndexEXT;
  leave((payload.x + gl_LaunchIDEXT.x) % 3);
  payload = payload.yx;
}
//: rchit a trace that passes on the incoming payload
#extension GL_EXT_ray_tracing : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(location = 0) rayPayloadInEXT vec4 payload;
hitAttributeEXT vec2 weights;
void main() {
  payload.xy = weights;
  traceRayEXT(scene, gl_IncomingRayFlagsEXT & 3, 255, 0, 0, 0, gl_ObjectToWorldEXT[3], 0, gl_WorldRayDirectionEXT, gl_HitTEXT, 0);
  payload.w += gl_WorldToObjectEXT[1].z;
}
//: rmiss the ray's own values
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT mat2x3 payload;
void main() { payload[gl_LaunchIDEXT.x % 2] = gl_WorldRayOriginEXT + gl_RayTmaxEXT * gl_WorldRayDirectionEXT; }
//: rcall a call from a call
#extension GL_EXT_ray_tracing : require
layout(location = 0) callableDataInEXT ivec2 data;
layout(location = 1) callableDataEXT int inner;
void main() {
  inner = data.x;
  executeCallableEXT(gl_LaunchSizeEXT.x, 1);
  data.y ^= inner;
}
