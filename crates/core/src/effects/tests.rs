use std::fmt::Debug;

use super::*;
use crate::grammar::{Decoration, ExecutionMode, ExtSet, Glsl, Kind, OpenCl, Results};

#[track_caller]
fn assert_none<T: Debug>(offenders: impl Iterator<Item = T>) {
    let offenders: Vec<T> = offenders.collect();
    assert!(offenders.is_empty(), "{offenders:?}");
}

#[test]
fn the_whole_grammar_is_classified() {
    assert_none(Op::all().filter(|&op| opcodes::row(op).is_none()));
    assert_none(Decoration::all().filter(|&decoration| DecorationRole::listed(decoration).is_none()));
    assert_none(ExecutionMode::all().filter(|&mode| ModeRole::listed(mode).is_none()));
    // The sets for graphs never appear in a function.
    let for_graphs = [ExtSet::Tosa, ExtSet::ArmMotionEngine, ExtSet::ArmExperimentalMl];
    for set in ExtSet::all().filter(|set| !for_graphs.contains(set)) {
        let import = Import::named(set.import_name());
        let entries = set.table().entries().iter();
        assert_none(entries.filter(|entry| extended::row(import, entry.value()).is_none()).map(|e| e.name()));
    }
}

#[test]
fn the_unknown_is_opaque() {
    assert_eq!(Effect::of(Op(9)), Effect::Opaque);
    assert_eq!(Effect::of(Op(u16::MAX)), Effect::Opaque);
    assert_eq!(Effect::of_extended(Import::named("GLSL.std.450"), 999), Effect::Opaque);
    assert_eq!(Effect::of_extended(Import::named("Vendor.std"), 1), Effect::Opaque);
    assert_eq!(DecorationRole::of(Decoration(99_999)), DecorationRole::Opaque);
    assert_eq!(ModeRole::of(ExecutionMode(99_999)), ModeRole::AltersFloats);
}

#[test]
fn only_debug_information_is_weak_among_non_semantic_sets() {
    let effect = |name| Effect::of_extended(Import::named(name), 1);
    assert_eq!(effect("NonSemantic.Shader.DebugInfo.100"), Effect::Debug);
    assert_eq!(effect("OpenCL.DebugInfo.100"), Effect::Debug);
    assert_eq!(effect("NonSemantic.DebugPrintf"), Effect::Writes);
    assert_eq!(effect("NonSemantic.Mine"), Effect::Writes);
}

#[test]
fn an_instruction_without_a_result_is_there_for_its_effect() {
    let deletable = Op::all().filter(|&op| Effect::of(op).may_delete() && op != Op::Nop);
    assert_none(deletable.filter(|op| op.results() != Results::Typed));
}

#[test]
fn types_and_constants_are_declarations_whatever_their_class() {
    let declares = |op: &Op| ["OpType", "OpConstant", "OpSpec"].iter().any(|p| op.to_string().starts_with(p));
    assert_none(Op::all().filter(declares).filter(|&op| Effect::of(op) != Effect::Declaration));
}

#[test]
fn what_names_a_scope_or_takes_derivatives_is_never_merged() {
    let has_scope = |op: Op| op.entry().unwrap().operands().iter().any(|spec| spec.kind == Kind::IdScope);
    let collective = Op::all().filter(|&op| has_scope(op) || op.to_string().contains("ImplicitLod"));
    assert_none(collective.filter(|&op| Effect::of(op).may_merge()));
}

#[test]
fn control_is_terminators_merges_and_phis() {
    let is_control = |op| is_terminator(op) || matches!(op, Op::Phi | Op::LoopMerge | Op::SelectionMerge);
    assert_none(Op::all().filter(|&op| is_control(op) != (Effect::of(op) == Effect::Control)));
    assert!(ends_invocation(Op::Kill) && !ends_invocation(Op::Unreachable));
    assert!(!is_terminator(Op::DemoteToHelperInvocation) && !is_terminator(Op::TerminateRayNV));
}

#[test]
fn commuting_operations_have_two_operands() {
    assert_none(Op::all().filter(|&op| commutes(op) && op.entry().unwrap().operands().len() != 4));
    assert!(commutes(Op::FMul) && !commutes(Op::MatrixTimesMatrix));
}

#[test]
fn operations_that_mix_lanes_or_can_trap_are_not_lanewise() {
    use Operation::{Core, Glsl as G, OpenCl as Cl};
    let lanewise = [Core(Op::Select), Core(Op::VectorTimesScalar), G(Glsl::FMix), Cl(OpenCl::mad)];
    assert_none(lanewise.into_iter().filter(|&operation| !is_lanewise(operation)));
    let others = [Core(Op::Bitcast), Core(Op::SDiv), G(Glsl::Normalize), G(Glsl::Modf), Cl(OpenCl::shuffle)];
    assert_none(others.into_iter().filter(|&operation| is_lanewise(operation)));
}
