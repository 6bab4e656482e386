//! Scalars in uniform buffers whose values are known. A user promises them, and a campaign, which makes up the
//! inputs, chooses its own.

use serde::{Deserialize, Serialize};
use spirel_core::Result;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_core::scalar::ScalarType;
use spirel_core::scalar::number::encode_float;
use spirel_ir::{Arena, Id};
use spirel_run::generate::Fixed;
use spirel_run::{Binding, Key};

use crate::program::Program;
use crate::rng::Rng;
use crate::steps::{json, parse_versioned};

/// The newest format of facts files.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct FactsFile {
    format: u32,
    uniforms: Vec<KnownUniform>,
}

/// A promise: a scalar in a uniform buffer always holds these bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownUniform {
    /// The buffer's descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// The members, elements and components that lead to the scalar.
    pub path: Vec<u32>,
    /// The scalar's bits.
    pub bits: u64,
}

impl KnownUniform {
    /// Reads a facts file.
    pub fn parse_file(text: &[u8]) -> Result<Vec<KnownUniform>> {
        parse_versioned(text, "a facts file", FORMAT_VERSION).map(|file: FactsFile| file.uniforms)
    }

    /// Writes one.
    pub(crate) fn file_of(uniforms: &[KnownUniform]) -> String {
        json(&FactsFile { format: FORMAT_VERSION, uniforms: uniforms.into() }) + "\n"
    }

    /// Where its scalar is, if the module has one there that can hold its bits.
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

    /// Some scalar of some buffer, with a small value.
    pub(crate) fn choose(p: &Program, rng: &mut Rng<'_>) -> Option<KnownUniform> {
        let buffers = |variable| p.binding_of(variable).and_then(|at| Some((at, buffer_at(p, at)?)));
        let ((set, binding), variable) = rng.round(p.globals()).find_map(buffers)?;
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
    /// What a job must hold, to keep the promise.
    pub fixed: Fixed,
}

/// The uniform buffer at a binding. No other variable may share that, as it could have another layout or be written.
fn buffer_at(arena: &Arena, at: (u32, u32)) -> Option<Id> {
    let mut bound = arena.globals().iter().copied().filter(|&id| arena.binding_of(id) == Some(at));
    let variable = bound.next().filter(|_| bound.next().is_none())?;
    let is_block = arena.has_decoration(arena.pointee(variable), Decoration::Block);
    (is_block && arena.storage_class(variable)? == StorageClass::Uniform).then_some(variable)
}
