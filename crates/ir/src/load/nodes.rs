//! Creates a node for each instruction, with its ids translated and its debug location recorded.

use rustc_hash::FxHashMap;
use spirel_core::binary::{Binary, IdOperands, Inst};
use spirel_core::effects::is_terminator;
use spirel_core::grammar::{Category, Op, Results};
use spirel_core::{Diagnostic, Result};

use crate::arena::State;
use crate::{Arena, DebugLoc, DebugLocData, Id, Module, Operand};

struct Reader<'a, 'b> {
    binary: &'b Binary<'a>,
    /// The ids that no decoded instruction defines, in order of their first use. Their nodes follow `end`.
    undefined: Vec<(u32, Inst<'a>)>,
    placeholders: FxHashMap<u32, Id>,
    end: Id,
}

impl<'a> Reader<'a, '_> {
    /// `user` is the position of the instruction that names the id.
    #[inline(always)]
    fn node_of(&mut self, number: u32, user: u32) -> Id {
        match self.binary.definition_index(number) {
            Some(index) => Id(index + 1),
            None => self.placeholder(number, user),
        }
    }

    #[cold]
    fn placeholder(&mut self, number: u32, user: u32) -> Id {
        *self.placeholders.entry(number).or_insert_with(|| {
            self.undefined.push((number, self.binary.inst(user)));
            Id(self.end.0 + self.undefined.len() as u32)
        })
    }

    #[inline]
    fn check_result(&self, number: u32, inst: Inst<'a>) -> Result<u32> {
        let bound = self.binary.header().bound;
        let error = if number == 0 || number >= bound {
            Diagnostic::new(
                "id-out-of-bounds",
                format!("the id %{number} is not between 1 and the bound {bound}"),
            )
        } else if self.binary.definition_index(number) != Some(inst.index) {
            Diagnostic::new("id-redefined", format!("the id %{number} is defined twice"))
        } else {
            return Ok(number);
        };
        Err(error.at(inst.location()))
    }
}

pub(super) fn read(binary: &Binary<'_>, id_operands: Option<&IdOperands>) -> Result<Module> {
    let count = binary.insts().len();
    let end = Id(count as u32 + 1);
    let mut reader = Reader { binary, undefined: Vec::new(), placeholders: FxHashMap::default(), end };
    // Passes add nodes. Room that is never touched costs nothing, and saves copying when they do.
    let mut arena = Arena::with_capacity(4 * count, 4 * binary.words().len());
    let mut numbers = Vec::with_capacity(count + 2);
    numbers.push(0);
    let (mut undecoded, mut raw_words) = (Vec::new(), Vec::new());
    let (mut position, mut debug_loc) = (DebugLocData::default(), Some(DebugLoc::NOWHERE));

    for inst in binary.insts() {
        let (op, start, user) = (inst.op(), arena.pool.len(), inst.index);
        let (ty, result, words) = match (op.results(), inst.words) {
            (Results::Typed, [_, ty, result, words @ ..]) => {
                (reader.node_of(*ty, user), Some(*result), words)
            }
            (Results::Untyped, [_, result, words @ ..]) => (Id::NONE, Some(*result), words),
            (_, words) => (Id::NONE, None, &words[1..]),
        };
        numbers.push(match result {
            Some(number) if id_operands.is_none() => reader.check_result(number, inst)?,
            _ => result.unwrap_or(0),
        });
        // Every word starts as a literal, and the ids are then translated in place.
        arena.pool.extend(words.iter().map(|&word| Operand::Literal(word)));
        let operands = &mut arena.pool[start..];
        let mut translate = |operand: &mut Operand| *operand = reader.node_of(operand.bits(), user).into();
        match (op.plain_ids(words.len()), id_operands) {
            (Some(ids), _) => operands[..ids].iter_mut().for_each(translate),
            (None, Some(ids)) => {
                let first = inst.offset as usize + inst.words.len() - words.len();
                ids.for_each(first, words.len(), |at| translate(&mut operands[at]));
            }
            (None, None) => {
                let mut at = 0;
                let walked = binary.walk(inst, |found| {
                    if found.kind.category() == Category::Id {
                        translate(&mut operands[at]);
                    }
                    at += found.words.len();
                });
                if let Err(fault) = walked {
                    if !fault.is_unknown() {
                        return Err(fault.diagnose(inst));
                    }
                    raw_words.extend_from_slice(&words[at..]);
                    undecoded.push(Id(inst.index + 1));
                }
            }
        }

        let id = arena.finish_node(op, ty, start, debug_loc.unwrap_or_default());
        // Only other instructions have to do with debug locations and imports.
        if debug_loc.is_some() && (arena.effect(id).may_merge() || matches!(op, Op::Load | Op::Store)) {
            continue;
        }
        if let Some((kind, loc_inst)) = arena.as_loc_inst(id) {
            arena.set_debug_loc(id, DebugLoc::ANY);
            position[kind as usize] = loc_inst;
            debug_loc = None;
            continue;
        }
        let current = *debug_loc.get_or_insert_with(|| arena.add_debug_loc(position));
        arena.set_debug_loc(id, current);
        if is_terminator(op) {
            (position, debug_loc) = (DebugLocData::default(), Some(DebugLoc::NOWHERE));
        } else if op == Op::ExtInstImport
            && let Some(import) = binary.import(inst.words[1])
        {
            arena.imports.push((id, import));
        }
    }
    arena.create(Op::Nop, Id::NONE, &[]);
    numbers.push(0);

    raw_words.sort_unstable();
    for &(number, user) in &reader.undefined {
        if number == 0 || number >= binary.header().bound || raw_words.binary_search(&number).is_err() {
            let message = format!("{} uses the id %{number}, which nothing defines", user.op());
            return Err(Diagnostic::new("id-undefined", message).at(user.location()));
        }
        let placeholder = arena.create(Op::Nop, Id::NONE, &[]);
        arena.nodes[placeholder.index()].state |= State::PINNED;
        numbers.push(number);
    }
    for index in raw_words.iter().filter_map(|&word| binary.definition_index(word)) {
        arena.nodes[index as usize + 1].state |= State::PINNED;
    }

    Ok(Module {
        header: binary.header(),
        arena,
        preamble: Vec::new(),
        processes: Vec::new(),
        groups: Vec::new(),
        functions: Vec::new(),
        undecoded,
        debug_locs_as_loaded: true,
        numbers,
        end,
    })
}
