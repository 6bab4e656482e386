//! The flags of the passes that change what a module declares, or how it is written.

use spirel_core::TargetEnv;

use super::Run::{Edit, Stages, Whole, Words};
use super::{Behavior, Check, Family, Phase, arguments, flag};
use crate::features::{self, amd, memory_model, robust, untyped, volatile};
use crate::resources::{arrays, bindings, combine, indexing, packing, separate};
use crate::tidy::strip::Strip;
use crate::tidy::{duplicates, ids, lines, strip};
use crate::{constants, legalize, needs};

const ASSIGNMENTS: Check = |text| arguments::assignments(text).map(drop);
const PRINTING: &str = "what DebugPrintf prints";
const BINDINGS: &str = "the bindings";

pub(super) static CONSTANTS: Family = Family {
    title: "Passes on specialisation constants",
    flags: &[
        flag("--specialize", "Freeze these constants, and remove what dies", Stages(constants::specialize))
            .required("ID=VALUE,...", ASSIGNMENTS)
            .behaving(Behavior::KeptForValues),
        flag(
            "--set-spec-const-default-value",
            "Give constants other defaults",
            Edit(constants::set_defaults),
        )
        .required("ID:VALUE ...", ASSIGNMENTS)
        .changing("the defaults of constants"),
        flag("--freeze-spec-const", "Freeze all at their defaults", Edit(constants::freeze))
            .behaving(Behavior::KeptForDefaults),
        flag(
            "--fold-spec-const-op-composite",
            "Fold those that are computed from frozen ones",
            Edit(constants::fold_derived),
        ),
    ],
};

pub(super) static RESOURCES: Family = Family {
    title: "Passes on resources",
    flags: &[
        flag(
            "--descriptor-scalar-replacement",
            "Split arrays and structs of descriptors",
            Edit(arrays::split_all),
        )
        .on_all_code()
        .changing(BINDINGS),
        flag("--descriptor-array-scalar-replacement", "Split only the arrays", Edit(arrays::split_arrays))
            .on_all_code()
            .changing(BINDINGS),
        flag(
            "--descriptor-composite-scalar-replacement",
            "Split only the structs, and the arrays that hold them",
            Edit(arrays::split_structs),
        )
        .on_all_code()
        .changing(BINDINGS),
        flag(
            "--replace-desc-array-access-using-var-index",
            "Choose a descriptor by a switch in place of an index",
            Stages(indexing::replace_variable_indices),
        ),
        flag(
            "--legalize-multidim-array",
            "Give arrays of arrays of descriptors one dimension",
            Edit(arrays::flatten_all),
        )
        .on_all_code(),
        flag(
            "--convert-to-sampled-image",
            "Combine the image and the sampler at each of these bindings",
            Edit(combine::convert),
        )
        .required("SET:BINDING ...", |text| arguments::pairs(text).map(drop))
        .on_all_code()
        .changing(BINDINGS),
        flag(
            "--split-combined-image-sampler",
            "Split each sampled image into an image and a sampler",
            Edit(separate::split),
        )
        .on_all_code()
        .changing(BINDINGS),
        flag(
            "--resolve-binding-conflicts",
            "Move samplers off the bindings of their images",
            Edit(bindings::resolve_conflicts),
        )
        .changing(BINDINGS),
        flag(
            "--switch-descriptorset",
            "Move the resources of one set to another",
            Edit(bindings::switch_set),
        )
        .required("FROM:TO", |text| arguments::pair(text).map(drop))
        .changing(BINDINGS),
        flag(
            "--struct-packing",
            "Lay out the struct NAME by std140, std430, hlslCbuffer or scalar",
            Edit(packing::pack),
        )
        .required("NAME:RULE", |text| packing::Request::parse(text).map(drop))
        .changing("a layout"),
    ],
};

pub(super) static LEGALITY: Family = Family {
    title: "Passes that mend what a front end wrote",
    flags: &[
        flag(
            "--fix-storage-class",
            "Give derived pointers the class and type of their base",
            Edit(legalize::types::fix),
        )
        .on_all_code(),
        flag(
            "--fix-func-call-param",
            "Pass variables in place of access chains",
            Edit(legalize::fix_call_arguments),
        )
        .on_all_code(),
        flag(
            "--interpolate-fixup",
            "Interpolate pointers in place of loaded values",
            Edit(legalize::origins::take_pointers),
        )
        .on_all_code(),
        flag(
            "--fix-opextinst-opcodes",
            "Mark the extended instructions that name something later",
            Words(strip::fix_extended_opcodes),
        ),
        flag(
            "--replace-invalid-opcode",
            "Remove the instructions that the stage does not have",
            Edit(legalize::stages::replace_invalid),
        )
        .on_all_code(),
        flag(
            "--spread-volatile-semantics",
            "Mark the built-ins that can change as volatile",
            Edit(volatile::spread),
        )
        .on_all_code(),
    ],
};

pub(super) static FEATURES: Family = Family {
    title: "Passes on features",
    flags: &[
        flag("--trim-capabilities", "Remove needless capabilities and extensions", Words(needs::trim)),
        flag("--infer-capabilities", "Also add the missing ones", Words(needs::infer)).adding_declarations(),
        flag("--retarget", "Move the module to the SPIR-V version of ENV", Whole(needs::retarget))
            .required("ENV", |env| env.parse::<TargetEnv>().map(drop))
            .in_phase(Phase::Retarget),
        flag("--amd-ext-to-khr", "Replace AMD's ballot, GCN and trinary instructions", Edit(amd::to_khronos))
            .on_all_code(),
        flag(
            "--upgrade-memory-model",
            "Move from the GLSL450 memory model to Vulkan's",
            Edit(memory_model::upgrade),
        )
        .on_all_code(),
        flag("--convert-to-untyped", "Make the pointers into buffers untyped", Edit(untyped::convert))
            .on_all_code(),
        flag("--graphics-robust-access", "Clamp indices and texel pointers", Edit(robust::clamp_indices))
            .on_all_code(),
        flag(
            "--modify-maximal-reconvergence",
            "Add or remove the mode MaximallyReconvergesKHR",
            Edit(features::modify_maximal_reconvergence),
        )
        .required("add|remove", |text| features::is_addition(text).map(drop))
        .changing("where invocations reconverge"),
    ],
};

pub(super) static FORM: Family = Family {
    title: "Passes on the form of a module",
    flags: &[
        flag("--strip-debug", "Remove names, lines, sources and debug information", Words(strip::debug))
            .stripping(Strip::Debug)
            .in_phase(Phase::Strip),
        flag(
            "--strip-nonsemantic",
            "Remove reflection and non-semantic instructions, DebugPrintf among them",
            Words(strip::non_semantic),
        )
        .stripping(Strip::NonSemantic)
        .changing(PRINTING),
        flag("--strip-reflect", "The same as --strip-nonsemantic", Words(strip::non_semantic))
            .stripping(Strip::NonSemantic)
            .changing(PRINTING),
        flag("--compact-ids", "Number the ids from 1, without gaps", Words(ids::compact)),
        flag(
            "--canonicalize-ids",
            "Number them so that like modules compress well together",
            Words(ids::canonicalize),
        ),
        flag(
            "--flatten-decorations",
            "Replace decoration groups by plain decorations",
            Edit(duplicates::flatten_decorations),
        ),
        flag(
            "--remove-duplicates",
            "Merge equal types, decorations, capabilities and imports",
            Edit(duplicates::remove_duplicates),
        ),
        flag("--unify-const", "Merge equal constants", Edit(duplicates::unify_constants)),
        flag(
            "--propagate-line-info",
            "Write the OpLine in force before every instruction",
            Words(lines::propagate),
        ),
        flag(
            "--eliminate-redundant-line-info",
            "Write one only where the line changes",
            Stages(lines::remove_redundant),
        ),
    ],
};
