//! `memory`: replaces pointers by integers, so that every cast, union and generic pointer works in logical addressing.
//!
//! Memory is divided into *regions*: variables, buffers, and all that buffer device addresses reach. Each region but the
//! last is an array of integers, with a made-up range of addresses. A points-to analysis finds the regions that each
//! pointer may lead into. With one, an access indexes its array. With several, it first tests the address. Variables that
//! one pointer may lead into are laid out in one array, so that only buffers and generic pointers ever need such a test.
//!
//! | File | Job |
//! |---|---|
//! | `arguments`, `data` | What the host passes, and the variables of the whole program. |
//! | `regions`, `points_to` | The regions with their layout, and the analysis. |
//! | `foreign` | The pointers that may come from the host, which storage buffers must refuse. |
//! | `addresses` | Pointer arithmetic. |
//! | `accesses`, `values`, `units` | Loads, stores and atomics of any type, and of the integers that a region has. |

mod accesses;
mod addresses;
mod arguments;
mod data;
mod foreign;
mod points_to;
mod regions;
mod units;
mod values;

use spirel_core::Result;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::Id;

pub use data::{constant_offset, string_at};

use super::shader::Shader;
use crate::builder::Builder;

pub fn is_physical_pointer(b: &Builder, ty: Id) -> bool {
    b.op(ty) == Op::TypePointer && b.class(ty) == StorageClass::PhysicalStorageBuffer
}

pub fn run(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    let mut data = data::Data::collect(b, &shader.origins)?;
    replace_members(b);
    shader.each_kernel(b, |b, scope| {
        let mut regions = regions::Regions::new(b, scope, &data);
        let addresses = arguments::receive(b, scope, &mut regions)?;
        accesses::expand_copies(b)?;
        let mut targets = points_to::analyze(b, scope.device.has_addresses, &mut regions);
        if !scope.device.has_addresses {
            foreign::mark(b, &regions, &mut targets);
        }
        regions.lay_out(b, scope, &targets)?;
        accesses::lower(b, scope, &mut data, &mut regions, &targets, &addresses)
    })?;
    for ty in b.globals().to_vec() {
        b.remove_decoration(ty, Decoration::CPacked);
    }
    Ok(())
}

/// Makes the pointers within aggregates integers, which leaves their layout as it was.
fn replace_members(b: &mut Builder) {
    let size_type = b.size_type();
    let null = b.int(size_type, 0);
    for id in b.globals().to_vec() {
        for position in 0..b.operands(id).len() {
            let part = b.arg(id, position);
            if b.is_aggregate(id) && b.is_pointer(part) {
                b.operands_mut(id)[position] = size_type.into();
            } else if b.op(id) == Op::ConstantComposite && b.is_pointer(b.ty(part)) {
                b.operands_mut(id)[position] = null.into();
            }
        }
    }
}
