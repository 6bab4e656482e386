//! Times reflection in process beside validation, and compiles the source that it emits.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use spirel_core::binary::{Binary, words_from_bytes};
use spirel_reflect::{Language, Reflection};

use super::corpus::{self, Module, Selection};
use super::specialize::{least, time};

pub fn run(selection: &Selection) -> Result<()> {
    let (mut seconds, mut reflections) = (Vec::new(), Vec::new());
    for module in corpus::find(selection)? {
        let words = words_from_bytes(&fs::read(&module.path)?)?.into_owned();
        let reflect = || Ok(spirel_reflect::reflect(&Binary::parse(&words)?, |_| true)?);
        let rules = rules(&module)?;
        let validate = || spirel_val::validate(&words, &rules).map_err(|errors| anyhow!("{}", errors[0]));
        reflections.push(reflect().with_context(|| module.name.clone())?);
        match least(|| time(validate)) {
            Ok(validating) => seconds.push((least(|| time(reflect))?, validating, module.name)),
            Err(error) => eprintln!("{}: not timed, as it is invalid: {error}", module.name),
        }
    }
    seconds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    let (worst, median) = (seconds.last().context("no module is valid")?, &seconds[seconds.len() / 2]);
    let (reflecting, validating) = seconds.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    println!(
        "{} modules: reflecting {:.1} ms, validating {:.1} ms",
        seconds.len(),
        reflecting * 1e3,
        validating * 1e3
    );
    println!(
        "The ratio is {:.2} in the median, and at most {:.2}, for {}",
        median.0 / median.1,
        worst.0 / worst.1,
        worst.2
    );
    compile(&reflections)
}

fn rules(module: &Module) -> Result<spirel_val::Options> {
    let has = |flag: &str| module.val_flags.iter().any(|given| given == flag);
    Ok(spirel_val::Options {
        before_hlsl_legalization: has("--before-hlsl-legalization"),
        scalar_block_layout: has("--scalar-block-layout"),
        ..spirel_val::Options::new(module.env.parse()?)
    })
}

/// Each language gets one file, in which prefixes keep the modules apart.
fn compile(reflections: &[Reflection]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let source = |language| -> Vec<String> {
        reflections.iter().enumerate().map(|(at, it)| it.emit(language, &format!("m{at}"))).collect()
    };
    let headers = source(Language::C);
    fs::write(folder.path().join("all.h"), headers.concat().replace("#pragma once", ""))?;
    fs::write(folder.path().join("all.rs"), source(Language::Rust).concat())?;
    for command in [
        "cc -xc -std=c11 -fsyntax-only -Wall -Wextra -pedantic -Werror all.h",
        "c++ -xc++ -std=c++11 -fsyntax-only -Wall -Wextra -pedantic -Werror all.h",
        "rustc --edition=2024 --crate-type=lib --emit=metadata -Dwarnings all.rs",
    ] {
        succeed(command, folder.path())?;
    }
    let checks: Vec<usize> = headers.iter().map(|header| header.matches("static_assert(").count()).collect();
    let (with_checks, total) =
        (checks.iter().filter(|&&count| count > 0).count(), checks.iter().sum::<usize>());
    println!(
        "The source of {} modules compiles as C, C++ and Rust; {with_checks} have checks, {total} in all",
        checks.len()
    );
    Ok(())
}

fn succeed(command: &str, folder: &Path) -> Result<()> {
    let (program, args) = command.split_once(' ').unwrap_or((command, ""));
    let status = Command::new(program).args(args.split(' ')).current_dir(folder).status();
    ensure!(status.with_context(|| format!("cannot start {program}"))?.success(), "`{command}` failed");
    Ok(())
}
