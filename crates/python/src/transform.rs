//! The functions that give a module.

use std::mem::take;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use spirel::{Compiler, Linker, OptimizeOptions, Optimizer, Preferences, Validator, words_to_bytes};

use crate::arguments::{self, Choices, File, Object, Validation, names, parsed, reader, require, spelling};
use crate::call::call;

/// Turns assembly text into a binary module, which need not be valid.
#[pyfunction]
#[pyo3(signature = (text, *, target_env = None, preserve_numeric_ids = false))]
pub fn assemble(
    text: Object<'_, '_>,
    target_env: Option<String>,
    preserve_numeric_ids: bool,
) -> PyResult<Vec<u8>> {
    let file = File::new(text, "module")?;
    call(text.py(), move |_| {
        let reader = reader(parsed(&target_env)?, None).preserve_numeric_ids(preserve_numeric_ids);
        Ok(words_to_bytes(&file.module(reader)?.words()?))
    })
}

/// Runs passes on a module, and validates it before and after. `flags` are those of `spirel opt`, such as "-O".
#[pyfunction]
#[pyo3(signature = (
    module, *flags, target_env = None, rules = None, preserve_bindings = false, preserve_interface = false,
    preserve_spec_constants = false, strict_float = false, fast_math = false, verify = None, job = None,
    allow_extension = None, avoid_capability = None, skip_validation = false, **validation
))]
pub fn optimize(
    module: Object<'_, '_>,
    flags: Vec<String>,
    target_env: Option<String>,
    rules: Option<Object<'_, '_>>,
    preserve_bindings: bool,
    preserve_interface: bool,
    preserve_spec_constants: bool,
    strict_float: bool,
    fast_math: bool,
    verify: Option<Object<'_, '_>>,
    job: Option<Object<'_, '_>>,
    allow_extension: Option<Object<'_, '_>>,
    avoid_capability: Option<Object<'_, '_>>,
    skip_validation: bool,
    validation: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<u8>> {
    let (file, rules, jobs) =
        (File::new(module, "module")?, File::all(rules, "rules")?, File::all(job, "job")?);
    let (validation, verify) = (Validation::new("optimize", validation)?, verify.map(spelling).transpose()?);
    let choices = Choices::new(allow_extension, avoid_capability)?;
    call(module.py(), move |process| {
        let mut options = OptimizeOptions::from_args(flags, process)?;
        options.target_env = parsed(&target_env)?.or(options.target_env);
        options.verify = parsed(&verify)?.unwrap_or(options.verify);
        options.validator = validation.apply(take(&mut options.validator))?;
        options.preferences = choices.apply(take(&mut options.preferences))?;
        options.preserve_bindings |= preserve_bindings;
        options.preserve_interface |= preserve_interface;
        options.preserve_spec_constants |= preserve_spec_constants;
        options.strict_float |= strict_float;
        options.fast_math |= fast_math;
        options.skip_validation |= skip_validation;
        options.warnings().iter().for_each(|warning| process.warn(warning));
        let (source, is_timed) = (file.module(options.reader())?, options.time_report);
        let mut optimizer = Optimizer::with_options(options, process.clone())?;
        for file in rules {
            optimizer = optimizer.rule_file(file.text()?)?;
        }
        for file in jobs {
            let folder = file.folder();
            optimizer = optimizer.job(file.text()?, folder);
        }
        let result = source.process(|words| optimizer.optimize(words))?;
        result.warnings.iter().for_each(|warning| process.warn(format!("{}: {warning}", source.name())));
        result.live_inputs.iter().for_each(|live| process.report(format!("live inputs: {live}\n")));
        if is_timed {
            process.report(&result.timings);
        }
        Ok(words_to_bytes(&result.words))
    })
}

/// Links a list of modules into one.
#[pyfunction]
#[pyo3(signature = (
    modules, *, target_env = None, create_library = false, allow_partial_linkage = false,
    allow_pointer_mismatch = false, use_highest_version = false, skip_validation = false, **validation
))]
pub fn link(
    modules: Object<'_, '_>,
    target_env: Option<String>,
    create_library: bool,
    allow_partial_linkage: bool,
    allow_pointer_mismatch: bool,
    use_highest_version: bool,
    skip_validation: bool,
    validation: Option<&Bound<'_, PyDict>>,
) -> PyResult<Vec<u8>> {
    let linker = Linker::new()
        .create_library(create_library)
        .allow_partial_linkage(allow_partial_linkage)
        .allow_pointer_mismatch(allow_pointer_mismatch)
        .use_highest_version(use_highest_version)
        .skip_validation(skip_validation);
    let (files, validation) = (File::some(modules, "module")?, Validation::new("link", validation)?);
    call(modules.py(), move |_| {
        let env = parsed(&target_env)?;
        let validator = validation.apply(Validator::new().target_env(env.unwrap_or_default()))?;
        let sources = arguments::modules(files, reader(env, Some(validator.id_bound())))?;
        Ok(words_to_bytes(&linker.validator(validator).link_sources(&sources)?))
    })
}

/// Compiles LLVM IR, as text or bitcode, into OpenCL kernels or Vulkan shaders. A list is linked into one module.
/// `level` is "-O" or "-Os".
#[pyfunction]
#[pyo3(signature = (
    ir, level = None, *, target_env = None, spirv_version = None, triple = None, kernel = None, fast_math = false,
    create_library = false, allow_partial_linkage = false, allow_extension = None, avoid_capability = None
))]
pub fn compile(
    ir: Object<'_, '_>,
    level: Option<String>,
    target_env: Option<String>,
    spirv_version: Option<String>,
    triple: Option<String>,
    kernel: Option<Object<'_, '_>>,
    fast_math: bool,
    create_library: bool,
    allow_partial_linkage: bool,
    allow_extension: Option<Object<'_, '_>>,
    avoid_capability: Option<Object<'_, '_>>,
) -> PyResult<Vec<u8>> {
    require(level.is_some() || !fast_math, "fast_math needs a level")?;
    let compiler = match level.as_deref() {
        Some("-O") => Compiler::new().optimize(true),
        Some("-Os") => Compiler::new().optimize_for_size(),
        other => require(other.is_none(), "the level is '-O' or '-Os'").map(|()| Compiler::new())?,
    };
    let compiler = compiler
        .fast_math(fast_math)
        .create_library(create_library)
        .allow_partial_linkage(allow_partial_linkage);
    let compiler = triple.as_deref().into_iter().fold(compiler, Compiler::triple);
    let compiler = names(kernel)?.iter().map(String::as_str).fold(compiler, Compiler::kernel);
    let (files, choices) = (File::some(ir, "IR")?, Choices::new(allow_extension, avoid_capability)?);
    call(ir.py(), move |process| {
        let compiler = compiler.host(process.clone()).preferences(choices.apply(Preferences::new())?);
        let compiler = parsed(&target_env)?.into_iter().fold(compiler, Compiler::target_env);
        let compiler = spirv_version.as_deref().into_iter().try_fold(compiler, Compiler::spirv_version)?;
        let files: Vec<_> = files.into_iter().map(File::read).collect::<Result<_, _>>()?;
        let words = match &Vec::from_iter(files.iter().map(|(name, bytes)| (&name[..], &bytes[..])))[..] {
            [(name, bytes)] => compiler.compile_file(name, bytes),
            files => compiler.compile_files(files),
        };
        Ok(words_to_bytes(&words?))
    })
}
