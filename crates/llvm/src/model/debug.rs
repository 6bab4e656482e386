//! Debug information: the nodes that describe types, scopes and variables, and the records that give variables values.
//!
//! All nodes have one shape, so that each reader needs only a table of where it finds each [`Field`].

use super::{Metadata, MetadataId, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugKind {
    File,
    Unit,
    BasicType,
    DerivedType,
    CompositeType,
    SubroutineType,
    Subrange,
    Enumerator,
    Subprogram,
    Block,
    LocalVariable,
    GlobalVariable,
    /// A `DIGlobalVariableExpression`, whose [`Field::Value`] is the variable.
    GlobalExpression,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Tag,
    Name,
    /// A symbol, or the directory of a file.
    LongName,
    Scope,
    File,
    Line,
    Column,
    Type,
    /// In bits, as is the offset.
    Size,
    Offset,
    Flags,
    Elements,
    /// An encoding, a count, an enumerator's value, an argument's number or a language.
    Value,
}

#[derive(Clone, Debug)]
pub struct DebugNode {
    pub kind: DebugKind,
    /// Indexed by [`Field`].
    pub fields: [MetadataId; Field::Value as usize + 1],
}

impl DebugNode {
    pub fn new(kind: DebugKind) -> Box<DebugNode> {
        Box::new(DebugNode { kind, fields: Default::default() })
    }
}

/// Says where a variable is, or what it holds, from the next instruction on.
#[derive(Clone, Copy, Debug)]
pub struct DebugRecord {
    /// Whether `value` is the variable's address.
    pub is_declare: bool,
    pub value: MetadataId,
    pub variable: MetadataId,
    pub expression: MetadataId,
    pub location: MetadataId,
}

macro_rules! constants {
    ($($name:ident = $number:literal $keyword:literal,)*) => {
        $(pub const $name: u64 = $number;)*
        /// The keyword of each constant.
        pub const KEYWORDS: crate::model::Table<u64> = &[$(($keyword, $number, $name),)*];
    };
}

/// The constants of DWARF, and LLVM's additions, that matter here.
pub mod dwarf {
    constants! {
        ARRAY = 0x01 "DW_TAG_array_type",
        CLASS = 0x02 "DW_TAG_class_type",
        ENUMERATION = 0x04 "DW_TAG_enumeration_type",
        MEMBER = 0x0D "DW_TAG_member",
        POINTER = 0x0F "DW_TAG_pointer_type",
        REFERENCE = 0x10 "DW_TAG_reference_type",
        TYPEDEF = 0x16 "DW_TAG_typedef",
        UNION = 0x17 "DW_TAG_union_type",
        INHERITANCE = 0x1C "DW_TAG_inheritance",
        CONST = 0x26 "DW_TAG_const_type",
        VOLATILE = 0x35 "DW_TAG_volatile_type",
        RESTRICT = 0x37 "DW_TAG_restrict_type",
        RVALUE_REFERENCE = 0x42 "DW_TAG_rvalue_reference_type",
        ATOMIC = 0x47 "DW_TAG_atomic_type",
        BOOLEAN = 0x02 "DW_ATE_boolean",
        FLOAT = 0x04 "DW_ATE_float",
        SIGNED = 0x05 "DW_ATE_signed",
        SIGNED_CHAR = 0x06 "DW_ATE_signed_char",
        UNSIGNED = 0x07 "DW_ATE_unsigned",
        UNSIGNED_CHAR = 0x08 "DW_ATE_unsigned_char",
        UTF = 0x10 "DW_ATE_UTF",
        CONSTU = 0x10 "DW_OP_constu",
        SWAP = 0x16 "DW_OP_swap",
        XDEREF = 0x18 "DW_OP_xderef",
        STACK_VALUE = 0x9F "DW_OP_stack_value",
        FRAGMENT = 0x1000 "DW_OP_LLVM_fragment",
        OPENCL = 0x15 "DW_LANG_OpenCL",
        VECTOR = 0x800 "DIFlagVector",
        STATIC_MEMBER = 0x1000 "DIFlagStaticMember",
    }
}

impl Module {
    pub fn debug_kind(&self, md: MetadataId) -> Option<DebugKind> {
        if let Metadata::Debug(node) = &self[md] { Some(node.kind) } else { None }
    }

    /// A field of a debug node. Anything else has only `null` fields.
    pub fn field(&self, md: MetadataId, field: Field) -> MetadataId {
        if let Metadata::Debug(node) = &self[md] {
            node.fields[field as usize]
        } else {
            MetadataId::default()
        }
    }

    /// A field that is a constant number, or else 0.
    pub fn field_number(&self, md: MetadataId, field: Field) -> u64 {
        match self[self.field(md, field)] {
            Metadata::Number(number) => number,
            Metadata::Value(value) => self[value].bits().unwrap_or(0),
            _ => 0,
        }
    }

    pub fn field_text(&self, md: MetadataId, field: Field) -> &str {
        self.string(self.field(md, field))
    }
}
