//! The state of a module pass, and the ways in which it runs and reports its stages.

use spirel_core::binary::{Binary, Header};
use spirel_core::{Diagnostic, Location, Result, TargetEnv};
use spirel_ir::{Function, Id, Module, Verifier};
use spirel_needs::Declared;

use crate::context::Context;
use crate::info::{self, Legalization, ModuleInfo};
use crate::observer::{Observer, Stage};
use crate::options::Options;
use crate::passes::Level;
use crate::runner::Runner;
use crate::stats::Stats;
use crate::{edit, groups};

/// A pass that reads the module as a binary, and returns the words that replace it.
pub(crate) type BinaryPass = fn(&Binary<'_>, &mut PassContext<'_>) -> Result<Vec<u32>>;

/// What a module pass works with.
pub(crate) struct PassContext<'a> {
    pub module: &'a mut Module,
    pub options: &'a Options,
    /// The environment of the options, until a pass moves the module to another.
    pub env: TargetEnv,
    pub stats: &'a mut Stats,
    /// Whether the types in the module may disagree for now, so that it cannot be verified.
    pub tolerates_wrong_types: bool,
    /// A `ModuleInfo` that is still valid, which the next runner reuses.
    pub info: Option<ModuleInfo>,
    pub legalization: Legalization,
    /// The module as a binary, while no pass has touched it.
    pub input: Option<&'a Binary<'a>>,
    /// What the latest pass made, if that was a pass on binaries.
    rewritten: Option<Rewritten>,
    /// What a preamble declares. DXC declares dozens of capabilities and extensions, which take longer to read than a small
    /// shader's code. No pass edits one of those in place.
    declared: Option<(Vec<Id>, Declared)>,
    pub observer: &'a mut dyn Observer,
}

struct Rewritten {
    words: Vec<u32>,
    /// Whether `module` holds the same.
    is_loaded: bool,
}

impl<'a> PassContext<'a> {
    pub fn new(
        module: &'a mut Module,
        options: &'a Options,
        stats: &'a mut Stats,
        observer: &'a mut dyn Observer,
    ) -> Self {
        PassContext {
            module,
            options,
            env: options.target_env,
            stats,
            tolerates_wrong_types: false,
            info: None,
            legalization: Legalization::Off,
            input: None,
            rewritten: None,
            declared: None,
            observer,
        }
    }

    /// Describes the module as it is now.
    pub fn module_info(&mut self) -> ModuleInfo {
        let module = &*self.module;
        self.declared.take_if(|(preamble, _)| *preamble != module.preamble);
        let (_, declared) =
            self.declared.get_or_insert_with(|| (module.preamble.clone(), info::declared(module)));
        ModuleInfo::with(*declared, module, self.options)
    }

    /// A runner for function passes.
    pub fn runner(&mut self, level: Level) -> Runner<'_> {
        let mut info = self.info.take().unwrap_or_else(|| self.module_info());
        info.legalization = self.legalization;
        let verifies = cfg!(debug_assertions) && !(self.options.trust_input || self.tolerates_wrong_types);
        Runner::new(self.module, info, level, self.stats, self.observer, verifies)
    }

    /// Reports a stage that ran on the whole module, and verifies the module in debug builds.
    pub fn end_stage(&mut self, name: &'static str, changed: bool) {
        self.observer.after(Stage::of_module(name, changed), self.module);
        if cfg!(debug_assertions)
            && !(self.options.trust_input || self.tolerates_wrong_types)
            && let Err((_, error)) = Verifier::new(self.module).module(self.module)
        {
            panic!("after {name}: {error}");
        }
    }

    /// Runs a pass on each function that may be optimised.
    pub fn each_function(
        &mut self,
        name: &'static str,
        pass: impl FnMut(&mut Context<'_>, &mut Function) -> bool,
    ) {
        self.some_functions(name, |_| true, pass);
    }

    /// Runs a pass on each function that may be optimised and whose position is `wanted`.
    pub fn some_functions(
        &mut self,
        name: &'static str,
        wanted: impl Fn(usize) -> bool,
        mut pass: impl FnMut(&mut Context<'_>, &mut Function) -> bool,
    ) {
        let (mut runner, mut changed) = (self.runner(Level::Speed), Vec::new());
        for index in (0..runner.module.functions.len()).filter(|&index| wanted(index)) {
            if runner.start(index) && runner.pass(name, index, |cx, function, _| pass(cx, function)) {
                changed.push(index);
            }
        }
        runner.finish(&changed);
    }

    /// Runs a pass that edits the whole module, and returns whether it changed anything.
    pub fn edit(&mut self, name: &'static str, pass: impl FnOnce(&mut Self) -> Result<bool>) -> Result<bool> {
        let changed = pass(self)?;
        if changed {
            edit::finalize(self.module);
        }
        self.end_stage(name, changed);
        Ok(changed)
    }

    /// Reports a warning that starts with the name of a variable.
    pub fn warn(&mut self, variable: Id, predicate: &str) {
        self.stats.warnings.push(format!("the variable {} {predicate}", self.module.describe(variable)));
    }

    /// The error for a variable that the pass must convert, and cannot.
    pub fn error_about(&self, variable: Id, predicate: &str) -> Diagnostic {
        Diagnostic::new(
            "cannot-convert",
            format!("the variable {} {predicate}", self.module.describe(variable)),
        )
    }

    /// Prepares the module for editing: flattens decoration groups, and stops preserving the input's exact words.
    pub fn prepare(&mut self) {
        (self.input, self.module.debug_locs_as_loaded) = (None, false);
        groups::flatten(self.module);
    }

    /// How many words the module takes now.
    pub fn word_count(&self) -> Result<usize> {
        self.input.map_or_else(|| Ok(self.module.emit(u32::MAX)?.len()), |input| Ok(input.words().len()))
    }

    /// Runs a pass that reads the module as a binary.
    pub fn rewrite(&mut self, name: &'static str, pass: BinaryPass) -> Result<()> {
        let changed = self.rewrite_words(pass)?;
        self.load()?;
        self.end_stage(name, changed);
        Ok(())
    }

    /// The same, but `module` may lack the changes until [`load`](Self::load) is called.
    pub fn rewrite_lazily(&mut self, name: &'static str, pass: BinaryPass) -> Result<()> {
        if self.observer.reads_module() {
            return self.rewrite(name, pass);
        }
        let changed = self.rewrite_words(pass)?;
        self.observer.after(Stage::of_module(name, changed), self.module);
        Ok(())
    }

    fn rewrite_words(&mut self, pass: BinaryPass) -> Result<bool> {
        let (input, earlier) = (self.input.take(), self.rewritten.take());
        let was_loaded = earlier.as_ref().is_none_or(|earlier| earlier.is_loaded);
        let (current, parsed);
        let binary = match input {
            Some(input) => input,
            None => {
                current = earlier.map_or_else(|| self.module.emit(u32::MAX), |earlier| Ok(earlier.words))?;
                parsed = Binary::parse_with_max_id_bound(&current, u32::MAX)?;
                &parsed
            }
        };
        let words =
            pass(binary, self).map_err(|error| if input.is_some() { error } else { unplaced(error) })?;
        let changed = words != binary.words();
        self.rewritten = Some(Rewritten { words, is_loaded: was_loaded && !changed });
        Ok(changed)
    }

    /// Brings `module` up to date with the passes on binaries, so that it can be read and edited.
    pub fn load(&mut self) -> Result<()> {
        let Some(Rewritten { words, is_loaded: false }) = self.rewritten.take() else { return Ok(()) };
        let was_structured = self.module.is_structured();
        self.declared = None;
        *self.module = Module::load(&Binary::parse_with_max_id_bound(&words, u32::MAX)?).map_err(unplaced)?;
        // Without its Shader capability, the input was not held to a shader's rules.
        if !was_structured && self.module.is_structured() {
            let verifier = if self.options.trust_input { Verifier::of_structure } else { Verifier::new };
            verifier(self.module).module(self.module).map_err(|(_, error)| error)?;
        }
        Ok(())
    }

    /// The words that the last pass made, if they can be the result. Otherwise `module` must be emitted.
    pub fn into_words(mut self) -> Result<Option<Vec<u32>>> {
        let limit = self.options.max_id_bound;
        let words = self.rewritten.take_if(|last| Header::parse(&last.words, limit).is_ok());
        self.load()?;
        Ok(words.map(|last| last.words))
    }
}

/// An offset into an intermediate binary would only mislead the user.
fn unplaced(error: Diagnostic) -> Diagnostic {
    error.at(Location::Module)
}
