//! Reads the body of a function, whose instructions name values by relative position.

use spirel_core::Result;
use spirel_core::grammar::Op;

use super::stream::{Block, Entry};
use super::{Reader, alignment, block, damaged, signed};
use crate::model::*;

mod code {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RETURN: u64 = 10;
    pub const BRANCH: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const INVOKE: u64 = 13;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const SAME_LINE: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LINE: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const RESUME: u64 = 39;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const ELEMENT: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const COMPARE_EXCHANGE: u64 = 46;
    pub const LANDING_PAD: u64 = 47;
    pub const BUNDLE: u64 = 55;
    pub const NEGATE: u64 = 56;
    pub const FREEZE: u64 = 58;
    pub const MODIFY: u64 = 59;
    pub const BLOCK_ADDRESS_USERS: u64 = 60;
    pub const FIRST_DEBUG_RECORD: u64 = 61;
    pub const LAST_DEBUG_RECORD: u64 = 66;
}

fn row<T: Copy>(table: Table<T>, number: u64) -> Result<T> {
    by_number(table, number).ok_or_else(|| damaged("an operation is of an unknown kind"))
}

pub fn binary_op(types: &Types, ty: Type, number: u64) -> Result<Op> {
    match types[types.scalar(ty)] {
        TypeData::Int(_) => row(INTEGER_OPS, number),
        _ => row(FLOAT_OPS, number),
    }
}

pub fn cast_op(number: u64) -> Result<Op> {
    row(CASTS, number)
}

pub fn predicate(number: u64) -> Result<Op> {
    row(INTEGER_PREDICATES, number).or_else(|_| row(FLOAT_PREDICATES, number))
}

impl Reader<'_> {
    pub(super) fn function_block(&mut self, mut block: Block) -> Result<()> {
        let index = self.bodies.pop_front().ok_or_else(|| damaged("a body belongs to no function"))?;
        self.check_defined()?;
        let global_values = self.values.defined.len();
        let global_metadata = self.metadata.defined.len();
        self.values.defined.extend(self.module.functions[index].params.iter().map(|param| param.0));
        let mut blocks: Vec<Vec<Value>> = Vec::new();
        let mut open = Vec::new();
        // The instructions that have records, in order.
        let mut all: Vec<Value> = Vec::new();
        // Operand bundles precede their call.
        let mut bundle = Flags::empty();
        let mut line = MetadataId::default();
        loop {
            match self.stream.next(&mut block, &mut self.record)? {
                Entry::End => break,
                Entry::Block(inner) => match inner.id {
                    block::CONSTANTS => self.constant_block(inner)?,
                    block::METADATA => self.metadata_block(inner)?,
                    block::ATTACHMENTS => {
                        self.attachment_block(inner, self.module.functions[index].value, &all)?
                    }
                    _ => self.stream.skip(&inner),
                },
                Entry::Record => match self.record.code {
                    code::BLOCK_COUNT | code::BLOCK_ADDRESS_USERS => {}
                    code::BUNDLE => {
                        bundle |=
                            Flags::BUNDLE.only_if(by_number(HINT_BUNDLES, self.record.take()?).is_none());
                    }
                    code::FIRST_DEBUG_RECORD..=code::LAST_DEBUG_RECORD => {
                        // It follows the instruction that it is attached before.
                        if let Some((record, last)) = self.debug_record()?.zip(all.last().copied()) {
                            self.module.records.entry(last).or_default().push(record);
                        }
                    }
                    code::LINE | code::SAME_LINE => {
                        if self.record.code == code::LINE {
                            line = self.line()?;
                        }
                        let &last = all.last().ok_or_else(|| damaged("a line belongs to no instruction"))?;
                        self.module[last].line = line;
                    }
                    _ => {
                        let continuation =
                            (self.record.code == code::INVOKE).then(|| self.later_field(2) as u32);
                        let value = self.statement(index)?;
                        self.module[value].flags |= std::mem::take(&mut bundle);
                        open.push(value);
                        all.push(value);
                        open.extend(continuation.map(|to| self.module.add(Node::continuation(to))));
                        if continuation.is_some() || self.module[value].is_terminator() {
                            blocks.push(std::mem::take(&mut open));
                        }
                    }
                },
            }
        }
        if blocks.is_empty() || !open.is_empty() {
            return Err(damaged("a function ends inside a block"));
        }
        self.module.functions[index].blocks = blocks;
        self.values.defined.truncate(global_values);
        self.metadata.defined.truncate(global_metadata);
        self.metadata.reserved.clear();
        self.check_defined()
    }

    fn line(&mut self) -> Result<MetadataId> {
        let fields = self.record.take_array()?;
        let location = self.location(fields);
        Ok(self.module.add_metadata(location))
    }

    fn statement(&mut self, function: usize) -> Result<Value> {
        let Some(mut node) = self.instruction()? else {
            let what = match self.record.code {
                23 => "the instruction `va_arg`",
                31 => "the instruction `indirectbr`",
                57 => "the instruction `callbr`",
                48..=52 => "exception handling",
                _ => return Err(damaged("an instruction is of an unknown kind")),
            };
            return Err(self.module.locate(self.module.functions[function].value, unsupported(what)));
        };
        self.module.infer_type(&mut node)?;
        if node.ty == Type::VOID { Ok(self.module.add(node)) } else { self.define(node) }
    }

    fn instruction(&mut self) -> Result<Option<Node>> {
        let new = Node::instruction;
        Ok(Some(match self.record.code {
            code::BINARY => self.binary()?,
            code::NEGATE => {
                let value = self.typed()?;
                let _operation = self.record.take()?;
                Node { flags: self.fast_math(), ..new(Opcode::Negate, &[value]) }
            }
            code::CAST => {
                let value = self.typed()?;
                let ty = self.ty()?;
                Node { ty, ..new(Opcode::Cast(cast_op(self.record.take()?)?), &[value]) }
            }
            code::COMPARE => {
                let operands = self.pair()?;
                new(Opcode::Compare(predicate(self.record.take()?)?), &operands)
            }
            code::SELECT => {
                let [a, b] = self.pair()?;
                new(Opcode::Select, &[self.typed()?, a, b])
            }
            code::FREEZE => new(Opcode::Freeze, &[self.typed()?]),
            code::ELEMENT => {
                let flags = Flags::IN_BOUNDS.only_if(self.record.take()? & 1 == 1);
                let mut node = Node { flags, ..new(Opcode::Element(self.ty()?), &[]) };
                while !self.record.is_empty() {
                    node.operands.push(self.typed()?);
                }
                node
            }
            code::EXTRACT_ELEMENT => new(Opcode::ExtractElement, &[self.typed()?, self.typed()?]),
            code::INSERT_ELEMENT => {
                new(Opcode::InsertElement, &[self.typed()?, self.relative()?, self.typed()?])
            }
            code::SHUFFLE => new(Opcode::Shuffle, &[self.typed()?, self.relative()?, self.typed()?]),
            code::EXTRACT_VALUE | code::INSERT_VALUE => {
                let mut node = match self.record.code {
                    code::EXTRACT_VALUE => new(Opcode::ExtractValue, &[self.typed()?]),
                    _ => new(Opcode::InsertValue, &[self.typed()?, self.typed()?]),
                };
                node.numbers.extend(self.record.rest().iter().map(|&index| index as u32));
                node
            }
            code::CALL | code::INVOKE => self.call()?,
            code::LANDING_PAD => Node::landing_pad(self.ty()?),
            code::PHI => self.phi()?,
            code::RETURN if self.record.is_empty() => new(Opcode::Return, &[]),
            code::RETURN => new(Opcode::Return, &[self.typed()?]),
            code::UNREACHABLE | code::RESUME => new(Opcode::Unreachable, &[]),
            code::BRANCH => self.branch()?,
            code::SWITCH => self.switch()?,
            _ => return self.memory_instruction(),
        }))
    }

    fn binary(&mut self) -> Result<Node> {
        let operands = self.pair()?;
        let op = binary_op(&self.module.types, self.module[operands[0]].ty, self.record.take()?)?;
        let flags = match op {
            Op::IAdd | Op::ISub | Op::IMul | Op::ShiftLeftLogical => {
                let field = self.record.optional().unwrap_or(0);
                let unsigned = Flags::NO_UNSIGNED_WRAP.only_if(field & 1 != 0);
                let signed = Flags::NO_SIGNED_WRAP.only_if(field & 2 != 0);
                unsigned | signed
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem => self.fast_math(),
            _ => Flags::default(),
        };
        Ok(Node { flags, ..Node::instruction(Opcode::Binary(op), &operands) })
    }

    fn memory_instruction(&mut self) -> Result<Option<Node>> {
        let code = self.record.code;
        let new = Node::instruction;
        let mut node = match code {
            code::ALLOCA => return self.alloca().map(Some),
            code::LOAD | code::ATOMIC_LOAD => {
                let pointer = self.typed()?;
                Node { ty: self.ty()?, ..new(Opcode::Load, &[pointer]) }
            }
            code::STORE | code::ATOMIC_STORE => new(Opcode::Store, &[self.typed()?, self.typed()?]),
            code::COMPARE_EXCHANGE => {
                new(Opcode::CompareExchange, &[self.typed()?, self.typed()?, self.relative()?])
            }
            code::MODIFY => {
                let operands = [self.typed()?, self.typed()?];
                new(Opcode::Modify(row(MODIFICATIONS, self.record.take()?)?), &operands)
            }
            code::FENCE => new(Opcode::Fence, &[]),
            _ => return Ok(None),
        };
        if matches!(node.opcode(), Some(Opcode::Load | Opcode::Store)) {
            node.access.align = alignment(self.record.take()?);
        }
        if code != code::FENCE {
            node.flags = Flags::VOLATILE.only_if(self.record.take()? != 0);
        }
        if !matches!(code, code::LOAD | code::STORE) {
            let [ordering, scope] = self.record.take_array()?;
            node.access.ordering = Some(row(ORDERINGS, ordering)?);
            node.access.scope = self.scopes.get(scope as usize).copied().unwrap_or(node.access.scope);
        }
        if code == code::COMPARE_EXCHANGE {
            node.access.failure = Some(row(ORDERINGS, self.record.take()?)?);
        }
        Ok(Some(node))
    }

    fn alloca(&mut self) -> Result<Node> {
        let mut node = Node::instruction(Opcode::Alloca(self.ty()?), &[self.typed_absolute()?]);
        // Three flags lie between the two parts of the alignment.
        let packed = self.record.take()?;
        node.access.align = alignment(packed & 31 | (packed >> 8 & 7) << 5);
        // The address space is left out if it is the one that the data layout gives the stack.
        let stack = || self.module.layout.split('-').find_map(|entry| entry.strip_prefix('A')?.parse().ok());
        let space = self.record.rest().first().copied().or_else(stack).unwrap_or(0);
        node.ty = self.module.types.intern(TypeData::Pointer(space as u32))?;
        Ok(node)
    }

    fn call(&mut self) -> Result<Node> {
        const HAS_FAST_MATH: u64 = 1 << 17;
        let [list, convention] = self.record.take_array()?;
        if self.record.code == code::INVOKE {
            let [_normal, _unwind] = self.record.take_array()?;
        }
        let flags = if convention & HAS_FAST_MATH != 0 { self.fast_math() } else { Flags::default() };
        let signature = self.ty()?;
        let mut node = Node { flags, ..Node::instruction(Opcode::Call(signature), &[self.typed()?]) };
        while !self.record.is_empty() {
            let position = node.numbers.len();
            let arg = match self.module.types.signature(signature)?.1.get(position) {
                None => self.typed()?,
                Some(&ty) if self.module.types[ty] == TypeData::Metadata => {
                    let distance = self.record.take()?;
                    let kind = ValueKind::Metadata(self.metadata_at(self.position(distance)));
                    self.module.add(Node::new(kind, ty, &[]))
                }
                Some(_) => self.relative()?,
            };
            node.operands.push(arg);
            node.numbers.push(self.parameter_attributes(list, position).align);
        }
        Ok(node)
    }

    fn phi(&mut self) -> Result<Node> {
        let mut node = Node { ty: self.ty()?, ..Node::instruction(Opcode::Phi, &[]) };
        // An odd field at the end holds fast-math flags.
        while let Some(&[distance, from]) = self.record.rest().first_chunk() {
            self.record.take_array::<2>()?;
            node.operands.push(self.value_at(self.position(signed(distance)), None));
            node.numbers.push(from as u32);
        }
        Ok(node)
    }

    fn branch(&mut self) -> Result<Node> {
        let mut node = Node::instruction(Opcode::Branch, &[]);
        node.numbers.push(self.record.take()? as u32);
        if let Some(other) = self.record.optional() {
            node.numbers.push(other as u32);
            node.operands.push(self.relative()?);
        }
        Ok(node)
    }

    fn switch(&mut self) -> Result<Node> {
        self.ty()?;
        let mut node = Node::instruction(Opcode::Switch, &[self.relative()?]);
        node.numbers.push(self.record.take()? as u32);
        while !self.record.is_empty() {
            node.operands.push(self.absolute()?);
            node.numbers.push(self.record.take()? as u32);
        }
        Ok(node)
    }

    fn fast_math(&mut self) -> Flags {
        Flags::from_bits_retain(self.record.optional().unwrap_or(0) as u16) & Flags::FAST
    }

    /// Distances wrap at 32 bits, which is how they reach forwards.
    fn position(&self, distance: u64) -> u64 {
        (self.values.len() as u32).wrapping_sub(distance as u32).into()
    }

    pub(super) fn relative(&mut self) -> Result<Value> {
        let distance = self.record.take()?;
        Ok(self.value_at(self.position(distance), None))
    }

    /// Reads a relative value, which is followed by its type if it is a forward reference.
    fn typed(&mut self) -> Result<Value> {
        let distance = self.record.take()?;
        let position = self.position(distance);
        let ty = if position < self.values.len() { None } else { Some(self.ty()?) };
        Ok(self.value_at(position, ty))
    }

    fn pair(&mut self) -> Result<[Value; 2]> {
        Ok([self.typed()?, self.relative()?])
    }
}
