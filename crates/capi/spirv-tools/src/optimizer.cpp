// The optimiser of libSPIRV-Tools-opt, as a class and as C functions.

#include "common.hpp"
#include "token.hpp"

using spirel::FromFlag;
using spirel::Reply;

namespace spvtools {

Optimizer::PassToken::PassToken(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Optimizer::PassToken::PassToken(std::unique_ptr<opt::Pass>&&) : impl_(new Impl(spirel_tools_foreign_pass())) {}
Optimizer::PassToken::PassToken(PassToken&&) = default;
Optimizer::PassToken& Optimizer::PassToken::operator=(PassToken&&) = default;
Optimizer::PassToken::~PassToken() = default;

struct Optimizer::Impl {
  spv_target_env env = SPV_ENV_MAX;
  MessageConsumer consumer = [](spv_message_level_t, const char*, const spv_position_t&, const char*) {};
  std::vector<PassToken> tokens;
  // Those that the tokens own. A token that was moved from gives null, on which Run fails.
  std::vector<const spirel_tools_pass*> passes;
  std::ostream* listing = nullptr;
  std::ostream* timings = nullptr;
  bool validate_after_all = false;
};

Optimizer::Optimizer(spv_target_env env) : impl_(new Impl) { SetTargetEnv(env); }
Optimizer::~Optimizer() = default;

void Optimizer::SetTargetEnv(const spv_target_env env) { impl_->env = env; }
void Optimizer::SetMessageConsumer(MessageConsumer consumer) { impl_->consumer = std::move(consumer); }
const MessageConsumer& Optimizer::consumer() const { return impl_->consumer; }

Optimizer& Optimizer::RegisterPass(PassToken&& pass) {
  const PassToken& token = impl_->tokens.emplace_back(std::move(pass));
  impl_->passes.push_back(token.impl_ ? token.impl_->pass : nullptr);
  return *this;
}

#define RECIPE(Name, flag)                                                                   \
  Optimizer& Optimizer::Register##Name##Passes() { return RegisterPass(FromFlag(flag)); } \
  Optimizer& Optimizer::Register##Name##Passes(bool preserve) { return RegisterPass(FromFlag(flag, preserve)); }

RECIPE(Performance, "-O")
RECIPE(Size, "-Os")
RECIPE(Legalization, "--legalize-hlsl")

bool Optimizer::RegisterPassFromFlag(const std::string& flag) { return RegisterPassFromFlag(flag, false); }

bool Optimizer::RegisterPassFromFlag(const std::string& flag, bool preserve_interface) {
  PassToken token = FromFlag(flag.c_str(), preserve_interface);
  if (Reply(spirel_tools_check_pass(token.impl_->pass)).Tell(consumer(), nullptr) != SPV_SUCCESS) return false;
  RegisterPass(std::move(token));
  return true;
}

bool Optimizer::RegisterPassesFromFlags(const std::vector<std::string>& flags) {
  return RegisterPassesFromFlags(flags, false);
}

bool Optimizer::RegisterPassesFromFlags(const std::vector<std::string>& flags, bool preserve_interface) {
  return std::all_of(flags.begin(), flags.end(),
                     [&](const std::string& flag) { return RegisterPassFromFlag(flag, preserve_interface); });
}

bool Optimizer::FlagHasValidForm(const std::string& flag) const {
  return Reply(spirel_tools_check_form(flag.c_str())).Tell(consumer(), nullptr) == SPV_SUCCESS;
}

std::vector<const char*> Optimizer::GetPassNames() const {
  std::vector<const char*> names(impl_->passes.size());
  std::transform(impl_->passes.begin(), impl_->passes.end(), names.begin(), spirel_tools_pass_name);
  return names;
}

Optimizer& Optimizer::SetPrintAll(std::ostream* out) {
  impl_->listing = out;
  return *this;
}

Optimizer& Optimizer::SetTimeReport(std::ostream* out) {
  impl_->timings = out;
  return *this;
}

Optimizer& Optimizer::SetValidateAfterAll(bool validate) {
  impl_->validate_after_all = validate;
  return *this;
}

bool Optimizer::Run(const uint32_t* original_binary, size_t original_binary_size,
                    std::vector<uint32_t>* optimized_binary) const {
  return Run(original_binary, original_binary_size, optimized_binary, nullptr);
}

bool Optimizer::Run(const uint32_t* original_binary, const size_t original_binary_size,
                    std::vector<uint32_t>* optimized_binary, const ValidatorOptions& options,
                    bool skip_validation) const {
  OptimizerOptions all;
  all.set_validator_options(options);
  all.set_run_validator(!skip_validation);
  return Run(original_binary, original_binary_size, optimized_binary, all);
}

bool Optimizer::Run(const uint32_t* original_binary, const size_t original_binary_size,
                    std::vector<uint32_t>* optimized_binary, const spv_optimizer_options opt_options) const {
  if (!optimized_binary) return false;
  const Impl& self = *impl_;
  const spirel_tools_settings settings{self.env, self.validate_after_all, self.listing != nullptr,
                                       self.timings != nullptr};
  const spirel_tools_options options = opt_options ? opt_options->options : spv_optimizer_options_t{}.options;
  const Reply reply(spirel_tools_optimize(settings, options, self.passes.data(), self.passes.size(),
                                          original_binary, original_binary_size));
  if (self.listing) *self.listing << reply->listing;
  if (self.timings) *self.timings << reply->timings;
  reply.StoreWords(optimized_binary);
  return reply.Tell(consumer(), nullptr) == SPV_SUCCESS;
}

}  // namespace spvtools

// Some clients cast between the two, so it adds nothing.
struct spv_optimizer_t : spvtools::Optimizer {
  using Optimizer::Optimizer;
};

namespace {

bool RegisterFlags(spv_optimizer_t* optimizer, const char** flags, size_t count, bool preserve_interface) {
  if (!optimizer || (!flags && count > 0)) return false;
  return std::all_of(flags, flags + count, [&](const char* flag) {
    return flag && optimizer->RegisterPassFromFlag(flag, preserve_interface);
  });
}

}  // namespace

spv_optimizer_t* spvOptimizerCreate(spv_target_env env) { return new spv_optimizer_t(env); }
void spvOptimizerDestroy(spv_optimizer_t* optimizer) { delete optimizer; }

void spvOptimizerSetMessageConsumer(spv_optimizer_t* optimizer, spv_message_consumer consumer) {
  if (!optimizer) return;
  optimizer->SetMessageConsumer(
      [consumer](spv_message_level_t level, const char* source, const spv_position_t& position, const char* text) {
        if (consumer) consumer(level, source, &position, text);
      });
}

void spvOptimizerRegisterLegalizationPasses(spv_optimizer_t* optimizer) {
  if (optimizer) optimizer->RegisterLegalizationPasses();
}

void spvOptimizerRegisterPerformancePasses(spv_optimizer_t* optimizer) {
  if (optimizer) optimizer->RegisterPerformancePasses();
}

void spvOptimizerRegisterSizePasses(spv_optimizer_t* optimizer) {
  if (optimizer) optimizer->RegisterSizePasses();
}

bool spvOptimizerRegisterPassFromFlag(spv_optimizer_t* optimizer, const char* flag) {
  return RegisterFlags(optimizer, &flag, 1, false);
}

bool spvOptimizerRegisterPassesFromFlags(spv_optimizer_t* optimizer, const char** flags, const size_t flag_count) {
  return RegisterFlags(optimizer, flags, flag_count, false);
}

bool spvOptimizerRegisterPassesFromFlagsWhilePreservingTheInterface(spv_optimizer_t* optimizer, const char** flags,
                                                                    const size_t flag_count) {
  return RegisterFlags(optimizer, flags, flag_count, true);
}

spv_result_t spvOptimizerRun(spv_optimizer_t* optimizer, const uint32_t* binary, const size_t word_count,
                             spv_binary* optimized_binary, const spv_optimizer_options options) {
  if (!optimizer || !optimized_binary) return SPV_ERROR_INVALID_POINTER;
  std::vector<uint32_t> words;
  if (!optimizer->Run(binary, word_count, &words, options)) return SPV_ERROR_INTERNAL;
  *optimized_binary = spirel::NewBinary(words.data(), words.size());
  return SPV_SUCCESS;
}
