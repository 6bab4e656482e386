//! Clamps every index of every access chain or vector to its composite, and every texel pointer to its image.
//!
//! Indices are signed, so a negative one becomes 0. The length of a runtime array is asked of its buffer. The pass
//! is a promise of safety, so it fails on any access that it cannot bound.

use spirel_core::effects::Effect;
use spirel_core::grammar::{AddressingModel, Capability, Decoration, Dim, Glsl, Kind, Op, StorageClass};
use spirel_core::scalar::ScalarType;
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Id};

use crate::edit::{self, Builder, ImageType};
use crate::pass_context::PassContext;

pub(crate) fn clamp_indices(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (capabilities, arena) = (pcx.module.capabilities(), &pcx.module.arena);
    let addressing = pcx.module.preamble_of(Op::MemoryModel).find_map(|id| arena.literal(id, 0));
    let obstacle = if addressing == Some(AddressingModel::PhysicalStorageBuffer64.0) {
        Some("it has physical storage buffers, whose sizes a shader cannot know")
    } else if !capabilities.contains(&Capability::Shader) || addressing != Some(AddressingModel::Logical.0) {
        Some("it is no shader with logical addressing")
    } else if capabilities.contains(&Capability::VariablePointersStorageBuffer) {
        Some("it has variable pointers")
    } else {
        None
    };
    if let Some(obstacle) = obstacle {
        return Err(Diagnostic::new(
            "not-robust",
            format!("the module's accesses cannot be bounded: {obstacle}"),
        ));
    }

    let (mut changed, mut queries, mut unbounded) = (false, false, None);
    edit::rewrite_code(pcx.module, |code, id| {
        let (op, first) = (code.arena.op(id), code.arena.arg(id, 0));
        let mut give_up = |pointer: Id, reason: String| _ = unbounded.get_or_insert((pointer, reason));
        let mut clamp_operand = |code: &mut Builder<'_>, position: usize, ty: Id| {
            let index = code.arena.arg(id, position);
            let Some(clamped) = clamp(code, id, position, ty) else {
                return give_up(
                    first,
                    "it is indexed as an array whose length the shader cannot know".into(),
                );
            };
            code.arena.operands_mut(id)[position] = clamped.into();
            changed |= clamped != index;
        };
        match op {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let mut ty = code.arena.pointee(first);
                for position in 1..code.arena.operands(id).len() {
                    clamp_operand(code, position, ty);
                    ty = edit::type_at(code.arena, ty, &[code.arena.arg(id, position)]);
                }
            }
            Op::VectorExtractDynamic => clamp_operand(code, 1, code.arena.ty(first)),
            Op::VectorInsertDynamic => clamp_operand(code, 2, code.arena.ty(first)),
            Op::ImageTexelPointer if clamp_texel(code, id) => queries = true,
            Op::ImageTexelPointer => {
                give_up(first, "a texel pointer leads into it, and it is a sampled image".into())
            }
            _ => unbounded = unbounded.take().or_else(|| unbounded_access(code.arena, id)),
        }
        true
    });
    if let Some((pointer, reason)) = unbounded {
        let root = pcx.module.describe(edit::flatten_chain(&pcx.module.arena, pointer).0);
        return Err(Diagnostic::new(
            "not-robust",
            format!("the accesses to {root} cannot be bounded: {reason}"),
        ));
    }
    if queries {
        pcx.module.require(Capability::ImageQuery);
    }
    Ok(changed || queries)
}

/// The pointer through which `id` may reach beyond the object that it points to, and why.
fn unbounded_access(arena: &Arena, id: Id) -> Option<(Id, String)> {
    let (op, mut pointers) = (arena.op(id), arena.args(id).filter(|&arg| arena.storage_class(arg).is_some()));
    let pointer = pointers.clone().next().filter(|_| arena.effect(id) != Effect::Debug)?;
    if let Some(untyped) = pointers.find(|&pointer| !arena.pointee(pointer).is_some()) {
        return Some((untyped, "its pointer is untyped".into()));
    }
    let takes_offsets = match op {
        Op::Load | Op::Store | Op::CopyMemory => false,
        // Its last operand asks the device to check the bounds.
        Op::RawAccessChainNV => arena.literal(id, 4).unwrap_or(0) == 0,
        Op::PtrAccessChain
        | Op::InBoundsPtrAccessChain
        | Op::SubgroupBlockReadINTEL
        | Op::SubgroupBlockWriteINTEL => true,
        // Cooperative matrices and vectors, and sized copies.
        _ => {
            edit::mask_position(arena, id, Kind::MemoryAccess).is_some()
                || op.entry().is_some_and(|entry| entry.name().contains("CooperativeVector"))
        }
    };
    takes_offsets.then(|| (pointer, format!("{op} takes an offset, a stride or a size that is not clamped")))
}

/// Clamps the index at `position` of an access chain or a vector instruction to the bounds of `ty`.
fn clamp(code: &mut Builder<'_>, chain: Id, position: usize, ty: Id) -> Option<Id> {
    let index = code.arena.arg(chain, position);
    let (index_type, width) =
        (code.arena.ty(index), code.arena.literal(code.arena.ty(index), 0)?.clamp(1, 64));
    let greatest = u64::MAX >> (65 - width).min(63);
    let count = match (code.arena.op(ty), code.arena.element_count(ty)) {
        (Op::TypeStruct, _) => return Some(index),
        (_, Some(count)) => {
            let last = u64::from(count.saturating_sub(1)).min(greatest);
            return Some(match code.arena.constant_bits(index) {
                Some(bits) if bits <= last => index,
                Some(bits) => code.arena.scalar_constant(index_type, if bits > greatest { 0 } else { last }),
                None => {
                    let last = code.arena.scalar_constant(index_type, last);
                    clamp_to(code, index, last)
                }
            });
        }
        _ if code.arena.constant_bits(index) == Some(0) => return Some(index),
        (Op::TypeArray | Op::TypeVectorIdEXT, None) => code.arena.arg(ty, 1),
        (Op::TypeRuntimeArray, None) => runtime_length(code, chain, position)?,
        (Op::TypeCooperativeMatrixKHR, None) => matrix_length(code, Op::CooperativeMatrixLengthKHR, ty),
        (Op::TypeCooperativeMatrixNV, None) => matrix_length(code, Op::CooperativeMatrixLengthNV, ty),
        _ => return None,
    };

    // Both take the wider of the two types.
    let count_width = code.arena.literal(code.arena.ty(count), 0)?.clamp(1, 64);
    let ty = code.arena.scalar_type(ScalarType::Int(width.max(count_width) as u8));
    let index = if width < count_width { code.op(Op::SConvert, ty, &[index]) } else { index };
    let count = if count_width < width { code.op(Op::UConvert, ty, &[count]) } else { count };
    let [one, greatest] = [1, u64::MAX >> (65 - width.max(count_width)).min(63)]
        .map(|bits| code.arena.scalar_constant(ty, bits));
    let count = code.glsl(Glsl::UClamp, ty, &[count, one, greatest]);
    let last = code.op(Op::ISub, code.arena.ty(index), &[count, one]);
    Some(clamp_to(code, index, last))
}

fn matrix_length(code: &mut Builder<'_>, op: Op, matrix: Id) -> Id {
    let ty = code.arena.scalar_type(ScalarType::Int(32));
    code.op(op, ty, &[matrix])
}

fn clamp_to(code: &mut Builder<'_>, index: Id, last: Id) -> Id {
    let ty = code.arena.ty(index);
    let zero = code.arena.zero(ty);
    let clamped = code.glsl(Glsl::SClamp, ty, &[index, zero, last]);
    code.arena.inherit(index, clamped, &[Decoration::NonUniform]);
    clamped
}

/// The length of the runtime array in which the index at `position` chooses, unless it is one of descriptors or ends
/// a uniform block, of which Vulkan does not tell the size.
fn runtime_length(code: &mut Builder<'_>, chain: Id, position: usize) -> Option<Id> {
    let (root, mut indices) = edit::flatten_chain(code.arena, chain);
    indices.truncate(indices.len() - (code.arena.operands(chain).len() - position));
    let member = code.arena.constant_index(indices.pop()?)?;
    let block = edit::type_at(code.arena, code.arena.pointee(root), &indices);
    let is_uniform = code.arena.storage_class(root) == Some(StorageClass::Uniform)
        && code.arena.has_decoration(block, Decoration::Block);
    if code.arena.op(block) != Op::TypeStruct || is_uniform {
        return None;
    }
    let (buffer, ty) = (code.chain(root, &indices), code.arena.scalar_type(ScalarType::Int(32)));
    if buffer != root {
        code.arena.inherit(chain, buffer, &[Decoration::NonUniform]);
    }
    Some(code.emit(Op::ArrayLength, ty, &[buffer.into(), member.into()]))
}

/// Clamps the coordinate and the sample to the image. Returns false for a sampled image, whose size depends on a level.
fn clamp_texel(code: &mut Builder<'_>, texel: Id) -> bool {
    let [pointer, coordinate, sample] = [0, 1, 2].map(|position| code.arena.arg(texel, position));
    let kind = ImageType::of(code.arena, code.arena.pointee(pointer));
    if kind.is_sampled {
        return false;
    }
    let (image, ty) = (code.load(pointer), code.arena.ty(coordinate));
    [pointer, texel]
        .into_iter()
        .for_each(|source| code.arena.inherit(source, image, &[Decoration::NonUniform]));
    let size = if kind.dim == Dim::Cube {
        // The third coordinate counts faces, and the query counts cubes.
        let lane = code.arena.lane_type(ty);
        let queried = code.arena.vector_type(lane, 2 + u32::from(kind.is_arrayed));
        let size = code.op(Op::ImageQuerySize, queried, &[image]);
        let (width, mut faces) = (code.extract(size, 0), code.arena.scalar_constant(lane, 6));
        if kind.is_arrayed {
            let cubes = code.extract(size, 2);
            faces = code.op(Op::IMul, lane, &[cubes, faces]);
        }
        code.op(Op::CompositeConstruct, ty, &[width, width, faces])
    } else {
        code.op(Op::ImageQuerySize, ty, &[image])
    };
    code.arena.operands_mut(texel)[1] = clamp_below(code, coordinate, size).into();
    if kind.is_multisampled {
        let samples = code.op(Op::ImageQuerySamples, code.arena.ty(sample), &[image]);
        code.arena.operands_mut(texel)[2] = clamp_below(code, sample, samples).into();
    }
    true
}

/// Clamps `value` to `0..count`. Both may be vectors. A null descriptor has the size 0, for which `SClamp` would be
/// undefined.
fn clamp_below(code: &mut Builder<'_>, value: Id, count: Id) -> Id {
    let ty = code.arena.ty(value);
    let (zero, mut one) = (code.arena.zero(ty), code.arena.scalar_constant(code.arena.lane_type(ty), 1));
    if let Some(lanes) = code.arena.lane_count(ty) {
        one = code.arena.intern(Op::ConstantComposite, ty, &vec![one.into(); lanes as usize]);
    }
    let last = code.op(Op::ISub, ty, &[count, one]);
    let below = code.glsl(Glsl::SMin, ty, &[value, last]);
    code.glsl(Glsl::SMax, ty, &[below, zero])
}
