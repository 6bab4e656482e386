//! The opcodes, enumerants and other features that the grammar sets conditions on, and those conditions.

use std::fmt;

use spirel_core::Version;
use spirel_core::grammar::{Capability, Entry, ExtSet, Extension, Kind, Op};

/// Something that a module can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Feature {
    /// An instruction.
    Opcode(Op),
    /// An enumerant, or one flag of a mask.
    Enumerant(Kind, u32),
    /// An extended instruction.
    Extended(ExtSet, u32),
    /// A capability itself.
    Capability(Capability),
}

/// What must hold for a feature to be used: one of its capabilities is declared or implied, and the version
/// is in its range or, if that is too old, one of its extensions is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    /// Any one is enough. If it is empty, none is needed.
    pub capabilities: &'static [Capability],
    /// Any one stands in for `first`.
    pub extensions: &'static [Extension],
    /// The first version that needs no extension, if there is one.
    pub first: Option<Version>,
    /// The last version that has the feature, if it was removed.
    pub last: Option<Version>,
}

impl Requirement {
    /// The requirement that always holds.
    pub const NONE: Requirement =
        Requirement { capabilities: &[], extensions: &[], first: Some(Version::V1_0), last: None };

    /// Whether `version` has the feature with no extension, or once had it.
    #[inline]
    pub fn is_core_in(&self, version: Version) -> bool {
        self.first.is_some_and(|first| first <= version)
    }

    #[inline]
    fn of(entry: &Entry) -> Requirement {
        let (extensions, first) = (entry.extensions(), entry.first_version());
        let first = match extensions {
            // With neither a version nor an extension, it comes with its capability or its instruction.
            [] => first.or(Some(Version::V1_0)),
            _ => first,
        };
        Requirement { capabilities: entry.capabilities(), extensions, first, last: entry.last_version() }
    }
}

impl Feature {
    /// What the grammar says of it.
    #[inline]
    pub fn entry(self) -> Option<&'static Entry> {
        match self {
            Self::Opcode(op) => op.entry(),
            Self::Enumerant(kind, value) => kind.table().by_value(value),
            Self::Extended(set, number) => set.table().by_value(number),
            Self::Capability(capability) => capability.entry(),
        }
    }

    /// The feature's requirement. A feature outside the grammar requires nothing.
    #[inline]
    pub fn requirement(self) -> Requirement {
        let Some(entry) = self.entry() else { return Requirement::NONE };
        let stated = Requirement::of(entry);
        match self {
            // The capabilities of a capability are those that it implies.
            Self::Capability(_) | Self::Enumerant(Kind::Capability, _) => {
                Requirement { capabilities: &[], ..stated }
            }
            // The grammar gives an opcode the extension that introduced it, though later ones enable it too.
            Self::Opcode(_) if stated.first.is_none() && come_with_extensions(stated.capabilities) => {
                Requirement { capabilities: stated.capabilities, ..Requirement::NONE }
            }
            // Where an extension has become core, the grammar may name it only on the capability.
            _ if stated.first > Some(Version::V1_0)
                && stated.extensions.is_empty()
                && were_promoted(stated.capabilities) =>
            {
                Requirement { first: Some(Version::V1_0), ..stated }
            }
            // The grammar gives these no version, which stands for 1.0.
            Self::Extended(..) if !stated.extensions.is_empty() => Requirement { first: None, ..stated },
            _ => stated,
        }
    }
}

fn come_with_extensions(capabilities: &[Capability]) -> bool {
    let is_core = |capability: &Capability| capability.entry().and_then(Entry::first_version).is_some();
    !capabilities.is_empty() && !capabilities.iter().any(is_core)
}

fn were_promoted(capabilities: &[Capability]) -> bool {
    let has_extension =
        |capability: &Capability| capability.entry().is_some_and(|entry| !entry.extensions().is_empty());
    !capabilities.is_empty() && capabilities.iter().all(has_extension)
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (*self, self.entry()) {
            (Self::Opcode(op), _) => write!(f, "{op}"),
            (Self::Capability(capability), _) => write!(f, "Capability {capability}"),
            (Self::Enumerant(kind, _), Some(entry)) => write!(f, "{kind} {}", entry.name()),
            (Self::Enumerant(kind, value), None) => write!(f, "{kind} {value}"),
            (Self::Extended(set, _), Some(entry)) => write!(f, "{set} {}", entry.name()),
            (Self::Extended(set, number), None) => write!(f, "{set} {number}"),
        }
    }
}

/// `A`, `A or B`, `A, B or C`.
pub(crate) fn any_of<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let names: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match &names[..] {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        _ => names.concat(),
    }
}
