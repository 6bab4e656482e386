//! Runs function passes. Around each one it provides the analyses, runs the verifier in debug builds, and calls the
//! observer.

use spirel_core::grammar::{Capability, FunctionControl, Op};
use spirel_ir::{Cfg, Function, MapPool, Module, Verifier};

use crate::analysis::{Analyses, Events};
use crate::context::Context;
use crate::finish;
use crate::info::ModuleInfo;
use crate::observer::{Observer, Stage};
use crate::passes::Level;
use crate::stats::Stats;

/// Runs passes on the functions of one module, which are identified by their position.
pub(crate) struct Runner<'a> {
    pub module: &'a mut Module,
    pub info: ModuleInfo,
    level: Level,
    pub stats: &'a mut Stats,
    observer: &'a mut dyn Observer,
    cfg: Cfg,
    /// The function that `cfg` describes.
    analyzed: Option<usize>,
    analyses: Analyses,
    maps: MapPool,
    verifier: Option<Verifier>,
}

impl<'a> Runner<'a> {
    pub fn new(
        module: &'a mut Module,
        info: ModuleInfo,
        level: Level,
        stats: &'a mut Stats,
        observer: &'a mut dyn Observer,
        verifies: bool,
    ) -> Self {
        let cfg = Cfg::new(info.has(Capability::Shader));
        let (analyses, maps) = (Analyses::new(&module.arena), MapPool::new(&module.arena));
        let verifier = verifies.then(|| Verifier::new(module));
        Runner { module, info, level, stats, observer, cfg, analyzed: None, analyses, maps, verifier }
    }

    pub fn can_optimize(&self, index: usize) -> bool {
        let function = &self.module.functions[index];
        let control = FunctionControl(self.module.arena.literal(function.id, 0).unwrap_or(0));
        !function.blocks.is_empty() && !control.intersects(FunctionControl::OptNoneEXT)
    }

    /// Normalises a function, and returns whether it can be optimised. If it cannot, this reports why.
    pub fn start(&mut self, index: usize) -> bool {
        let can_optimize = self.can_optimize(index);
        if can_optimize {
            self.analyzed = Some(index);
            self.pass("normalise", index, |cx, function, _| {
                let before = extent(function);
                cx.normalize(function);
                extent(function) != before
            });
        } else {
            self.report_untouched(index);
        }
        can_optimize
    }

    /// The events since the last call.
    pub fn take_events(&mut self) -> Events {
        std::mem::take(&mut self.analyses.events)
    }

    pub fn is_cancelled(&self) -> bool {
        self.observer.is_cancelled()
    }

    /// Runs `finish` on functions that no further pass will change.
    pub fn finish(&mut self, indices: &[usize]) {
        if indices.is_empty() {
            return;
        }
        let globals = finish::globals(self.module);
        for &index in indices {
            self.pass("finish", index, |cx, function, _| finish::run(cx, function, &globals));
        }
    }

    /// Runs one pass on one function, and returns whether it changed anything.
    pub fn pass(
        &mut self,
        name: &'static str,
        index: usize,
        run: impl FnOnce(&mut Context<'_>, &mut Function, &[Function]) -> bool,
    ) -> bool {
        let changed = self.with_context(index, run);
        let function = &self.module.functions[index];
        if let Some(Err((_, error))) =
            self.verifier.as_mut().map(|verifier| verifier.function(self.module, function))
        {
            panic!("after {name}: {error}");
        }
        self.observer.after(Stage { name, function: Some(function.id), changed }, self.module);
        changed
    }

    /// Calls `work` with a normalised function, its context, and the other functions.
    pub fn with_context<T>(
        &mut self,
        index: usize,
        work: impl FnOnce(&mut Context<'_>, &mut Function, &[Function]) -> T,
    ) -> T {
        let mut function = std::mem::take(&mut self.module.functions[index]);
        if self.analyzed.replace(index) != Some(index) {
            self.cfg.analyze(&self.module.arena, &function);
        }
        let mut cx = Context {
            arena: &mut self.module.arena,
            cfg: &mut self.cfg,
            info: &self.info,
            level: self.level,
            stats: self.stats,
            analyses: &mut self.analyses,
            maps: &self.maps,
        };
        let result = work(&mut cx, &mut function, &self.module.functions);
        self.module.functions[index] = function;
        self.module.list_imports();
        result
    }

    /// Reports a remark that starts with the name of a function.
    pub fn remark(&mut self, index: usize, predicate: &str) {
        self.stats.remarks.push(self.sentence(index, predicate));
    }

    /// Reports a warning that starts with the name of a function.
    pub fn warn(&mut self, index: usize, predicate: &str) {
        self.stats.warnings.push(self.sentence(index, predicate));
    }

    fn sentence(&self, index: usize, predicate: &str) -> String {
        format!("the function {} {predicate}", self.module.describe(self.module.functions[index].id))
    }

    fn report_untouched(&mut self, index: usize) {
        let (module, function) = (&*self.module, &self.module.functions[index]);
        if let (Some(&first), Some(&last)) = (function.verbatim.first(), function.verbatim.last()) {
            let unknown = module.undecoded.iter().find(|&id| (first..=last).contains(id));
            let cause = match unknown.map(|&id| module.arena.op(id)) {
                Some(op) if op.entry().is_none() => format!("the unknown {op}"),
                Some(Op::ExtInst) => "an unknown extended instruction".into(),
                Some(op) => format!("an {op} with an unknown operand"),
                None => "an instruction that is tied to its position".into(),
            };
            self.warn(index, &format!("is not optimised: it has {cause}"));
        } else if !function.blocks.is_empty() {
            self.remark(index, "is not optimised: it is marked OptNoneEXT");
        }
    }
}

/// The numbers of blocks and of instructions in them. Normalising may empty an unreachable block that has to stay.
fn extent(function: &Function) -> (usize, usize) {
    (function.blocks.len(), function.blocks.iter().map(|block| block.phis.len() + block.body.len()).sum())
}
