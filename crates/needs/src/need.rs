//! What a module's contents need, before any choice is made among alternatives.

use std::fmt;

use spirel_core::binary::{Binary, Inst};
use spirel_core::grammar::{Capability, Extension, Op};
use spirel_core::{Diagnostic, Location, Result};

use crate::{Declared, Feature, Force, Requirement, Rule, scan};

/// The feature or rule that has a requirement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    /// Something that the grammar sets conditions on.
    Feature(Feature),
    /// Something that the grammar is silent about.
    Rule(Rule),
}

impl Subject {
    /// What it requires.
    pub fn requirement(self) -> Requirement {
        match self {
            Self::Feature(feature) => feature.requirement(),
            Self::Rule(rule) => rule.requirement(),
        }
    }
}

impl From<Feature> for Subject {
    fn from(feature: Feature) -> Subject {
        Subject::Feature(feature)
    }
}

impl From<Rule> for Subject {
    fn from(rule: Rule) -> Subject {
        Subject::Rule(rule)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Feature(feature) => feature.fmt(f),
            Self::Rule(rule) => f.write_str(rule.row().text),
        }
    }
}

/// Where an instruction is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    /// Its position among the instructions.
    pub index: u32,
    /// The position of its first word.
    pub offset: u32,
    /// Its opcode.
    pub op: Op,
}

impl Site {
    /// Where it is, for a diagnostic.
    pub fn location(self) -> Location {
        Location::Word(self.offset as usize)
    }
}

impl From<Inst<'_>> for Site {
    fn from(inst: Inst<'_>) -> Site {
        Site { index: inst.index, offset: inst.offset, op: inst.op() }
    }
}

/// A requirement, and the first instruction that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    /// The feature or rule that has the requirement.
    pub subject: Subject,
    /// What must hold.
    pub requirement: Requirement,
    /// How certain the need is.
    pub force: Force,
    /// The instruction.
    pub site: Site,
}

impl Need {
    pub(crate) fn tolerated(&self) -> &'static [Capability] {
        match self.subject {
            Subject::Rule(rule) => rule.row().tolerated,
            Subject::Feature(_) => &[],
        }
    }

    pub(crate) fn waivers(&self) -> &'static [Extension] {
        match self.subject {
            Subject::Rule(rule) => rule.row().waivers,
            Subject::Feature(_) => &[],
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject {
            Subject::Feature(Feature::Opcode(op)) if op == self.site.op => write!(f, "{op}"),
            subject => write!(f, "{subject} ({})", self.site.op),
        }
    }
}

/// All that a module needs. It depends on the contents alone, and not on what is declared.
#[derive(Clone, Debug)]
pub struct Needs {
    /// Sorted by subject, so that their order is not that of the instructions.
    pub(crate) list: Vec<Need>,
    /// The first instruction that may need anything, as it is outside the grammar or declares conditionally.
    pub opaque: Option<Site>,
}

impl Needs {
    /// Analyses a module. It need not be valid, but its operands must fit the grammar.
    pub fn of(binary: &Binary<'_>) -> Result<Needs> {
        scan::run(binary)
    }

    /// Each need.
    pub fn iter(&self) -> impl Iterator<Item = &Need> + Clone {
        self.list.iter()
    }

    /// Each need that `declared` does not satisfy, with its error.
    pub fn unmet(&self, declared: &Declared) -> impl Iterator<Item = (&Need, Diagnostic)> {
        self.iter().filter_map(|need| {
            if need.force == Force::Possible || declared.extensions.contains_any(need.waivers()) {
                return None;
            }
            let lack = declared.lack(&need.requirement)?;
            let message = format!("{need} {}", lack.describe(&need.requirement));
            let error = Diagnostic::new(lack.code(), message).at(need.site.location());
            Some((need, error))
        })
    }
}
