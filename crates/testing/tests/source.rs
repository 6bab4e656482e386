//! What a short source is filled out to.

use spirel_testing::peer;
use spirel_testing::source::Source;

#[test]
fn sections_are_sorted_and_gaps_filled() {
    let source =
        Source::new("; ENV: vulkan1.0\nOpStore %out_float %float_n0_5\nOpName %main \"a; b\" ; note");
    let expected = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %out_float
OpExecutionMode %main OriginUpperLeft
OpName %main "a; b"
OpDecorate %out_float Location 0
%float = OpTypeFloat 32
%ptr_Output_float = OpTypePointer Output %float
%out_float = OpVariable %ptr_Output_float Output
%float_n0_5 = OpConstant %float -0.5
%void = OpTypeVoid
%fn_void = OpTypeFunction %void
%main = OpFunction %void None %fn_void
%entry = OpLabel
OpStore %out_float %float_n0_5
OpReturn
OpFunctionEnd
"#;
    assert_eq!(source.text, expected);
}

#[test]
fn the_whole_prelude_is_valid() {
    let prelude = include_str!("../src/source/prelude.spvasm").lines();
    let ids = prelude.filter(|line| line.starts_with('%')).filter_map(|line| line.split(' ').next());
    let source = Source::new(&ids.map(|id| format!("OpName {id} \"\"\n")).collect::<String>());
    assert!(source.text.contains("%q0 = ") && source.text.contains("%cl_expr = "));
    peer::assert_valid(&source.words, source.env, "the prelude");
}

#[test]
fn a_supplied_line_is_shown_if_it_changes() {
    let source = Source::new("OpStore %out_int %int_77");
    let words: Vec<u32> = source.words.iter().map(|&word| if word == 77 { 78 } else { word }).collect();
    assert_eq!(source.show(&words), "%int_77 = OpConstant %int 78\n  OpStore %out_int %int_77\n  OpReturn\n");
}

#[test]
fn the_peer_sees_an_invalid_module() {
    let source = Source::new("OpStore %out_int %float_1");
    if let Some(verdict) = peer::spirv_val(&source.words, source.env, &[]) {
        assert!(verdict.unwrap_err().contains("OpStore"));
    }
}
