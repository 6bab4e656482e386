//! Assembling, disassembling and linking.

use std::ffi::c_char;

use spirel::{Assembler, Disassembler, Error, Linker, Targets, TextFile};

use super::environments::target_env;
use super::reply::{INVALID_BINARY, INVALID_TEXT, run, spirel_tools_reply};
use crate::api::{LINKAGES, SPIREL_LINK_SKIP_VALIDATION, sources, spirel_module};
use crate::boundary::{Switch, apply_flags, slice, string};

/// Assembles `text` up to any NUL. `options` are `spv_text_to_binary_options_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_assemble(
    env: i32,
    text: *const c_char,
    length: usize,
    options: u32,
) -> spirel_tools_reply {
    run(INVALID_TEXT, |draft| {
        if text.is_null() {
            return Err(Error::new("no-text", "there is no assembly text"));
        }
        // SAFETY: the crate's contract.
        let text: &[u8] = unsafe { slice("text", text.cast(), length) }?;
        let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
        let assembler =
            Assembler::new().target_env(target_env(env)?).preserve_numeric_ids(options & 1 << 1 != 0);
        let words = assembler.assemble_bytes(text).inspect_err(|error| {
            let index = error.diagnostics()[0].span().map_or(0, |span| span.start.min(text.len()));
            let lines = text[..index].split(|&byte| byte == b'\n');
            draft.position =
                [lines.clone().count() - 1, lines.clone().next_back().map_or(0, <[u8]>::len), index];
        })?;
        draft.give(words);
        Ok(())
    })
}

/// By the bits of `spv_binary_to_text_options_t`.
const STYLES: &[(u32, Switch<Disassembler>)] = &[
    (1 << 2, Disassembler::color),
    (1 << 3, |disassembler, indents| disassembler.no_indent(!indents)),
    (1 << 4, Disassembler::offsets),
    (1 << 5, Disassembler::no_header),
    (1 << 6, |disassembler, has_names| disassembler.raw_id(!has_names)),
    (1 << 7, Disassembler::comment),
    (1 << 8, Disassembler::nested_indent),
    (1 << 9, Disassembler::reorder_blocks),
    (1 << 10, Disassembler::handle_unknown_opcodes),
];

/// Disassembles a module. `options` are `spv_binary_to_text_options_t`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_disassemble(
    words: *const u32,
    count: usize,
    options: u32,
) -> spirel_tools_reply {
    run(INVALID_BINARY, |draft| {
        let (disassembler, _) = apply_flags(Disassembler::new(), options, STYLES);
        // SAFETY: the crate's contract.
        draft.give(disassembler.disassemble_to_bytes(&unsafe { super::module(words, count) }?)?);
        Ok(())
    })
}

/// Links modules, which are not validated. `flags` are the `SPIREL_LINK_*` of `spirel.h`. `targets` and `architectures`
/// are the texts of the tables for a multi-target module, or are empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_link(
    modules: *const spirel_module,
    count: usize,
    flags: u32,
    targets: *const c_char,
    architectures: *const c_char,
    by_capabilities: bool,
) -> spirel_tools_reply {
    run(INVALID_BINARY, |draft| {
        // SAFETY: the crate's contract.
        let (sources, targets, architectures) = unsafe {
            (sources(modules, count)?, string("targets", targets)?, string("architectures", architectures)?)
        };
        let (mut linker, _) = apply_flags(Linker::new(), flags | SPIREL_LINK_SKIP_VALIDATION, LINKAGES);
        if by_capabilities || !targets.is_empty() || !architectures.is_empty() {
            let devices = Targets::new()
                .read_targets(&TextFile::new("the targets", targets.as_bytes())?)?
                .read_architectures(&TextFile::new("the architectures", architectures.as_bytes())?)?;
            linker = linker.targets(devices.by_capabilities(by_capabilities));
        }
        draft.give(linker.link_sources(&sources)?);
        Ok(())
    })
}
