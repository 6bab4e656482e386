//! `images`: turns image and sampler arguments into descriptors, and their instructions into a shader's.
//!
//! A shader's image type names the type of its texels, so an argument has a variable for each that it is used with.
//! Vulkan samples 3D images and arrays only at normalised coordinates, so others are divided by the image's size.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::grammar::{
    AccessQualifier, Class, ClspvReflection as Reflect, Decoration, Dim, ImageOperands, Op, StorageClass,
};
use spirel_ir::{Id, Operands};

use super::bindings::bind;
use super::reflection::Record;
use super::shader::{Scope, Shader};
use crate::builder::{Builder, operands};
use crate::calls::{CLK_R, CLK_SNORM_INT8};

/// The bit of a `sampler_t` that says that its coordinates are normalised.
const NORMALIZED: u32 = 1;

/// The operands of a kernel's image type.
#[derive(Clone, Copy)]
struct Shape {
    dim: Dim,
    depth: u32,
    arrayed: u32,
    multisampled: u32,
    access: AccessQualifier,
}

impl Shape {
    fn of(b: &Builder, ty: Id) -> Shape {
        let [dim, depth, arrayed, multisampled, access] =
            [1, 2, 3, 4, 7].map(|at| b.literal(ty, at).unwrap_or(0));
        Shape { dim: Dim(dim), depth, arrayed, multisampled, access: AccessQualifier(access) }
    }

    fn is_sampled(self) -> bool {
        self.access == AccessQualifier::ReadOnly
    }

    fn has_levels(self) -> bool {
        self.is_sampled() && self.dim != Dim::Buffer && self.multisampled == 0
    }

    fn dimensions(self) -> u32 {
        match self.dim {
            Dim::Dim3D => 3,
            Dim::Dim2D => 2,
            _ => 1,
        }
    }

    fn needs_normalized(self) -> bool {
        self.dim == Dim::Dim3D || self.arrayed == 1
    }
}

/// The instruction that describes an argument of type `ty`, if that is an image or a sampler.
pub fn argument_kind(b: &Builder, ty: Id) -> Option<Reflect> {
    let shape = Shape::of(b, ty);
    Some(match (b.op(ty), shape.dim, shape.is_sampled()) {
        (Op::TypeSampler, ..) => Reflect::ArgumentSampler,
        (Op::TypeImage, Dim::Buffer, true) => Reflect::ArgumentUniformTexelBuffer,
        (Op::TypeImage, Dim::Buffer, false) => Reflect::ArgumentStorageTexelBuffer,
        (Op::TypeImage, _, true) => Reflect::ArgumentSampledImage,
        (Op::TypeImage, _, false) => Reflect::ArgumentStorageImage,
        _ => return None,
    })
}

/// The name of an image type in OpenCL C.
pub fn type_name(b: &Builder, ty: Id) -> String {
    let shape = Shape::of(b, ty);
    let parts = [(shape.dim == Dim::Buffer).into(), shape.arrayed, shape.multisampled, shape.depth];
    let words = parts.into_iter().zip(["_buffer", "_array", "_msaa", "_depth"]).filter(|it| it.0 == 1);
    format!("image{}d{}_t", shape.dimensions(), words.map(|it| it.1).collect::<String>())
}

pub fn run(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    if !b.globals().iter().any(|&ty| b.op(ty) == Op::TypeImage) {
        return Ok(());
    }
    shader.each_kernel(b, |b, scope| {
        let mut images = Images {
            scope,
            variables: FxHashMap::default(),
            texels: FxHashMap::default(),
            normalized: FxHashSet::default(),
        };
        for id in b.function.insts().collect::<Vec<Id>>() {
            images.survey(b, id);
        }
        b.replace_in_function(|b, id| images.lower(b, id))
    })
}

/// The image that `id` accesses, the sampler if it has one, and the position of its image operands.
fn parts(b: &Builder, id: Id) -> Option<(Id, Id, usize)> {
    let first = b.arg(id, 0);
    match b.op(id) {
        Op::ImageSampleExplicitLod => Some((b.arg(first, 0), b.arg(first, 1), 2)),
        Op::ImageRead => Some((first, Id::NONE, 2)),
        Op::ImageWrite => Some((first, Id::NONE, 3)),
        _ => None,
    }
}

/// The type of a texel's components in the access `id`.
fn texel_type(b: &mut Builder, id: Id, mask_position: usize) -> Id {
    let ty = b.ty(if b.op(id) == Op::ImageWrite { b.arg(id, 2) } else { id });
    if b.is_float(ty) {
        return b.float_type(32);
    }
    let is_signed =
        ImageOperands(b.literal(id, mask_position).unwrap_or(0)).intersects(ImageOperands::SignExtend);
    b.intern(Op::TypeInt, Id::NONE, &[32.into(), u32::from(is_signed).into()])
}

struct Images<'a, 'b> {
    scope: &'a mut Scope<'b>,
    /// The variable for each argument and type.
    variables: FxHashMap<(Id, Id), Id>,
    /// For each image, a type of texel that it is accessed with.
    texels: FxHashMap<Id, Id>,
    /// The sampler arguments in whose place the host binds one with normalised coordinates.
    normalized: FxHashSet<Id>,
}

impl Images<'_, '_> {
    fn survey(&mut self, b: &mut Builder, id: Id) {
        let Some((image, sampler, mask_position)) = parts(b, id) else { return };
        self.texels.insert(image, texel_type(b, id, mask_position));
        if b.op(sampler) == Op::FunctionParameter && Shape::of(b, b.ty(image)).needs_normalized() {
            self.normalized.insert(sampler);
        }
    }

    fn ordinal(&self, b: &Builder, handle: Id) -> Result<u32> {
        let position = b.function.params.iter().position(|&param| param == handle);
        let what = "an image or a sampler that is chosen at run time";
        position.map(|at| at as u32).ok_or_else(|| self.scope.origins.refuse(b, what))
    }

    /// Loads the argument `handle` from its descriptor, as a `ty`.
    fn argument(&mut self, b: &mut Builder, handle: Id, ty: Id) -> Result<Id> {
        let slot = [self.scope.module.argument_set, self.ordinal(b, handle)?];
        let variable = *self.variables.entry((handle, ty)).or_insert_with(|| {
            let variable = b.global(StorageClass::UniformConstant, ty, None);
            bind(b, variable, slot);
            match Shape::of(b, b.ty(handle)).access {
                AccessQualifier::WriteOnly => b.decorate(variable, Decoration::NonReadable, []),
                AccessQualifier::ReadWrite if self.scope.kernel.is_coherent => {
                    b.decorate(variable, Decoration::Coherent, [])
                }
                _ => {}
            }
            self.scope.kernel.native_variables.push(variable);
            variable
        });
        Ok(b.apply(Op::Load, ty, &[variable]))
    }

    fn image(&mut self, b: &mut Builder, handle: Id, texel: Id) -> Result<Id> {
        let shape = Shape::of(b, b.ty(handle));
        let sampled = if shape.is_sampled() { 1 } else { 2 };
        let mut all = operands(&[texel]);
        all.extend([shape.dim.0, shape.depth, shape.arrayed, shape.multisampled, sampled, 0].map(Into::into));
        let ty = b.handle_type(Op::TypeImage, &all);
        self.argument(b, handle, ty)
    }

    fn property(&mut self, b: &mut Builder, inst: Reflect, handle: Id) -> Result<Id> {
        let ordinal = self.ordinal(b, handle)?;
        Ok(self.scope.kernel.bindings.property(b, self.scope.module, inst, ordinal))
    }

    /// The sampler for an image of `shape`, and whether coordinates must be normalised for it, if they ever must.
    fn sampler(&mut self, b: &mut Builder, handle: Id, shape: Shape) -> Result<(Id, Option<Id>)> {
        let ty = b.ty(handle);
        if b.op(handle) != Op::ConstantSampler {
            let sampler = self.argument(b, handle, ty)?;
            if !self.normalized.contains(&handle) {
                return Ok((sampler, None));
            }
            let mask = self.property(b, Reflect::NormalizedSamplerMaskPushConstant, handle)?;
            let bit = b.and(mask, NORMALIZED);
            return Ok((sampler, Some(b.compare(Op::IEqual, bit, 0))));
        }
        let [addressing, normalized, filter] = [0, 1, 2].map(|at| b.literal(handle, at).unwrap_or(0));
        let divides = normalized == 0 && shape.needs_normalized();
        let mask = normalized | u32::from(divides) | addressing << 1 | 0x10 << filter;
        let module = &mut *self.scope.module;
        let slot = [0, module.samplers.len() as u32];
        let variable = *module.samplers.entry(mask).or_insert_with(|| {
            let variable = b.global(StorageClass::UniformConstant, ty, None);
            bind(b, variable, slot);
            module.records.push(Record::new(Reflect::LiteralSampler, &[slot[0], slot[1], mask]));
            variable
        });
        self.scope.kernel.native_variables.push(variable);
        Ok((b.apply(Op::Load, ty, &[variable]), divides.then(|| b.bool_constant(true))))
    }

    fn lower(&mut self, b: &mut Builder, id: Id) -> Result<Option<Id>> {
        let (op, ty, handle) = (b.op(id), b.ty(id), b.arg(id, 0));
        if let Some((image, sampler, mask_position)) = parts(b, id) {
            return self.access(b, id, image, sampler, mask_position).map(Some);
        }
        let (inst, first) = match op {
            Op::ImageQueryOrder => (Reflect::ImageArgumentInfoChannelOrderPushConstant, CLK_R),
            Op::ImageQueryFormat => (Reflect::ImageArgumentInfoChannelDataTypePushConstant, CLK_SNORM_INT8),
            Op::SampledImage => return Ok(Some(Id::NONE)),
            _ if op.class() != Some(Class::Image) => return Ok(None),
            _ => {
                let texel = self.texels.get(&handle).copied().unwrap_or_else(|| b.float_type(32));
                let (image, shape) = (self.image(b, handle, texel)?, Shape::of(b, b.ty(handle)));
                let answer = match op {
                    Op::ImageQuerySize | Op::ImageQuerySizeLod => size(b, image, shape, b.arg(id, 1)),
                    Op::ImageQueryLevels if !shape.has_levels() => b.int(ty, 1),
                    Op::ImageQueryLevels | Op::ImageQuerySamples => b.apply(op, ty, &[image]),
                    _ => return Err(self.scope.origins.refuse(b, op)),
                };
                return Ok(Some(b.resize(answer, ty)));
            }
        };
        let value = self.property(b, inst, handle)?;
        Ok(Some(b.sub(value, first)))
    }

    fn access(
        &mut self,
        b: &mut Builder,
        id: Id,
        handle: Id,
        sampler: Id,
        mask_position: usize,
    ) -> Result<Id> {
        let (shape, texel) = (Shape::of(b, b.ty(handle)), texel_type(b, id, mask_position));
        let (image, four) = (self.image(b, handle, texel)?, b.vector_type(texel, 4));
        let extension = ImageOperands::SignExtend.0 | ImageOperands::ZeroExtend.0;
        let mut mask = b.literal(id, mask_position).unwrap_or(0) & !extension;
        let mut extra = Operands::from(b.operands(id).get(mask_position + 1..).unwrap_or_default());
        let mut all = operands(&[image, b.arg(id, 1)]);
        let mut op = b.op(id);
        match op {
            Op::ImageWrite => {
                let value = b.splat(b.arg(id, 2), four);
                all.push(convert(b, value, four).into());
            }
            Op::ImageRead if shape.is_sampled() => {
                op = Op::ImageFetch;
                if mask == 0 && shape.has_levels() {
                    mask = ImageOperands::Lod.0;
                    extra.push(b.u32_constant(0).into());
                }
            }
            Op::ImageRead => {}
            _ if !shape.is_sampled() => {
                return Err(self.scope.origins.refuse(b, "sampling an image that may be written"));
            }
            _ => {
                let (sampler, divides) = self.sampler(b, sampler, shape)?;
                let coordinate = coordinate(b, b.arg(id, 1), image, shape, divides);
                let combined = b.handle_type(Op::TypeSampledImage, &[b.ty(image).into()]);
                all = operands(&[b.apply(Op::SampledImage, combined, &[image, sampler]), coordinate]);
            }
        }
        if mask != 0 {
            all.push(mask.into());
            all.extend(extra);
        }
        if op == Op::ImageWrite {
            b.emit(op, Id::NONE, &all);
            return Ok(Id::NONE);
        }
        let (texel, ty) = (b.emit(op, four, &all), b.ty(id));
        let texel = if b.lane_count(ty).is_some() { texel } else { b.extract(texel, 0) };
        Ok(convert(b, texel, ty))
    }
}

/// Changes the width of floats, or the signedness of integers.
fn convert(b: &mut Builder, value: Id, ty: Id) -> Id {
    b.convert(if b.is_float(ty) { Op::FConvert } else { Op::Bitcast }, value, ty)
}

/// The extent of `level`, which may be [`Id::NONE`] for the first, and the number of layers.
fn size(b: &mut Builder, image: Id, shape: Shape, level: Id) -> Id {
    let (word, count) = (b.int_type(32), shape.dimensions() + shape.arrayed);
    let ty = if count == 1 { word } else { b.vector_type(word, count) };
    if !shape.has_levels() {
        return b.apply(Op::ImageQuerySize, ty, &[image]);
    }
    let level = if level.is_some() { level } else { b.u32_constant(0) };
    b.apply(Op::ImageQuerySizeLod, ty, &[image, level])
}

/// A coordinate as floats. An integer stands for the centre of its texel.
fn coordinate(b: &mut Builder, given: Id, image: Id, shape: Shape, divides: Option<Id>) -> Id {
    let float = b.float_type(32);
    let mut lanes = b.lanes(given);
    lanes.truncate((shape.dimensions() + shape.arrayed) as usize);
    let extent = divides.map(|_| size(b, image, shape, Id::NONE));
    for (lane, axis) in lanes.iter_mut().zip(0..) {
        let is_spatial = axis < shape.dimensions();
        if !b.is_float(b.ty(*lane)) {
            let centre = b.int(float, if is_spatial { 0.5f32.to_bits().into() } else { 0 });
            let corner = b.apply(Op::ConvertSToF, float, &[*lane]);
            *lane = b.binary(Op::FAdd, corner, centre);
        }
        if let Some((divides, extent)) = divides.zip(extent).filter(|_| is_spatial) {
            let count = b.lanes(extent)[axis as usize];
            let count = b.apply(Op::ConvertUToF, float, &[count]);
            let normalized = b.binary(Op::FDiv, *lane, count);
            *lane = b.select(divides, normalized, *lane);
        }
    }
    let ty = if lanes.len() == 1 { float } else { b.vector_type(float, lanes.len() as u32) };
    b.join_lanes(ty, &lanes)
}
