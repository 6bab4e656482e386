//! What must hold of every capability.

use std::collections::BTreeSet;

use spirel_core::grammar::{Capability, Entry, ExtSet, Extension, Kind, Op, Table};
use spirel_core::{TargetEnv, Version};
use spirel_needs::{CapabilitySet, Declared, Feature, Offer, Rule, Target, offer, vulkan};

/// The kinds whose enumerants stand behind ids, and which the analysis reads there.
const BEHIND_IDS: [Kind; 5] =
    [Kind::Scope, Kind::MemorySemantics, Kind::RayFlags, Kind::CooperativeMatrixLayout, Kind::GatherModes];

#[test]
fn every_capability_is_accounted_for() {
    let tables = ExtSet::all().map(ExtSet::table).chain([Table::OPCODES]).chain(BEHIND_IDS.map(Kind::table));
    let mut pending: Vec<&Entry> = tables.flat_map(Table::entries).collect();
    let mut accounted: CapabilitySet =
        Rule::ALL.iter().flat_map(|rule| rule.requirement().capabilities).copied().collect();
    let mut seen = BTreeSet::from([Kind::Capability]);
    while let Some(entry) = pending.pop() {
        accounted.extend(entry.capabilities().iter().copied());
        let kinds = entry.operands().iter().map(|operand| operand.kind);
        pending.extend(kinds.filter(|&kind| seen.insert(kind)).flat_map(|kind| kind.table().entries()));
    }
    let left: Vec<_> = Capability::all().filter(|&capability| !accounted.contains(capability)).collect();
    assert_eq!(left, [], "these need a rule");
}

#[test]
fn the_core_of_vulkan_agrees_with_its_registry() {
    let env: TargetEnv = "vulkan1.4".parse().unwrap();
    for capability in
        Capability::all().filter(|capability| capability.entry().unwrap().first_version().is_some())
    {
        assert_eq!(offer(env, capability) == Offer::Core, vulkan::takes(capability), "{capability}");
    }
}

#[test]
fn declarations_enable_features() {
    let mut declared = Declared::new(Version::V1_3);
    assert!(!declared.enables(Feature::Opcode(Op::MatrixTimesVector)));
    declared.capabilities.cover(Capability::Geometry);
    assert!(declared.enables(Feature::Opcode(Op::MatrixTimesVector)));
    let unmet = declared.check_opcode(Op::TerminateInvocation).unwrap_err();
    assert_eq!(unmet.to_string(), "OpTerminateInvocation needs SPIR-V 1.6 or SPV_KHR_terminate_invocation");
    assert!(!unmet.is_strict_only);
    declared.capabilities.cover(Capability::VariablePointers);
    assert!(declared.check_opcode(Op::PtrDiff).unwrap_err().is_strict_only);
}

#[test]
fn a_target_says_what_it_can_express() {
    let mut target = Target::new("opencl1.2".parse().unwrap());
    let no_wrap = Feature::Enumerant(Kind::Decoration, spirel_core::grammar::Decoration::NoSignedWrap.0);
    assert!(target.can_express(no_wrap));
    target.allowed.remove(Extension::SPV_KHR_no_integer_wrap_decoration);
    assert!(!target.can_express(no_wrap));
    assert!(target.can_express(Rule::Float64));
    assert!(!target.can_express(Feature::Capability(Capability::GenericPointer)));
}
