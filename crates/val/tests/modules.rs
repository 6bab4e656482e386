//! Whole modules: stored ones, huge ones and damaged ones.

use std::fmt::Write;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs};

use spirel_core::text::{AssembleOptions, assemble};
use spirel_testing::peer;
use spirel_testing::source::{Source, setting};
use spirel_val::{Options, validate};

#[test]
fn stored_modules_get_the_verdict_that_they_state() {
    for file in fs::read_dir("tests/modules").unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        let target_env = setting(&text, "ENV").unwrap().parse().unwrap();
        let words = assemble(&text, &AssembleOptions { target_env, ..AssembleOptions::default() }).unwrap();
        let verdict = validate(&words, &Options::new(target_env));
        assert_eq!(verdict.is_ok(), text.starts_with("; RIGHT: VALID"), "{verdict:?} for\n{text}");
    }
}

/// Quadratic work on these would take minutes, and exponential work for ever.
fn assert_quickly_valid(decorations: &str, globals: &str, body: &str) {
    let text = format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1 {decorations}
        %void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool %c = OpConstantTrue %bool {globals}
        %main = OpFunction %void None %fn %entry = OpLabel {body} OpReturn OpFunctionEnd"
    );
    let target_env = "vulkan1.1".parse().unwrap();
    let words = assemble(&text, &AssembleOptions { target_env, ..AssembleOptions::default() }).unwrap();
    let mut options = Options::new(target_env);
    options.limits.control_flow_nesting_depth = u32::MAX;
    let start = Instant::now();
    assert_eq!(validate(&words, &options), Ok(()));
    assert!(start.elapsed() < Duration::from_secs(20), "{:?}", start.elapsed());
}

fn opening(at: usize) -> String {
    format!("OpSelectionMerge %m{at} None OpBranchConditional %c %t{at} %m{at} %t{at} = OpLabel\n")
}

fn closing(at: usize) -> String {
    format!("OpBranch %m{at} %m{at} = OpLabel\n")
}

#[test]
fn a_hundred_thousand_blocks_in_a_row() {
    assert_quickly_valid("", "", &(0..50_000).map(|at| opening(at) + &closing(at)).collect::<String>());
}

#[test]
fn a_hundred_thousand_nested_blocks() {
    assert_quickly_valid(
        "",
        "",
        &(0..50_000).map(opening).chain((0..50_000).rev().map(closing)).collect::<String>(),
    );
}

#[test]
fn deeply_shared_types() {
    let (mut decorations, mut globals) = (String::new(), String::from("%s0 = OpTypeFloat 32\n"));
    for level in 1..=29 {
        let (inner, size) = (level - 1, 2u32 << level);
        writeln!(
            decorations,
            "OpMemberDecorate %s{level} 0 Offset 0 OpMemberDecorate %s{level} 1 Offset {size}"
        )
        .unwrap();
        writeln!(globals, "%s{level} = OpTypeStruct %s{inner} %s{inner}").unwrap();
    }
    decorations += "OpDecorate %s29 Block";
    globals +=
        "%p = OpTypePointer PushConstant %s29 %v = OpVariable %p PushConstant %null = OpConstantNull %s29";
    assert_quickly_valid(&decorations, &globals, "%all = OpLoad %s29 %v");
}

#[test]
fn no_change_of_one_word_causes_a_panic() {
    let source = Source::new(
        "%i = OpLoad %Image %texture\n%s = OpLoad %Sampler %sampler\n%both = OpSampledImage %Sampled %i %s
        OpSelectionMerge %m None\nOpSwitch %x %m 0 %t\n%t = OpLabel\nOpStore %p0 %y\nOpBranch %m
        %m = OpLabel\n%a = OpPhi %float %u %entry %v %t\nOpStore %out_float %a",
    );
    let options = Options { strict: true, ..Options::new(source.env) };
    let mut refused = 0;
    for (at, &word) in source.words.iter().enumerate() {
        for other in [0, 1, 7, 20, word ^ 1, word ^ 0x1_0000, u32::MAX] {
            let mut words = source.words.clone();
            words[at] = other;
            refused += usize::from(validate(&words, &options).is_err());
        }
    }
    assert!(refused > source.words.len());
}

#[test]
fn each_standalone_vuid_is_checked_or_listed() {
    let registry = env::var_os("PEER_VULKAN_REGISTRY");
    let Some(registry) = peer::optional("validusage.json", registry) else { return };
    let usage = fs::read_to_string(Path::new(&registry).join("validusage.json")).unwrap();
    let folders = ["src/module", "src/rules", "src/structure", "src/whole"];
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let code: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let page = fs::read_to_string("../../docs/validation.md").unwrap();
    let names: Vec<&str> =
        usage.split('"').filter_map(|text| text.strip_prefix("VUID-StandaloneSpirv-")).collect();
    assert!(!names.is_empty());
    for name in names {
        let (is_checked, is_listed) =
            (code.contains(&format!("\"{name}\"")), page.contains(&name[name.len() - 5..]));
        assert!(is_checked != is_listed, "{name} must be either checked or listed in docs/validation.md");
    }
}

#[test]
fn a_module_that_is_cut_short_gives_one_error_wherever_the_cut_is() {
    let source = Source::new(
        "OpName %f \"f\"\nOpName %sum \"sum\"\n%sum = OpFunctionCall %int %f\nOpStore %out_int %sum
        %f = OpFunction %int None %fn_int\n%start = OpLabel\nOpReturnValue %int_3\nOpFunctionEnd",
    );
    let options = Options::new(source.env);
    validate(&source.words, &options).unwrap();
    for length in 1..source.words.len() {
        let errors = validate(&source.words[..length], &options).unwrap_err();
        assert!(matches!(&errors[..], [error] if error.code() == "truncated"), "{length}: {errors:?}");
    }
}

#[test]
fn a_call_of_a_missing_function_is_pointed_out_though_the_bound_leaves_room_for_a_lost_part() {
    let Source { mut words, env, .. } = Source::new(
        "%sum = OpFunctionCall %int %f\n%f = OpFunction %int None %fn_int\n%start = OpLabel\nOpReturnValue %int_3\nOpFunctionEnd",
    );
    let call = words.iter().position(|&word| word == 4 << 16 | 57).unwrap();
    words[call + 3] = words[3];
    words[3] += 10;
    let errors = validate(&words, &Options::new(env)).unwrap_err();
    assert!(errors[0].message().contains(&format!("%{} is not defined", words[call + 3])), "{errors:?}");
    assert_ne!(*errors[0].location(), spirel_core::Location::Module);
}
