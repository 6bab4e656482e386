//! Reads `!llvm.loop`. Of its hints SPIR-V has only those on unrolling.

use crate::model::{LOOP, Module, Value};

/// What a loop's metadata asks for.
#[derive(Clone, Copy)]
pub enum Unroll {
    Never,
    Fully,
    By(u32),
}

/// The hint on the branch `latch`, which closes a loop.
pub fn loop_control(module: &Module, latch: Value) -> Option<Unroll> {
    module.attached(latch, LOOP).iter().find_map(|&hint| {
        let (&name, operands) = module.tuple(hint).split_first()?;
        match module.string(name).strip_prefix("llvm.loop.unroll.")? {
            "disable" => Some(Unroll::Never),
            "enable" | "full" => Some(Unroll::Fully),
            "count" => match module.metadata_number(*operands.first()?)? {
                0 | 1 => Some(Unroll::Never),
                count => Some(Unroll::By(count)),
            },
            _ => None,
        }
    })
}
