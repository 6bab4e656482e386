//! From text to words, in one pass.
//!
//! This file reads whole instructions, and `operands` follows the grammar through each. What a later
//! literal needs to know of an id, such as its type's width, is read back from the words already written.

mod ids;
mod lexer;
mod operands;

use std::ops::Range;

use rustc_hash::FxHashMap;

use self::ids::Ids;
use self::lexer::{Lexer, Role, Token};
use super::literal;
use crate::binary::{Header, IdTable, MAX_INSTRUCTION_WORDS, decode_string, first_word};
use crate::grammar::{Class, Entry, Import, Kind, Op, Results, Table};
use crate::suggest;
use crate::{Diagnostic, Location, Result, TargetEnv};

/// The generator word of what Spirel creates. Spirel has no registered number, and the registry shows zero
/// as "Khronos", so this is the number furthest from those that are handed out.
pub const GENERATOR: u32 = 0xFFFF << 16;

/// How to assemble.
#[derive(Clone, Debug, Default)]
pub struct AssembleOptions {
    /// Decides the version in the header. See also [`declared_env`].
    pub target_env: TargetEnv,
    /// Whether `%7` is id 7. Named ids then fill the gaps.
    pub preserve_numeric_ids: bool,
}

/// Where in the source each instruction was written.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// Each instruction's first word, ascending, and its bytes.
    instructions: Vec<(usize, Range<usize>)>,
}

impl SourceMap {
    /// The bytes of the instruction that contains this word of the module. The header has none.
    pub fn range(&self, word: usize) -> Option<Range<usize>> {
        let after = self.instructions.partition_point(|&(first, _)| first <= word);
        Some(self.instructions[after.checked_sub(1)?].1.clone())
    }

    /// Points a diagnostic about the assembled words at the source instead.
    pub fn relocate(&self, diagnostic: Diagnostic) -> Diagnostic {
        match *diagnostic.location() {
            Location::Word(word) => diagnostic.at(self.range(word).map_or(Location::Module, Location::Text)),
            _ => diagnostic,
        }
    }
}

/// Assembles a module. Errors carry a [`Location::Text`].
pub fn assemble(source: &str, options: &AssembleOptions) -> Result<Vec<u32>> {
    assemble_bytes(source.as_bytes(), options)
}

/// Like [`assemble`], for a source whose strings and comments need not be UTF-8.
pub fn assemble_bytes(source: &[u8], options: &AssembleOptions) -> Result<Vec<u32>> {
    Assembler::run(source, options, None)
}

/// Like [`assemble_bytes`], and also tells where each instruction came from.
pub fn assemble_mapped(source: &[u8], options: &AssembleOptions) -> Result<(Vec<u32>, SourceMap)> {
    let mut map = SourceMap::default();
    Ok((Assembler::run(source, options, Some(&mut map))?, map))
}

/// The environment for the `; Version: 1.3` that a disassembly has among its leading comments.
pub fn declared_env(source: &[u8]) -> Option<TargetEnv> {
    let first = *Lexer::new(source).peek();
    let comments = if first.role == Role::End { source } else { &source[..first.start] };
    comments.split(|byte| matches!(byte, b'\r' | b'\n')).find_map(|line| {
        let comment = String::from_utf8_lossy(&line[memchr::memchr(b';', line)? + 1..]);
        let version = comment.trim_start().strip_prefix("Version:")?.trim_start();
        format!("spv{}", version.split(|c: char| !c.is_ascii_digit() && c != '.').next()?).parse().ok()
    })
}

/// Checks that the first token of `source` can start an instruction, or that there is none.
pub(super) fn check_start(source: &[u8]) -> Result<()> {
    match Lexer::new(source).peek() {
        Token { text: [] | [b'%' | b'!', ..] | [b'O' | b'o', b'P' | b'p', ..], .. } => Ok(()),
        token => Err(token.unexpected("an instruction")),
    }
}

/// Whether `byte` occurs anywhere but in strings and comments.
pub(super) fn has_bare(source: &[u8], byte: u8) -> bool {
    let mut lexer = Lexer::new(source);
    let mut tokens = std::iter::from_fn(|| Some(lexer.take()).filter(|token| token.role != Role::End));
    memchr::memchr(byte, source).is_some()
        && tokens
            .any(|token| token.text.iter().take_while(|&&other| other != b'"').any(|&other| other == byte))
}

/// What decides the meaning of the current instruction's next token.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Grammar,
    /// After a `!word`, the grammar is set aside, and each token is encoded by its syntax alone.
    Raw,
    /// The instruction takes no more.
    Complete,
}

struct Assembler<'a> {
    lexer: Lexer<'a>,
    words: Vec<u32>,
    ids: Ids<'a>,
    /// For each id, the position in `words` of the first instruction that defines it.
    definitions: IdTable,
    imports: FxHashMap<u32, Import>,
    /// The current instruction's opcode, and the position of its first word.
    op: Op,
    start: usize,
    mode: Mode,
}

impl<'a> Assembler<'a> {
    fn run(source: &'a [u8], options: &AssembleOptions, mut map: Option<&mut SourceMap>) -> Result<Vec<u32>> {
        // No byte makes more than one word or id, so both can be counted in 32 bits.
        if source.len() > i32::MAX as usize {
            return Err(Diagnostic::new("too-large", "the text is larger than 2 GiB"));
        }
        let mut this = Assembler {
            lexer: Lexer::new(source),
            words: Vec::with_capacity(Header::LEN + source.len() / 6),
            ids: Ids::new(source, options.preserve_numeric_ids),
            definitions: ids::id_table(source.len()),
            imports: FxHashMap::default(),
            op: Op::Nop,
            start: 0,
            mode: Mode::Grammar,
        };
        this.words.resize(Header::LEN, 0);
        while this.lexer.peek().role != Role::End {
            let first_byte = this.lexer.peek().start;
            this.instruction()?;
            if let Some(map) = &mut map {
                map.instructions.push((this.start, first_byte..this.lexer.previous_end()));
            }
        }
        let (version, bound) = (options.target_env.spirv, this.ids.bound());
        let header = Header { version, generator: GENERATOR, bound, schema: 0 };
        this.words[..Header::LEN].copy_from_slice(&header.words());
        Ok(this.words)
    }

    fn instruction(&mut self) -> Result<()> {
        (self.start, self.mode) = (self.words.len(), Mode::Grammar);
        let result = (self.lexer.peek().role == Role::Result).then(|| self.lexer.take());
        let opcode = self.lexer.take();
        let Some(entry) = opcode.text.strip_prefix(b"Op").and_then(|name| Table::OPCODES.by_name(name))
        else {
            return match (opcode.text, result) {
                ([b'!', ..], None) => self.raw_operand(&opcode).and_then(|()| self.raw_operands()),
                (b"OpUnknown", None) => self.unknown_instruction(),
                _ => Err(self.not_an_opcode(&opcode, result.is_some())),
            };
        };
        self.op = Op(entry.value() as u16);
        self.words.push(0);
        let results = self.op.results();
        if result.is_some() == (results == Results::None) {
            return Err(self.wrong_results(&opcode, result));
        }
        if results == Results::Typed {
            self.operand(Kind::IdResultType)?;
        }
        if let Some(result) = &result {
            let id = self.ids.resolve(result)?;
            self.words.push(id);
        }
        self.operands(&entry.operands()[results as usize..])?;
        if self.mode == Mode::Raw {
            self.raw_operands()?;
        }
        let len = self.words.len() - self.start;
        if len > MAX_INSTRUCTION_WORDS {
            let message = format!("{} has {len} words, but the limit is {MAX_INSTRUCTION_WORDS}", self.op);
            return Err(opcode.error("instruction-too-long", message));
        }
        self.words[self.start] = first_word(self.op, len);
        result.map_or(Ok(()), |result| self.define(&result, self.words[self.start + results as usize]))
    }

    /// Records what the current instruction defines. Only a second meaning that would change how later
    /// text is read is an error here. The rest is for the validator.
    #[inline]
    fn define(&mut self, result: &Token<'a>, id: u32) -> Result<()> {
        let first = self.definitions.insert_new(id, self.start as u32) as usize;
        if first != self.start {
            let first_op = Op(self.words[first] as u16);
            let is_type = |op: Op| op.class() == Some(Class::TypeDeclaration);
            if is_type(first_op) && is_type(self.op) || [first_op, self.op] == [Op::ExtInstImport; 2] {
                let message = format!("{} is already defined, by {first_op}", result.quoted());
                return Err(result.error("duplicate-id", message));
            }
        }
        if self.op == Op::ExtInstImport {
            self.imports.insert(id, Import::named(&decode_string(&self.words[self.start + 2..])));
        }
        Ok(())
    }

    /// `OpUnknown(opcode, word count) operands`
    fn unknown_instruction(&mut self) -> Result<()> {
        let mut half_word = |before: &str| {
            self.lexer.expect(before)?;
            let token = self.lexer.take();
            let number =
                literal::parse(token.text, literal::UNSIGNED).ok().and_then(|n| u16::try_from(n).ok());
            number.map(|number| (number, token)).ok_or_else(|| token.unexpected("a number up to 65535"))
        };
        let ((op, _), (len, len_token)) = (half_word("(")?, half_word(",")?);
        self.lexer.expect(")")?;
        self.op = Op(op);
        self.words.push(first_word(self.op, len.into()));
        while self.words.len() - self.start < len.into() && self.lexer.has_operand() {
            let token = self.lexer.take();
            self.raw_operand(&token)?;
        }
        match self.words.len() - self.start {
            found if found == len.into() => Ok(()),
            found => {
                let message = format!("the word count is {len}, but the opcode and operands make {found}");
                Err(len_token.error("bad-word-count", message))
            }
        }
    }

    #[cold]
    fn wrong_results(&self, opcode: &Token<'a>, result: Option<Token<'a>>) -> Diagnostic {
        match result {
            Some(result) => result.error("unexpected-result", format!("{} has no result", self.op)),
            None => opcode
                .error("missing-result", format!("{} needs a result id", self.op))
                .with_help(format!("write `%name = {} ...`", self.op)),
        }
    }

    #[cold]
    fn not_an_opcode(&self, token: &Token<'a>, has_result: bool) -> Diagnostic {
        let names = Table::OPCODES.entries().iter().map(Entry::name);
        match token.text {
            b"OpUnknown" => token
                .error("unexpected-result", "OpUnknown has no result")
                .with_help("give the result id among its operands"),
            [b'O' | b'o', b'P' | b'p', name @ ..]
                if token.role == Role::Opcode || has_result || self.is_first() =>
            {
                suggest(
                    token.error("unknown-opcode", format!("unknown opcode {}", token.quoted())),
                    "Op",
                    name,
                    names,
                )
            }
            name if has_result => suggest(token.unexpected("an opcode"), "Op", name, names),
            [b'%', name @ ..] if name.contains(&b'=') => {
                token.unexpected("an id and then `=`").with_help("put a space before the `=`")
            }
            _ if self.is_first() => token.unexpected("an instruction"),
            name => {
                let error = token
                    .unexpected("an instruction")
                    .with_help(format!("the {} before it takes no more operands", self.op));
                suggest(
                    error,
                    "Op",
                    name.strip_prefix(b"op").or(name.strip_prefix(b"Op")).unwrap_or(name),
                    names,
                )
            }
        }
    }

    fn is_first(&self) -> bool {
        self.start == Header::LEN
    }
}
