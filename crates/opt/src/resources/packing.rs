//! Gives the members of one struct new offsets.
//!
//! A rule decides how members are aligned. Their sizes are those that their own types declare, which other
//! structs may share, and which therefore stay as they are.

use spirel_core::grammar::{Decoration, Op};
use spirel_core::view::layout::{Layout, LayoutRules, matrix_vectors};
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Id, IdMap};

use crate::edit;
use crate::pass_context::PassContext;
use crate::passes::{PackingRule, StructPacking};

struct Layouts<'a> {
    arena: &'a Arena,
    rule: LayoutRules,
    /// The layouts of scalars and structs. That of any other type depends on the decorations of the member that has it.
    known: IdMap<Layout>,
}

impl Layouts<'_> {
    fn of_vector(&self, component: Id, count: u32) -> Layout {
        self.rule.vector(self.known.get(component).map_or(0, |layout| layout.size), count)
    }

    fn of_member(&self, owner: Id, member: u32) -> Layout {
        let (arena, ty) = (self.arena, self.arena.element_type(owner, member));
        let inner = edit::without_arrays(arena, ty);
        let count = arena.element_count(inner).unwrap_or(1);
        let element = match arena.op(inner) {
            Op::TypeVector => self.of_vector(arena.arg(inner, 0), count),
            Op::TypeMatrix => {
                let rows = arena.element_count(arena.arg(inner, 0)).unwrap_or(1);
                let is_row_major = arena.member_value(owner, member, Decoration::RowMajor).is_some();
                let (vectors, lanes) = matrix_vectors(count, rows, is_row_major);
                let stride = arena.member_value(owner, member, Decoration::MatrixStride);
                self.rule.array(self.of_vector(arena.lane_type(inner), lanes), vectors, stride.map(u64::from))
            }
            _ => self.known.get(inner).unwrap_or(Layout::EMPTY),
        };
        let arrays: Vec<Id> = std::iter::successors(Some(ty), |&ty| Some(arena.arg(ty, 0)))
            .take_while(|&ty| ty != inner)
            .collect();
        arrays.into_iter().rev().fold(element, |element, array| {
            let stride = arena.decoration_value(array, Decoration::ArrayStride);
            // A length that can be specialised counts with its default.
            let length = arena.element_count(array).or(arena.literal(arena.arg(array, 1), 0));
            self.rule.array(element, length.unwrap_or(0), stride.map(u64::from))
        })
    }

    fn of_struct(&self, ty: Id) -> Layout {
        let mut whole = Layout::EMPTY;
        for member in 0..self.arena.operands(ty).len() as u32 {
            let offset =
                self.arena.member_value(ty, member, Decoration::Offset).map_or(whole.size, u64::from);
            whole.add_member(self.of_member(ty, member), Some(offset));
        }
        self.rule.structure(whole)
    }

    fn offsets(&self, ty: Id, keeps_gaps: bool) -> Option<Vec<u32>> {
        let (mut offsets, mut end) = (Vec::new(), 0u32);
        for member in 0..self.arena.operands(ty).len() as u32 {
            let layout = self.of_member(ty, member);
            let old = self.arena.member_value(ty, member, Decoration::Offset).filter(|_| keeps_gaps);
            let offset = self.rule.next_offset(end.max(old.unwrap_or(0)).into(), layout);
            offsets.push(offset.try_into().ok()?);
            end = offset.saturating_add(layout.size).try_into().ok()?;
        }
        Some(offsets)
    }
}

pub(crate) fn pack(pcx: &mut PassContext<'_>, request: &StructPacking) -> Result<bool> {
    let StructPacking { ref name, rule, keeps_gaps } = *request;
    let rule = match rule {
        PackingRule::Std140 => LayoutRules::Std140,
        PackingRule::Std430 => LayoutRules::Std430,
        PackingRule::HlslCbuffer => LayoutRules::HlslCbuffer,
        PackingRule::Scalar => LayoutRules::Scalar,
    };
    let arena = &mut pcx.module.arena;
    let (mut layouts, mut plans) = (Layouts { arena, rule, known: IdMap::default() }, Vec::new());
    for &ty in arena.globals() {
        let layout = match arena.op(ty) {
            Op::TypeInt | Op::TypeFloat => Layout::scalar(u64::from(arena.literal(ty, 0).unwrap_or(0) / 8)),
            Op::TypeBool => Layout::BOOL,
            Op::TypeForwardPointer => {
                layouts.known.insert(arena.arg(ty, 0), Layout::POINTER);
                continue;
            }
            Op::TypePointer | Op::TypeUntypedPointerKHR => Layout::POINTER,
            Op::TypeStruct => layouts.of_struct(ty),
            _ => continue,
        };
        layouts.known.insert(ty, layout);
        if arena.op(ty) == Op::TypeStruct && arena.name(ty).as_deref() == Some(name.as_str()) {
            let too_large =
                || Diagnostic::new("too-large", format!("`{name}` would be larger than an offset can say"));
            plans.push((ty, layouts.offsets(ty, keeps_gaps).ok_or_else(too_large)?));
        }
    }
    if plans.is_empty() {
        return Err(Diagnostic::new("bad-argument", format!("no struct is named `{name}`")));
    }
    for (ty, offsets) in plans {
        arena.remove_decoration(ty, Decoration::Offset);
        for (offset, member) in offsets.into_iter().zip(0u32..) {
            let annotation = arena.create(
                Op::MemberDecorate,
                Id::NONE,
                &[member.into(), Decoration::Offset.0.into(), offset.into()],
            );
            arena.attach(ty, annotation);
        }
    }
    Ok(true)
}
