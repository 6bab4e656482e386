//! `-O` and `-Os`: takes the functions callees first, so that what is inlined is simplified already.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{FunctionControl, Op};
use spirel_ir::{Cfg, Function, Id, Module, Verifier};

use crate::context::{Context, Scratch};
use crate::facts::Facts;
use crate::inline::{self, CallGraph};
use crate::schedule::Schedule;
use crate::{Level, Observer, Options, Stage, Stats, dead, finish, groups, loops, memory};

pub(crate) fn run(
    module: &mut Module,
    options: &Options,
    level: Level,
    stats: &mut Stats,
    observer: &mut dyn Observer,
) {
    module.markers_as_loaded = false;
    groups::flatten(module);
    module.arena.merge_equal_constants();
    let (facts, calls) = (Facts::of(module, options), CallGraph::of(module));
    observer.after(Stage::of_module("prepare", true), module);

    let mut pipeline = Pipeline {
        cfg: Cfg::new(module.is_structured()),
        verifier: cfg!(debug_assertions).then(|| Verifier::new(module)),
        done: vec![false; module.functions.len()],
        bodies: FxHashMap::default(),
        scratch: Scratch::default(),
        inlined: 0,
        module,
        facts,
        level,
        stats,
        observer,
        calls,
    };
    pipeline.functions();

    let changed = dead::remove_globals(module, options, stats);
    observer.after(Stage::of_module("dead-globals", changed), module);
    if cfg!(debug_assertions) {
        Verifier::new(module)
            .module(module)
            .unwrap_or_else(|(_, error)| panic!("after dead-globals: {error}"));
    }
}

struct Pipeline<'a> {
    module: &'a mut Module,
    facts: Facts,
    level: Level,
    stats: &'a mut Stats,
    observer: &'a mut dyn Observer,
    calls: CallGraph,
    cfg: Cfg,
    scratch: Scratch,
    verifier: Option<Verifier>,
    /// Which functions are optimised. A call to one that is not closes a cycle.
    done: Vec<bool>,
    /// The function to copy for a call, by callee and by whether the call is in a continue construct.
    bodies: FxHashMap<(usize, bool), Result<usize, &'static str>>,
    /// How many instructions inlining has copied.
    inlined: usize,
}

impl Pipeline<'_> {
    fn functions(&mut self) {
        let order = self.calls.callees_first().to_vec();
        let (entries, others): (Vec<usize>, Vec<usize>) =
            order.iter().partition(|&&index| self.calls.is_only_entered(index));
        for &index in &others {
            if self.inline_calls(index) {
                self.simplify(index);
            }
            self.done[index] = true;
        }
        // Which private variables can be local is known only when no other function will be inlined.
        let entries: Vec<usize> = entries.into_iter().filter(|&index| self.inline_calls(index)).collect();
        let survivors = CallGraph::of(self.module);
        let privates = memory::Privates::of(self.module, &survivors);
        for index in entries {
            self.cfg.analyse(&self.module.arena, &self.module.functions[index]);
            self.pass("private-to-local", index, |cx, function, _| privates.localise(cx, function));
            self.simplify(index);
        }
        let globals = finish::globals(self.module);
        for &index in survivors.callees_first() {
            if self.can_optimise(index) {
                self.pass("finish", index, |cx, function, _| finish::run(cx, function, &globals));
            }
        }
    }

    fn can_optimise(&self, index: usize) -> bool {
        let function = &self.module.functions[index];
        let control = FunctionControl(self.module.arena.literal(function.id, 0).unwrap_or(0));
        !function.blocks.is_empty() && !control.intersects(FunctionControl::OptNoneEXT)
    }

    /// Normalises a function and inlines what it calls. Says whether it can be optimised at all.
    fn inline_calls(&mut self, index: usize) -> bool {
        if !self.can_optimise(index) {
            self.report_untouched(index);
            return false;
        }
        let mut calls = Vec::new();
        self.pass("normalise", index, |cx, function, _| {
            let before = function.blocks.len();
            cx.normalise(function);
            calls = inline::calls(cx, function);
            function.blocks.len() != before
        });
        let mut plan = Vec::new();
        for &(call, in_continue) in &calls {
            let Some(callee) = self.calls.index_of(self.module.arena.arg(call, 0)) else { continue };
            match self.body_for(call, callee, in_continue) {
                Ok(body) => plan.push((call, body)),
                Err(reason) => self.leave_alone(callee, &format!("is not inlined: {reason}")),
            }
        }
        if !plan.is_empty() {
            self.pass("inline", index, |cx, function, others| inline::splice(cx, function, &plan, others));
        } else if !calls.is_empty() {
            self.cfg.analyse(&self.module.arena, &self.module.functions[index]);
        }
        true
    }

    fn body_for(&mut self, call: Id, callee: usize, in_continue: bool) -> Result<usize, &'static str> {
        inline::check_call(&self.module.arena, &self.module.functions[callee], call)?;
        if !self.done[callee] {
            return Err("it is recursive");
        }
        if !self.bodies.contains_key(&(callee, in_continue)) {
            let body = self.prepare_body(callee, in_continue);
            self.bodies.insert((callee, in_continue), body);
        }
        let body = self.bodies[&(callee, in_continue)]?;
        let size: usize = self.module.functions[body].blocks.iter().map(|block| block.size()).sum();
        if self.inlined + size > inline::MAX_COPIED {
            return Err("the module would grow too large");
        }
        self.inlined += size;
        Ok(body)
    }

    /// Gives a function that does what `callee` does, and has one way out.
    fn prepare_body(&mut self, callee: usize, in_continue: bool) -> Result<usize, &'static str> {
        let mut needed = Ok(false);
        self.pass("inline", callee, |cx, function, _| {
            cx.cfg.analyse(cx.arena, function);
            needed = inline::needs_one_exit(cx, function, in_continue);
            false
        });
        if !needed? {
            return Ok(callee);
        }
        let Module { arena, functions, .. } = &mut *self.module;
        let mut copy = inline::copy_function(arena, &mut self.scratch.ids, &functions[callee]);
        if in_continue {
            functions.extend(inline::outline_aborts(arena, &self.cfg, &mut copy));
        }
        functions.push(copy);
        let index = functions.len() - 1;
        self.pass("merge-returns", index, |cx, function, _| inline::merge_returns(cx, function));
        Ok(index)
    }

    fn simplify(&mut self, index: usize) {
        let mut schedule = Schedule::everything();
        while let Some(row) = schedule.next() {
            if self.pass(row.name, index, |cx, function, _| (row.run)(cx, function)) {
                schedule.changed(row);
            }
        }
        if let Some(reason) = loops::unfulfilled_requests(&self.module.arena, &self.module.functions[index]) {
            self.leave_alone(index, reason);
        }
    }

    /// Runs one pass on one function. The pass may read the other functions.
    fn pass(
        &mut self,
        name: &'static str,
        index: usize,
        run: impl FnOnce(&mut Context<'_>, &mut Function, &[Function]) -> bool,
    ) -> bool {
        let mut function = std::mem::take(&mut self.module.functions[index]);
        let mut cx = Context {
            arena: &mut self.module.arena,
            cfg: &mut self.cfg,
            facts: &self.facts,
            level: self.level,
            stats: self.stats,
            scratch: &mut self.scratch,
        };
        let changed = run(&mut cx, &mut function, &self.module.functions);
        if let Some(verifier) = &mut self.verifier {
            verifier
                .function(self.module, &function)
                .unwrap_or_else(|(_, error)| panic!("after {name}: {error}"));
        }
        let stage = Stage { name, function: Some(function.id), changed };
        self.module.functions[index] = function;
        self.observer.after(stage, self.module);
        changed
    }

    fn leave_alone(&mut self, index: usize, reason: &str) {
        let sentence =
            format!("the function {} {reason}", self.module.describe(self.module.functions[index].id));
        self.stats.left_alone.push(sentence);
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
            let name = module.describe(function.id);
            self.stats.warnings.push(format!("the function {name} is not optimised: it has {cause}"));
        } else if !function.blocks.is_empty() {
            self.leave_alone(index, "is not optimised: it is marked OptNoneEXT");
        }
    }
}
