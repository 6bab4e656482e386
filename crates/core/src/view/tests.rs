use super::layout::{Layout, LayoutRules, straddles};
use super::*;
use crate::grammar::{Decoration, ExecutionMode, FunctionParameterAttribute};
use crate::text::{AssembleOptions, assemble};

/// Ids are numbered in order of first appearance, from 1.
fn with_view(source: &str, test: impl FnOnce(&View<'_, '_>)) {
    let words = assemble(source, &AssembleOptions::default()).unwrap();
    test(&View::new(&Binary::parse(&words).unwrap()));
}

#[test]
fn groups_are_resolved() {
    let source = "OpDecorate %group Offset 4
        %group = OpDecorationGroup
        OpGroupMemberDecorate %group %struct 1 %undefined 0
        OpMemberDecorate %struct 0 Offset 0
        OpDecorate %struct Block
        %int = OpTypeInt 32 0
        %struct = OpTypeStruct %int %int";
    with_view(source, |view| {
        let offset = |member| view.member_decoration(2, member, Decoration::Offset);
        assert_eq!([0, 1, 2].map(offset), [Some(0), Some(4), None]);
        assert!(view.is_decorated(2, Decoration::Block) && !view.is_decorated(2, Decoration::Offset));
        assert!(view.decorations(3).is_empty());
    });
}

#[test]
fn a_group_drops_repetitions_but_keeps_each_parameter_attribute() {
    let source = "OpDecorate %group Restrict\n".repeat(100)
        + "OpDecorate %group FuncParamAttr NoAlias
        OpDecorate %group FuncParamAttr NoCapture
        OpDecorate %group FuncParamAttr ByVal
        %group = OpDecorationGroup
        OpGroupDecorate %group %parameter
        %parameter = OpFunctionParameter %type";
    with_view(&source, |view| {
        assert_eq!(view.decorations(2).len(), 2 + 3);
        assert!(view.is_decorated_with(2, Decoration::FuncParamAttr, FunctionParameterAttribute::ByVal.0));
    });
}

#[test]
fn an_entry_point_has_its_own_interface_and_modes() {
    let source = r#"OpEntryPoint GLCompute %first "main" %variable
        OpEntryPoint Fragment %second "other"
        OpExecutionMode %second OriginUpperLeft
        OpExecutionMode %first LocalSize 8 4 1"#;
    with_view(source, |view| {
        let entry = view.entry_points[0];
        assert_eq!((entry.name().as_str(), entry.interface), ("main", &[2][..]));
        assert_eq!(view.modes(entry.function).len(), 1);
        assert_eq!(view.mode(entry.function, ExecutionMode::LocalSize)[0].args, [8, 4, 1]);
        assert!(view.is_listed(entry.model, Some(2)) && !view.is_listed(ExecutionModel::Fragment, Some(2)));
    });
}

#[test]
fn a_descent_through_a_cycle_of_types_ends() {
    with_view("%a = OpTypeRuntimeArray %b\n%b = OpTypeRuntimeArray %a", |view| {
        assert_eq!(view.without_arrays(2), 1);
    });
}

/// The struct is `{ float a; vec3 b; float c[2]; float d; }`.
#[test]
fn each_set_of_rules_lays_out_a_struct() {
    for (rules, offsets, size) in [
        (LayoutRules::Std140, [0, 16, 32, 64], 80),
        (LayoutRules::Std430, [0, 16, 28, 36], 48),
        (LayoutRules::Scalar, [0, 4, 16, 24], 28),
        (LayoutRules::HlslCbuffer, [0, 4, 16, 36], 40),
        (LayoutRules::OpenCl, [0, 16, 32, 40], 48),
    ] {
        let (float, mut whole) = (Layout::scalar(4), Layout::EMPTY);
        let members = [float, rules.vector(4, 3), rules.array(float, 2, None), float];
        let add = |member| whole.add_member(member, Some(rules.next_offset(whole.size, member)));
        assert_eq!((members.map(add), rules.structure(whole).size), (offsets, size), "{rules:?}");
    }
}

#[test]
fn a_vector_may_cross_16_bytes_only_from_a_boundary() {
    let cases = [(4, 12), (8, 12), (16, 32), (8, 24)];
    assert_eq!(cases.map(|(offset, size)| straddles(offset, size)), [false, true, false, true]);
}
