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

/// The result ids of the output.
struct Numbers {
    /// The number of each node, or 0 until it is first needed.
    of_nodes: Vec<u32>,
    next: u32,
    /// Sorted numbers that pinned nodes hold, which renumbering must step over.
    taken: Vec<u32>,
}

impl Numbers {
    fn new(module: &Module, renumber: bool) -> Numbers {
        let arena = &module.arena;
        let (mut of_nodes, mut taken) = (vec![0; arena.node_count()], Vec::new());
        of_nodes[..module.numbers.len()].copy_from_slice(&module.numbers);
        if renumber {
            for (number, index) in of_nodes.iter_mut().zip(0..) {
                if arena.is_pinned(Id(index)) { taken.push(*number) } else { *number = 0 }
            }
            taken.sort_unstable();
        }
        Numbers { of_nodes, next: if renumber { 1 } else { module.header.bound }, taken }
    }

    #[inline(always)]
    fn of(&mut self, id: Id) -> u32 {
        match self.of_nodes[id.index()] {
            0 => self.assign(id),
            number => number,
        }
    }

    fn assign(&mut self, id: Id) -> u32 {
        let number = self.fresh();
        self.of_nodes[id.index()] = number;
        number
    }

    #[inline]
    fn fresh(&mut self) -> u32 {
        while !self.taken.is_empty() && self.taken.binary_search(&self.next).is_ok() {
            self.next += 1;
        }
        let number = self.next;
        self.next = number.saturating_add(1);
        number
    }

    fn bound(&self) -> u32 {
        self.next.max(self.taken.last().map_or(0, |last| last + 1))
    }
}

struct Emitter<'a> {
    module: &'a Module,
    arena: &'a Arena,
    words: Vec<u32>,
    numbers: Numbers,
    /// The numbers of the current function's blocks.
    labels: Vec<u32>,
    in_force: DebugLocData,
    /// A location that is known to be in force, or [`DebugLoc::ANY`].
    known_loc: DebugLoc,
    /// Each name and decoration that was found, with the number of its target.
    annotations: Vec<(Id, u32)>,
    too_long: Option<Op>,
}

impl<'a> Emitter<'a> {
    fn new(module: &'a Module, renumber: bool) -> Self {
        let arena = &module.arena;
        Emitter {
            module,
            arena,
            words: Vec::with_capacity(arena.pool.len() + 3 * arena.node_count()),
            numbers: Numbers::new(module, renumber),
            labels: Vec::new(),
            in_force: DebugLocData::default(),
            known_loc: DebugLoc::ANY,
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

        let bound = self.numbers.bound();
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
            let number =
                if block.label.is_some() { self.numbers.of(block.label) } else { self.numbers.fresh() };
            self.labels.push(number);
        }
        for (index, block) in function.blocks.iter().enumerate() {
            // The older DebugInfo sets may stand before the label, and among the phis and variables.
            let mut body = &block.body[..];
            self.debug_insts_before(block.label, &mut body);
            self.loaded_loc_insts(block.label);
            self.gather_annotations(block.label);
            self.words.extend([first_word(Op::Label, 2), self.labels[index]]);
            for list in [if index == 0 { &function.locals[..] } else { &[] }, &block.phis] {
                for &id in list {
                    self.debug_insts_before(id, &mut body);
                    self.inst(id, LocInsts::Lines);
                }
            }
            body.iter().for_each(|&id| self.inst(id, LocInsts::All));
            if block.merge.is_some() {
                self.inst(block.merge, LocInsts::All);
            }
            self.inst(block.terminator, if block.merge.is_some() { LocInsts::None } else { LocInsts::All });
            self.end_locations();
        }
        self.loaded_loc_insts(function.end);
        self.words.push(first_word(Op::FunctionEnd, 1));
        function.trailer.iter().for_each(|&id| self.inst(id, LocInsts::None));
    }

    /// Writes the start of `body`, as far as it came before `id` in a module that has not been edited.
    #[inline]
    fn debug_insts_before(&mut self, id: Id, body: &mut &[Id]) {
        if self.module.debug_locs_as_loaded {
            let earlier = body.split_off(..body.iter().take_while(|&&other| other < id).count());
            earlier.unwrap_or_default().iter().for_each(|&other| self.inst(other, LocInsts::Lines));
        }
    }

    /// Nothing in such a function has moved, so its location instructions are right as they were loaded.
    fn verbatim(&mut self, insts: &[Id]) {
        for &id in insts {
            self.loc_insts_before(id);
            self.write(id);
            self.end_locations();
        }
    }

    #[inline(always)]
    fn inst(&mut self, id: Id, allowed: LocInsts) {
        let debug_loc = self.arena.debug_loc(id);
        if self.module.debug_locs_as_loaded {
            self.loc_insts_before(id);
        } else if debug_loc != self.known_loc && debug_loc != DebugLoc::ANY && allowed != LocInsts::None {
            self.move_to(self.arena.debug_loc_data(debug_loc), allowed);
            let is_there = self.arena.debug_loc_data(debug_loc) == self.in_force;
            self.known_loc = if is_there { debug_loc } else { DebugLoc::ANY };
        }
        self.write(id);
    }

    fn end_locations(&mut self) {
        (self.in_force, self.known_loc) = (DebugLocData::default(), DebugLoc::NOWHERE);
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
                self.numbers.of_nodes[new.index()] = 0;
            } else if kind == DebugLocKind::Line {
                self.words.push(first_word(Op::NoLine, 1));
            } else {
                let end = if kind == DebugLocKind::Scope {
                    ShaderDebugInfo::DebugNoScope
                } else {
                    ShaderDebugInfo::DebugNoLine
                };
                let (ty, set) =
                    (self.numbers.of(self.arena.ty(old)), self.numbers.of(self.arena.arg(old, 0)));
                let result = self.numbers.fresh();
                self.words.extend([first_word(Op::ExtInst, 5), ty, result, set, end.0]);
            }
        }
    }

    fn same_loc_inst(&self, a: Id, b: Id) -> bool {
        a == b || self.arena.operands(a) == self.arena.operands(b)
    }

    fn write(&mut self, id: Id) {
        let (start, node) = (self.words.len(), &self.arena.nodes[id.index()]);
        match node.op.results() {
            Results::None => self.words.push(0),
            Results::Untyped => self.words.extend([0, self.numbers.of(id)]),
            Results::Typed => self.words.extend([0, self.numbers.of(node.ty), self.numbers.of(id)]),
        }
        if self.words.len() > start + 1 {
            self.gather_annotations(id);
        }
        self.finish(id, start);
    }

    /// Writes the operands of `id`, and fills in the first word, at `start`.
    #[inline(always)]
    fn finish(&mut self, id: Id, start: usize) {
        let Emitter { arena, words, numbers, labels, .. } = self;
        words.extend(arena.operands(id).iter().map(|&operand| match operand {
            Operand::Id(arg) => numbers.of(arena.resolve(arg)),
            Operand::Block(block) => labels[block.index()],
            Operand::Literal(word) => word,
        }));
        let (op, len) = (arena.op(id), words.len() - start);
        words[start] = first_word(op, len);
        if len > MAX_INSTRUCTION_WORDS {
            self.too_long = Some(op);
        }
    }

    #[inline(always)]
    fn gather_annotations(&mut self, id: Id) {
        for annotation in self.arena.annotations(id) {
            self.annotations.push((annotation, self.numbers.of(id)));
        }
    }
}
