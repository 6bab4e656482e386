//! Source lines, and debug information for scopes and variables in `OpenCL.DebugInfo.100`, which needs no extension.
//!
//! A node is declared when something first needs it. Debug information never makes code: what it says of a value that is
//! not imported anyway is dropped, and `layout` drops what it says of dead code.

mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{ExtSet, Op, OpenClDebugInfo as Debug, SourceLanguage};
use spirel_ir::{DebugLoc, DebugLocKind, Id, Operand, Operands};

use super::Importer;
use crate::builder::string;
use crate::model::{DebugKind, DebugRecord, Field, Metadata, MetadataId, Node, Value, ValueKind, dwarf};

const VERSION: u32 = 0x1_0000;
const DWARF_VERSION: u32 = 5;
const IS_DEFINITION: u32 = 8;
const FRAGMENT: u32 = 9;
/// The position of a `DebugFunction`'s function among its operands.
pub const DESCRIBED_FUNCTION: usize = 11;

#[derive(Default)]
pub struct DebugInfo {
    /// The compilation unit, unless only lines are kept.
    unit: Id,
    none: Id,
    strings: FxHashMap<String, Id>,
    /// The sources and expressions, by their operands.
    shared: FxHashMap<(Debug, Operands), Id>,
    known: FxHashMap<MetadataId, Id>,
    /// The composite types whose members are yet to be declared.
    incomplete: Vec<MetadataId>,
    /// The line and the scope that are in force.
    position: Position,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    line: Option<(MetadataId, u32, u32)>,
    /// A scope, and where it was inlined.
    scope: [Id; 2],
}

fn literal(number: u64) -> Operand {
    Operand::Literal(number as u32)
}

impl Importer<'_, '_> {
    pub(super) fn start_debug_info(&mut self) {
        let source = self.source;
        let is_wanted = source.describes_variables() && self.b.target.vulkan.is_none();
        let Some(&unit) = source.named("llvm.dbg.cu").first().filter(|_| is_wanted) else {
            return;
        };
        let is_opencl = source.field_number(unit, Field::Value) == dwarf::OPENCL;
        let language = if is_opencl { SourceLanguage::OpenCL_C } else { SourceLanguage::Unknown };
        self.debug.none = self.declare(Debug::DebugInfoNone, &[]);
        let file = self.source_of(unit);
        let operands = [VERSION.into(), DWARF_VERSION.into(), file, language.0.into()];
        self.debug.unit = self.declare(Debug::DebugCompilationUnit, &operands);
    }

    fn debug_instruction(&mut self, inst: Debug, operands: &[Operand]) -> (Id, Operands) {
        let head = [self.b.import_of(ExtSet::OpenClDebugInfo).into(), inst.0.into()];
        (self.b.void(), head.iter().chain(operands).copied().collect())
    }

    fn declare(&mut self, inst: Debug, operands: &[Operand]) -> Id {
        let (void, operands) = self.debug_instruction(inst, operands);
        let id = self.b.create(Op::ExtInst, void, &operands);
        self.b.push_global(id);
        id
    }

    fn declare_shared(&mut self, inst: Debug, operands: &[Operand]) -> Operand {
        let key = (inst, operands.into());
        let id = self.debug.shared.get(&key).copied().unwrap_or_else(|| self.declare(inst, operands));
        self.debug.shared.insert(key, id);
        id.into()
    }

    fn debug_string(&mut self, text: &str) -> Operand {
        // An instruction has a limited length, which the names of Rust's types can exceed.
        let text = (0..=text.len().min(1 << 16)).rev().find_map(|end| text.get(..end)).unwrap_or_default();
        if let Some(&id) = self.debug.strings.get(text) {
            return id.into();
        }
        let id = self.b.push_preamble(Op::String, string(text));
        self.debug.strings.insert(text.into(), id);
        id.into()
    }

    fn name_of(&mut self, md: MetadataId) -> Operand {
        self.debug_string(self.source.field_text(md, Field::Name))
    }

    fn source_of(&mut self, md: MetadataId) -> Operand {
        let path = self.debug_string(&self.source.file_path(self.source.field(md, Field::File)));
        self.declare_shared(Debug::DebugSource, &[path])
    }

    /// The operands that most nodes have in a row: a source, a line, a column and a parent.
    fn place_of(&mut self, md: MetadataId, parent: Id) -> [Operand; 4] {
        let [line, column] =
            [Field::Line, Field::Column].map(|field| literal(self.source.field_number(md, field)));
        [self.source_of(md), line, column, parent.into()]
    }

    /// Declares a named and typed node, whose last operands are `rest`.
    fn declare_entity(&mut self, inst: Debug, md: MetadataId, parent: Id, rest: &[Operand]) -> Id {
        let head = [self.name_of(md), self.debug_type(self.source.field(md, Field::Type)).into()];
        let place = self.place_of(md, parent);
        self.declare(inst, &[&head[..], &place, rest].concat())
    }

    /// Declares the links of a chain that are not known yet, the outermost first. `outer` leads on while there is a link.
    fn declare_chain(
        &mut self,
        innermost: MetadataId,
        outer: impl Fn(MetadataId) -> Option<MetadataId>,
        declare: impl Fn(&mut Self, MetadataId, Id) -> Id,
    ) -> Id {
        let (mut chain, mut seen, mut next) = (Vec::new(), FxHashSet::default(), innermost);
        while let Some(parent) =
            outer(next).filter(|_| !self.debug.known.contains_key(&next) && seen.insert(next))
        {
            chain.push(std::mem::replace(&mut next, parent));
        }
        let known = outer(next).and_then(|_| self.debug.known.get(&next).copied()).unwrap_or(Id::NONE);
        chain.into_iter().rev().fold(known, |parent, md| {
            let id = declare(self, md, parent);
            self.debug.known.insert(md, id);
            id
        })
    }

    /// A function or a block within one, or [`Id::NONE`].
    fn scope(&mut self, md: MetadataId) -> Id {
        let source = self.source;
        let outer = |md| match source.debug_kind(md)? {
            DebugKind::Subprogram => Some(MetadataId::default()),
            DebugKind::Block => Some(source.field(md, Field::Scope)),
            _ => None,
        };
        self.declare_chain(md, outer, |this, md, parent| match source.debug_kind(md) {
            Some(DebugKind::Subprogram) => this.declare_subprogram(md),
            _ if parent.is_some() => {
                let place = this.place_of(md, parent);
                this.declare(Debug::DebugLexicalBlock, &place)
            }
            _ => Id::NONE,
        })
    }

    fn declare_subprogram(&mut self, md: MetadataId) -> Id {
        let head = [self.name_of(md), self.signature_type(self.source.field(md, Field::Type)).into()];
        let place = self.place_of(md, self.debug.unit);
        let symbol = self.debug_string(self.source.field_text(md, Field::LongName));
        let rest = [symbol, IS_DEFINITION.into(), place[1], self.debug.none.into()];
        self.declare(Debug::DebugFunction, &[&head[..], &place, &rest].concat())
    }

    fn inlined_at(&mut self, location: MetadataId) -> Id {
        let source = self.source;
        let parts = |md: MetadataId| match source[md] {
            Metadata::Location { line, scope, inlined_at, .. } => Some((line, scope, inlined_at)),
            _ => None,
        };
        self.declare_chain(
            location,
            |md| Some(parts(md)?.2),
            |this, md, outer| {
                let (line, scope, _) = parts(md).unwrap_or_default();
                let operands = [line.into(), this.scope(scope).into(), outer.into()];
                let count = operands.iter().take_while(|&&operand| operand != Id::NONE.into()).count();
                if count > 1 { this.declare(Debug::DebugInlinedAt, &operands[..count]) } else { Id::NONE }
            },
        )
    }

    /// Ties a function or a variable to what describes it.
    pub(super) fn describe_symbol(&mut self, symbol: Value, id: Id) {
        let (source, unit) = (self.source, self.debug.unit);
        let md = source.attachment(symbol, "dbg");
        match (source.debug_kind(md).filter(|_| unit.is_some()), source[symbol].kind) {
            (Some(DebugKind::Subprogram), ValueKind::Function(index))
                if !source.functions[index].blocks.is_empty() =>
            {
                let subprogram = self.scope(md);
                self.b.operands_mut(subprogram)[DESCRIBED_FUNCTION] = id.into();
            }
            (Some(DebugKind::GlobalExpression), ValueKind::Variable(_)) => {
                let variable = source.field(md, Field::Value);
                let rest = [
                    self.debug_string(source.field_text(variable, Field::LongName)),
                    id.into(),
                    IS_DEFINITION.into(),
                ];
                self.declare_entity(Debug::DebugGlobalVariable, variable, unit, &rest);
            }
            _ => {}
        }
    }

    /// Leaves no source position in force.
    pub(super) fn leave_position(&mut self) {
        self.debug.position = Position::default();
        self.b.debug_loc = DebugLoc::ANY;
    }

    /// Makes `location` the source position of what follows.
    pub(super) fn move_to(&mut self, location: MetadataId) {
        let mut next = Position { line: self.source.source_line(location), ..Position::default() };
        if let Metadata::Location { scope, inlined_at, .. } = self.source[location]
            && self.debug.unit.is_some()
        {
            next.scope = [self.scope(scope), self.inlined_at(inlined_at)];
        }
        if std::mem::replace(&mut self.debug.position, next) == next {
            return;
        }
        let mut data = [Id::NONE; DebugLocKind::ALL.len()];
        if let Some((file, line, column)) = next.line {
            let file = self.debug_string(&self.source.file_path(file));
            data[DebugLocKind::Line as usize] =
                self.b.create(Op::Line, Id::NONE, &[file, line.into(), column.into()]);
        }
        let scope: Operands = next.scope.into_iter().take_while(|id| id.is_some()).map(Operand::Id).collect();
        if !scope.is_empty() {
            let (void, operands) = self.debug_instruction(Debug::DebugScope, &scope);
            data[DebugLocKind::Scope as usize] = self.b.create(Op::ExtInst, void, &operands);
        }
        self.b.debug_loc = self.b.add_debug_loc(data);
    }

    /// Imports a call of `llvm.dbg.*`, which is what a record was before LLVM 19.
    pub(super) fn debug_intrinsic(&mut self, name: &str, call: &Node) {
        let operand =
            |position: usize| match call.operands.get(position).map(|&value| self.source[value].kind) {
                Some(ValueKind::Metadata(md)) => md,
                _ => MetadataId::default(),
            };
        let [value, variable, expression] = [1, 2, 3].map(operand);
        self.debug_record(DebugRecord {
            is_declare: name == "declare",
            value,
            variable,
            expression,
            location: call.line,
        });
    }

    pub(super) fn debug_record(&mut self, record: DebugRecord) {
        let Some(variable) = self.local_variable(record.variable) else { return };
        let (fragment, is_plain) = match &self.source[record.expression] {
            Metadata::Expression(operations) => understand(operations, record.is_declare),
            _ => return,
        };
        let (inst, value) = match (self.described_value(record.value).filter(|_| is_plain), record.is_declare)
        {
            (Some(address), true) if self.b.op(address) == Op::PtrCastToGeneric => {
                (Debug::DebugDeclare, self.b.arg(address, 0))
            }
            (Some(address), true) => (Debug::DebugDeclare, address),
            (Some(value), false) => (Debug::DebugValue, value),
            (None, true) => return,
            (None, false) => (Debug::DebugValue, self.b.unknown_value()),
        };
        let operation = fragment.map(|[offset, size]| {
            self.declare_shared(Debug::DebugOperation, &[FRAGMENT.into(), literal(offset), literal(size)])
        });
        let expression = self.declare_shared(Debug::DebugExpression, operation.as_slice());
        self.move_to(record.location);
        let (void, operands) = self.debug_instruction(inst, &[variable.into(), value.into(), expression]);
        self.b.emit(Op::ExtInst, void, &operands);
    }

    fn local_variable(&mut self, md: MetadataId) -> Option<Id> {
        if !self.debug.unit.is_some() || self.source.debug_kind(md) != Some(DebugKind::LocalVariable) {
            return None;
        }
        if let Some(&known) = self.debug.known.get(&md) {
            return Some(known);
        }
        let scope = Some(self.scope(self.source.field(md, Field::Scope))).filter(|scope| scope.is_some())?;
        let argument = self.source.field_number(md, Field::Value);
        let rest = [0.into(), literal(argument)];
        let id =
            self.declare_entity(Debug::DebugLocalVariable, md, scope, &rest[..1 + usize::from(argument > 0)]);
        self.debug.known.insert(md, id);
        Some(id)
    }

    /// A value that exists without further code.
    fn described_value(&mut self, md: MetadataId) -> Option<Id> {
        let value = self.source.metadata_value(md)?;
        match self.source[value].kind {
            ValueKind::Scalar => self.value(value).ok(),
            ValueKind::Null if !self.source.types.has_pointer(self.source[value].ty) => {
                self.value(value).ok()
            }
            ValueKind::Parameter | ValueKind::Instruction(_) => {
                Some(self.values[value.index()]).filter(|id| id.is_some())
            }
            _ => None,
        }
    }
}

/// The offset and size of the fragment that an expression is for, and whether it otherwise leaves its value as it is.
fn understand(operations: &[u64], is_declare: bool) -> (Option<[u64; 2]>, bool) {
    let (fragment, rest) = match *operations {
        [ref rest @ .., dwarf::FRAGMENT, offset, size] => (Some([offset, size]), rest),
        _ => (None, operations),
    };
    let is_plain = match *rest {
        [] => true,
        [dwarf::STACK_VALUE] => !is_declare,
        // Clang states a variable's address space so, even on the value that the optimiser has left of it.
        [dwarf::CONSTU, _, dwarf::SWAP, dwarf::XDEREF] => true,
        _ => false,
    };
    (fragment, is_plain)
}
