//! An LLVM module, as both readers give it.
//!
//! Constants, globals, parameters and instructions are all [`Node`]s in one table, so a constant expression is just an
//! instruction that no block holds. A reader reserves a node for a forward reference and fills it in later. Readers
//! check syntax only: nothing here can be trusted until `check` has passed.

mod check;
mod debug;
mod metadata;
mod opcodes;
mod types;

use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Location};

pub use debug::{DebugKind, DebugNode, DebugRecord, Field, dwarf};
pub use metadata::{Attachments, DECORATIONS, LOOP, Metadata, MetadataId};
pub use opcodes::*;
pub use types::{Type, TypeData, Types};

/// How deeply types, constants and metadata may nest. It bounds every recursion over them.
pub const MAX_DEPTH: u32 = 64;

/// Names a [`Node`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ValueKind {
    /// A forward reference that is not defined yet.
    #[default]
    Reserved,
    /// An index into [`Module::variables`].
    Variable(usize),
    /// An index into [`Module::functions`].
    Function(usize),
    /// Another name for its operand.
    Alias,
    Parameter,
    /// `undef` or `poison`.
    Undef,
    /// All bits zero.
    Null,
    /// An integer or float, whose bits are in `numbers`, low word first.
    Scalar,
    /// A constant vector, array or struct.
    Aggregate,
    /// A constant expression.
    Expression(Opcode),
    Instruction(Opcode),
    /// An argument of an intrinsic that is metadata.
    Metadata(MetadataId),
    /// A constant that SPIR-V has no form for. It is refused where it is used.
    Unsupported(&'static str),
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub kind: ValueKind,
    pub ty: Type,
    pub operands: SmallVec<[Value; 4]>,
    /// Bits, blocks, indices, or the alignments of a call's arguments: see [`ValueKind`] and [`Opcode`].
    pub numbers: SmallVec<[u32; 4]>,
    pub flags: Flags,
    pub access: Access,
    /// The node's debug location in the source program.
    pub line: MetadataId,
    /// The node's location in the LLVM text. It is empty for bitcode.
    pub span: Range<u32>,
}

impl Node {
    pub fn new(kind: ValueKind, ty: Type, operands: &[Value]) -> Node {
        Node { kind, ty, operands: operands.into(), ..Node::default() }
    }

    /// An instruction whose type is yet to be stated or [inferred](Module::infer_type).
    pub fn instruction(opcode: Opcode, operands: &[Value]) -> Node {
        Node::new(ValueKind::Instruction(opcode), Type::VOID, operands)
    }

    /// The branch to the normal destination of an `invoke`.
    pub fn continuation(block: u32) -> Node {
        Node { numbers: [block][..].into(), ..Node::instruction(Opcode::Branch, &[]) }
    }

    /// No edge leads to its block, so it is never imported.
    pub fn landing_pad(ty: Type) -> Node {
        Node::new(ValueKind::Unsupported("exception handling"), ty, &[])
    }

    pub fn opcode(&self) -> Option<Opcode> {
        match self.kind {
            ValueKind::Expression(opcode) | ValueKind::Instruction(opcode) => Some(opcode),
            _ => None,
        }
    }

    pub fn is_terminator(&self) -> bool {
        matches!(self.opcode(), Some(Opcode::Return | Opcode::Branch | Opcode::Switch | Opcode::Unreachable))
    }

    /// The low 64 bits of a scalar constant.
    pub fn bits(&self) -> Option<u64> {
        let word = |at: usize| u64::from(self.numbers.get(at).copied().unwrap_or(0));
        matches!(self.kind, ValueKind::Scalar | ValueKind::Null).then(|| word(1) << 32 | word(0))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Internal,
    /// `linkonce_odr`: other modules may hold an equal definition, and none may rely on this one.
    Discardable,
    /// `weak_odr`: other modules may hold an equal definition, or rely on this one.
    Shared,
    /// Another module's definition may override this one.
    Weak,
    /// `available_externally`: a copy of another module's definition.
    Borrowed,
}

impl Linkage {
    /// Whether other modules may rely on a definition.
    pub fn is_exported(self) -> bool {
        matches!(self, Linkage::External | Linkage::Shared | Linkage::Weak)
    }
}

#[rustfmt::skip]
pub const LINKAGES: Table<Linkage> = &[
    ("internal", 3, Linkage::Internal), ("private", 9, Linkage::Internal), ("common", 8, Linkage::Weak),
    ("available_externally", 12, Linkage::Borrowed), ("weak", 16, Linkage::Weak), ("weak_odr", 17, Linkage::Shared),
    ("linkonce", 18, Linkage::Weak), ("linkonce_odr", 19, Linkage::Discardable),
];

/// The attributes of a parameter, a result or a function that SPIR-V can use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    present: Attribute,
    /// In bytes, or 0.
    pub align: u32,
    /// The type in `byval` or `sret`.
    pub pointee: Type,
}

impl Attributes {
    pub fn add(&mut self, attribute: Attribute) {
        self.present |= attribute;
    }

    pub fn has(self, attribute: Attribute) -> bool {
        self.present.contains(attribute)
    }

    /// Takes note of `"key"="value"`.
    pub fn add_string(&mut self, key: &str, value: &str) {
        let (stated, keeps_sign, drops_sign) = match key {
            "denormal-fp-math" => (Attribute::empty(), Attribute::FLUSH, Attribute::FLUSH_UNSIGNED),
            "denormal-fp-math-f32" => {
                (Attribute::F32_MODE, Attribute::F32_FLUSH, Attribute::F32_FLUSH_UNSIGNED)
            }
            _ => return,
        };
        // The mode of results comes first, and is only a permission.
        self.add(match value.rsplit(',').next() {
            Some("preserve-sign") => stated | keeps_sign,
            Some("positive-zero") => stated | keeps_sign | drops_sign,
            _ => stated,
        });
    }

    /// If a function must read subnormal operands of `width` bits as zero: whether that zero keeps their sign.
    pub fn flushing(self, width: u32) -> Option<bool> {
        let (flushes, drops_sign) = match width == 32 && self.has(Attribute::F32_MODE) {
            true => (Attribute::F32_FLUSH, Attribute::F32_FLUSH_UNSIGNED),
            false => (Attribute::FLUSH, Attribute::FLUSH_UNSIGNED),
        };
        self.has(flushes).then(|| !self.has(drops_sign))
    }

    pub fn merge(&mut self, other: Attributes) {
        self.present |= other.present;
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub value: Value,
    pub name: String,
    pub linkage: Linkage,
    pub content: Type,
    pub initializer: Option<Value>,
    pub is_constant: bool,
    pub is_thread_local: bool,
    /// Whether the host may change it before any code runs.
    pub is_set_outside: bool,
    pub align: u32,
}

#[derive(Clone, Debug)]
pub struct Alias {
    pub value: Value,
    pub name: String,
    pub linkage: Linkage,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub value: Value,
    pub name: String,
    pub linkage: Linkage,
    pub signature: Type,
    pub is_kernel: bool,
    pub attributes: Attributes,
    pub params: Vec<(Value, Attributes)>,
    /// The instructions of each block. The first block is the entry, and a declaration has none.
    pub blocks: Vec<Vec<Value>>,
}

#[derive(Debug, Default)]
pub struct Module {
    pub triple: String,
    pub layout: String,
    /// Where the text states the triple.
    pub triple_location: Location,
    pub layout_location: Location,
    pub types: Types,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub aliases: Vec<Alias>,
    pub named_metadata: Vec<(String, Vec<MetadataId>)>,
    /// The debug records that precede each instruction.
    pub records: FxHashMap<Value, Vec<DebugRecord>>,
    nodes: Vec<Node>,
    metadata: Vec<Metadata>,
    attachments: FxHashMap<Value, Attachments>,
}

impl Index<Value> for Module {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl IndexMut<Value> for Module {
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }
}

impl Module {
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.nodes.len() as u32).map(Value)
    }

    /// The instructions of every function.
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.functions.iter().flat_map(|function| function.blocks.iter().flatten().copied())
    }

    pub fn add(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        Value(self.nodes.len() as u32 - 1)
    }

    /// A constant from its 64-bit words, low one first. Bits beyond the width of `ty` are dropped.
    pub fn scalar(&self, ty: Type, limbs: impl IntoIterator<Item = u64>) -> Node {
        let (TypeData::Int(width) | TypeData::Float(width)) = self.types[ty] else {
            return Node::new(ValueKind::Unsupported("a number of this type"), ty, &[]);
        };
        let count = width.div_ceil(32) as usize;
        let words = limbs.into_iter().flat_map(|limb| [limb as u32, (limb >> 32) as u32]);
        let mut numbers: SmallVec<[u32; 4]> = words.take(count).collect();
        numbers.resize(count, 0);
        numbers[count - 1] &= u32::MAX >> (width.next_multiple_of(32) - width);
        Node { kind: ValueKind::Scalar, ty, numbers, ..Node::default() }
    }

    /// Follows aliases.
    pub fn resolve(&self, mut value: Value) -> Value {
        for _ in 0..MAX_DEPTH {
            if self[value].kind != ValueKind::Alias {
                break;
            }
            value = self[value].operands[0];
        }
        value
    }

    /// The function that `value` is, or is an alias of.
    pub fn function(&self, value: Value) -> Option<&Function> {
        match self[self.resolve(value)].kind {
            ValueKind::Function(index) => Some(&self.functions[index]),
            _ => None,
        }
    }

    /// Points `error` at `value`, and names the function and the source line where they are known.
    pub fn locate(&self, value: Value, error: Diagnostic) -> Diagnostic {
        let node = &self[value];
        let holds = |function: &&Function| function.blocks.iter().any(|block| block.contains(&value));
        let owner = match node.kind {
            ValueKind::Variable(index) => Some(&self.variables[index].name),
            ValueKind::Function(index) => Some(&self.functions[index].name),
            _ => self.functions.iter().find(holds).map(|function| &function.name),
        };
        let mut message = error.message().to_owned();
        if let Some(owner) = owner {
            message += &format!(", in `{}`", one_line(owner));
        }
        if let Some((file, line, column)) = self.source_line(node.line) {
            message += &format!(" at {}:{line}:{column}", one_line(&self.file_path(file)));
        }
        let mut located = Diagnostic::new(error.code(), message);
        if !node.span.is_empty() {
            located = located.at(Location::Text(node.span.start as usize..node.span.end as usize));
        }
        match error.help() {
            Some(help) => located.with_help(help),
            None => located,
        }
    }
}

/// The error for well-formed IR that has no form in SPIR-V.
pub fn unsupported(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new("llvm-unsupported", format!("{what} cannot be compiled to SPIR-V"))
}

/// The error for IR that breaks LLVM's own rules.
pub fn invalid(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("llvm-invalid", message)
}

pub fn typed_pointers() -> Diagnostic {
    Diagnostic::new("llvm-typed-pointer", "the module uses typed pointers")
        .with_help("`opt` from LLVM 17 or later rewrites them as opaque pointers")
}
