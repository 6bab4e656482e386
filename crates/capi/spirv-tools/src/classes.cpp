// The classes of libSPIRV-Tools.

#include <utility>

#include "common.hpp"

namespace spvtools {

Context::Context(spv_target_env env) : context_(spvContextCreate(env)) {}
Context::Context(Context&& other) : context_(std::exchange(other.context_, nullptr)) {}
Context::~Context() { spvContextDestroy(context_); }

Context& Context::operator=(Context&& other) {
  spvContextDestroy(std::exchange(context_, std::exchange(other.context_, nullptr)));
  return *this;
}

void Context::SetMessageConsumer(MessageConsumer consumer) {
  if (context_) context_->consumer = std::move(consumer);
}

spv_context& Context::CContext() { return context_; }
const spv_context& Context::CContext() const { return context_; }

struct SpirvTools::Impl : Context {
  using Context::Context;
};

SpirvTools::SpirvTools(spv_target_env env) : impl_(new Impl(env)) {}
SpirvTools::~SpirvTools() = default;

bool SpirvTools::IsValid() const { return impl_->CContext() != nullptr; }
void SpirvTools::SetMessageConsumer(MessageConsumer consumer) { impl_->SetMessageConsumer(std::move(consumer)); }

bool SpirvTools::Assemble(const std::string& text, std::vector<uint32_t>* binary, uint32_t options) const {
  return Assemble(text.data(), text.size(), binary, options);
}

bool SpirvTools::Assemble(const char* text, size_t text_size, std::vector<uint32_t>* binary,
                          uint32_t options) const {
  if (!IsValid() || !binary) return false;
  const spirel::Reply reply(spirel_tools_assemble(impl_->CContext()->env, text, text_size, options));
  reply.StoreWords(binary);
  return reply.Tell(*impl_->CContext(), nullptr) == SPV_SUCCESS;
}

bool SpirvTools::Disassemble(const std::vector<uint32_t>& binary, std::string* text, uint32_t options) const {
  return Disassemble(binary.data(), binary.size(), text, options);
}

bool SpirvTools::Disassemble(const uint32_t* binary, size_t binary_size, std::string* text,
                             uint32_t options) const {
  spv_text made = nullptr;
  const auto status = spvBinaryToText(impl_->CContext(), binary, binary_size, options, &made, nullptr);
  const std::unique_ptr<spv_text_t, void (*)(spv_text)> owner(made, spvTextDestroy);
  if (made && text) text->assign(made->str, made->length);
  return status == SPV_SUCCESS;
}

bool SpirvTools::Parse(const std::vector<uint32_t>& binary, const HeaderParser& header_parser,
                       const InstructionParser& instruction_parser, spv_diagnostic* diagnostic) {
  using Parsers = std::pair<const HeaderParser&, const InstructionParser&>;
  const auto on_header = [](void* parsers, spv_endianness_t order, uint32_t magic, uint32_t version,
                            uint32_t generator, uint32_t bound, uint32_t reserved) {
    const HeaderParser& parser = static_cast<Parsers*>(parsers)->first;
    return parser ? parser(order, {magic, version, generator, bound, reserved}) : SPV_SUCCESS;
  };
  const auto on_instruction = [](void* parsers, const spv_parsed_instruction_t* instruction) {
    const InstructionParser& parser = static_cast<Parsers*>(parsers)->second;
    return parser ? parser(*instruction) : SPV_SUCCESS;
  };
  Parsers parsers(header_parser, instruction_parser);
  return spvBinaryParse(impl_->CContext(), &parsers, binary.data(), binary.size(), on_header, on_instruction,
                        diagnostic) == SPV_SUCCESS;
}

bool SpirvTools::Validate(const std::vector<uint32_t>& binary) const {
  return Validate(binary.data(), binary.size());
}

bool SpirvTools::Validate(const uint32_t* binary, size_t binary_size) const {
  return Validate(binary, binary_size, nullptr);
}

bool SpirvTools::Validate(const uint32_t* binary, size_t binary_size, spv_validator_options options) const {
  spv_const_binary_t module{binary, binary_size};
  return spvValidateWithOptions(impl_->CContext(), options, &module, nullptr) == SPV_SUCCESS;
}

}  // namespace spvtools
