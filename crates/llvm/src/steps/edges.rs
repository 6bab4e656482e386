//! `edges`: splits duplicate edges, so that no two from one block lead to the same phi.
//!
//! SPIR-V lists such a predecessor once and LLVM once for each edge, and drivers that translate back to
//! LLVM lose the difference.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::Block;

use crate::builder::Builder;

pub fn run(b: &mut Builder) -> Result<()> {
    b.each_function(|b| {
        let count = b.function.blocks.len();
        let mut targets = Vec::<Block>::new();
        for block in b.function.block_ids() {
            let terminator = b.function[block].terminator;
            targets.clear();
            targets.extend(b.targets(terminator));
            targets.sort_unstable();
            for edges in targets.chunk_by(|a, b| a == b) {
                if edges.len() == targets.len() && b.op(terminator) != Op::Branch {
                    b.function.jump(&mut b.module.arena, block, edges[0]);
                } else if edges.len() > 1 && !b.function[edges[0]].phis.is_empty() {
                    let between = b.split_edge(block, edges[0]);
                    b.function.redirect(&mut b.module.arena, block, edges[0], between);
                }
            }
        }
        if b.function.blocks.len() != count {
            b.normalize();
        }
        Ok(())
    })
}
