//! Python's arguments as plain Rust values, which a job can take to another thread.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyMemoryView, PyString, PyTuple};
use spirel::{Error, Limits, Preferences, Reader, Source, TargetEnv, TextFile, Validator};

/// Any argument.
pub type Object<'a, 'py> = &'a Bound<'py, PyAny>;

/// How a string of a module that is not UTF-8 survives as a `str`.
pub const LOSSLESS: (&str, &str) = ("utf-8", "surrogateescape");

/// A path, or the contents of a file as `str` or anything like `bytes`.
pub enum File {
    Path(PathBuf),
    Contents { name: String, bytes: Vec<u8> },
}

impl File {
    /// Errors call contents `<noun>`.
    pub fn new(object: Object<'_, '_>, noun: &str) -> PyResult<File> {
        let bytes = if let Ok(text) = object.cast::<PyString>() {
            let text = text.call_method1("encode", LOSSLESS)?.cast_into::<PyBytes>()?.as_bytes().to_vec();
            if str::from_utf8(&text).is_ok_and(is_file_name) {
                let problem = format!("a str is the text of the {noun}: to read a file, give a pathlib.Path");
                return Err(PyValueError::new_err(problem));
            }
            text
        } else if object.hasattr("__fspath__")? {
            return Ok(File::Path(object.extract()?));
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            bytes.as_bytes().to_vec()
        } else if let Ok(view) = PyMemoryView::from(object) {
            view.call_method0("tobytes")?.cast_into::<PyBytes>()?.as_bytes().to_vec()
        } else {
            let given = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "the {noun} must be bytes, a str or a path, not {given}"
            )));
        };
        Ok(File::Contents { name: format!("<{noun}>"), bytes })
    }

    /// None, one, or a list of them, which errors tell apart by number.
    pub fn all(object: Option<Object<'_, '_>>, noun: &str) -> PyResult<Vec<File>> {
        match &one_or_many(object)?[..] {
            [only] => Ok(vec![File::new(only, noun)?]),
            all => all
                .iter()
                .zip(1..)
                .map(|(file, number)| File::new(file, &format!("{noun} {number}")))
                .collect(),
        }
    }

    /// The same, but there must be one.
    pub fn some(object: Object<'_, '_>, noun: &str) -> PyResult<Vec<File>> {
        let all = File::all(Some(object), noun)?;
        require(!all.is_empty(), &format!("give at least one {noun}"))?;
        Ok(all)
    }

    /// Where the files that it names are.
    pub fn folder(&self) -> PathBuf {
        match self {
            File::Path(path) => path.parent().unwrap_or(path).into(),
            File::Contents { .. } => PathBuf::new(),
        }
    }

    /// Its name and its bytes.
    pub fn read(self) -> spirel::Result<(String, Vec<u8>)> {
        match self {
            File::Contents { name, bytes } => Ok((name, bytes)),
            File::Path(path) => {
                let name = path.display().to_string();
                let unread = |error| Error::new("io", format!("cannot read: {error}")).in_file(&name);
                spirel::files::read(&path).map_err(unread).map(|bytes| (name, bytes))
            }
        }
    }

    pub fn module(self, reader: Reader) -> spirel::Result<Source> {
        self.read().map(|(name, bytes)| reader.read(name, bytes))
    }

    pub fn text(self) -> spirel::Result<TextFile> {
        self.read().and_then(|(name, bytes)| TextFile::new(name, &bytes))
    }
}

fn is_file_name(text: &str) -> bool {
    !text.contains('\n') && Path::new(text).is_file()
}

pub fn modules(files: Vec<File>, reader: Reader) -> spirel::Result<Vec<Source>> {
    files.into_iter().map(|file| file.module(reader)).collect()
}

/// The items of a list or a tuple, or else the object itself.
pub fn one_or_many<'py>(object: Option<Object<'_, 'py>>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    match object {
        Some(all) if all.is_instance_of::<PyList>() || all.is_instance_of::<PyTuple>() => {
            all.try_iter()?.collect()
        }
        _ => Ok(object.into_iter().cloned().collect()),
    }
}

pub fn names(object: Option<Object<'_, '_>>) -> PyResult<Vec<String>> {
    one_or_many(object)?.iter().map(|name| name.extract()).collect()
}

/// Refuses arguments that make no sense together.
pub fn require(holds: bool, problem: &str) -> PyResult<()> {
    if holds { Ok(()) } else { Err(PyValueError::new_err(problem.to_owned())) }
}

/// A number or a truth value, as a command line has it.
pub fn spelling(value: Object<'_, '_>) -> PyResult<String> {
    Ok(value.str()?.to_cow()?.to_lowercase())
}

/// Parses an option that may be absent.
pub fn parsed<T: FromStr<Err = Error>>(text: &Option<String>) -> spirel::Result<Option<T>> {
    text.as_deref().map(str::parse).transpose()
}

pub fn reader(target_env: Option<TargetEnv>, max_id_bound: Option<u32>) -> Reader {
    Reader::new().target_env(target_env).max_id_bound(max_id_bound.unwrap_or(Limits::default().max_id_bound))
}

/// The keywords that relax or limit validation.
pub struct Validation(Vec<(String, String)>);

impl Validation {
    /// They are all that the signature of `function` leaves over.
    pub fn new(function: &str, keywords: Option<&Bound<'_, PyDict>>) -> PyResult<Validation> {
        let option = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
            let name: String = name.extract()?;
            if !Validator::option_names().any(|known| known == name) {
                return Err(PyTypeError::new_err(format!(
                    "{function}() got an unexpected keyword argument '{name}'"
                )));
            }
            Ok((name, spelling(&value)?))
        };
        keywords.into_iter().flatten().map(option).collect::<PyResult<_>>().map(Validation)
    }

    pub fn apply(&self, validator: Validator) -> spirel::Result<Validator> {
        self.0.iter().try_fold(validator, |validator, (name, value)| validator.option(name, value))
    }
}

/// The keywords that guide the choice of capabilities and extensions.
pub struct Choices {
    allowed: Vec<String>,
    avoided: Vec<String>,
}

impl Choices {
    pub fn new(
        allow_extension: Option<Object<'_, '_>>,
        avoid_capability: Option<Object<'_, '_>>,
    ) -> PyResult<Choices> {
        let mut allowed = names(allow_extension)?;
        // An empty list allows none, where no list leaves the default.
        allowed.extend(allow_extension.map(|_| "none".into()));
        Ok(Choices { allowed, avoided: names(avoid_capability)? })
    }

    pub fn apply(&self, preferences: Preferences) -> spirel::Result<Preferences> {
        let preferences = self.allowed.iter().try_fold(preferences, |all, name| all.allow_extension(name))?;
        self.avoided.iter().try_fold(preferences, |all, name| all.avoid_capability(name))
    }
}
