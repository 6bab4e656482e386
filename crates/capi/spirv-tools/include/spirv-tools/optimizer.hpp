// Spirel's drop-in for the optimiser of SPIRV-Tools 2026.4. The classes have the same layouts and symbols.
// Beside each factory stands its flag, which `spirel opt --help` and the manual's passes.md explain.

#ifndef INCLUDE_SPIRV_TOOLS_OPTIMIZER_HPP_
#define INCLUDE_SPIRV_TOOLS_OPTIMIZER_HPP_

#include <memory>
#include <ostream>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "libspirv.hpp"

namespace spvtools {

namespace opt {
class Pass;
// A client defines this itself, as two uint32_t: the descriptor set, and then the binding.
struct DescriptorSetAndBinding;
}  // namespace opt

// A list of passes, which can be run on any number of modules, and by many threads at once.
class Optimizer {
 public:
  // A pass on its way from a factory to RegisterPass. If the factory's arguments were wrong, Run fails.
  struct PassToken {
    struct Impl;

    PassToken(std::unique_ptr<Impl>);
    // Spirel cannot run such a pass, so Run fails.
    PassToken(std::unique_ptr<opt::Pass>&& pass);
    PassToken(PassToken&&);
    PassToken& operator=(PassToken&&);
    PassToken(const PassToken&) = delete;
    PassToken& operator=(const PassToken&) = delete;
    ~PassToken();

    std::unique_ptr<Impl> impl_;
  };

  explicit Optimizer(spv_target_env env);
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  ~Optimizer();

  void SetTargetEnv(const spv_target_env env);
  void SetMessageConsumer(MessageConsumer consumer);
  const MessageConsumer& consumer() const;

  // Each of these appends to the list. With `preserve_interface`, the entry points keep their lists of variables.
  Optimizer& RegisterPass(PassToken&& pass);
  Optimizer& RegisterPerformancePasses();  // -O
  Optimizer& RegisterPerformancePasses(bool preserve_interface);
  Optimizer& RegisterSizePasses();  // -Os
  Optimizer& RegisterSizePasses(bool preserve_interface);
  Optimizer& RegisterLegalizationPasses();  // --legalize-hlsl
  Optimizer& RegisterLegalizationPasses(bool preserve_interface);

  // These take the flags of passes, and --loop-peeling-threshold. At a bad one they tell the consumer, and return false.
  bool RegisterPassFromFlag(const std::string& flag);
  bool RegisterPassFromFlag(const std::string& flag, bool preserve_interface);
  bool RegisterPassesFromFlags(const std::vector<std::string>& flags);
  bool RegisterPassesFromFlags(const std::vector<std::string>& flags, bool preserve_interface);

  // Whether it is -O, -Os, or starts with two dashes.
  bool FlagHasValidForm(const std::string& flag) const;

  // One name for each item of the list, which lasts as long as the optimiser. A recipe such as -O is one item.
  std::vector<const char*> GetPassNames() const;

  // Shows the module after each stage that changed it. Null turns that off.
  Optimizer& SetPrintAll(std::ostream* out);
  // Shows how long each stage took. Null turns that off.
  Optimizer& SetTimeReport(std::ostream* out);
  Optimizer& SetValidateAfterAll(bool validate);

  // Validates the module unless the options say otherwise, and runs the list. The size counts words. The input may lie in
  // `*optimized_binary`. On an error, it tells the consumer, returns false, and leaves `*optimized_binary` as it was.
  bool Run(const uint32_t* original_binary, size_t original_binary_size,
           std::vector<uint32_t>* optimized_binary) const;
  bool Run(const uint32_t* original_binary, const size_t original_binary_size,
           std::vector<uint32_t>* optimized_binary, const spv_optimizer_options opt_options) const;
  bool Run(const uint32_t* original_binary, const size_t original_binary_size,
           std::vector<uint32_t>* optimized_binary, const ValidatorOptions& options, bool skip_validation) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// ---- Factories with no arguments -------------------------------------------------------------------------------------

// Leaves the module as it is.
Optimizer::PassToken CreateNullPass();

// Calls
Optimizer::PassToken CreateInlineExhaustivePass();  // --inline-entry-points-exhaustive
Optimizer::PassToken CreateInlineOpaquePass();      // --inline-entry-points-opaque
Optimizer::PassToken CreateMergeReturnPass();       // --merge-return
Optimizer::PassToken CreateWrapOpKillPass();        // --wrap-opkill
Optimizer::PassToken CreateRemoveDontInlinePass();  // --remove-dont-inline

// Variables
Optimizer::PassToken CreateSSARewritePass();                     // --ssa-rewrite
Optimizer::PassToken CreateLocalMultiStoreElimPass();            // --eliminate-local-multi-store
Optimizer::PassToken CreateLocalSingleStoreElimPass();           // --eliminate-local-single-store
Optimizer::PassToken CreateLocalSingleBlockLoadStoreElimPass();  // --eliminate-local-single-block
Optimizer::PassToken CreatePrivateToLocalPass();                 // --private-to-local
Optimizer::PassToken CreateLocalAccessChainConvertPass();        // --convert-local-access-chains
Optimizer::PassToken CreateCombineAccessChainsPass();            // --combine-access-chains
Optimizer::PassToken CreateCopyPropagateArraysPass();            // --copy-propagate-arrays

// Values
Optimizer::PassToken CreateSimplificationPass();              // --simplify-instructions
Optimizer::PassToken CreateInsertExtractElimPass();           // --eliminate-insert-extract
Optimizer::PassToken CreateCCPPass();                         // --ccp
Optimizer::PassToken CreateRedundancyEliminationPass();       // --redundancy-elimination
Optimizer::PassToken CreateLocalRedundancyEliminationPass();  // --local-redundancy-elimination
Optimizer::PassToken CreateStrengthReductionPass();           // --strength-reduction
Optimizer::PassToken CreateCodeSinkingPass();                 // --code-sink
Optimizer::PassToken CreateRelaxFloatOpsPass();               // --relax-float-ops
Optimizer::PassToken CreateConvertRelaxedToHalfPass();        // --convert-relaxed-to-half

// Branches and loops
Optimizer::PassToken CreateDeadBranchElimPass();           // --eliminate-dead-branches
Optimizer::PassToken CreateCFGCleanupPass();               // --cfg-cleanup
Optimizer::PassToken CreateBlockMergePass();               // --merge-blocks
Optimizer::PassToken CreateIfConversionPass();             // --if-conversion
Optimizer::PassToken CreateWorkaround1209Pass();           // --workaround-1209
Optimizer::PassToken CreateLoopInvariantCodeMotionPass();  // --loop-invariant-code-motion
Optimizer::PassToken CreateLoopUnswitchPass();             // --loop-unswitch
Optimizer::PassToken CreateLoopPeelingPass();              // --loop-peeling

// What is unused
Optimizer::PassToken CreateAggressiveDCEPass();            // --eliminate-dead-code-aggressive
Optimizer::PassToken CreateVectorDCEPass();                // --vector-dce
Optimizer::PassToken CreateDeadInsertElimPass();           // --eliminate-dead-inserts
Optimizer::PassToken CreateEliminateDeadFunctionsPass();   // --eliminate-dead-functions
Optimizer::PassToken CreateDeadVariableEliminationPass();  // --eliminate-dead-variables
Optimizer::PassToken CreateEliminateDeadConstantPass();    // --eliminate-dead-const
Optimizer::PassToken CreateEliminateDeadMembersPass();     // --eliminate-dead-members

// Inputs and outputs
Optimizer::PassToken CreateEliminateDeadInputComponentsSafePass();    // --eliminate-dead-input-components
Optimizer::PassToken CreateEliminateDeadInputComponentsPass();        // --eliminate-dead-input-components-any-stage
Optimizer::PassToken CreateEliminateDeadOutputComponentsPass();       // --eliminate-dead-output-components
Optimizer::PassToken CreateInterfaceVariableScalarReplacementPass();  // --interface-variable-scalar-replacement
Optimizer::PassToken CreateRemoveUnusedInterfaceVariablesPass();      // --remove-unused-interface-variables

// Specialisation constants
Optimizer::PassToken CreateFreezeSpecConstantValuePass();         // --freeze-spec-const
Optimizer::PassToken CreateFoldSpecConstantOpAndCompositePass();  // --fold-spec-const-op-composite

// Resources
Optimizer::PassToken CreateDescriptorScalarReplacementPass();           // --descriptor-scalar-replacement
Optimizer::PassToken CreateDescriptorArrayScalarReplacementPass();      // --descriptor-array-scalar-replacement
Optimizer::PassToken CreateDescriptorCompositeScalarReplacementPass();  // --descriptor-composite-scalar-replacement
Optimizer::PassToken CreateReplaceDescArrayAccessUsingVarIndexPass();   // --replace-desc-array-access-using-var-index
Optimizer::PassToken CreateLegalizeMultidimArrayPass();                 // --legalize-multidim-array
Optimizer::PassToken CreateSplitCombinedImageSamplerPass();             // --split-combined-image-sampler
Optimizer::PassToken CreateResolveBindingConflictsPass();               // --resolve-binding-conflicts

// Fixing what a front end wrote
Optimizer::PassToken CreateFixStorageClassPass();                     // --fix-storage-class
Optimizer::PassToken CreateFixFuncCallArgumentsPass();                // --fix-func-call-param
Optimizer::PassToken CreateInterpolateFixupPass();                    // --interpolate-fixup
Optimizer::PassToken CreateOpExtInstWithForwardReferenceFixupPass();  // --fix-opextinst-opcodes
Optimizer::PassToken CreateReplaceInvalidOpcodePass();                // --replace-invalid-opcode
Optimizer::PassToken CreateInvocationInterlockPlacementPass();        // --place-interlock
Optimizer::PassToken CreateSpreadVolatileSemanticsPass();             // --spread-volatile-semantics

// Features
Optimizer::PassToken CreateTrimCapabilitiesPass();      // --trim-capabilities
Optimizer::PassToken CreateAmdExtToKhrPass();           // --amd-ext-to-khr
Optimizer::PassToken CreateUpgradeMemoryModelPass();    // --upgrade-memory-model
Optimizer::PassToken CreateConvertToUntypedPass();      // --convert-to-untyped
Optimizer::PassToken CreateGraphicsRobustAccessPass();  // --graphics-robust-access

// The form of a module
Optimizer::PassToken CreateStripDebugInfoPass();         // --strip-debug
Optimizer::PassToken CreateStripNonSemanticInfoPass();   // --strip-nonsemantic
Optimizer::PassToken CreateStripReflectInfoPass();       // --strip-reflect
Optimizer::PassToken CreateCompactIdsPass();             // --compact-ids
Optimizer::PassToken CreateCanonicalizeIdsPass();        // --canonicalize-ids
Optimizer::PassToken CreateFlattenDecorationPass();      // --flatten-decorations
Optimizer::PassToken CreateRemoveDuplicatesPass();       // --remove-duplicates
Optimizer::PassToken CreateUnifyConstantPass();          // --unify-const
Optimizer::PassToken CreatePropagateLineInfoPass();      // --propagate-line-info
Optimizer::PassToken CreateRedundantLineInfoElimPass();  // --eliminate-redundant-line-info

// ---- Factories with arguments ----------------------------------------------------------------------------------------

// With `remove_outputs` it is --eliminate-dead-code-and-outputs, after which the next stage must not declare those outputs.
Optimizer::PassToken CreateAggressiveDCEPass(bool preserve_interface);
Optimizer::PassToken CreateAggressiveDCEPass(bool preserve_interface, bool remove_outputs);

// --scalar-replacement, where 0 is no limit.
Optimizer::PassToken CreateScalarReplacementPass(uint32_t size_limit = 0);
// --reduce-load-size
Optimizer::PassToken CreateReduceLoadSizePass(double load_replacement_threshold = 0.9);

// --loop-unroll, or else --loop-unroll-partial with `factor`.
Optimizer::PassToken CreateLoopUnrollPass(bool fully_unroll, int factor = 0);
// --loop-fission
Optimizer::PassToken CreateLoopFissionPass(size_t threshold);
// --loop-fusion
Optimizer::PassToken CreateLoopFusionPass(size_t max_registers_per_loop);

// --set-spec-const-default-value, by SpecId. A value is text, or else its bits with the low word first.
Optimizer::PassToken CreateSetSpecConstantDefaultValuePass(
    const std::unordered_map<uint32_t, std::string>& id_value_map);
Optimizer::PassToken CreateSetSpecConstantDefaultValuePass(
    const std::unordered_map<uint32_t, std::vector<uint32_t>>& id_value_map);

// --analyze-live-input adds to the sets what a shader reads. --eliminate-dead-output-stores, on the stage before it, removes
// the stores to all else. Both use the sets during Run, so those must live until then.
Optimizer::PassToken CreateAnalyzeLiveInputPass(std::unordered_set<uint32_t>* live_locs,
                                                std::unordered_set<uint32_t>* live_builtins);
Optimizer::PassToken CreateEliminateDeadOutputStoresPass(std::unordered_set<uint32_t>* live_locs,
                                                         std::unordered_set<uint32_t>* live_builtins);

// --convert-to-sampled-image
Optimizer::PassToken CreateConvertToSampledImagePass(
    const std::vector<opt::DescriptorSetAndBinding>& descriptor_set_binding_pairs);
// --switch-descriptorset
Optimizer::PassToken CreateSwitchDescriptorSetPass(uint32_t ds_from, uint32_t ds_to);
// --struct-packing
Optimizer::PassToken CreateStructPackingPass(const char* structToPack, const char* packingRule);
// --modify-maximal-reconvergence
Optimizer::PassToken CreateModifyMaximalReconvergencePass(bool add);

}  // namespace spvtools

#endif
