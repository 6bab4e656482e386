//! Stable names, by which a step refers to an instruction whichever other steps were applied.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// An instruction of the original module, or one that a step made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) enum Name {
    /// `%12`: the original instruction with this result id.
    Id(u32),
    /// `#40`: the original instruction at this position, which has no result.
    Position(u32),
    /// `7.2`: a part of what the step with this number made.
    Made { step: u32, part: u32 },
}

/// One operand of an instruction, counted after its result.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Use {
    pub user: Name,
    pub operand: usize,
}

/// A range of code that starts at `first`, and ends after `count` instructions of a block, or with the block.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    pub first: Name,
    pub count: usize,
    /// The label of a later block. If present, the range extends into that block, and `count` is counted from its
    /// start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub into: Option<Name>,
}

/// A value that does not matter. Where the named one is missing or unfit, zero stands in.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Filler {
    Value(Name),
    /// A constant that has this small number in each lane.
    Number(i8),
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Id(number) => write!(f, "%{number}"),
            Name::Position(position) => write!(f, "#{position}"),
            Name::Made { step, part } => write!(f, "{step}.{part}"),
        }
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Name, String> {
        let number = |digits: &str| {
            digits.parse().map_err(|_| format!("`{text}` is not a name such as %12, #40 or 7.2"))
        };
        if let Some(digits) = text.strip_prefix('%') {
            return number(digits).map(Name::Id);
        }
        if let Some(digits) = text.strip_prefix('#') {
            return number(digits).map(Name::Position);
        }
        let (step, part) = text.split_once('.').unwrap_or_default();
        Ok(Name::Made { step: number(step)?, part: number(part)? })
    }
}

impl From<Name> for String {
    fn from(name: Name) -> String {
        name.to_string()
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Name, String> {
        text.parse()
    }
}

/// FNV-1a. Stored files depend on its values, so it must never change.
pub(crate) fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes
        .into_iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
