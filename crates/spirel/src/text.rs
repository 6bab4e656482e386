//! Assembly text, and the escaping that makes a module's strings safe to show.

use spirel_core::text::{self, AssembleOptions, DisassembleOptions};

pub use spirel_core::text::{escaped, one_line};

use crate::diagnostic::Result;
use crate::target::TargetEnv;
use crate::words::parse;

/// Turns text into words, as `spirel as` does.
///
/// ```
/// let words = spirel::Assembler::new().target_env("vulkan1.1".parse()?).assemble("OpCapability Shader")?;
/// assert_eq!(words[1], 0x0001_0300);
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Assembler {
    options: AssembleOptions,
    target_env: Option<TargetEnv>,
}

impl Assembler {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Decides the version. Without it, that is the one in a leading `; Version:` comment, or the newest.
    #[must_use]
    pub fn target_env(self, env: TargetEnv) -> Self {
        Self { target_env: Some(env), ..self }
    }

    switches! {
        /// Makes `%7` id 7. Named ids fill the gaps.
        preserve_numeric_ids,
    }

    /// Assembles a module, which need not be valid. A byte-order mark is no part of the text.
    pub fn assemble(&self, text: &str) -> Result<Vec<u32>> {
        self.assemble_bytes(text.as_bytes())
    }

    /// The same for the contents of a file. The bytes of each string stay as they are even if they are not UTF-8.
    pub fn assemble_bytes(&self, text: &[u8]) -> Result<Vec<u32>> {
        let text = text::to_utf8(text)?;
        let env = self.target_env.map(|env| env.0).or_else(|| text::declared_env(&text));
        let options = AssembleOptions { target_env: env.unwrap_or_default(), ..self.options };
        Ok(text::assemble_bytes(&text, &options)?)
    }
}

/// Turns words into text, as `spirel dis` does.
///
/// ```
/// let words = spirel::Assembler::new().assemble("%float = OpTypeFloat 32")?;
/// let text = spirel::Disassembler::new().no_header(true).no_indent(true).disassemble(&words)?;
/// assert_eq!(text, "%float = OpTypeFloat 32\n");
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Disassembler {
    options: DisassembleOptions,
}

impl Disassembler {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    switches! {
        /// Shows every id as its number.
        raw_id,
        /// Leaves out the comments that show the header.
        no_header,
        /// Does not align the opcodes.
        no_indent,
        /// Indents blocks by their nesting.
        nested_indent,
        /// Shows blocks in the order of structured control flow.
        reorder_blocks,
        /// Notes each instruction's offset in bytes.
        offsets,
        /// Heads the sections, and notes each definition's decorations.
        comment,
        /// Colours the text with ANSI escape sequences.
        color,
        /// Shows an instruction that is newer than the grammar as `OpUnknown`, instead of failing.
        handle_unknown_opcodes,
    }

    /// Disassembles a module, which need not be valid.
    pub fn disassemble(&self, words: &[u32]) -> Result<String> {
        Ok(text::disassemble(&parse(words)?, &self.options)?)
    }

    /// The same, but the bytes of each string stay as they are even if they are not UTF-8.
    pub fn disassemble_to_bytes(&self, words: &[u32]) -> Result<Vec<u8>> {
        Ok(text::disassemble_bytes(&parse(words)?, &self.options)?)
    }
}
