// The C functions of libSPIRV-Tools.

#include <cstring>
#include <iostream>
#include <iterator>
#include <string>

#include "common.hpp"

using spirel::Reply;

struct spv_reducer_options_t {
  uint32_t step_limit, target_function;
  bool fails_on_validation_error;
};

struct spv_fuzzer_options_t {
  uint32_t seed, shrinker_step_limit;
  int32_t replay_range;
  bool validates_replay, validates_passes, uses_all_passes;
};

namespace {

char* NewString(const char* text, size_t length) {
  char* copy = new char[length + 1]();
  std::copy_n(text, length, copy);
  return copy;
}

// Stores an environment that was found, or -1, and returns whether there was one.
bool StoreEnv(int32_t found, spv_target_env* env) {
  if (env && found >= 0) *env = static_cast<spv_target_env>(found);
  return found >= 0;
}

bool IsLittleEndian(const uint32_t* words) { return *reinterpret_cast<const unsigned char*>(words) == 0x03; }

}  // namespace

const char* spvSoftwareVersionString() { return spirel_tools_version(); }

const char* spvSoftwareVersionDetailsString() {
  static const std::string details = std::string("SPIRV-Tools ") + spirel_tools_version();
  return details.c_str();
}

const char* spvTargetEnvDescription(spv_target_env env) {
  const char* description = spirel_tools_describe_env(env);
  return description ? description : "";
}

bool spvParseTargetEnv(const char* s, spv_target_env* env) {
  StoreEnv(SPV_ENV_UNIVERSAL_1_0, env);
  return StoreEnv(spirel_tools_named_env(s), env);
}

bool spvParseVulkanEnv(uint32_t vulkan_ver, uint32_t spirv_ver, spv_target_env* env) {
  return StoreEnv(spirel_tools_vulkan_env(vulkan_ver, spirv_ver), env);
}

spv_context spvContextCreate(spv_target_env env) {
  return spirel_tools_describe_env(env) ? new spv_context_t{env, nullptr} : nullptr;
}

void spvContextDestroy(spv_context context) { delete context; }

spv_diagnostic spvDiagnosticCreate(const spv_position position, const char* message) {
  if (!position || !message) return nullptr;
  return new spv_diagnostic_t{*position, NewString(message, std::strlen(message)), false};
}

void spvDiagnosticDestroy(spv_diagnostic diagnostic) {
  if (diagnostic) delete[] diagnostic->error;
  delete diagnostic;
}

spv_result_t spvDiagnosticPrint(const spv_diagnostic diagnostic) {
  if (!diagnostic) return SPV_ERROR_INVALID_DIAGNOSTIC;
  const spv_position_t& position = diagnostic->position;
  std::cerr << "error: ";
  if (diagnostic->isTextSource) {
    std::cerr << position.line + 1 << ": " << position.column + 1 << ": ";
  } else if (position.index > 0) {
    std::cerr << position.index << ": ";
  }
  std::cerr << diagnostic->error << '\n';
  return SPV_SUCCESS;
}

void spvBinaryDestroy(spv_binary binary) {
  if (binary) delete[] binary->code;
  delete binary;
}

void spvTextDestroy(spv_text text) {
  if (text) delete[] text->str;
  delete text;
}

spv_result_t spvTextToBinary(const spv_const_context context, const char* text, const size_t length,
                             spv_binary* binary, spv_diagnostic* diagnostic) {
  return spvTextToBinaryWithOptions(context, text, length, 0, binary, diagnostic);
}

spv_result_t spvTextToBinaryWithOptions(const spv_const_context context, const char* text, const size_t length,
                                        const uint32_t options, spv_binary* binary, spv_diagnostic* diagnostic) {
  if (!context || !binary) return SPV_ERROR_INVALID_POINTER;
  const Reply reply(spirel_tools_assemble(context->env, text, length, options));
  if (reply.Succeeded()) *binary = spirel::NewBinary(reply.Items<uint32_t>(), reply->count);
  return reply.Tell(*context, diagnostic, true);
}

spv_result_t spvBinaryToText(const spv_const_context context, const uint32_t* binary, const size_t word_count,
                             const uint32_t options, spv_text* text, spv_diagnostic* diagnostic) {
  const bool prints = options & SPV_BINARY_TO_TEXT_OPTION_PRINT;
  if (!context || (!text && !prints)) return SPV_ERROR_INVALID_POINTER;
  const Reply reply(spirel_tools_disassemble(binary, word_count, options));
  if (reply.Succeeded() && prints) {
    std::cout.write(reply.Items<char>(), static_cast<std::streamsize>(reply->count)).flush();
  } else if (reply.Succeeded()) {
    *text = new spv_text_t{NewString(reply.Items<char>(), reply->count), reply->count};
  }
  return reply.Tell(*context, diagnostic);
}

bool spvOperandIsConcrete(spv_operand_type_t type) { return spirel_tools_is_concrete(type); }
bool spvOperandIsConcreteMask(spv_operand_type_t type) { return spirel_tools_is_mask(type); }
const char* spvOpcodeString(const uint32_t opcode) { return spirel_tools_opcode_name(opcode); }

spv_result_t spvBinaryParse(const spv_const_context context, void* user_data, const uint32_t* words,
                            const size_t num_words, spv_parsed_header_fn_t parse_header,
                            spv_parsed_instruction_fn_t parse_instruction, spv_diagnostic* diagnostic) {
  if (!context) return SPV_ERROR_INVALID_POINTER;
  if (diagnostic) *diagnostic = nullptr;
  uint32_t header[5] = {};
  const Reply reply(spirel_tools_parse(words, num_words, &header));
  spv_result_t status = SPV_SUCCESS;
  if (parse_header && header[0] != 0) {
    const spv_endianness_t order = IsLittleEndian(words) ? SPV_ENDIANNESS_LITTLE : SPV_ENDIANNESS_BIG;
    status = parse_header(user_data, order, header[0], header[1], header[2], header[3], header[4]);
  }
  for (size_t at = 0; parse_instruction && status == SPV_SUCCESS && at < reply->count; ++at) {
    status = parse_instruction(user_data, reply.Items<spv_parsed_instruction_t>() + at);
  }
  return status == SPV_SUCCESS ? reply.Tell(*context, diagnostic) : status;
}

spv_result_t spvValidate(const spv_const_context context, const spv_const_binary binary,
                         spv_diagnostic* diagnostic) {
  return spvValidateWithOptions(context, nullptr, binary, diagnostic);
}

spv_result_t spvValidateBinary(const spv_const_context context, const uint32_t* words, const size_t num_words,
                               spv_diagnostic* diagnostic) {
  spv_const_binary_t binary{words, num_words};
  return spvValidate(context, &binary, diagnostic);
}

spv_result_t spvValidateWithOptions(const spv_const_context context, const spv_const_validator_options options,
                                    const spv_const_binary binary, spv_diagnostic* diagnostic) {
  if (!context || !binary) return SPV_ERROR_INVALID_POINTER;
  const spirel_tools_rules rules = options ? options->rules : spirel_tools_rules{};
  const Reply reply(spirel_tools_validate(context->env, &rules, binary->code, binary->wordCount));
  return reply.Tell(*context, diagnostic);
}

#define OPTIONS(Name, type)                                       \
  type##_t* spv##Name##OptionsCreate() { return new type##_t{}; } \
  void spv##Name##OptionsDestroy(type##_t* options) { delete options; }

OPTIONS(Validator, spv_validator_options)
OPTIONS(Optimizer, spv_optimizer_options)
OPTIONS(Reducer, spv_reducer_options)
OPTIONS(Fuzzer, spv_fuzzer_options)

#define SETTER(name, Options, Value, field) \
  void name(Options o, Value value) {       \
    if (o) o->field = value;                \
  }

SETTER(spvOptimizerOptionsSetRunValidator, spv_optimizer_options, bool, options.run_validator)
SETTER(spvOptimizerOptionsSetMaxIdBound, spv_optimizer_options, uint32_t, options.max_id_bound)
SETTER(spvOptimizerOptionsSetPreserveBindings, spv_optimizer_options, bool, options.preserve_bindings)
SETTER(spvOptimizerOptionsSetPreserveSpecConstants, spv_optimizer_options, bool, options.preserve_spec_constants)
SETTER(spvReducerOptionsSetStepLimit, spv_reducer_options, uint32_t, step_limit)
SETTER(spvReducerOptionsSetFailOnValidationError, spv_reducer_options, bool, fails_on_validation_error)
SETTER(spvReducerOptionsSetTargetFunction, spv_reducer_options, uint32_t, target_function)
SETTER(spvFuzzerOptionsSetRandomSeed, spv_fuzzer_options, uint32_t, seed)
SETTER(spvFuzzerOptionsSetReplayRange, spv_fuzzer_options, int32_t, replay_range)
SETTER(spvFuzzerOptionsSetShrinkerStepLimit, spv_fuzzer_options, uint32_t, shrinker_step_limit)

#define ENABLER(Name, field)                                       \
  void spvFuzzerOptionsEnable##Name(spv_fuzzer_options options) { \
    if (options) options->field = true;                            \
  }

ENABLER(ReplayValidation, validates_replay)
ENABLER(FuzzerPassValidation, validates_passes)
ENABLER(AllPasses, uses_all_passes)

#define RELAXATION(Name, FLAG)                                                 \
  void spvValidatorOptionsSet##Name(spv_validator_options options, bool val) { \
    if (options) options->rules.flags &= ~uint32_t{SPIREL_VALIDATE_##FLAG};    \
    if (options && val) options->rules.flags |= SPIREL_VALIDATE_##FLAG;        \
  }

RELAXATION(RelaxStoreStruct, RELAX_STRUCT_STORE)
RELAXATION(RelaxLogicalPointer, RELAX_LOGICAL_POINTER)
RELAXATION(BeforeHlslLegalization, BEFORE_HLSL_LEGALIZATION)
RELAXATION(RelaxBlockLayout, RELAX_BLOCK_LAYOUT)
RELAXATION(UniformBufferStandardLayout, UNIFORM_BUFFER_STANDARD_LAYOUT)
RELAXATION(ScalarBlockLayout, SCALAR_BLOCK_LAYOUT)
RELAXATION(WorkgroupScalarBlockLayout, WORKGROUP_SCALAR_BLOCK_LAYOUT)
RELAXATION(SkipBlockLayout, SKIP_BLOCK_LAYOUT)
RELAXATION(AllowLocalSizeId, ALLOW_LOCALSIZEID)
RELAXATION(AllowOffsetTextureOperand, ALLOW_OFFSET_TEXTURE_OPERAND)
RELAXATION(AllowVulkan32BitBitwise, ALLOW_VULKAN_32_BIT_BITWISE)

#define DESCRIPTOR(Name, at)                                                                                 \
  void spvValidatorOptionsSet##Name##DescriptorLayout(spv_validator_options o, uint32_t size, uint32_t to) { \
    if (o) o->rules.descriptors[at][0] = size;                                                               \
    if (o) o->rules.descriptors[at][1] = to;                                                                 \
  }

DESCRIPTOR(Buffer, 0)
DESCRIPTOR(Image, 1)
DESCRIPTOR(Sampler, 2)
DESCRIPTOR(Tensor, 3)

void spvValidatorOptionsSetFriendlyNames(spv_validator_options options, bool val) {
  if (options) options->rules.raw_ids = !val;
}

void spvValidatorOptionsSetUniversalLimit(spv_validator_options options, spv_validator_limit limit_type,
                                          uint32_t limit) {
  const auto at = static_cast<size_t>(limit_type);
  if (!options || at >= std::size(options->rules.limits)) return;
  options->rules.has_limits[at] = true;
  options->rules.limits[at] = limit;
}

void spvOptimizerOptionsSetValidatorOptions(spv_optimizer_options options, spv_validator_options val) {
  if (options && val) options->options.rules = val->rules;
}
