//! Builds the table of the types that some roots reach, and measures each once, from the leaves up.

use rustc_hash::FxHashMap;
use spirel_core::binary::Inst;
use spirel_core::grammar::{Decoration, Dim, ImageFormat, Op};
use spirel_core::view::layout::{Layout, LayoutRules, array_extent, matrix_vectors};
use spirel_core::view::{Names, View};
use spirel_core::{Diagnostic, Result};

use super::constants::Constants;
use crate::types::{Image, Length, MAX_DEPTH, MatrixLayout, Member, Scalar, Struct, Type, TypeId, Types};

/// How much room a type takes. All sums saturate.
#[derive(Clone, Copy, Default)]
pub(super) struct Measure {
    /// By the module's offsets and strides, and by std430 where it has none.
    pub explicit: Layout,
    /// By the scalar layout, whatever the decorations say.
    pub scalar: Layout,
    /// The explicit size without the padding at its end.
    pub unpadded_size: u64,
    /// The locations that it takes in an interface.
    pub locations: u64,
    /// The components of 32 bits that it takes there.
    pub components: u64,
    depth: usize,
}

impl Measure {
    fn vector(scalar: Scalar, count: u32) -> Measure {
        let components = u64::from(count).saturating_mul(scalar.size().div_ceil(4));
        let explicit = LayoutRules::Std430.vector(scalar.size(), count);
        Measure {
            explicit,
            scalar: LayoutRules::Scalar.vector(scalar.size(), count),
            unpadded_size: explicit.size,
            locations: components.div_ceil(4),
            components,
            depth: 0,
        }
    }

    fn array(self, count: u64, stride: u64) -> Measure {
        Measure {
            explicit: Layout { size: stride.saturating_mul(count), ..self.explicit },
            scalar: Layout { size: self.scalar.padded_size().saturating_mul(count), ..self.scalar },
            unpadded_size: if count == 0 { 0 } else { array_extent(self.unpadded_size, count, stride) },
            locations: self.locations.saturating_mul(count),
            components: self.components.saturating_mul(count),
            depth: self.depth + 1,
        }
    }

    /// A matrix with no decorations.
    fn matrix(scalar: Scalar, columns: u32, rows: u32) -> Measure {
        let column = Measure::vector(scalar, rows);
        Measure { depth: 0, ..column.array(columns.into(), column.explicit.padded_size()) }
    }
}

pub(super) struct TypeTable {
    pub types: Types,
    measures: Vec<Measure>,
    ids: FxHashMap<u32, TypeId>,
    /// What `MemberOffsetNV` adds to the offsets in a block of push constants, by the id of its struct.
    bases: FxHashMap<u32, u32>,
}

/// What the table is read from.
#[derive(Clone, Copy)]
pub(super) struct Module<'a, 'b> {
    pub view: &'b View<'a, 'b>,
    pub names: &'b Names<'a>,
    pub constants: &'b Constants<'a, 'b>,
}

/// Stands for the missing type of an untyped variable. No valid id is 0.
pub(super) const UNTYPED: u32 = 0;

impl TypeTable {
    pub fn new(
        module: Module<'_, '_>,
        mut pending: Vec<u32>,
        bases: FxHashMap<u32, u32>,
    ) -> Result<TypeTable> {
        let (mut ids, mut reached) = (FxHashMap::default(), Vec::new());
        while let Some(id) = pending.pop() {
            if ids.insert(id, TypeId(0)).is_some() {
                continue;
            }
            let inst = module.view.binary.definition(id);
            match inst.map(|inst| (inst.op(), inst.operands())) {
                Some((Op::TypeStruct, members)) => pending.extend(members),
                Some((Op::TypeArray | Op::TypeRuntimeArray, [part, ..]) | (Op::TypePointer, [_, part])) => {
                    pending.push(*part)
                }
                None if id != UNTYPED => {
                    return Err(Diagnostic::new("bad-id", format!("the type %{id} is not defined")));
                }
                _ => {}
            }
            reached.push((id, inst));
        }
        // A pointer may be used before it is defined, and its size does not depend on its pointee.
        let is_pointer = |inst: Inst<'_>| matches!(inst.op(), Op::TypePointer | Op::TypeUntypedPointerKHR);
        reached.sort_unstable_by_key(|(_, inst)| inst.map(|inst| (!is_pointer(inst), inst.index)));
        ids.extend(reached.iter().zip(0..).map(|(&(id, _), index)| (id, TypeId(index))));

        let (types, measures) = (Vec::with_capacity(reached.len()), Vec::with_capacity(reached.len()));
        let mut table = TypeTable { types: Types(types), measures, ids, bases };
        for (id, inst) in reached {
            let (ty, measure) = match inst {
                Some(inst) => table.read(module, id, inst).map_err(|error| error.at(inst.location()))?,
                None => (Type::Opaque, Measure::default()),
            };
            table.types.0.push(ty);
            table.measures.push(measure);
        }
        Ok(table)
    }

    /// The position of a type that the roots reach.
    pub fn id(&self, id: u32) -> TypeId {
        self.ids[&id]
    }

    pub fn measure(&self, ty: TypeId) -> Measure {
        self.measures[ty.index()]
    }

    /// An element or a member of the type that is being read.
    fn part(&self, id: u32) -> Result<(TypeId, Measure)> {
        let ty = self.id(id);
        match self.measures.get(ty.index()) {
            None => Err(Diagnostic::new("bad-id", format!("the type %{id} is used before it is defined"))),
            Some(measure) if measure.depth >= MAX_DEPTH => {
                Err(Diagnostic::new("too-large", format!("types are nested more than {MAX_DEPTH} deep")))
            }
            Some(&measure) => Ok((ty, measure)),
        }
    }

    fn read(&self, module: Module<'_, '_>, id: u32, inst: Inst<'_>) -> Result<(Type, Measure)> {
        let view = module.view;
        let stride = || {
            let by_id = || module.constants.bits(view.decoration(id, Decoration::ArrayStrideIdEXT)?);
            view.decoration(id, Decoration::ArrayStride).map(u64::from).or_else(by_id)
        };
        Ok(match (inst.op(), inst.operands()) {
            (Op::TypeStruct, members) => self.structure(module, id, members)?,
            (Op::TypeArray | Op::TypeRuntimeArray, [element, length @ ..]) => {
                let (element, measure) = self.part(*element)?;
                let length = length.first().map_or(Length::Runtime, |&length| module.length(length));
                let stride = stride().unwrap_or(measure.explicit.padded_size());
                (Type::Array { element, length, stride }, measure.array(length.get().unwrap_or(0), stride))
            }
            (Op::TypePointer, [_, _]) | (Op::TypeUntypedPointerKHR, [_]) => {
                let pointee = inst.operands().get(1).map(|&pointee| self.id(pointee));
                (Type::Pointer { pointee, stride: stride() }, Measure::vector(Scalar::Unsigned(64), 1))
            }
            _ => {
                let ty = module.leaf(inst).unwrap_or(Type::Opaque);
                let measure = match ty {
                    Type::Scalar(scalar) => Measure::vector(scalar, 1),
                    Type::Vector { scalar, components } => Measure::vector(scalar, components),
                    Type::Matrix { scalar, columns, rows } => Measure::matrix(scalar, columns, rows),
                    _ => Measure::default(),
                };
                (ty, measure)
            }
        })
    }

    fn structure(&self, module: Module<'_, '_>, id: u32, parts: &[u32]) -> Result<(Type, Measure)> {
        let (mut whole, mut size, mut members) = (Measure::default(), 0, Vec::with_capacity(parts.len()));
        let mut decorations = module.view.decorations(id);
        let base = self.bases.get(&id).copied().unwrap_or(0).into();
        for (index, &part) in (0..).zip(parts) {
            let (mut offset, mut stride, mut row_major) = (None, None, false);
            while let Some(applied) = decorations.first().filter(|applied| applied.member <= index) {
                match applied.kind {
                    Decoration::Offset => offset = Some(applied.value().into()),
                    Decoration::OffsetIdEXT => offset = module.constants.bits(applied.value()),
                    Decoration::MatrixStride => stride = Some(applied.value().into()),
                    Decoration::RowMajor => row_major = true,
                    _ => {}
                }
                decorations = &decorations[1..];
            }
            let (ty, mut measure) = self.part(part)?;
            let matrix = self.apply_matrix_layout(ty, &mut measure, stride, row_major);
            let offset =
                whole.explicit.add_member(measure.explicit, offset.map(|own: u64| own.saturating_add(base)));
            whole.scalar.add_member(measure.scalar, None);
            whole.unpadded_size = whole.unpadded_size.max(offset.saturating_add(measure.unpadded_size));
            whole.locations = whole.locations.saturating_add(measure.locations);
            whole.components = whole.components.saturating_add(measure.components);
            whole.depth = whole.depth.max(measure.depth + 1);
            let member = Member {
                name: module.names.member(id, index),
                ty,
                offset,
                size: self.types.as_struct(ty).map_or(measure.explicit.size, |it| it.size),
                unpadded_size: measure.unpadded_size,
                matrix,
            };
            size = offset.saturating_add(member.size).max(size);
            members.push(member);
        }
        whole.explicit = LayoutRules::Std430.structure(whole.explicit);
        Ok((
            Type::Struct(Struct {
                name: module.names.get(id),
                members,
                size,
                unpadded_size: whole.unpadded_size,
            }),
            whole,
        ))
    }

    /// Corrects the `measure` of a member of type `ty` for its `MatrixStride` and `RowMajor`, if it holds matrices.
    fn apply_matrix_layout(
        &self,
        ty: TypeId,
        measure: &mut Measure,
        stride: Option<u64>,
        row_major: bool,
    ) -> Option<MatrixLayout> {
        let matrix = self.types.without_arrays(ty);
        let Type::Matrix { scalar, columns, rows } = self.types[matrix] else { return None };
        let (vectors, components) = matrix_vectors(columns, rows, row_major);
        let vector = Measure::vector(scalar, components);
        let stride = stride.unwrap_or(vector.explicit.padded_size());
        let stored = vector.array(vectors.into(), stride);
        measure.explicit.alignment = stored.explicit.alignment;
        if ty == matrix {
            measure.explicit.size = stored.explicit.size;
        }
        // Only the last matrix of an array decides where the array ends.
        if let Some(last) = measure.unpadded_size.checked_sub(self.measure(matrix).unpadded_size) {
            measure.unpadded_size = last.saturating_add(stored.unpadded_size);
        }
        Some(MatrixLayout { stride, row_major })
    }
}

impl Module<'_, '_> {
    pub fn scalar(self, id: u32) -> Option<Scalar> {
        self.view.definition(id).and_then(|(op, operands)| Scalar::declared_by(op, operands))
    }

    fn length(self, id: u32) -> Length {
        match (self.constants.bits(id), self.view.constant(id)) {
            (Some(length), Some(_)) => Length::Fixed(length),
            (Some(length), None) => Length::Specialized(length),
            (None, _) => Length::Unknown,
        }
    }

    /// A type that refers to no other in the table.
    fn leaf(self, inst: Inst<'_>) -> Option<Type> {
        Some(match (inst.op(), inst.operands()) {
            (Op::TypeVector, &[component, components]) => {
                Type::Vector { scalar: self.scalar(component)?, components }
            }
            (Op::TypeVectorIdEXT, &[component, count]) => Type::Vector {
                scalar: self.scalar(component)?,
                components: self.constants.bits(count)? as u32,
            },
            (Op::TypeMatrix, &[column, columns]) => {
                let (Op::TypeVector, &[component, rows]) = self.view.definition(column)? else { return None };
                Type::Matrix { scalar: self.scalar(component)?, columns, rows }
            }
            (Op::TypeImage, _) => Type::Image(self.image(inst, false)?),
            (Op::TypeSampledImage, &[image]) => {
                Type::Image(self.image(self.view.binary.definition(image)?, true)?)
            }
            (Op::TypeSampler, _) => Type::Sampler,
            (Op::TypeAccelerationStructureKHR, _) => Type::AccelerationStructure,
            (Op::TypeTensorARM, _) => Type::Tensor,
            (op, operands) => Type::Scalar(Scalar::declared_by(op, operands)?),
        })
    }

    fn image(self, inst: Inst<'_>, combined: bool) -> Option<Image> {
        let (Op::TypeImage, &[texel, dim, depth, arrayed, multisampled, sampled, format, ..]) =
            (inst.op(), inst.operands())
        else {
            return None;
        };
        Some(Image {
            texel: self.scalar(texel),
            dim: Dim(dim),
            depth: depth == 1,
            arrayed: arrayed != 0,
            multisampled: multisampled != 0,
            storage: sampled == 2,
            combined,
            format: ImageFormat(format),
        })
    }
}
