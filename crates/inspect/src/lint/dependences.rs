//! The graph along which divergence spreads.

use rustc_hash::FxHashMap;
use spirel_core::binary::Inst;
use spirel_core::effects::{Effect, is_terminator};
use spirel_core::grammar::{BuiltIn, Class, Decoration, Op, StorageClass};
use spirel_core::view::View;

use super::control;

/// Something that may diverge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Node {
    /// A value, the contents of a variable, the result of a function, or whether a block is executed.
    Id(u32),
    /// Whether a function is called.
    Calls(u32),
}

/// The built-in inputs that are the same throughout a quad, although they need not be `Flat`.
const UNIFORM_BUILT_INS: [BuiltIn; 10] = [
    BuiltIn::FrontFacing,
    BuiltIn::Layer,
    BuiltIn::NumSubgroups,
    BuiltIn::NumWorkgroups,
    BuiltIn::PrimitiveId,
    BuiltIn::SubgroupId,
    BuiltIn::SubgroupSize,
    BuiltIn::ViewIndex,
    BuiltIn::ViewportIndex,
    BuiltIn::WorkgroupId,
];

pub(super) struct Dependences {
    /// What diverges by itself.
    pub sources: Vec<Node>,
    /// Each cause with its effect, sorted.
    edges: Vec<(Node, Node)>,
}

impl Dependences {
    /// The module's instructions must all be decodable.
    pub fn of(view: &View<'_, '_>) -> Dependences {
        let graph = Dependences { sources: Vec::new(), edges: Vec::new() };
        let (roots, blocks) = Default::default();
        let mut builder = Builder { view, graph, roots, blocks, function: 0, block: 0 };
        view.binary.insts().for_each(|inst| builder.add(inst));
        builder.graph.edges.sort_unstable();
        builder.graph
    }

    pub fn dependents(&self, node: Node) -> impl Iterator<Item = Node> {
        let rest = &self.edges[self.edges.partition_point(|edge| edge.0 < node)..];
        rest.iter().take_while(move |edge| edge.0 == node).map(|edge| edge.1)
    }
}

struct Builder<'a, 'v> {
    view: &'v View<'a, 'v>,
    graph: Dependences,
    /// For each pointer into memory that belongs to one invocation, the variable or parameter that it is derived from.
    roots: FxHashMap<u32, u32>,
    /// The label and terminator of each block of the current function.
    blocks: Vec<(u32, Inst<'a>)>,
    function: u32,
    block: u32,
}

impl<'a> Builder<'a, '_> {
    fn edge(&mut self, cause: u32, effect: u32) {
        self.graph.edges.push((Node::Id(cause), Node::Id(effect)));
    }

    fn add(&mut self, inst: Inst<'a>) {
        let (binary, id) = (self.view.binary, inst.result().unwrap_or(0));
        if self.is_source(inst) {
            self.graph.sources.push(Node::Id(id));
        }
        match (inst.op(), inst.operands()) {
            (Op::Function, _) => self.function = id,
            (Op::FunctionEnd, _) => self.end_function(),
            (Op::Label, _) => self.block = id,
            (Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter, _) => {
                let is_own = |class| {
                    [StorageClass::Function, StorageClass::Private, StorageClass::Output].contains(&class)
                };
                self.roots.extend(self.view.pointer_of(id).filter(|it| is_own(it.class)).map(|_| (id, id)));
            }
            (op, operands) if is_terminator(op) => {
                self.blocks.push((self.block, inst));
                if let (Op::ReturnValue, &[value]) = (op, operands) {
                    [value, self.block].into_iter().for_each(|cause| self.edge(cause, self.function));
                }
            }
            (Op::Phi, operands) => operands.iter().for_each(|&cause| self.edge(cause, id)),
            (Op::FunctionCall, &[callee, ref arguments @ ..]) => self.add_call(id, callee, arguments),
            _ if self.function == 0 => {}
            _ => {
                let (mut ids, first) = (Vec::new(), inst.words.len() - inst.operands().len());
                _ = binary.id_positions(inst, |at| ids.extend((at >= first).then(|| inst.words[at])));
                self.add_operation(inst, &ids);
            }
        }
    }

    fn is_source(&self, inst: Inst<'a>) -> bool {
        let (view, Some(id)) = (self.view, inst.result()) else { return false };
        match inst.op() {
            Op::Variable | Op::UntypedVariableKHR => {
                view.variable(inst).is_some_and(|pointer| pointer.class == StorageClass::Input)
                    && !view.is_decorated(id, Decoration::Flat)
                    && !view.is_decorated(id, Decoration::PerPrimitiveEXT)
                    && !view.built_ins(id).any(|built_in| UNIFORM_BUILT_INS.contains(&built_in))
                    || view.built_ins(id).any(|built_in| built_in == BuiltIn::SubgroupLocalInvocationId)
            }
            Op::IsHelperInvocationEXT | Op::GroupNonUniformElect | Op::GroupNonUniformInverseBallot => true,
            op => op.class() == Some(Class::Atomic),
        }
    }

    fn add_operation(&mut self, inst: Inst<'a>, ids: &[u32]) {
        let effect = match (inst.op(), inst.operands()) {
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, number, ..]) => {
                self.view.binary.import(set).map_or(Effect::Opaque, |set| Effect::of_extended(set, number))
            }
            (op, _) => Effect::of(op),
        };
        // Of an instruction with several pointers, as of a copy, the first is the target.
        let root = ids.iter().find_map(|id| self.roots.get(id).copied());
        if let Some(result) = inst.result() {
            ids.iter().for_each(|&cause| self.edge(cause, result));
            self.roots
                .extend(root.filter(|_| self.view.pointer_of(result).is_some()).map(|root| (result, root)));
        }
        if let Some(root) = root.filter(|_| matches!(effect, Effect::Writes | Effect::Opaque)) {
            ids.iter().chain(&[self.block]).for_each(|&cause| self.edge(cause, root));
            if self.is_global(root) {
                self.graph.edges.push((Node::Calls(self.function), Node::Id(root)));
            }
        }
    }

    fn is_global(&self, root: u32) -> bool {
        self.view.pointer_of(root).is_some_and(|pointer| pointer.class != StorageClass::Function)
    }

    fn add_call(&mut self, result: u32, callee: u32, arguments: &[u32]) {
        let binary = self.view.binary;
        self.edge(callee, result);
        self.graph
            .edges
            .extend([Node::Id(self.block), Node::Calls(self.function)].map(|it| (it, Node::Calls(callee))));
        let Some(start) = binary.definition_index(callee) else { return };
        let following = (start + 1..binary.insts().len() as u32).map(|index| binary.inst(index));
        let parameters = following
            .filter(|inst| !matches!(inst.op(), Op::Line | Op::NoLine))
            .map_while(|inst| inst.result().filter(|_| inst.op() == Op::FunctionParameter));
        for (&argument, parameter) in arguments.iter().zip(parameters) {
            self.edge(argument, parameter);
            if let Some(&root) = self.roots.get(&argument) {
                [parameter, self.block].into_iter().for_each(|cause| self.edge(cause, root));
            }
        }
    }

    fn end_function(&mut self) {
        let blocks = std::mem::take(&mut self.blocks);
        control::for_each_dependence(self.view.binary, &blocks, |branch, block| {
            let ((from, terminator), (to, _)) = (blocks[branch], blocks[block]);
            terminator.operands().first().into_iter().chain([&from]).for_each(|&cause| self.edge(cause, to));
        });
        self.function = 0;
    }
}
