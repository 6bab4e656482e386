//! Stored jobs, the user's jobs and a device in a comparison, and cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_run::equiv::{Reference, Settings, Verdict};
use spirel_run::job::file::JobFile;
use spirel_run::{
    Cancel, Cause, Contents, Executor, Interpreter, Job, Outcome, Program, RunError, Setup, compare,
};
use spirel_testing::source::Source;

/// Only one pair of inputs, which no constant of the code gives away, shows the second store.
const LOCKED: &str = "; STAGE: GLCompute
    %a = OpLoad %int %p0
    %product = OpIMul %int %a %int_7919
    %open = OpIEqual %bool %product %int_97767974
    %value = OpSelect %int %open %int_77 %int_0
    OpStore %p1 %value";

/// As the first release saved it.
const VERSION_1: &str = r#"version = 1
entry = "main"
stage = "compute"
size = [1, 1, 1]
subgroup_size = 32

[inputs."buffer 0.0"]
values = [12346, 0]

[inputs."image 0.7"]
format = "R32f"
size = [1, 1, 1]
layers = 1
levels = 1
samples = 1
hex = "0000803f"

[inputs."sampler 0.7".sampler]
linear = true
wrap = "edge"
unnormalized = false
compare = "less"

[expect."buffer 0.0"]
values = [12346, 77]
tolerance = 0.5
"#;

#[test]
fn a_job_of_version_1_opens_whole() {
    let (source, file) = (Source::new(LOCKED), JobFile::parse(VERSION_1, Default::default()).unwrap());
    let program = Program::new(&Binary::parse(&source.words).unwrap(), &Setup::default()).unwrap();
    let job = file.job(program.interface()).unwrap();
    let sizes: Vec<_> =
        job.resources.iter().map(|(key, data)| format!("{key}: {}", data.bytes().len())).collect();
    assert_eq!(sizes, ["buffer 0.0: 8", "image 0.7: 4", "sampler 0.7: 0"]);
    let outcome = Interpreter::default().execute(&program, &job).unwrap();
    assert_eq!(file.unmet(program.interface(), &job, &outcome).unwrap(), [""; 0]);
}

#[test]
fn a_given_job_finds_what_generated_ones_miss() {
    let [first, second] = [LOCKED, &LOCKED.replace("int_77 ", "int_78 ")].map(|text| Source::new(text).words);
    let [first, second] = [&first, &second].map(|words| Binary::parse(words).unwrap());
    let check = |jobs: &[&str]| {
        let given = |text: &&str| {
            JobFile::parse(text, Default::default()).unwrap().given(&first, None, &Setup::default()).unwrap()
        };
        Reference::new(&first, &Settings { jobs: jobs.iter().map(given).collect(), ..Settings::default() })
            .unwrap()
            .check(&second)
    };
    assert!(matches!(check(&[]), Verdict::Same(_)));
    assert!(matches!(check(&[VERSION_1]), Verdict::Different(_)));
    let short = "version = 2\nconstants.9 = 1\ninputs.'buffer 0.0'.values = [1]";
    assert!(
        matches!(check(&[short]), Verdict::Unknown(reason) if reason.message().contains("the given job"))
    );
}

#[test]
fn a_given_job_that_shows_nothing_is_not_outvoted() {
    // With one input, the result is an overflow or is undefined. All others give a sure result.
    let source = |special: &str, usual: &str| {
        let text = format!(
            "; STAGE: GLCompute
            %a = OpLoad %int %p0
            %product = OpIMul %int %a %int_7919
            %open = OpIEqual %bool %product %int_97767974
            %huge = OpFMul %float %float_1e30 %float_1e30
            %unsure = OpBitcast %int %huge
            %value = OpSelect %int %open {special} {usual}
            OpStore %p1 %value"
        );
        Source::new(&text).words
    };
    for specials in [["%unsure", "%int_5"], ["%int_5", "%unsure"], ["%undef_int", "%int_5"]] {
        let words =
            [source(specials[0], "%int_9"), source(specials[1], "%int_9"), source(specials[1], "%int_8")];
        let [first, second, broken] = words.each_ref().map(|words| Binary::parse(words).unwrap());
        let job =
            JobFile::parse(VERSION_1, Default::default()).unwrap().given(&first, None, &Setup::default());
        let [without, with] = [Vec::new(), vec![job.unwrap()]]
            .map(|jobs| Reference::new(&first, &Settings { jobs, ..Settings::default() }).unwrap());
        assert!(matches!(without.check(&second), Verdict::Same(_)), "{specials:?}");
        let Verdict::Unknown(reason) = with.check(&second) else { panic!("{specials:?}") };
        assert!(reason.message().starts_with("the given job shows nothing"), "{reason}");
        assert!(matches!(with.check(&broken), Verdict::Different(_)));
    }
}

#[test]
fn an_endless_run_and_a_comparison_can_be_cancelled() {
    let endless = "OpBranch %head\n%head = OpLabel\nOpLoopMerge %done %head None\nOpBranchConditional %true %head %done\n%done = OpLabel";
    let source = Source::new(endless);
    let binary = Binary::parse(&source.words).unwrap();
    let at_third_poll = || {
        let polls = Arc::new(AtomicU32::new(0));
        Cancel::new(move || polls.fetch_add(1, Ordering::Relaxed) >= 2)
    };
    let program = Program::new(&binary, &Setup::default()).unwrap();
    let stop = Interpreter::default().watch(&program, &Job::default(), &mut at_third_poll()).unwrap_err();
    assert!(stop.cause == Cause::Cancelled && stop.steps < 1 << 20);
    let settings = Settings { cancel: at_third_poll(), max_steps: u64::MAX, ..Settings::default() };
    assert_eq!(Reference::new(&binary, &settings).err().unwrap().code(), "cancelled");
}

#[test]
fn the_history_of_workgroup_memory_counts_towards_the_limit() {
    let source = Source::new(
        "; STAGE: GLCompute
        %tile = OpVariable %ptr_Workgroup_arr1024_int Workgroup
        %first = OpAccessChain %ptr_Workgroup_int %tile %int_0
        %value = OpLoad %int %first",
    );
    let program = Program::new(&Binary::parse(&source.words).unwrap(), &Setup::default()).unwrap();
    let cause = |max_memory| {
        let mut interpreter = Interpreter { max_memory, ..Interpreter::default() };
        interpreter.execute(&program, &Job::default()).err().map(|stop| stop.cause)
    };
    assert_eq!([50_000, 1_000_000].map(cause), [Some(Cause::MemoryLimit), None]);
}

/// Stands in for a driver: it gives the module's largest constant as the result.
struct Echo;

impl Executor for Echo {
    fn execute(&mut self, program: &Program, _: &Job) -> Result<Outcome, RunError> {
        let binary = Binary::parse(program.words()).unwrap();
        let value =
            binary.preamble().filter(|inst| inst.op() == Op::Constant).map(|inst| inst.operands()[0]).max();
        let result =
            (program.interface().resources[0].key, Contents::exact(value.unwrap().to_le_bytes().into()));
        Ok(Outcome { resources: [result].into(), ..Outcome::default() })
    }
}

#[test]
fn a_device_compares_what_the_interpreter_cannot_run() {
    let module = |value: u32| {
        Source::new(&format!("OpReorderThreadWithHintNV %uint_3 %uint_2\nOpStore %out_int %int_{value}"))
            .words
    };
    let (first, second) = (module(700), module(800));
    let [first, second] = [&first, &second].map(|words| Binary::parse(words).unwrap());
    let reference = Reference::new(&first, &Settings::default()).unwrap();
    assert!(matches!(reference.check(&first), Verdict::Unknown(reason) if reason.code() == "unsupported"));
    assert!(
        matches!(reference.check_on(&first, Some(&mut Echo)), Verdict::Same(agreement) if agreement.unmeasured > 0)
    );
    assert!(matches!(reference.check_on(&second, Some(&mut Echo)), Verdict::Different(_)));

    let job = JobFile::parse("version = 2\nsize = [7, 3]", Default::default()).unwrap();
    let jobs = vec![job.given(&first, None, &Setup::default()).unwrap()];
    let reference = Reference::new(&first, &Settings { jobs, ..Settings::default() }).unwrap();
    assert!(matches!(reference.check(&first), Verdict::Unknown(reason) if reason.code() == "unsupported"));
    assert!(
        matches!(reference.check_on(&second, Some(&mut Echo)), Verdict::Different(witness) if witness.job.size == [7, 3, 1])
    );
}

#[test]
fn a_buffer_that_only_a_link_leads_to_is_compared() {
    let words = [7, 8].map(|value| {
        let text = format!(
            "; STAGE: GLCompute
            OpCapability Shader
            OpMemoryModel PhysicalStorageBuffer64 GLSL450
            %low = OpLoad %int %p0
            %high = OpLoad %int %p1
            %address = OpCompositeConstruct %v2int %low %high
            %pointer = OpBitcast %ptr_PhysicalStorageBuffer_int %address
            OpStore %pointer %int_{value} Aligned 4"
        );
        Source::new(&text).words
    });
    let programs =
        words.map(|words| Program::new(&Binary::parse(&words).unwrap(), &Setup::default()).unwrap());
    let text = "version = 2
        inputs.'buffer 0.0' = { values = [0, 0], links = { 0 = 'addressed 5' } }
        inputs.'addressed 0'.hex = '00000000'
        inputs.'addressed 5'.hex = '00000000'";
    let interfaces = programs.each_ref().map(Program::interface);
    let job = JobFile::parse(text, Default::default()).unwrap().job(interfaces[0]).unwrap();
    let outcomes = programs.each_ref().map(|program| Interpreter::default().execute(program, &job).unwrap());
    let difference = compare::outcomes(&job, interfaces, outcomes.each_ref(), Default::default()).unwrap();
    assert_eq!(difference.to_string(), "byte 0 of addressed 5 is 7 in the first, and 8 in the second");
}
