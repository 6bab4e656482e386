// Spirel's drop-in for the C++ interface of SPIRV-Tools 2026.4. The classes have the same layouts and symbols.
// Each method does what its function in libspirv.h does.

#ifndef INCLUDE_SPIRV_TOOLS_LIBSPIRV_HPP_
#define INCLUDE_SPIRV_TOOLS_LIBSPIRV_HPP_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "libspirv.h"

namespace spvtools {

// Takes the level, a source that may be null, the position and the message. The strings last only until it returns.
// It is called once for a job that fails, and never for one that succeeds.
using MessageConsumer = std::function<void(spv_message_level_t, const char*, const spv_position_t&, const char*)>;

using HeaderParser = std::function<spv_result_t(const spv_endianness_t, const spv_parsed_header_t&)>;
using InstructionParser = std::function<spv_result_t(const spv_parsed_instruction_t&)>;

// Owns an spv_context. It starts with no consumer.
class Context {
 public:
  explicit Context(spv_target_env env);
  Context(Context&& other);
  Context& operator=(Context&& other);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  void SetMessageConsumer(MessageConsumer consumer);
  spv_context& CContext();
  const spv_context& CContext() const;

 private:
  spv_context context_;
};

// The next four classes each own the C object of their name, and convert to it. They must not be copied.

class ValidatorOptions {
 public:
  ValidatorOptions() : c_(spvValidatorOptionsCreate()) {}
  ~ValidatorOptions() { spvValidatorOptionsDestroy(c_); }
  operator spv_validator_options() const { return c_; }

  void SetUniversalLimit(spv_validator_limit which, uint32_t limit) {
    spvValidatorOptionsSetUniversalLimit(c_, which, limit);
  }

  void SetRelaxStructStore(bool on) { spvValidatorOptionsSetRelaxStoreStruct(c_, on); }
  void SetRelaxLogicalPointer(bool on) { spvValidatorOptionsSetRelaxLogicalPointer(c_, on); }
  void SetBeforeHlslLegalization(bool on) { spvValidatorOptionsSetBeforeHlslLegalization(c_, on); }
  void SetRelaxBlockLayout(bool on) { spvValidatorOptionsSetRelaxBlockLayout(c_, on); }
  void SetUniformBufferStandardLayout(bool on) { spvValidatorOptionsSetUniformBufferStandardLayout(c_, on); }
  void SetScalarBlockLayout(bool on) { spvValidatorOptionsSetScalarBlockLayout(c_, on); }
  void SetWorkgroupScalarBlockLayout(bool on) { spvValidatorOptionsSetWorkgroupScalarBlockLayout(c_, on); }
  void SetSkipBlockLayout(bool on) { spvValidatorOptionsSetSkipBlockLayout(c_, on); }
  void SetAllowLocalSizeId(bool on) { spvValidatorOptionsSetAllowLocalSizeId(c_, on); }
  void SetAllowOffsetTextureOperand(bool on) { spvValidatorOptionsSetAllowOffsetTextureOperand(c_, on); }
  void SetAllowVulkan32BitBitwise(bool on) { spvValidatorOptionsSetAllowVulkan32BitBitwise(c_, on); }
  void SetFriendlyNames(bool on) { spvValidatorOptionsSetFriendlyNames(c_, on); }

  void SetBufferDescriptorLayout(uint32_t size, uint32_t alignment) {
    spvValidatorOptionsSetBufferDescriptorLayout(c_, size, alignment);
  }
  void SetImageDescriptorLayout(uint32_t size, uint32_t alignment) {
    spvValidatorOptionsSetImageDescriptorLayout(c_, size, alignment);
  }
  void SetSamplerDescriptorLayout(uint32_t size, uint32_t alignment) {
    spvValidatorOptionsSetSamplerDescriptorLayout(c_, size, alignment);
  }
  void SetTensorDescriptorLayout(uint32_t size, uint32_t alignment) {
    spvValidatorOptionsSetTensorDescriptorLayout(c_, size, alignment);
  }

 private:
  spv_validator_options c_;
};

class OptimizerOptions {
 public:
  OptimizerOptions() : c_(spvOptimizerOptionsCreate()) {}
  ~OptimizerOptions() { spvOptimizerOptionsDestroy(c_); }
  operator spv_optimizer_options() const { return c_; }

  void set_run_validator(bool on) { spvOptimizerOptionsSetRunValidator(c_, on); }
  void set_validator_options(const ValidatorOptions& rules) { spvOptimizerOptionsSetValidatorOptions(c_, rules); }
  void set_max_id_bound(uint32_t bound) { spvOptimizerOptionsSetMaxIdBound(c_, bound); }
  void set_preserve_bindings(bool on) { spvOptimizerOptionsSetPreserveBindings(c_, on); }
  void set_preserve_spec_constants(bool on) { spvOptimizerOptionsSetPreserveSpecConstants(c_, on); }

 private:
  spv_optimizer_options c_;
};

class ReducerOptions {
 public:
  ReducerOptions() : c_(spvReducerOptionsCreate()) {}
  ~ReducerOptions() { spvReducerOptionsDestroy(c_); }
  operator spv_reducer_options() const { return c_; }

  void set_step_limit(uint32_t limit) { spvReducerOptionsSetStepLimit(c_, limit); }
  void set_fail_on_validation_error(bool on) { spvReducerOptionsSetFailOnValidationError(c_, on); }
  void set_target_function(uint32_t id) { spvReducerOptionsSetTargetFunction(c_, id); }

 private:
  spv_reducer_options c_;
};

class FuzzerOptions {
 public:
  FuzzerOptions() : c_(spvFuzzerOptionsCreate()) {}
  ~FuzzerOptions() { spvFuzzerOptionsDestroy(c_); }
  operator spv_fuzzer_options() const { return c_; }

  void enable_replay_validation() { spvFuzzerOptionsEnableReplayValidation(c_); }
  void set_random_seed(uint32_t seed) { spvFuzzerOptionsSetRandomSeed(c_, seed); }
  void set_replay_range(int32_t range) { spvFuzzerOptionsSetReplayRange(c_, range); }
  void set_shrinker_step_limit(uint32_t limit) { spvFuzzerOptionsSetShrinkerStepLimit(c_, limit); }
  void enable_fuzzer_pass_validation() { spvFuzzerOptionsEnableFuzzerPassValidation(c_); }
  void enable_all_passes() { spvFuzzerOptionsEnableAllPasses(c_); }

 private:
  spv_fuzzer_options c_;
};

// Assembles, disassembles, parses and validates. A method that fails tells the consumer, returns false, and leaves its
// output as it was. Sizes of modules count words.
class SpirvTools {
 public:
  enum {
    kDefaultAssembleOption = SPV_TEXT_TO_BINARY_OPTION_NONE,
    kDefaultDisassembleOption = SPV_BINARY_TO_TEXT_OPTION_NO_HEADER | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES
  };

  explicit SpirvTools(spv_target_env env);
  SpirvTools(const SpirvTools&) = delete;
  SpirvTools& operator=(const SpirvTools&) = delete;
  ~SpirvTools();

  // Whether the constructor was given an environment.
  bool IsValid() const;
  void SetMessageConsumer(MessageConsumer consumer);

  bool Assemble(const std::string& text, std::vector<uint32_t>* binary,
                uint32_t options = kDefaultAssembleOption) const;
  bool Assemble(const char* text, size_t text_size, std::vector<uint32_t>* binary,
                uint32_t options = kDefaultAssembleOption) const;

  bool Disassemble(const std::vector<uint32_t>& binary, std::string* text,
                   uint32_t options = kDefaultDisassembleOption) const;
  bool Disassemble(const uint32_t* binary, size_t binary_size, std::string* text,
                   uint32_t options = kDefaultDisassembleOption) const;

  bool Parse(const std::vector<uint32_t>& binary, const HeaderParser& header_parser,
             const InstructionParser& instruction_parser, spv_diagnostic* diagnostic = nullptr);

  bool Validate(const std::vector<uint32_t>& binary) const;
  bool Validate(const uint32_t* binary, size_t binary_size) const;
  bool Validate(const uint32_t* binary, size_t binary_size, spv_validator_options options) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace spvtools

#endif
