//! Explicit layouts: where offsets and strides must be, where they must not, and Vulkan's alignment rules.
//!
//! The alignments come from `core::view::layout`. Each type is measured once for each set of rules and matrix layout,
//! from a worklist. So the time is linear however deeply types are shared. The one rule that depends on a type's
//! absolute offset, that a vector must not straddle 16 bytes, is carried up as the set of offsets modulo 16 at which
//! it would.

use rustc_hash::FxHashMap;
use spirel_core::view::NO_MEMBER;
use spirel_core::view::layout::{Layout, LayoutRules, align_up, array_extent, matrix_vectors, straddles};

use crate::DescriptorLayout;
use crate::module::Mark;
use crate::prelude::*;

const CODE: &str = "bad-block-layout";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Rules {
    /// The decorations must be there, with any values.
    Decorated,
    Scalar,
    Base,
    /// Arrays, structures and matrices are aligned to 16 bytes.
    Extended,
}

impl Rules {
    fn alignments(self) -> LayoutRules {
        match self {
            Rules::Scalar => LayoutRules::Scalar,
            Rules::Decorated | Rules::Base => LayoutRules::Std430,
            Rules::Extended => LayoutRules::Std140,
        }
    }
}

/// A type, with the rules that apply and the matrix layout that its enclosing struct member declares.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TypeInLayout {
    ty: u32,
    rules: Rules,
    matrix_stride: u32,
    is_row_major: bool,
}

#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    alignment: u64,
    /// Bit `n` is set if a vector in it straddles when it starts at `n` modulo 16.
    straddles: u16,
}

impl Extent {
    /// The extent of a type with no layout, or an invalid one.
    const UNKNOWN: Extent = Extent { size: 0, alignment: 1, straddles: 0 };
}

struct Layouts<'m> {
    module: &'m Module<'m>,
    is_relaxed: bool,
    /// Whether to follow the specification where spirv-val asks for less.
    is_exact: bool,
    /// The layout of a bindless handle.
    handle: Option<DescriptorLayout>,
    known: FxHashMap<TypeInLayout, Extent>,
}

pub fn check(module: &Module<'_>, is_exact: bool, report: &mut Report) {
    // Outside Vulkan, spirv-val does not even ask for the decorations.
    if !(module.is_vulkan || module.is_shader && module.options.strict) {
        return;
    }
    let options = module.options;
    let is_relaxed =
        options.relax_block_layout || module.is_vulkan && options.target_env.api_version >= Version::V1_1;
    let addressing = module
        .globals()
        .take_while(|inst| inst.op != Op::EntryPoint)
        .find(|inst| inst.op == Op::SamplerImageAddressingModeNV);
    let handle =
        addressing.map(|inst| DescriptorLayout { size: inst.word(0) / 8, alignment: inst.word(0) / 8 });
    let mut layouts = Layouts { module, is_relaxed, is_exact, handle, known: FxHashMap::default() };
    for inst in module.nodes_from(0) {
        let (class, data) = match inst.op {
            op!(Variable | UntypedVariableKHR) => (inst.class(), inst.data_type()),
            Op::TypePointer if options.strict && inst.class() == StorageClass::PhysicalStorageBuffer => {
                (inst.class(), inst.pointee())
            }
            Op::BufferPointerEXT => (inst.ty().class(), inst.ty().pointee()),
            op!(UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR)
            | op!(UntypedInBoundsPtrAccessChainKHR | UntypedArrayLengthKHR) => {
                (inst.arg(1).ty().class(), inst.arg(0))
            }
            Op::Load if inst.arg(0).ty().op == Op::TypeUntypedPointerKHR => {
                (inst.arg(0).ty().class(), inst.ty())
            }
            Op::Store if inst.arg(0).ty().op == Op::TypeUntypedPointerKHR => {
                (inst.arg(0).ty().class(), inst.arg(1).ty())
            }
            _ if inst.ty().class() == StorageClass::PhysicalStorageBuffer => {
                (inst.ty().class(), inst.ty().pointee())
            }
            _ => continue,
        };
        if data.is_type() && !data.is(Mark::Faulty) {
            let outcome = layouts.instance(inst, class, data, report);
            report.record(inst, outcome);
        }
    }
}

impl<'m> Layouts<'m> {
    fn instance(
        &mut self,
        inst: Node<'m>,
        class: StorageClass,
        data: Node<'m>,
        report: &mut Report,
    ) -> Check {
        let (module, options) = (self.module, self.module.options);
        // An array of blocks is an array of descriptors.
        let data = if data.without_arrays().is_block() && class != StorageClass::PhysicalStorageBuffer {
            data.without_arrays()
        } else {
            data
        };
        let is_laid_out = match class {
            class!(Uniform | StorageBuffer | PushConstant) => data.is_block() || inst.op != Op::Variable,
            StorageClass::PhysicalStorageBuffer => true,
            StorageClass::Workgroup => {
                module.has(Capability::WorkgroupMemoryExplicitLayoutKHR)
                    && (data.is_block() || !inst.is_variable())
            }
            StorageClass::UniformConstant => !inst.is_variable() && module.has(Capability::DescriptorHeapEXT),
            _ => false,
        };
        if !is_laid_out {
            let is_forbidden = match class {
                class!(Function | Private) => {
                    module.version > Version::V1_4 && data.holds(TypeFlags::LAYOUT | TypeFlags::BLOCK)
                }
                StorageClass::Workgroup => data.holds(TypeFlags::LAYOUT | TypeFlags::BLOCK),
                StorageClass::UniformConstant => data.holds(TypeFlags::LAYOUT),
                _ => false,
            };
            vulkan!(
                inst,
                "None-10684",
                !is_forbidden,
                "{class} has no explicit layout, so {data} cannot have offsets, strides or blocks"
            );
            return Ok(());
        }
        vulkan!(
            inst,
            "Function-12294",
            !data.holds(TypeFlags::SPECIALIZED_VECTOR),
            "a vector of specialised length has no layout"
        );
        let is_scalar = if class == StorageClass::Workgroup {
            options.workgroup_scalar_block_layout
        } else {
            options.scalar_block_layout
        };
        let rules = match class {
            _ if options.skip_block_layout || !module.is_vulkan => Rules::Decorated,
            _ if is_scalar => Rules::Scalar,
            StorageClass::Uniform
                if !data.has(Decoration::BufferBlock) && !options.uniform_buffer_standard_layout =>
            {
                Rules::Extended
            }
            _ => Rules::Base,
        };
        let extent = self.measure(
            TypeInLayout { ty: data.index, rules, matrix_stride: 0, is_row_major: false },
            class,
            report,
        );
        ensure!(extent.straddles & 1 == 0, "a vector in {data} straddles a boundary of 16 bytes");
        Ok(())
    }

    fn measure(&mut self, root: TypeInLayout, class: StorageClass, report: &mut Report) -> Extent {
        if let Some(&extent) = self.known.get(&root) {
            return extent;
        }
        let mut work = vec![(root, false)];
        while let Some((placed, parts_are_known)) = work.pop() {
            let ty = self.module.at(placed.ty);
            if self.known.contains_key(&placed) {
                continue;
            }
            if !parts_are_known {
                work.push((placed, true));
                let count = if ty.is_array() { 1 } else { ty.members().len() };
                // spirv-val leaves out a member whose offset is a specialisation constant.
                let is_placed = |&at: &usize| self.offset(ty, at as u32) != Some(None);
                work.extend((0..count).filter(is_placed).map(|at| (self.part(placed, at), false)));
                continue;
            }
            let extent = self.extent(placed).unwrap_or_else(|error| {
                report.add(error.at(ty.location()).with_help(help(class, placed.rules)));
                Extent::UNKNOWN
            });
            self.known.insert(placed, extent);
        }
        self.known[&root]
    }

    fn part(&self, whole: TypeInLayout, at: usize) -> TypeInLayout {
        let ty = self.module.at(whole.ty);
        if ty.is_array() {
            return TypeInLayout { ty: ty.element().index, ..whole };
        }
        let of = |kind| ty.member_decoration(at as u32, kind);
        let matrix_stride = of(Decoration::MatrixStride).map_or(0, |applied| applied.value());
        TypeInLayout {
            ty: ty.member(at).index,
            matrix_stride,
            is_row_major: of(Decoration::RowMajor).is_some(),
            ..whole
        }
    }

    /// Measures a type whose parts are known.
    fn extent(&self, placed: TypeInLayout) -> Result<Extent> {
        let (ty, rules, options) = (self.module.at(placed.ty), placed.rules, self.module.options);
        let scalar = u64::from(ty.shape().width / 8).max(1);
        let vector = |lanes| rules.alignments().vector(scalar, lanes);
        let plain = |Layout { size, alignment }| Extent { size, alignment, straddles: 0 };
        let descriptor = |layout: Option<DescriptorLayout>| {
            layout.map_or(Extent::UNKNOWN, |it| {
                plain(Layout { size: it.size.into(), alignment: it.alignment.max(1).into() })
            })
        };
        Ok(match ty.op {
            op!(TypeInt | TypeFloat) => plain(Layout::scalar(scalar)),
            op!(TypePointer | TypeUntypedPointerKHR) => plain(Layout::POINTER),
            op!(TypeVector | TypeVectorIdEXT) => plain(vector(ty.shape().lanes)),
            Op::TypeMatrix => {
                let (columns, rows, stride) =
                    (ty.shape().lanes, ty.element().shape().lanes, u64::from(placed.matrix_stride));
                let (lines, lanes) = matrix_vectors(columns, rows, placed.is_row_major);
                let alignment = rules.alignments().aggregate_alignment(vector(lanes).alignment);
                ensure!(
                    rules == Rules::Decorated || stride % alignment == 0,
                    "the MatrixStride {stride} of {ty} is not a multiple of {alignment}"
                );
                let line = vector(lanes).size;
                // A matrix outside a structure has no stride.
                ensure!(
                    rules == Rules::Decorated || stride == 0 || stride >= line,
                    "the MatrixStride {stride} of {ty} is below the {line} bytes of a column or row"
                );
                let last = if placed.is_row_major { line } else { stride };
                plain(Layout { size: array_extent(last, lines.into(), stride), alignment })
            }
            op!(TypeArray | TypeRuntimeArray) => self.array(placed, ty)?,
            Op::TypeStruct => self.structure(placed, ty)?,
            op!(TypeImage | TypeSampledImage) => descriptor(options.image_descriptor_layout.or(self.handle)),
            op!(TypeBufferEXT | TypeAccelerationStructureKHR) => descriptor(options.buffer_descriptor_layout),
            Op::TypeSampler => descriptor(options.sampler_descriptor_layout.or(self.handle)),
            Op::TypeTensorARM => descriptor(options.tensor_descriptor_layout),
            _ => Extent::UNKNOWN,
        })
    }

    /// A decoration's number, which may be given by an id. The inner `None` stands for a specialisation constant.
    fn number(
        &self,
        ty: Node<'_>,
        member: u32,
        literal: Decoration,
        by_id: Decoration,
    ) -> Option<Option<u64>> {
        let by_id =
            || ty.member_decoration(member, by_id).map(|applied| self.module.node(applied.value()).value());
        ty.member_decoration(member, literal).map(|applied| Some(applied.value().into())).or_else(by_id)
    }

    fn offset(&self, ty: Node<'_>, member: u32) -> Option<Option<u64>> {
        self.number(ty, member, Decoration::Offset, Decoration::OffsetIdEXT)
    }

    fn array(&self, placed: TypeInLayout, ty: Node<'_>) -> Result<Extent> {
        let element = self.known[&self.part(placed, 0)];
        let alignment = placed.rules.alignments().aggregate_alignment(element.alignment);
        let stride = self.number(ty, NO_MEMBER, Decoration::ArrayStride, Decoration::ArrayStrideIdEXT);
        ensure!(stride.is_some() || ty.element().is_block(), "{ty} needs an ArrayStride");
        let Some(Some(stride)) = stride else { return Ok(Extent { alignment, ..Extent::UNKNOWN }) };
        ensure!(stride > 0, "the ArrayStride of {ty} cannot be 0");
        if placed.rules != Rules::Decorated {
            ensure!(
                stride % alignment == 0,
                "the ArrayStride {stride} of {ty} is not a multiple of {alignment}"
            );
            ensure!(
                stride >= element.size,
                "the ArrayStride {stride} of {ty} is below the {} bytes of an element",
                element.size
            );
        }
        let count = ty.count();
        // Of a runtime array, spirv-val looks only at the first element.
        let distinct = count.unwrap_or(if self.is_exact { 16 } else { 1 }).min(16);
        let straddles = (0..distinct).fold(0, |all, at| all | shifted(element.straddles, at * stride));
        let size = count.map_or(0, |count| array_extent(element.size, count, stride));
        Ok(Extent { size, alignment, straddles })
    }

    fn structure(&self, placed: TypeInLayout, ty: Node<'_>) -> Result<Extent> {
        let (rules, mut whole, mut members) = (placed.rules, Extent::UNKNOWN, Vec::new());
        for (member, at) in ty.members().zip(0..NO_MEMBER) {
            let has = |kind| ty.member_decoration(at, kind).is_some();
            let Some(offset) = self.offset(ty, at) else { fail!("member {at} of {ty} needs an Offset") };
            if member.without_arrays().op == Op::TypeMatrix {
                let stride = self.part(placed, at as usize).matrix_stride;
                ensure!(stride > 0, "member {at} of {ty} needs a MatrixStride above 0");
                ensure!(
                    has(Decoration::RowMajor) || has(Decoration::ColMajor),
                    "member {at} of {ty} must be RowMajor or ColMajor"
                );
            }
            members.extend(offset.map(|offset| (offset, at)));
        }
        if rules == Rules::Decorated || members.is_empty() {
            return Ok(whole);
        }
        members.sort_unstable();
        let mut free = 0;
        for (position, &(offset, at)) in members.iter().enumerate() {
            let (member, mut extent) = (ty.member(at as usize), self.known[&self.part(placed, at as usize)]);
            let base_alignment = extent.alignment;
            if self.is_relaxed && rules != Rules::Scalar && member.is_vector() {
                extent.alignment = u64::from(member.shape().width / 8).max(1);
                let straddles = |&start: &u64| straddles(start, extent.size);
                extent.straddles = (0..16).filter(straddles).fold(0, |all, start| all | 1 << start);
            }
            // Relaxing a vector does not relax its structure, but spirv-val has it so, and DXC relies on that.
            whole.alignment =
                whole.alignment.max(if self.is_exact { base_alignment } else { extent.alignment });
            let vuid = match member.op {
                Op::TypeSampler => "RuntimeSpirv-samplerDescriptorAlignment-11476",
                Op::TypeImage => "RuntimeSpirv-imageDescriptorAlignment-11477",
                Op::TypeBufferEXT => "RuntimeSpirv-bufferDescriptorAlignment-11478",
                Op::TypeAccelerationStructureKHR => "RuntimeSpirv-bufferDescriptorAlignment-11479",
                Op::TypeTensorARM => "RuntimeSpirv-tensorDescriptorAlignment-11480",
                _ => "",
            };
            ensure!(offset % extent.alignment == 0, vuid vuid, "member {at} of {ty} is at offset {offset}, which is not a multiple of {}", extent.alignment);
            ensure!(
                offset >= free,
                "member {at} of {ty} is at offset {offset}, but what comes before it ends at {free}"
            );
            let is_last = position + 1 == members.len();
            ensure!(is_last || member.op != Op::TypeRuntimeArray, vuid "OpTypeRuntimeArray-04680", "the runtime array in {ty} must have the largest offset");
            whole.straddles |= shifted(extent.straddles, offset);
            whole.size = offset.saturating_add(extent.size);
            let is_padded = rules != Rules::Scalar && matches!(member.op, op!(TypeArray | TypeStruct));
            free = align_up(whole.size, if is_padded { extent.alignment } else { 1 });
        }
        Ok(Extent { alignment: rules.alignments().aggregate_alignment(whole.alignment), ..whole })
    }
}

/// Converts the `straddles` mask of a part at `offset` into a mask for the enclosing type.
fn shifted(straddles: u16, offset: u64) -> u16 {
    straddles.rotate_right((offset % 16) as u32)
}

fn help(class: StorageClass, rules: Rules) -> String {
    let detail = match rules {
        Rules::Decorated => "which needs an explicit layout",
        Rules::Scalar => "under the scalar layout",
        Rules::Base => "under the standard layout; --scalar-block-layout allows more",
        Rules::Extended => {
            "under the extended layout; --uniform-buffer-standard-layout and --scalar-block-layout allow more"
        }
    };
    format!("the type is used in {class}, {detail}")
}
