//! Runs the case files of `tests/pipelines/`. A source is several short ones, each of which starts with `; MODULE name`.
//!
//! The request `check` asks for the errors and warnings. `optimize` also shows each result, and what `--verify` says; it
//! may be followed by `fewest` and `strict`. `replace A B` verifies the pipeline against itself with the text A replaced
//! by B. Any request takes `entry=NAME`.

use spirel_check::pipeline::verify;
use spirel_core::binary::Binary;
use spirel_opt::cross_stage::{Goal, Pipeline};
use spirel_opt::{Level, Options};
use spirel_run::compare::Tolerance;
use spirel_run::equiv::Settings;
use spirel_testing::source::Source;
use spirel_testing::{cases, peer};

fn main() {
    cases::run("tests/pipelines", answer)
}

fn sources(text: &str) -> (Vec<&str>, Vec<Source>) {
    let modules = text.split("; MODULE ").skip(1).map(|module| module.split_once('\n').unwrap());
    modules.map(|(name, short)| (name, Source::new(short))).unzip()
}

fn parse<'a>(modules: impl IntoIterator<Item = &'a Vec<u32>>) -> Vec<Binary<'a>> {
    modules.into_iter().map(|words| Binary::parse(words).unwrap()).collect()
}

fn answer(text: &str, request: &str) -> String {
    let ((names, given), words) = (sources(text), Vec::from_iter(request.split(' ')));
    given.iter().for_each(|source| peer::assert_valid(&source.words, source.env, &source.text));
    let entries: Vec<String> =
        words.iter().filter_map(|word| word.strip_prefix("entry=")).map(Into::into).collect();
    let before = parse(given.iter().map(|source| &source.words));
    let (mut pipeline, mut warnings) =
        match Pipeline::new(&Vec::from_iter(names.iter().copied().zip(&before)), &entries) {
            Ok(checked) => checked,
            Err(errors) => return errors.iter().map(|error| cases::show_error("", error)).collect(),
        };
    let (mut out, strict_float) = (String::new(), words.contains(&"strict"));
    let results = match words[..] {
        ["check", ..] => Vec::new(),
        ["replace", old, new] => {
            sources(&text.replace(old, new)).1.into_iter().map(|source| source.words).collect()
        }
        _ => {
            let goal = Goal { level: Level::Speed, fewest_locations: words.contains(&"fewest") };
            warnings.extend(
                pipeline.optimize(goal, &Options { strict_float, ..Options::default() }, &mut ()).unwrap(),
            );
            assert_eq!(pipeline.first_mismatch(), None);
            let results = pipeline.emit(u32::MAX).unwrap();
            for ((name, source), words) in names.iter().zip(&given).zip(&results) {
                peer::assert_valid(words, source.env, &source.show_with_globals(words));
                out += &format!("; {name}\n{}", source.show_with_globals(words));
            }
            results
        }
    };
    out.extend(warnings.iter().map(|warning| format!("warning: {warning}\n")));
    if results.is_empty() {
        return out + "they fit\n";
    }
    let tolerance = if strict_float { Tolerance::Exact } else { Tolerance::Rounding };
    out + &match verify(
        pipeline.stages(),
        &before,
        &parse(&results),
        &Settings { tolerance, ..Settings::default() },
    ) {
        Ok(_) => "verified\n".into(),
        Err(error) => {
            assert!(words[0] == "replace" || error.code() == "unverifiable", "{error}");
            format!("error[{}]: {}\n", error.code(), error.message())
        }
    }
}
