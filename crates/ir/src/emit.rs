//! Emits a [`Module`] as a binary.
//!
//! Loaded instructions keep their ids, and new ones are numbered from the old bound on. Everything is renumbered only
//! if that would exceed the limit on the id bound.

use spirel_core::binary::{Header, MAX_INSTRUCTION_WORDS, first_word};
use spirel_core::grammar::{Op, Results, ShaderDebugInfo};
use spirel_core::{Diagnostic, Result};

use crate::annotations::is_name;
use crate::{Arena, DebugLoc, DebugLocData, DebugLocKind, Function, Id, Module, Operand};

impl Module {
    /// The module's words, with an id bound of at most `max_id_bound`.
    pub fn emit(&self, max_id_bound: u32) -> Result<Vec<u32>> {
        let mut words = Emitter::new(self, false).module()?;
        if words[3] > max_id_bound || words[3] == u32::MAX {
            words = Emitter::new(self, true).module()?;
        }
        if words[3] > max_id_bound {
            return Err(Header::bound_exceeded(words[3], max_id_bound));
        }
        Ok(words)
    }
}

/// Which location instructions may stand before an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
enum LocInsts {
    All,
    /// Only `OpLine`: before phis and variables, and outside blocks.
    Lines,
    None,
}

struct Emitter<'a> {
    module: &'a Module,
    arena: &'a Arena,
    words: Vec<u32>,
    /// The number of each node, or 0 until it is first needed.
    numbers: Vec<u32>,
    next_number: u32,
    /// Sorted numbers that pinned nodes hold, which renumbering must step over.
    taken: Vec<u32>,
    /// The numbers of the current function's blocks.
    labels: Vec<u32>,
    in_force: DebugLocData,
    /// Each name and decoration that was found, with the number of its target.
    annotations: Vec<(Id, u32)>,
    too_long: Option<Op>,
}

impl<'a> Emitter<'a> {
    fn new(module: &'a Module, renumber: bool) -> Self {
        let arena = &module.arena;
        let mut numbers = module.numbers.clone();
        numbers.resize(arena.node_count(), 0);
        let mut taken = Vec::new();
        if renumber {
            for (number, index) in numbers.iter_mut().zip(0..) {
                if arena.is_pinned(Id(index)) { taken.push(*number) } else { *number = 0 }
            }
            taken.sort_unstable();
        }
        Emitter {
            module,
            arena,
            words: Vec::with_capacity(arena.pool.len() + 3 * arena.node_count()),
            numbers,
            next_number: if renumber { 1 } else { module.header.bound },
            taken,
            labels: Vec::new(),
            in_force: DebugLocData::default(),
            annotations: Vec::new(),
            too_long: None,
        }
    }

    fn module(mut self) -> Result<Vec<u32>> {
        let module = self.module;
        self.words.extend(module.header.words());
        module.preamble.iter().for_each(|&id| self.write(id));
        let annotations_at = self.words.len();
        self.arena.globals.iter().for_each(|&id| self.inst(id, LocInsts::Lines));
        module.functions.iter().for_each(|function| self.function(function));
        self.loaded_loc_insts(module.end);

        // Annotations come early in a module, but which of them survive is known only now.
        let code_end = self.words.len();
        self.annotation_sections();
        self.words[annotations_at..].rotate_left(code_end - annotations_at);

        let bound = self.next_number.max(self.taken.last().map_or(0, |last| last + 1));
        self.words[..Header::LEN].copy_from_slice(&Header { bound, ..module.header }.words());
        self.too_long.map_or(Ok(self.words), |op| {
            Err(Diagnostic::new(
                "too-large",
                format!("an {op} would have more than {MAX_INSTRUCTION_WORDS} words"),
            ))
        })
    }

    fn annotation_sections(&mut self) {
        let (module, arena) = (self.module, self.arena);
        let placeholders = (module.end.0 + 1..module.numbers.len() as u32).map(Id);
        for id in module.groups.iter().copied().chain(placeholders) {
            self.gather_annotations(id);
        }
        let mut annotations = std::mem::take(&mut self.annotations);
        annotations.extend(module.groups.iter().chain(&module.processes).map(|&id| (id, 0)));
        let rank = |id: Id| {
            if is_name(arena.op(id)) { 0 } else { 1 + u8::from(arena.op(id) != Op::ModuleProcessed) }
        };
        annotations.sort_by_cached_key(|&(annotation, _)| (rank(annotation), annotation));
        for (annotation, target) in annotations {
            if target == 0 {
                self.write(annotation);
            } else {
                let start = self.words.len();
                self.words.extend([0, target]);
                self.finish(annotation, start);
            }
        }
    }

    fn function(&mut self, function: &Function) {
        self.inst(function.id, LocInsts::Lines);
        function.params.iter().for_each(|&id| self.inst(id, LocInsts::Lines));
        self.verbatim(&function.verbatim);
        self.labels.clear();
        for block in &function.blocks {
            let number = if block.label.is_some() { self.number(block.label) } else { self.fresh_number() };
            self.labels.push(number);
        }
        for (index, block) in function.blocks.iter().enumerate() {
            // The older DebugInfo sets may stand before the label, and among the phis and variables.
            let (as_loaded, mut body) =
                (self.module.debug_locs_as_loaded, block.body.iter().copied().peekable());
            let locals = function.locals.iter().filter(|_| index == 0);
            for &id in [&block.label].into_iter().chain(locals).chain(&block.phis) {
                while let Some(earlier) = body.next_if(|&other| as_loaded && other < id) {
                    self.inst(earlier, LocInsts::Lines);
                }
                if id == block.label {
                    self.loaded_loc_insts(id);
                    self.gather_annotations(id);
                    self.words.extend([first_word(Op::Label, 2), self.labels[index]]);
                } else {
                    self.inst(id, LocInsts::Lines);
                }
            }
            body.for_each(|id| self.inst(id, LocInsts::All));
            if block.merge.is_some() {
                self.inst(block.merge, LocInsts::All);
            }
            self.inst(block.terminator, if block.merge.is_some() { LocInsts::None } else { LocInsts::All });
            self.in_force = DebugLocData::default();
        }
        self.loaded_loc_insts(function.end);
        self.words.push(first_word(Op::FunctionEnd, 1));
        function.trailer.iter().for_each(|&id| self.inst(id, LocInsts::None));
    }

    /// Nothing in such a function has moved, so its location instructions are right as they were loaded.
    fn verbatim(&mut self, insts: &[Id]) {
        for &id in insts {
            self.loc_insts_before(id);
            self.write(id);
            self.in_force = DebugLocData::default();
        }
    }

    #[inline]
    fn inst(&mut self, id: Id, allowed: LocInsts) {
        let debug_loc = self.arena.debug_loc(id);
        if self.module.debug_locs_as_loaded {
            self.loaded_loc_insts(id);
        } else if allowed != LocInsts::None
            && debug_loc != DebugLoc::ANY
            && self.arena.debug_loc_data(debug_loc) != self.in_force
        {
            self.move_to(self.arena.debug_loc_data(debug_loc), allowed);
        }
        self.write(id);
    }

    fn loaded_loc_insts(&mut self, id: Id) {
        if self.module.debug_locs_as_loaded {
            self.loc_insts_before(id);
        }
    }

    fn loc_insts_before(&mut self, id: Id) {
        if id <= self.module.end {
            let count =
                (1..id.0).rev().take_while(|&index| self.arena.as_loc_inst(Id(index)).is_some()).count();
            (id.0 - count as u32..id.0).for_each(|index| self.write(Id(index)));
        }
    }

    fn move_to(&mut self, position: DebugLocData, allowed: LocInsts) {
        for kind in DebugLocKind::ALL
            .into_iter()
            .filter(|&kind| allowed == LocInsts::All || kind == DebugLocKind::Line)
        {
            let (old, new) = (self.in_force[kind as usize], position[kind as usize]);
            self.in_force[kind as usize] = new;
            if self.same_loc_inst(old, new) {
                continue;
            } else if new.is_some() {
                self.write(new);
                // A location instruction may be written again, and then needs another result id.
                self.numbers[new.index()] = 0;
            } else if kind == DebugLocKind::Line {
                self.words.push(first_word(Op::NoLine, 1));
            } else {
                let end = if kind == DebugLocKind::Scope {
                    ShaderDebugInfo::DebugNoScope
                } else {
                    ShaderDebugInfo::DebugNoLine
                };
                let (ty, set) = (self.number(self.arena.ty(old)), self.number(self.arena.arg(old, 0)));
                let result = self.fresh_number();
                self.words.extend([first_word(Op::ExtInst, 5), ty, result, set, end.0]);
            }
        }
    }

    fn same_loc_inst(&self, a: Id, b: Id) -> bool {
        a == b || self.arena.operands(a) == self.arena.operands(b)
    }

    #[inline]
    fn write(&mut self, id: Id) {
        let (start, results) = (self.words.len(), self.arena.op(id).results());
        self.words.push(0);
        if results == Results::Typed {
            let ty = self.number(self.arena.ty(id));
            self.words.push(ty);
        }
        if results != Results::None {
            let number = self.number(id);
            self.words.push(number);
            self.gather_annotations(id);
        }
        self.finish(id, start);
    }

    /// Writes the operands of `id`, and fills in the first word, at `start`.
    #[inline]
    fn finish(&mut self, id: Id, start: usize) {
        for &operand in self.arena.operands(id) {
            let word = match operand {
                Operand::Id(arg) => self.number(self.arena.resolve(arg)),
                Operand::Block(block) => self.labels[block.index()],
                Operand::Literal(word) => word,
            };
            self.words.push(word);
        }
        let (op, len) = (self.arena.op(id), self.words.len() - start);
        if len > MAX_INSTRUCTION_WORDS {
            self.too_long = Some(op);
        }
        self.words[start] = first_word(op, len);
    }

    #[inline]
    fn gather_annotations(&mut self, id: Id) {
        for annotation in self.arena.annotations(id) {
            let target = self.number(id);
            self.annotations.push((annotation, target));
        }
    }

    #[inline]
    fn number(&mut self, id: Id) -> u32 {
        if self.numbers[id.index()] == 0 {
            self.numbers[id.index()] = self.fresh_number();
        }
        self.numbers[id.index()]
    }

    fn fresh_number(&mut self) -> u32 {
        while self.taken.binary_search(&self.next_number).is_ok() {
            self.next_number += 1;
        }
        let number = self.next_number;
        self.next_number = number.saturating_add(1);
        number
    }
}
