//! The functions that tell something about modules.

use std::num::NonZeroUsize;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString};
use spirel::{Disassembler, Language, Preferences, Profile, Reflector, Requirements, Validator};

use crate::arguments::{self, Choices, File, LOSSLESS, Object, Validation, names, parsed, reader, require};
use crate::call::call;

/// Gives a module as assembly text. It need not be valid.
#[pyfunction]
#[pyo3(signature = (
    module, *, raw_id = false, no_header = false, no_indent = false, nested_indent = false, reorder_blocks = false,
    offsets = false, comment = false, color = false, handle_unknown_opcodes = false, max_id_bound = None
))]
pub fn disassemble<'py>(
    module: Object<'_, 'py>,
    raw_id: bool,
    no_header: bool,
    no_indent: bool,
    nested_indent: bool,
    reorder_blocks: bool,
    offsets: bool,
    comment: bool,
    color: bool,
    handle_unknown_opcodes: bool,
    max_id_bound: Option<u32>,
) -> PyResult<Bound<'py, PyAny>> {
    let disassembler = Disassembler::new()
        .raw_id(raw_id)
        .no_header(no_header)
        .no_indent(no_indent)
        .nested_indent(nested_indent)
        .reorder_blocks(reorder_blocks)
        .offsets(offsets)
        .comment(comment)
        .color(color)
        .handle_unknown_opcodes(handle_unknown_opcodes);
    let (py, file) = (module.py(), File::new(module, "module")?);
    let text = call(py, move |_| {
        file.module(reader(None, max_id_bound))?.process(|words| disassembler.disassemble_to_bytes(words))
    })?;
    PyBytes::new(py, &text).call_method1("decode", LOSSLESS)
}

/// Raises an `Error` with every independent problem, unless the module is valid.
#[pyfunction]
#[pyo3(signature = (module, *, target_env = None, strict = false, max_errors = None, **validation))]
pub fn validate(
    module: Object<'_, '_>,
    target_env: Option<String>,
    strict: bool,
    max_errors: Option<NonZeroUsize>,
    validation: Option<&Bound<'_, PyDict>>,
) -> PyResult<()> {
    let (file, validation) = (File::new(module, "module")?, Validation::new("validate", validation)?);
    call(module.py(), move |_| {
        let env = parsed(&target_env)?;
        let validator =
            validation.apply(Validator::new().target_env(env.unwrap_or_default()).strict(strict))?;
        let validator = max_errors.into_iter().fold(validator, Validator::max_errors);
        validator.validate_source(&file.module(reader(env, Some(validator.id_bound())))?)
    })
}

/// Gives the bindings, blocks and interfaces of a module, or of the stages of a pipeline. With `emit`, it gives them as
/// source in C or Rust.
#[pyfunction]
#[pyo3(signature = (modules, *, entry = None, emit = None, prefix = None, max_id_bound = None))]
pub fn reflect<'py>(
    modules: Object<'_, 'py>,
    entry: Option<Object<'_, 'py>>,
    emit: Option<String>,
    prefix: Option<String>,
    max_id_bound: Option<u32>,
) -> PyResult<Bound<'py, PyAny>> {
    let language = match emit.as_deref() {
        Some("c") => Some(Language::C),
        Some("rust") => Some(Language::Rust),
        other => require(other.is_none(), "emit takes 'c' or 'rust'").map(|()| None)?,
    };
    require(prefix.is_none() || language.is_some(), "prefix needs emit")?;
    let reflector = names(entry)?.iter().fold(Reflector::new(), |all, name| all.entry_point(name));
    let (py, files) = (modules.py(), File::some(modules, "module")?);
    let text = call(py, move |_| {
        let reflection =
            reflector.reflect_pipeline(&arguments::modules(files, reader(None, max_id_bound))?)?;
        Ok(language
            .map_or_else(|| reflection.to_json(), |it| reflection.emit(it, &prefix.unwrap_or_default())))
    })?;
    if language.is_some() { Ok(PyString::new(py, &text).into_any()) } else { from_json(py, &text) }
}

/// Gives the capabilities, extensions and Vulkan features that modules need. It raises an `Error` for what `target_env`
/// or `profile` lacks.
#[pyfunction]
#[pyo3(signature = (
    modules, *, target_env = None, profile = None, profile_name = None, update_after_bind = false,
    allow_extension = None, avoid_capability = None, max_id_bound = None
))]
pub fn needs<'py>(
    modules: Object<'_, 'py>,
    target_env: Option<String>,
    profile: Option<Object<'_, 'py>>,
    profile_name: Option<String>,
    update_after_bind: bool,
    allow_extension: Option<Object<'_, 'py>>,
    avoid_capability: Option<Object<'_, 'py>>,
    max_id_bound: Option<u32>,
) -> PyResult<Bound<'py, PyAny>> {
    let (files, profiles) = (File::some(modules, "module")?, File::all(profile, "profile")?);
    let is_of_profile = profile_name.is_some() || update_after_bind;
    require(!is_of_profile || !profiles.is_empty(), "profile_name and update_after_bind need a profile")?;
    let choices = Choices::new(allow_extension, avoid_capability)?;
    let json = call(modules.py(), move |_| {
        let (env, requirements) = (parsed(&target_env)?, Requirements::new());
        let requirements = requirements.preferences(choices.apply(Preferences::new())?);
        let mut requirements = env.into_iter().fold(requirements, Requirements::target_env);
        let profiles: Vec<_> = profiles.into_iter().map(File::text).collect::<Result<_, _>>()?;
        if let [first, others @ ..] = &profiles[..] {
            let profile = Profile::new(first, others, profile_name.as_deref())?;
            requirements = requirements.profile(profile.update_after_bind(update_after_bind));
        }
        let sources = arguments::modules(files, reader(env, max_id_bound).any_version(true))?;
        let found: Vec<_> = sources.iter().map(|it| requirements.examine(it)).collect::<Result<_, _>>()?;
        match found.iter().filter_map(|module| module.unmet.clone()).reduce(spirel::Error::and) {
            Some(unmet) => Err(unmet),
            None => Ok(requirements.json(found)),
        }
    })?;
    from_json(modules.py(), &json)
}

fn from_json<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?.call_method1("loads", (text,))
}
