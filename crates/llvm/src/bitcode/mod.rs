//! Reads LLVM's bitcode. `stream` decodes the bitstream, and each other file reads one kind of block.
//!
//! Records name values and metadata by their positions in lists that grow as they are defined. A forward reference
//! reserves a node, which its definition fills in.

mod attributes;
mod constants;
mod debug;
mod function;
mod metadata;
mod stream;
mod types;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use spirel_core::grammar::Scope;
use spirel_core::{Diagnostic, Result};

use crate::model::*;
use stream::{Block, Entry, Record, Stream};

const MAGIC: &[u8] = b"BC\xC0\xDE";
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

mod block {
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
    pub const METADATA_KINDS: u64 = 22;
    pub const STRINGS: u64 = 23;
    pub const SCOPES: u64 = 26;
}

mod code {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const LAYOUT: u64 = 3;
    pub const ASSEMBLY: u64 = 4;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const ALIAS: u64 = 14;
    pub const RESOLVER: u64 = 15;
}

/// Whether `bytes` start as bitcode does, bare or in its wrapper.
pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

pub fn read(file: &[u8]) -> Result<Module> {
    let bytes =
        unwrap(file).ok_or_else(|| damaged("the bitcode is damaged: its wrapper holds no bitcode"))?;
    let mut reader = Reader {
        stream: Stream::new(bytes),
        record: Record::default(),
        module: Module::default(),
        strings: &[],
        types: Vec::new(),
        values: List::default(),
        metadata: List::default(),
        kinds: FxHashMap::default(),
        scopes: Vec::new(),
        groups: FxHashMap::default(),
        attribute_lists: Vec::new(),
        bodies: VecDeque::new(),
    };
    match reader.file(bytes) {
        Ok(()) => Ok(reader.module),
        Err(error) if error.code() == DAMAGED || error.code() == invalid("").code() => {
            let at = reader.stream.byte_position();
            Err(damaged(&format!("the bitcode is damaged near byte {at}: {}", error.message())))
        }
        Err(error) => Err(error),
    }
}

/// The bitstream, which some producers put behind a header that gives its offset and size.
fn unwrap(file: &[u8]) -> Option<&[u8]> {
    if !file.starts_with(WRAPPER_MAGIC) {
        return Some(file);
    }
    let word = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    file.get(word(8)?..)?.get(..word(12)?).filter(|bytes| bytes.starts_with(MAGIC))
}

const DAMAGED: &str = "llvm-damaged";

fn damaged(what: &str) -> Diagnostic {
    Diagnostic::new(DAMAGED, what)
}

/// Values or metadata by position.
struct List<T> {
    defined: Vec<T>,
    reserved: FxHashMap<u64, T>,
}

impl<T> Default for List<T> {
    fn default() -> Self {
        List { defined: Vec::new(), reserved: FxHashMap::default() }
    }
}

impl<T: Copy> List<T> {
    fn len(&self) -> u64 {
        self.defined.len() as u64
    }

    fn get_or_reserve(&mut self, position: u64, reserve: impl FnOnce() -> T) -> T {
        if position < self.len() {
            self.defined[position as usize]
        } else {
            *self.reserved.entry(position).or_insert_with(reserve)
        }
    }

    /// Returns the entry at the next position, to be filled in.
    fn define(&mut self, reserve: impl FnOnce() -> T) -> T {
        let next = self.reserved.remove(&self.len()).unwrap_or_else(reserve);
        self.defined.push(next);
        next
    }
}

struct Reader<'a> {
    stream: Stream<'a>,
    record: Record<'a>,
    module: Module,
    /// The names of the globals.
    strings: &'a [u8],
    types: Vec<Type>,
    values: List<Value>,
    metadata: List<MetadataId>,
    /// The names under which metadata is attached.
    kinds: FxHashMap<u64, String>,
    scopes: Vec<Scope>,
    /// Each attribute group, with the slot that it applies to.
    groups: FxHashMap<u64, (u64, Attributes)>,
    attribute_lists: Vec<Vec<u64>>,
    /// The functions whose bodies are yet to come, in order.
    bodies: VecDeque<usize>,
}

/// The bytes of an alignment that is written as its logarithm plus one, or as 0 for none.
fn alignment(encoded: u64) -> u32 {
    if encoded == 0 { 0 } else { 1 << (encoded - 1).min(31) }
}

/// Decodes a signed VBR field, whose lowest bit is the sign.
fn signed(field: u64) -> u64 {
    match field {
        1 => 1 << 63,
        _ if field & 1 == 1 => (field >> 1).wrapping_neg(),
        _ => field >> 1,
    }
}

fn linkage(code: u64) -> Linkage {
    by_number(LINKAGES, code).unwrap_or_default()
}

impl<'a> Reader<'a> {
    /// Reads the whole file. The string table follows the module that uses it, so the file is walked twice.
    fn file(&mut self, bytes: &'a [u8]) -> Result<()> {
        let mut modules = 0;
        for wanted in [block::STRINGS, block::MODULE] {
            self.stream = Stream::new(bytes);
            self.stream.fixed(32)?;
            while let Some(mut block) = self.stream.top_level_block()? {
                if block.id != wanted {
                    self.stream.skip(&block);
                } else if wanted == block::STRINGS {
                    while self.next_record(&mut block)? {
                        self.strings = self.record.blob;
                    }
                } else if modules == 0 {
                    modules += 1;
                    self.module_block(block)?;
                } else {
                    return Err(unsupported("a file with several modules"));
                }
            }
        }
        if modules == 0 { Err(damaged("it holds no module")) } else { Ok(()) }
    }

    fn next_record(&mut self, block: &mut Block) -> Result<bool> {
        self.stream.next_record(block, &mut self.record)
    }

    fn module_block(&mut self, mut block: Block) -> Result<()> {
        loop {
            match self.stream.next(&mut block, &mut self.record)? {
                Entry::Record => self.module_record()?,
                Entry::Block(inner) => self.inner_block(inner)?,
                Entry::End if !self.bodies.is_empty() => return Err(damaged("a function's body is missing")),
                Entry::End => return self.check_defined(),
            }
        }
    }

    fn check_defined(&self) -> Result<()> {
        if self.values.reserved.is_empty() { Ok(()) } else { Err(damaged("a value is never defined")) }
    }

    fn inner_block(&mut self, mut block: Block) -> Result<()> {
        match block.id {
            block::TYPES => return self.type_block(block),
            block::CONSTANTS => return self.constant_block(block),
            block::METADATA => return self.metadata_block(block),
            block::FUNCTION => return self.function_block(block),
            block::ATTRIBUTE_GROUPS | block::ATTRIBUTE_LISTS | block::METADATA_KINDS | block::SCOPES => {}
            _ => {
                self.stream.skip(&block);
                return Ok(());
            }
        }
        while self.next_record(&mut block)? {
            match block.id {
                block::ATTRIBUTE_GROUPS => self.attribute_group()?,
                block::ATTRIBUTE_LISTS => self.attribute_lists.push(self.record.rest().to_vec()),
                block::SCOPES => self.scopes.push(scope_named(&self.record.text())),
                _ => {
                    let kind = self.record.take()?;
                    self.kinds.insert(kind, self.record.text());
                }
            }
        }
        Ok(())
    }

    fn module_record(&mut self) -> Result<()> {
        match self.record.code {
            code::VERSION if self.record.rest() != [2] => {
                return Err(unsupported("bitcode from before LLVM 5"));
            }
            code::TRIPLE => self.module.triple = self.record.text(),
            code::LAYOUT => self.module.layout = self.record.text(),
            code::ASSEMBLY if !self.record.is_empty() => return Err(unsupported("inline assembly")),
            code::RESOLVER => return Err(unsupported("an `ifunc`")),
            code::VARIABLE => self.variable()?,
            code::FUNCTION => self.function()?,
            code::ALIAS => self.alias()?,
            _ => {}
        }
        Ok(())
    }

    fn symbol(&mut self) -> Result<String> {
        let [offset, size] = self.record.take_array()?;
        let name = self.strings.get(offset as usize..).and_then(|rest| rest.get(..size as usize));
        Ok(String::from_utf8_lossy(name.ok_or_else(|| damaged("a name is missing"))?).into_owned())
    }

    fn alias(&mut self) -> Result<()> {
        let name = self.symbol()?;
        let [_content, space, target, linkage_code] = self.record.take_array()?;
        let ty = self.module.types.intern(TypeData::Pointer(space as u32))?;
        let target = self.value_at(target, None);
        let value = self.define(Node::new(ValueKind::Alias, ty, &[target]))?;
        self.module.aliases.push(Alias { value, name, linkage: linkage(linkage_code) });
        Ok(())
    }

    /// A field that a short record leaves out is zero.
    fn later_field(&self, position: usize) -> u64 {
        self.record.rest().get(position).copied().unwrap_or(0)
    }

    fn variable(&mut self) -> Result<()> {
        /// Positions, counted from the field after the alignment.
        const THREAD_LOCAL_FIELD: usize = 2;
        const SET_OUTSIDE_FIELD: usize = 4;
        let name = self.symbol()?;
        let content = self.ty()?;
        let [flags, initializer, linkage_code, align] = self.record.take_array()?;
        let ty = self.module.types.intern(TypeData::Pointer((flags >> 2) as u32))?;
        let value = self.define(Node::new(ValueKind::Variable(self.module.variables.len()), ty, &[]))?;
        let initializer = initializer.checked_sub(1).map(|position| self.value_at(position, None));
        let linkage = linkage(linkage_code);
        let is_constant = flags & 1 == 1;
        let align = alignment(align);
        self.module.variables.push(Variable {
            value,
            name,
            linkage,
            content,
            initializer,
            is_constant,
            is_thread_local: self.later_field(THREAD_LOCAL_FIELD) != 0,
            is_set_outside: self.later_field(SET_OUTSIDE_FIELD) != 0,
            align,
        });
        Ok(())
    }

    fn function(&mut self) -> Result<()> {
        /// Positions, counted from the field after the attributes.
        const PROLOGUE_FIELD: usize = 5;
        const ADDRESS_SPACE_FIELD: usize = 11;
        let name = self.symbol()?;
        let signature = self.ty()?;
        let index = self.module.functions.len();
        let [convention, is_declaration, linkage_code, list] = self.record.take_array()?;
        let space = self.later_field(ADDRESS_SPACE_FIELD);
        let mut attributes = self.function_attributes(list);
        if self.later_field(PROLOGUE_FIELD) != 0 {
            attributes.add(Attribute::PROLOGUE);
        }
        let ty = self.module.types.intern(TypeData::Pointer(space as u32))?;
        let value = self.define(Node::new(ValueKind::Function(index), ty, &[]))?;
        let mut params = Vec::new();
        let (_, types, _) = self.module.types.signature(signature)?;
        let types = types.to_vec();
        for (position, ty) in types.into_iter().enumerate() {
            let param = self.module.add(Node::new(ValueKind::Parameter, ty, &[]));
            params.push((param, self.parameter_attributes(list, position)));
        }
        if is_declaration == 0 {
            self.bodies.push_back(index);
        }
        self.module.functions.push(Function {
            value,
            name,
            linkage: linkage(linkage_code),
            signature,
            is_kernel: by_number(KERNEL_CONVENTIONS, convention).is_some(),
            attributes,
            params,
            blocks: Vec::new(),
        });
        Ok(())
    }

    /// Takes a field that names a type.
    fn ty(&mut self) -> Result<Type> {
        let number = self.record.take()?;
        self.types.get(number as usize).copied().ok_or_else(|| damaged("a type is not defined"))
    }

    /// The value at a position. A forward reference must turn out to have the type `ty`.
    fn value_at(&mut self, position: u64, ty: Option<Type>) -> Value {
        let value = self.values.get_or_reserve(position, || self.module.add(Node::default()));
        let node = &mut self.module[value];
        if node.kind == ValueKind::Reserved && node.ty == Type::VOID {
            node.ty = ty.unwrap_or_default();
        }
        value
    }

    fn define(&mut self, node: Node) -> Result<Value> {
        let value = self.values.define(|| self.module.add(Node::default()));
        let used_as = self.module[value].ty;
        if used_as != Type::VOID && used_as != node.ty {
            return Err(damaged("a value is used with another type than it has"));
        }
        self.module[value] = node;
        Ok(value)
    }
}
