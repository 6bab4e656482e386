// libSPIRV-Tools-link.

#include "spirv-tools/linker.hpp"

#include "common.hpp"

namespace spvtools {

spv_result_t Link(const Context& context, const std::vector<std::vector<uint32_t>>& binaries,
                  std::vector<uint32_t>* linked_binary, const LinkerOptions& options) {
  std::vector<const uint32_t*> starts;
  std::vector<size_t> sizes;
  for (const std::vector<uint32_t>& binary : binaries) {
    starts.push_back(binary.data());
    sizes.push_back(binary.size());
  }
  return Link(context, starts.data(), sizes.data(), binaries.size(), linked_binary, options);
}

spv_result_t Link(const Context& context, const uint32_t* const* binaries, const size_t* binary_sizes,
                  size_t num_binaries, std::vector<uint32_t>* linked_binary, const LinkerOptions& options) {
  const bool has_inputs = num_binaries == 0 || (binaries && binary_sizes);
  if (!context.CContext() || !has_inputs || !linked_binary) return SPV_ERROR_INVALID_POINTER;
  const std::vector<std::string> names = options.GetInFiles();
  std::vector<spirel_module> modules;
  for (size_t at = 0; at < num_binaries; ++at) {
    modules.push_back({at < names.size() ? names[at].c_str() : nullptr, binaries[at], binary_sizes[at]});
  }
  uint32_t flags = 0;
  if (options.GetCreateLibrary()) flags |= SPIREL_LINK_CREATE_LIBRARY;
  if (options.GetAllowPartialLinkage()) flags |= SPIREL_LINK_ALLOW_PARTIAL_LINKAGE;
  if (options.GetAllowPtrTypeMismatch()) flags |= SPIREL_LINK_ALLOW_POINTER_MISMATCH;
  if (options.GetUseHighestVersion()) flags |= SPIREL_LINK_USE_HIGHEST_VERSION;
  const spirel::Reply reply(spirel_tools_link(modules.data(), modules.size(), flags,
                                              options.GetFnVarTargetsCsv().c_str(),
                                              options.GetFnVarArchitecturesCsv().c_str(),
                                              options.GetHasFnVarCapabilities()));
  reply.StoreWords(linked_binary);
  return reply.Tell(*context.CContext(), nullptr);
}

}  // namespace spvtools
