//! The table of passes. It declares [`Pass`], and the flags, help and documentation of its variants.
//!
//! A new pass needs a row here and an arm in `pass_manager`. A row gives the variant, the flag, the name of the
//! argument if there is one, the help, and any of the builder methods of [`PassInfo`].

use std::num::NonZeroUsize;

use spirel_core::{Result, TargetEnv};

use crate::passes::arguments::{
    DescriptorBinding, HalfPolicy, Level, LiveInputs, PassArgument, Reconvergence, SetSwitch, SpecValues,
    StructPacking,
};
use crate::passes::info::{Behavior, Family, PassInfo, Phase, Strip};

macro_rules! passes {
    ($($title:literal {
        $($variant:ident $(($ty:ty))? = $name:literal $($presence:ident $placeholder:literal)?:
            $help:literal $(, $property:ident($($value:expr)?))*;)*
    })*) => {
        /// A pass and its argument. It is parsed from, and displayed as, its flag: `-Os`, `--retarget=vulkan1.1`.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Pass {
            $($(
                #[doc = concat!("`", $name, $("` with `", $placeholder,)? "`. ", $title, ": ", $help, ".")]
                $variant $(($ty))?,
            )*)*
        }

        /// Every pass, in the order of the help.
        pub static FAMILIES: &[&Family] = &[$(&Family { title: $title, flags: &[$(Rows::$variant),*] }),*];

        struct Rows;

        #[allow(non_upper_case_globals)]
        impl Rows {
            $($(const $variant: PassInfo =
                PassInfo::new($name, $help)$(.$presence($placeholder))?$(.$property($($value)?))*;)*)*
        }

        impl Pass {
            /// The pass's row of the table: its flag, its help and its effect on behaviour.
            pub fn info(&self) -> &'static PassInfo {
                match self {
                    $($(Pass::$variant { .. } => &Rows::$variant,)*)*
                }
            }

            /// The pass of a row, with its argument parsed.
            pub(super) fn from_row(row: &PassInfo, argument: &str) -> Result<Pass> {
                Ok(match row.name {
                    $($($name => Pass::$variant $((<$ty as PassArgument>::parse(argument)?))?,)*)*
                    name => unreachable!("{name} is not in the table"),
                })
            }

            /// The argument as it is typed, or an empty string if there is none.
            pub(super) fn argument_text(&self) -> String {
                match self {
                    $($($(Pass::$variant(argument) => <$ty as PassArgument>::text(argument),)?)*)*
                    _ => String::new(),
                }
            }
        }
    };
}

const PRINTING: &str = "what DebugPrintf prints";
const BINDINGS: &str = "the bindings";
const INPUTS: &str = "the inputs";
const OUTPUTS: &str = "the outputs";
const INTERFACE: &str = "the interface";

passes! {
    "Pipelines" {
        Optimize(Level) = "-O" optional "s":
            "-O optimises for speed, and -Os for size", in_phase(Phase::Optimize);
        LegalizeHlsl = "--legalize-hlsl":
            "Optimise what an HLSL front end wrote until it is legal", accepting_hlsl();
        ConvertRelaxedToHalf(HalfPolicy) = "--convert-relaxed-to-half" optional "profitable|double-rate":
            "Compute what is RelaxedPrecision in 16 bits: all of it, or only where that pays";
        RelaxFloatOps = "--relax-float-ops": "Mark every operation on 32-bit floats as RelaxedPrecision";
    }

    "Passes on calls" {
        InlineEntryPointsExhaustive = "--inline-entry-points-exhaustive": "Inline every call";
        InlineEntryPointsOpaque = "--inline-entry-points-opaque":
            "Inline the calls that pass images or samplers";
        MergeReturn = "--merge-return": "Give each function one return";
        WrapOpKill = "--wrap-opkill": "Move kills that a continue construct reaches into functions";
        RemoveDontInline = "--remove-dont-inline": "Remove the DontInline hints";
    }

    "Passes on variables" {
        SsaRewrite = "--ssa-rewrite": "Turn local variables into values";
        EliminateLocalMultiStore = "--eliminate-local-multi-store": "The same as --ssa-rewrite";
        EliminateLocalSingleStore = "--eliminate-local-single-store": "The same as --ssa-rewrite";
        EliminateLocalSingleBlock = "--eliminate-local-single-block":
            "Forward loads, and remove overwritten stores";
        PrivateToLocal = "--private-to-local": "Make private variables local to the entry points";
        ScalarReplacement(Option<u32>) = "--scalar-replacement" optional "N":
            "Split local aggregates of up to N elements [default: 100; 0 is no limit]", on_all_code();
        ConvertLocalAccessChains = "--convert-local-access-chains":
            "Access local aggregates whole, with extracts and inserts";
        CombineAccessChains = "--combine-access-chains": "Join chains of access chains";
        CopyPropagateArrays = "--copy-propagate-arrays": "Read an array's source in place of its copy";
        ReduceLoadSize(Option<f64>) = "--reduce-load-size" optional "SHARE":
            "Load only the used elements, where they are under SHARE [default: 0.9]";
    }

    "Passes on values" {
        SimplifyInstructions = "--simplify-instructions":
            "Fold constants, simplify composites, and apply the rules";
        EliminateInsertExtract = "--eliminate-insert-extract": "The same as --simplify-instructions";
        Ccp = "--ccp": "Propagate constants, round loops too";
        RedundancyElimination = "--redundancy-elimination": "Merge repeated computations";
        LocalRedundancyElimination = "--local-redundancy-elimination": "Merge those within a block";
        StrengthReduction = "--strength-reduction": "Turn multiplications by powers of two into shifts";
        CodeSink = "--code-sink": "Move read-only loads down to the branch that uses them";
    }

    "Passes on branches" {
        EliminateDeadBranches = "--eliminate-dead-branches": "Fold branches on constants";
        CfgCleanup = "--cfg-cleanup": "Remove unreachable blocks";
        MergeBlocks = "--merge-blocks": "Join blocks that always run together";
        IfConversion = "--if-conversion": "Turn short branches into selects";
        Workaround1209 = "--workaround-1209": "Break from a loop in place of OpUnreachable";
    }

    "Passes on loops" {
        LoopUnroll = "--loop-unroll": "Unroll the loops that are marked Unroll";
        LoopUnrollPartial(NonZeroUsize) = "--loop-unroll-partial" required "N": "Repeat their bodies N times";
        LoopInvariantCodeMotion = "--loop-invariant-code-motion": "Move what does not change out of loops";
        LoopUnswitch = "--loop-unswitch": "Take uniform branches and switches out of loops";
        LoopPeeling = "--loop-peeling": "Split a loop where a branch in it changes its way";
        LoopFission(NonZeroUsize) = "--loop-fission" required "N":
            "Split loops that hold more than N values at once";
        LoopFusion(NonZeroUsize) = "--loop-fusion" required "N":
            "Join loops that then hold at most N values at once";
    }

    "Passes that remove what is unused" {
        EliminateDeadCodeAggressive = "--eliminate-dead-code-aggressive": "Code, functions and declarations";
        VectorDce = "--vector-dce": "Code, and the components of vectors";
        EliminateDeadInserts = "--eliminate-dead-inserts": "The same as --vector-dce";
        EliminateDeadFunctions = "--eliminate-dead-functions": "Functions";
        EliminateDeadVariables = "--eliminate-dead-variables": "Global variables";
        EliminateDeadConst = "--eliminate-dead-const": "Constants";
        EliminateDeadMembers = "--eliminate-dead-members": "Members of structs", on_all_code();
    }

    "Passes on inputs and outputs" {
        NextStage(String) = "--next-stage" required "MODULE":
            "Remove the outputs that the shader in MODULE never reads. Repeat it for each shader that may follow",
            on_all_code(), changing(OUTPUTS);
        AnalyzeLiveInput = "--analyze-live-input": "Report the locations and built-ins that the shader reads";
        EliminateDeadOutputStores(LiveInputs) = "--eliminate-dead-output-stores" required "LIVE,...":
            "Remove the stores to all but these locations and built-ins", changing(OUTPUTS);
        EliminateDeadCodeAndOutputs = "--eliminate-dead-code-and-outputs":
            "Remove all that is unused, and also the outputs that are never written", changing(OUTPUTS);
        EliminateDeadInputComponents = "--eliminate-dead-input-components":
            "Remove the last elements and members of a vertex shader's inputs, if unused", changing(INPUTS);
        EliminateDeadInputComponentsAnyStage = "--eliminate-dead-input-components-any-stage":
            "The same in any stage, though the stage before may then not match", changing(INPUTS);
        EliminateDeadOutputComponents = "--eliminate-dead-output-components":
            "The same for outputs, though the next stage may then not match", changing(OUTPUTS);
        InterfaceVariableScalarReplacement = "--interface-variable-scalar-replacement":
            "Split arrays and matrices into scalars and vectors", on_all_code(), changing(INTERFACE);
        RemoveUnusedInterfaceVariables = "--remove-unused-interface-variables":
            "Remove unused variables from the lists of entry points", changing(INTERFACE);
    }

    "Passes on specialisation constants" {
        Specialize(SpecValues) = "--specialize" required "NAME=VALUE,...":
            "Freeze these constants, by name or id, and remove what dies", behaving(Behavior::KeptForValues);
        SetSpecConstDefaultValue(SpecValues) = "--set-spec-const-default-value" required "ID:VALUE ...":
            "Give constants other defaults", changing("the defaults of constants");
        FreezeSpecConst = "--freeze-spec-const":
            "Freeze all at their defaults", behaving(Behavior::KeptForDefaults);
        FoldSpecConstOpComposite = "--fold-spec-const-op-composite":
            "Fold those that are computed from frozen ones";
    }

    "Passes on resources" {
        DescriptorScalarReplacement = "--descriptor-scalar-replacement":
            "Split arrays and structs of descriptors", on_all_code(), changing(BINDINGS);
        DescriptorArrayScalarReplacement = "--descriptor-array-scalar-replacement":
            "Split only the arrays", on_all_code(), changing(BINDINGS);
        DescriptorCompositeScalarReplacement = "--descriptor-composite-scalar-replacement":
            "Split only the structs, and the arrays that hold them", on_all_code(), changing(BINDINGS);
        ReplaceDescArrayAccessUsingVarIndex = "--replace-desc-array-access-using-var-index":
            "Choose a descriptor by a switch in place of an index";
        LegalizeMultidimArray = "--legalize-multidim-array":
            "Give arrays of arrays of descriptors one dimension", on_all_code();
        ConvertToSampledImage(Vec<DescriptorBinding>) = "--convert-to-sampled-image" required "SET:BINDING ...":
            "Combine the image and the sampler at each of these bindings", on_all_code(), changing(BINDINGS);
        SplitCombinedImageSampler = "--split-combined-image-sampler":
            "Split each sampled image into an image and a sampler", on_all_code(), changing(BINDINGS);
        ResolveBindingConflicts = "--resolve-binding-conflicts":
            "Move samplers off the bindings of their images", changing(BINDINGS);
        SwitchDescriptorSet(SetSwitch) = "--switch-descriptorset" required "FROM:TO":
            "Move the resources of one set to another", changing(BINDINGS);
        StructPacking(StructPacking) = "--struct-packing" required "NAME:RULE":
            "Lay out the struct NAME by std140, std430, hlslCbuffer or scalar", changing("a layout");
    }

    "Passes that fix what a front end wrote" {
        FixStorageClass = "--fix-storage-class":
            "Give derived pointers the class and type of their base", on_all_code();
        FixFuncCallParam = "--fix-func-call-param": "Pass variables in place of access chains", on_all_code();
        InterpolateFixup = "--interpolate-fixup":
            "Interpolate pointers in place of loaded values", on_all_code();
        FixOpExtInstOpcodes = "--fix-opextinst-opcodes":
            "Mark the extended instructions that name something later", keeping_code();
        ReplaceInvalidOpcode = "--replace-invalid-opcode":
            "Remove the instructions that the stage does not have", on_all_code();
        PlaceInterlock = "--place-interlock":
            "Enter and leave a fragment shader's critical section exactly once";
        SpreadVolatileSemantics = "--spread-volatile-semantics":
            "Mark the built-ins that can change as volatile", on_all_code();
    }

    "Passes on features" {
        TrimCapabilities = "--trim-capabilities": "Remove needless capabilities and extensions", keeping_code();
        InferCapabilities = "--infer-capabilities": "Also add the missing ones", adding_declarations();
        Retarget(TargetEnv) = "--retarget" required "ENV":
            "Move the module to the SPIR-V version of ENV", in_phase(Phase::Retarget);
        AmdExtToKhr = "--amd-ext-to-khr": "Replace AMD's ballot, GCN and trinary instructions", on_all_code();
        UpgradeMemoryModel = "--upgrade-memory-model":
            "Move from the GLSL450 memory model to Vulkan's", on_all_code();
        ConvertToUntyped = "--convert-to-untyped": "Make the pointers into buffers untyped", on_all_code();
        GraphicsRobustAccess = "--graphics-robust-access": "Clamp indices and texel pointers", on_all_code();
        ModifyMaximalReconvergence(Reconvergence) = "--modify-maximal-reconvergence" required "add|remove":
            "Add or remove the mode MaximallyReconvergesKHR", changing("where invocations reconverge");
    }

    "Passes on the form of a module" {
        StripDebug = "--strip-debug":
            "Remove names, lines, sources and debug information",
            stripping(Strip::Debug), in_phase(Phase::Strip), keeping_code();
        StripNonSemantic = "--strip-nonsemantic":
            "Remove reflection and non-semantic instructions, DebugPrintf among them",
            stripping(Strip::NonSemantic), changing(PRINTING);
        StripReflect = "--strip-reflect":
            "The same as --strip-nonsemantic", stripping(Strip::NonSemantic), changing(PRINTING);
        CompactIds = "--compact-ids": "Number the ids from 1, without gaps", keeping_code();
        CanonicalizeIds = "--canonicalize-ids": "Number them so that like modules compress well together", keeping_code();
        FlattenDecorations = "--flatten-decorations": "Replace decoration groups by plain decorations";
        RemoveDuplicates = "--remove-duplicates": "Merge equal types, decorations, capabilities and imports";
        UnifyConst = "--unify-const": "Merge equal constants";
        PropagateLineInfo = "--propagate-line-info": "Write the OpLine in force before every instruction", keeping_code();
        EliminateRedundantLineInfo = "--eliminate-redundant-line-info":
            "Write one only where the line changes";
    }
}
