//! Adds or removes redundant `OpLine` instructions.

use spirel_core::Result;
use spirel_core::binary::{Binary, Inst};
use spirel_core::effects::is_terminator;
use spirel_core::grammar::Op;

use crate::pass_context::PassContext;

/// Writes the line that is in force before each instruction, except between a merge instruction and its branch.
pub(crate) fn propagate(binary: &Binary<'_>, _: &mut PassContext<'_>) -> Result<Vec<u32>> {
    let mut words = binary.header().words().to_vec();
    let (mut line, mut previous): (Option<Inst<'_>>, _) = (None, Op::Nop);
    for inst in binary.insts() {
        match (inst.op(), line) {
            (Op::Line, _) => line = Some(inst),
            (Op::NoLine, _) => line = None,
            (_, Some(line)) if !matches!(previous, Op::Line | Op::SelectionMerge | Op::LoopMerge) => {
                words.extend_from_slice(line.words);
            }
            _ => {}
        }
        words.extend_from_slice(inst.words);
        previous = inst.op();
        line = line.filter(|_| !is_terminator(previous));
    }
    Ok(words)
}

/// Has nothing to do itself: a prepared module is emitted with an `OpLine` only where the location changes.
pub(crate) fn remove_redundant(pcx: &mut PassContext<'_>) -> Result<()> {
    pcx.end_stage("lines", true);
    Ok(())
}
