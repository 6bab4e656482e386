//! Tensors and graphs (`SPV_ARM_tensors`, `SPV_ARM_graph`).

use rustc_hash::FxHashSet;
use spirel_core::binary::string_len;
use spirel_core::grammar::TensorOperands as Flag;

use super::State;
use crate::module::Form;
use crate::prelude::*;
use crate::signature::want::{INT, Want};

const CODE: &str = "bad-tensor";

pub fn declaration(ty: Node<'_>) -> Check {
    if ty.op == Op::TypeGraphARM {
        ensure!(
            (ty.word(0) as usize) < ty.args_from(1).len(),
            "a graph type lists all its inputs, and at least one output"
        );
        let is_tensors = |part: Node<'_>| part.without_array().op == Op::TypeTensorARM;
        ensure!(ty.args_from(1).all(is_tensors), "a graph takes and gives only tensors and arrays of them");
        return Ok(());
    }
    let (element, rank, shape) = (ty.arg(0), ty.arg(1), ty.arg(2));
    ensure!(element.shape().form == Form::SCALAR, "the element type must be a scalar, not {element}");
    if rank.exists() {
        Want::Constant(&INT).require(ty, rank, "the rank")?;
        ensure!(rank.value() != Some(0), "the rank must be above 0");
    }
    if shape.exists() {
        Want::Constant(&Want::Array(0, &INT)).require(ty, shape, "the shape")?;
        has_rank(ty, shape.ty())?;
        ensure!(extents(ty).all(|extent| extent != Some(0)), "each extent must be above 0");
    }
    Ok(())
}

fn extents(tensor: Node<'_>) -> impl Iterator<Item = Option<u64>> {
    let shape = Some(tensor.arg(2))
        .filter(|shape| matches!(shape.op, op!(ConstantComposite | SpecConstantComposite)));
    shape.into_iter().flat_map(|shape| shape.args_from(0).map(Node::value))
}

fn has_rank(tensor: Node<'_>, array: Node<'_>) -> Check {
    ensure!(tensor.arg(1).exists(), "{tensor} must have a rank");
    ensure!(
        tensor.arg(1).value().zip(array.count()).is_none_or(|(a, b)| a == b),
        "the length of {array} must be the rank of {tensor}"
    );
    Ok(())
}

pub fn constant(inst: Node<'_>) -> Check {
    let ty = inst.ty();
    ensure!(ty.arg(2).exists(), "a constant tensor needs a shape");
    let outermost = extents(ty).next().flatten();
    ensure!(
        outermost.is_none_or(|extent| extent == inst.args.len() as u64),
        "the number of parts must be the outermost extent of {ty}"
    );
    for part in inst.args_from(0) {
        let given = part.ty();
        let is_slice = given.op == Op::TypeTensorARM
            && given.element() == ty.element()
            && extents(given).eq(extents(ty).skip(1));
        ensure!(
            match ty.arg(1).value() {
                Some(1) => given == ty.element(),
                Some(_) => is_slice,
                None => true,
            },
            "{part} is not a slice of {ty}"
        );
    }
    Ok(())
}

pub fn check(inst: Node<'_>, state: &mut State<'_>) -> Check {
    let (op, tensor) = (inst.op, inst.arg(0).ty());
    match op {
        op!(TensorReadARM | TensorWriteARM) => {
            let is_read = op == Op::TensorReadARM;
            let (data, mask_at) = if is_read { (inst.ty(), 2) } else { (inst.arg(2).ty(), 3) };
            ensure!(
                data.op != Op::TypeRuntimeArray && data.without_array() == tensor.element(),
                "{data} is neither the element of {tensor} nor an array of it"
            );
            has_rank(tensor, inst.arg(1).ty())?;
            let mask = Flag(inst.word(mask_at));
            let wrong = if is_read {
                Flag::MakeElementAvailableARM
            } else {
                Flag::MakeElementVisibleARM | Flag::OutOfBoundsValueARM
            };
            ensure!(!mask.intersects(wrong), "{op} cannot take {}", Flag(mask.0 & wrong.0));
            let is_shared = mask.intersects(Flag::MakeElementAvailableARM | Flag::MakeElementVisibleARM);
            ensure!(
                !is_shared || mask.intersects(Flag::NonPrivateElementARM),
                "{mask} needs NonPrivateElementARM"
            );
            let fallback = inst.arg(mask_at + 1).ty();
            ensure!(
                !mask.intersects(Flag::OutOfBoundsValueARM) || fallback == tensor.element(),
                "the value out of bounds must be an element of {tensor}"
            );
        }
        Op::TensorQuerySizeARM => {
            ensure!(tensor.arg(1).exists(), "{tensor} must have a rank");
            ensure!(
                inst.arg(1).value().zip(tensor.arg(1).value()).is_none_or(|(axis, rank)| axis < rank),
                "the dimension must be below the rank"
            );
        }
        Op::GraphConstantARM => ensure!(
            state.graph_constants.insert(inst.word(0)),
            "two graph constants have the number {}",
            inst.word(0)
        ),
        _ => graph(inst, state)?,
    }
    Ok(())
}

fn graph(inst: Node<'_>, state: &mut State<'_>) -> Check {
    const CODE: &str = "bad-graph";
    let (module, op) = (inst.module, inst.op);
    let is_meaningful = |it: &Node<'_>| !it.import().is_some_and(|import| import.non_semantic);
    let previous =
        (0..inst.index).rev().map(|index| module.at(index)).find(is_meaningful).map_or(Op::Nop, |it| it.op);
    match op {
        Op::GraphEntryPointARM => {
            let graph = inst.arg(0);
            ensure!(graph.op == Op::GraphARM, "{graph} is not a graph");
            let interface = inst.args_from(1 + string_len(inst.words_from(1)).unwrap_or(0));
            ensure!(
                interface.len() == graph.ty().args_from(1).len(),
                "the interface needs one variable for each input and output"
            );
            for (variable, ty) in interface.zip(graph.ty().args_from(1)) {
                let fits = variable.is_variable()
                    && variable.class() == StorageClass::UniformConstant
                    && variable.data_type() == ty;
                ensure!(fits, "{variable} must be a UniformConstant variable of {ty}");
            }
            let name = spirel_core::binary::decode_string(inst.words_from(1));
            ensure!(state.graph_names.insert(name.clone()), "two graph entry points are named `{name}`");
        }
        Op::GraphInputARM => {
            ensure!(matches!(previous, op!(GraphARM | GraphInputARM)), "a graph's inputs must come first");
            port(inst, 0, inst.ty(), "OpGraphInputARM-09931")?;
        }
        Op::GraphSetOutputARM => {
            let next = module.nodes_from(inst.index + 1).find(is_meaningful).map_or(Op::Nop, |it| it.op);
            ensure!(matches!(next, op!(GraphSetOutputARM | GraphEndARM)), "a graph's outputs must come last");
            port(inst, 1, inst.arg(0).ty(), "OpGraphSetOutputARM-09932")?;
        }
        Op::GraphEndARM => {
            ensure!(previous == Op::GraphSetOutputARM, "a graph must end by setting an output");
            let body = module.nodes_from(inst.owner().index).take_while(|it| it.index < inst.index);
            for (kind, at) in [(Op::GraphInputARM, 0), (Op::GraphSetOutputARM, 1)] {
                let (mut ports, mut elements) = (FxHashSet::default(), FxHashSet::default());
                for it in body.clone().filter(|it| it.op == kind) {
                    let Some(port) = it.arg(at).value() else { continue };
                    let element = it
                        .arg(at + 1)
                        .exists()
                        .then(|| it.arg(at + 1).value().unwrap_or(u64::MAX - u64::from(it.index)));
                    let is_first = ports.insert(port);
                    let is_apart = element.is_some() && !elements.contains(&(port, None));
                    ensure!(
                        elements.insert((port, element)) && (is_first || is_apart),
                        "two {kind} instructions have the index {port}"
                    );
                }
            }
        }
        _ => {}
    }
    Ok(())
}

/// Checks an input or output, whose index is the operand at `at`.
fn port(inst: Node<'_>, at: usize, given: Node<'_>, vuid: &str) -> Check {
    const CODE: &str = "bad-graph";
    vulkan!(inst, vuid, inst.args_from(at).all(Node::is_constant), "the indices must be constants");
    let (graph, element) = (inst.owner().ty(), inst.arg(at + 1));
    let (inputs, outputs) = graph.words_from(1).split_at_checked(graph.word(0) as usize).unwrap_or_default();
    let ports = if inst.op == Op::GraphInputARM { inputs } else { outputs };
    let Some(index) = inst.arg(at).value() else { return Ok(()) };
    let Some(&id) = ports.get(index as usize) else {
        fail!("the graph has {} of these, so none is number {index}", ports.len())
    };
    let mut ty = inst.module.node(id);
    if element.exists() {
        ensure!(ty.is_array(), "{ty} has no elements");
        ensure!(
            element.value().zip(ty.count()).is_none_or(|(at, count)| at < count),
            "{element} is beyond the end of {ty}"
        );
        ty = ty.element();
    }
    ensure!(ty == given, "the graph's type has {ty} here, not {given}");
    Ok(())
}
