//! Allocates what the host provides: descriptors, push constants and specialisation constants.
//!
//! Literal samplers have the first descriptor set, if there are any. The next holds the arguments, each at the binding
//! of its ordinal, and the one after that the module's own buffers.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{BuiltIn, ClspvReflection, Decoration, Op, StorageClass};
use spirel_ir::{Id, Operand, Operands};

use super::reflection::Record;
use crate::builder::Builder;

/// The bytes of push constants that every device has.
pub const PUSH_CONSTANT_BYTES: u32 = 128;
pub const GLOBAL_OFFSET_BYTES: u32 = 12;

/// A descriptor set and a binding.
pub type Slot = [u32; 2];

/// The buffers that belong to the module, in the order of their bindings.
#[derive(Clone, Copy)]
pub enum ModuleBuffer {
    Constants,
    Variables,
    Printf,
}

/// The specialisation constants, in the order of their ids. The lengths of `local` arguments come last.
#[derive(Clone, Copy)]
pub enum Specialization {
    WorkgroupSize(u32),
    Dimensions,
    LocalLength(u32),
}

#[derive(Default)]
pub struct ModuleBindings {
    pub records: Vec<Record>,
    pub argument_set: u32,
    /// Whether the push constants of every kernel start with the global offset.
    pub has_global_offset: bool,
    first_spec_id: u32,
    spec_constants: FxHashMap<u32, Id>,
    /// The variable for each mask of a literal sampler.
    pub samplers: FxHashMap<u32, Id>,
}

impl ModuleBindings {
    pub fn new(b: &Builder) -> ModuleBindings {
        let values =
            |decoration| b.globals().iter().filter_map(move |&id| b.decoration_value(id, decoration));
        let offset = [BuiltIn::GlobalInvocationId, BuiltIn::GlobalOffset];
        ModuleBindings {
            argument_set: b.globals().iter().any(|&id| b.op(id) == Op::ConstantSampler).into(),
            has_global_offset: values(Decoration::BuiltIn).any(|it| offset.contains(&BuiltIn(it))),
            first_spec_id: values(Decoration::SpecId).max().map_or(0, |last| last.saturating_add(1)),
            ..ModuleBindings::default()
        }
    }

    pub fn slot(&self, buffer: ModuleBuffer) -> Slot {
        [self.argument_set + 1, buffer as u32]
    }

    pub fn spec_id(&self, constant: Specialization) -> u32 {
        self.first_spec_id.saturating_add(match constant {
            Specialization::WorkgroupSize(axis) => axis,
            Specialization::Dimensions => 3,
            Specialization::LocalLength(position) => 4 + position,
        })
    }

    pub fn spec_constant(&mut self, b: &mut Builder, constant: Specialization) -> Id {
        let number = self.spec_id(constant);
        *self.spec_constants.entry(number).or_insert_with(|| {
            let word = b.int_type(32);
            let id = declare(b, Op::SpecConstant, word, &[1.into()]);
            b.decorate(id, Decoration::SpecId, [number.into()]);
            id
        })
    }

    /// Adds a record, unless the module has one of that kind.
    pub fn describe_once(&mut self, inst: ClspvReflection, numbers: &[u32]) {
        if self.records.iter().all(|record| record.inst != inst) {
            self.records.push(Record::new(inst, numbers));
        }
    }
}

#[derive(Default)]
pub struct KernelBindings {
    pub records: Vec<Record>,
    pub argument_count: u32,
    pub push_constants: WordBlock,
    /// The end of the push constants that have been allocated, if any have.
    push_end: Option<u32>,
}

impl KernelBindings {
    /// The first free byte of the push constants.
    pub fn push_end(&self, module: &ModuleBindings) -> u32 {
        self.push_end.unwrap_or(if module.has_global_offset { GLOBAL_OFFSET_BYTES } else { 0 })
    }

    /// Reads a word of the push constants, in which the host states something about an argument.
    pub fn property(
        &mut self,
        b: &mut Builder,
        module: &ModuleBindings,
        inst: ClspvReflection,
        ordinal: u32,
    ) -> Id {
        let known = self.records.iter().find(|record| record.inst == inst && record.numbers[0] == ordinal);
        let offset = known.map(|record| record.numbers[1]).unwrap_or_else(|| {
            let offset = self.push_end(module);
            self.push_end = Some(offset + 4);
            self.records.push(Record::new(inst, &[ordinal, offset, 4]));
            offset
        });
        self.push_constants.word(b, offset)
    }
}

/// A block that is read in 32-bit words, and has a member for each that is. That layout is valid on every device.
#[derive(Default)]
pub struct WordBlock {
    /// Where it is bound as a uniform buffer, unless it holds push constants.
    slot: Option<Slot>,
    variable: Id,
    /// The member at each offset.
    members: FxHashMap<u32, u32>,
}

impl WordBlock {
    pub fn uniform(slot: Slot) -> WordBlock {
        WordBlock { slot: Some(slot), ..WordBlock::default() }
    }

    pub fn word(&mut self, b: &mut Builder, offset: u32) -> Id {
        let class = if self.slot.is_some() { StorageClass::Uniform } else { StorageClass::PushConstant };
        if !self.variable.is_some() {
            let ty = declare(b, Op::TypeStruct, Id::NONE, &[]);
            b.decorate(ty, Decoration::Block, []);
            self.variable = b.global(class, ty, None);
            self.slot.into_iter().for_each(|slot| bind(b, self.variable, slot));
        }
        let (word, ty, count) = (b.int_type(32), b.pointee(self.variable), self.members.len() as u32);
        let member = *self.members.entry(offset).or_insert(count);
        if member == count {
            b.rewrite(ty, Op::TypeStruct, &(0..=count).map(|_| word.into()).collect::<Operands>());
            decorate_member(b, ty, member, Decoration::Offset, &[offset]);
        }
        let index = b.u32_constant(member);
        let pointer = element(b, self.variable, word, &[index]);
        b.apply(Op::Load, word, &[pointer])
    }
}

/// A declaration that is distinct from every other.
pub fn declare(b: &mut Builder, op: Op, ty: Id, operands: &[Operand]) -> Id {
    let id = b.create(op, ty, operands);
    b.push_global(id);
    id
}

pub fn bind(b: &mut Builder, variable: Id, [set, binding]: Slot) {
    b.decorate(variable, Decoration::DescriptorSet, [set.into()]);
    b.decorate(variable, Decoration::Binding, [binding.into()]);
}

pub fn decorate_member(b: &mut Builder, ty: Id, member: u32, decoration: Decoration, rest: &[u32]) {
    let operands: Operands = [member, decoration.0].iter().chain(rest).map(|&it| it.into()).collect();
    let annotation = b.create(Op::MemberDecorate, Id::NONE, &operands);
    b.attach(ty, annotation);
}

/// A block whose only member has the type `member`.
pub fn block_of(b: &mut Builder, member: Id) -> Id {
    let ty = declare(b, Op::TypeStruct, Id::NONE, &[member.into()]);
    b.decorate(ty, Decoration::Block, []);
    decorate_member(b, ty, 0, Decoration::Offset, &[0]);
    ty
}

/// A storage buffer that is an array of integers of `size` bytes.
pub fn storage_buffer(b: &mut Builder, slot: Slot, size: u32) -> Id {
    let unit = b.int_type(8 * size);
    let array = declare(b, Op::TypeRuntimeArray, Id::NONE, &[unit.into()]);
    b.decorate(array, Decoration::ArrayStride, [size.into()]);
    let block = block_of(b, array);
    let variable = b.global(StorageClass::StorageBuffer, block, None);
    bind(b, variable, slot);
    variable
}

/// A pointer to the part of `base` that has the type `ty`.
pub fn element(b: &mut Builder, base: Id, ty: Id, indices: &[Id]) -> Id {
    let class = b.class_of(base);
    let pointer = b.pointer_type(class, ty);
    b.apply(Op::AccessChain, pointer, &[&[base], indices].concat())
}
