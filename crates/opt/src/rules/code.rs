//! Presents a function to the rule matcher.

use rustc_hash::FxHashMap;
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Decoration, Op};
use spirel_core::scalar::{ScalarType, Shape, Value};
use spirel_ir::{Arena, Function, Id};
use spirel_rules::{FastMathFlags, Opcode, Operand, Subject};

use crate::analysis::UseCounts;
use crate::context::Context;
use crate::floats::float_widths;
use crate::info::ModuleInfo;

/// The instructions that use each value, in order.
pub(super) type Users = FxHashMap<Id, Vec<Id>>;

pub(super) struct Code<'a> {
    arena: &'a Arena,
    info: &'a ModuleInfo,
    function: &'a Function,
    counts: &'a UseCounts,
    root: Id,
    users: Option<&'a Users>,
}

impl<'a> Code<'a> {
    #[inline]
    pub fn new(cx: &'a Context<'_>, function: &'a Function, root: Id, users: Option<&'a Users>) -> Self {
        Code { arena: cx.arena, info: cx.info, function, counts: &cx.analyses.use_counts, root, users }
    }

    /// How many operands come before those that rules see.
    #[inline]
    fn hidden(&self, id: Id) -> usize {
        if self.arena.op(id) == Op::ExtInst { 2 } else { 0 }
    }
}

impl Subject for Code<'_> {
    type Id = Id;

    #[inline]
    fn opcode(&self, id: Id) -> Opcode {
        match self.arena.op(id) {
            Op::ExtInst => self
                .arena
                .extended(id)
                .map_or(Opcode::core(Op::Nop), |(set, number)| Opcode::extended(set, number)),
            op => Opcode::core(op),
        }
    }

    fn operand_count(&self, id: Id) -> usize {
        self.arena.operands(id).len().saturating_sub(self.hidden(id))
    }

    #[inline(always)]
    fn operand(&self, id: Id, position: usize) -> Option<Operand<Id>> {
        match *self.arena.operands(id).get(self.hidden(id) + position)? {
            spirel_ir::Operand::Id(arg) => Some(Operand::Id(self.arena.resolve(arg))),
            spirel_ir::Operand::Literal(word) => Some(Operand::Word(word)),
            spirel_ir::Operand::Block(_) => None,
        }
    }

    #[inline]
    fn shape(&self, id: Id) -> Option<Shape> {
        self.arena.shape(self.arena.ty(id))
    }

    #[inline]
    fn same_type(&self, a: Id, b: Id) -> bool {
        self.arena.ty(a) == self.arena.ty(b)
    }

    #[inline]
    fn is_constant(&self, id: Id) -> bool {
        self.arena.is_constant(id)
    }

    fn constant(&self, id: Id) -> Option<Value> {
        self.arena.constant_value(id)
    }

    #[inline]
    fn splat(&self, id: Id) -> Option<(ScalarType, u64)> {
        match self.arena.constant_bits(id) {
            Some(bits) => Some((self.shape(id)?.scalar, bits)),
            None => self.constant(id)?.splat(),
        }
    }

    fn has_decoration(&self, id: Id, decoration: Decoration) -> bool {
        self.arena.has_decoration(id, decoration)
    }

    fn grants(&self, id: Id, needed: FastMathFlags) -> bool {
        let arena = self.arena;
        if needed.is_empty() && !arena.is_annotated(id) && !arena.is_pinned(id) && self.info.floats.is_ieee()
        {
            return true;
        }
        let is_obstacle = |(decoration, _)| match DecorationRole::of(decoration) {
            DecorationRole::Alters | DecorationRole::Opaque => true,
            // Only the root's replacement can keep a `NonUniform` decoration.
            _ => {
                decoration == Decoration::NonUniform && id != self.root
                    || decoration == Decoration::FPMaxErrorDecorationINTEL
            }
        };
        // Code with an explicit infinity or NaN relies on it, whatever the environment would allow.
        let is_special =
            |arg| arena.constant_value(arg).is_some_and(|value| value.has_nan() || value.has_infinity());
        if !needed.is_empty() && arena.args(id).any(is_special) {
            return false;
        }
        let is_free = |width| {
            self.info.floats.fast_math_flags(arena, id, width).is_some_and(|granted| granted.contains(needed))
        };
        arena.is_constant(id)
            || !arena.is_pinned(id)
                && !arena.decorations(id).any(is_obstacle)
                && float_widths(arena, id).all(is_free)
    }

    fn is_used_once(&self, id: Id) -> bool {
        !self.counts.is_shared(self.arena, self.function, id)
    }

    fn users(&self, id: Id) -> &[Id] {
        self.users.and_then(|users| users.get(&id)).map_or(&[], Vec::as_slice)
    }
}
