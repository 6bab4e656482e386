// The pass factories of libSPIRV-Tools-opt. Most spell their pass as its flag.

#include <algorithm>
#include <charconv>
#include <iterator>

#include "token.hpp"

using spirel::FromFlag;
using spirel::Own;
using spirel::Token;

namespace {

using Set = std::unordered_set<uint32_t>;

spirel_tools_set Lend(Set* lent) {
  const auto read = [](void* set, uint32_t* numbers, size_t room) noexcept {
    const Set& all = *static_cast<Set*>(set);
    std::copy_n(all.begin(), std::min(room, all.size()), numbers);
    return all.size();
  };
  return {lent, read, [](void* set, uint32_t number) noexcept { static_cast<Set*>(set)->insert(number); }};
}

// Unlike std::to_string, this heeds no locale.
template <typename Number>
std::string Text(Number number) {
  char digits[32];
  return {digits, std::to_chars(std::begin(digits), std::end(digits), number).ptr};
}

Token WithArgument(const char* flag, const std::string& argument) { return FromFlag((flag + ("=" + argument)).c_str()); }

}  // namespace

namespace spvtools {

struct opt::DescriptorSetAndBinding {
  uint32_t descriptor_set;
  uint32_t binding;
};

#define FACTORY(name, flag) \
  Token name() { return FromFlag(flag); }

FACTORY(CreateInlineExhaustivePass, "--inline-entry-points-exhaustive")
FACTORY(CreateInlineOpaquePass, "--inline-entry-points-opaque")
FACTORY(CreateMergeReturnPass, "--merge-return")
FACTORY(CreateWrapOpKillPass, "--wrap-opkill")
FACTORY(CreateRemoveDontInlinePass, "--remove-dont-inline")

FACTORY(CreateSSARewritePass, "--ssa-rewrite")
FACTORY(CreateLocalMultiStoreElimPass, "--eliminate-local-multi-store")
FACTORY(CreateLocalSingleStoreElimPass, "--eliminate-local-single-store")
FACTORY(CreateLocalSingleBlockLoadStoreElimPass, "--eliminate-local-single-block")
FACTORY(CreatePrivateToLocalPass, "--private-to-local")
FACTORY(CreateLocalAccessChainConvertPass, "--convert-local-access-chains")
FACTORY(CreateCombineAccessChainsPass, "--combine-access-chains")
FACTORY(CreateCopyPropagateArraysPass, "--copy-propagate-arrays")

FACTORY(CreateSimplificationPass, "--simplify-instructions")
FACTORY(CreateInsertExtractElimPass, "--eliminate-insert-extract")
FACTORY(CreateCCPPass, "--ccp")
FACTORY(CreateRedundancyEliminationPass, "--redundancy-elimination")
FACTORY(CreateLocalRedundancyEliminationPass, "--local-redundancy-elimination")
FACTORY(CreateStrengthReductionPass, "--strength-reduction")
FACTORY(CreateCodeSinkingPass, "--code-sink")
FACTORY(CreateRelaxFloatOpsPass, "--relax-float-ops")
FACTORY(CreateConvertRelaxedToHalfPass, "--convert-relaxed-to-half")

FACTORY(CreateDeadBranchElimPass, "--eliminate-dead-branches")
FACTORY(CreateCFGCleanupPass, "--cfg-cleanup")
FACTORY(CreateBlockMergePass, "--merge-blocks")
FACTORY(CreateIfConversionPass, "--if-conversion")
FACTORY(CreateWorkaround1209Pass, "--workaround-1209")
FACTORY(CreateLoopInvariantCodeMotionPass, "--loop-invariant-code-motion")
FACTORY(CreateLoopUnswitchPass, "--loop-unswitch")
FACTORY(CreateLoopPeelingPass, "--loop-peeling")

FACTORY(CreateAggressiveDCEPass, "--eliminate-dead-code-aggressive")
FACTORY(CreateVectorDCEPass, "--vector-dce")
FACTORY(CreateDeadInsertElimPass, "--eliminate-dead-inserts")
FACTORY(CreateEliminateDeadFunctionsPass, "--eliminate-dead-functions")
FACTORY(CreateDeadVariableEliminationPass, "--eliminate-dead-variables")
FACTORY(CreateEliminateDeadConstantPass, "--eliminate-dead-const")
FACTORY(CreateEliminateDeadMembersPass, "--eliminate-dead-members")

FACTORY(CreateEliminateDeadInputComponentsSafePass, "--eliminate-dead-input-components")
FACTORY(CreateEliminateDeadInputComponentsPass, "--eliminate-dead-input-components-any-stage")
FACTORY(CreateEliminateDeadOutputComponentsPass, "--eliminate-dead-output-components")
FACTORY(CreateInterfaceVariableScalarReplacementPass, "--interface-variable-scalar-replacement")
FACTORY(CreateRemoveUnusedInterfaceVariablesPass, "--remove-unused-interface-variables")

FACTORY(CreateFreezeSpecConstantValuePass, "--freeze-spec-const")
FACTORY(CreateFoldSpecConstantOpAndCompositePass, "--fold-spec-const-op-composite")

FACTORY(CreateDescriptorScalarReplacementPass, "--descriptor-scalar-replacement")
FACTORY(CreateDescriptorArrayScalarReplacementPass, "--descriptor-array-scalar-replacement")
FACTORY(CreateDescriptorCompositeScalarReplacementPass, "--descriptor-composite-scalar-replacement")
FACTORY(CreateReplaceDescArrayAccessUsingVarIndexPass, "--replace-desc-array-access-using-var-index")
FACTORY(CreateLegalizeMultidimArrayPass, "--legalize-multidim-array")
FACTORY(CreateSplitCombinedImageSamplerPass, "--split-combined-image-sampler")
FACTORY(CreateResolveBindingConflictsPass, "--resolve-binding-conflicts")

FACTORY(CreateFixStorageClassPass, "--fix-storage-class")
FACTORY(CreateFixFuncCallArgumentsPass, "--fix-func-call-param")
FACTORY(CreateInterpolateFixupPass, "--interpolate-fixup")
FACTORY(CreateOpExtInstWithForwardReferenceFixupPass, "--fix-opextinst-opcodes")
FACTORY(CreateReplaceInvalidOpcodePass, "--replace-invalid-opcode")
FACTORY(CreateInvocationInterlockPlacementPass, "--place-interlock")
FACTORY(CreateSpreadVolatileSemanticsPass, "--spread-volatile-semantics")

FACTORY(CreateTrimCapabilitiesPass, "--trim-capabilities")
FACTORY(CreateAmdExtToKhrPass, "--amd-ext-to-khr")
FACTORY(CreateUpgradeMemoryModelPass, "--upgrade-memory-model")
FACTORY(CreateConvertToUntypedPass, "--convert-to-untyped")
FACTORY(CreateGraphicsRobustAccessPass, "--graphics-robust-access")

FACTORY(CreateStripDebugInfoPass, "--strip-debug")
FACTORY(CreateStripNonSemanticInfoPass, "--strip-nonsemantic")
FACTORY(CreateStripReflectInfoPass, "--strip-reflect")
FACTORY(CreateCompactIdsPass, "--compact-ids")
FACTORY(CreateCanonicalizeIdsPass, "--canonicalize-ids")
FACTORY(CreateFlattenDecorationPass, "--flatten-decorations")
FACTORY(CreateRemoveDuplicatesPass, "--remove-duplicates")
FACTORY(CreateUnifyConstantPass, "--unify-const")
FACTORY(CreatePropagateLineInfoPass, "--propagate-line-info")
FACTORY(CreateRedundantLineInfoElimPass, "--eliminate-redundant-line-info")

Token CreateNullPass() { return Own(spirel_tools_null_pass()); }

Token CreateAggressiveDCEPass(bool preserve_interface) { return CreateAggressiveDCEPass(preserve_interface, false); }

Token CreateAggressiveDCEPass(bool preserve_interface, bool remove_outputs) {
  const char* flag = remove_outputs ? "--eliminate-dead-code-and-outputs" : "--eliminate-dead-code-aggressive";
  return FromFlag(flag, preserve_interface);
}

Token CreateScalarReplacementPass(uint32_t size_limit) {
  return WithArgument("--scalar-replacement", Text(size_limit));
}

Token CreateReduceLoadSizePass(double load_replacement_threshold) {
  return WithArgument("--reduce-load-size", Text(load_replacement_threshold));
}

Token CreateLoopUnrollPass(bool fully_unroll, int factor) {
  return fully_unroll ? FromFlag("--loop-unroll") : WithArgument("--loop-unroll-partial", Text(std::max(factor, 1)));
}

Token CreateLoopFissionPass(size_t threshold) {
  return WithArgument("--loop-fission", Text(std::max<size_t>(threshold, 1)));
}

Token CreateLoopFusionPass(size_t max_registers_per_loop) {
  return WithArgument("--loop-fusion", Text(std::max<size_t>(max_registers_per_loop, 1)));
}

Token CreateSetSpecConstantDefaultValuePass(const std::unordered_map<uint32_t, std::string>& id_value_map) {
  std::vector<spirel_tools_default> defaults;
  for (const auto& [id, text] : id_value_map) defaults.push_back({id, text.c_str(), nullptr, 0});
  return Own(spirel_tools_pass_on_defaults(defaults.data(), defaults.size()));
}

Token CreateSetSpecConstantDefaultValuePass(
    const std::unordered_map<uint32_t, std::vector<uint32_t>>& id_value_map) {
  std::vector<spirel_tools_default> defaults;
  for (const auto& [id, words] : id_value_map) defaults.push_back({id, nullptr, words.data(), words.size()});
  return Own(spirel_tools_pass_on_defaults(defaults.data(), defaults.size()));
}

Token CreateAnalyzeLiveInputPass(Set* live_locs, Set* live_builtins) {
  return Own(spirel_tools_pass_on_sets(true, Lend(live_locs), Lend(live_builtins)));
}

Token CreateEliminateDeadOutputStoresPass(Set* live_locs, Set* live_builtins) {
  return Own(spirel_tools_pass_on_sets(false, Lend(live_locs), Lend(live_builtins)));
}

Token CreateConvertToSampledImagePass(
    const std::vector<opt::DescriptorSetAndBinding>& descriptor_set_binding_pairs) {
  std::string list = ",";
  for (const auto& [set, binding] : descriptor_set_binding_pairs) list += Text(set) + ":" + Text(binding) + ",";
  return WithArgument("--convert-to-sampled-image", list);
}

Token CreateSwitchDescriptorSetPass(uint32_t ds_from, uint32_t ds_to) {
  return WithArgument("--switch-descriptorset", Text(ds_from) + ":" + Text(ds_to));
}

Token CreateStructPackingPass(const char* structToPack, const char* packingRule) {
  const bool is_given = structToPack && packingRule;
  return WithArgument("--struct-packing", is_given ? std::string(structToPack) + ":" + packingRule : "");
}

Token CreateModifyMaximalReconvergencePass(bool add) {
  return WithArgument("--modify-maximal-reconvergence", add ? "add" : "remove");
}

}  // namespace spvtools
