//! Finds the nodes that may be narrowed.
//!
//! Arithmetic must be marked as relaxed. A move or comparison may also be narrowed if all its inputs or all its users
//! are relaxed, since that adds no rounding which was not already allowed.

use rustc_hash::FxHashSet;
use spirel_core::grammar::Op;
use spirel_core::scalar::number::{decode_float, narrow};
use spirel_ir::{Arena, Id, Module};

use super::hazard::Hazard;
use super::kinds::{Kind, is_wide};
use super::marks::is_relaxed;
use super::ranges::Ranges;
use super::web::{FIXED, Node, NodeId, Role, Web};

pub(super) fn permitted(
    module: &Module,
    web: &Web,
    as_written: &FxHashSet<Id>,
    warnings: &mut Vec<String>,
) -> Vec<bool> {
    let (arena, ranges) = (&module.arena, Ranges::of(module));
    let (mut inputs, mut users) = (vec![Vec::new(); web.nodes.len()], vec![Vec::new(); web.nodes.len()]);
    for used in &web.uses {
        inputs[used.node].push(used.value);
        users[web.owner(used.value)].push(used.node);
    }
    let hazard = |node: NodeId| {
        let own = web.nodes[node].members.iter().filter(|&&id| is_wide(arena, id));
        inputs[node].iter().chain(own).find_map(|&value| ranges.hazard(value))
    };

    let is_free = |node: &Node| !node.members.iter().any(|id| as_written.contains(id));

    let mut permitted = vec![false; web.nodes.len()];
    for (node, data) in
        web.nodes.iter().enumerate().filter(|(_, data)| is_marked(arena, data) && is_free(data))
    {
        match hazard(node) {
            None => permitted[node] = true,
            Some(hazard) => warnings.extend(warning(module, data, hazard)),
        }
    }

    let may_follow: Vec<bool> = (0..web.nodes.len())
        .map(|node| {
            matches!(web.nodes[node].role, Role::Inst(Kind::Exact) | Role::Signature)
                && !permitted[node]
                && is_free(&web.nodes[node])
                && hazard(node).is_none()
        })
        .collect();
    let mut pending: Vec<NodeId> = (0..web.nodes.len()).filter(|&node| may_follow[node]).collect();
    while let Some(node) = pending.pop() {
        // A value that is fixed at 32 bits, such as an input, can be relaxed all the same.
        let is_loose = |&value: &Id| {
            permitted[web.owner(value)] || web.owner(value) == FIXED && is_relaxed(arena, value)
        };
        let follows_inputs = inputs[node].iter().any(is_loose)
            && inputs[node].iter().all(|value| is_loose(value) || is_exact(arena, *value));
        let follows_users = !users[node].is_empty() && users[node].iter().all(|&user| permitted[user]);
        if !permitted[node] && (follows_inputs || follows_users) {
            permitted[node] = true;
            let neighbors =
                inputs[node].iter().map(|&value| web.owner(value)).chain(users[node].iter().copied());
            pending.extend(neighbors.filter(|&other| may_follow[other] && !permitted[other]));
        }
    }
    // Conversions to and from half round the same either way. They come last, since they do not make their neighbours
    // relaxed.
    for (node, data) in web.nodes.iter().enumerate() {
        permitted[node] |= data.role == Role::Inst(Kind::Boundary);
    }
    permitted
}

fn is_marked(arena: &Arena, node: &Node) -> bool {
    let all_relaxed = |ops: &[Op]| {
        let mut members = node.members.iter().filter(|&&id| ops.contains(&arena.op(id))).peekable();
        members.peek().is_some() && members.all(|&id| is_relaxed(arena, id))
    };
    match node.role {
        Role::Fixed => false,
        Role::Memory => all_relaxed(&[Op::Variable, Op::FunctionParameter]) || all_relaxed(&[Op::Load]),
        Role::Inst(_) | Role::Signature => is_relaxed(arena, node.members[0]),
    }
}

/// Whether `value` is undefined, or a constant that half precision holds exactly.
fn is_exact(arena: &Arena, value: Id) -> bool {
    let fits = |bits| narrow(decode_float(bits, 32), 16) == decode_float(bits, 32);
    arena.is_undef(value) || arena.constant_value(value).is_some_and(|constant| constant.used().all(fits))
}

/// The warning for a node that stays at 32 bits. A move gets none, because the arithmetic beside it does.
fn warning(module: &Module, node: &Node, hazard: Hazard) -> Option<String> {
    let id = node.members[0];
    if node.role == Role::Inst(Kind::Exact) && is_wide(&module.arena, id) {
        return None;
    }
    let line = module.source_line(id).map_or(String::new(), |line| format!(" at {line}"));
    let reason = match hazard {
        Hazard::Overflow(x) => format!("{:e}, which half precision would make infinite", x as f32),
        Hazard::Underflow(x) => format!("{:e}, which half precision may make zero", x as f32),
    };
    let (name, function) = (module.describe(id), module.describe(module.functions[node.function].id));
    Some(format!("{name} in {function}{line} stays at 32 bits: it works with {reason}"))
}
