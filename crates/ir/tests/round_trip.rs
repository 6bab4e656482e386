//! A module that is loaded and written again is the same words.

use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND};
use spirel_core::text::{AssembleOptions, assemble};
use spirel_ir::{Module, Verifier};
use spirel_testing::source::Source;
use spirel_testing::{cases, generate};

fn load(words: &[u32]) -> Module {
    Module::load(&Binary::parse(words).unwrap()).unwrap()
}

fn assert_round_trip(short: &str, what: &str) {
    let source = Source::new(short);
    let module = load(&source.words);
    assert_eq!(Verifier::new(&module).module(&module), Ok(()), "{what}");
    let words = module.emit(DEFAULT_MAX_ID_BOUND).unwrap();
    assert!(words == source.words, "{what} became\n{}", source.show_with_globals(&words));
}

#[test]
fn the_optimizers_cases() {
    let is_verified =
        |case: &cases::Case| !case.requests.iter().any(|request| request.contains("--skip-validation"));
    for case in cases::read("../opt/tests/cases").into_iter().filter(is_verified) {
        assert_round_trip(&case.source, &case.title);
    }
}

#[test]
fn random_shaders() {
    for seed in 0..200 {
        assert_round_trip(&generate::shader(seed), &format!("seed {seed}"));
    }
}

#[test]
fn a_description_between_parameters_moves_after_them() {
    let description = "%value = OpExtInst %void %cl DebugValue %cl_var %a %cl_expr\n";
    let function = |between: &str, after: &str| {
        format!(
            "%f = OpFunction %int None %fn_int_int_int\n%a = OpFunctionParameter %int\n{between}\
             %b = OpFunctionParameter %int\n{after}%start = OpLabel\nOpReturnValue %b\nOpFunctionEnd"
        )
    };
    let (source, expected) =
        (Source::new(&function(description, "")), Source::new(&function("", description)));
    let words = load(&source.words).emit(DEFAULT_MAX_ID_BOUND).unwrap();
    assert_eq!(source.show(&words), expected.show(&expected.words));
}

fn with_ids(int: u32, constant: u32) -> Vec<u32> {
    let text = format!(
        "OpCapability Shader OpCapability Linkage OpMemoryModel Logical GLSL450
         OpName %{constant} \"seven\" %{int} = OpTypeInt 32 1 %{constant} = OpConstant %{int} 7"
    );
    assemble(&text, &AssembleOptions { preserve_numeric_ids: true, ..Default::default() }).unwrap()
}

#[test]
fn sparse_ids_are_renumbered_only_to_fit_the_bound() {
    let module = load(&with_ids(900, 40));
    assert_eq!(module.emit(901).unwrap(), with_ids(900, 40));
    assert_eq!(module.emit(900).unwrap(), with_ids(1, 2));
    assert_eq!(module.emit(3).unwrap(), with_ids(1, 2));
    assert_eq!(
        module.emit(2).unwrap_err().message(),
        "the result needs an id bound of 3, and the limit is 2"
    );
}
