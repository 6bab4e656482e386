// What the three libraries share. They convert types and call the client's callbacks; all else is behind bridge.h.

#ifndef SPIREL_TOOLS_COMMON_HPP
#define SPIREL_TOOLS_COMMON_HPP

#include <algorithm>
#include <vector>

#include "bridge.h"
#include "spirv-tools/libspirv.hpp"

struct spv_context_t {
  spv_target_env env;
  spvtools::MessageConsumer consumer;
};

struct spv_validator_options_t {
  spirel_tools_rules rules{};
};

struct spv_optimizer_options_t {
  spirel_tools_options options{true, {}, kDefaultMaxIdBound, false, false};
};

namespace spirel {

// Owns the outcome of a job.
class Reply {
 public:
  explicit Reply(const spirel_tools_reply& reply) : reply_(reply) {}
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;
  ~Reply() { spirel_tools_release(&reply_); }

  const spirel_tools_reply* operator->() const { return &reply_; }
  bool Succeeded() const { return reply_.status == SPV_SUCCESS; }

  template <typename Item>
  const Item* Items() const {
    return static_cast<const Item*>(reply_.items);
  }

  void StoreWords(std::vector<uint32_t>* words) const {
    if (Succeeded()) words->assign(Items<uint32_t>(), Items<uint32_t>() + reply_.count);
  }

  // Gives any message to `consumer`, and returns the status.
  spv_result_t Tell(const spvtools::MessageConsumer& consumer, const char* source) const {
    const auto level = reply_.status == SPV_ERROR_INTERNAL ? SPV_MSG_INTERNAL_ERROR : SPV_MSG_ERROR;
    if (!Succeeded() && consumer) consumer(level, source, Position(), reply_.message);
    return static_cast<spv_result_t>(reply_.status);
  }

  // The same, but the message becomes a diagnostic if there is a place for one.
  spv_result_t Tell(const spv_context_t& context, spv_diagnostic* diagnostic, bool is_text = false) const {
    if (!diagnostic) return Tell(context.consumer, "input");
    spv_position_t position = Position();
    *diagnostic = Succeeded() ? nullptr : spvDiagnosticCreate(&position, reply_.message);
    if (*diagnostic) (*diagnostic)->isTextSource = is_text;
    return static_cast<spv_result_t>(reply_.status);
  }

 private:
  spv_position_t Position() const { return {reply_.line, reply_.column, reply_.index}; }

  spirel_tools_reply reply_;
};

// A copy for spvBinaryDestroy to free.
inline spv_binary NewBinary(const uint32_t* words, size_t count) {
  auto binary = std::make_unique<spv_binary_t>(spv_binary_t{nullptr, count});
  binary->code = new uint32_t[count];
  std::copy_n(words, count, binary->code);
  return binary.release();
}

}  // namespace spirel

#endif
