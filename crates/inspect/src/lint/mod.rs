//! Finds derivatives that are taken in divergent control flow, where their results are undefined.
//!
//! This is a divergence analysis, posed as reachability. `dependences` builds a graph in which an edge leads from each
//! value, variable and block to whatever diverges if it does. A breadth-first search from the values that differ within
//! a quad then finds all that may diverge, each with a shortest chain of causes. `control` supplies control dependence.
//!
//! The analysis is insensitive to flow and to calling context: a variable or parameter that diverges anywhere diverges
//! everywhere. So it may warn of code that is right, and less often after `-O`.

mod control;
mod dependences;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use spirel_core::binary::{Binary, Inst};
use spirel_core::grammar::{Class, Op};
use spirel_core::view::View;
use spirel_core::{Diagnostic, Result};

use self::dependences::{Dependences, Node};

/// The most causes that a warning lists.
const MAX_NOTES: usize = 16;

/// A warning for each derivative that the invocations of a quad may not all reach. Its notes give the causes.
pub fn lint(binary: &Binary<'_>) -> Result<Vec<Diagnostic>> {
    crate::check_decodable(binary)?;
    if !binary.insts().any(|inst| takes_derivatives(inst.op())) {
        return Ok(Vec::new());
    }
    let causes = search(&Dependences::of(&View::new(binary)));
    let (mut function, mut block, mut warnings) = (0, 0, Vec::new());
    for inst in binary.insts() {
        match (inst.op(), inst.result()) {
            (Op::Function, Some(id)) => function = id,
            (Op::Label, Some(id)) => block = id,
            (op, _) if takes_derivatives(op) => {
                let place =
                    [Node::Id(block), Node::Calls(function)].into_iter().find(|it| causes.contains_key(it));
                warnings.extend(place.map(|place| warning(binary, inst, place, &causes)));
            }
            _ => {}
        }
    }
    Ok(warnings)
}

fn takes_derivatives(op: Op) -> bool {
    op.class() == Some(Class::Derivative)
        || op == Op::ImageQueryLod
        || op.entry().is_some_and(|entry| entry.name().ends_with("ImplicitLod"))
}

/// Each node that diverges, with the one that makes it do so. A source has none.
type Causes = FxHashMap<Node, Option<Node>>;

fn search(graph: &Dependences) -> Causes {
    let mut causes: Causes = graph.sources.iter().map(|&source| (source, None)).collect();
    let mut pending: VecDeque<Node> = graph.sources.iter().copied().collect();
    while let Some(node) = pending.pop_front() {
        for dependent in graph.dependents(node) {
            causes.entry(dependent).or_insert_with(|| {
                pending.push_back(dependent);
                Some(node)
            });
        }
    }
    causes
}

fn warning(binary: &Binary<'_>, inst: Inst<'_>, place: Node, causes: &Causes) -> Diagnostic {
    let describe = |node| match node {
        Node::Calls(function) => format!("the call of %{function}"),
        Node::Id(id) => match binary.definition(id).map(Inst::op) {
            Some(Op::Label) => format!("the block %{id}"),
            Some(Op::Variable | Op::UntypedVariableKHR) => format!("the variable %{id}"),
            Some(Op::Function) => format!("the result of %{id}"),
            _ => format!("%{id}"),
        },
    };
    let notes = std::iter::successors(Some(place), |node| causes[node]).map(|node| match causes[&node] {
        Some(cause) => format!("{} depends on {}", describe(node), describe(cause)),
        None => format!("{} may differ between the invocations of a quad", describe(node)),
    });
    let message = format!("{} takes a derivative in divergent control flow", inst.op());
    Diagnostic::new("divergent-derivative", message)
        .at(inst.location())
        .with_notes(notes.take(MAX_NOTES))
        .with_help("take the derivative before the branch, or give an explicit level of detail")
}
