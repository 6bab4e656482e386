//! The comments in a disassembly: the header, section headings and trailing comments.

use super::{Color, Printer};
use crate::binary::{Binary, Inst};
use crate::grammar::{Class, Op, Results, generator_name};
use crate::text::literal::{write_decimal, write_hex};

const MIN_COLUMN: usize = 50;

/// One long line pushes the trailing comments after it no further than this column.
const MAX_INHERITED_COLUMN: usize = 256;

/// What comments need to remember from line to line.
#[derive(Default)]
pub(super) struct Comments {
    /// Each `OpDecorate` as its target and its index, sorted.
    decorations: Vec<(u32, u32)>,
    /// Which of the sections that appear once have had their heading.
    headed: [bool; 3],
    /// The column of the previous line's trailing comment. Over consecutive commented lines it only grows.
    column: usize,
}

impl Comments {
    pub fn with_decorations(binary: &Binary<'_>) -> Self {
        let decorates = binary.insts().filter(|inst| inst.op() == Op::Decorate);
        let mut decorations: Vec<(u32, u32)> =
            decorates.filter_map(|inst| Some((*inst.operands().first()?, inst.index))).collect();
        decorations.sort_unstable();
        Comments { decorations, ..Comments::default() }
    }
}

impl<'a> Printer<'a, '_> {
    pub(super) fn header(&mut self) {
        let header = self.binary.header();
        let (tool, tool_version) = ((header.generator >> 16) as u16, header.generator as u16);
        let tool = generator_name(tool).map_or_else(|| format!("Unknown({tool})"), String::from);
        self.text(&format!(
            "; SPIR-V\n; Version: {}\n; Generator: {tool}; {tool_version}\n; Bound: {}\n; Schema: {}\n",
            header.version, header.bound, header.schema
        ));
    }

    /// Writes a heading if `inst` opens a section.
    pub(super) fn heading(&mut self, inst: Inst<'a>) {
        let op = inst.op();
        let (section, title) = match op.class() {
            _ if op == Op::Function => (None, "; Function "),
            Some(Class::Debug) => (Some(0), "; Debug Information"),
            Some(Class::Annotation) if op != Op::DecorationGroup => (Some(1), "; Annotations"),
            _ if opens_types(op) => (Some(2), "; Types, variables and constants"),
            _ => return,
        };
        if section.is_some_and(|section| std::mem::replace(&mut self.comments.headed[section], true)) {
            return;
        }
        self.text(if section.is_none() && self.options.nested_indent { "\n\n" } else { "\n" });
        self.spaces(self.margin);
        self.text(title);
        if let (None, Some(function)) = (section, inst.result()) {
            self.names.write(&mut self.out, function);
        }
        self.out.push(b'\n');
    }

    /// Ends the line of `inst`, which is `width` wide so far, with its offset, id and decorations.
    pub(super) fn trailing_comment(&mut self, inst: Inst<'a>, width: usize) {
        let column = (width + 2).max(self.comments.column).max(MIN_COLUMN).next_multiple_of(4);
        let mut any = false;
        let mut separate = |this: &mut Self| {
            if std::mem::replace(&mut any, true) {
                this.out.push(b',');
            } else {
                this.spaces(column - width);
                this.out.push(b';');
            }
        };
        if self.options.offsets {
            separate(self);
            self.out.push(b' ');
            self.color(Color::Grey);
            self.text("0x");
            let offset = u64::from(inst.offset) * 4;
            write_hex(&mut self.out, offset, (offset.ilog2() / 4 + 1).max(8));
            self.color(Color::Reset);
        }
        if let (true, Op::Name, &[target, ..]) = (self.options.comment, inst.op(), inst.operands()) {
            separate(self);
            self.text(" id %");
            write_decimal(&mut self.out, target);
        }
        if let Some(id) = inst.result().filter(|&id| self.binary.definition_index(id) == Some(inst.index)) {
            let position = |key| self.comments.decorations.partition_point(|&other| other < key);
            for at in position((id, 0))..position((id, inst.index)) {
                let decorate = self.binary.inst(self.comments.decorations[at].1);
                if self.binary.walk(decorate, |_| {}).is_ok() {
                    separate(self);
                    let start = self.out.len();
                    let _ = self.operands(decorate, 1);
                    // A line break in a string would end the comment.
                    self.out[start..].iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
                }
            }
        }
        self.comments.column = if any { column.min(MAX_INHERITED_COLUMN) } else { 0 };
    }
}

/// Whether `spirv-dis` writes the heading of the types section at this opcode.
fn opens_types(op: Op) -> bool {
    match op {
        Op::TypeNodePayloadArrayAMDX | Op::TypeTaskSequenceALTERA => true,
        Op::TypeBufferSurfaceINTEL => false,
        _ => op.class() == Some(Class::TypeDeclaration) && op.results() != Results::None,
    }
}
