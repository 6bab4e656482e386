//! Compares the verdicts of `spirel val` and spirv-val, on modules and on mutants of them.
//!
//! A mutant differs from its module in one word or one instruction. Each disagreement goes to standard error,
//! and the figures to standard output.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::binary::{Binary, Header, words_from_bytes};

use crate::bench::corpus::{self, Module, Selection};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// How many mutants to make of each module.
    #[arg(long, value_name = "COUNT", default_value_t = 4)]
    mutants: usize,
    /// Decides the mutants.
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Copy each module on which the two disagree into this folder.
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// The `spirel` to compare [default: build the release binary]
    #[arg(long, value_name = "PATH")]
    tool: Option<PathBuf>,
}

/// Of the modules that spirv-val accepts, rejects, and rejects with a VUID: how many agree, and of how many.
#[derive(Default)]
struct Tally([(usize, usize); 3]);

impl Tally {
    /// Counts one pair of verdicts, and says whether they agree.
    fn add(&mut self, peer: &Output, ours: &Output) -> bool {
        let mut count = |row: usize, agrees: bool| {
            self.0[row] = (self.0[row].0 + usize::from(agrees), self.0[row].1 + 1);
            agrees
        };
        let (theirs, mine) = (String::from_utf8_lossy(&peer.stderr), String::from_utf8_lossy(&ours.stderr));
        match peer.status.code() {
            Some(0) => count(0, ours.status.success()),
            Some(_) if !count(1, ours.status.code() == Some(1)) => false,
            Some(_) => {
                if let Some(vuid) = theirs.split(['[', ']']).find(|part| part.starts_with("VUID-")) {
                    count(2, mine.contains(vuid));
                }
                true
            }
            // A peer that crashes has no verdict.
            None => true,
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let tool = args.tool.clone().map_or_else(crate::bench::build, Ok)?;
    let (scratch, mut rng) = (tempfile::tempdir()?, Xoshiro256PlusPlus::seed_from_u64(args.seed));
    let (mut originals, mut mutants, mut differences) = (Tally::default(), Tally::default(), 0);
    for module in corpus::find(&args.selection)? {
        let mut compare = |tally: &mut Tally, path: &Path, name: String| -> Result<()> {
            let peer = judge(&mut Command::new("spirv-val"), &module, path)?;
            let ours = judge(Command::new(&tool).args(["val", "--message-format=short"]), &module, path)?;
            if !tally.add(&peer, &ours) {
                differences += 1;
                let [peer, ours] = [peer, ours].map(|it| {
                    String::from_utf8_lossy(&it.stderr).lines().next().unwrap_or("valid").to_owned()
                });
                eprintln!("{name}\n  spirv-val: {peer}\n  spirel:    {ours}");
                if let Some(folder) = &args.keep {
                    fs::create_dir_all(folder)?;
                    fs::copy(path, folder.join(name.replace(['/', '\\'], "_")))?;
                }
            }
            Ok(())
        };
        compare(&mut originals, &module.path, module.name.clone())?;
        let bytes = fs::read(&module.path)?;
        let Ok(words) = words_from_bytes(&bytes) else { continue };
        let Some(binary) = Binary::parse(&words).ok().filter(|binary| binary.insts().len() > 1) else {
            continue;
        };
        for number in 0..args.mutants {
            let path = scratch.path().join("mutant.spv");
            fs::write(
                &path,
                mutate(&binary, &mut rng).iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<u8>>(),
            )?;
            compare(&mut mutants, &path, format!("{}.{number}.spv", module.name))?;
        }
    }
    println!("| Agreement on | Accepted | Rejected | Same VUID |\n|---|---|---|---|");
    for (name, Tally(rows)) in [("Modules", originals), ("Mutants", mutants)] {
        println!("| {name} | {} |", rows.map(|(agreed, all)| format!("{agreed} of {all}")).join(" | "));
    }
    ensure!(differences == 0, "{differences} verdicts differ");
    Ok(())
}

fn judge(command: &mut Command, module: &Module, path: &Path) -> Result<Output> {
    let output = command.args(module.validator_flags()).arg(path).output();
    output.with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Deletes an instruction, swaps two, or changes one word.
fn mutate(binary: &Binary<'_>, rng: &mut impl RngCore) -> Vec<u32> {
    let mut below = |limit: usize| rng.next_u32() as usize % limit.max(1);
    let mut insts: Vec<Vec<u32>> = binary.insts().map(|inst| inst.words.to_vec()).collect();
    let at = below(insts.len() - 1);
    let spot = below(insts[at].len());
    match below(8) {
        0 => drop(insts.remove(at)),
        1 => insts.swap(at, at + 1),
        _ if spot == 0 => insts[at][0] ^= 1 + below(3) as u32,
        2 | 3 => insts[at][spot] = below(binary.header().bound as usize) as u32,
        4 | 5 => insts[at][spot] = below(16) as u32,
        _ => insts[at][spot] ^= 1,
    }
    [&binary.words()[..Header::LEN], &insts.concat()].concat()
}
