//! The jobs that need no handle.

use std::ffi::{c_char, c_void};

use spirel::{
    Assembler, Compiler, Disassembler, Linker, Reflector, Requirements, Result, Source, TargetEnv, Validator,
};

use super::handle::spirel_result;
use super::result::{Product, run};
use crate::boundary::{Switch, apply_flags, bad_argument, optional_string, slice};

/// Makes `%7` id 7. Named ids fill the gaps.
pub const SPIREL_ASSEMBLE_PRESERVE_NUMERIC_IDS: u32 = 1 << 0;

/// Shows every id as its number.
pub const SPIREL_DISASSEMBLE_RAW_ID: u32 = 1 << 0;
/// Leaves out the comments that show the header.
pub const SPIREL_DISASSEMBLE_NO_HEADER: u32 = 1 << 1;
/// Does not align the opcodes.
pub const SPIREL_DISASSEMBLE_NO_INDENT: u32 = 1 << 2;
/// Indents blocks by their nesting.
pub const SPIREL_DISASSEMBLE_NESTED_INDENT: u32 = 1 << 3;
/// Shows blocks in the order of structured control flow.
pub const SPIREL_DISASSEMBLE_REORDER_BLOCKS: u32 = 1 << 4;
/// Notes each instruction's offset in bytes.
pub const SPIREL_DISASSEMBLE_OFFSETS: u32 = 1 << 5;
/// Heads the sections, and notes each definition's decorations.
pub const SPIREL_DISASSEMBLE_COMMENT: u32 = 1 << 6;
/// Shows an instruction that is newer than the grammar as `OpUnknown`, instead of failing.
pub const SPIREL_DISASSEMBLE_HANDLE_UNKNOWN_OPCODES: u32 = 1 << 7;

/// Also refuses what breaks the specifications although spirv-val accepts it.
pub const SPIREL_VALIDATE_STRICT: u32 = 1 << 0;
/// Accepts what HLSL front ends write before legalisation.
pub const SPIREL_VALIDATE_BEFORE_HLSL_LEGALIZATION: u32 = 1 << 1;
/// Accepts pointers in variables and as results of functions.
pub const SPIREL_VALIDATE_RELAX_LOGICAL_POINTER: u32 = 1 << 2;
/// Accepts a store between structs that differ but are laid out alike.
pub const SPIREL_VALIDATE_RELAX_STRUCT_STORE: u32 = 1 << 3;
/// Accepts the relaxed block layout.
pub const SPIREL_VALIDATE_RELAX_BLOCK_LAYOUT: u32 = 1 << 4;
/// Accepts the layout of storage buffers in uniform buffers.
pub const SPIREL_VALIDATE_UNIFORM_BUFFER_STANDARD_LAYOUT: u32 = 1 << 5;
/// Accepts the scalar block layout.
pub const SPIREL_VALIDATE_SCALAR_BLOCK_LAYOUT: u32 = 1 << 6;
/// Accepts the scalar block layout in workgroup memory.
pub const SPIREL_VALIDATE_WORKGROUP_SCALAR_BLOCK_LAYOUT: u32 = 1 << 7;
/// Accepts any block layout.
pub const SPIREL_VALIDATE_SKIP_BLOCK_LAYOUT: u32 = 1 << 8;
/// Accepts `LocalSizeId` in every environment.
pub const SPIREL_VALIDATE_ALLOW_LOCALSIZEID: u32 = 1 << 9;
/// Accepts the `Offset` image operand in every environment.
pub const SPIREL_VALIDATE_ALLOW_OFFSET_TEXTURE_OPERAND: u32 = 1 << 10;
/// Accepts bit instructions of any width under Vulkan.
pub const SPIREL_VALIDATE_ALLOW_VULKAN_32_BIT_BITWISE: u32 = 1 << 11;

/// Keeps the exports.
pub const SPIREL_LINK_CREATE_LIBRARY: u32 = 1 << 0;
/// Keeps the imports that nothing defines.
pub const SPIREL_LINK_ALLOW_PARTIAL_LINKAGE: u32 = 1 << 1;
/// Casts the pointers of a call whose import and definition disagree on what they point to.
pub const SPIREL_LINK_ALLOW_POINTER_MISMATCH: u32 = 1 << 2;
/// Takes inputs of different versions, and writes the highest.
pub const SPIREL_LINK_USE_HIGHEST_VERSION: u32 = 1 << 3;
/// Validates neither the inputs nor the result.
pub const SPIREL_LINK_SKIP_VALIDATION: u32 = 1 << 4;

/// Runs `-O` on the result.
pub const SPIREL_COMPILE_OPTIMIZE: u32 = 1 << 0;
/// Lets `-O` reassociate and cancel the floats that the IR marks `fast`.
pub const SPIREL_COMPILE_FAST_MATH: u32 = 1 << 1;

/// What diagnostics call an input that has no name.
pub(super) const INPUT: &str = "<input>";

/// One input of `spirel_link` or `spirel_reflect`.
#[repr(C)]
pub struct spirel_module {
    /// What diagnostics call it. It may be null.
    pub name: *const c_char,
    /// Its words.
    pub words: *const u32,
    /// How many there are.
    pub count: usize,
}

/// Runs `job` on a module, and makes its errors point into the disassembly.
pub(super) unsafe fn on_module<T>(
    words: *const u32,
    count: usize,
    job: impl FnOnce(&[u32]) -> Result<T>,
) -> Result<T> {
    // SAFETY: the crate's contract.
    let words = unsafe { slice("words", words, count) }?;
    job(words).map_err(|error| Source::from_words(INPUT, words.into()).locate(error))
}

fn with_flags<T>(builder: T, flags: u32, switches: &[(u32, Switch<T>)]) -> Result<T> {
    match apply_flags(builder, flags, switches) {
        (builder, 0) => Ok(builder),
        (_, unknown) => Err(bad_argument(format!("`flags` has the unknown bits {unknown:#x}"))),
    }
}

/// Calls `set` with the environment that `name` gives, if any.
unsafe fn with_env<T>(builder: T, name: *const c_char, set: fn(T, TargetEnv) -> T) -> Result<T> {
    // SAFETY: the crate's contract.
    let env = unsafe { optional_string("target_env", name) }?.map(str::parse).transpose()?;
    Ok(env.into_iter().fold(builder, set))
}

/// Turns `length` bytes of assembly text into words. `flags` are `SPIREL_ASSEMBLE_*`. With no environment, the version is
/// that of a leading `; Version:` comment, or the newest.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_assemble(
    text: *const c_char,
    length: usize,
    target_env: *const c_char,
    flags: u32,
) -> *mut spirel_result {
    run(|| {
        let switches = [(SPIREL_ASSEMBLE_PRESERVE_NUMERIC_IDS, Assembler::preserve_numeric_ids as Switch<_>)];
        let assembler = with_flags(Assembler::new(), flags, &switches)?;
        // SAFETY: the crate's contract.
        let (assembler, text) = unsafe {
            (with_env(assembler, target_env, Assembler::target_env)?, slice("text", text.cast(), length)?)
        };
        let words = assembler.assemble_bytes(text);
        words.map(Product::words).map_err(|error| Source::new(INPUT, text.into()).locate(error))
    })
}

/// Turns words into text. `flags` are `SPIREL_DISASSEMBLE_*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_disassemble(
    words: *const u32,
    count: usize,
    flags: u32,
) -> *mut spirel_result {
    let switches: &[(u32, Switch<_>)] = &[
        (SPIREL_DISASSEMBLE_RAW_ID, Disassembler::raw_id),
        (SPIREL_DISASSEMBLE_NO_HEADER, Disassembler::no_header),
        (SPIREL_DISASSEMBLE_NO_INDENT, Disassembler::no_indent),
        (SPIREL_DISASSEMBLE_NESTED_INDENT, Disassembler::nested_indent),
        (SPIREL_DISASSEMBLE_REORDER_BLOCKS, Disassembler::reorder_blocks),
        (SPIREL_DISASSEMBLE_OFFSETS, Disassembler::offsets),
        (SPIREL_DISASSEMBLE_COMMENT, Disassembler::comment),
        (SPIREL_DISASSEMBLE_HANDLE_UNKNOWN_OPCODES, Disassembler::handle_unknown_opcodes),
    ];
    run(|| {
        let disassembler = with_flags(Disassembler::new(), flags, switches)?;
        // SAFETY: the crate's contract.
        unsafe { on_module(words, count, |words| disassembler.disassemble_to_bytes(words)) }
            .map(Product::text)
    })
}

/// The validator's switches. The drop-in names them by the same bits.
pub(crate) const RELAXATIONS: &[(u32, Switch<Validator>)] = &[
    (SPIREL_VALIDATE_STRICT, Validator::strict),
    (SPIREL_VALIDATE_BEFORE_HLSL_LEGALIZATION, Validator::before_hlsl_legalization),
    (SPIREL_VALIDATE_RELAX_LOGICAL_POINTER, Validator::relax_logical_pointer),
    (SPIREL_VALIDATE_RELAX_STRUCT_STORE, Validator::relax_struct_store),
    (SPIREL_VALIDATE_RELAX_BLOCK_LAYOUT, Validator::relax_block_layout),
    (SPIREL_VALIDATE_UNIFORM_BUFFER_STANDARD_LAYOUT, Validator::uniform_buffer_standard_layout),
    (SPIREL_VALIDATE_SCALAR_BLOCK_LAYOUT, Validator::scalar_block_layout),
    (SPIREL_VALIDATE_WORKGROUP_SCALAR_BLOCK_LAYOUT, Validator::workgroup_scalar_block_layout),
    (SPIREL_VALIDATE_SKIP_BLOCK_LAYOUT, Validator::skip_block_layout),
    (SPIREL_VALIDATE_ALLOW_LOCALSIZEID, Validator::allow_localsizeid),
    (SPIREL_VALIDATE_ALLOW_OFFSET_TEXTURE_OPERAND, Validator::allow_offset_texture_operand),
    (SPIREL_VALIDATE_ALLOW_VULKAN_32_BIT_BITWISE, Validator::allow_vulkan_32_bit_bitwise),
];

/// Checks a module. An invalid one gives a diagnostic for each independent problem. `flags` are `SPIREL_VALIDATE_*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_validate(
    words: *const u32,
    count: usize,
    target_env: *const c_char,
    flags: u32,
) -> *mut spirel_result {
    // SAFETY: the crate's contract.
    run(|| unsafe {
        let validator =
            with_env(with_flags(Validator::new(), flags, RELAXATIONS)?, target_env, Validator::target_env)?;
        on_module(words, count, |words| validator.validate(words)).map(|()| Product::default())
    })
}

/// The linker's switches. The drop-in names them by the same bits.
pub(crate) const LINKAGES: &[(u32, Switch<Linker>)] = &[
    (SPIREL_LINK_CREATE_LIBRARY, Linker::create_library),
    (SPIREL_LINK_ALLOW_PARTIAL_LINKAGE, Linker::allow_partial_linkage),
    (SPIREL_LINK_ALLOW_POINTER_MISMATCH, Linker::allow_pointer_mismatch),
    (SPIREL_LINK_USE_HIGHEST_VERSION, Linker::use_highest_version),
    (SPIREL_LINK_SKIP_VALIDATION, Linker::skip_validation),
];

/// Copies the inputs of a job, of which there must be at least one.
pub(crate) unsafe fn sources(modules: *const spirel_module, count: usize) -> Result<Vec<Source>> {
    // SAFETY: the crate's contract.
    let source = |(module, number): (&spirel_module, usize)| unsafe {
        let name = optional_string("name", module.name)?.filter(|name| !name.is_empty());
        let name = name.map_or_else(|| format!("<input {number}>"), String::from);
        Ok(Source::from_words(name, slice("words", module.words, module.count)?.into()))
    };
    // SAFETY: the crate's contract.
    match unsafe { slice("modules", modules, count) }? {
        [] => Err(bad_argument("there is no module")),
        modules => modules.iter().zip(1..).map(source).collect(),
    }
}

/// Links `count` modules into one. `flags` are `SPIREL_LINK_*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_link(
    modules: *const spirel_module,
    count: usize,
    target_env: *const c_char,
    flags: u32,
) -> *mut spirel_result {
    // SAFETY: the crate's contract.
    run(|| unsafe {
        let validator = with_env(Validator::new(), target_env, Validator::target_env)?;
        let linker = with_flags(Linker::new(), flags, LINKAGES)?.validator(validator);
        linker.link_sources(&sources(modules, count)?).map(Product::words)
    })
}

/// Gives as text the JSON of `spirel needs --json`: the capabilities, extensions, Vulkan features and limits that a module
/// needs. A need that the environment does not meet is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_needs(
    words: *const u32,
    count: usize,
    target_env: *const c_char,
) -> *mut spirel_result {
    run(|| {
        // SAFETY: the crate's contract.
        let (requirements, words) = unsafe {
            (
                with_env(Requirements::new(), target_env, Requirements::target_env)?,
                slice("words", words, count)?,
            )
        };
        let mut module = requirements.examine(&Source::from_words(INPUT, words.into()))?;
        module.unmet.take().map_or_else(|| Ok(Product::text(requirements.json(vec![module]))), Err)
    })
}

/// Gives as text the JSON of `spirel reflect --json`: the bindings, blocks, interfaces and constants of a module. Several
/// modules are merged as the stages of one pipeline. With an `entry_point`, the others are left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_reflect(
    modules: *const spirel_module,
    count: usize,
    entry_point: *const c_char,
) -> *mut spirel_result {
    run(|| {
        // SAFETY: the crate's contract.
        let (stages, name) =
            unsafe { (sources(modules, count)?, optional_string("entry_point", entry_point)?) };
        let reflector = name.into_iter().fold(Reflector::new(), Reflector::entry_point);
        Ok(Product::text(reflector.reflect_pipeline(&stages)?.to_json()))
    })
}

/// Compiles `size` bytes of LLVM IR, as text or bitcode, into words. `flags` are `SPIREL_COMPILE_*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_compile(
    ir: *const c_void,
    size: usize,
    target_env: *const c_char,
    flags: u32,
) -> *mut spirel_result {
    let switches: &[(u32, Switch<_>)] =
        &[(SPIREL_COMPILE_OPTIMIZE, Compiler::optimize), (SPIREL_COMPILE_FAST_MATH, Compiler::fast_math)];
    // SAFETY: the crate's contract.
    run(|| unsafe {
        let compiler =
            with_env(with_flags(Compiler::new(), flags, switches)?, target_env, Compiler::target_env)?;
        compiler.compile_file(INPUT, slice("ir", ir.cast(), size)?).map(Product::words)
    })
}
