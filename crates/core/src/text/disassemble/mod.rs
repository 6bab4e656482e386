//! The disassembler.
//!
//! This file lays out the lines. `names` chooses what to call each id, `blocks` orders and nests a
//! function, and `operands` and `comments` fill in the rest. All append to one buffer of bytes.

mod blocks;
mod comments;
mod names;
mod operands;

use std::sync::LazyLock;

use self::blocks::Blocks;
use self::comments::Comments;
use self::names::Names;
use super::literal::write_decimal;
use crate::Result;
use crate::binary::{Binary, DecodeError, Inst};
use crate::grammar::Op;

/// The column at which opcodes start.
const MARGIN: usize = 15;

/// Blocks nest no deeper, so that the text stays proportional to the module. This is two steps for each
/// of the 1023 levels of constructs that SPIR-V allows.
const MAX_DEPTH: u32 = 2048;

/// How to disassemble. Each field is the `spirv-dis` flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct DisassembleOptions {
    /// Show every id as its number.
    pub raw_id: bool,
    /// Leave out the comments that show the header.
    pub no_header: bool,
    /// Do not align the opcodes.
    pub no_indent: bool,
    /// Colour the text with ANSI escape sequences.
    pub color: bool,
    /// Indent blocks by their nesting in structured control flow.
    pub nested_indent: bool,
    /// Show blocks in the order of structured control flow.
    pub reorder_blocks: bool,
    /// Add a comment with each instruction's offset in bytes.
    pub offsets: bool,
    /// Add section headings, and a comment with each definition's decorations.
    pub comment: bool,
    /// Show an instruction that is newer than the grammar as `OpUnknown`, instead of failing.
    pub handle_unknown_opcodes: bool,
}

/// Disassembles a module. Bytes of its strings that are not UTF-8 become U+FFFD.
pub fn disassemble(binary: &Binary<'_>, options: &DisassembleOptions) -> Result<String> {
    let text = String::from_utf8(disassemble_bytes(binary, options)?);
    Ok(text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// Like [`disassemble`], but leaves every byte of a string as it is.
pub fn disassemble_bytes(binary: &Binary<'_>, options: &DisassembleOptions) -> Result<Vec<u8>> {
    let mut printer = Printer::new(binary, options);
    printer.out.reserve(binary.words().len() * 16);
    printer.module()?;
    Ok(printer.out)
}

/// Gives a function that shows one instruction of `binary`, for a message. A malformed one is its opcode.
pub fn quoter<'a>(binary: &Binary<'a>) -> impl FnMut(Inst<'a>) -> String {
    static OPTIONS: LazyLock<DisassembleOptions> = LazyLock::new(|| DisassembleOptions {
        no_indent: true,
        handle_unknown_opcodes: true,
        ..DisassembleOptions::default()
    });
    quoter_with(binary, &OPTIONS)
}

/// Like [`quoter`], with other options. Only the options that concern a single line count.
pub fn quoter_with<'a, 'b>(
    binary: &'b Binary<'a>,
    options: &'b DisassembleOptions,
) -> impl FnMut(Inst<'a>) -> String {
    let mut printer = Printer::new(binary, options);
    move |inst| {
        printer.out.clear();
        match printer.line(inst, 0) {
            // Bytes that are not UTF-8 are escaped, so that different strings do not look alike.
            Ok(()) => printer.out.trim_ascii_end().utf8_chunks().fold(String::new(), |text, chunk| {
                text + chunk.valid() + &chunk.invalid().escape_ascii().to_string()
            }),
            Err(_) => inst.op().to_string(),
        }
    }
}

#[derive(Clone, Copy)]
enum Color {
    Reset,
    Grey,
    Red,
    Green,
    Yellow,
    Blue,
}

struct Printer<'a, 'b> {
    binary: &'b Binary<'a>,
    options: &'b DisassembleOptions,
    names: Names,
    comments: Comments,
    margin: usize,
    out: Vec<u8>,
    /// How many bytes of the current line are escape sequences, which take no room.
    escapes: usize,
}

impl<'a, 'b> Printer<'a, 'b> {
    fn new(binary: &'b Binary<'a>, options: &'b DisassembleOptions) -> Self {
        Printer {
            binary,
            options,
            names: if options.raw_id { Names::raw() } else { Names::friendly(binary) },
            comments: if options.comment { Comments::with_decorations(binary) } else { Comments::default() },
            margin: if options.no_indent { 0 } else { MARGIN },
            out: Vec::new(),
            escapes: 0,
        }
    }

    fn module(&mut self) -> Result<()> {
        let &DisassembleOptions { no_header, nested_indent, reorder_blocks, .. } = self.options;
        if !no_header {
            self.header();
        }
        let mut blocks = Blocks::default();
        let mut index = 0;
        while (index as usize) < self.binary.insts().len() {
            let inst = self.binary.inst(index);
            if inst.op() != Op::Label || !(nested_indent || reorder_blocks) {
                self.line(inst, 0)?;
                index += 1;
                continue;
            }
            index = blocks.read(self.binary, index);
            for block in blocks.iter(reorder_blocks) {
                let depth = block.depth.unwrap_or(0).min(MAX_DEPTH) as usize;
                self.out.extend(nested_indent.then_some(b'\n'));
                for index in block.insts.clone() {
                    let steps = depth + usize::from(index != block.insts.start);
                    self.line(self.binary.inst(index), if nested_indent { 2 * steps } else { 0 })?;
                }
            }
        }
        Ok(())
    }

    fn line(&mut self, inst: Inst<'a>, nesting: usize) -> Result<()> {
        if self.options.comment {
            self.heading(inst);
        }
        let start = self.out.len();
        self.escapes = 0;
        match self.instruction(inst, nesting) {
            Ok(()) if self.options.comment || self.options.offsets => {
                self.trailing_comment(inst, self.out.len() - start - self.escapes);
            }
            Ok(()) => {}
            Err(fault) if fault.is_unknown() && self.options.handle_unknown_opcodes => {
                self.out.truncate(start);
                self.unknown_instruction(inst);
            }
            Err(fault) if fault.is_unknown() => {
                return Err(fault.diagnose(inst).with_help("--handle-unknown-opcodes shows it as OpUnknown"));
            }
            Err(fault) => return Err(fault.diagnose(inst)),
        }
        self.out.push(b'\n');
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, inst: Inst<'a>, nesting: usize) -> Result<(), DecodeError> {
        let entry = inst.op().entry().ok_or(DecodeError::UnknownOpcode(inst.op()))?;
        if let Some(id) = inst.result() {
            self.color(Color::Blue);
            let mut buffer = itoa::Buffer::new();
            let name = self.names.get(id, &mut buffer);
            self.out.resize(self.out.len() + self.margin.saturating_sub(name.len() + "% = ".len()), b' ');
            self.out.push(b'%');
            self.out.extend_from_slice(name);
            self.color(Color::Reset);
            self.text(" = ");
        } else {
            self.spaces(self.margin);
        }
        self.spaces(nesting);
        self.text("Op");
        self.text(entry.name());
        if let Some(ty) = inst.result_type() {
            self.id(ty);
        }
        self.operands(inst, 0)
    }

    #[cold]
    fn unknown_instruction(&mut self, inst: Inst<'a>) {
        self.spaces(self.margin);
        self.text("OpUnknown(");
        write_decimal(&mut self.out, inst.op().0);
        self.text(", ");
        write_decimal(&mut self.out, inst.words.len());
        self.out.push(b')');
        for &word in &inst.words[1..] {
            self.out.push(b' ');
            write_decimal(&mut self.out, word);
        }
        self.text("  ; note: ID bound may be incorrect after reassembly");
    }

    #[inline]
    fn text(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn spaces(&mut self, count: usize) {
        self.out.resize(self.out.len() + count, b' ');
    }

    #[inline]
    fn color(&mut self, color: Color) {
        if self.options.color {
            // The escape sequences match spirv-dis byte for byte, which a colour library's would not.
            let escape = match color {
                Color::Reset => "\x1b[0m",
                Color::Grey => "\x1b[1;30m",
                Color::Red => "\x1b[31m",
                Color::Green => "\x1b[32m",
                Color::Yellow => "\x1b[33m",
                Color::Blue => "\x1b[34m",
            };
            self.escapes += escape.len();
            self.text(escape);
        }
    }
}
