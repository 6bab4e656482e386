//! Checks the `SpecId`s that several inputs use.
//!
//! The application sets constants by these numbers, so they cannot be changed, and one value goes to all the constants
//! that share a number. That is what two inputs want that include the same header, and is harmless between entry points
//! that are specialised apart. It is wrong where the value has no one size, or would be read as two types by one entry
//! point.

use std::collections::{BTreeMap, BTreeSet};

use spirel_core::Diagnostic;
use spirel_core::grammar::{Decoration, Op};

use crate::describe::describe;
use crate::pool::{Id, Pool};

/// The properties of a constant that decide whether another may share its `SpecId`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ConstantClass {
    op: Op,
    width: u32,
    /// Whether the constant's input imports or exports something. Only then can an entry point run another input's
    /// code.
    is_linked: bool,
}

impl ConstantClass {
    fn clashes_with(self, other: ConstantClass) -> bool {
        self.width != other.width || self.op != other.op && self.is_linked && other.is_linked
    }
}

pub(crate) fn clashes(pool: &Pool<'_>) -> Vec<Diagnostic> {
    let linkages =
        pool.live().filter(|&(annotation, _)| pool.is_decoration(annotation, Decoration::LinkageAttributes));
    let linked: BTreeSet<usize> = linkages.map(|(_, item)| item.input).collect();
    // For each number, the type of the first constant of each class.
    let mut uses = BTreeMap::<u32, BTreeMap<ConstantClass, Id>>::new();
    for (id, item) in pool.live() {
        if let (Some(number), Some(ty)) = (pool.decoration_value(id, Decoration::SpecId), item.ty) {
            // Vulkan gives a Boolean in 32 bits.
            let width = pool[ty].literals(0).first().copied().unwrap_or(32);
            let class = ConstantClass { op: pool[ty].op, width, is_linked: linked.contains(&item.input) };
            uses.entry(number).or_default().entry(class).or_insert(ty);
        }
    }
    uses.iter().filter_map(|(&number, classes)| clash(pool, number, classes)).collect()
}

fn clash(pool: &Pool<'_>, number: u32, classes: &BTreeMap<ConstantClass, Id>) -> Option<Diagnostic> {
    let mut pairs = classes.iter().flat_map(|first| classes.iter().map(move |second| (first, second)));
    let ((_, &first), (_, &second)) = pairs
        .find(|&((&a, &first), (&b, &second))| pool[first].input < pool[second].input && a.clashes_with(b))?;
    let [first, second] =
        [first, second].map(|ty| format!("`{}` in {}", describe(pool, ty), pool.origin(ty)));
    let message = format!("the specialisation constant {number} is {first}, but {second}");
    let help = "give one another number, or freeze it with `opt --specialize`";
    Some(Diagnostic::new("spec-id-clash", message).with_help(help))
}
