//! Every pass that a user can name. The command line takes its flags and their help from here, so a new
//! pass needs only a row.
//!
//! This file says what a row is. `code` has the rows of the passes that optimise code, `declarations` the
//! others, and `arguments` reads what follows a flag.

pub(crate) mod arguments;
mod code;
mod declarations;

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result, TargetEnv, suggest};
use spirel_ir::{Function, Module};

use crate::constants;
use crate::context::Context;
use crate::steps::PassContext;
use crate::tidy::strip::Strip;

/// Flags that belong together.
pub struct Family {
    /// Their heading in the help.
    pub title: &'static str,
    /// In the order of the help.
    pub flags: &'static [Flag],
}

/// All flags that name passes, in the order of the help.
pub static FAMILIES: &[&Family] = &[
    &code::PIPELINES,
    &code::CALLS,
    &code::VARIABLES,
    &code::VALUES,
    &code::CONTROL,
    &code::LOOPS,
    &code::DEAD,
    &declarations::CONSTANTS,
    &declarations::RESOURCES,
    &declarations::LEGALITY,
    &declarations::FEATURES,
    &declarations::FORM,
];

/// What a pass means for the behaviour of a module, and so for testing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Behavior {
    /// The result does what the input does.
    Kept,
    /// It does so where the specialisation constants have their defaults.
    KeptForDefaults,
    /// It does so where they have the values of [`Step::frozen_values`].
    KeptForValues,
    /// It changes this on purpose.
    Changes(&'static str),
}

/// A flag that names a pass.
pub struct Flag {
    /// As it is typed, with its dashes.
    pub name: &'static str,
    /// What it does, in one line.
    pub help: &'static str,
    /// What follows it.
    pub argument: Argument,
    /// What it means for the module's behaviour.
    pub behavior: Behavior,
    adds_declarations: bool,
    accepts_hlsl: bool,
    pub(crate) phase: Option<Phase>,
    /// The debug information that it removes, which is then gone before the first step.
    pub(crate) strips: Option<Strip>,
    /// Whether it must refuse a module with a function that is kept word for word.
    pub(crate) needs_all_code: bool,
    /// Whether there is anything for it to do. If not, the module is not even prepared, and keeps its words.
    pub(crate) applies: fn(&Module) -> bool,
    pub(crate) run: Run,
}

/// Flags that have a phase, and follow each other, run in the order of their phases, whichever way they were typed.
/// Only that order gives the best result: the optimiser leaves strings to strip, and removes what would hold a module
/// to its version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Optimize,
    Strip,
    Retarget,
}

/// What follows a flag: its name in the help, and a check that refuses a bad one before any file is read.
#[derive(Clone, Copy)]
pub enum Argument {
    /// Nothing.
    None,
    /// `--flag` or `--flag=VALUE`.
    Optional(&'static str, Check),
    /// `--flag=VALUE` or `--flag VALUE`.
    Required(&'static str, Check),
}

type Check = fn(&str) -> Result<()>;

/// The code of a pass.
#[derive(Clone, Copy)]
pub(crate) enum Run {
    /// Works on each function that may be optimised, and says whether it changed it.
    Functions(fn(&mut Context<'_>, &mut Function) -> bool),
    /// Works on the module, and ends each of its stages with [`PassContext::ended`], or through [`PassContext::runner`].
    Stages(fn(&mut PassContext<'_>) -> Result<()>),
    /// The same, but takes the module as it is, and calls [`PassContext::prepare`] only if it must.
    Whole(fn(&mut PassContext<'_>) -> Result<()>),
    /// Works on the whole module in one stage, and says whether it changed it.
    Edit(Edit),
    /// Reads the module as a binary, and gives the words that take its place.
    Words(Rewrite),
}

pub(crate) type Edit = fn(&mut PassContext<'_>) -> Result<bool>;
pub(crate) type Rewrite = fn(&Binary<'_>, &mut PassContext<'_>) -> Result<Vec<u32>>;

/// A flag that takes no argument.
pub(crate) const fn flag(name: &'static str, help: &'static str, run: Run) -> Flag {
    Flag {
        name,
        help,
        argument: Argument::None,
        behavior: Behavior::Kept,
        adds_declarations: false,
        accepts_hlsl: false,
        phase: None,
        strips: None,
        needs_all_code: false,
        applies: |_| true,
        run,
    }
}

impl Flag {
    pub(crate) const fn optional(self, name: &'static str, check: Check) -> Flag {
        Flag { argument: Argument::Optional(name, check), ..self }
    }

    pub(crate) const fn required(self, name: &'static str, check: Check) -> Flag {
        Flag { argument: Argument::Required(name, check), ..self }
    }

    pub(crate) const fn adding_declarations(self) -> Flag {
        Flag { adds_declarations: true, ..self }
    }

    pub(crate) const fn accepting_hlsl(self) -> Flag {
        Flag { accepts_hlsl: true, ..self }
    }

    pub(crate) const fn in_phase(self, phase: Phase) -> Flag {
        Flag { phase: Some(phase), ..self }
    }

    pub(crate) const fn stripping(self, strip: Strip) -> Flag {
        Flag { strips: Some(strip), ..self }
    }

    pub(crate) const fn on_all_code(self) -> Flag {
        Flag { needs_all_code: true, ..self }
    }

    pub(crate) const fn behaving(self, behavior: Behavior) -> Flag {
        Flag { behavior, ..self }
    }

    pub(crate) const fn changing(self, what: &'static str) -> Flag {
        self.behaving(Behavior::Changes(what))
    }

    pub(crate) const fn only_if(self, applies: fn(&Module) -> bool) -> Flag {
        Flag { applies, ..self }
    }

    /// One use of it. An empty `argument` is none.
    pub fn step(&'static self, argument: &str) -> Result<Step> {
        let refuse =
            |problem: String| Err(Diagnostic::new("bad-argument", format!("{} {problem}", self.name)));
        match (self.argument, argument) {
            (Argument::None | Argument::Optional(..), "") => {}
            (Argument::None, _) => return refuse("takes no argument".into()),
            (Argument::Required(name, _), "") => return refuse(format!("needs its argument, {name}")),
            (Argument::Optional(_, check) | Argument::Required(_, check), _) => check(argument)?,
        }
        Ok(Step { flag: self, argument: argument.into() })
    }
}

/// One use of a [`Flag`]. It is parsed from the flag as it is typed: `-Os`, `--retarget=vulkan1.1`.
#[derive(Clone)]
pub struct Step {
    pub(crate) flag: &'static Flag,
    pub(crate) argument: String,
}

impl Step {
    /// The flag that it is a use of.
    pub fn flag(&self) -> &'static Flag {
        self.flag
    }

    /// Whether it takes what HLSL front ends write, so that the module is validated by their rules.
    pub fn accepts_hlsl(&self) -> bool {
        self.flag.accepts_hlsl
    }

    /// The file that it names as the next stage.
    pub fn next_stage_file(&self) -> Option<&str> {
        (self.flag.name == "--next-stage").then_some(&self.argument)
    }

    /// The bits to which it freezes specialisation constants of `binary`, by `SpecId`.
    pub fn frozen_values(&self, binary: &Binary<'_>) -> Result<BTreeMap<u32, u64>> {
        if self.flag.behavior != Behavior::KeptForValues {
            return Ok(BTreeMap::new());
        }
        let mut module = Module::load(binary)?;
        crate::groups::flatten(&mut module);
        constants::read_values(&module, &arguments::assignments(&self.argument)?)
    }

    /// Whether it takes a module that lacks capabilities or extensions, so that it is validated as if it had them.
    pub fn adds_declarations(&self) -> bool {
        self.flag.adds_declarations
    }

    /// The environment to which it moves the module, if it does.
    pub fn new_env(&self) -> Option<TargetEnv> {
        if self.flag.name == "--retarget" { self.argument.parse().ok() } else { None }
    }
}

impl FromStr for Step {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Step> {
        let (name, argument) = match text.strip_prefix("-O") {
            Some(level) => ("-O", level),
            None => text.split_once('=').unwrap_or((text, "")),
        };
        let flags = || FAMILIES.iter().flat_map(|family| family.flags);
        match flags().find(|flag| flag.name == name) {
            Some(flag) => flag.step(argument),
            None => {
                let error = Diagnostic::new("unknown-pass", format!("`{name}` names no pass"));
                Err(suggest(error, "", name.as_bytes(), flags().map(|flag| flag.name)))
            }
        }
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_joined = self.argument.is_empty() || self.flag.name == "-O";
        write!(f, "{}{}{}", self.flag.name, if is_joined { "" } else { "=" }, self.argument)
    }
}
