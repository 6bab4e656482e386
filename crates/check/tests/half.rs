//! What lowering to half precision computes. The modules of `half/` are of kinds that broke spirv-opt.

use std::fmt::Write;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::TargetEnv;
use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_core::text::{AssembleOptions, assemble};
use spirel_opt::{Optimized, Options, optimize};
use spirel_run::equiv::{Reference, Settings, Verdict};
use spirel_run::job::file::JobFile;
use spirel_run::{Executor, Interpreter, Program, Setup};
use spirel_testing::peer;
use spirel_testing::source::Source;

const ALL: &str = "--convert-relaxed-to-half";
const PROFITABLE: &str = "--convert-relaxed-to-half=profitable";

/// The result must be valid, and a second run must leave it alone.
fn lower(words: &[u32], target_env: TargetEnv, step: &str) -> Optimized {
    let options = Options { passes: vec![step.parse().unwrap()], target_env, ..Options::default() };
    let once = |words: &[u32]| optimize(&Binary::parse(words).unwrap(), &options, &mut ()).unwrap();
    let lowered = once(words);
    peer::assert_valid(&lowered.words, target_env, "the lowered module");
    assert!(once(&lowered.words).words == lowered.words, "a second run changes the module");
    lowered
}

/// The case before and after.
fn lower_case(text: &str) -> (Vec<u32>, Optimized) {
    let target_env = "vulkan1.0".parse().unwrap();
    let words = assemble(text, &AssembleOptions { target_env, ..Default::default() }).unwrap();
    let lowered = lower(&words, target_env, ALL);
    (words, lowered)
}

/// Runs a job, and gives the bytes of each output.
fn run(words: &[u32], job: &str) -> Vec<Vec<u8>> {
    let program = Program::new(&Binary::parse(words).unwrap(), &Setup::default()).unwrap();
    let file = JobFile::parse(&format!("version = 1\n{job}"), Default::default()).unwrap();
    let job = file.job(program.interface()).unwrap();
    let outcome = Interpreter::default().execute(&program, &job).unwrap();
    assert_eq!(file.unmet(program.interface(), &job, &outcome).unwrap(), [""; 0]);
    outcome.resources.into_values().map(|contents| contents.bytes).collect()
}

fn expect(words: &[u32], input: &str, output: &str) {
    let expected = format!("expect.'output 0' = {{ values = {output}, tolerance = 0.002 }}");
    run(words, &format!("inputs.'input 0'.values = {input}\n{expected}"));
}

fn conversions(words: &[u32]) -> usize {
    Binary::parse(words).unwrap().insts().filter(|inst| inst.op() == Op::FConvert).count()
}

#[test]
fn constants_that_half_cannot_hold_stay_wide_with_a_warning() {
    let (_, lowered) = lower_case(include_str!("half/constant-out-of-range.spvasm"));
    expect(&lowered.words, "[0, 0]", "[0, 50000]");
    let warnings = lowered.stats.warnings.join("\n");
    assert!(warnings.contains("1e5") && warnings.contains("1e-9"), "{warnings}");
}

#[test]
fn a_part_of_an_array_is_converted_after_it_is_extracted() {
    let (_, lowered) = lower_case(include_str!("half/extract-from-array.spvasm"));
    expect(&lowered.words, "[1.1, -3]", "[1.21, 9]");
    assert_eq!(conversions(&lowered.words), 2);
}

#[test]
fn a_phi_agrees_with_its_inputs() {
    let (_, lowered) = lower_case(include_str!("half/loop-phi.spvasm"));
    expect(&lowered.words, "[1.1, -3]", "[4.4, -12]");
    assert_eq!(conversions(&lowered.words), 2);
}

#[test]
fn a_bias_is_widened_again() {
    let (wide, lowered) = lower_case(include_str!("half/relaxed-bias.spvasm"));
    let reference = Reference::new(&Binary::parse(&wide).unwrap(), &Settings::default()).unwrap();
    assert!(matches!(reference.check(&Binary::parse(&lowered.words).unwrap()), Verdict::Same(_)));
    assert_eq!(conversions(&lowered.words), 2);
}

/// Each makes `%R` of `%A` and `%B`. The marks go on `%R` and, at random, on the steps to it.
const FORMS: &[&str] = &[
    "%R = OpFAdd %float %A %B",
    "%R = OpFMul %float %A %B",
    "%R = OpExtInst %float %glsl Atan2 %A %B",
    "%R = OpSelect %float %c %A %B",
    "%Rx = OpFOrdLessThan %bool %A %B\n%R = OpSelect %float %Rx %A %B",
    "%Rx = OpCompositeConstruct %v2float %A %B\n%R = OpCompositeExtract %float %Rx 1",
    "OpBranch %Rh\n%Rh = OpLabel\nOpSelectionMerge %Rm None\nOpBranchConditional %d %Rt %Rm\n%Rt = OpLabel\n\
     OpBranch %Rm\n%Rm = OpLabel\n%R = OpPhi %float %A %Rh %B %Rt",
];

/// A shader that stores each of its values, and whether each depends on a relaxed one.
fn random_shader(seed: u64) -> (String, Vec<bool>) {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut below = |bound: usize| generator.next_u32() as usize % bound;
    let mut text =
        "; STAGE: GLCompute\n%r0 = OpCopyObject %float %u\n%r1 = OpCopyObject %float %v\n".to_owned();
    let mut tainted = vec![false; 2];
    for at in 2..14 {
        let (form, a, b) = (FORMS[below(FORMS.len())], below(at), below(at));
        let name = |index| format!("%r{index}");
        writeln!(text, "{}", form.replace("%R", &name(at)).replace("%A", &name(a)).replace("%B", &name(b)))
            .unwrap();
        let marks = ["", "x"].map(|step| form.contains(&format!("%R{step} =")) && below(4) == 0);
        for (step, _) in ["", "x"].into_iter().zip(marks).filter(|&(_, is_marked)| is_marked) {
            writeln!(text, "OpDecorate %r{at}{step} RelaxedPrecision").unwrap();
        }
        tainted.push(tainted[a] || tainted[b] || marks.contains(&true));
    }
    for at in 0..tainted.len() {
        writeln!(text, "%at{at} = OpAccessChain %ptr_StorageBuffer_int %buf %int_0 %int_{at}").unwrap();
        writeln!(text, "%bits{at} = OpBitcast %int %r{at}\nOpStore %at{at} %bits{at}").unwrap();
    }
    (text, tainted)
}

#[test]
fn what_depends_on_nothing_relaxed_keeps_its_bits() {
    const JOB: &str = "inputs.'buffer 0.0'.length = 14\n\
        inputs.'push constants'.values = [0, 0, 0.7123, 1.3007, 0, 0, 0, 0, 1, 0]";
    let (mut precise, mut rounded) = (0, 0);
    for seed in 0..40 {
        let (text, tainted) = random_shader(seed);
        let source = Source::new(&text);
        let before = run(&source.words, JOB).remove(0);
        for step in [ALL, PROFITABLE] {
            let after = run(&lower(&source.words, source.env, step).words, JOB).remove(0);
            for (at, (before, after)) in before.chunks(4).zip(after.chunks(4)).enumerate() {
                assert!(tainted[at] || before == after, "%r{at} changes under {step}:\n{text}");
                precise += usize::from(!tainted[at]);
                rounded += usize::from(before != after);
            }
        }
    }
    assert!(precise > 200 && rounded > 100, "{precise} {rounded}");
}
