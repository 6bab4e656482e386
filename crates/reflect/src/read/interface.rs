//! Reads inputs and outputs, and assigns locations to the members of blocks by Vulkan's rules.

use spirel_core::grammar::{BuiltIn, Decoration};
use spirel_core::view::{Applied, NO_MEMBER};

use super::access::Use;
use super::types::{Module, TypeTable};
use crate::interface::{InterfaceVariable, Interpolation, Sampling, TransformFeedback};
use crate::types::{Scalar, Type, TypeId};
use crate::vulkan::{Stage, VertexFormat};

/// One side of a stage.
pub(super) struct Interface<'a, 'b> {
    pub module: Module<'a, 'b>,
    pub table: &'b TypeTable,
    pub stage: Stage,
    pub is_output: bool,
}

/// The decorations of a variable, or those of a member on top of its variable's.
#[derive(Clone, Copy, Default)]
struct Decorations {
    built_in: Option<BuiltIn>,
    location: Option<u32>,
    component: u32,
    index: u32,
    interpolation: Interpolation,
    sampling: Sampling,
    patch: bool,
    per_primitive: bool,
    per_vertex: bool,
    per_task: bool,
    per_view: bool,
    invariant: bool,
    relaxed_precision: bool,
    stream: u32,
    xfb_buffer: Option<u32>,
    xfb_stride: u32,
    offset: Option<u32>,
}

impl Decorations {
    fn with(mut self, all: &[Applied<'_>]) -> Decorations {
        for applied in all {
            let value = applied.value();
            match applied.kind {
                Decoration::BuiltIn => self.built_in = Some(BuiltIn(value)),
                Decoration::Location => self.location = Some(value),
                Decoration::Component => self.component = value,
                Decoration::Index => self.index = value,
                Decoration::Flat => self.interpolation = Interpolation::Flat,
                Decoration::NoPerspective => self.interpolation = Interpolation::NoPerspective,
                Decoration::ExplicitInterpAMD => self.interpolation = Interpolation::Explicit,
                Decoration::PerVertexKHR => {
                    (self.interpolation, self.per_vertex) = (Interpolation::Explicit, true)
                }
                Decoration::Centroid => self.sampling = Sampling::Centroid,
                Decoration::Sample => self.sampling = Sampling::Sample,
                Decoration::Patch => self.patch = true,
                Decoration::PerPrimitiveEXT => self.per_primitive = true,
                Decoration::PerTaskNV => self.per_task = true,
                Decoration::PerViewNV => self.per_view = true,
                Decoration::Invariant => self.invariant = true,
                Decoration::RelaxedPrecision => self.relaxed_precision = true,
                Decoration::Stream => self.stream = value,
                Decoration::XfbBuffer => self.xfb_buffer = Some(value),
                Decoration::XfbStride => self.xfb_stride = value,
                Decoration::Offset => self.offset = Some(value),
                _ => {}
            }
        }
        self
    }
}

impl Interface<'_, '_> {
    /// Describes the variable `id`, whose type is `declared`. `uses` are the entry point's uses of it.
    pub fn variable(&self, id: u32, declared: u32, uses: &[Use]) -> InterfaceVariable {
        let (view, types) = (self.module.view, &self.table.types);
        let block = view.without_arrays(declared);
        let of_block = view.decorations(block);
        let of_member = |member: u32| {
            let rest = &of_block[of_block.partition_point(|applied| applied.member < member)..];
            &rest[..rest.partition_point(|applied| applied.member == member)]
        };
        let mut own = Decorations::default().with(view.decorations(id));
        // Compilers may state these on the members of a block alone.
        let first = own.with(of_member(0));
        (own.patch, own.per_primitive, own.per_task) = (first.patch, first.per_primitive, first.per_task);

        let (ty, arrayed) = match types[self.table.id(declared)] {
            Type::Array { element, .. } if self.is_arrayed(own) => (element, true),
            _ => (self.table.id(declared), false),
        };
        let name = self.module.names.get(id).or_else(|| self.module.names.get(block));
        let mut whole =
            InterfaceVariable { arrayed, used: !uses.is_empty(), ..self.describe(id, name, ty, own) };

        // An array of structs with a location is one run of locations. Without one, its members must have their own.
        let members = types.members(if own.location.is_some() { ty } else { types.without_arrays(ty) });
        let mut next = own.location;
        for (index, member) in (0..).zip(members) {
            let inherited = Decorations { location: next, offset: None, per_view: false, ..own };
            let is_used = |member| uses.binary_search_by_key(&member, |used| used.member).is_ok();
            let part = InterfaceVariable {
                member: Some(index),
                arrayed,
                used: is_used(index) || is_used(NO_MEMBER),
                ..self.describe(id, member.name.clone(), member.ty, inherited.with(of_member(index)))
            };
            next = part.location.map(|location| location.saturating_add(part.locations));
            whole.members.push(part);
        }
        whole.location = whole.members.iter().filter_map(|part| part.location).min().or(whole.location);
        whole
    }

    fn is_arrayed(&self, own: Decorations) -> bool {
        let is_plain_array = matches!(
            own.built_in,
            Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner | BuiltIn::PrimitiveIndicesNV)
        );
        let has_vertices = match (self.stage, self.is_output) {
            (Stage::TessellationControl, _) | (Stage::TessellationEvaluation | Stage::Geometry, false) => {
                true
            }
            (Stage::Mesh, true) => true,
            _ => own.per_vertex,
        };
        has_vertices && !(own.patch || own.per_task || is_plain_array)
    }

    fn describe(
        &self,
        variable: u32,
        name: Option<String>,
        ty: TypeId,
        own: Decorations,
    ) -> InterfaceVariable {
        let types = &self.table.types;
        // The views of NV's mesh shaders share their locations.
        let measure = self.table.measure(match types[ty] {
            Type::Array { element, .. } if own.per_view => element,
            _ => ty,
        });
        let is_attribute = self.stage == Stage::Vertex && !self.is_output && own.built_in.is_none();
        // An attribute fills its location from the first component, wherever the input starts.
        let attribute = |scalar: Scalar, count: u32| {
            let skipped = own.component / if scalar.size() == 8 { 2 } else { 1 };
            VertexFormat::new(scalar, skipped.saturating_add(count))
        };
        let format = match types[types.without_arrays(ty)] {
            _ if !is_attribute => None,
            Type::Scalar(scalar) => attribute(scalar, 1),
            Type::Vector { scalar, components: rows } | Type::Matrix { scalar, rows, .. } => {
                attribute(scalar, rows)
            }
            _ => None,
        };
        let captured = |(buffer, offset)| TransformFeedback {
            buffer,
            stride: own.xfb_stride,
            offset,
            size: measure.scalar.size,
        };
        InterfaceVariable {
            variable,
            member: None,
            name,
            ty,
            arrayed: false,
            built_in: own.built_in,
            location: own.location,
            locations: measure.locations.try_into().unwrap_or(u32::MAX),
            component: own.component,
            components: measure.components.try_into().unwrap_or(u32::MAX),
            index: own.index,
            format,
            interpolation: own.interpolation,
            sampling: own.sampling,
            patch: own.patch
                || matches!(own.built_in, Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner)),
            per_primitive: own.per_primitive,
            invariant: own.invariant,
            relaxed_precision: own.relaxed_precision,
            stream: own.stream,
            transform_feedback: own.xfb_buffer.zip(own.offset).map(captured),
            used: false,
            members: Vec::new(),
        }
    }
}

/// Gives the inputs that share a location the format of the one attribute that feeds them all.
pub(super) fn share_formats(sorted: &mut [InterfaceVariable]) {
    for inputs in sorted.chunk_by_mut(|a, b| a.location.is_some() && a.location == b.location) {
        let widest = inputs.iter().filter_map(|it| it.format).max_by_key(|format| format.size());
        inputs.iter_mut().for_each(|it| it.format = it.format.and(widest));
    }
}
