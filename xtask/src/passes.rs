//! Runs each flag that keeps behaviour on each module of a corpus, alone, and tests the result as `equiv` does.
//!
//! The original's jobs are found once for all flags. A result that equals the input or an earlier one is not run.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use spirel_core::binary::{Binary, words_from_bytes};
use spirel_opt::{Argument, Behavior, FAMILIES, Options, Step, optimize};
use spirel_run::equiv::{Reference, Settings, Verdict};

use crate::bench::Selection;
use crate::bench::corpus::{self, Module};

/// `--retarget` has no argument that suits all modules, and half precision changes results within its own bounds.
const LEFT_OUT: [&str; 3] = ["--retarget", "--convert-relaxed-to-half", "--relax-float-ops"];
const ARGUMENTS: [(&str, &str); 3] =
    [("--loop-unroll-partial", "2"), ("--loop-fission", "4"), ("--loop-fusion", "64")];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Try only this flag. It may be repeated.
    #[arg(long, allow_hyphen_values = true)]
    flag: Vec<Step>,
    /// Run this flag on each module first, and test the others on its result.
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    after: Vec<Step>,
}

#[derive(Clone, Copy)]
enum Outcome {
    Unchanged,
    Refused,
    Untestable,
    Same,
    Different,
}

fn all_steps() -> Result<Vec<Step>> {
    let flags = FAMILIES.iter().flat_map(|family| family.flags).filter(|flag| {
        matches!(flag.behavior, Behavior::Kept | Behavior::KeptForDefaults) && !LEFT_OUT.contains(&flag.name)
    });
    let argument = |name| ARGUMENTS.iter().find(|row| row.0 == name).map_or("", |row| row.1);
    let steps = flags.map(|flag| match flag.argument {
        Argument::Required(..) => flag.step(argument(flag.name)),
        _ => flag.step(""),
    });
    Ok(steps.collect::<Result<_, _>>()?)
}

/// What each of `steps` does to a module.
fn try_module(module: &Module, first: &[Step], steps: &[Step]) -> Result<Vec<Outcome>> {
    let (bytes, target_env) = (fs::read(&module.path)?, module.env.parse()?);
    let run = |binary: &Binary<'_>, steps: &[Step]| {
        let options = Options { steps: steps.into(), target_env, ..Options::default() };
        optimize(binary, &options, &mut ()).map(|optimized| optimized.words)
    };
    let Ok(words) = run(&Binary::parse(&words_from_bytes(&bytes)?)?, first) else {
        return Ok(vec![Outcome::Refused; steps.len()]);
    };
    let original = Binary::parse(&words)?;
    let (mut references, mut known) = (HashMap::new(), HashMap::from([(words.clone(), Outcome::Unchanged)]));
    let mut try_step = |step: &Step| {
        let Ok(result) = run(&original, std::slice::from_ref(step)) else { return Ok(Outcome::Refused) };
        if let Some(&outcome) = known.get(&result) {
            return Ok(outcome);
        }
        let usual = Settings::default();
        let variations = if step.flag().behavior == Behavior::Kept { usual.variations } else { 0 };
        let reference = references
            .entry(variations)
            .or_insert_with(|| Reference::new(&original, &Settings { variations, ..usual }));
        let variant = Binary::parse(&result)?;
        let outcome = match reference.as_ref().map(|reference| reference.check(&variant)) {
            Ok(Verdict::Same(_)) => Outcome::Same,
            Ok(Verdict::Different(witness)) => {
                eprintln!("{} differs after {step:?}: {}", module.name, witness.difference);
                Outcome::Different
            }
            Ok(Verdict::Unknown(_)) | Err(_) => Outcome::Untestable,
        };
        known.insert(result, outcome);
        Ok(outcome)
    };
    steps.iter().map(&mut try_step).collect()
}

pub fn run(args: Args) -> Result<()> {
    let steps = if args.flag.is_empty() { all_steps()? } else { args.flag };
    let modules = corpus::find(&args.selection)?;
    let outcomes: Vec<Vec<Outcome>> =
        modules.par_iter().map(|module| try_module(module, &args.after, &steps)).collect::<Result<_>>()?;

    const ALL: &str = "all";
    let mut counts = BTreeMap::<String, [usize; 5]>::new();
    for (step, &outcome) in outcomes.iter().flat_map(|outcomes| steps.iter().zip(outcomes)) {
        for row in [format!("`{step:?}`"), ALL.into()] {
            counts.entry(row).or_default()[outcome as usize] += 1;
        }
    }
    println!("{} flags on {} modules\n", steps.len(), modules.len());
    println!("| Flag | Unchanged | Refused | Untestable | Same | Different |\n|---|--:|--:|--:|--:|--:|");
    for (flag, counts) in &counts {
        println!("| {flag} | {} |", counts.map(|count| count.to_string()).join(" | "));
    }
    ensure!(counts[ALL][Outcome::Different as usize] == 0, "a pass changed what a module does");
    Ok(())
}
