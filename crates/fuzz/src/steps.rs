//! The steps file: a list of transformations, and the module that they belong to.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use spirel_core::{Diagnostic, Result};

use crate::json::{json, parse_versioned};
use crate::name::stable_hash;
use crate::transformations::Transformation;
use crate::uniforms::KnownUniform;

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
    /// The name of the step's transformation.
    pub fn kind(&self) -> &'static str {
        self.transformation.kind()
    }
}

/// What a steps file holds.
#[derive(Clone, Debug, Deserialize)]
pub struct StepsFile<S = Step> {
    /// The fingerprint of the module.
    pub(crate) module: String,
    /// The known uniforms on which the steps may rely.
    #[serde(default)]
    pub uniforms: Vec<KnownUniform>,
    /// The steps, in order.
    pub steps: Vec<S>,
}

pub(crate) fn fingerprint(words: &[u32]) -> String {
    format!("{:016x}", stable_hash(words.iter().flat_map(|word| word.to_le_bytes())))
}

/// Whoever deletes the line of the last step leaves a comma before the closing `]}`, which JSON forbids.
fn without_last_comma(text: &[u8]) -> Cow<'_, [u8]> {
    match b"}],".iter().try_fold(text, |rest, &last| rest.trim_ascii_end().strip_suffix(&[last])) {
        Some(rest) => [rest, b"]}"].concat().into(),
        None => text.into(),
    }
}

impl StepsFile {
    /// Parses a steps file.
    pub fn parse(text: &[u8]) -> Result<StepsFile> {
        let StepsFile::<serde_json::Value> { module, uniforms, steps } =
            parse_versioned(&without_last_comma(text), "a steps file", FORMAT_VERSION)?;
        let read = |(step, position): (_, u32)| {
            serde_json::from_value(step).map_err(|error| {
                Diagnostic::new("bad-file", format!("step {position} of the list is damaged: {error}"))
                    .with_help("any step may be deleted")
            })
        };
        Ok(StepsFile {
            module,
            uniforms,
            steps: steps.into_iter().zip(1..).map(read).collect::<Result<_>>()?,
        })
    }

    /// Writes the file, with one step to a line.
    pub fn to_text(&self) -> String {
        let (module, uniforms) = (json(&self.module), json(&self.uniforms));
        let steps: Vec<String> = self.steps.iter().map(|step| format!("\n  {}", json(step))).collect();
        let steps = steps.join(",");
        format!(
            "{{\"format\": {FORMAT_VERSION}, \"module\": {module}, \"uniforms\": {uniforms}, \"steps\": [{steps}\n]}}\n"
        )
    }
}
