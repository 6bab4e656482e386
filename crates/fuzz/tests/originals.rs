//! Generated originals are valid, run cleanly, and so can show a miscompile.

#[path = "../../device/tests/support/lavapipe.rs"]
mod lavapipe;

use spirel_core::binary::{Binary, Inst, first_word};
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_core::target::Api;
use spirel_core::view::View;
use spirel_device::Audit;
use spirel_fuzz::originals::{Generated, generate};
use spirel_fuzz::{Donors, Original};
use spirel_opt::{Options, optimize};
use spirel_run::compare::{self, Tolerance};
use spirel_run::equiv::{Effort, Reference, Settings, Verdict};
use spirel_run::generate::Generator;
use spirel_run::{Executor, Job, Program, Setup, Stage};
use spirel_testing::peer;

#[test]
fn every_stage_and_theme_survives_mutation_and_optimisation() {
    for number in 0..44 {
        let Generated { name, words } = generate(number);
        let binary = Binary::parse(&words).unwrap();
        let original =
            Original::new(&binary, None).unwrap_or_else(|error| panic!("{number}.{name}: {error}"));
        let target_env = original.rules().target_env;
        assert_eq!(
            target_env.api,
            if name == "kernel" { Api::OpenCl } else { Api::Vulkan },
            "{number}.{name}"
        );
        peer::assert_valid(&words, if name == "kernel" { Default::default() } else { target_env }, &name);

        let effort = Effort { jobs: 3, attempts: 20, ..Effort::default() };
        let settings = Settings { effort, least_share: 0.0, ..Settings::default() };
        let reference = Reference::new(&binary, &settings).unwrap();
        let variant = original.mutate(number, 40, &Donors::default()).unwrap().words;
        let options = Options { passes: vec!["-O".parse().unwrap()], target_env, ..Options::default() };
        let optimized = optimize(&Binary::parse(&variant).unwrap(), &options, &mut ()).unwrap().words;
        for words in [variant, optimized] {
            let verdict = reference.check(&Binary::parse(&words).unwrap());
            let needs_robust_jobs =
                name.starts_with("out-of-bounds") && matches!(verdict, Verdict::Unknown(_));
            assert!(needs_robust_jobs || matches!(verdict, Verdict::Same(_)), "{number}.{name}: {verdict:?}");
        }
    }
}

/// The originals index past a physical array into its neighbour, and lavapipe assumes that nothing does. This takes the
/// number of the member, which is small enough, as the index too.
fn within_physical_arrays(words: &[u32]) -> Vec<u32> {
    let (binary, mut changed) = (Binary::parse(words).unwrap(), words.to_vec());
    let view = View::new(&binary);
    for inst in binary.insts().filter(|inst| inst.op() == Op::AccessChain) {
        if let &[_, _, id, _, member, _] = inst.words
            && view.pointer_of(id).unwrap().class == StorageClass::PhysicalStorageBuffer
        {
            changed[inst.offset as usize + 5] = member;
        }
    }
    changed
}

/// lavapipe forwards a store that robust access must drop, unless the buffer is `Volatile`.
fn with_volatile_buffers(words: &[u32]) -> Vec<u32> {
    let binary = Binary::parse(words).unwrap();
    let is_buffer =
        |inst: &Inst<'_>| inst.op() == Op::Variable && inst.operands()[0] == StorageClass::StorageBuffer.0;
    let decorate = |inst: Inst<'_>| [first_word(Op::Decorate, 3), inst.words[2], Decoration::Volatile.0];
    let added: Vec<u32> = binary.insts().filter(is_buffer).flat_map(decorate).collect();
    let at = binary.insts().find(|inst| inst.op() == Op::Decorate).unwrap().offset as usize;
    [&words[..at], &added, &words[at..]].concat()
}

/// The originals use what the interpreter models of each stage, so a driver is a second opinion on it.
#[test]
fn lavapipe_agrees_with_the_interpreter_on_the_originals() {
    let audit = Audit::default();
    let Some(mut device) = lavapipe::audited(&audit) else { return };
    let subgroup_size = device.description().subgroup_size.unwrap();
    let interpreter = Settings { subgroup_size, ..Settings::default() }.interpreter();
    for number in 0..44 {
        let Generated { name, words } = generate(number);
        let robust = name.starts_with("out-of-bounds");
        let words = if robust { with_volatile_buffers(&words) } else { within_physical_arrays(&words) };
        let program = Program::new(&Binary::parse(&words).unwrap(), &Setup::default()).unwrap();
        let (interface, mut generator, mut compared) = (program.interface(), Generator::new(number), 0);
        if interface.stage == Stage::Kernel {
            continue;
        }
        for _ in 0..4 {
            let job = Job { robust, ..generator.job(&program) };
            let Ok(expected) = interpreter.watch(&program, &job, &mut ()) else { continue };
            let actual =
                device.execute(&program, &job).unwrap_or_else(|error| panic!("{number}.{name}: {error}"));
            let outcomes = [&expected, &actual.with_error_of(&expected)];
            let difference = compare::outcomes(&job, [interface; 2], outcomes, Tolerance::FastMath);
            assert!(expected.tipped || difference.is_none(), "{number}.{name}: {difference:?}");
            compared += usize::from(!expected.tipped);
        }
        assert!(compared > 0, "{number}.{name}");
        assert_eq!(audit.complaints(), [""; 0], "{number}.{name}");
    }
}
