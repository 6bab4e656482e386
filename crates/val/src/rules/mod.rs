//! The rules that a type signature cannot express, by family of instructions.
//!
//! A rule runs after the instruction's operands have decoded, its ids are known to be defined, and its
//! signature holds.

mod arithmetic;
mod atomics;
mod composites;
mod constants;
mod control;
mod cooperative;
mod debug;
mod extended;
mod groups;
mod image_access;
mod image_operands;
mod images;
mod logical_match;
mod memory;
mod operation;
pub mod pointers;
mod preamble;
pub mod scopes;
pub mod stages;
mod tensors;
mod types;
mod variables;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::Class;

use crate::prelude::*;

/// What rules remember from one instruction to the next.
#[derive(Default)]
pub struct State<'m> {
    /// The types that may be declared only once.
    types: FxHashSet<(Op, &'m [u32])>,
    global_variables: u32,
    local_variables: u32,
    /// The length of each line of each `DebugSource` that has text.
    source_lines: FxHashMap<u32, Vec<u32>>,
    graph_constants: FxHashSet<u32>,
    graph_names: FxHashSet<String>,
}

#[inline]
pub fn check<'m>(inst: Node<'m>, state: &mut State<'m>) -> Check {
    stages::check(inst)?;
    if inst.ty().is_pointer() {
        pointers::result(inst)?;
    }
    if let Some(rule) = cooperative::rule(inst.op) {
        return rule(inst);
    }
    match inst.op {
        op!(Variable | UntypedVariableKHR) => variables::check(inst, state),
        op!(ExtInst | ExtInstWithForwardRefsKHR) => extended::check(inst, state),
        op!(Undef | PoisonKHR | ConstantSizeOfEXT) => constants::check(inst),
        op!(Function | FunctionParameter | FunctionCall | AbortKHR) => control::function(inst, state),
        op!(ImageTexelPointer | UntypedImageTexelPointerEXT | ColorAttachmentReadEXT) => images::check(inst),
        op!(PredicatedLoadINTEL
            | PredicatedStoreINTEL
            | BufferPointerEXT
            | GroupAsyncCopy
            | RawAccessChainNV) => memory::check(inst),
        Op::SamplerImageAddressingModeNV => preamble::check(inst),
        Op::SetMeshOutputsEXT => stages::mesh_outputs(inst),
        Op::ReadClockKHR => scopes::clock(inst),
        op!(FDot2MixAcc32VALVE | FDot2MixAcc16VALVE | FDot4MixAcc32VALVE) => arithmetic::check(inst),

        _ if inst.is_type() || inst.op == Op::TypeForwardPointer => types::check(inst, state),
        op => match op.class() {
            Some(Class::Memory) => memory::check(inst),
            Some(Class::Arithmetic | Class::Bit | Class::RelationalAndLogical | Class::Conversion) => {
                arithmetic::check(inst)
            }
            Some(Class::Derivative) => arithmetic::check(inst),
            Some(Class::Composite) => composites::check(inst),
            Some(Class::ConstantCreation) => constants::check(inst),
            Some(Class::ControlFlow) => control::check(inst),
            Some(Class::Image) => images::check(inst),
            Some(Class::Barrier) if op == Op::ControlBarrier && inst.module.version < Version::V1_3 => {
                inst.only_in(scopes::SHARING.and(stages!(Kernel)), "", "before SPIR-V 1.3, OpControlBarrier")
            }
            Some(Class::Atomic) => atomics::check(inst),
            Some(Class::NonUniform | Class::Group | Class::Pipe) => groups::check(inst),
            Some(Class::Tensor | Class::Graph) => tensors::check(inst, state),
            Some(Class::ModeSetting | Class::Extension | Class::Debug | Class::Annotation) => {
                preamble::check(inst)
            }

            _ => Ok(()),
        },
    }
}
