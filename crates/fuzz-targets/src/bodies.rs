//! The bodies of the fuzz targets, which do all that the commands would. `None` means that the input was refused.

use std::sync::LazyLock;

use spirel_check::validated::{self, OptimizeError};
use spirel_core::binary::{Binary, words_from_bytes};
use spirel_core::text::{self, AssembleOptions, DisassembleOptions, Input};
use spirel_core::{Location, Result, TargetEnv};
use spirel_fuzz::StepsFile;
use spirel_needs::report::{ModuleReport, Report};
use spirel_needs::vulkan::{Profile, ProfileFile};
use spirel_opt::{Level, Pass};
use spirel_reflect::Language;
use spirel_rules::{Natives, RuleSet, TreeFormat, check};
use spirel_run::generate::Generator;
use spirel_run::job::file::JobFile;
use spirel_run::{Executor, Interpreter, Job, Outcome, Program, Setup, report};

use crate::seeds::{ORIGINAL, PROGRAMS};

/// Checks that an error's location lies within the text, as the command shows an excerpt.
fn located<T>(result: Result<T>, text: &[u8]) -> Option<T> {
    if let Err(error) = &result
        && let Location::Text(range) = error.location()
    {
        assert!(text.get(range.clone()).is_some(), "`{error}` lies outside the text");
    }
    result.ok()
}

/// The header's generator word means nothing to Spirel, so it can carry the choices that flags would make.
fn choice(binary: &Binary<'_>, bit: u32) -> bool {
    binary.header().generator >> bit & 1 == 1
}

fn rules_for(binary: &Binary<'_>) -> spirel_val::Options {
    let env = if choice(binary, 0) { "vulkan1.4".parse().unwrap() } else { TargetEnv::default() };
    spirel_val::Options::new(env)
}

fn needs(binary: &Binary<'_>, profile: Option<&Profile>) -> Option<()> {
    let env = rules_for(binary).target_env;
    let target = spirel_needs::Target::new(env);
    let module = ModuleReport::new("a.spv", binary, &target, profile, spirel_val::layout_demands).ok()?;
    let report = Report::new(vec![module], Some(env));
    assert!(!report.to_string().is_empty() && !report.to_json().is_empty());
    Some(())
}

/// Checks that a reflection can be written in every form, and merged with itself.
fn reflect(binary: &Binary<'_>) -> Option<()> {
    let reflection = spirel_reflect::reflect(binary, |_| true).ok()?;
    let source = reflection.emit(if choice(binary, 1) { Language::C } else { Language::Rust }, "");
    assert!(source.is_ascii() && !reflection.to_string().is_empty() && !reflection.to_json().is_empty());
    spirel_reflect::merge(vec![("a", reflection.clone()), ("b", reflection)]).ok().map(drop)
}

/// Runs every tool that reads an unvalidated binary.
pub fn binary(input: &[u8]) -> Option<()> {
    let input = Input::new(input.into());
    let words = located(input.binary(), input.bytes())??;
    let binary = Binary::parse(&words).ok()?;
    let options = DisassembleOptions {
        raw_id: choice(&binary, 1),
        nested_indent: choice(&binary, 2),
        reorder_blocks: choice(&binary, 3),
        comment: choice(&binary, 4),
        handle_unknown_opcodes: choice(&binary, 5),
        ..DisassembleOptions::default()
    };
    _ = spirel_val::validate(&words, &rules_for(&binary));
    _ = needs(&binary, None);
    _ = reflect(&binary);
    text::disassemble_bytes(&binary, &options).ok().map(drop)
}

pub fn assembly(input: &[u8]) -> Option<()> {
    let options = AssembleOptions { preserve_numeric_ids: input.len() % 2 == 1, ..Default::default() };
    let input = Input::new(input.into());
    _ = located(input.binary(), input.bytes());
    _ = text::declared_env(input.bytes());
    let (words, map) = located(text::assemble_mapped(input.bytes(), &options), input.bytes())?;
    let shown =
        Binary::parse(&words).and_then(|binary| text::disassemble_bytes(&binary, &Default::default()));
    located(shown.map_err(|error| map.relocate(error)), input.bytes()).map(drop)
}

pub fn llvm_text(input: &[u8]) -> Option<()> {
    let level = (input.len() % 4 == 1).then_some(Level::Speed);
    let result = spirel_llvm::compile(input, &spirel_llvm::Options { level, ..Default::default() }, &mut ());
    located(result, text::decode(input).unwrap_or_default().as_bytes()).map(drop)
}

pub use llvm_text as bitcode;

pub fn rules(input: &[u8]) -> Option<()> {
    let text = text::decode(input).ok()?;
    let rules = located(spirel_rules::parse(&text, &Natives::default()), text.as_bytes())?;
    let set = RuleSet::compile(&rules);
    _ = (set.tree(TreeFormat::Text), set.tree(TreeFormat::Dot), check::lint(&rules, None));
    let options = spirel_opt::Options { rules: Some(set.into()), ..Default::default() };
    spirel_opt::optimize(&Binary::parse(ORIGINAL.words()).unwrap(), &options, &mut ()).ok().map(drop)
}

fn execute(program: &Program, job: &Job, tracks: bool) -> Option<Outcome> {
    let mut interpreter = Interpreter {
        subgroup_size: 4,
        max_steps: 5_000,
        max_memory: 1 << 20,
        tracks_rounding: tracks,
        narrows_steps: tracks,
        tracks_races: tracks,
        ..Interpreter::default()
    };
    let outcome = interpreter.execute(program, job).ok()?;
    let interface = program.interface();
    let report = report::Report { interface, job, outcome: &outcome, counts: None, with_outputs: true };
    _ = (report.text(), report.json());
    Some(outcome)
}

pub fn jobs(input: &[u8]) -> Option<()> {
    // A job names files, and a damaged one must not reach any. These characters could leave the folder.
    let text = str::from_utf8(input).ok().filter(|text| !text.contains(['/', '\\']))?;
    let file = located(JobFile::parse(text, Default::default()), input)?;
    let run = |program: &Program| {
        let interface = program.interface();
        file.constants().for_each(|given| _ = interface.constant(&given));
        let mut job = file.job(interface).ok()?;
        _ = job.check(interface);
        // A job may ask for a gigabyte, which is slow but no fault.
        if job.resources.values().any(|data| data.bytes().len() > 1 << 16) {
            return None;
        }
        Generator::new(0).complete(program, &mut job);
        file.unmet(interface, &job, &execute(program, &job, false)?).ok()
    };
    (PROGRAMS.iter().filter_map(run).count() > 0).then_some(())
}

pub fn steps(input: &[u8]) -> Option<()> {
    let file = StepsFile::parse(input).ok()?;
    let mut original = crate::seeds::original();
    original.adopt(&file).ok()?;
    original.replay(&file.steps).ok().map(drop)
}

pub fn profiles(input: &[u8]) -> Option<()> {
    static MODULE: LazyLock<Vec<u32>> = LazyLock::new(crate::seeds::demanding_module);
    let file = located(ProfileFile::parse(input), input)?;
    let profile = Profile::new(&file, &[], Some("large")).or_else(|_| Profile::new(&file, &[], None)).ok()?;
    needs(&Binary::parse(&MODULE).unwrap(), Some(&profile))
}

/// Checks that optimising a valid module gives a valid one.
pub fn optimize(input: &[u8]) -> Option<()> {
    let words = words_from_bytes(input).ok()?;
    let binary = Binary::parse(&words).ok()?;
    let rules = rules_for(&binary);
    let options = spirel_opt::Options {
        passes: vec![if choice(&binary, 1) { Level::Size } else { Level::Speed }.into()],
        target_env: rules.target_env,
        preserve_interface: choice(&binary, 2),
        strict_float: choice(&binary, 3),
        fast_math: choice(&binary, 4) && !choice(&binary, 3),
        ..Default::default()
    };
    match validated::optimize(&binary, &options, &rules, &mut ()) {
        Ok(_) => Some(()),
        Err(OptimizeError::Input(_)) => None,
        Err(OptimizeError::Output(_, errors)) => panic!("the result is not valid: {}", errors[0]),
    }
}

/// Runs passes and the linker with validation off, as the clients of the C libraries do.
pub fn unvalidated(input: &[u8]) -> Option<()> {
    const ARGUMENTS: [&str; 5] = ["", "2", "0:1", "0", "add"];
    static PASSES: LazyLock<Vec<Pass>> = LazyLock::new(|| {
        let rows = spirel_opt::FAMILIES.iter().flat_map(|family| family.flags);
        let passes = rows.filter_map(|row| ARGUMENTS.iter().find_map(|argument| row.parse(argument).ok()));
        passes.filter(|pass| pass.next_stage_file().is_none()).collect()
    });
    let words = words_from_bytes(input).ok()?;
    let source = spirel::Source::from_words("damaged", words.to_vec());
    _ = (spirel::inspect::lint(&source), spirel::inspect::origin(&words));
    _ = spirel::parse::Parsed::new(&words).ok()?.instructions().count();
    let linker = spirel::Linker::new().skip_validation(true).create_library(true).allow_partial_linkage(true);
    _ = linker.link(&[("damaged", &words)]);

    let optimize = |passes: &[Pass]| {
        let mut options = spirel::OptimizeOptions::default();
        (options.passes, options.skip_validation) = (passes.into(), true);
        spirel::Optimizer::with_options(options, ()).ok()?.optimize(&words).ok().map(drop)
    };
    optimize(&[Pass::CompactIds])?;
    let start = words.iter().fold(0, |sum: u32, &word| sum.wrapping_add(word)) as usize;
    for pass in PASSES.iter().skip(start % 8).step_by(8) {
        optimize(std::slice::from_ref(pass));
    }
    optimize(&[Level::Speed.into()]).and(optimize(&[
        Pass::LegalizeHlsl,
        Pass::CompactIds,
        Pass::TrimCapabilities,
    ]))
}

pub fn run(input: &[u8]) -> Option<()> {
    let words = words_from_bytes(input).ok()?;
    spirel_val::validate(&words, &spirel_val::Options::default()).ok()?;
    let binary = Binary::parse(&words).ok()?;
    let program = Program::new(&binary, &Setup::default()).ok()?;
    let job = Generator::new(binary.header().generator.into()).job(&program);
    execute(&program, &job, choice(&binary, 1)).map(drop)
}
