//! SPIR-V assembly: the text form that SPIRV-Tools made the standard one.
//!
//! The words and the text are those of `spirv-as` and `spirv-dis`, byte for byte, except where
//! `docs/assembly.md` says otherwise. Neither direction validates: a module that breaks the rules must
//! stay writable and readable, or nobody could test a validator or debug a compiler.
//!
//! Literal strings are bytes, which need not be UTF-8. [`assemble_bytes`] and [`disassemble_bytes`] keep
//! them as they are.
//!
//! `saved` decodes text, `input` tells it from a binary, `assemble` and `disassemble` hold one file per stage, and
//! `literal` has both directions of each numeric format side by side.

mod assemble;
mod disassemble;
mod escaped;
mod hex;
mod input;
mod listing;
mod literal;
mod saved;

pub use assemble::{
    AssembleOptions, GENERATOR, SourceMap, assemble, assemble_bytes, assemble_mapped, declared_env,
};
pub use disassemble::{DisassembleOptions, disassemble, disassemble_bytes, quoter, quoter_with};
pub use escaped::{escaped, one_line};
pub use input::Input;
pub use listing::Listing;
pub use literal::parse_number;
pub use saved::{decode, to_utf8};
