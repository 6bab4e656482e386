//! Scalars in uniform buffers whose values are known. A user promises them, and a campaign, which makes up the
//! inputs, chooses its own.

use serde::{Deserialize, Serialize};
use spirel_core::Result;

use crate::json::parse_versioned;

/// The newest format of facts files.
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct FactsFile {
    format: u32,
    uniforms: Vec<KnownUniform>,
}

/// A fact: a scalar in a uniform buffer always holds these bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownUniform {
    /// The buffer's descriptor set.
    pub set: u32,
    /// The buffer's binding.
    pub binding: u32,
    /// The members, elements and components that lead to the scalar.
    pub path: Vec<u32>,
    /// The scalar's bits.
    pub bits: u64,
}

impl KnownUniform {
    /// Reads a facts file.
    pub fn parse_file(text: &[u8]) -> Result<Vec<KnownUniform>> {
        parse_versioned(text, "a facts file", FORMAT_VERSION).map(|file: FactsFile| file.uniforms)
    }

    /// Writes a facts file.
    #[cfg(feature = "process")]
    pub(crate) fn file_of(uniforms: &[KnownUniform]) -> String {
        crate::json::json(&FactsFile { format: FORMAT_VERSION, uniforms: uniforms.into() }) + "\n"
    }
}
