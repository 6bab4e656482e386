// Spirel's drop-in for the linker of SPIRV-Tools 2026.4. Spirel's manual describes the options in linking.md.

#ifndef INCLUDE_SPIRV_TOOLS_LINKER_HPP_
#define INCLUDE_SPIRV_TOOLS_LINKER_HPP_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "libspirv.hpp"

namespace spvtools {

class LinkerOptions {
 public:
  // Keeps the exports.
  bool GetCreateLibrary() const { return create_library_; }
  void SetCreateLibrary(bool on) { create_library_ = on; }

  // Asks that no id be defined twice. Spirel numbers the result afresh, so that always holds.
  bool GetVerifyIds() const { return verify_ids_; }
  void SetVerifyIds(bool on) { verify_ids_ = on; }

  // Keeps the imports that nothing defines.
  bool GetAllowPartialLinkage() const { return partial_linkage_; }
  void SetAllowPartialLinkage(bool on) { partial_linkage_ = on; }

  // Takes inputs of different versions, and writes the highest.
  bool GetUseHighestVersion() const { return highest_version_; }
  void SetUseHighestVersion(bool on) { highest_version_ = on; }

  // Casts the pointers of a call whose import and definition disagree on what they point to.
  bool GetAllowPtrTypeMismatch() const { return pointer_mismatch_; }
  void SetAllowPtrTypeMismatch(bool on) { pointer_mismatch_ = on; }

  // The next three make a multi-target module. The two strings are the contents of the tables.
  std::string GetFnVarTargetsCsv() const { return targets_; }
  void SetFnVarTargetsCsv(std::string table) { targets_ = std::move(table); }
  std::string GetFnVarArchitecturesCsv() const { return architectures_; }
  void SetFnVarArchitecturesCsv(std::string table) { architectures_ = std::move(table); }
  bool GetHasFnVarCapabilities() const { return by_capabilities_; }
  void SetHasFnVarCapabilities(bool on) { by_capabilities_ = on; }

  // What the tables and the messages call the inputs.
  std::vector<std::string> GetInFiles() const { return names_; }
  void SetInFiles(std::vector<std::string> names) { names_ = std::move(names); }

 private:
  // Clients compile this layout in, so the order must stay.
  bool create_library_ = false;
  bool verify_ids_ = false;
  bool partial_linkage_ = false;
  bool highest_version_ = false;
  bool pointer_mismatch_ = false;
  std::string targets_;
  std::string architectures_;
  bool by_capabilities_ = false;
  std::vector<std::string> names_;
};

// Links one module or more. They are not validated. An error goes to the context's consumer.
spv_result_t Link(const Context& context, const std::vector<std::vector<uint32_t>>& binaries,
                  std::vector<uint32_t>* linked_binary, const LinkerOptions& options = LinkerOptions());
spv_result_t Link(const Context& context, const uint32_t* const* binaries, const size_t* binary_sizes,
                  size_t num_binaries, std::vector<uint32_t>* linked_binary,
                  const LinkerOptions& options = LinkerOptions());

}  // namespace spvtools

#endif
