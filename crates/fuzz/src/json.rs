//! Reads and writes the JSON of the stored formats.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use spirel_core::{Diagnostic, Result};

/// Reads a JSON file whose `format` field may be at most `newest`. Messages call it `what`.
pub(crate) fn parse_versioned<'a, T: Deserialize<'a>>(text: &'a [u8], what: &str, newest: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: NonZeroU32,
    }
    let malformed = |error| Diagnostic::new("bad-file", format!("this is not {what}: {error}"));
    let Versioned { format } = serde_json::from_slice(text).map_err(malformed)?;
    if format.get() > newest {
        return Err(Diagnostic::newer_format(what, format, newest));
    }
    serde_json::from_slice(text).map_err(malformed)
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}
