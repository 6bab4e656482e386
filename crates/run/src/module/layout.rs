//! Builds types, and gives each its layout.

use spirel_core::binary::Inst;
use spirel_core::grammar::{
    CooperativeMatrixUse, Decoration, Dim, FPEncoding, ImageFormat, Op, Scope, StorageClass,
};
use spirel_core::view::layout::{Layout, LayoutRules, array_extent};

use super::{Holders, Module};
use crate::code::{LayoutField, MAX_RANK, ViewField};
use crate::types::{Elements, ImageType, Kind, Member, Minifloat, Scalar, Tile, Type, TypeError, TypeId};

const HANDLE_SIZE: u32 = 8;
const MAX_TILE_SIDE: u64 = 1 << 10;

fn saturate(bytes: u64) -> u32 {
    bytes.try_into().unwrap_or(u32::MAX)
}

fn leaf(kind: Kind, size: u32) -> Type {
    Type { kind, size, align: size.max(1), cells: size.min(1), parts: 1, tile: None }
}

/// Rejects a type with far more parts than bytes. Limits on size bound the time of a walk only if parts take up
/// bytes.
fn uncrowded(ty: Type) -> Result<Type, TypeError> {
    const SPARE_PARTS: u64 = 1 << 16;
    if ty.parts > 4 * u64::from(ty.size) + SPARE_PARTS { Err(TypeError::Crowded) } else { Ok(ty) }
}

impl Module<'_> {
    pub(super) fn declare_type(&mut self, inst: Inst<'_>) {
        let Some(id) = inst.result().or(inst.operands().first().copied()) else { return };
        let ty = self
            .build_type(id, inst)
            .and_then(uncrowded)
            .unwrap_or_else(|error| leaf(Kind::Opaque(error), 0));
        match self.type_ids.get(&id) {
            // Only a forward-declared pointer can be redefined. Otherwise a type could come to contain itself.
            Some(&ahead)
                if inst.op() != Op::TypeForwardPointer
                    && matches!(self.types[ahead].kind, Kind::Pointer { .. })
                    && matches!(ty.kind, Kind::Pointer { .. }) =>
            {
                self.types.redefine(ahead, ty.kind);
            }
            Some(_) => {}
            None => _ = self.type_ids.insert(id, self.types.add(ty)),
        }
    }

    fn build_type(&mut self, id: u32, inst: Inst<'_>) -> Result<Type, TypeError> {
        let op = inst.op();
        let stride = self.view.decoration(id, Decoration::ArrayStride);
        let pointer_size = u32::from(self.addressing.width / 8);
        Ok(match (op, inst.operands()) {
            (Op::TypeVoid | Op::TypeFunction, _) => leaf(Kind::Void, 0),
            (Op::TypeBool, _) => self.scalar(Scalar::Bool),
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), 0]) => self.scalar(Scalar::Unsigned(width as u8)),
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), _]) => self.scalar(Scalar::Signed(width as u8)),
            (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => self.scalar(Scalar::Float(width as u8)),
            (Op::TypeFloat, &[_, encoding]) => self.scalar(Scalar::Minifloat(match FPEncoding(encoding) {
                FPEncoding::BFloat16KHR => Minifloat::BFloat16,
                FPEncoding::Float8E4M3EXT => Minifloat::E4M3,
                FPEncoding::Float8E5M2EXT => Minifloat::E5M2,
                encoding => return Err(TypeError::Encoding(encoding)),
            })),
            (Op::TypeVector, &[lane, count @ 2..=16]) => {
                let ty = self.part_type(lane, op)?;
                let Kind::Scalar(scalar) = self.types[ty].kind else { return Err(op.into()) };
                let kind = Kind::Vector(Elements { ty, count: Some(count), stride: scalar.size() });
                let rules = if self.is_physical { LayoutRules::OpenCl } else { LayoutRules::Scalar };
                let layout = rules.vector(scalar.size().into(), count);
                let (size, align) = (saturate(layout.size), saturate(layout.alignment));
                Type { kind, size, align, cells: count, parts: 1 + u64::from(count), tile: None }
            }
            (Op::TypeMatrix, &[column, count @ 2..=4]) => {
                let column = self.part_type(column, op)?;
                if !matches!(self.types[column].kind, Kind::Vector(Elements { count: Some(..=4), .. })) {
                    return Err(op.into());
                }
                self.sequence(Kind::Matrix, column, Some(count), None)
            }
            (Op::TypeArray, &[element, length]) => {
                let (element, value) = (self.part_type(element, op)?, self.number(length));
                let count = value.and_then(|count| u32::try_from(count).ok()).filter(|&count| count > 0);
                let count = count.ok_or(TypeError::Length { id: length, value })?;
                self.sequence(Kind::Array, element, Some(count), stride)
            }
            (Op::TypeRuntimeArray, &[element]) => {
                self.sequence(Kind::Array, self.part_type(element, op)?, None, stride)
            }
            (Op::TypeStruct, members) => self.structure(id, members)?,
            (Op::TypePointer, &[class, pointee]) => {
                let pointee = self.ty(pointee).map_err(|_| op)?;
                leaf(Kind::Pointer { class: StorageClass(class), pointee, stride }, pointer_size)
            }
            // Each access says what type it is of. A job sees bytes.
            (Op::TypeUntypedPointerKHR, &[class]) => {
                let pointee = self.types.add(leaf(Kind::Scalar(Scalar::Unsigned(8)), 1));
                leaf(Kind::Pointer { class: StorageClass(class), pointee, stride }, pointer_size)
            }
            (Op::TypeForwardPointer, &[_, class]) => {
                let pointee = self.types.add(leaf(Kind::Opaque(op.into()), 0));
                leaf(Kind::Pointer { class: StorageClass(class), pointee, stride }, pointer_size)
            }
            (Op::TypeImage, &[texel, dim, depth, arrayed, multisampled, sampled, format, ..]) => {
                if dim > Dim::SubpassData.0 {
                    return Err(op.into());
                }
                let image = ImageType {
                    texel: self.types.scalar(self.part_type(texel, op)?),
                    dim: Dim(dim),
                    depth: depth == 1,
                    arrayed: arrayed != 0,
                    multisampled: multisampled != 0,
                    storage: sampled == 2,
                    format: ImageFormat(format),
                };
                leaf(Kind::Image(image), HANDLE_SIZE)
            }
            (Op::TypeSampledImage, &[image]) => match self.types[self.part_type(image, op)?].kind {
                Kind::Image(image) => leaf(Kind::SampledImage(image), HANDLE_SIZE),
                _ => return Err(op.into()),
            },
            (Op::TypeSampler, _) => leaf(Kind::Sampler, HANDLE_SIZE),
            (Op::TypeAccelerationStructureKHR | Op::TypeRayQueryKHR | Op::TypeEvent, _) => {
                leaf(Kind::Handle, HANDLE_SIZE)
            }
            (
                Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV,
                &[element, scope, rows, columns, ref usage @ ..],
            ) => {
                let element = self.part_type(element, op)?;
                let tile = self.tile(op, scope, [rows, columns], usage.first().copied())?;
                Type { tile: Some(tile), ..self.sequence(Kind::Array, element, Some(tile.len()), None) }
            }
            (Op::TypeTensorLayoutNV | Op::TypeTensorViewNV, &[rank, ..]) => {
                let rank =
                    self.number(rank).filter(|rank| (1..=MAX_RANK as u64).contains(rank)).ok_or(op)? as u32;
                let words = if op == Op::TypeTensorLayoutNV {
                    LayoutField::words(rank)
                } else {
                    ViewField::words(rank)
                };
                let word = self.word();
                self.sequence(Kind::Array, word, Some(words), None)
            }
            _ => return Err(op.into()),
        })
    }

    pub(super) fn word(&mut self) -> TypeId {
        self.types.add(leaf(Kind::Scalar(Scalar::Unsigned(32)), 4))
    }

    fn tile(&mut self, op: Op, scope: u32, sides: [u32; 2], usage: Option<u32>) -> Result<Tile, TypeError> {
        let is_workgroup = match self.number(scope).map(|scope| Scope(scope as u32)) {
            Some(Scope::Workgroup) => true,
            Some(Scope::Subgroup) => false,
            _ => return Err(op.into()),
        };
        let [rows, columns] = sides.map(|id| match self.number(id) {
            Some(side @ 1..=MAX_TILE_SIDE) => Ok(side as u32),
            value => Err(TypeError::Length { id, value }),
        });
        self.has_tiles = true;
        let Holders { subgroup, workgroup } = self.holders;
        let holders = if is_workgroup { workgroup } else { subgroup.min(workgroup) };
        let usage = CooperativeMatrixUse(usage.and_then(|id| self.number(id)).unwrap_or(0) as u32);
        Ok(Tile { rows: rows?, columns: columns?, holders: holders.max(1), is_workgroup, usage })
    }

    fn part_type(&self, id: u32, whole: Op) -> Result<TypeId, TypeError> {
        let ty = self.ty(id).map_err(|_| whole)?;
        match self.types[ty].kind {
            Kind::Opaque(error) => Err(error),
            _ => Ok(ty),
        }
    }

    fn scalar(&mut self, scalar: Scalar) -> Type {
        self.granule = self.granule.min(scalar.size());
        leaf(Kind::Scalar(scalar), scalar.size())
    }

    pub(super) fn sequence(
        &self,
        kind: fn(Elements) -> Kind,
        ty: TypeId,
        count: Option<u32>,
        stride: Option<u32>,
    ) -> Type {
        let element = &self.types[ty];
        let (stride, length) = (stride.unwrap_or(element.size), count.unwrap_or(0));
        let kind = kind(Elements { ty, count, stride });
        // The columns of a row-major matrix interleave, so their strides must add nothing at the end.
        let last = if matches!(kind, Kind::Array(_)) { stride.max(element.size) } else { element.size };
        let size =
            if length == 0 { 0 } else { saturate(array_extent(last.into(), length.into(), stride.into())) };
        let parts = element.parts.saturating_mul(length.max(1).into()).saturating_add(1);
        Type {
            kind,
            size,
            align: element.align,
            cells: element.cells.saturating_mul(length),
            parts,
            tile: None,
        }
    }

    fn structure(&mut self, id: u32, member_types: &[u32]) -> Result<Type, TypeError> {
        let is_packed = self.view.is_decorated(id, Decoration::CPacked);
        let (mut whole, mut cells, mut is_explicit) = (Layout::EMPTY, 0u32, false);
        let mut members = Vec::with_capacity(member_types.len());
        for (position, &declared) in (0..).zip(member_types) {
            let mut ty = self.part_type(declared, Op::TypeStruct)?;
            if let Some(stride) = self.view.member_decoration(id, position, Decoration::MatrixStride) {
                let is_row_major = self.view.member_decoration(id, position, Decoration::RowMajor).is_some();
                ty = self.with_matrix_layout(ty, stride, is_row_major);
            }
            let (part, explicit) =
                (&self.types[ty], self.view.member_decoration(id, position, Decoration::Offset));
            let layout =
                Layout { size: part.size.into(), alignment: if is_packed { 1 } else { part.align.into() } };
            // Transform feedback gives offsets to some members only, and those say nothing of the others.
            let explicit = explicit.filter(|_| position == 0 || is_explicit);
            is_explicit = explicit.is_some();
            let offset = saturate(whole.add_member(layout, explicit.map(u64::from)));
            cells = cells.saturating_add(part.cells);
            let name = self.names.member(id, position).unwrap_or_else(|| position.to_string());
            members.push(Member { name, ty, offset });
        }
        Ok(Type {
            parts: members.iter().map(|member| self.types[member.ty].parts).fold(1, u64::saturating_add),
            kind: Kind::Struct(members),
            size: saturate(if is_explicit { whole.size } else { whole.padded_size() }),
            align: saturate(whole.alignment),
            cells,
            tile: None,
        })
    }

    /// A copy of `ty`, which is a matrix within any number of arrays, in which the matrix has this layout.
    fn with_matrix_layout(&mut self, ty: TypeId, stride: u32, is_row_major: bool) -> TypeId {
        let (mut arrays, mut inner) = (Vec::new(), ty);
        while let Kind::Array(elements) = self.types[inner].kind {
            arrays.push(elements);
            inner = elements.ty;
        }
        let Kind::Matrix(columns) = self.types[inner].kind else { return ty };
        let Kind::Vector(lanes) = self.types[columns.ty].kind else { return ty };
        let (column_stride, lane_stride) =
            if is_row_major { (lanes.stride, stride) } else { (stride, lanes.stride) };
        let column = self.types.add(self.sequence(Kind::Vector, lanes.ty, lanes.count, Some(lane_stride)));
        let mut ty = self.types.add(self.sequence(Kind::Matrix, column, columns.count, Some(column_stride)));
        for array in arrays.into_iter().rev() {
            ty = self.types.add(self.sequence(Kind::Array, ty, array.count, Some(array.stride)));
        }
        ty
    }
}
