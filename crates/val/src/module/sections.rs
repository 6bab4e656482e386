//! Reads the instructions into records, and checks the logical layout (specification, section 2.4).

use spirel_core::binary::Inst;
use spirel_core::effects::is_terminator;
use spirel_core::grammar::{AddressingModel, ExtSet, MemoryModel, Results, ShaderDebugInfo};
use spirel_core::section::Section;

use super::{Function, NONE, Record};
use crate::prelude::*;

const CODE: &str = "misplaced-instruction";

fn contents(section: Section) -> &'static str {
    match section {
        Section::Capabilities => "capabilities",
        Section::Extensions => "extensions",
        Section::Imports => "imports",
        Section::MemoryModel => "memory model",
        Section::ImageAddressing => "image addressing mode",
        Section::EntryPoints => "entry points",
        Section::Modes => "execution modes",
        Section::Sources => "strings and sources",
        Section::Names => "names",
        Section::Processes => "OpModuleProcessed instructions",
        Section::Annotations => "decorations",
        Section::Globals => "types, constants and global variables",
        Section::Declarations | Section::Definitions => "functions",
        Section::Graphs => "graphs",
    }
}

/// Where the reader is within a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Outside,
    Parameters,
    /// In the first block, with nothing but variables so far.
    Variables,
    /// In a later block, with nothing but phis so far.
    Phis,
    Body,
    BetweenBlocks,
    Graph,
}

struct Reader {
    section: Section,
    position: Position,
    has_memory_model: bool,
}

impl<'a> Module<'a> {
    pub(super) fn read_sections(&mut self, report: &mut Report) {
        let mut reader =
            Reader { section: Section::Capabilities, position: Position::Outside, has_memory_model: false };
        let binary = self.binary;
        let mut place = (NONE, NONE);
        for inst in binary.insts() {
            let op = inst.op();
            if !reader.is_unmoved_by(op) {
                let before = reader.position;
                // After one misplaced instruction, the section and function of every later one are unknown.
                if let Err(error) = reader.advance(self, inst) {
                    let malformed = binary.walk(inst, |_| ()).err().map(|fault| fault.diagnose(inst));
                    report.add(malformed.unwrap_or(error.at(inst.location())));
                    return;
                }
                let last = |count: usize, is_inside: bool| if is_inside { count as u32 - 1 } else { NONE };
                place = (
                    last(
                        self.functions.len(),
                        before != Position::Outside || reader.position != Position::Outside,
                    ),
                    last(self.blocks.len(), before.is_in_block() || reader.position.is_in_block()),
                );
            }
            let (id, ty, args) = match (op.results(), inst.words) {
                (Results::Typed, [_, ty, id, args @ ..]) => (*id, binary.definition_index(*ty), args),
                (Results::Untyped, [_, id, args @ ..]) => (*id, None, args),
                (_, words) => (0, None, &words[1..]),
            };
            let ((function, block), ty) = (place, ty.unwrap_or(NONE));
            self.records.push(Record { id, ty, function, block, ..Record::new(op, args, inst.index) });
        }
        match reader.position {
            Position::Outside if reader.has_memory_model => {}
            Position::Outside => report.add(fault!("the module has no OpMemoryModel")),
            _ => report.add(fault!("the module ends inside a function or graph")),
        }
    }
}

impl Position {
    fn is_in_block(self) -> bool {
        matches!(self, Position::Variables | Position::Phis | Position::Body)
    }
}

impl Reader {
    /// The fast path: whether `op` is one of the common instructions that change neither the state nor the place.
    #[inline]
    fn is_unmoved_by(&self, op: Op) -> bool {
        match (self.position, self.section) {
            (Position::Body, _) => is_computation(op),
            (Position::Outside, Section::Globals) => {
                matches!(op, op!(TypePointer | Constant | ConstantComposite | SpecConstantOp | Variable))
            }
            (Position::Outside, Section::Names) => matches!(op, op!(Name | MemberName)),
            (Position::Outside, Section::Annotations) => matches!(op, op!(Decorate | MemberDecorate)),
            _ => false,
        }
    }

    #[inline]
    fn advance(&mut self, module: &mut Module<'_>, inst: Inst<'_>) -> Check {
        let op = inst.op();
        if self.position != Position::Outside && self.position != Position::Graph && is_always_local(op) {
            return self.local(module, inst);
        }
        if let Some(section) = Section::of(op) {
            ensure!(self.position == Position::Outside, "{op} cannot be inside a function or graph");
            return self.global(module, inst, section);
        }
        match (op, self.position) {
            (op!(Line | NoLine), Position::Outside) => self.enter(op, self.section.max(Section::Globals)),
            (op!(Line | NoLine), _) => Ok(()),
            (op!(ExtInst | ExtInstWithForwardRefsKHR), _) => self.extended(module, inst),
            (op!(Variable | UntypedVariableKHR | Undef | PoisonKHR), Position::Outside) => {
                self.enter(op, Section::Globals)
            }
            (op!(Function | GraphARM), Position::Outside) => {
                let blocks = module.blocks.len()..module.blocks.len();
                module.functions.push(Function { start: inst.index, blocks, ..Function::default() });
                if op == Op::GraphARM {
                    self.position = Position::Graph;
                    return self.enter(op, Section::Graphs);
                }
                self.position = Position::Parameters;
                ensure!(self.section != Section::Graphs, "functions must come before graphs");
                self.enter(op, self.section.max(Section::Declarations))
            }
            (_, Position::Outside) => fail!("{op} must be inside a function"),
            (Op::GraphEndARM, Position::Graph) => self.move_to(Position::Outside),
            (op!(GraphInputARM | GraphSetOutputARM | CompositeExtract), Position::Graph) => Ok(()),
            (_, Position::Graph) => fail!("{op} cannot be inside a graph"),
            (op!(GraphARM | GraphInputARM | GraphSetOutputARM | GraphEndARM | Function), _) => {
                fail!("{op} cannot be inside a function")
            }
            _ => self.local(module, inst),
        }
    }

    fn move_to(&mut self, position: Position) -> Check {
        self.position = position;
        Ok(())
    }

    fn enter(&mut self, op: Op, section: Section) -> Check {
        ensure!(section >= self.section, "{op} must come before the {}", contents(self.section));
        ensure!(
            section <= Section::MemoryModel || self.has_memory_model,
            "OpMemoryModel must come before {op}"
        );
        self.section = section;
        Ok(())
    }

    fn global(&mut self, module: &mut Module<'_>, inst: Inst<'_>, section: Section) -> Check {
        let is_single = matches!(section, Section::MemoryModel | Section::ImageAddressing);
        ensure!(!is_single || self.section != section, "a module has only one {}", inst.op());
        if let (Op::MemoryModel, &[addressing, memory]) = (inst.op(), inst.operands()) {
            (module.addressing, module.memory_model) = (AddressingModel(addressing), MemoryModel(memory));
        }
        self.has_memory_model |= section == Section::MemoryModel;
        self.enter(inst.op(), section)
    }

    fn extended(&mut self, module: &mut Module<'_>, inst: Inst<'_>) -> Check {
        let op = inst.op();
        let (&[set, number, ..], position) = (inst.operands(), self.position) else {
            fail!("{op} is too short")
        };
        let Some(import) = module.binary.import(set) else { fail!("%{set} is not an import") };
        if import.set.is_some_and(ExtSet::is_debug_info) {
            // The three sets number their common instructions alike.
            use ShaderDebugInfo as Debug;
            let is_local = matches!(
                Debug(number),
                Debug::DebugScope
                    | Debug::DebugNoScope
                    | Debug::DebugDeclare
                    | Debug::DebugValue
                    | Debug::DebugLine
                    | Debug::DebugNoLine
                    | Debug::DebugFunctionDefinition
            );
            if is_local {
                ensure!(position != Position::Outside, "this debug instruction must be inside a function");
                if import.non_semantic
                    && matches!(position, Position::Phis)
                    && !is_debug_location(Debug(number))
                {
                    self.position = Position::Body;
                }
                return Ok(());
            }
            ensure!(
                self.section <= Section::Globals,
                "this debug instruction must come before the functions"
            );
            return self.enter(op, Section::Globals);
        }
        match position {
            Position::Graph => Ok(()),
            Position::Outside => {
                ensure!(import.non_semantic, "this extended instruction must be inside a function");
                ensure!(self.section >= Section::Globals, "{op} must come after its result type");
                Ok(())
            }
            _ => self.local(module, inst),
        }
    }

    #[inline]
    fn local(&mut self, module: &mut Module<'_>, inst: Inst<'_>) -> Check {
        let (op, position) = (inst.op(), self.position);
        let Some(function) = module.functions.last_mut() else { fail!("{op} must be inside a function") };
        match op {
            Op::FunctionParameter => {
                ensure!(position == Position::Parameters, "parameters must directly follow OpFunction")
            }
            op!(Label | FunctionEnd) if position.is_in_block() => {
                fail!("the block before this {op} has no terminator")
            }
            Op::FunctionEnd => {
                let is_late = position == Position::Parameters && self.section == Section::Definitions;
                ensure!(!is_late, "a function without a body must come before those that have one");
                self.position = Position::Outside;
            }
            Op::Label => {
                module.blocks.push((inst.index, inst.index));
                function.blocks.end += 1;
                self.section = Section::Definitions;
                self.position =
                    if position == Position::Parameters { Position::Variables } else { Position::Phis };
            }
            _ if !position.is_in_block() => fail!("{op} must be inside a block"),
            op!(Variable | UntypedVariableKHR) => {
                ensure!(
                    position == Position::Variables,
                    "variables must come first in their function's first block"
                );
            }
            Op::Phi => {
                ensure!(position == Position::Phis, "OpPhi must come first in a block other than the first")
            }
            _ if is_terminator(op) => {
                module.blocks[function.blocks.end - 1].1 = inst.index;
                self.position = Position::BetweenBlocks;
            }
            Op::FunctionCall => {
                function.callees.extend(inst.operands().first());
                self.position = Position::Body;
            }
            _ => self.position = Position::Body,
        }
        Ok(())
    }
}

#[inline]
fn is_computation(op: Op) -> bool {
    matches!(op, op!(Load | Store | AccessChain))
        || (Op::VectorExtractDynamic..=Op::Transpose).contains(&op)
        || (Op::ConvertFToU..=Op::FwidthCoarse).contains(&op)
}

#[inline]
fn is_always_local(op: Op) -> bool {
    (Op::Phi..=Op::Unreachable).contains(&op) || is_computation(op)
}

/// Whether a debug instruction only sets the source line or scope of the code after it.
fn is_debug_location(inst: ShaderDebugInfo) -> bool {
    use ShaderDebugInfo as Debug;
    matches!(inst, Debug::DebugScope | Debug::DebugNoScope | Debug::DebugLine | Debug::DebugNoLine)
}
