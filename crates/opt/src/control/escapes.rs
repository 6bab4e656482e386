//! Leaves several constructs at once, which structured control flow cannot do with one branch.
//!
//! A break leaves only one loop or switch. So the branch sets a flag and breaks, and the flag is tested after each
//! construct on the way out. The flag is a variable, which SROA later turns into phis.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Cfg, Function, Id};

/// Reroutes the branch from each of `sources` to `target`. `around` gives the header of the next construct that a block
/// must break from. `start` runs before any source does. `cfg` describes the function without those edges, or with them.
///
/// Afterwards the function must be normalised, and definitions may no longer dominate their uses.
pub(crate) fn escape(
    arena: &mut Arena,
    cfg: &Cfg,
    function: &mut Function,
    sources: &[Block],
    [start, target]: [Block; 2],
    around: impl Fn(Block) -> Option<Block>,
) {
    let edges: Vec<(Block, Block)> =
        sources.iter().filter_map(|&source| Some((source, around(source)?))).collect();
    if edges.is_empty() {
        return;
    }

    let bool_type = arena.bool_type();
    let flag = function.add_local(arena, bool_type);
    let unset = arena.bool_constant(false);
    function[start].body.push(arena.create(Op::Store, Id::NONE, &[flag.into(), unset.into()]));
    for &(source, _) in &edges {
        let taken = is_taken(arena, function, source, target);
        function[source].body.push(arena.create(Op::Store, Id::NONE, &[flag.into(), taken.into()]));
    }

    let mut tests: Vec<Option<Block>> = vec![None; function.blocks.len()];
    let mut headers = Vec::new();
    for &(_, innermost) in &edges {
        for header in std::iter::successors(Some(innermost), |&header| around(header)) {
            if tests[header.index()].is_some() {
                break;
            }
            let merge = function.merge_target(arena, header).expect("a header has a merge block");
            let test = function.interpose(arena, merge, cfg.entries_and_latches(merge).0);
            arena.operands_mut(function[header].merge)[0] = test.into();
            tests[header.index()] = Some(test);
            headers.push((header, test, merge));
        }
    }
    let way_out = |header: Option<Block>| header.and_then(|header| tests[header.index()]).unwrap_or(target);
    edges
        .iter()
        .for_each(|&(source, header)| function.redirect(arena, source, target, way_out(Some(header))));
    for (header, test, merge) in headers {
        let is_set = arena.create(Op::Load, bool_type, &[flag.into()]);
        function[test].body.push(is_set);
        let onward = [is_set.into(), way_out(around(header)).into(), merge.into()];
        arena.rewrite(function[test].terminator, Op::BranchConditional, &onward);
    }
}

/// The condition on which `source` branches to `target`.
fn is_taken(arena: &mut Arena, function: &mut Function, source: Block, target: Block) -> Id {
    let terminator = function[source].terminator;
    let condition = arena.arg(terminator, 0);
    let other_way = arena.targets(terminator).position(|other| other != target);
    match other_way {
        None => arena.bool_constant(true),
        Some(0) => {
            let negation = arena.create(Op::LogicalNot, arena.ty(condition), &[condition.into()]);
            function[source].body.push(negation);
            negation
        }
        Some(_) => condition,
    }
}
