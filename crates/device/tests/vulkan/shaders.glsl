// Each part is one shader. See vulkan.rs.

//: comp
layout(local_size_x = 2) in;
layout(constant_id = 3) const int STEP = 2;
layout(push_constant) uniform Push { float scale; };
layout(set = 2, binding = 0) uniform Terms { vec4 term; };
layout(binding = 0) uniform samplerBuffer table;
layout(binding = 1, rgba8) uniform image3D volume;
layout(binding = 2) uniform samplerCube sky;
layout(binding = 3) uniform usampler1DArray counts;
void main() {
  int i = int(gl_LocalInvocationIndex);
  if (gl_WorkGroupID != uvec3(0)) return;
  vec4 sum = texelFetch(table, i * STEP) * term + textureLod(sky, vec3(1, 0.2, 0.3), 0) * scale;
  imageStore(volume, ivec3(i, 1, 2), sum / float(textureLod(counts, vec2(0.3, 1), 0).x % 4 + 1));
}

//: frag
struct Pair { vec2 a; float b[2]; };
layout(location = 0) in Pair pair;
layout(location = 3) in mat2 turn;
layout(location = 5, component = 2) flat in ivec2 choice;
layout(location = 6) in vec4 idle;
layout(binding = 0) uniform sampler2DShadow shadow;
layout(location = 0) out vec2 slopes[2];
layout(location = 3, component = 1) out int chosen;
void main() {
  slopes[0] = dFdxFine(turn * pair.a) + pair.b[1];
  slopes[1] = vec2(textureLod(shadow, vec3(0.3, 0.6, 0.5), 0), gl_FrontFacing);
  chosen = choice.y;
  gl_FragDepth = gl_FragCoord.z * pair.b[0];
  if (gl_FragCoord.xy == vec2(1.5, 0.5)) discard;
}

//: frag
layout(binding = 0) uniform isampler2D table;
layout(location = 0) out ivec4 entry;
void main() { entry = texelFetch(table, ivec2(gl_FragCoord.xy), 0); }

//: frag
layout(binding = 0) uniform isampler2D table;
layout(location = 0) out vec2 level;
void main() { level = textureQueryLod(table, gl_FragCoord.xy); }

//: frag
layout(early_fragment_tests) in;
layout(location = 0) out float column;
void main() {
  if (gl_FragCoord.y > 1) discard;
  column = gl_FragCoord.x;
}

//: comp shaderFloat64 shaderInt64 shaderInt16 shaderInt8 shaderFloat16
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Data { double d; int64_t l; int i; float f; };
void main() {
  if (gl_WorkGroupID != uvec3(0)) return;
  d *= 3;
  l += int8_t(i) * int8_t(3) + int16_t(i) * int16_t(5);
  f = float16_t(f) * 2.0hf;
}

//: comp storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16
#extension GL_EXT_shader_16bit_storage : require
layout(push_constant) uniform Push { uint16_t a; };
layout(binding = 0) uniform Terms { uint16_t b; };
layout(binding = 1) buffer Data { uint16_t sum; };
void main() { sum = uint16_t(uint(a) + uint(b)); }

//: comp storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8
#extension GL_EXT_shader_8bit_storage : require
layout(push_constant) uniform Push { uint8_t a; };
layout(binding = 0) uniform Terms { uint8_t b; };
layout(binding = 1) buffer Data { uint8_t sum; };
void main() { sum = uint8_t(uint(a) + uint(b)); }

//: comp shaderInt64 shaderBufferInt64Atomics shaderSharedInt64Atomics shaderZeroInitializeWorkgroupMemory
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_null_initializer : require
layout(binding = 0) buffer Data { uint64_t total; };
shared uint64_t part = {};
void main() { atomicAdd(total, atomicAdd(part, 5ul) + 1ul); }

//: comp shaderBufferFloat32AtomicAdd shaderSharedFloat32Atomics
#extension GL_EXT_shader_atomic_float : require
layout(binding = 0) buffer Data { float total; };
shared float part;
void main() {
  part = 2;
  atomicAdd(total, atomicExchange(part, 1.0));
}

//: comp scalarBlockLayout
#extension GL_EXT_scalar_block_layout : require
layout(binding = 0, scalar) buffer Data { vec3 from, to; };
void main() { to = from; }

//: comp bufferDeviceAddress
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Cell { int value; };
layout(push_constant) uniform Push { Cell cell; };
void main() { cell.value = 7; }

//: comp vulkanMemoryModel vulkanMemoryModelDeviceScope
#extension GL_KHR_memory_scope_semantics : require
#pragma use_vulkan_memory_model
layout(binding = 0) buffer Data { uint total; };
void main() { atomicAdd(total, 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease); }

//: comp shaderInt64 shaderSubgroupExtendedTypes
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { uint64_t sums[4]; };
void main() { sums[gl_LocalInvocationIndex] = subgroupInclusiveAdd(uint64_t(gl_LocalInvocationIndex)); }

//: frag runtimeDescriptorArray shaderSampledImageArrayDynamicIndexing shaderSampledImageArrayNonUniformIndexing
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform sampler2D textures[];
layout(location = 0) out vec4 colour;
void main() { colour = texelFetch(textures[nonuniformEXT(int(gl_FragCoord.x))], ivec2(1), 0); }

//: frag imageCubeArray shaderImageGatherExtended sampleRateShading geometryShader multiview
#extension GL_EXT_multiview : require
layout(binding = 0) uniform samplerCubeArray skies;
layout(binding = 1) uniform sampler2D plane;
layout(location = 0) out vec4 colour;
void main() {
  colour = textureLod(skies, vec4(0.2, 1, 0.3, 2), 0);
  colour += textureGatherOffset(plane, vec2(0.3), ivec2(gl_SampleID + gl_PrimitiveID, gl_ViewIndex));
}

//: frag fragmentStoresAndAtomics shaderDemoteToHelperInvocation
#extension GL_EXT_demote_to_helper_invocation : require
layout(binding = 0) buffer Data { uint kept; };
layout(location = 0) in vec2 given;
layout(location = 0) out vec2 doubled;
void main() {
  if (gl_FragCoord.x > 1) demote;
  atomicAdd(kept, 1u);
  doubled = given * 2;
}

//: comp shaderImageGatherExtended maintenance8
#extension GL_EXT_texture_offset_non_const : require
layout(binding = 0) uniform sampler2D plane;
layout(binding = 1) buffer Data { vec4 texel; };
void main() { texel = texelFetchOffset(plane, ivec2(1), 0, ivec2(gl_LocalInvocationID)); }
