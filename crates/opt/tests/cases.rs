//! Runs the case files of `tests/cases/`, whose sources are short ones: see [`spirel_testing::source`].
//!
//! A request holds flags of `spirel opt`. Its answer is the optimised code, or `unchanged`, and then the
//! optimiser's warnings and remarks. The word `globals` adds the entry points and declarations, and the word
//! `refused` asks for the error. Lines that start with `; NEXT: ` are the source of the next stage, and those with
//! `; OTHER: ` of a second.
//!
//! Every case must also pass `checks`, which cannot be blessed away.

mod checks;

use spirel_core::binary::Binary;
use spirel_opt::{NextStage, Optimized, Options};
use spirel_rules::{Natives, RuleSet, parse};
use spirel_testing::cases;
use spirel_testing::source::Source;

fn main() {
    cases::run("tests/cases", answer)
}

fn answer(short: &str, request: &str) -> String {
    let source = Source::new(short);
    let mut options = Options { target_env: source.env, ..Options::default() };
    let rules: Vec<&str> = short.lines().filter_map(|line| line.strip_prefix("; RULE: ")).collect();
    if !rules.is_empty() {
        options.rules =
            Some(RuleSet::compile(&parse(&rules.join("\n"), &Natives::default()).unwrap()).into());
    }
    for (name, prefix) in [("next", "; NEXT: "), ("other", "; OTHER: ")] {
        let lines: Vec<&str> = short.lines().filter_map(|line| line.strip_prefix(prefix)).collect();
        if !lines.is_empty() {
            let words = Source::new(&lines.join("\n")).words.into();
            options.next_stages.push(NextStage { name: name.into(), words });
        }
    }
    let mut show: fn(&Source, &[u32]) -> String = Source::show;
    for flag in request.split_whitespace() {
        match flag {
            "--preserve-bindings" => options.preserve_bindings = true,
            "--preserve-interface" => options.preserve_interface = true,
            "--preserve-spec-constants" => options.preserve_spec_constants = true,
            "--strict-float" => options.strict_float = true,
            "--fast-math" => options.fast_math = true,
            "--skip-validation" => options.trust_input = true,
            "rules-alone" | "refused" => {}
            "globals" => show = Source::show_with_globals,
            _ => options.passes.push(flag.parse().unwrap()),
        }
    }

    if request.ends_with("refused") {
        let error =
            spirel_opt::optimize(&Binary::parse(&source.words).unwrap(), &options, &mut ()).unwrap_err();
        return source.with_names(&cases::show_error("", &error));
    }
    let Optimized { words, stats } = checks::optimize_checked(short, &source, &options);
    let mut out = show(&source, &words);
    if out == show(&source, &source.words) {
        out = "unchanged\n".into();
    }
    out.extend(stats.live_inputs.map(|live| format!("live: {live}\n")));
    for (label, sentences) in [("warning", stats.warnings), ("remark", stats.remarks)] {
        out.extend(sentences.iter().map(|sentence| format!("{label}: {}\n", source.with_names(sentence))));
    }
    out
}
