//! The steps file: a list of transformations, and the module that they belong to.

use serde::{Deserialize, Serialize};
use spirel_core::{Diagnostic, Result};

use crate::facts::KnownUniform;
use crate::kinds::Transformation;
use crate::name::stable_hash;

/// The newest format of steps files.
const FORMAT_VERSION: u32 = 1;

/// One transformation, with the number after which the things that it makes are named.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    #[serde(rename = "step")]
    pub(crate) number: u32,
    #[serde(flatten)]
    pub(crate) transformation: Transformation,
}

impl Step {
    /// The name of its kind.
    pub fn kind(&self) -> &'static str {
        self.transformation.kind()
    }
}

/// What a steps file holds.
#[derive(Clone, Debug, Deserialize)]
pub struct StepsFile {
    /// The fingerprint of the module.
    pub(crate) module: String,
    /// What the user promised of its uniforms.
    #[serde(default)]
    pub uniforms: Vec<KnownUniform>,
    /// The steps, in order.
    pub steps: Vec<Step>,
}

pub(crate) fn fingerprint(words: &[u32]) -> String {
    format!("{:016x}", stable_hash(words.iter().flat_map(|word| word.to_le_bytes())))
}

/// Reads a JSON file whose `format` field may be at most `newest`. Messages call it `what`.
pub(crate) fn parse_versioned<'a, T: Deserialize<'a>>(text: &'a [u8], what: &str, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let malformed = |error| Diagnostic::new("bad-file", format!("this is not {what}: {error}"));
    let Versioned { format } = serde_json::from_slice(text).map_err(malformed)?;
    if format > newest {
        let message =
            format!("this is {what} of format {format}, and this release reads up to format {newest}");
        return Err(Diagnostic::new("newer-format", message).with_help("a newer Spirel can read it"));
    }
    serde_json::from_slice(text).map_err(malformed)
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}

impl StepsFile {
    /// Reads one.
    pub fn parse(text: &[u8]) -> Result<StepsFile> {
        parse_versioned(text, "a steps file", FORMAT_VERSION)
    }

    /// Writes it, with one step to a line.
    pub fn to_text(&self) -> String {
        let (module, uniforms) = (json(&self.module), json(&self.uniforms));
        let steps: Vec<String> = self.steps.iter().map(|step| format!("\n  {}", json(step))).collect();
        let steps = steps.join(",");
        format!(
            "{{\"format\": {FORMAT_VERSION}, \"module\": {module}, \"uniforms\": {uniforms}, \"steps\": [{steps}\n]}}\n"
        )
    }
}
