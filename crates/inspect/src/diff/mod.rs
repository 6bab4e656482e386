//! Compares two modules by structure, so that numbering and the order of declarations make no difference.
//!
//! `side` reads each module, and `pairing` decides which instruction of one is which of the other. This file
//! then gives the second module the ids of the first, and has `align` compare lines of text. So a poor pairing makes
//! the output longer, and never hides a difference.

mod align;
mod pairing;
mod side;

use std::ops::Range;

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::binary::{Binary, Header, Inst, encode_string, first_word};
use spirel_core::grammar::Op;
use spirel_core::section::Section;
use spirel_core::text::{DisassembleOptions, disassemble, escaped, quoter_with};

use self::align::{Stretch, align};
use self::pairing::Pairing;
use self::side::Side;

/// How to compare. Each field but the last is the `spirv-diff` flag of the same name.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Colour the lines that differ, with ANSI escape sequences.
    pub color: bool,
    /// Do not align the opcodes.
    pub no_indent: bool,
    /// Leave out the comments that show the header.
    pub no_header: bool,
    /// First list each id of the first module with its partner.
    pub with_id_map: bool,
    /// Do not pair variables by their descriptor sets and bindings.
    pub ignore_set_binding: bool,
    /// Do not pair variables by their locations.
    pub ignore_location: bool,
    /// Call ids by the names that the disassembly of the first module has, and not by their numbers.
    pub friendly_names: bool,
}

/// Checks that a module can be compared.
pub fn check(binary: &Binary<'_>) -> Result<()> {
    crate::check_decodable(binary)
}

/// The text of `old`, with `-` before each line that `new` lacks, and `+` before each that it adds.
pub fn diff(old: &Binary<'_>, new: &Binary<'_>, options: &Options) -> Result<String> {
    check(old).and(check(new))?;
    let sides = [Side::new(old), Side::new(new)];
    let pairing = Pairing::of(&sides, options);
    let (raw_id, no_indent) = (!options.friendly_names, options.no_indent);
    let style = DisassembleOptions { raw_id, no_indent, ..DisassembleOptions::default() };
    let ours: Vec<_> = old.insts().map(quoter_with(old, &style)).collect();
    let mut words = renumbered(&sides, &pairing);
    if options.friendly_names {
        name_as_in(&mut words, old, &ours);
    }
    let renumbered = Binary::parse_with_max_id_bound(&words, u32::MAX)?;
    let added = renumbered.insts().len() - new.insts().len();
    let lines = [ours, renumbered.insts().skip(added).map(quoter_with(&renumbered, &style)).collect()];

    let mut out = Output { text: String::new(), color: options.color };
    if options.with_id_map {
        out.id_map(&sides, &pairing);
    }
    if !options.no_header {
        let bound = old.header().bound;
        let [ours, theirs] = [old.header(), Header { bound, ..new.header() }].map(header_lines);
        out.sequences(&ours?, &theirs?);
    }
    for section in sides[0].sections().chain(sides[1].sections()).collect::<std::collections::BTreeSet<_>>() {
        match section {
            Section::Definitions => out.functions(&sides, &pairing, &lines),
            Section::Graphs => {
                let [ours, theirs] = [0, 1]
                    .map(|at| sides[at].members(section).map(|index| &lines[at][index]).collect::<Vec<_>>());
                out.sequences(&ours, &theirs);
            }
            _ => out.declarations(section, &sides, &pairing, &lines),
        }
    }
    Ok(out.text)
}

fn header_lines(header: Header) -> Result<Vec<String>> {
    let words = header.words();
    let text =
        disassemble(&Binary::parse_with_max_id_bound(&words, u32::MAX)?, &DisassembleOptions::default())?;
    Ok(text.lines().map(str::to_owned).collect())
}

/// The words of the second module, with the ids of the first and new ones after those.
fn renumbered([old, new]: &[Side<'_>; 2], pairing: &Pairing) -> Vec<u32> {
    let (mut words, mut fresh) = (new.binary.words().to_vec(), FxHashMap::default());
    let first_fresh = old.binary.header().bound;
    for inst in new.binary.insts() {
        let _ = new.binary.id_positions(inst, |at| {
            let partner = new.index_of(inst.words[at]).and_then(|index| pairing.partner(1, index));
            let next = first_fresh.saturating_add(fresh.len() as u32);
            let id = partner.and_then(|index| old.inst(index).result());
            words[inst.offset as usize + at] =
                id.unwrap_or_else(|| *fresh.entry(inst.words[at]).or_insert(next));
        });
    }
    words
}

/// Starts the renumbered module with an `OpName` for each id that `lines`, those of `old`, define. The disassembler takes
/// an id's first name, and gives no name twice, so a new id cannot be taken for an old one.
fn name_as_in(words: &mut Vec<u32>, old: &Binary<'_>, lines: &[String]) {
    let instruction = |(inst, line): (Inst<'_>, &String)| {
        let (name, _) = line.trim_start().strip_prefix('%')?.split_once(' ')?;
        let operands: Vec<u32> = [inst.result()?].into_iter().chain(encode_string(name.as_bytes())).collect();
        let count = u16::try_from(1 + operands.len()).ok()?;
        Some([first_word(Op::Name, count.into())].into_iter().chain(operands))
    };
    let header = old.header().words().len();
    words.splice(header..header, old.insts().zip(lines).filter_map(instruction).flatten());
}

struct Output {
    text: String,
    color: bool,
}

impl Output {
    fn line(&mut self, sign: char, line: &str) {
        let style = match sign {
            '-' if self.color => anstyle::AnsiColor::Red.on_default(),
            '+' if self.color => anstyle::AnsiColor::Green.on_default(),
            _ => anstyle::Style::new(),
        };
        // A string may hold line breaks.
        line.split('\n')
            .for_each(|part| self.text += &format!("{style}{sign}{}{style:#}\n", escaped(part, &['\t'])));
    }

    fn id_map(&mut self, [old, new]: &[Side<'_>; 2], pairing: &Pairing) {
        self.text += "; first -> second\n";
        for inst in old.binary.insts() {
            let partner = pairing.partner(0, inst.index as usize).and_then(|index| new.inst(index).result());
            if let Some((ours, theirs)) = inst.result().zip(partner) {
                self.text += &format!("; {ours:>5} -> {theirs:>6} {}\n", inst.op());
            }
        }
    }

    fn sequences<T: AsRef<str> + Ord + std::hash::Hash>(&mut self, old: &[T], new: &[T]) {
        for Stretch { is_equal, old: ours, new: theirs } in align(old, new) {
            old[ours].iter().for_each(|line| self.line(if is_equal { ' ' } else { '-' }, line.as_ref()));
            new[theirs].iter().filter(|_| !is_equal).for_each(|line| self.line('+', line.as_ref()));
        }
    }

    /// Compares the declarations, whose order means nothing. A changed one follows its partner, and new ones come
    /// last.
    fn declarations(
        &mut self,
        section: Section,
        [old, new]: &[Side<'_>; 2],
        pairing: &Pairing,
        lines: &[Vec<String>; 2],
    ) {
        let mut unshown = FxHashMap::<&str, usize>::default();
        new.members(section).for_each(|index| *unshown.entry(&lines[1][index]).or_default() += 1);
        let mut take =
            |line: &str| unshown.get_mut(line).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
        for index in old.members(section) {
            if take(&lines[0][index]) {
                self.line(' ', &lines[0][index]);
                continue;
            }
            self.line('-', &lines[0][index]);
            if let Some(changed) = pairing.partner(0, index).filter(|&other| take(&lines[1][other])) {
                self.line('+', &lines[1][changed]);
            }
        }
        new.members(section)
            .filter(|&index| take(&lines[1][index]))
            .for_each(|index| self.line('+', &lines[1][index]));
    }

    fn functions(&mut self, [old, new]: &[Side<'_>; 2], pairing: &Pairing, lines: &[Vec<String>; 2]) {
        for ours in &old.functions {
            let theirs =
                pairing.partner(0, ours.start).map(|start| new.function_at(start)).unwrap_or_default();
            self.sequences(&lines[0][ours.clone()], &lines[1][theirs]);
        }
        let is_new = |function: &&Range<usize>| pairing.partner(1, function.start).is_none();
        new.functions.iter().filter(is_new).for_each(|theirs| self.sequences(&[], &lines[1][theirs.clone()]));
    }
}
