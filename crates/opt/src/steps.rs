//! What a row of the table of flags is, and how the steps that a user asked for run.

use std::fmt;
use std::str::FromStr;

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Location, Result, TargetEnv};
use spirel_ir::{Function, Module, Verifier};

use crate::context::Context;
use crate::facts::Facts;
use crate::runner::Runner;
use crate::{FLAGS, Level, Observer, Options, Stage, Stats, groups, rules};

/// A flag that names a pass.
pub struct Flag {
    /// As it is typed, with its dashes.
    pub name: &'static str,
    /// What it does, in one line.
    pub help: &'static str,
    /// What follows it.
    pub argument: Argument,
    mends_declarations: bool,
    /// Whether there is anything for it to do. If not, the module is not even prepared, and keeps its words.
    applies: fn(&Module) -> bool,
    run: Run,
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
    /// Works on the module, and ends each of its stages with [`Job::ended`], or through [`Job::runner`].
    Stages(fn(&mut Job<'_>) -> Result<()>),
    /// Reads the module as a binary, and gives the words that take its place.
    Words(Rewrite),
}

type Rewrite = fn(&Binary<'_>, &mut Job<'_>) -> Result<Vec<u32>>;

/// A flag that takes no argument.
pub(crate) const fn flag(name: &'static str, help: &'static str, run: Run) -> Flag {
    Flag { name, help, argument: Argument::None, mends_declarations: false, applies: |_| true, run }
}

impl Flag {
    pub(crate) const fn optional(self, name: &'static str, check: Check) -> Flag {
        Flag { argument: Argument::Optional(name, check), ..self }
    }

    pub(crate) const fn required(self, name: &'static str, check: Check) -> Flag {
        Flag { argument: Argument::Required(name, check), ..self }
    }

    pub(crate) const fn mending_declarations(self) -> Flag {
        Flag { mends_declarations: true, ..self }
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
    flag: &'static Flag,
    argument: String,
}

impl Step {
    /// Whether it takes a module that lacks capabilities or extensions, so that it is validated as if it had them.
    pub fn mends_declarations(&self) -> bool {
        self.flag.mends_declarations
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
        match FLAGS.iter().find(|flag| flag.name == name) {
            Some(flag) => flag.step(argument),
            None => Err(Diagnostic::new("unknown-pass", format!("`{name}` names no pass"))),
        }
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_joined = self.argument.is_empty() || self.flag.name == "-O";
        write!(f, "{}{}{}", self.flag.name, if is_joined { "" } else { "=" }, self.argument)
    }
}

/// What a step works with.
pub(crate) struct Job<'a> {
    pub module: &'a mut Module,
    /// What followed the flag, which has passed the flag's check, or nothing.
    pub argument: &'a str,
    pub options: &'a Options,
    /// The environment of the options, until a step moves the module to another.
    pub env: TargetEnv,
    pub stats: &'a mut Stats,
    observer: &'a mut dyn Observer,
}

impl Job<'_> {
    /// For running passes on single functions.
    pub fn runner(&mut self, level: Level) -> Runner<'_> {
        let facts = Facts::of(self.module, self.options);
        Runner::new(self.module, facts, level, self.stats, self.observer)
    }

    /// Ends a stage that worked on the whole module.
    pub fn ended(&mut self, name: &'static str, changed: bool) {
        self.observer.after(Stage::of_module(name, changed), self.module);
        if cfg!(debug_assertions)
            && !self.options.trust_input
            && let Err((_, error)) = Verifier::new(self.module).module(self.module)
        {
            panic!("after {name}: {error}");
        }
    }

    /// Runs a pass on each function that may be optimised.
    pub fn each_function(&mut self, name: &'static str, pass: fn(&mut Context<'_>, &mut Function) -> bool) {
        let mut runner = self.runner(Level::Speed);
        for index in 0..runner.module.functions.len() {
            if runner.start(index) {
                runner.pass(name, index, |cx, function, _| pass(cx, function));
            }
        }
    }

    fn prepare(&mut self) {
        self.module.markers_as_loaded = false;
        groups::flatten(self.module);
    }

    /// `input` is the module as a binary, while no step has touched it.
    fn rewrite(&mut self, name: &'static str, input: Option<&Binary<'_>>, pass: Rewrite) -> Result<()> {
        let (emitted, parsed);
        let binary = match input {
            Some(input) => input,
            None => {
                emitted = self.module.emit(u32::MAX)?;
                parsed = Binary::parse_with_max_id_bound(&emitted, u32::MAX)?;
                &parsed
            }
        };
        // A place in words that the user has never seen would only mislead.
        let unplaced = |error: Diagnostic| error.at(Location::Module);
        let words =
            pass(binary, self).map_err(|error| if input.is_some() { error } else { unplaced(error) })?;
        let changed = words != binary.words();
        if changed {
            let was_structured = self.module.is_structured();
            *self.module =
                Module::load(&Binary::parse_with_max_id_bound(&words, u32::MAX)?).map_err(unplaced)?;
            // Without its Shader capability, the input was not held to a shader's rules.
            if !was_structured && self.module.is_structured() && !self.options.trust_input {
                Verifier::new(self.module).module(self.module).map_err(|(_, error)| error)?;
            }
        }
        self.ended(name, changed);
        Ok(())
    }
}

pub(crate) fn run(
    input: &Binary<'_>,
    module: &mut Module,
    options: &Options,
    stats: &mut Stats,
    observer: &mut dyn Observer,
) -> Result<()> {
    let mut job = Job { module, argument: "", options, env: options.target_env, stats, observer };
    let mut input = Some(input);
    for Step { flag, argument } in &options.steps {
        let name = flag.name.trim_start_matches('-');
        job.argument = argument;
        if !(flag.applies)(job.module) {
            job.ended(name, false);
            continue;
        }
        let untouched = input.take();
        match flag.run {
            Run::Functions(pass) => {
                job.prepare();
                job.each_function(name, pass);
            }
            Run::Stages(stages) => {
                job.prepare();
                stages(&mut job)?;
            }
            Run::Words(pass) => job.rewrite(name, untouched, pass)?,
        }
    }
    if options.rules.is_some() && options.steps.iter().all(|step| step.flag.name != "-O") {
        job.prepare();
        job.each_function("rules", rules::apply_alone);
    }
    Ok(())
}
