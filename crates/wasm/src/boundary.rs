//! How arguments, results and errors cross between JavaScript and Rust.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_bytes::ByteBuf;
use spirel::{Error, Format, Reader, Result, Severity, Source, TargetEnv, TextFile};
use wasm_bindgen::JsValue;

/// What an export returns, or throws.
pub type Reply = std::result::Result<JsValue, JsValue>;

/// Runs `job` on the fields of `arguments`.
pub fn call<A: DeserializeOwned, R: Serialize>(
    arguments: JsValue,
    job: impl FnOnce(A) -> Result<R>,
) -> Reply {
    match read(arguments).and_then(job) {
        Ok(result) => Ok(to_js(&result)),
        Err(error) => Err(to_js(&Diagnostic::all(error.diagnostics()))),
    }
}

/// Bytes become a `Uint8Array`, and `None` becomes `undefined`.
pub fn to_js(value: &impl Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(value).expect("no result holds an integer beyond 2^53")
}

/// Reads the object as a map. As a struct, only the known fields would be looked up, and a misspelt option would be lost.
fn read<A: DeserializeOwned>(arguments: JsValue) -> Result<A> {
    struct Fields<A>(PhantomData<A>);

    impl<'de, A: Deserialize<'de>> Visitor<'de> for Fields<A> {
        type Value = Result<A>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'de>>(self, map: M) -> std::result::Result<Result<A>, M::Error> {
            let fields = serde_path_to_error::deserialize(MapAccessDeserializer::new(map));
            Ok(fields.map_err(|error| bad_argument(error.to_string().replacen("Error: ", "", 1))))
        }
    }

    let fields = serde_wasm_bindgen::Deserializer::from(arguments).deserialize_map(Fields(PhantomData));
    fields.map_err(bad_argument)?
}

pub fn bad_argument(problem: impl ToString) -> Error {
    Error::new("bad-argument", problem.to_string())
}

/// The contents of a `.spv` file.
pub fn binary(words: &[u32]) -> ByteBuf {
    spirel::words_to_bytes(words).into()
}

pub fn target_env(name: Option<String>) -> Result<Option<TargetEnv>> {
    name.as_deref().map(str::parse).transpose()
}

#[cfg(feature = "full")]
pub fn preferences(
    allowed_extensions: &[String],
    avoided_capabilities: &[String],
) -> Result<spirel::Preferences> {
    let preferences =
        allowed_extensions.iter().try_fold(spirel::Preferences::new(), |all, it| all.allow_extension(it))?;
    avoided_capabilities.iter().try_fold(preferences, |all, it| all.avoid_capability(it))
}

/// The contents of a file, and what errors call it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct File {
    pub name: String,
    pub data: ByteBuf,
    pub preserve_numeric_ids: bool,
    own_version: bool,
}

impl File {
    pub fn module(self, reader: Reader) -> Source {
        let reader = reader.prefer_version_comment(self.own_version);
        reader.preserve_numeric_ids(self.preserve_numeric_ids).read(self.name, self.data.into_vec())
    }

    #[cfg(feature = "full")]
    pub fn modules(files: Vec<File>, reader: Reader) -> Vec<Source> {
        files.into_iter().map(|file| file.module(reader)).collect()
    }

    pub fn text(self) -> Result<TextFile> {
        TextFile::new(self.name, &self.data)
    }
}

/// The fields of a diagnostic in `--json`, and a few more that an editor needs.
#[derive(Serialize)]
pub struct Diagnostic {
    severity: &'static str,
    code: String,
    message: String,
    notes: Vec<String>,
    help: Option<String>,
    vuid: Option<String>,
    file: Option<String>,
    line: Option<usize>,
    span: Option<[usize; 2]>,
    word: Option<usize>,
    instruction: Option<String>,
    function: Option<String>,
    source: Option<String>,
    rendered: String,
}

impl Diagnostic {
    pub fn all(diagnostics: &[spirel::Diagnostic]) -> Vec<Diagnostic> {
        let convert = |it: &spirel::Diagnostic| Diagnostic {
            severity: if it.severity() == Severity::Warning { "warning" } else { "error" },
            code: it.code().into(),
            message: it.message().into(),
            notes: it.notes().into(),
            help: it.help().map(Into::into),
            vuid: it.vuid().map(Into::into),
            file: it.file().map(Into::into),
            line: it.line(),
            span: it.span().map(|span| [span.start, span.end]),
            word: it.word(),
            instruction: it.excerpt().map(Into::into),
            function: it.function().map(Into::into),
            source: it.source_location().map(Into::into),
            rendered: it.render(Format::Human),
        };
        diagnostics.iter().map(convert).collect()
    }
}
