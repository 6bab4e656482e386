//! Reads the instructions into records, and checks the logical layout (specification, section 2.4).

use std::cell::Cell;

use spirel_core::binary::Inst;
use spirel_core::effects::is_terminator;
use spirel_core::grammar::{AddressingModel, ExtSet, MemoryModel, ShaderDebugInfo};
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
enum Place {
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
    place: Place,
    has_memory_model: bool,
}

impl<'a> Module<'a> {
    pub(super) fn read_sections(&mut self, report: &mut Report) {
        let mut reader =
            Reader { section: Section::Capabilities, place: Place::Outside, has_memory_model: false };
        let blank = |op, args, index| Record {
            args,
            op,
            id: 0,
            index,
            function: NONE,
            block: NONE,
            ty: NONE,
            root: index,
            details: 0,
            marks: Cell::new(0),
        };
        for inst in self.binary.insts() {
            let before = reader.place;
            // After the first fault every place is in doubt.
            if let Err(error) = reader.advance(self, inst) {
                let malformed = self.binary.walk(inst, |_| ()).err().map(|fault| fault.diagnose(inst));
                report.add(malformed.unwrap_or(error.at(inst.location())));
                return;
            }
            let mut record = blank(inst.op(), inst.operands(), inst.index);
            record.id = inst.result().unwrap_or(0);
            record.ty = inst.result_type().and_then(|ty| self.binary.definition_index(ty)).unwrap_or(NONE);
            if before != Place::Outside || reader.place != Place::Outside {
                record.function = self.functions.len() as u32 - 1;
            }
            if before.is_in_block() || reader.place.is_in_block() {
                record.block = self.blocks.len() as u32 - 1;
            }
            self.records.push(record);
        }
        self.records.push(blank(Op::Nop, &[], NONE));
        match reader.place {
            Place::Outside if reader.has_memory_model => {}
            Place::Outside => report.add(fault!("the module has no OpMemoryModel")),
            _ => report.add(fault!("the module ends inside a function or graph")),
        }
    }
}

impl Place {
    fn is_in_block(self) -> bool {
        matches!(self, Place::Variables | Place::Phis | Place::Body)
    }
}

impl Reader {
    #[inline]
    fn advance(&mut self, module: &mut Module<'_>, inst: Inst<'_>) -> Check {
        let op = inst.op();
        // Most instructions are these, and leave the reader where it is.
        if self.place == Place::Body && is_computation(op) {
            return Ok(());
        }
        if self.place != Place::Outside && self.place != Place::Graph && is_always_local(op) {
            return self.local(module, inst);
        }
        if let Some(section) = Section::of(op) {
            ensure!(self.place == Place::Outside, "{op} cannot be inside a function or graph");
            return self.global(module, inst, section);
        }
        match (op, self.place) {
            (op!(Line | NoLine), Place::Outside) => self.enter(op, self.section.max(Section::Globals)),
            (op!(Line | NoLine), _) => Ok(()),
            (op!(ExtInst | ExtInstWithForwardRefsKHR), _) => self.extended(module, inst),
            (op!(Variable | UntypedVariableKHR | Undef | PoisonKHR), Place::Outside) => {
                self.enter(op, Section::Globals)
            }
            (op!(Function | GraphARM), Place::Outside) => {
                let blocks = module.blocks.len()..module.blocks.len();
                module.functions.push(Function { start: inst.index, blocks, ..Function::default() });
                if op == Op::GraphARM {
                    self.place = Place::Graph;
                    return self.enter(op, Section::Graphs);
                }
                self.place = Place::Parameters;
                ensure!(self.section != Section::Graphs, "functions must come before graphs");
                self.enter(op, self.section.max(Section::Declarations))
            }
            (_, Place::Outside) => fail!("{op} must be inside a function"),
            (Op::GraphEndARM, Place::Graph) => self.move_to(Place::Outside),
            (op!(GraphInputARM | GraphSetOutputARM | CompositeExtract), Place::Graph) => Ok(()),
            (_, Place::Graph) => fail!("{op} cannot be inside a graph"),
            (op!(GraphARM | GraphInputARM | GraphSetOutputARM | GraphEndARM | Function), _) => {
                fail!("{op} cannot be inside a function")
            }
            _ => self.local(module, inst),
        }
    }

    fn move_to(&mut self, place: Place) -> Check {
        self.place = place;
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
        let (&[set, number, ..], place) = (inst.operands(), self.place) else { fail!("{op} is too short") };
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
                ensure!(place != Place::Outside, "this debug instruction must be inside a function");
                if import.non_semantic && matches!(place, Place::Phis) && !is_marker(Debug(number)) {
                    self.place = Place::Body;
                }
                return Ok(());
            }
            ensure!(
                self.section <= Section::Globals,
                "this debug instruction must come before the functions"
            );
            return self.enter(op, Section::Globals);
        }
        match place {
            Place::Graph => Ok(()),
            Place::Outside => {
                ensure!(import.non_semantic, "this extended instruction must be inside a function");
                ensure!(self.section >= Section::Globals, "{op} must come after its result type");
                Ok(())
            }
            _ => self.local(module, inst),
        }
    }

    #[inline]
    fn local(&mut self, module: &mut Module<'_>, inst: Inst<'_>) -> Check {
        let (op, place) = (inst.op(), self.place);
        let Some(function) = module.functions.last_mut() else { fail!("{op} must be inside a function") };
        match op {
            Op::FunctionParameter => {
                ensure!(place == Place::Parameters, "parameters must directly follow OpFunction")
            }
            op!(Label | FunctionEnd) if place.is_in_block() => {
                fail!("the block before this {op} has no terminator")
            }
            Op::FunctionEnd => {
                let is_late = place == Place::Parameters && self.section == Section::Definitions;
                ensure!(!is_late, "a function without a body must come before those that have one");
                self.place = Place::Outside;
            }
            Op::Label => {
                module.blocks.push((inst.index, inst.index));
                function.blocks.end += 1;
                self.section = Section::Definitions;
                self.place = if place == Place::Parameters { Place::Variables } else { Place::Phis };
            }
            _ if !place.is_in_block() => fail!("{op} must be inside a block"),
            op!(Variable | UntypedVariableKHR) => {
                ensure!(
                    place == Place::Variables,
                    "variables must come first in their function's first block"
                );
            }
            Op::Phi => ensure!(place == Place::Phis, "OpPhi must come first in a block other than the first"),
            _ if is_terminator(op) => {
                module.blocks[function.blocks.end - 1].1 = inst.index;
                self.place = Place::BetweenBlocks;
            }
            Op::FunctionCall => {
                function.callees.extend(inst.operands().first());
                self.place = Place::Body;
            }
            _ => self.place = Place::Body,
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

/// Whether a debug instruction only says where the code after it comes from.
fn is_marker(inst: ShaderDebugInfo) -> bool {
    use ShaderDebugInfo as Debug;
    matches!(inst, Debug::DebugScope | Debug::DebugNoScope | Debug::DebugLine | Debug::DebugNoLine)
}
