//! Runs each flag that keeps behaviour on each module of a corpus, alone, and tests the result as `equiv` does.
//!
//! The original's jobs are found once for all flags. A result that equals the input or an earlier one is not run.

use std::collections::{BTreeMap, HashMap};
use std::fs;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use spirel_core::binary::{Binary, words_from_bytes};
use spirel_opt::{Argument, Behavior, FAMILIES, Options, Pass, optimize};
use spirel_run::equiv::{Reference, Settings, Verdict};

use crate::bench::Selection;
use crate::bench::corpus::{self, Module};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Try only this flag. It may be repeated.
    #[arg(long, allow_hyphen_values = true)]
    flag: Vec<Pass>,
    /// Run this flag on each module first, and test the others on its result.
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    after: Vec<Pass>,
}

#[derive(Clone, Copy)]
enum Outcome {
    Unchanged,
    Refused,
    Untestable,
    Same,
    Different,
}

/// Every pass that keeps behaviour. Of those that need an argument, only the loop passes have one that suits all
/// modules, and half precision changes results within its own bounds.
fn all_passes() -> Result<Vec<Pass>> {
    let rows = FAMILIES.iter().flat_map(|family| family.flags);
    let bare = rows.filter(|row| !matches!(row.argument, Argument::Required(_))).map(|row| row.parse(""));
    let mut passes = bare.collect::<Result<Vec<_>, _>>()?;
    passes.retain(|pass| {
        matches!(pass.info().behavior, Behavior::Kept | Behavior::KeptForDefaults)
            && !matches!(pass, Pass::ConvertRelaxedToHalf(_) | Pass::RelaxFloatOps)
    });
    passes.extend([
        Pass::LoopUnrollPartial(2.try_into()?),
        Pass::LoopFission(4.try_into()?),
        Pass::LoopFusion(64.try_into()?),
    ]);
    Ok(passes)
}

/// What each of `passes` does to a module.
fn try_module(module: &Module, first: &[Pass], passes: &[Pass]) -> Result<Vec<Outcome>> {
    let (bytes, target_env) = (fs::read(&module.path)?, module.env.parse()?);
    let run = |binary: &Binary<'_>, passes: &[Pass]| {
        let options = Options { passes: passes.into(), target_env, ..Options::default() };
        optimize(binary, &options, &mut ()).map(|optimized| optimized.words)
    };
    let Ok(words) = run(&Binary::parse(&words_from_bytes(&bytes)?)?, first) else {
        return Ok(vec![Outcome::Refused; passes.len()]);
    };
    let original = Binary::parse(&words)?;
    let (mut references, mut known) = (HashMap::new(), HashMap::from([(words.clone(), Outcome::Unchanged)]));
    let mut try_pass = |pass: &Pass| {
        let Ok(result) = run(&original, std::slice::from_ref(pass)) else { return Ok(Outcome::Refused) };
        if let Some(&outcome) = known.get(&result) {
            return Ok(outcome);
        }
        let usual = Settings::default();
        let variations = if pass.info().behavior == Behavior::Kept { usual.variations } else { 0 };
        let reference = references
            .entry(variations)
            .or_insert_with(|| Reference::new(&original, &Settings { variations, ..usual }));
        let variant = Binary::parse(&result)?;
        let outcome = match reference.as_ref().map(|reference| reference.check(&variant)) {
            Ok(Verdict::Same(_)) => Outcome::Same,
            Ok(Verdict::Different(witness)) => {
                eprintln!("{} differs after {pass}: {}", module.name, witness.difference);
                Outcome::Different
            }
            Ok(Verdict::Unknown(_)) | Err(_) => Outcome::Untestable,
        };
        known.insert(result, outcome);
        Ok(outcome)
    };
    passes.iter().map(&mut try_pass).collect()
}

pub fn run(args: Args) -> Result<()> {
    let passes = if args.flag.is_empty() { all_passes()? } else { args.flag };
    let modules = corpus::find(&args.selection)?;
    let outcomes: Vec<Vec<Outcome>> =
        modules.par_iter().map(|module| try_module(module, &args.after, &passes)).collect::<Result<_>>()?;

    const ALL: &str = "all";
    let mut counts = BTreeMap::<String, [usize; 5]>::new();
    for (pass, &outcome) in outcomes.iter().flat_map(|outcomes| passes.iter().zip(outcomes)) {
        for row in [format!("`{pass}`"), ALL.into()] {
            counts.entry(row).or_default()[outcome as usize] += 1;
        }
    }
    println!("{} flags on {} modules\n", passes.len(), modules.len());
    println!("| Flag | Unchanged | Refused | Untestable | Same | Different |\n|---|--:|--:|--:|--:|--:|");
    for (flag, counts) in &counts {
        println!("| {flag} | {} |", counts.map(|count| count.to_string()).join(" | "));
    }
    ensure!(counts[ALL][Outcome::Different as usize] == 0, "a pass changed what a module does");
    Ok(())
}
