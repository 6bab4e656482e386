//! Tells what a file holds from its content alone.

use std::borrow::Cow;

use memchr::memmem;

use super::saved::{SAVE_AS_UTF_8, to_utf8, without_colors};
use super::{assemble, hex};
use crate::binary::{has_magic, words_from_bytes};
use crate::{Diagnostic, Location, Result};

/// What gives away a language that people mistake for SPIR-V. The first match counts.
const LANGUAGES: &[(&str, &[&str])] = &[
    ("GLSL", &["#version", "gl_", "layout(", "layout ("]),
    ("HLSL", &["SV_", "cbuffer", "[numthreads", ": register(", "[shader("]),
    ("WGSL", &["@vertex", "@fragment", "@compute"]),
    ("OpenCL C", &["kernel void"]),
    ("LLVM IR", &["target triple", "target datalayout"]),
    ("HLSL", &["float4"]),
    ("GLSL", &["void main"]),
];

/// The content of a file that should hold a module.
pub struct Input {
    /// A binary, or text with no byte-order mark.
    bytes: Vec<u8>,
    /// Why the bytes could not be decoded, in which case they are as they came.
    encoding_error: Option<Diagnostic>,
}

impl Input {
    /// Takes a file's bytes. Text in UTF-16 becomes UTF-8, and coloured text becomes plain.
    pub fn new(bytes: Vec<u8>) -> Self {
        if has_magic(&bytes) {
            return Input { bytes, encoding_error: None };
        }
        match to_utf8(&bytes).map(without_colors) {
            Ok(Cow::Borrowed(text)) if text.len() == bytes.len() => Input { bytes, encoding_error: None },
            Ok(text) => Input { bytes: text.into_owned(), encoding_error: None },
            Err(error) => Input { bytes, encoding_error: Some(error) },
        }
    }

    /// The bytes to which a [`Location::Text`] refers.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The words of a binary or a hex stream, in the host's byte order. `None` means that [`Self::bytes`]
    /// are assembly. What is none of these is an error.
    pub fn binary(&self) -> Result<Option<Cow<'_, [u32]>>> {
        let bytes = self.bytes();
        if has_magic(bytes) {
            return words_from_bytes(bytes).map(Some);
        }
        if let Some(error) = &self.encoding_error {
            return Err(error.clone());
        }
        if bytes.trim_ascii_start().is_empty() {
            return Err(Diagnostic::new("empty-input", "the input is empty"));
        }
        if let Some(decoded) = hex::decode(bytes) {
            return Ok(Some(words_from_bytes(&decoded?)?.into_owned().into()));
        }
        // Every header has a zero in its fifth byte, whatever became of its magic number.
        let has_control = |len: usize| bytes.iter().take(len).any(|byte| matches!(byte, 0..=8 | 14..=31));
        let start = assemble::check_start(bytes);
        if has_control(if start.is_ok() { 5 } else { 256 }) {
            return words_from_bytes(bytes).map(Some).map_err(|error| error.with_help(SAVE_AS_UTF_8));
        }
        start.map(|()| None).map_err(|error| not_spirv(bytes, error.location()))
    }
}

fn not_spirv(text: &[u8], first_token: &Location) -> Diagnostic {
    let has = |mark: &&str| memmem::find(text, mark.as_bytes()).is_some();
    let is_assembly = ["OpCapability", "OpMemoryModel"].iter().any(has);
    match LANGUAGES.iter().find(|(_, marks)| marks.iter().any(has)) {
        _ if is_assembly => Diagnostic::new("unexpected-token", "expected an instruction")
            .at(first_token.clone())
            .with_help("a comment starts with `;`"),
        Some((language, _)) => {
            Diagnostic::new("source-code", format!("this looks like {language} source, not SPIR-V"))
                .with_help("compile it to SPIR-V first")
        }
        None => {
            let message = "this is not SPIR-V: it starts with neither the magic number nor an instruction";
            Diagnostic::new("bad-magic", message).at(first_token.clone())
        }
    }
}
