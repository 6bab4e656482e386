//! Merges the reflections of a pipeline's stages, and checks that a resource means the same in each.
//!
//! Only what two stages both use can conflict, as Vulkan ignores the rest. A module may alias a binding with several
//! variables, and then one of them must agree with one of the other module's.

mod compare;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use spirel_core::Diagnostic;

use self::compare::{Comparer, Mismatch};
use crate::model::{Binding, Block, Reflection, SpecConstant, larger_count};
use crate::types::{Member, TypeId};

/// The most members and types that are compared. Aliases are compared in pairs.
const MAX_STEPS: usize = 1 << 24;

/// A declaration, and the position of its module.
type Declared<'a, T> = (usize, &'a T);

/// Merges reflections, each with the name by which errors call its module. There is an error for each conflict.
pub fn merge(stages: Vec<(&str, Reflection)>) -> Result<Reflection, Vec<Diagnostic>> {
    let (names, mut stages): (Vec<&str>, Vec<Reflection>) = stages.into_iter().unzip();
    let types = types::join(&mut stages);
    let sets: BTreeSet<u32> = stages.iter().flat_map(|stage| &stage.bindings).map(|it| it.set).collect();
    let free_set = (0..).zip(sets).take_while(|(wanted, set)| wanted == set).count();
    let comparer = Comparer { types: &types, steps: 0 };
    let mut merger = Merger { comparer, names, free_set, conflicts: Vec::new() };
    let (bindings, binding_positions) = merger.bindings(&stages);
    merger.check_push_constants(&stages);
    if merger.is_exhausted() {
        let message = format!("comparing the resources of the stages takes more than {MAX_STEPS} steps");
        return Err(vec![Diagnostic::new("too-large", message)]);
    } else if !merger.conflicts.is_empty() {
        return Err(merger.conflicts);
    }

    let mut merged = Reflection { bindings, types, ..Reflection::default() };
    let (mut push_constants, mut records, mut constants) = Default::default();
    for (stage, positions) in stages.into_iter().zip(binding_positions) {
        let blocks = add_blocks(&mut merged.push_constants, &mut push_constants, stage.push_constants);
        add_blocks(&mut merged.shader_records, &mut records, stage.shader_records);
        add_constants(&mut merged.specialization_constants, &mut constants, stage.specialization_constants);
        merged.kernel_inputs.extend(stage.kernel_inputs);
        merged.other_resources.extend(stage.other_resources);
        for mut entry in stage.entry_points {
            for (used, positions) in [(&mut entry.bindings, &positions), (&mut entry.push_constants, &blocks)]
            {
                used.iter_mut().for_each(|position| *position = positions[*position]);
                used.sort_unstable();
                used.dedup();
            }
            merged.entry_points.push(entry);
        }
    }
    merged.entry_points.sort_by_key(|entry| entry.stage);
    merged.specialization_constants.sort_by_key(|constant| constant.id);
    Ok(merged)
}

/// Adds `blocks` to `all`, in which each bank has one of each type, and returns their positions there.
fn add_blocks(
    all: &mut Vec<Block>,
    known: &mut FxHashMap<(u32, TypeId), usize>,
    blocks: Vec<Block>,
) -> Vec<usize> {
    let add = |block: Block| {
        let (position, stages) = (*known.entry((block.bank, block.ty)).or_insert(all.len()), block.stages);
        all.extend((position == all.len()).then_some(block));
        all[position].stages |= stages;
        position
    };
    blocks.into_iter().map(add).collect()
}

/// Each stage is specialised by itself, so one id may be different constants.
fn add_constants(
    all: &mut Vec<SpecConstant>,
    known: &mut FxHashMap<SpecConstant, usize>,
    constants: Vec<SpecConstant>,
) {
    for mut constant in constants {
        let stages = std::mem::take(&mut constant.stages);
        let position = *known.entry(constant.clone()).or_insert(all.len());
        all.extend((position == all.len()).then_some(constant));
        all[position].stages |= stages;
    }
}

struct Merger<'a> {
    comparer: Comparer<'a>,
    names: Vec<&'a str>,
    /// The first descriptor set that no stage has.
    free_set: usize,
    conflicts: Vec<Diagnostic>,
}

impl<'a> Merger<'a> {
    fn is_exhausted(&self) -> bool {
        self.comparer.steps > MAX_STEPS
    }

    /// The merged bindings, and for each module the position among them of each of its own.
    fn bindings(&mut self, stages: &[Reflection]) -> (Vec<Binding>, Vec<Vec<usize>>) {
        let mut slots = BTreeMap::<(u32, u32), Vec<Declared<'_, Binding>>>::new();
        for (module, stage) in stages.iter().enumerate() {
            for binding in &stage.bindings {
                slots.entry((binding.set, binding.binding)).or_default().push((module, binding));
            }
        }
        let (mut merged, mut positions) = (Vec::new(), vec![Vec::new(); stages.len()]);
        for declared in slots.values() {
            self.check_slot(declared);
            let first = merged.len();
            for of_module in declared.chunk_by(|a, b| a.0 == b.0) {
                // The aliases of one module stay apart.
                let earlier = first..merged.len();
                for &(module, binding) in of_module {
                    let alias = earlier.clone().find(|&at| self.absorb(&mut merged[at], binding));
                    positions[module].push(alias.unwrap_or(merged.len()));
                    merged.extend(alias.is_none().then(|| binding.clone()));
                    if self.is_exhausted() {
                        return (merged, positions);
                    }
                }
            }
        }
        (merged, positions)
    }

    /// Makes `known` stand for `other` too, if one of their types includes the other.
    fn absorb(&mut self, known: &mut Binding, other: &Binding) -> bool {
        let surplus = self.comparer.compare(known.ty, other.ty);
        let is_alike = (known.descriptor_type, known.input_attachment_index)
            == (other.descriptor_type, other.input_attachment_index);
        let Some(surplus) = surplus.ok().filter(|&surplus| is_alike && surplus != [true; 2]) else {
            return false;
        };
        if surplus[1] {
            known.ty = other.ty;
        }
        known.name = known.name.take().or_else(|| other.name.clone());
        known.count = larger_count(known.count, other.count);
        known.stages |= other.stages;
        known.access = known.access | other.access;
        true
    }

    /// Reports the first two modules that use one binding and have no two variables for it that agree.
    fn check_slot(&mut self, declared: &[Declared<'_, Binding>]) {
        let used: Vec<_> = declared.iter().copied().filter(|(_, binding)| binding.is_used()).collect();
        let modules: Vec<_> = used.chunk_by(|a, b| a.0 == b.0).collect();
        for (firsts, seconds) in pairs(&modules) {
            let mut aliases = firsts.iter().flat_map(|a| seconds.iter().map(move |b| (a.1, b.1)));
            if !aliases.any(|(first, second)| self.is_exhausted() || self.agree(first, second).is_ok()) {
                let mismatch = self.agree(firsts[0].1, seconds[0].1).err().flatten();
                return self.binding_conflict([firsts[0], seconds[0]], mismatch);
            }
        }
    }

    fn agree(&mut self, first: &Binding, second: &Binding) -> Result<(), Mismatch<'a>> {
        self.comparer.steps += 1;
        first.descriptor_type.common(second.descriptor_type).ok_or(None)?;
        // An unbounded array is a heap, whose elements each stage may take for images or buffers of another kind.
        if first.count == 0 || second.count == 0 {
            return Ok(());
        }
        self.comparer.compare(first.ty, second.ty).map(drop)
    }

    fn binding_conflict(&mut self, sides: [Declared<'_, Binding>; 2], mismatch: Mismatch<'_>) {
        let Binding { set, binding, .. } = sides[0].1;
        let types = self.comparer.types;
        let described = sides.map(|(module, it)| {
            (module, format!("the {} `{}`", it.descriptor_type, declaration(types.name(it.ty), &it.name)))
        });
        let message = self.conflict(&format!("set {set}, binding {binding} is"), described, mismatch);
        let help = format!(
            "declare it alike in both stages, or move one stage to a free set: \
             `spirel opt --switch-descriptorset {set}:{} IN -o OUT`",
            self.free_set
        );
        self.conflicts.push(Diagnostic::new("binding-mismatch", message).with_help(help));
    }

    fn check_push_constants(&mut self, stages: &[Reflection]) {
        let each = stages.iter().enumerate().flat_map(|(module, stage)| {
            stage
                .push_constants
                .iter()
                .filter(|block| !block.stages.is_empty())
                .map(move |block| (module, block))
        });
        let (types, used) = (self.comparer.types, each.collect::<Vec<_>>());
        for (first, second) in pairs(&used) {
            self.comparer.steps += 1;
            if self.is_exhausted() {
                return;
            } else if first.0 != second.0
                && first.1.bank == second.1.bank
                && let Err(mismatch) = self.comparer.compare(first.1.ty, second.1.ty)
            {
                let described = [first, second]
                    .map(|(module, it)| (module, format!("`{}`", declaration(types.name(it.ty), &it.name))));
                let message = self.conflict("the push constants are", described, mismatch);
                let help = "declare them alike in both stages, or give each stage its own offsets";
                return self
                    .conflicts
                    .push(Diagnostic::new("push-constant-mismatch", message).with_help(help));
            }
        }
    }

    fn conflict(&self, subject: &str, sides: [(usize, String); 2], mismatch: Mismatch<'_>) -> String {
        let [first, second] = [0, 1].map(|side| self.names[sides[side].0]);
        let mut message = format!("{subject} {} in {first}, and {} in {second}", sides[0].1, sides[1].1);
        if let Some([a, b]) = mismatch {
            message +=
                &format!(": the first has {}, where the second has {}", self.member(a), self.member(b));
        }
        message
    }

    fn member(&self, member: &Member) -> String {
        let types = self.comparer.types;
        let layout = crate::text::strides(types, member);
        let layout = if layout.is_empty() { layout } else { format!(" ({layout})") };
        format!("`{}`{layout} at offset {}", declaration(types.name(member.ty), &member.name), member.offset)
    }
}

fn declaration(ty: String, name: &Option<String>) -> String {
    name.iter().filter(|&name| *name != ty).fold(ty.clone(), |ty, name| format!("{ty} {name}"))
}

/// Each item with each later one.
fn pairs<T: Copy>(items: &[T]) -> impl Iterator<Item = (T, T)> {
    items
        .iter()
        .enumerate()
        .flat_map(|(at, &first)| items[at + 1..].iter().map(move |&second| (first, second)))
}
