//! The branches that depend on a structured construct, and so limit how it may be transformed.

use spirel_ir::{Arena, Block, Cfg, Construct, Function};

/// Whether a loop has a `continue`: a branch to its continue target other than by falling off the end of the body.
pub(crate) fn has_continues(arena: &Arena, cfg: &Cfg, function: &Function, header: Block) -> bool {
    let merge = function.merge_target(arena, header);
    let target = function.continue_target(arena, header).filter(|&target| target != header);
    target.is_some_and(|target| match *cfg.predecessors(target) {
        [] => false,
        [from] => {
            let is_at_top =
                from == header || cfg.parent(from) == Some(header) && !function[from].merge.is_some();
            !is_at_top || cfg.successors(from).iter().any(|&other| other != target && Some(other) != merge)
        }
        _ => true,
    })
}

/// The blocks that branch to `target`, a loop's merge block or continue target, from a switch inside the loop.
/// Only a loop can be left that way.
pub(crate) fn branches_from_switch<'a>(
    arena: &'a Arena,
    cfg: &'a Cfg,
    function: &'a Function,
    header: Block,
    target: Block,
) -> impl Iterator<Item = Block> + 'a {
    cfg.entries_and_latches(target).0.iter().copied().filter(move |&from| {
        let is_switch = function.construct(arena, from) == Some(Construct::Switch);
        from > header && (is_switch || cfg.innermost_breakable(from) != Some(header))
    })
}

/// Whether one arm of a selection conditionally falls through into another. That branch has no merge instruction, which
/// validators allow only for as long as the header names its target.
pub(crate) fn has_conditional_fallthrough(cfg: &Cfg, header: Block) -> bool {
    let is_arm =
        |&&block: &&Block| block > header && cfg.merge_of(block).or(cfg.continue_of(block)).is_none();
    let mut entries =
        cfg.successors(header).iter().filter(is_arm).flat_map(|&arm| cfg.entries_and_latches(arm).0);
    entries.any(|&from| from != header && cfg.successors(from).len() > 1)
}

/// SPIR-V's limit on the constructs around one block.
pub(crate) const MAX_NESTING: usize = 1023;
