//! The columns of the table of passes.

/// Passes that share a heading in the help.
#[derive(Debug)]
pub struct Family {
    /// The heading.
    pub title: &'static str,
    /// The passes' flags, in the order of the help.
    pub flags: &'static [PassInfo],
}

/// What a pass does to the behaviour of a module, which decides how its result can be tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behavior {
    /// The result behaves as the input does.
    Kept,
    /// The result behaves as the input does when the specialisation constants have their defaults.
    KeptForDefaults,
    /// The result behaves as the input does when the specialisation constants have the pass's values.
    KeptForValues,
    /// The pass deliberately changes what the string names.
    Changes(&'static str),
}

/// Whether a flag takes an argument, and the argument's name in the help.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// `--flag`.
    None,
    /// `--flag` or `--flag=VALUE`.
    Optional(&'static str),
    /// `--flag=VALUE` or `--flag VALUE`.
    Required(&'static str),
}

/// Adjacent passes that have a phase run in the order of their phases, whichever way they were typed. Only that
/// order gives the best result: the optimiser leaves strings to strip, and removes what would hold a module to its
/// version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Optimize,
    Strip,
    Retarget,
}

/// The debug information that a pass removes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Strip {
    /// The non-semantic DebugInfo sets.
    NonSemantic,
    /// All debug information.
    Debug,
}

/// The flag, help and properties of a pass, whatever its argument.
#[derive(Debug)]
pub struct PassInfo {
    /// The flag as it is typed, with its dashes.
    pub name: &'static str,
    /// What the pass does, in one line.
    pub help: &'static str,
    /// What follows the flag.
    pub argument: Argument,
    /// What the pass does to the module's behaviour.
    pub behavior: Behavior,
    pub(super) adds_declarations: bool,
    pub(super) accepts_hlsl: bool,
    pub(crate) phase: Option<Phase>,
    /// This debug information is removed early, before the first pass runs.
    pub(crate) strips: Option<Strip>,
    /// Whether the pass must refuse a module with a function that is kept verbatim.
    pub(crate) needs_all_code: bool,
    /// Whether the pass rewrites a binary and leaves its code as it is, so that the result need not be loaded.
    pub(crate) keeps_code: bool,
}

impl PassInfo {
    pub(super) const fn new(name: &'static str, help: &'static str) -> Self {
        PassInfo {
            name,
            help,
            argument: Argument::None,
            behavior: Behavior::Kept,
            adds_declarations: false,
            accepts_hlsl: false,
            phase: None,
            strips: None,
            needs_all_code: false,
            keeps_code: false,
        }
    }

    pub(super) const fn optional(self, name: &'static str) -> Self {
        PassInfo { argument: Argument::Optional(name), ..self }
    }

    pub(super) const fn required(self, name: &'static str) -> Self {
        PassInfo { argument: Argument::Required(name), ..self }
    }

    pub(super) const fn adding_declarations(self) -> Self {
        PassInfo { adds_declarations: true, ..self }
    }

    pub(super) const fn accepting_hlsl(self) -> Self {
        PassInfo { accepts_hlsl: true, ..self }
    }

    pub(super) const fn in_phase(self, phase: Phase) -> Self {
        PassInfo { phase: Some(phase), ..self }
    }

    pub(super) const fn stripping(self, strip: Strip) -> Self {
        PassInfo { strips: Some(strip), ..self }
    }

    pub(super) const fn on_all_code(self) -> Self {
        PassInfo { needs_all_code: true, ..self }
    }

    pub(super) const fn keeping_code(self) -> Self {
        PassInfo { keeps_code: true, ..self }
    }

    pub(super) const fn behaving(self, behavior: Behavior) -> Self {
        PassInfo { behavior, ..self }
    }

    pub(super) const fn changing(self, what: &'static str) -> Self {
        self.behaving(Behavior::Changes(what))
    }
}
