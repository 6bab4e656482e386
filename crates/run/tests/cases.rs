//! Runs the case files of `tests/cases/`, whose sources are short ones: see [`spirel_testing::source`].
//!
//! `run` takes the lines of a job file, with `;` between them, and generates what they leave out. Every job that
//! runs must also come back whole from a saved file, even to a module without names. `equiv OLD => NEW` compares the source with a copy in which
//! that text is replaced, `exact` does so bit for bit, and `fast` as `--fast-math` does. `why` is `equiv` with the difference spelt out.
//! Several replacements have `;` between them. `save` shows the job as it is saved, and `trace` follows its first invocation. `nan` and `inf` break on those.

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_run::compare::Tolerance;
use spirel_run::equiv::{Reference, Settings, Verdict};
use spirel_run::generate::Generator;
use spirel_run::job::file::JobFile;
use spirel_run::report::Report;
use spirel_run::{BreakOn, Cancel, Executor, Interpreter, Program, Setup};
use spirel_testing::cases;
use spirel_testing::source::Source;

fn main() {
    cases::run("tests/cases", |short, request| {
        let source = Source::new(short);
        let answer = match request.split_once(' ').unwrap_or((request, "")) {
            (verb @ ("run" | "save" | "trace" | "nan" | "inf"), lines) => run(&source, verb, lines),
            ("fast", changes) => equiv(short, changes, Tolerance::FastMath).map(in_a_word),
            ("equiv", changes) => equiv(short, changes, Tolerance::Rounding).map(in_a_word),
            ("why", changes) => {
                equiv(short, changes, Tolerance::Rounding).map(|it| it.unwrap_or("same".into()) + "\n")
            }
            ("exact", changes) => equiv(short, changes, Tolerance::Exact).map(in_a_word),
            _ => panic!("unknown request: {request}"),
        };
        source.with_names(&answer.unwrap_or_else(|error| format!("{}: {}\n", error.code(), error.message())))
    })
}

fn run(source: &Source, verb: &str, lines: &str) -> Result<String> {
    let file = JobFile::parse(&format!("version = 1\n{}", lines.replace(';', "\n")), Default::default())?;
    let program = Program::new(&Binary::parse(&source.words)?, &Setup::default())?;
    let interface = program.interface();
    let mut job = file.job(interface)?;
    Generator::new(0).complete(&program, &mut job);
    let subgroup_size = file.subgroup_size.unwrap_or(4);
    let break_on = BreakOn { nan: verb == "nan", infinity: verb == "inf" };
    let mut interpreter =
        Interpreter { subgroup_size, max_steps: 10_000, break_on, ..Interpreter::default() };
    if verb == "trace" {
        let mut rows = String::new();
        interpreter.trace(
            &program,
            &job,
            [0; 3],
            &mut |row| rows += &format!("{row}\n"),
            &Cancel::default(),
        )?;
        return Ok(rows);
    }
    let outcome = interpreter.execute(&program, &job)?;

    let saved = JobFile::text_of(interface, program.setup(), &job, subgroup_size);
    assert_eq!(JobFile::parse(&saved, Default::default())?.job(interface)?, job);
    let stripped = without_names(&source.words);
    let stripped = Program::new(&Binary::parse(&stripped)?, &Setup::default())?;
    assert_eq!(JobFile::parse(&saved, Default::default())?.job(stripped.interface())?, job);
    if verb == "save" {
        return Ok(saved.replace("\n\n", "\n"));
    }

    let mut text =
        Report { interface, job: &job, outcome: &outcome, counts: None, with_outputs: true }.text();
    let remarks = file
        .unmet(interface, &job, &outcome)?
        .into_iter()
        .chain(outcome.undefined.map(|error| error.message().into()));
    text.extend(remarks.map(|remark| remark + "\n"));
    Ok(text)
}

fn without_names(words: &[u32]) -> Vec<u32> {
    let binary = Binary::parse(words).unwrap();
    let kept = binary.insts().filter(|inst| !matches!(inst.op(), Op::Name | Op::MemberName));
    words[..5].iter().chain(kept.flat_map(|inst| inst.words)).copied().collect()
}

fn in_a_word(difference: Option<String>) -> String {
    if difference.is_some() { "different\n" } else { "same\n" }.into()
}

fn equiv(short: &str, changes: &str, tolerance: Tolerance) -> Result<Option<String>> {
    let changed = changes.split("; ").fold(short.to_owned(), |text, change| {
        let (old, new) = change.split_once(" => ").expect("a change has an arrow");
        assert!(text.contains(old), "the source has no `{old}`");
        text.replace(old, new)
    });
    let [first, second] = [short, &changed].map(|text| Source::new(text).words);
    let reference = Reference::new(
        &Binary::parse(&first)?,
        &Settings { tolerance, max_steps: 10_000, ..Settings::default() },
    )?;
    match reference.check(&Binary::parse(&second)?) {
        Verdict::Same(_) => Ok(None),
        Verdict::Different(witness) => Ok(Some(witness.difference)),
        Verdict::Unknown(reason) => Err(reason),
    }
}
