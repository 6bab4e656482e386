//! The widths of numbers and the lengths of vectors.
//!
//! A shader may load, store and convert an 8- or 16-bit number with only the capability of the memory that it
//! lies in. Anything more needs that of its arithmetic.

use spirel_core::Version;
use spirel_core::binary::NumberType;
use spirel_core::grammar::{Class, Decoration, Op, StorageClass};
use spirel_core::view::Pointer;

use super::Scan;
use crate::Rule;

/// The kinds of number that a type contains, without following pointers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Contents(u8);

impl Contents {
    const INT8: Contents = Contents(1);
    const INT16: Contents = Contents(2);
    const FLOAT16: Contents = Contents(4);
    /// These two also count floats of other encodings, which have capabilities of their own for arithmetic.
    const ANY8: Contents = Contents(8);
    const ANY16: Contents = Contents(16);
    const LAYOUT: Contents = Contents(32);

    fn and(self, other: Contents) -> Contents {
        Contents(self.0 | other.0)
    }

    fn has(self, other: Contents) -> bool {
        self.0 & other.0 != 0
    }
}

impl Scan<'_, '_> {
    pub(super) fn numbers(&mut self) {
        let (op, operands) = (self.inst.op(), self.inst.operands());
        if let Some(number) = NumberType::declared_by(op, operands) {
            self.own_marks().contents = self.number_type(number);
        } else if let Some(ty) = self.inst.result_type() {
            self.value(ty);
        }
        match (op, operands) {
            (Op::TypeVector, &[_, 8 | 16]) => self.rule(Rule::Vector16),
            (Op::TypeVector, &[_, length]) => self.rule_if(!(2..=4).contains(&length), Rule::OddVector),
            (Op::TypePointer, &[class, pointee])
                if StorageClass(class) == StorageClass::PhysicalStorageBuffer =>
            {
                self.in_memory(StorageClass(class), pointee);
            }
            (Op::TypeUntypedPointerKHR, &[class]) => {
                self.rule_if(
                    StorageClass(class) == StorageClass::Workgroup && self.may_lay_out_workgroups(),
                    Rule::WorkgroupBlock,
                );
            }
            (Op::CompositeConstruct, [_]) => {
                let result_type = self.view.definition(self.inst.words[1]);
                self.rule_if(matches!(result_type, Some((Op::TypeVector, _))), Rule::LoneConstituent);
            }
            (Op::TypeForwardPointer, &[pointer, _class]) => {
                if let Some(index) = self.view.binary.definition_index(pointer) {
                    self.marks[index as usize].is_forward = true;
                }
            }
            // spirv-val looks through the pointers of a bitcast, except for those that are forward-declared.
            (Op::Bitcast, &[value]) if !self.is_kernel() => {
                for ty in [self.inst.result_type(), self.view.type_of(value)].into_iter().flatten() {
                    if !self.marks(ty).is_forward {
                        self.arithmetic(self.pointee_contents(self.view.pointer(ty)));
                    }
                }
            }
            (Op::Load, &[pointer, ..]) => self.access(pointer, self.inst.result_type()),
            (Op::Store, &[pointer, value, ..]) => self.access(pointer, self.view.type_of(value)),
            (Op::CopyMemory, &[target, source, ..]) => {
                for pointer in [target, source] {
                    self.arithmetic(self.pointee_contents(self.view.pointer_of(pointer)));
                }
            }
            _ => {}
        }
        if let Some(Pointer { class, pointee: Some(ty) }) = self.view.variable(self.inst) {
            self.in_memory(class, ty);
        }
        if let (Op::TypeVector | Op::TypeVectorIdEXT, &[component, _]) = (op, operands) {
            self.rule_if(self.view.pointer(component).is_some(), Rule::PointerVector);
        }
        let parts = match op {
            Op::TypeStruct => operands,
            Op::TypeVector
            | Op::TypeVectorIdEXT
            | Op::TypeMatrix
            | Op::TypeArray
            | Op::TypeRuntimeArray
            | Op::TypeCooperativeMatrixKHR
            | Op::TypeCooperativeMatrixNV => operands.get(..1).unwrap_or_default(),
            _ => return,
        };
        self.composite(parts);
    }

    fn pointee_contents(&self, pointer: Option<Pointer>) -> Contents {
        pointer.and_then(|pointer| pointer.pointee).map(|ty| self.marks(ty).contents).unwrap_or_default()
    }

    fn number_type(&mut self, number: NumberType) -> Contents {
        let (rules, contents): (&[Rule], _) = match number {
            NumberType::Int { width, .. } => match width {
                4 => (&[Rule::Int4], Contents::default()),
                8 => (&[Rule::Int8Type], Contents::INT8.and(Contents::ANY8)),
                16 => (&[Rule::Int16Type, Rule::AmdInt16], Contents::INT16.and(Contents::ANY16)),
                32 => (&[], Contents::default()),
                64 => (&[Rule::Int64], Contents::default()),
                _ => (&[Rule::OddInt], Contents::default()),
            },
            NumberType::Float { width: 16, encoding: None } => {
                self.rule_if(self.is_kernel(), Rule::KernelHalfType);
                (&[Rule::Float16Type, Rule::AmdHalf], Contents::FLOAT16.and(Contents::ANY16))
            }
            NumberType::Float { width: 8, .. } => (&[], Contents::ANY8),
            NumberType::Float { width: 16, .. } => (&[], Contents::ANY16),
            NumberType::Float { width: 64, .. } => (&[Rule::Float64], Contents::default()),
            NumberType::Float { .. } => (&[], Contents::default()),
        };
        rules.iter().for_each(|&rule| self.rule(rule));
        contents
    }

    fn composite(&mut self, parts: &[u32]) {
        let decorations = self.view.decorations(self.inst.words[1]);
        let is_laid_out = decorations
            .iter()
            .any(|applied| matches!(applied.kind, Decoration::Offset | Decoration::ArrayStride));
        let mut contents = if is_laid_out { Contents::LAYOUT } else { Contents::default() };
        let mut has_built_in = decorations.iter().any(|applied| applied.built_in().is_some());
        for &part in parts {
            let marks = self.marks(part);
            contents = contents.and(marks.contents);
            has_built_in |= marks.has_built_in;
        }
        let marks = self.own_marks();
        (marks.contents, marks.has_built_in) = (contents, has_built_in);
    }

    fn value(&mut self, ty: u32) {
        let contents = self.marks(ty).contents;
        self.own_marks().contents = contents;
        let is_moved =
            matches!(self.inst.op(), Op::Load | Op::CopyObject | Op::FConvert | Op::SConvert | Op::UConvert);
        if !is_moved || self.is_kernel() || self.is_aggregate(ty) {
            self.arithmetic(contents);
        }
    }

    fn is_aggregate(&self, ty: u32) -> bool {
        let is_plain = |op| matches!(op, Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix);
        !self.view.definition(ty).is_some_and(|(op, _)| is_plain(op))
    }

    pub(super) fn number_operand(&mut self, id: u32) {
        let (op, contents) = (self.inst.op(), self.marks(id).contents);
        if contents == Contents::default() || self.view.type_of(id).is_none() {
            return;
        }
        let is_moved = matches!(op, Op::Store | Op::CopyObject | Op::FConvert | Op::SConvert | Op::UConvert);
        if !is_moved && op.class() != Some(Class::Annotation) {
            self.arithmetic(contents);
        }
    }

    fn arithmetic(&mut self, contents: Contents) {
        self.rule_if(contents.has(Contents::INT8), Rule::Int8);
        self.rule_if(contents.has(Contents::INT16), Rule::Int16);
        self.rule_if(
            contents.has(Contents::FLOAT16),
            if self.is_kernel() { Rule::KernelHalf } else { Rule::Float16 },
        );
    }

    /// What lies behind an untyped pointer shows only where it is loaded or stored.
    fn access(&mut self, pointer: u32, ty: Option<u32>) {
        if let (Some(Pointer { class, pointee: None }), Some(ty)) = (self.view.pointer_of(pointer), ty) {
            self.stored(class, self.marks(ty).contents, true);
        }
    }

    /// Before SPIR-V 1.4 no module can have the capability, so a block there is like any other structure.
    fn may_lay_out_workgroups(&self) -> bool {
        !self.is_kernel() && self.view.binary.header().version >= Version::V1_4
    }

    fn in_memory(&mut self, class: StorageClass, ty: u32) {
        let (contents, block) = (self.marks(ty).contents, self.view.without_arrays(ty));
        let mut is_block = self.view.is_decorated(block, Decoration::Block);
        if class == StorageClass::Workgroup {
            is_block &= self.may_lay_out_workgroups();
            self.rule_if(is_block, Rule::WorkgroupBlock);
            self.rule_if(contents.has(Contents::LAYOUT), Rule::WorkgroupLayout);
        }
        self.stored(class, contents, is_block);
    }

    fn stored(&mut self, class: StorageClass, contents: Contents, is_block: bool) {
        let (narrow, half) = match class {
            _ if self.is_kernel() => return,
            StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => {
                (Rule::Buffer8, Rule::Buffer16)
            }
            // Vulkan counts it as a storage buffer, but no storage capability admits a number to it.
            StorageClass::ShaderRecordBufferKHR => {
                self.arithmetic(contents);
                (Rule::Buffer8, Rule::Buffer16)
            }
            StorageClass::Uniform if is_block => (Rule::Uniform8, Rule::Uniform16),
            StorageClass::Uniform => (Rule::Uniform8, Rule::Buffer16),
            StorageClass::PushConstant => (Rule::Push8, Rule::Push16),
            StorageClass::Workgroup if is_block => (Rule::Workgroup8, Rule::Workgroup16),
            StorageClass::Input | StorageClass::Output => {
                self.rule_if(contents.has(Contents::INT8), Rule::Int8);
                return self.rule_if(contents.has(Contents::ANY16), Rule::InputOutput16);
            }
            _ => return self.arithmetic(contents),
        };
        self.rule_if(contents.has(Contents::ANY8), narrow);
        self.rule_if(contents.has(Contents::ANY16), half);
    }
}
