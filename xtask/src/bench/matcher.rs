//! Times the matcher on real code, with sets of random rules of growing size.
//!
//! Every set has the same root opcodes, so that a larger one does not simply look at more instructions.

use std::fs;
use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::binary::{Binary, words_from_bytes};
use spirel_ir::{IdMap, Module};
use spirel_rules::{Natives, Opcode, Operand, RuleSet, Sketch, parse};

use super::corpus::{self, Selection};

const ROUNDS: usize = 9;

/// Binary operations of one sort, and numbers of that sort.
const FAMILIES: [(&[&str], &[&str]); 2] = [
    (
        &[
            "IAdd",
            "ISub",
            "IMul",
            "UDiv",
            "UMod",
            "BitwiseAnd",
            "BitwiseOr",
            "BitwiseXor",
            "ShiftLeftLogical",
            "ShiftRightLogical",
        ],
        &["0", "1", "2", "4", "8", "16", "32", "-1"],
    ),
    (&["FAdd", "FSub", "FMul", "FDiv"], &["0.0", "1.0", "2.0", "0.5", "-1.0"]),
];

pub fn run(selection: &Selection) -> Result<()> {
    let (mut code, mut roots) = (Sketch::default(), Vec::new());
    for module in corpus::find(selection)? {
        let bytes = fs::read(&module.path)?;
        copy(&Module::load(&Binary::parse(&words_from_bytes(&bytes)?)?)?, &mut code, &mut roots);
    }
    ensure!(!roots.is_empty(), "the modules have no code");
    let sets = [
        ("random", random_rules(100)?),
        ("random", random_rules(1000)?),
        ("built-in", spirel_opt::BUILT_IN_RULES.clone()),
    ];
    // Taking the sets in turn lets a change in the machine's speed touch them all.
    let (mut best, mut matches) = ([f64::INFINITY; 3], [0; 3]);
    for (at, (_, set)) in sets.iter().enumerate().cycle().take(ROUNDS * sets.len()) {
        let start = Instant::now();
        matches[at] = roots.iter().map(|&root| black_box(set.matches(&code, root)).len()).sum::<usize>();
        best[at] = best[at].min(start.elapsed().as_secs_f64() * 1e9 / roots.len() as f64);
    }
    println!("{} instructions.\n\n| Rules | Matches | ns per instruction |\n|---|--:|--:|", roots.len());
    for (at, (kind, set)) in sets.iter().enumerate() {
        println!("| {} {kind} | {} | {:.1} |", set.len(), matches[at], best[at]);
    }
    Ok(())
}

/// Adds the module's code to `code`, and lists the instructions at which the optimiser would try rules.
fn copy(module: &Module, code: &mut Sketch, roots: &mut Vec<usize>) {
    let (arena, mut copies) = (&module.arena, IdMap::<usize>::default());
    for &id in module.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.body) {
        let (opcode, hidden) = arena
            .extended(id)
            .map_or((Opcode::core(arena.op(id)), 0), |(set, number)| (Opcode::extended(set, number), 2));
        let mut operands = Vec::new();
        for operand in &arena.operands(id)[hidden..] {
            let Some(arg) = operand.id() else {
                operands.extend(operand.literal().map(Operand::Word));
                continue;
            };
            let copy = copies.get(arg).unwrap_or_else(|| match arena.constant_value(arg) {
                Some(value) => code.add_constant(value),
                None => code.add_unknown(arena.shape(arena.ty(arg))),
            });
            copies.insert(arg, copy);
            operands.push(Operand::Id(copy));
        }
        let copy = code.add(opcode, arena.shape(arena.ty(id)), &operands);
        copies.insert(id, copy);
        roots.push(copy);
    }
}

/// Like useful rules, each has two to four instructions, and a number or a repeated variable.
fn random_rules(count: usize) -> Result<RuleSet> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let roots = FAMILIES.iter().flat_map(|family| family.0.iter().map(move |root| (root, family))).cycle();
    let mut text = String::new();
    for (number, (root, &(ops, numbers))) in roots.take(count).enumerate() {
        let mut pick = |choices: &[&str]| choices[random.next_u32() as usize % choices.len()].to_owned();
        let shapes = [
            "(O x N) y",
            "(O x #c) N",
            "x (O x y)",
            "(O x y) (O x z)",
            "(O (O x N) y) #c",
            "(O x N) (O (O y #c) z)",
        ];
        let shape = pick(&shapes);
        let fill = |part: char| match part {
            'O' => pick(ops),
            'N' => pick(numbers),
            _ => part.into(),
        };
        let operands: String = shape.chars().map(fill).collect();
        text += &format!("r{number}: ({root} {operands}) => x\n");
    }
    Ok(RuleSet::compile(&parse(&text, &Natives::default())?))
}
