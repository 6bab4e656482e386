//! Finds how each image and sampler is used.
//!
//! A job's sampler serves every instruction. A Vulkan sampler either compares depths or does not, and must not filter
//! integers. Only a depth format can be compared.

use std::collections::{BTreeMap, BTreeSet};

use spirel_core::binary::{Binary, Inst, NumberType};
use spirel_core::grammar::Op;

/// The ways to read an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reading {
    Floats,
    Integers,
    Compared,
    /// Its level of detail, which depends on whether levels are blended.
    Level,
}

/// Each variable, with each way in which what it holds may be read.
pub(super) fn readings(binary: &Binary<'_>) -> BTreeSet<(u32, Reading)> {
    let mut sources: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    let (mut pending, mut function) = (Vec::new(), 0);
    for inst in binary.insts() {
        let result = inst.result().unwrap_or(0);
        let mut flows = |to: u32, from: &[u32]| sources.entry(to).or_default().extend(from);
        match (inst.op(), inst.operands()) {
            (Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, &[from, ..]) => {
                flows(result, &[from])
            }
            (Op::SampledImage | Op::Phi | Op::Select | Op::CompositeConstruct | Op::Image, all) => {
                flows(result, all)
            }
            (Op::CompositeExtract, &[from, ..]) => flows(result, &[from]),
            (Op::Store, &[to, from, ..]) => flows(to, &[from]),
            (Op::Function, _) => function = result,
            (Op::ReturnValue, value) => flows(function, value),
            (Op::FunctionCall, &[callee, ref arguments @ ..]) => {
                flows(result, &[callee]);
                let first = binary.definition_index(callee).map_or(usize::MAX, |at| at as usize + 1);
                let parameters = binary.insts().skip(first).filter(|inst| inst.op() == Op::FunctionParameter);
                for (&argument, parameter) in arguments.iter().zip(parameters.filter_map(Inst::result)) {
                    flows(parameter, &[argument]);
                }
            }
            (_, &[image, ..]) => pending.extend(reading(binary, inst).map(|reading| (image, reading))),
            _ => {}
        }
    }
    let mut found = BTreeSet::new();
    while let Some((id, reading)) = pending.pop() {
        if found.insert((id, reading)) {
            pending.extend(sources.get(&id).into_iter().flatten().map(|&source| (source, reading)));
        }
    }
    found
}

fn reading(binary: &Binary<'_>, inst: Inst<'_>) -> Option<Reading> {
    let name = inst.op().entry()?.name().strip_prefix("Image")?;
    if name == "QueryLod" {
        // The type of a sampled image names that of its image, which names that of its texels.
        let sampled = binary.definition(*inst.operands().first()?)?.result_type()?;
        let texel = inner_type(binary, inner_type(binary, sampled)?)?;
        return Some(if is_integer(binary, texel) { Reading::Integers } else { Reading::Level });
    }
    if name.contains("Dref") {
        return Some(Reading::Compared);
    }
    if !name.contains("Sample") && !name.contains("Gather") || name.contains("Query") {
        return None;
    }
    let lane = inner_type(binary, inst.result_type()?)?;
    Some(if is_integer(binary, lane) { Reading::Integers } else { Reading::Floats })
}

/// The first operand of the type `ty`.
fn inner_type(binary: &Binary<'_>, ty: u32) -> Option<u32> {
    binary.definition(ty)?.operands().first().copied()
}

fn is_integer(binary: &Binary<'_>, ty: u32) -> bool {
    matches!(binary.number_type(ty), Some(NumberType::Int { .. }))
}
