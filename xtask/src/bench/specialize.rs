//! Times specialising a shader in process, beside spirv-opt.
//!
//! Few large shaders of a corpus have specialisation constants. So each is first made an uber-shader: every fourth
//! `if` is put under a Boolean constant of its own.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use cpu_time::ThreadTime;
use spirel_core::binary::{Binary, words_from_bytes};
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Construct, Module};
use spirel_opt::{Options, Specializer};

use super::corpus::{self, Selection, Size};
use super::process;

const ROUNDS: usize = 5;
const TIME_LIMIT: u64 = 300;
const FIRST_SPEC_ID: u32 = 1000;

/// What spirv-opt needs, once the defaults are set, to freeze constants and remove what dies.
const PEER_FLAGS: [&str; 7] = [
    "--freeze-spec-const",
    "--fold-spec-const-op-composite",
    "--ccp",
    "--eliminate-dead-branches",
    "--eliminate-dead-code-aggressive",
    "--merge-blocks",
    "--skip-validation",
];

pub fn run(selection: &Selection) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [input, ours, theirs] = ["in.spv", "ours.spv", "theirs.spv"].map(|name| folder.path().join(name));
    let start_up = least(|| seconds_of(&["spirv-opt".into(), "--version".into()]))?;
    let mut rows = Vec::new();
    println!(
        "| Module | kB | Constants | Load, ms | Variant, ms | spirv-opt, ms | Times faster | Size |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    );
    for module in corpus::find(selection)? {
        let (words, values, shared) = with_switches(&words_from_bytes(&fs::read(&module.path)?)?)?;
        if values.iter().all(|value| value.0 < FIRST_SPEC_ID) {
            continue;
        }
        let options = Options { target_env: module.env.parse()?, ..Options::default() };
        let load = || Ok(Specializer::new(&Binary::parse(&words)?, &options)?);
        let specializer = load()?;
        let (loading, variant) =
            (least(|| time(load))?, least(|| time(|| Ok(specializer.variant(&values)?)))?);

        fs::write(&input, bytes(&words))?;
        fs::write(&ours, bytes(&specializer.variant(&values)?))?;
        let defaults: Vec<String> = values
            .iter()
            .filter_map(|&(id, value)| match id {
                FIRST_SPEC_ID.. => Some(format!("{id}:{}", value != 0)),
                _ => shared.contains(&id).then(|| format!("{id}:{value}")),
            })
            .collect();
        let mut command: Vec<OsString> =
            vec!["spirv-opt".into(), format!("--set-spec-const-default-value={}", defaults.join(" ")).into()];
        command.extend(PEER_FLAGS.map(Into::into));
        command.extend([input.clone().into(), "-o".into(), theirs.clone().into()]);
        let peer = least(|| seconds_of(&command))? - start_up;
        let validate = |path: &Path| {
            let mut command: Vec<OsString> = vec!["spirv-val".into(), path.into()];
            command.extend(module.validator_flags().map(Into::into));
            seconds_of(&command)
        };
        match validate(&theirs).and_then(|_| validate(&ours)) {
            // A module's own defaults can give an array no elements.
            Err(error) if error.to_string().contains("OpTypeArray Length") => {
                eprintln!("{}: left out: {error}", module.name);
                continue;
            }
            verdict => verdict?,
        };

        let count =
            |path| Ok::<_, anyhow::Error>(Size::of(&fs::read(path)?).instructions.unwrap_or(0) as f64);
        let size = count(&ours)? / count(&theirs)?;
        let [loading_ms, variant_ms, peer_ms] = [loading, variant, peer].map(|seconds| seconds * 1e3);
        println!(
            "| {} | {} | {} | {loading_ms:.2} | {variant_ms:.2} | {peer_ms:.1} | {:.0} | {size:.2} |",
            module.name,
            size_of_val(&words[..]) / 1000,
            values.len(),
            peer / variant
        );
        rows.push([peer / variant, peer / (loading + variant), size]);
    }
    ensure!(!rows.is_empty(), "no module has a branch");
    let [faster, with_loading, size] = [0, 1, 2]
        .map(|column| (rows.iter().map(|row| row[column].ln()).sum::<f64>() / rows.len() as f64).exp());
    println!(
        "\nGeometric means of {} modules: {faster:.0} times faster, {with_loading:.0} with loading; size {size:.2}.",
        rows.len()
    );
    Ok(())
}

type Values = Vec<(u32, u64)>;

/// The uber-shader, and a value for each constant. A third of the new ones are false, and the old keep their defaults.
/// Last come the ids that several constants share, such as a workgroup's size. They get the largest default.
fn with_switches(words: &[u32]) -> Result<(Vec<u32>, Values, Vec<u32>)> {
    let mut module = Module::load(&Binary::parse(words)?)?;
    module.debug_locs_as_loaded = false;
    let (arena, mut branches, mut values) = (&mut module.arena, Vec::new(), Vec::new());
    for &constant in arena.globals() {
        let Some(spec_id) =
            arena.decoration(constant, Decoration::SpecId).and_then(|note| arena.literal(note, 1))
        else {
            continue;
        };
        let truth = u64::from(arena.op(constant) == Op::SpecConstantTrue);
        let words: Vec<u32> = arena.literals(constant).collect();
        values.push((spec_id, words.iter().rev().fold(truth, |high, &low| high << 32 | u64::from(low))));
    }
    values.sort_unstable_by_key(|&(id, value)| (id, Reverse(value)));
    let shared = values.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1);
    let shared = shared.map(|pair| pair[0].0).collect();
    values.dedup_by_key(|value| value.0);
    for function in &module.functions {
        let headers =
            function.block_ids().filter(|&block| function.construct(arena, block) == Some(Construct::If));
        branches.extend(headers.map(|block| function[block].terminator));
    }
    for (branch, spec_id) in branches.into_iter().step_by(4).zip(FIRST_SPEC_ID..) {
        let ty = arena.bool_type();
        let constant = arena.create(Op::SpecConstantTrue, ty, &[]);
        arena.push_global(constant);
        arena.decorate(constant, Decoration::SpecId, &[spec_id.into()]);
        arena.operands_mut(branch)[0] = constant.into();
        values.push((spec_id, u64::from(spec_id % 3 != 0)));
    }
    Ok((module.emit(u32::MAX)?, values, shared))
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn least(mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    (0..ROUNDS).try_fold(f64::INFINITY, |least, _| Ok(measure()?.min(least)))
}

pub fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = ThreadTime::now();
    std::hint::black_box(work()?);
    Ok(start.elapsed().as_secs_f64())
}

fn seconds_of(command: &[OsString]) -> Result<f64> {
    let usage = process::measure(command, TIME_LIMIT)?;
    usage.verdict.map(|()| usage.seconds).map_err(|reason| anyhow!("{}: {reason}", command[0].display()))
}
