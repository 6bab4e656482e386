//! Finds and chooses [`KnownUniform`]s in the uniform buffers of a module.

use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_core::scalar::ScalarType;
use spirel_core::scalar::number::encode_float;
use spirel_ir::{Arena, Id};
use spirel_run::generate::Fixed;
use spirel_run::{Binding, Key};

use super::Program;
use crate::rng::Rng;
use crate::uniforms::KnownUniform;

impl KnownUniform {
    /// Locates the uniform's scalar, if the module has one there that can hold its bits.
    pub(crate) fn locate(&self, p: &Program) -> Option<Location> {
        let variable = buffer_at(p, (self.set, self.binding))?;
        let (mut ty, mut offset) = (p.pointee(variable), 0);
        // A matrix has its layout from the member that holds it: the strides of its columns and of their lanes.
        let (mut column_stride, mut lane_stride) = (None, None);
        for &index in &self.path {
            require!(index < p.element_count(ty)?);
            let lane_size = |ty| Some(u32::from(p.shape(p.lane_type(ty))?.scalar.width() / 8));
            let stride = match p.op(ty) {
                Op::TypeStruct => {
                    let stride = p.member_value(ty, index, Decoration::MatrixStride);
                    let is_row_major = p.member_value(ty, index, Decoration::RowMajor).is_some();
                    (column_stride, lane_stride) = if is_row_major { (None, stride) } else { (stride, None) };
                    offset += p.member_value(ty, index, Decoration::Offset)? as usize;
                    0
                }
                Op::TypeArray => p.decoration_value(ty, Decoration::ArrayStride)?,
                Op::TypeMatrix => column_stride.or(lane_size(ty))?,
                _ => lane_stride.or(lane_size(ty))?,
            };
            (ty, offset) = (p.element_type(ty, index), offset.checked_add(index as usize * stride as usize)?);
        }
        require!(matches!(p.op(ty), Op::TypeInt | Op::TypeFloat) && p.is_plain(ty));
        let width = p.shape(ty)?.scalar.width();
        require!(self.bits.checked_shr(width.into()).unwrap_or(0) == 0);
        let key = Key::Buffer(Binding { set: self.set, binding: self.binding, element: 0 });
        let bytes = self.bits.to_le_bytes()[..usize::from(width / 8)].into();
        Some(Location { variable, ty, fixed: Fixed { key, offset, bytes } })
    }

    /// Chooses a random scalar of a uniform buffer, and a small value for it.
    pub(crate) fn choose(p: &Program, rng: &mut Rng) -> Option<KnownUniform> {
        let buffers = |variable| p.binding_of(variable).and_then(|at| Some((at, buffer_at(p, at)?)));
        let ((set, binding), variable) = rng.rotation(p.globals()).find_map(buffers)?;
        let (mut ty, mut path) = (p.pointee(variable), Vec::new());
        while let Some(count) = p.element_count(ty) {
            let index = rng.below(count as usize) as u32;
            path.push(index);
            ty = p.element_type(ty, index);
        }
        let bits = match p.shape(ty)?.scalar {
            ScalarType::Float(width) => encode_float(rng.pick(&[0.5, 1.0, 1.0, 2.0])?, width),
            _ => rng.between(1, 3).into(),
        };
        Some(KnownUniform { set, binding, path, bits }).filter(|known| known.locate(p).is_some())
    }
}

/// Where the scalar of a [`KnownUniform`] is.
pub(crate) struct Location {
    pub variable: Id,
    pub ty: Id,
    /// The input that a job must have, so that the uniform has its known value.
    pub fixed: Fixed,
}

/// The uniform buffer at a binding. No other variable may share that, as it could have another layout or be written.
fn buffer_at(arena: &Arena, at: (u32, u32)) -> Option<Id> {
    let mut bound = arena.globals().iter().copied().filter(|&id| arena.binding_of(id) == Some(at));
    let variable = bound.next().filter(|_| bound.next().is_none())?;
    let is_block = arena.has_decoration(arena.pointee(variable), Decoration::Block);
    (is_block && arena.storage_class(variable)? == StorageClass::Uniform).then_some(variable)
}
