//! What a module declares, and whether that enables a feature.
//!
//! These are the grammar's conditions alone, for a caller that walks the operands itself. Nothing here hashes
//! or allocates until a failure is put into words.

use std::fmt;

use spirel_core::binary::Binary;
use spirel_core::grammar::{BuiltIn, Capability, Category, ExtSet, Extension, GroupOperation, Kind, Op};
use spirel_core::{Diagnostic, TargetEnv, Version};

use crate::feature::any_of;
use crate::scan::is_free_until_used;
use crate::{CapabilitySet, Declarations, ExtensionSet, Feature, Offer, Requirement, offer};

/// A version, capabilities and extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declared {
    /// The version of SPIR-V.
    pub version: Version,
    /// The capabilities that are declared or implied. Add to them with [`CapabilitySet::cover`].
    pub capabilities: CapabilitySet,
    /// The extensions.
    pub extensions: ExtensionSet,
}

/// Which part of a requirement does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    /// None of its capabilities is declared.
    Capability,
    /// The version is too old, and no extension stands in.
    VersionOrExtension,
    /// The version is too new.
    Removed,
}

/// A feature that is not enabled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmet {
    /// The feature.
    pub feature: Feature,
    /// What it lacks.
    pub lack: Lack,
    /// Whether only the specification objects: spirv-val accepts it.
    pub is_strict_only: bool,
}

impl Declared {
    /// No capabilities and no extensions.
    pub fn new(version: Version) -> Declared {
        Declared { version, capabilities: CapabilitySet::default(), extensions: ExtensionSet::default() }
    }

    /// What a module declares before its memory model.
    pub fn of(binary: &Binary<'_>) -> Declared {
        Declarations::of(binary).enabled
    }

    /// Whether `capability` is declared or implied.
    #[inline]
    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(capability)
    }

    /// Whether the specification lets a module with these declarations use `feature`.
    #[inline]
    pub fn enables(&self, feature: Feature) -> bool {
        self.lack(&feature.requirement()).is_none()
    }

    /// The part of `requirement` that does not hold.
    #[inline]
    pub fn lack(&self, requirement: &Requirement) -> Option<Lack> {
        if !requirement.capabilities.is_empty() && !self.capabilities.contains_any(requirement.capabilities) {
            return Some(Lack::Capability);
        }
        if requirement.last.is_some_and(|last| last < self.version) {
            return Some(Lack::Removed);
        }
        let is_provided =
            requirement.is_core_in(self.version) || self.extensions.contains_any(requirement.extensions);
        (!is_provided).then_some(Lack::VersionOrExtension)
    }

    /// Checks one feature. One that is outside the grammar passes.
    #[inline]
    pub fn check(&self, feature: Feature) -> Result<(), Unmet> {
        match self.lack(&feature.requirement()) {
            None => Ok(()),
            Some(lack) => self.judge(feature, lack),
        }
    }

    /// Checks an opcode.
    #[inline]
    pub fn check_opcode(&self, op: Op) -> Result<(), Unmet> {
        self.check(Feature::Opcode(op))
    }

    /// Checks an extended instruction.
    #[inline]
    pub fn check_extended(&self, set: ExtSet, number: u32) -> Result<(), Unmet> {
        self.check(Feature::Extended(set, number))
    }

    /// Checks the first word of any operand: an enumerant, each flag of a mask, or the operation of an
    /// `OpSpecConstantOp`. Ids and other literals pass.
    #[inline]
    pub fn check_operand(&self, kind: Kind, word: u32) -> Result<(), Unmet> {
        match kind.category() {
            Category::ValueEnum => self.check(Feature::Enumerant(kind, word)),
            Category::BitEnum => kind
                .flags(word)
                .flatten()
                .try_for_each(|flag| self.check(Feature::Enumerant(kind, flag.value()))),
            _ if kind == Kind::LiteralSpecConstantOpInteger => {
                self.check_opcode(Op(word as u16)).map_err(|unmet| Unmet { is_strict_only: true, ..unmet })
            }
            _ => Ok(()),
        }
    }

    /// Whether spirv-val lets a module with these declarations declare `capability` for `env`.
    pub fn may_declare(&self, capability: Capability, env: TargetEnv) -> bool {
        match offer(env, capability) {
            Offer::Core => true,
            // spirv-val has no list for this one.
            _ if env.name == "vulkan1.1spv1.4" => true,
            Offer::WithImages => self.has(Capability::ImageBasic),
            _ => self.extensions.contains_any(Feature::Capability(capability).requirement().extensions),
        }
    }

    /// Applies the exceptions that the grammar cannot state, and those that spirv-val makes.
    #[cold]
    fn judge(&self, feature: Feature, lack: Lack) -> Result<(), Unmet> {
        let requirement = feature.requirement();
        let has_amd_ballot = self.extensions.contains(Extension::SPV_AMD_shader_ballot);
        let is_strict_only = match (feature, lack) {
            // These need their capability only where they are used, not where they are declared.
            (Feature::Enumerant(Kind::BuiltIn, value), _) if is_free_until_used(BuiltIn(value)) => {
                return Ok(());
            }
            (Feature::Enumerant(Kind::GroupOperation, value), _)
                if has_amd_ballot && value <= GroupOperation::ExclusiveScan.0 =>
            {
                return Ok(());
            }
            (Feature::Opcode(_), Lack::Capability) => {
                has_amd_ballot && requirement.extensions == [Extension::SPV_AMD_shader_ballot]
            }
            (Feature::Opcode(op), Lack::VersionOrExtension) => {
                !requirement.capabilities.is_empty() && op != Op::TerminateInvocation
            }
            (Feature::Extended(..), _) => requirement.capabilities != [Capability::InterpolationFunction],
            _ => false,
        };
        Err(Unmet { feature, lack, is_strict_only })
    }
}

impl Lack {
    /// The code of its diagnostic.
    pub fn code(self) -> &'static str {
        match self {
            Self::Capability => "missing-capability",
            Self::VersionOrExtension => "missing-extension",
            Self::Removed => "wrong-version",
        }
    }

    /// What to say after the name of a feature that has this `requirement`.
    pub fn describe(self, requirement: &Requirement) -> String {
        match (self, requirement.last) {
            (Self::Capability, _) => format!("needs the capability {}", any_of(requirement.capabilities)),
            (Self::Removed, Some(last)) => format!("needs SPIR-V {last} or earlier"),
            _ => {
                let version = requirement.first.map(|first| format!("SPIR-V {first}"));
                let extensions = requirement.extensions.iter().map(Extension::to_string);
                format!("needs {}", any_of(version.into_iter().chain(extensions)))
            }
        }
    }
}

impl fmt::Display for Unmet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.feature, self.lack.describe(&self.feature.requirement()))
    }
}

impl From<Unmet> for Diagnostic {
    fn from(unmet: Unmet) -> Diagnostic {
        Diagnostic::new(unmet.lack.code(), unmet.to_string())
    }
}
