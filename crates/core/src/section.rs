//! The logical layout of a module (specification, section 2.4).

use crate::grammar::{Class, Op, Results};

/// A section of a module. The variants are in the required order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    ImageAddressing,
    EntryPoints,
    Modes,
    Sources,
    Names,
    Processes,
    Annotations,
    Globals,
    /// Functions without a body.
    Declarations,
    Definitions,
    Graphs,
}

impl Section {
    /// The section of an instruction that cannot be in a function.
    pub fn of(op: Op) -> Option<Section> {
        Some(match op {
            Op::Capability | Op::ConditionalCapabilityINTEL => Self::Capabilities,
            Op::Extension | Op::ConditionalExtensionINTEL => Self::Extensions,
            Op::ExtInstImport => Self::Imports,
            Op::MemoryModel => Self::MemoryModel,
            Op::SamplerImageAddressingModeNV => Self::ImageAddressing,
            Op::EntryPoint | Op::ConditionalEntryPointINTEL => Self::EntryPoints,
            Op::ExecutionMode | Op::ExecutionModeId => Self::Modes,
            Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Self::Sources,
            Op::Name | Op::MemberName => Self::Names,
            Op::ModuleProcessed => Self::Processes,
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {
                Self::Annotations
            }
            Op::GraphEntryPointARM => Self::Graphs,
            Op::ConstantFunctionPointerINTEL
            | Op::ConstantStringAMDX
            | Op::SpecConstantStringAMDX
            | Op::GraphConstantARM
            | Op::AsmTargetINTEL
            | Op::AsmINTEL => Self::Globals,
            _ => match op.class()? {
                Class::Annotation => Self::Annotations,
                Class::TypeDeclaration | Class::ConstantCreation => Self::Globals,
                _ if declares_type(op) => Self::Globals,
                _ => return None,
            },
        })
    }

    /// The section of `op` where it follows an instruction of this one. All functions count as definitions.
    pub fn then(self, op: Op) -> Section {
        let own = match op {
            Op::Function => Self::Definitions,
            Op::GraphARM => Self::Graphs,
            _ => Self::of(op).unwrap_or(Self::Globals),
        };
        if self >= Self::Definitions { self.max(own) } else { own }
    }
}

/// Whether several types that `op` declares may have the same operands. Any other type is declared only once,
/// however it is decorated (specification, section 2.8).
#[inline]
pub fn type_may_repeat(op: Op) -> bool {
    matches!(
        op,
        Op::TypeArray
            | Op::TypeRuntimeArray
            | Op::TypeNodePayloadArrayAMDX
            | Op::TypeStruct
            | Op::TypePointer
            | Op::TypeUntypedPointerKHR
            | Op::TypeForwardPointer
    )
}

/// Whether the result of `op` is a type.
pub fn declares_type(op: Op) -> bool {
    match op.class() {
        Some(Class::TypeDeclaration) => op.results() == Results::Untyped,
        Some(Class::Exclude | Class::Reserved) => op.entry().is_some_and(|it| it.name().starts_with("Type")),
        _ => false,
    }
}
