//! Each job of the public API. What compiles here must compile with every later release.

use spirel::inspect::{self, Differ, FlowGraph, Role};
use spirel::ir::{Module, Opcode, Operand};
use spirel::{
    Assembler, Comparer, Comparison, Compiler, Disassembler, Error, Linker, Needs, Optimizer, Result, Runner,
    Specializer, TargetEnv, Validator,
};
use spirel_testing::source::Source;

const SCALE: &str = include_str!("../examples/scale.spvasm");

fn scale() -> Vec<u32> {
    Assembler::new().assemble(SCALE).unwrap()
}

fn text(words: &[u32]) -> String {
    Disassembler::new().no_indent(true).disassemble(words).unwrap()
}

fn code<T: std::fmt::Debug>(result: Result<T>) -> String {
    result.unwrap_err().diagnostics()[0].code().into()
}

#[test]
fn the_types_can_be_shared_between_threads() {
    fn share(value: impl Send + Sync + 'static) -> bool {
        std::thread::spawn(|| drop(value)).join().is_ok()
    }
    assert!(share((
        Assembler::new(),
        Validator::new(),
        Optimizer::new(),
        Linker::new(),
        Runner::new(),
        Error::custom("")
    )));
}

#[test]
fn text_goes_round_and_errors_have_places() {
    assert_eq!(Assembler::new().assemble(&text(&scale())).unwrap(), scale());
    let error = Assembler::new().assemble("OpNop\nOpFmul").unwrap_err();
    assert_eq!(error.diagnostics()[0].span(), Some(6..12));
    assert!(error.diagnostics()[0].help().unwrap().contains("OpFMul"));
    assert!("metal".parse::<TargetEnv>().is_err());
    assert_eq!(code(spirel::words_from_bytes(b"#version 450")), "bad-magic");
}

#[test]
fn the_environment_decides_validity() {
    let unbound = Assembler::new().assemble(&SCALE.replace("OpDecorate %data Binding 0", "")).unwrap();
    let vulkan: TargetEnv = "vulkan1.1".parse().unwrap();
    assert_eq!(Validator::new().validate(&unbound), Ok(()));
    let error = Validator::new().target_env(vulkan).validate(&unbound).unwrap_err();
    assert!(error.to_string().starts_with("[VUID-") && error.diagnostics()[0].word().is_some(), "{error}");
    assert_eq!(Optimizer::new().target_env(vulkan).optimize(&unbound).unwrap_err(), error);
    let relaxed = Validator::new().scalar_block_layout(true);
    assert_eq!(Optimizer::new().target_env(vulkan).validator(relaxed).optimize(&unbound).unwrap_err(), error);
    assert!(Validator::new().max_global_variables(1).validate(&scale()).is_err());
    assert!(Optimizer::new().target_env(vulkan).skip_validation(true).optimize(&unbound).is_ok());
}

#[test]
fn a_wrong_rule_is_caught_by_running() {
    let optimizer = Optimizer::new().rules("version 1\nwrong: (FDiv x _) => x").unwrap();
    let spoiled = optimizer.optimize(&scale()).unwrap().words;
    assert!(matches!(Comparer::new().compare(&scale(), &spoiled), Ok(Comparison::Different { .. })));
    assert_eq!(Comparer::new().compare(&scale(), &scale()), Ok(Comparison::Same));
    assert_eq!(code(optimizer.verify(true).optimize(&scale())), "changed-behaviour");
    assert_eq!(code(Optimizer::new().flag("--no-such-pass")), "unknown-pass");
}

#[test]
fn one_load_gives_many_variants() {
    let specializer = Specializer::new(&scale(), &Optimizer::new().flag("-O").unwrap()).unwrap();
    assert_eq!(specializer.spec_ids(), [0]);
    for scale in [2.0_f32, 10.0] {
        let variant = specializer.variant(&[(0, scale.to_bits().into())]).unwrap();
        assert!(!text(&variant).contains("OpSpecConstant"));
        let job = format!("version = 1\ninputs.data.values = [3]\nexpect.data.values = [{}]", 1.5 * scale);
        Runner::new().run(&variant, &job).unwrap();
    }
}

#[test]
fn a_pass_can_rebind_replace_and_fail() {
    const BINDING: u32 = 33;
    let edit = |module: &mut Module| {
        let data =
            module.globals().into_iter().find(|&inst| module.name(inst).as_deref() == Some("data")).unwrap();
        assert_eq!(module.decoration(data, BINDING), Some(vec![Operand::Literal(0)]));
        module.remove_decoration(data, BINDING);
        module.decorate(data, BINDING, &[Operand::Literal(7)]);
        let code = module.code_of(module.functions()[0]);
        let division = code.into_iter().find(|&inst| module.opcode(inst).to_string() == "OpFDiv").unwrap();
        let Operand::Inst(dividend) = module.operands(division)[0] else { unreachable!() };
        module.replace(division, dividend);
        module.insert_before(*module.code().last().unwrap(), Opcode::named("OpNop")?, None, &[]);
        module.require_capability(11);
        Ok(())
    };
    let edited = text(&Optimizer::new().pass("edit", edit).optimize(&scale()).unwrap().words);
    let wanted = ["OpDecorate %data Binding 7", "OpNop\nOpReturn", "OpCapability Int64"];
    assert!(wanted.iter().all(|part| edited.contains(part)) && !edited.contains("OpFDiv"), "{edited}");

    let spoil = |module: &mut Module| {
        module.remove(module.code()[0]);
        Ok(())
    };
    let error = Optimizer::new().pass("spoil", spoil).optimize(&scale()).unwrap_err();
    assert!(error.to_string().starts_with("after the pass `spoil`"), "{error}");
    assert_eq!(code(Optimizer::new().pass("", |_| Err(Error::custom("no"))).optimize(&scale())), "custom");
}

#[test]
fn kernels_are_compiled_linked_and_run() {
    let compile = |body: &str| {
        Compiler::new().compile(format!("target triple = \"spirv64\"\n{body}").as_bytes()).unwrap()
    };
    let library = compile("define spir_func i32 @seven() {\nret i32 7\n}");
    let kernel = compile(
        "declare spir_func i32 @seven()\ndefine spir_kernel void @k(ptr addrspace(1) %p) {\n\
         %x = call spir_func i32 @seven()\nstore i32 %x, ptr addrspace(1) %p\nret void\n}",
    );
    assert_eq!(code(Linker::new().link(&[("kernel", &kernel)])), "unresolved-import");
    let program = Linker::new().link(&[("kernel", &kernel), ("library", &library)]).unwrap();
    let outputs = Runner::new().run(&program, "version = 1\ninputs.'argument 0'.values = [0]").unwrap();
    assert_eq!(outputs.bytes("argument 0"), Some(&[7, 0, 0, 0][..]));
    let needs = Needs::of(&program, TargetEnv::default()).unwrap();
    assert_eq!(needs.capabilities, ["Addresses", "Kernel"]);
}

#[test]
fn fast_kernels_are_reassociated_only_on_request() {
    let source = b"target triple = \"spirv64\"
        define spir_func float @f(float %x, float %y) {
          %sum = fadd fast float %x, %y
          %back = fsub fast float %sum, %y
          ret float %back
        }";
    let compiler = Compiler::new().optimize(true);
    let kept = compiler.compile(source).unwrap();
    assert!(text(&kept).contains("OpFSub"));
    assert!(!text(&compiler.fast_math(true).compile(source).unwrap()).contains("OpFSub"));

    let optimizer = Optimizer::new().flag("-O").unwrap().fast_math(true);
    assert!(!text(&optimizer.optimize(&kept).unwrap().words).contains("OpFSub"));
    assert_eq!(code(optimizer.strict_float(true).optimize(&kept)), "bad-argument");
}

#[test]
fn a_library_may_be_linked_for_vulkan() {
    let text = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450";
    let linker = Linker::new()
        .validator(Validator::new().target_env("vulkan1.0".parse().unwrap()))
        .create_library(true);
    let [old, new] = ["spv1.0", "spv1.3"]
        .map(|env| Assembler::new().target_env(env.parse().unwrap()).assemble(text).unwrap());
    assert!(linker.link(&[("old", &old)]).is_ok());
    assert!(linker.link(&[("new", &new)]).unwrap_err().to_string().starts_with("new: "));
    let invalid = Source::new("%sum = OpFAdd %int %x %x").words;
    let [linked, alone] = [linker.link(&[("bad", &invalid)]).map(drop), Validator::new().validate(&invalid)]
        .map(|result| result.unwrap_err().diagnostics()[0].clone());
    assert_eq!((linked.code(), linked.word()), (alone.code(), alone.word()));
}

#[test]
fn a_pass_can_declare_what_it_uses_or_have_it_inferred() {
    const PRIVATE: Operand = Operand::Literal(6);
    let add = |module: &mut Module| {
        let sampler = module.declare(Opcode::named("OpTypeSampler")?, None, &[]);
        assert_eq!(module.declare(Opcode::named("OpTypeSampler")?, None, &[]), sampler);
        assert_eq!(module.import("GLSL.std.450"), module.import("GLSL.std.450"));
        module.require_extension("SPV_KHR_non_semantic_info");
        let double = module.declare(Opcode::named("OpTypeFloat")?, None, &[Operand::Literal(64)]);
        let pointer =
            module.declare(Opcode::named("OpTypePointer")?, None, &[PRIVATE, Operand::Inst(double)]);
        let variable = module.declare(Opcode::named("OpVariable")?, Some(pointer), &[PRIVATE]);
        let load = [Operand::Inst(variable)];
        module.insert_before(*module.code().last().unwrap(), Opcode::named("OpLoad")?, Some(double), &load);
        let entry = module.entry_points()[0];
        module.rewrite(entry, module.opcode(entry), &[&module.operands(entry)[..], &load].concat());
        Ok(())
    };
    let optimizer = Optimizer::new().flag("--retarget=vulkan1.2").unwrap().pass("add", add);
    assert_eq!(code(optimizer.optimize(&scale())), "invalid-result");
    let words = optimizer.flag("--infer-capabilities").unwrap().optimize(&scale()).unwrap().words;
    assert!(text(&words).contains("OpCapability Float64"));
}

#[test]
fn rules_wait_for_their_turn_behind_a_pass() {
    let sees_division = |module: &mut Module| {
        assert!(module.code().into_iter().any(|inst| module.opcode(inst).to_string() == "OpFDiv"));
        Ok(())
    };
    let optimizer =
        Optimizer::new().rules("version 1\nwrong: (FDiv x _) => x").unwrap().pass("look", sees_division);
    assert!(!text(&optimizer.optimize(&scale()).unwrap().words).contains("OpFDiv"));
}

#[test]
fn the_next_stage_and_the_peeling_threshold_are_methods() {
    let vertex = Source::new("; STAGE: Vertex\nOpStore %out_int %x").words;
    let trimmed = Optimizer::new().next_stage(&Source::new("").words).optimize(&vertex).unwrap();
    assert!(text(&vertex).contains("OpStore") && !text(&trimmed.words).contains("OpStore"));
    let reader = "OpDecorate %in Location 0\nOpDecorate %in Flat\n%in = OpVariable %ptr_Input_int Input
        %read = OpLoad %int %in";
    let analyzed =
        Optimizer::new().flag("--analyze-live-input").unwrap().optimize(&Source::new(reader).words);
    assert!(analyzed.unwrap().live_inputs.unwrap().locations.into_iter().eq([0]));
    let both = Optimizer::new().next_stage(&Source::new("").words).pass("none", |_| Ok(()));
    assert!(
        text(&both.next_stage(&Source::new(reader).words).optimize(&vertex).unwrap().words)
            .contains("OpStore")
    );
    assert_eq!(code(Optimizer::new().next_stage(&[]).optimize(&vertex)), "bad-next-stage");
    assert_eq!(code(Optimizer::new().flag("--next-stage=file")), "bad-argument");

    let looping = Source::new(
        "OpBranch %head\n%head = OpLabel\n%i = OpPhi %int %int_0 %entry %next %join
         %more = OpSLessThan %bool %i %int_4\nOpLoopMerge %done %join None\nOpBranchConditional %more %body %done
         %body = OpLabel\n%first = OpIEqual %bool %i %int_0\nOpSelectionMerge %end None
         OpBranchConditional %first %then %end\n%then = OpLabel\nOpStore %p0 %i\nOpBranch %end
         %end = OpLabel\nOpBranch %join\n%join = OpLabel\n%next = OpIAdd %int %i %int_1\nOpBranch %head\n%done = OpLabel",
    );
    let loops = [1, 1000].map(|limit| {
        let optimizer = Optimizer::new().loop_peeling_threshold(limit).flag("--loop-peeling").unwrap();
        text(&optimizer.optimize(&looping.words).unwrap().words).matches("OpLoopMerge").count()
    });
    assert_eq!(loops, [1, 2]);
}

#[test]
fn modules_can_be_looked_at() {
    let other = Assembler::new().assemble(&SCALE.replace("OpFDiv", "OpFSub")).unwrap();
    let lines = Differ::new().no_indent(true).diff(&scale(), &other).unwrap();
    assert!(lines.lines().any(|line| line.starts_with('+') && line.contains("OpFSub")), "{lines}");
    let graph = FlowGraph::of(&scale()).unwrap();
    assert!(graph.dot().contains("OpFDiv") && graph.svg().contains("OpFDiv"));
    let found = inspect::references(&scale(), "OpFDiv").unwrap();
    assert_eq!((found.len(), found[0].role), (1, Role::Local));
    assert!(text(&scale()).lines().nth(found[0].line - 1).unwrap().contains("OpFDiv"));
}

#[test]
fn a_guard_may_be_written_in_rust() {
    let source = Source::new(
        "%a = OpIMul %int %x %int_3\n%b = OpIMul %int %a %int_4\n%c = OpIMul %int %b %y\nOpStore %out_int %c",
    );
    let optimizer = Optimizer::new().guard("is_odd", 1, |bits| bits[0] % 2 == 1);
    let optimizer = optimizer.rules("odd: (IMul x c) if (is_odd c) => x").unwrap();
    let result = text(&optimizer.optimize(&source.words).unwrap().words);
    let products: Vec<&str> = result.lines().filter(|line| line.contains("OpIMul")).collect();
    assert!(products.len() == 2 && products[0].ends_with("%int_4"), "{result}");
}

#[test]
fn a_specializer_keeps_the_warnings_and_a_comparer_names_the_invalid_side() {
    let optimizer = Optimizer::new().flag("--specialize=9=1").unwrap();
    assert_eq!(Specializer::new(&scale(), &optimizer).unwrap().warnings().len(), 1);
    assert!(Comparer::new().compare(&scale(), &[]).unwrap_err().to_string().starts_with("the variant: "));
}

#[test]
fn without_validation_an_invalid_module_is_an_error_that_names_the_cause() {
    let optimizer = spirel::Optimizer::new().flag("-O").unwrap().skip_validation(true);
    for (lines, cause) in [
        ("%p = OpVariable %ptr_Private_int Private %p\nOpStore %p %x", "before its definition"),
        (
            "OpReturn\n%dead = OpLabel\n%p = OpCopyObject %ptr_Private_int %p\nOpStore %p %x",
            "before its definition",
        ),
        ("%wide = OpTypeVector %int 4000000000", "too many"),
        ("%empty = OpTypeVector %int 0", "no elements"),
        ("%odd = OpConstantNull %int_1", "not a type"),
    ] {
        let error = optimizer.optimize(&spirel_testing::source::Source::new(lines).words).unwrap_err();
        assert!(!error.is_internal() && error.to_string().contains(cause), "{error}");
    }

    let invalid = spirel_testing::source::Source::new("%sum = OpFAdd %int %x %y").words;
    let fragile = optimizer.pass("fragile", |_| panic!("it relies on types"));
    assert_eq!(fragile.optimize(&invalid).unwrap_err().diagnostics()[0].code(), "wrong-type");
}
