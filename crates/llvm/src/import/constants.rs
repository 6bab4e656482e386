//! Operands that are not instructions, and the form that a constant takes in memory.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::text::one_line;
use spirel_ir::Id;

use super::Importer;
use super::memory::check_access_size;
use crate::builder::{Builder, Ids, Memory};
use crate::calls::built_in_named;
use crate::model::{Function, MAX_DEPTH, Value, ValueKind, Variable, invalid, unsupported};
use crate::target::Dialect;

/// Clang stores this function's address in a block of OpenCL C 2.0, but calls it directly and never reads that.
fn is_block_body(function: &Function) -> bool {
    function.name.contains("_block_invoke") && !function.name.ends_with("_kernel")
}

impl Importer<'_, '_> {
    pub(super) fn value(&mut self, value: Value) -> Result<Id> {
        let known = self.values[value.index()];
        if known.is_some()
            && !matches!(self.source[value].kind, ValueKind::Function(_) | ValueKind::Variable(_))
        {
            return Ok(known);
        }
        if let Some(&computed) = self.computed.get(&value) {
            return Ok(computed);
        }
        if self.depth == MAX_DEPTH {
            return Err(unsupported(format!("a constant that nests more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let id = self.constant(value)?;
        self.depth -= 1;
        if self.b.is_constant(id) && !self.b.is_pointer(self.b.ty(id)) {
            self.values[value.index()] = id;
        } else {
            self.computed.insert(value, id);
        }
        Ok(id)
    }

    fn constant(&mut self, value: Value) -> Result<Id> {
        let source = self.source;
        let node = &self.source[value];
        let ty = self.ty(node.ty)?;
        Ok(match node.kind {
            ValueKind::Scalar => self.b.constant_from(ty, |index| node.numbers[index as usize]),
            ValueKind::Undef if !self.frozen.contains(&value) => self.b.undef(ty),
            ValueKind::Null | ValueKind::Undef => self.b.zero(ty),
            ValueKind::Aggregate => {
                let mut parts = Ids::new();
                for (&part, index) in node.operands.iter().zip(0..) {
                    let part = self.value(part)?;
                    parts.push(self.as_part(part, self.b.element_type(ty, index)));
                }
                self.b.construct(ty, &parts)
            }
            ValueKind::Expression(_) => self.instruction(value)?,
            ValueKind::Alias => self.value(node.operands[0])?,
            ValueKind::Variable(index) => {
                let pointer = self.variable(&source.variables[index])?;
                self.widen(pointer, ty)
            }
            // Rust takes the addresses of functions in order to format a panic. No call can go through one.
            ValueKind::Function(index) if self.b.target.dialect != Dialect::Spir => {
                let size = self.b.size_type();
                let address = self.b.int(size, 16 * (index as u64 + 1));
                self.b.apply(Op::ConvertUToPtr, ty, &[address])
            }
            ValueKind::Function(index) if is_block_body(&source.functions[index]) => self.b.zero(ty),
            ValueKind::Function(index) => {
                let name = one_line(&source.functions[index].name);
                return Err(unsupported(format!("the address of the function `{name}`")));
            }
            ValueKind::Unsupported(what) => return Err(unsupported(what)),
            ValueKind::Reserved
            | ValueKind::Parameter
            | ValueKind::Instruction(_)
            | ValueKind::Metadata(_) => {
                return Err(invalid("a value is used where its definition does not reach"));
            }
        })
    }

    /// Prepares a value to be a part of type `ty` in a composite.
    pub(super) fn as_part(&mut self, value: Id, ty: Id) -> Id {
        if self.b.is_pointer(self.b.ty(value)) && !self.b.is_pointer(ty) {
            self.b.address(value)
        } else if self.b.in_initializer && self.b.op(value) == Op::Variable {
            // A variable is no constant, but a cast of it is.
            self.b.apply(Op::Bitcast, ty, &[value])
        } else {
            self.b.fit(value, ty)
        }
    }

    /// A pointer to a global variable.
    fn variable(&mut self, variable: &Variable) -> Result<Id> {
        if !self.b.in_initializer
            && let Some(built_in) = built_in_named(&variable.name)
        {
            // The input cannot be cast or indexed as freely as LLVM's variable, but a copy can.
            let value = self.b.built_in(built_in);
            let ty = self.b.ty(value);
            let copy = self.b.local(ty);
            self.b.store(copy, value, Memory::aligned(4));
            return Ok(copy);
        }
        if self.is_private(variable) { self.private_constant(variable) } else { self.symbol(variable.value) }
    }

    /// SPIR-V has no globals in private memory, so each function gets a copy of one that is constant.
    fn private_constant(&mut self, variable: &Variable) -> Result<Id> {
        let initializer = match variable.initializer {
            Some(initializer) if variable.is_constant && !self.b.in_initializer => initializer,
            _ => {
                let name = one_line(&variable.name);
                let space = self.address_space(variable);
                return Err(unsupported(format!("the global `{name}` in address space {space}")));
            }
        };
        if self.source.types.has_pointer(variable.content) {
            return self.filled_copy(variable, initializer);
        }
        if let Some(&copy) = self.copies.get(&variable.value) {
            return Ok(copy);
        }
        let initializer = self.initializer(initializer)?;
        let ty = self.b.ty(initializer);
        let copy = self.b.local(ty);
        self.b.rewrite(copy, Op::Variable, &[StorageClass::Function.0.into(), initializer.into()]);
        self.align(copy, variable.align);
        self.copies.insert(variable.value, copy);
        Ok(copy)
    }

    /// An initialiser cannot hold the address of another copy, so each block that uses this one stores it first.
    fn filled_copy(&mut self, variable: &Variable, initializer: Value) -> Result<Id> {
        let content = self.member_type(variable.content)?;
        let align = if variable.align == 0 { self.b.layout(content).align as u32 } else { variable.align };
        let copy = match self.copies.get(&variable.value) {
            Some(&copy) => copy,
            None => {
                let storage = self.b.storage_type(content);
                let copy = self.b.local(storage);
                self.align(copy, align);
                *self.copies.entry(variable.value).or_insert(copy)
            }
        };
        // The constant may point to itself.
        self.computed.insert(variable.value, copy);
        let value = self.value(initializer)?;
        check_access_size(self.b, content)?;
        self.b.store(copy, value, Memory::aligned(align));
        Ok(copy)
    }

    /// A constant, in its storage type.
    pub(super) fn initializer(&mut self, value: Value) -> Result<Id> {
        let computed = std::mem::take(&mut self.computed);
        self.b.in_initializer = true;
        let ty = self.member_type(self.source[value].ty)?;
        let constant = self.value(value)?;
        let constant = self.as_part(constant, ty);
        let stored = stored(self.b, constant, &mut FxHashMap::default())?;
        self.b.in_initializer = false;
        self.computed = computed;
        Ok(stored)
    }
}

/// Converts a constant to its storage type. Bitcode shares constants, so without the cache `known` a part could be
/// visited an exponential number of times.
fn stored(b: &mut Builder, constant: Id, known: &mut FxHashMap<Id, Id>) -> Result<Id> {
    if let Some(&stored) = known.get(&constant) {
        return Ok(stored);
    }
    let ty = b.ty(constant);
    let layout = b.layout(b.ty(constant));
    let storage = b.storage_type(ty);
    if matches!(b.op(constant), Op::ConstantNull | Op::Undef) || layout.size == 0 {
        return Ok(b.zero(storage));
    }
    if layout.is_plain {
        return Ok(constant);
    }
    let mut parts = Ids::new();
    match (b.op(constant), b.op(ty)) {
        (Op::SpecConstantOp, _) | (Op::SpecConstantComposite, Op::TypeVector) => {
            return Err(unsupported("an initialiser that computes a value of an odd size"));
        }
        (_, Op::TypeArray) => {
            for element in b.arg_list(constant) {
                parts.push(stored(b, element, known)?);
            }
        }
        (_, Op::TypeStruct) => {
            for (member, ty) in b.stored_members(ty) {
                parts.push(match member {
                    Some(index) => stored(b, b.arg(constant, index), known)?,
                    None => b.zero(ty),
                });
            }
        }
        _ if !b.is_aggregate(storage) => return Ok(b.resize(constant, storage)),
        _ => {
            let byte = b.int_type(8);
            parts.extend(bytes(b, constant, layout.size).into_iter().map(|bits| b.int(byte, bits.into())));
        }
    }
    Ok(*known.entry(constant).or_insert(b.construct(storage, &parts)))
}

/// The bytes of a number, or of a vector with its lanes packed.
fn bytes(b: &mut Builder, constant: Id, size: u64) -> Vec<u8> {
    let width = b.width(b.ty(constant)) as usize;
    let mut bytes = vec![0; size as usize];
    for (index, lane) in b.lanes(constant).into_iter().enumerate() {
        let word = |at: usize| b.literal(lane, at).unwrap_or((b.op(lane) == Op::ConstantTrue).into());
        for bit in (0..width).filter(|bit| word(bit / 32) >> (bit % 32) & 1 == 1) {
            let at = index * width + bit;
            bytes[at / 8] |= 1 << (at % 8);
        }
    }
    bytes
}
