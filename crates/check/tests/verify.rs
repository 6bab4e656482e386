//! `--verify` passes the optimiser's own work, and blames a planted fault on its pass.

use spirel_check::verify::{self, Verified};
use spirel_core::binary::{Binary, first_word};
use spirel_core::grammar::Op;
use spirel_ir::Module;
use spirel_opt::{Observer, Options, Stage, optimize};
use spirel_run::equiv::Settings;
use spirel_testing::generate;
use spirel_testing::source::Source;

fn options() -> Options {
    Options { passes: vec!["-O".parse().unwrap()], ..Options::default() }
}

/// The module with each sum made a difference.
fn spoiled(words: &[u32]) -> Vec<u32> {
    let mut spoiled = words.to_vec();
    for inst in Binary::parse(words).unwrap().insts().filter(|inst| inst.op() == Op::IAdd) {
        spoiled[inst.offset as usize] = first_word(Op::ISub, inst.words.len());
    }
    spoiled
}

/// Shows the stages as they would be if the pass `simplify` had that fault.
struct Planted<'a> {
    observer: &'a mut dyn Observer,
    has_struck: bool,
}

impl Observer for Planted<'_> {
    fn after(&mut self, stage: Stage, module: &Module) {
        self.has_struck |= stage.name == "simplify" && stage.changed;
        if !self.has_struck {
            return self.observer.after(stage, module);
        }
        let words = spoiled(&module.emit(u32::MAX).unwrap());
        self.observer.after(
            Stage { function: None, ..stage },
            &Module::load(&Binary::parse(&words).unwrap()).unwrap(),
        );
    }
}

#[test]
fn a_planted_fault_is_blamed_on_its_pass() {
    let source =
        Source::new("%five = OpIMul %int %int_5 %int_1\n%sum = OpIAdd %int %x %five\nOpStore %out_int %sum");
    let input = Binary::parse(&source.words).unwrap();
    let output = spoiled(&optimize(&input, &options(), &mut ()).unwrap().words);
    let repeat = |observer: &mut dyn Observer| {
        optimize(&input, &options(), &mut Planted { observer, has_struck: false }).map(drop)
    };
    let error = verify::transformed(&input, &Settings::default(), &output, repeat).unwrap_err();
    assert_eq!(error.code(), "changed-behaviour");
    assert!(error.message().starts_with("the pass `simplify` changed what the module does"), "{error}");
}

#[test]
fn random_shaders_keep_their_behavior() {
    let is_tested = |&seed: &u64| {
        let source = Source::new(&generate::shader(seed));
        let input = Binary::parse(&source.words).unwrap();
        let output = optimize(&input, &options(), &mut ()).unwrap().words;
        let verified = verify::optimized(&input, &options(), &output, &Settings::default())
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        matches!(verified, Verified::Same(_))
    };
    let tested = (0..24).filter(is_tested).count();
    assert!(tested >= 12, "{tested}");
}
