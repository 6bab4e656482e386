//! Decides which `alloca`s can become variables, by liveness and escape analysis.
//!
//! A variable exists once in each call, but an `alloca` gives fresh memory each time that it is reached. The two agree
//! unless the memory from one iteration of a loop is still in use in a later one.

use rustc_hash::FxHashSet;
use spirel_core::graph::{Adjacency, Block};

use crate::model::{ADDRESS_SPACE_CAST, Function, Module, Node, Opcode, Value, ValueKind};

/// Whether one variable can serve every execution of `alloca`, which lies in `block`.
pub fn can_share(
    module: &Module,
    function: &Function,
    successors: &Adjacency,
    block: Block,
    alloca: Value,
) -> bool {
    block == Block::ENTRY
        || !recurs_while_live(module, function, successors, block, alloca)
        || !escapes(module, function, alloca)
}

/// Whether some path leads from `alloca` back to it, and does not end the life of its memory.
fn recurs_while_live(
    module: &Module,
    function: &Function,
    successors: &Adjacency,
    def_block: Block,
    alloca: Value,
) -> bool {
    let body = &function.blocks[def_block.index()];
    let (before, after) = body.split_at(body.iter().position(|&value| value == alloca).unwrap_or(0));
    let releases = |&value: &Value| {
        let node = &module[value];
        let is_earlier_mark =
            |mark: &Value| before.contains(mark) && calls(module, &module[*mark], "llvm.stacksave");
        calls(module, node, "llvm.lifetime.end") && node.operands.contains(&alloca)
            || calls(module, node, "llvm.stackrestore") && node.operands.iter().any(is_earlier_mark)
    };
    if after.iter().any(releases) {
        return false;
    }
    let mut seen = FxHashSet::default();
    let mut pending = successors.of(def_block).to_vec();
    while let Some(block) = pending.pop() {
        if block == def_block {
            return true;
        }
        if seen.insert(block) && !function.blocks[block.index()].iter().any(releases) {
            pending.extend(successors.of(block));
        }
    }
    false
}

/// Whether the address may outlive an iteration. A value that passes through no phi and no memory cannot.
fn escapes(module: &Module, function: &Function, alloca: Value) -> bool {
    let mut addresses = vec![alloca];
    let mut seen = FxHashSet::default();
    while let Some(address) = addresses.pop() {
        for &user in function.blocks.iter().flatten() {
            let node = &module[user];
            if !node.operands.contains(&address) {
                continue;
            }
            match node.opcode() {
                Some(Opcode::Element(_) | Opcode::Select | Opcode::Cast(ADDRESS_SPACE_CAST)) => {
                    if seen.insert(user) {
                        addresses.push(user);
                    }
                }
                Some(Opcode::Load | Opcode::Store) if !node.operands[1..].contains(&address) => {}
                _ if calls(module, node, "llvm.mem") || calls(module, node, "llvm.lifetime.") => {}
                _ => return true,
            }
        }
    }
    false
}

/// Whether `node` calls a function whose name starts with `prefix`.
fn calls(module: &Module, node: &Node, prefix: &str) -> bool {
    let Some(Opcode::Call(_)) = node.opcode() else { return false };
    matches!(module[node.operands[0]].kind, ValueKind::Function(index) if module.functions[index].name.starts_with(prefix))
}
