//! Adds declarations and code to a binary, in order to instrument it.
//!
//! It works on words and not on the IR, so that a driver's results can judge the IR. The result has only the entry
//! point that is to run, since the new code may use built-ins that other stages lack.

use std::collections::{BTreeMap, BTreeSet};

use spirel_core::Version;
use spirel_core::binary::{Header, Inst, encode_string};
use spirel_core::grammar::{BuiltIn, Decoration, MemoryModel, Op, Scope, StorageClass};
use spirel_core::view::{EntryPoint, View};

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
    /// The words that stand for an instruction, by index.
    replaced: BTreeMap<u32, Vec<u32>>,
    /// The variables that have another storage class now.
    moved: BTreeMap<u32, StorageClass>,
    functions: Vec<u32>,
    /// The function at which the entry point starts.
    start: u32,
}

/// A loop whose body is being written.
pub(super) struct Loop {
    /// The number of the iteration.
    pub index: u32,
    next: u32,
    header: u32,
    latch: u32,
    merge: u32,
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
            replaced: BTreeMap::new(),
            moved: BTreeMap::new(),
            functions: Vec::new(),
            start: entry.function,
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

    fn variable(&mut self, class: StorageClass, pointee: u32, initializer: &[u32]) -> u32 {
        let pointer = self.ty(Op::TypePointer, &[class.0, pointee]);
        let variable = self.declare(Op::Variable, &[pointer], &[&[class.0], initializer].concat());
        if class == StorageClass::Input || self.view.binary.header().version >= Version::V1_4 {
            self.interface.push(variable);
        }
        variable
    }

    /// Declares a word of each invocation's own, which starts as `first`.
    pub fn private_word(&mut self, first: u32) -> u32 {
        let (uint, first) = (self.uint(), self.constant(first));
        self.variable(StorageClass::Private, uint, &[first])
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
        let variable = self.variable(class, block, &[]);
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

    /// A pointer to the word that lies `offset` after `index` in a [`buffer`](Self::buffer).
    pub fn word_of(&mut self, buffer: u32, index: u32, offset: u32) -> u32 {
        let offset = self.constant(offset);
        let index = self.word(Op::IAdd, &[index, offset]);
        let (uint, zero) = (self.uint(), self.constant(0));
        let pointer = self.ty(Op::TypePointer, &[self.buffer_class().0, uint]);
        self.compute(Op::AccessChain, pointer, &[buffer, zero, index])
    }

    /// The value of that word.
    pub fn load_word(&mut self, buffer: u32, index: u32, offset: u32) -> u32 {
        let pointer = self.word_of(buffer, index, offset);
        self.word(Op::Load, &[pointer])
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

    /// The same for one whose result is a boolean.
    pub fn test(&mut self, op: Op, operands: &[u32]) -> u32 {
        let boolean = self.ty(Op::TypeBool, &[]);
        self.compute(op, boolean, operands)
    }

    pub fn multiply_add(&mut self, a: u32, b: u32, c: u32) -> u32 {
        let product = self.word(Op::IMul, &[a, b]);
        self.word(Op::IAdd, &[product, c])
    }

    /// Adds an instruction with no result.
    pub fn perform(&mut self, op: Op, operands: &[u32]) {
        self.code.extend(encode(op, &[operands]));
    }

    /// Places the pending code before `inst`.
    pub fn insert_before(&mut self, inst: Inst<'_>) {
        self.inserted.entry(inst.index).or_default().append(&mut self.code);
    }

    /// Puts the pending code in the place of `inst`.
    pub fn replace(&mut self, inst: Inst<'_>) {
        self.replaced.insert(inst.index, std::mem::take(&mut self.code));
    }

    pub fn remove_unless_replaced(&mut self, inst: Inst<'_>) {
        self.replaced.entry(inst.index).or_default();
    }

    /// Starts a function with no parameter and no result. No code may be pending.
    pub fn begin_function(&mut self) -> u32 {
        let void = self.ty(Op::TypeVoid, &[]);
        let signature = self.ty(Op::TypeFunction, &[void]);
        let (function, label) = (self.compute(Op::Function, void, &[0, signature]), self.id());
        self.perform(Op::Label, &[label]);
        function
    }

    pub fn end_function(&mut self) {
        self.perform(Op::Return, &[]);
        self.perform(Op::FunctionEnd, &[]);
        self.functions.append(&mut self.code);
    }

    pub fn call(&mut self, function: u32) {
        let void = self.ty(Op::TypeVoid, &[]);
        self.compute(Op::FunctionCall, void, &[function]);
    }

    /// Makes `function` the entry point's, with its execution modes.
    pub fn enter_at(&mut self, function: u32) {
        self.start = function;
    }

    fn go_on_at(&mut self, label: u32) {
        self.perform(Op::Branch, &[label]);
        self.perform(Op::Label, &[label]);
    }

    /// Starts a loop that runs `count` times, in a new function.
    pub fn begin_loop(&mut self, count: u32) -> Loop {
        let [before, header, body, latch, merge, next] = [(); 6].map(|()| self.id());
        let zero = self.constant(0);
        self.go_on_at(before);
        self.go_on_at(header);
        let index = self.word(Op::Phi, &[zero, before, next, latch]);
        let goes_on = self.test(Op::ULessThan, &[index, count]);
        self.perform(Op::LoopMerge, &[merge, latch, 0]);
        self.perform(Op::BranchConditional, &[goes_on, body, merge]);
        self.perform(Op::Label, &[body]);
        Loop { index, next, header, latch, merge }
    }

    /// Starts a loop that runs once if `condition` holds, and otherwise never.
    pub fn begin_if(&mut self, condition: u32) -> Loop {
        let [zero, one] = [0, 1].map(|number| self.constant(number));
        let count = self.word(Op::Select, &[condition, one, zero]);
        self.begin_loop(count)
    }

    /// The same on the condition that the word `value` is 0.
    pub fn begin_if_zero(&mut self, value: u32) -> Loop {
        let zero = self.constant(0);
        let is_zero = self.test(Op::IEqual, &[value, zero]);
        self.begin_if(is_zero)
    }

    pub fn end_loop(&mut self, Loop { index, next, header, latch, merge }: Loop) {
        let (uint, one) = (self.uint(), self.constant(1));
        self.go_on_at(latch);
        self.perform(Op::IAdd, &[uint, next, index, one]);
        self.perform(Op::Branch, &[header]);
        self.perform(Op::Label, &[merge]);
    }

    /// Gives inputs and outputs another storage class, and takes from them what placed them in the interface.
    pub fn move_variables(&mut self, moved: BTreeMap<u32, StorageClass>) {
        let (view, mut pointers) = (self.view, moved.clone());
        let block_of = |variable| Some(view.without_arrays(view.pointer_of(variable)?.pointee?));
        let mut blocks: BTreeSet<u32> = moved.keys().copied().filter_map(block_of).collect();
        blocks.retain(|&block| view.is_decorated(block, Decoration::Block));
        for variable in
            view.binary.preamble().filter(|inst| inst.op() == Op::Variable).filter_map(Inst::result)
        {
            block_of(variable).filter(|_| !moved.contains_key(&variable)).map(|block| blocks.remove(&block));
        }
        for inst in view.binary.insts() {
            let (op, Some(&first)) = (inst.op(), inst.operands().first()) else { continue };
            let pointee = inst.result_type().and_then(|ty| view.pointer(ty)?.pointee).unwrap_or(0);
            let id = inst.result().unwrap_or(0);
            let words = match (op, moved.get(&id), pointers.get(&first).copied()) {
                // The type comes just before, since debug information may name the variable.
                (Op::Variable, Some(class), _) => {
                    let ty = self.id();
                    [encode(Op::TypePointer, &[&[ty, class.0, pointee]]), encode(op, &[&[ty, id, class.0]])]
                        .concat()
                }
                (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, _, Some(class)) => {
                    pointers.insert(id, class);
                    encode(op, &[&[self.ty(Op::TypePointer, &[class.0, pointee]), id], inst.operands()])
                }
                (Op::Decorate | Op::MemberDecorate, ..)
                    if moved.contains_key(&first) || blocks.contains(&first) =>
                {
                    Vec::new()
                }
                _ => continue,
            };
            self.replaced.insert(inst.index, words);
        }
        if view.binary.header().version < Version::V1_4 {
            self.interface.retain(|variable| !moved.contains_key(variable));
        }
        self.moved = moved;
    }

    /// A pointer to a part of `variable`, and the part's type. The value `element` chooses in an outer array, and then
    /// the numbers of `path` do.
    pub fn place(&mut self, variable: u32, element: Option<u32>, path: &[u32]) -> Option<(u32, u32)> {
        let (view, pointer) = (self.view, self.view.pointer_of(variable)?);
        let descend = |ty: u32, &index: &u32| match view.definition(ty)? {
            (Op::TypeStruct, members) => members.get(index as usize).copied(),
            (_, operands) => operands.first().copied(),
        };
        let ty = element.map(|_| &0).into_iter().chain(path).try_fold(pointer.pointee?, descend)?;
        let class = self.moved.get(&variable).copied().unwrap_or(pointer.class);
        let mut operands = Vec::from_iter([variable].into_iter().chain(element));
        operands.extend(path.iter().map(|&index| self.constant(index)));
        let result = self.ty(Op::TypePointer, &[class.0, ty]);
        Some((self.compute(Op::AccessChain, result, &operands), ty))
    }

    /// Loads a built-in input of 32-bit numbers, and gives the bits of each of its `count` components.
    pub fn built_in(&mut self, built_in: BuiltIn, is_float: bool, count: u32) -> Vec<u32> {
        let view = self.view;
        let listed =
            self.entry.interface.iter().filter(|it| !self.moved.contains_key(it)).find_map(|&variable| {
                let pointer =
                    view.pointer_of(variable).filter(|pointer| pointer.class == StorageClass::Input)?;
                Some((variable, pointer.pointee?))
                    .filter(|_| view.built_ins(variable).any(|it| it == built_in))
            });
        let (variable, ty) = listed.or(self.built_ins.get(&built_in).copied()).unwrap_or_else(|| {
            let lane = if is_float { self.ty(Op::TypeFloat, &[32]) } else { self.uint() };
            let ty = if count > 1 { self.ty(Op::TypeVector, &[lane, count]) } else { lane };
            let variable = self.variable(StorageClass::Input, ty, &[]);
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

    pub fn finish(mut self) -> Vec<u32> {
        let (binary, entry) = (self.view.binary, self.entry);
        let mut words = Header { bound: self.bound, ..binary.header() }.words().to_vec();
        for inst in binary.insts() {
            match inst.op() {
                Op::EntryPoint if inst.index == entry.inst.index => {
                    let name: Vec<u32> = encode_string(entry.name().as_bytes()).collect();
                    words.extend(encode(
                        Op::EntryPoint,
                        &[&[entry.model.0, self.start], &name, &self.interface],
                    ));
                    continue;
                }
                Op::EntryPoint => continue,
                Op::ExecutionMode | Op::ExecutionModeId => {
                    if inst.operands()[0] == entry.function {
                        words.extend(encode(inst.op(), &[&[self.start], &inst.operands()[1..]]));
                    }
                    continue;
                }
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
            words.extend(self.replaced.get(&inst.index).map_or(inst.words, Vec::as_slice));
        }
        words.append(&mut self.functions);
        words
    }
}
