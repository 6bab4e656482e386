//! What a binary declares: its decorations, entry points, execution modes and types.
//!
//! The validator, the interpreter and the analysis of needs all read a module through a [`View`]. Building one is a
//! single pass over the instructions before the first function, and a sort. Look-ups are binary searches.
//!
//! The module may be invalid, so every query is total: a malformed or missing declaration gives no answer, a
//! descent through types ends even if they form a cycle, and a decoration group expands to a bounded size.
//!
//! | File | Holds |
//! |---|---|
//! | `decorations` | The decorations of each id, with groups resolved. |
//! | `entry_points` | Entry points, with their interfaces and execution modes. |
//! | `types` | Queries about types, variables and constants. |
//! | `usage` | The functions and global variables that an entry point statically uses. |
//! | `names` | Debug names. They are indexed separately, because the validator never reads them. |
//! | `layout` | The size and alignment rules: std140, std430, scalar, HLSL and OpenCL. |

mod decorations;
mod entry_points;
pub mod layout;
mod names;
#[cfg(test)]
mod tests;
mod types;
mod usage;

use std::cell::OnceCell;
use std::collections::BTreeSet;

pub use decorations::{Applied, NO_MEMBER};
pub use entry_points::{EntryPoint, Mode};
pub use names::Names;
pub use types::Pointer;
pub use usage::{Reach, Usage};

use crate::binary::Binary;
use crate::grammar::{ExecutionModel, Op};

/// A module with an index of its decorations, entry points and execution modes.
pub struct View<'a, 'b> {
    /// The module.
    pub binary: &'b Binary<'a>,
    /// The entry points in module order, conditional ones included.
    pub entry_points: Vec<EntryPoint<'a>>,
    /// Sorted by function, mode and position.
    modes: Vec<Mode<'a>>,
    /// Sorted by target, member, decoration and position.
    decorations: Vec<Applied<'a>>,
    /// The cache of [`View::is_listed`].
    listed: OnceCell<BTreeSet<(ExecutionModel, Option<u32>)>>,
}

impl<'a, 'b> View<'a, 'b> {
    /// Indexes a module, which need not be valid.
    pub fn new(binary: &'b Binary<'a>) -> Self {
        let (mut entry_points, mut modes) = (Vec::new(), Vec::new());
        let (mut direct, mut group_uses) = (Vec::new(), Vec::new());
        for inst in binary.preamble() {
            match inst.op() {
                Op::EntryPoint | Op::ConditionalEntryPointINTEL => {
                    entry_points.extend(EntryPoint::read(inst))
                }
                Op::ExecutionMode | Op::ExecutionModeId => modes.extend(Mode::read(inst)),
                Op::Decorate | Op::DecorateId | Op::MemberDecorate | Op::MemberDecorateIdEXT => {
                    direct.extend(Applied::read(binary, inst));
                }
                Op::GroupDecorate | Op::GroupMemberDecorate => group_uses.push(inst),
                _ => {}
            }
        }
        modes.sort_unstable_by_key(|mode| (mode.function, mode.kind, mode.inst.index));
        let decorations = decorations::resolve(binary, direct, &group_uses);
        View { binary, entry_points, modes, decorations, listed: OnceCell::new() }
    }
}

/// The items of `sorted` whose key is `wanted`.
fn equal_range<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key(item) < wanted)..];
    &rest[..rest.partition_point(|item| key(item) == wanted)]
}
