//! Gives the members of one struct new offsets.
//!
//! A rule decides how members are aligned. Their sizes are those that their own types declare, which other
//! structs may share, and which therefore stay as they are.

use spirel_core::grammar::{Decoration, Op};
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Id, IdMap};

use crate::edit;
use crate::pass_context::PassContext;
use crate::passes::{PackingRule, StructPacking};

/// The bytes of four floats, to which the rules for uniform buffers round up.
const REGISTER: u32 = 16;

#[derive(Clone, Copy, Default)]
struct Layout {
    alignment: u32,
    size: u32,
}

struct Layouts<'a> {
    arena: &'a Arena,
    rule: PackingRule,
    /// Of scalars and structs. The others depend on the member that they are the type of.
    known: IdMap<Layout>,
}

impl Layouts<'_> {
    fn of_vector(&self, lane: Id, count: u32) -> Layout {
        let size = self.known.get(lane).unwrap_or_default().size;
        let is_packed = matches!(self.rule, PackingRule::Scalar | PackingRule::HlslCbuffer);
        Layout {
            alignment: if is_packed { size } else { size * count.next_power_of_two() },
            size: size * count,
        }
    }

    fn aggregate_alignment(&self, of_parts: u32) -> u32 {
        if matches!(self.rule, PackingRule::Std140 | PackingRule::HlslCbuffer) {
            of_parts.max(REGISTER)
        } else {
            of_parts
        }
    }

    /// `count` elements, `stride` apart. Only some rules let the next member into the last one's padding.
    fn repeated(&self, element: Layout, count: u32, stride: Option<u32>) -> Layout {
        let alignment = self.aggregate_alignment(element.alignment).max(1);
        let stride = stride.unwrap_or(element.size.next_multiple_of(alignment));
        let size = match self.rule {
            PackingRule::HlslCbuffer => {
                stride.saturating_mul(count.saturating_sub(1)).saturating_add(element.size)
            }
            _ => stride.saturating_mul(count),
        };
        Layout { alignment, size }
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
                let (lanes, vectors) = if is_row_major { (count, rows) } else { (rows, count) };
                let stride = arena.member_value(owner, member, Decoration::MatrixStride);
                self.repeated(self.of_vector(arena.lane_type(inner), lanes), vectors, stride)
            }
            _ => self.known.get(inner).unwrap_or_default(),
        };
        let arrays: Vec<Id> = std::iter::successors(Some(ty), |&ty| Some(arena.arg(ty, 0)))
            .take_while(|&ty| ty != inner)
            .collect();
        arrays.into_iter().rev().fold(element, |element, array| {
            let stride = arena.decoration_value(array, Decoration::ArrayStride);
            // A length that can be specialised counts with its default.
            let length = arena.element_count(array).or(arena.literal(arena.arg(array, 1), 0));
            self.repeated(element, length.unwrap_or(0), stride)
        })
    }

    fn of_struct(&self, ty: Id) -> Layout {
        let mut whole = Layout { alignment: self.aggregate_alignment(1), size: 0 };
        for member in 0..self.arena.operands(ty).len() as u32 {
            let Layout { alignment, size } = self.of_member(ty, member);
            let offset = self.arena.member_value(ty, member, Decoration::Offset).unwrap_or(whole.size);
            whole = Layout {
                alignment: whole.alignment.max(alignment),
                size: whole.size.max(offset.saturating_add(size)),
            };
        }
        if self.rule != PackingRule::HlslCbuffer {
            whole.size = whole.size.checked_next_multiple_of(whole.alignment).unwrap_or(u32::MAX);
        }
        whole
    }

    fn offsets(&self, ty: Id, keeps_gaps: bool) -> Option<Vec<u32>> {
        let (mut offsets, mut end) = (Vec::new(), 0u32);
        for member in 0..self.arena.operands(ty).len() as u32 {
            let Layout { alignment, size } = self.of_member(ty, member);
            let old = self.arena.member_value(ty, member, Decoration::Offset).filter(|_| keeps_gaps);
            let mut offset = end.max(old.unwrap_or(0)).checked_next_multiple_of(alignment.max(1))?;
            if self.rule == PackingRule::HlslCbuffer && (offset % REGISTER).saturating_add(size) > REGISTER {
                offset = offset.checked_next_multiple_of(REGISTER)?;
            }
            offsets.push(offset);
            end = offset.checked_add(size)?;
        }
        Some(offsets)
    }
}

pub(crate) fn pack(pcx: &mut PassContext<'_>, request: &StructPacking) -> Result<bool> {
    let StructPacking { ref name, rule, keeps_gaps } = *request;
    let arena = &mut pcx.module.arena;
    let (mut layouts, mut plans) = (Layouts { arena, rule, known: IdMap::default() }, Vec::new());
    for &ty in arena.globals() {
        let scalar = |size: u32| Layout { alignment: size, size };
        let layout = match arena.op(ty) {
            Op::TypeInt | Op::TypeFloat => scalar(arena.literal(ty, 0).unwrap_or(0) / 8),
            Op::TypeBool => scalar(4),
            Op::TypeForwardPointer => {
                layouts.known.insert(arena.arg(ty, 0), scalar(8));
                continue;
            }
            Op::TypePointer | Op::TypeUntypedPointerKHR => scalar(8),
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
