//! Adds declarations and code to a binary, in order to instrument it.
//!
//! It works on words and not on the IR, so that a driver's results can judge the IR. The result has only the entry
//! point that is to run, since the new code may use built-ins that other stages lack.

use std::collections::BTreeMap;

use spirel_core::Version;
use spirel_core::binary::{Header, Inst, NumberType, encode_string};
use spirel_core::grammar::{BuiltIn, Decoration, MemoryModel, Op, Scope, StorageClass};
use spirel_core::view::{EntryPoint, View};
use spirel_run::types::Scalar;

pub(super) struct Editor<'a, 'b> {
    pub view: &'b View<'a, 'b>,
    pub entry: &'b EntryPoint<'a>,
    bound: u32,
    interface: Vec<u32>,
    decorations: Vec<u32>,
    globals: Vec<u32>,
    /// Each type and constant that may be reused, by its opcode and operands.
    interned: BTreeMap<(u16, Vec<u32>), u32>,
    built_ins: BTreeMap<BuiltIn, (u32, u32)>,
    /// The code that has not been placed yet.
    code: Vec<u32>,
    /// The code that goes before each instruction, by index.
    inserted: BTreeMap<u32, Vec<u32>>,
}

fn encode(op: Op, parts: &[&[u32]]) -> Vec<u32> {
    let operands = parts.concat();
    [&[(operands.len() as u32 + 1) << 16 | u32::from(op.0)], &operands[..]].concat()
}

impl<'a, 'b> Editor<'a, 'b> {
    pub fn new(view: &'b View<'a, 'b>, entry: &'b EntryPoint<'a>) -> Self {
        let is_unique = |inst: &Inst<'_>| {
            use Op as O;
            matches!(
                inst.op(),
                O::TypeVoid | O::TypeBool | O::TypeInt | O::TypeFloat | O::TypeVector | O::TypeFunction
            )
        };
        let types = view.binary.preamble().filter(is_unique);
        Editor {
            view,
            entry,
            bound: view.binary.header().bound,
            interface: entry.interface.into(),
            decorations: Vec::new(),
            globals: Vec::new(),
            interned: types.map(|inst| ((inst.op().0, inst.operands().into()), inst.words[1])).collect(),
            built_ins: BTreeMap::new(),
            code: Vec::new(),
            inserted: BTreeMap::new(),
        }
    }

    fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    /// A new global. `ty` is empty for a type.
    fn declare(&mut self, op: Op, ty: &[u32], operands: &[u32]) -> u32 {
        let id = self.id();
        self.globals.extend(encode(op, &[ty, &[id], operands]));
        id
    }

    fn intern(&mut self, op: Op, ty: &[u32], operands: &[u32]) -> u32 {
        let key = (op.0, [ty, operands].concat());
        let id = self.interned.get(&key).copied().unwrap_or_else(|| self.declare(op, ty, operands));
        self.interned.insert(key, id);
        id
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.intern(op, &[], operands)
    }

    pub fn uint(&mut self) -> u32 {
        self.ty(Op::TypeInt, &[32, 0])
    }

    pub fn constant(&mut self, number: u32) -> u32 {
        let uint = self.uint();
        self.intern(Op::Constant, &[uint], &[number])
    }

    fn decorate(&mut self, id: u32, decoration: Decoration, parameters: &[u32]) {
        self.decorations.extend(encode(Op::Decorate, &[&[id, decoration.0], parameters]));
    }

    fn variable(&mut self, class: StorageClass, pointee: u32) -> u32 {
        let pointer = self.ty(Op::TypePointer, &[class.0, pointee]);
        let variable = self.declare(Op::Variable, &[pointer], &[class.0]);
        if class == StorageClass::Input || self.view.binary.header().version >= Version::V1_4 {
            self.interface.push(variable);
        }
        variable
    }

    fn buffer_class(&self) -> StorageClass {
        if self.view.binary.header().version >= Version::V1_3 {
            StorageClass::StorageBuffer
        } else {
            StorageClass::Uniform
        }
    }

    /// Declares a storage buffer of words, in set 0.
    pub fn buffer(&mut self, binding: u32) -> u32 {
        let (uint, class) = (self.uint(), self.buffer_class());
        let array = self.declare(Op::TypeRuntimeArray, &[], &[uint]);
        let block = self.declare(Op::TypeStruct, &[], &[array]);
        let variable = self.variable(class, block);
        self.decorate(array, Decoration::ArrayStride, &[4]);
        self.decorate(
            block,
            if class == StorageClass::Uniform { Decoration::BufferBlock } else { Decoration::Block },
            &[],
        );
        self.decorations.extend(encode(Op::MemberDecorate, &[&[block, 0, Decoration::Offset.0, 0]]));
        self.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.decorate(variable, Decoration::Binding, &[binding]);
        variable
    }

    /// A pointer to the word at `index` of a [`buffer`](Self::buffer).
    pub fn word_of(&mut self, buffer: u32, index: u32) -> u32 {
        let (uint, zero) = (self.uint(), self.constant(0));
        let pointer = self.ty(Op::TypePointer, &[self.buffer_class().0, uint]);
        self.compute(Op::AccessChain, pointer, &[buffer, zero, index])
    }

    /// The scope of an atomic that every invocation of the job sees.
    pub fn widest_scope(&mut self) -> u32 {
        let is_vulkan =
            |inst: Inst<'_>| inst.op() == Op::MemoryModel && inst.operands()[1] == MemoryModel::Vulkan.0;
        self.constant(if self.view.binary.preamble().any(is_vulkan) {
            Scope::QueueFamily.0
        } else {
            Scope::Device.0
        })
    }

    /// Adds an instruction with a result to the pending code.
    pub fn compute(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.code.extend(encode(op, &[&[ty, id], operands]));
        id
    }

    /// The same for an instruction whose result is a word.
    pub fn word(&mut self, op: Op, operands: &[u32]) -> u32 {
        let uint = self.uint();
        self.compute(op, uint, operands)
    }

    /// The same for an instruction with no result.
    pub fn perform(&mut self, op: Op, operands: &[u32]) {
        self.code.extend(encode(op, &[operands]));
    }

    /// Places the pending code before `inst`.
    pub fn insert_before(&mut self, inst: Inst<'_>) {
        self.inserted.entry(inst.index).or_default().append(&mut self.code);
    }

    /// Loads a built-in input of 32-bit numbers, and gives the bits of each of its `count` components.
    pub fn built_in(&mut self, built_in: BuiltIn, is_float: bool, count: u32) -> Vec<u32> {
        let view = self.view;
        let listed = self.entry.interface.iter().find_map(|&variable| {
            let pointer = view.pointer_of(variable).filter(|pointer| pointer.class == StorageClass::Input)?;
            Some((variable, pointer.pointee?)).filter(|_| view.built_ins(variable).any(|it| it == built_in))
        });
        let (variable, ty) = listed.or(self.built_ins.get(&built_in).copied()).unwrap_or_else(|| {
            let lane = if is_float { self.ty(Op::TypeFloat, &[32]) } else { self.uint() };
            let ty = if count > 1 { self.ty(Op::TypeVector, &[lane, count]) } else { lane };
            let variable = self.variable(StorageClass::Input, ty);
            self.decorate(variable, Decoration::BuiltIn, &[built_in.0]);
            self.built_ins.insert(built_in, (variable, ty));
            (variable, ty)
        });
        let (uint, value) = (self.uint(), self.compute(Op::Load, ty, &[variable]));
        let words = if count > 1 { self.ty(Op::TypeVector, &[uint, count]) } else { uint };
        let value = if ty == words { value } else { self.compute(Op::Bitcast, words, &[value]) };
        if count > 1 {
            (0..count).map(|lane| self.word(Op::CompositeExtract, &[value, lane])).collect()
        } else {
            vec![value]
        }
    }

    /// What the module's type `ty` is, if it is a boolean, an integer, an IEEE float or a physical pointer.
    pub fn scalar(&self, ty: u32) -> Option<Scalar> {
        match (self.view.binary.number_type(ty), self.view.definition(ty)?.0) {
            (Some(NumberType::Int { width, signed: true }), _) => Some(Scalar::Signed(width as u8)),
            (Some(NumberType::Int { width, signed: false }), _) => Some(Scalar::Unsigned(width as u8)),
            (Some(NumberType::Float { width, encoding: None }), _) => Some(Scalar::Float(width as u8)),
            (_, Op::TypeBool) => Some(Scalar::Bool),
            _ => (self.view.pointer(ty)?.class == StorageClass::PhysicalStorageBuffer)
                .then_some(Scalar::Unsigned(64)),
        }
    }

    /// Converts a scalar to the words from which [`read_scalar`] takes it.
    pub fn words_of(&mut self, value: u32, scalar: Scalar) -> Vec<u32> {
        let (uint, [zero, one]) = (self.uint(), [0, 1].map(|number| self.constant(number)));
        let word = match scalar {
            Scalar::Bool => self.word(Op::Select, &[value, one, zero]),
            Scalar::Unsigned(32) => value,
            Scalar::Signed(..32) | Scalar::Unsigned(..32) => self.word(Op::UConvert, &[value]),
            Scalar::Float(16) => {
                let float = self.ty(Op::TypeFloat, &[32]);
                let widened = self.compute(Op::FConvert, float, &[value]);
                self.word(Op::Bitcast, &[widened])
            }
            _ if scalar.size() == 4 => self.word(Op::Bitcast, &[value]),
            _ => {
                let pair = self.ty(Op::TypeVector, &[uint, 2]);
                let halves = self.compute(Op::Bitcast, pair, &[value]);
                return (0..2).map(|half| self.word(Op::CompositeExtract, &[halves, half])).collect();
            }
        };
        vec![word]
    }

    pub fn finish(mut self) -> Vec<u32> {
        let (binary, entry) = (self.view.binary, self.entry);
        let mut words = Header { bound: self.bound, ..binary.header() }.words().to_vec();
        for inst in binary.insts() {
            match inst.op() {
                Op::EntryPoint if inst.index == entry.inst.index => {
                    let name: Vec<u32> = encode_string(entry.name().as_bytes()).collect();
                    words.extend(encode(
                        Op::EntryPoint,
                        &[&[entry.model.0, entry.function], &name, &self.interface],
                    ));
                    continue;
                }
                Op::EntryPoint => continue,
                Op::ExecutionMode | Op::ExecutionModeId if inst.operands()[0] != entry.function => continue,
                Op::ExtInstImport | Op::String | Op::DecorationGroup => {}
                Op::Function => words.append(&mut self.globals),
                op if inst.result().is_some()
                    || matches!(op, Op::TypeForwardPointer | Op::Line | Op::NoLine) =>
                {
                    words.append(&mut self.decorations);
                }
                _ => {}
            }
            words.extend(self.inserted.remove(&inst.index).unwrap_or_default());
            words.extend(inst.words);
        }
        words
    }
}

/// Takes the bits of a scalar from the front of `words`.
pub(super) fn read_scalar(scalar: Scalar, words: &mut impl Iterator<Item = u32>) -> u64 {
    let mut next = || words.next().unwrap_or(0);
    match scalar {
        Scalar::Float(16) => scalar.encode(f32::from_bits(next()).into()),
        _ if scalar.size() == 8 => u64::from(next()) | u64::from(next()) << 32,
        _ => next().into(),
    }
}
