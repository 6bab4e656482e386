//! Measures how many of an entry point's values have reached a result.
//!
//! It is backward slicing on a graph of instructions. The static slice of all that could leave a result gives the values
//! that count. The dynamic slice of a run follows only executed instructions, links a load only to the stores that it
//! read, and leaves a function only by the call through which it came. An instruction has reached a result if any execution of it has.
//!
//! Control dependence is left out: a value that only decides a branch is measured by the blocks that are reached.

use rustc_hash::FxHashSet;
use spirel_core::binary::{Binary, Inst};
use spirel_core::grammar::{Category, Class, Decoration, Op, StorageClass};
use spirel_core::view::View;
use spirel_core::{Diagnostic, Result};

use crate::code::{Action, Code, ImageVerb, Update};
use crate::machine::{Point, Quality};
use crate::{Flow, Outcome, Program, Stage};

/// The dependences among a module's instructions, which are given by their positions.
#[derive(Default)]
pub(super) struct Graph {
    /// Each instruction with one that it takes a value from, in order.
    operands: Vec<(u32, u32)>,
    /// Each parameter and call of its function, with the instruction that gives the argument, in order.
    arguments: Vec<((u32, u32), u32)>,
    /// The position of the first instruction of each function.
    functions: Vec<u32>,
    /// Each variable with a store to it, in order.
    stores: Vec<(u32, u32)>,
    /// For each instruction that writes through a pointer, where that leads.
    writes: Vec<Option<Destination>>,
    /// For each instruction that takes a pointer, the variable that it points into, if that is known.
    variables: Vec<Option<u32>>,
    /// The `SpecId` of each constant that has one.
    spec_ids: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Result,
    Variable,
    Unknown,
}

fn is_result(class: StorageClass) -> bool {
    !matches!(
        class,
        StorageClass::Function
            | StorageClass::Private
            | StorageClass::Workgroup
            | StorageClass::Generic
            | StorageClass::RayPayloadKHR
            | StorageClass::CallableDataKHR
            | StorageClass::HitAttributeKHR
    )
}

/// The second items of the pairs whose first is `key`.
fn of<K: Copy + Ord, V: Copy>(pairs: &[(K, V)], key: K) -> impl Iterator<Item = V> {
    let start = pairs.partition_point(|pair| pair.0 < key);
    pairs[start..].iter().take_while(move |pair| pair.0 == key).map(|pair| pair.1)
}

impl Graph {
    pub fn new(binary: &Binary<'_>) -> Graph {
        let view = View::new(binary);
        let writes = vec![None; binary.insts().len()];
        let mut graph = Graph { writes, ..Graph::default() };
        // For each instruction, the variable that its result points into.
        let mut roots = vec![None; binary.insts().len()];
        for inst in binary.insts() {
            let mut used = Vec::new();
            _ = binary.walk(inst, |operand| {
                let is_id =
                    operand.kind.category() == Category::Id && Some(operand.words[0]) != inst.result();
                used.extend(is_id.then(|| binary.definition(operand.words[0])).flatten());
            });
            let first_pointer =
                used.iter().find(|it| it.result().is_some_and(|id| view.pointer_of(id).is_some()));
            let root = first_pointer.and_then(|pointer| roots[pointer.index as usize]);
            graph.variables.push(root);
            match inst.op() {
                Op::Function => graph.functions.push(inst.index),
                // A function stands for what it returns.
                Op::ReturnValue => {
                    graph.operands.extend(graph.functions.last().map(|&function| (function, inst.index)))
                }
                Op::Variable | Op::UntypedVariableKHR => roots[inst.index as usize] = Some(inst.index),
                Op::Load | Op::Phi | Op::Select | Op::FunctionCall => {}
                _ => roots[inst.index as usize] = root,
            }
            if let Some(pointer) = first_pointer.and_then(|pointer| view.pointer_of(pointer.result()?)) {
                graph.writes[inst.index as usize] = Some(match root {
                    _ if is_result(pointer.class) => Destination::Result,
                    Some(_) => Destination::Variable,
                    None => Destination::Unknown,
                });
                let is_write = inst.result().is_none() || inst.op().class() == Some(Class::Atomic);
                graph.stores.extend(root.filter(|_| is_write).map(|root| (root, inst.index)));
            }
            graph.pass_arguments(binary, inst, &mut used);
            graph.operands.extend(used.iter().map(|operand| (inst.index, operand.index)));
            graph.spec_ids.extend(
                inst.result()
                    .and_then(|id| view.decoration(id, Decoration::SpecId))
                    .map(|id| (inst.index, id)),
            );
        }
        graph.operands.sort_unstable();
        graph.arguments.sort_unstable();
        graph.stores.sort_unstable();
        graph
    }

    /// If `inst` names a function, makes the parameters depend on its other operands, which a call then does not use itself.
    fn pass_arguments(&mut self, binary: &Binary<'_>, inst: Inst<'_>, used: &mut Vec<Inst<'_>>) {
        let Some(at) = used.iter().position(|operand| operand.op() == Op::Function) else { return };
        let call = inst.index;
        let after = (used[at].index + 1..binary.insts().len() as u32).map(|index| binary.inst(index));
        let header = after.take_while(|inst| !matches!(inst.op(), Op::Label | Op::FunctionEnd));
        let parameters =
            header.filter(|inst| inst.op() == Op::FunctionParameter).map(|inst| (inst.index, call));
        match inst.op() {
            Op::FunctionCall => {
                self.arguments.extend(parameters.zip(used.drain(at + 1..).map(|argument| argument.index)))
            }
            _ if inst.result_type().is_some() => {
                self.arguments.extend(parameters.map(|parameter| (parameter, call)))
            }
            _ => {}
        }
    }

    /// All that `roots` may depend on, through registers, variables and any call.
    fn static_slice(&self, roots: impl Iterator<Item = u32>) -> Vec<bool> {
        let (mut inside, mut pending) = (vec![false; self.writes.len()], Vec::from_iter(roots));
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut inside[at as usize], true) {
                let later =
                    &self.arguments[self.arguments.partition_point(|&((parameter, _), _)| parameter < at)..];
                let arguments = later.iter().take_while(|&&((parameter, _), _)| parameter == at);
                pending.extend(
                    of(&self.operands, at).chain(of(&self.stores, at)).chain(arguments.map(|it| it.1)),
                );
            }
        }
        inside
    }

    /// All in functions that `roots` depended on in the run that gave `flow`, among the instructions that `is_open`.
    fn dynamic_slice(
        &self,
        roots: impl Iterator<Item = Point>,
        flow: &Flow,
        is_open: impl Fn(u32) -> bool,
    ) -> Vec<bool> {
        let (mut inside, mut pending) = (vec![false; self.writes.len()], Vec::from_iter(roots));
        let (mut seen, first) = (FxHashSet::default(), self.functions.first().copied().unwrap_or(0));
        while let Some(point @ (context, at)) = pending.pop() {
            if at < first || !is_open(at) || !seen.insert(point) {
                continue;
            }
            inside[at as usize] = true;
            for operand in of(&self.operands, at) {
                match self.functions.binary_search(&operand) {
                    Ok(_) => pending.extend(of(&flow.callees, point).map(|callee| (callee, operand))),
                    Err(_) => pending.push((context, operand)),
                }
            }
            if let Some((caller, call)) = flow.callers[context as usize] {
                pending.extend(of(&self.arguments, (at, call)).map(|argument| (caller, argument)));
            }
            pending.extend(of(&flow.links, point));
        }
        inside
    }

    /// Whether some way through the branches after a store leaves its value to be seen. A job in which it was replaced
    /// then only went another way. Any call, and any store to the same variable, is taken to replace it.
    fn may_survive(&self, code: &Code, stage: Stage, store: u32) -> bool {
        let start = code.sites.iter().rposition(|site| site.index == store);
        let (Some(start), variable @ Some(_)) = (start, self.variables[store as usize]) else { return false };
        let block = code.blocks.partition_point(|&first| first as usize <= start) - 1;
        let is_result = self.writes[store as usize] == Some(Destination::Result);
        let is_in_entry_point = code.functions[1..].iter().all(|&first| block < first as usize);
        let is_seen_at_end = is_result && is_in_entry_point && stage != Stage::Geometry;
        let mut is_visited = vec![false; code.blocks.len()];
        let mut pending = vec![(start + 1..code.actions_of(block).end, false)];
        while let Some((actions, has_branched)) = pending.pop() {
            for at in actions {
                let is_own = self.variables[code.sites[at].index as usize] == variable;
                let edges = match &code.actions[at] {
                    Action::Store { .. } | Action::CopyBytes { .. } | Action::Atomic { .. } if is_own => {
                        break;
                    }
                    Action::Call { .. } | Action::Demote => break,
                    Action::Load { .. } if has_branched && is_own => return true,
                    Action::Emit { .. } if has_branched && is_result && stage == Stage::Geometry => {
                        return true;
                    }
                    Action::Return(_) if has_branched && is_seen_at_end => return true,
                    Action::Jump(edge) => std::slice::from_ref(edge),
                    Action::Branch { edges, .. } => &edges[..],
                    Action::Switch { edges, .. } => edges,
                    _ => &[],
                };
                for next in edges.iter().map(|edge| edge.block as usize) {
                    if !std::mem::replace(&mut is_visited[next], true) {
                        pending.push((code.actions_of(next), has_branched || edges.len() > 1));
                    }
                }
            }
        }
        false
    }

    /// The `SpecId` of each constant that the instruction at `index` may depend on, as an operand or through a type.
    pub fn constants_behind(&self, index: u32) -> Vec<u32> {
        let inside = self.static_slice([index].into_iter());
        self.spec_ids.iter().filter(|(at, _)| inside[*at as usize]).map(|&(_, id)| id).collect()
    }
}

/// The values of one entry point, and which of them have reached a result so far.
#[derive(Clone)]
pub(super) struct Tally<'a> {
    pub graph: &'a Graph,
    counts: Vec<bool>,
    /// Whether any of those is computed, and not only stored.
    computes: bool,
    reached: Vec<bool>,
    /// Those that were seen to end in a store that cannot matter.
    moot: Vec<bool>,
    /// What [`Graph::may_survive`] says of each store that it has been asked about.
    survivors: Vec<Option<bool>>,
}

impl<'a> Tally<'a> {
    pub fn new(graph: &'a Graph) -> Tally<'a> {
        let none = vec![false; graph.writes.len()];
        Tally {
            graph,
            counts: none.clone(),
            computes: false,
            reached: none.clone(),
            moot: none,
            survivors: vec![None; graph.writes.len()],
        }
    }

    /// Counts each instruction of `program` that leaves a result, or that computes something on which one may depend.
    pub fn include(&mut self, program: &Program) {
        let Ok(code) = &program.code else { return };
        let destination = |action: &Action, at: u32| match action {
            Action::Emit { .. } | Action::Print { .. } | Action::Kill | Action::Demote => {
                Some(Destination::Result)
            }
            Action::Image(access) if access.verb == ImageVerb::Write => Some(Destination::Result),
            Action::Atomic { update: Update::Keep, .. } => None,
            Action::Store { .. }
            | Action::Atomic { .. }
            | Action::CopyBytes { .. }
            | Action::CopyElements(_) => self.graph.writes[at as usize],
            _ => None,
        };
        let actions = || {
            code.actions
                .iter()
                .zip(&code.sites)
                .map(|(action, site)| (action, site.index, destination(action, site.index)))
        };
        let roots = actions()
            .filter(|(.., to)| to.is_some_and(|to| to != Destination::Variable))
            .map(|(_, at, _)| at);
        let live = self.graph.static_slice(roots);
        for (action, at, to) in actions() {
            self.computes |= live[at as usize] && computes(action);
            self.counts[at as usize] |=
                live[at as usize] && (computes(action) || to == Some(Destination::Result));
        }
    }

    /// Adds what reached a result of at least this quality in one run. Gives how many values did, and how many of those
    /// are new.
    pub fn add(&mut self, program: &Program, outcome: &Outcome, least: Quality) -> (usize, usize) {
        let Ok(code) = &program.code else { return (0, 0) };
        let (flow, skipped) = (&outcome.flow, skipped(code, &outcome.covered, self.counts.len()));
        let is_open = |at: u32| !skipped[at as usize];
        let results = flow.results.iter().filter(|&&(_, quality)| quality >= least).map(|&(at, _)| at);
        let reached = self.graph.dynamic_slice(results, flow, is_open);
        let (graph, stage) = (self.graph, program.interface().stage);
        let dead = flow.replaced.iter().filter(|&&(_, store)| {
            !*self.survivors[store as usize].get_or_insert_with(|| graph.may_survive(code, stage, store))
        });
        let moot = graph.dynamic_slice(dead.chain(&flow.uninitialised).copied(), flow, is_open);
        let (mut all, mut new) = (0, 0);
        for at in (0..self.counts.len()).filter(|&at| self.counts[at]) {
            all += usize::from(reached[at]);
            new += usize::from(reached[at] && !self.reached[at]);
            self.reached[at] |= reached[at];
            self.moot[at] |= moot[at];
        }
        (all, new)
    }

    /// How many values have reached a result, and how many could.
    pub fn totals(&self) -> (usize, usize) {
        let could =
            (0..self.counts.len()).filter(|&at| self.counts[at] && (self.reached[at] || !self.moot[at]));
        match self.reached.iter().filter(|&&reached| reached).count() {
            // Code that computes only undefined results has not been tested, however little it can matter.
            0 if self.computes => (0, self.counts.iter().filter(|&&counts| counts).count()),
            reached => (reached, could.count()),
        }
    }

    /// Fails unless this share of the values of the entry point `name` has reached a result.
    pub fn require(&self, least: f64, name: &str) -> Result<()> {
        if self.has_share(least) {
            return Ok(());
        }
        let (reached, values) = self.totals();
        let problem = format!("only {reached} of the {values} values of `{name}` reached a compared result");
        Err(Diagnostic::new("low-coverage", problem)
            .with_help("--job gives a job that does the shader's work"))
    }

    pub fn has_share(&self, least: f64) -> bool {
        let (reached, values) = self.totals();
        reached as f64 >= least * values as f64
    }
}

fn computes(action: &Action) -> bool {
    matches!(
        action,
        Action::Lanewise { .. }
            | Action::Whole { .. }
            | Action::Select { .. }
            | Action::Recode { .. }
            | Action::Dot { .. }
            | Action::Image(_)
            | Action::Derivative { .. }
            | Action::InterpolateAt { .. }
            | Action::Group { .. }
            | Action::Cooperative(..)
    )
}

/// For each of `count` instructions, whether it lies in a block that a run did not enter.
fn skipped(code: &Code, covered: &[bool], count: usize) -> Vec<bool> {
    let mut skipped = vec![false; count];
    for block in (0..code.blocks.len()).filter(|&block| covered.get(block) == Some(&false)) {
        code.sites[code.actions_of(block)].iter().for_each(|site| skipped[site.index as usize] = true);
    }
    skipped
}
