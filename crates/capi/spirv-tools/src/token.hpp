// What a pass token owns.

#ifndef SPIREL_TOOLS_TOKEN_HPP
#define SPIREL_TOOLS_TOKEN_HPP

#include "bridge.h"
#include "spirv-tools/optimizer.hpp"

struct spvtools::Optimizer::PassToken::Impl {
  explicit Impl(spirel_tools_pass* made) : pass(made) {}
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { spirel_tools_pass_free(pass); }

  spirel_tools_pass* const pass;
};

namespace spirel {

using Token = spvtools::Optimizer::PassToken;

inline Token Own(spirel_tools_pass* pass) { return std::make_unique<Token::Impl>(pass); }

inline Token FromFlag(const char* flag, bool preserve_interface = false) {
  return Own(spirel_tools_pass_from_flag(flag, preserve_interface));
}

}  // namespace spirel

#endif
