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
pub mod memory;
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
use spirel_core::section::declares_type;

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

/// The rules of one family of instructions.
pub type Family = for<'m> fn(Node<'m>, &mut State<'m>) -> Check;

/// The rules of an opcode, if it has any.
pub fn family(op: Op) -> Option<Family> {
    let [arithmetic, constants, images, memory, preamble]: [Family; 5] = [
        |inst, _| arithmetic::check(inst),
        |inst, _| constants::check(inst),
        |inst, _| images::check(inst),
        |inst, _| memory::check(inst),
        |inst, _| preamble::check(inst),
    ];
    Some(match op {
        _ if cooperative::rule(op).is_some() => {
            |inst, _| cooperative::rule(inst.op).map_or(Ok(()), |rule| rule(inst))
        }
        op!(Variable | UntypedVariableKHR) => |inst, state| variables::check(inst, state),
        op!(ExtInst | ExtInstWithForwardRefsKHR) => |inst, state| extended::check(inst, state),
        op!(Undef | PoisonKHR | ConstantSizeOfEXT) => constants,
        op!(Function | FunctionParameter | FunctionCall | AbortKHR) => {
            |inst, state| control::function(inst, state)
        }
        op!(ImageTexelPointer | UntypedImageTexelPointerEXT | ColorAttachmentReadEXT) => images,
        op!(PredicatedLoadINTEL
            | PredicatedStoreINTEL
            | BufferPointerEXT
            | GroupAsyncCopy
            | RawAccessChainNV) => memory,
        Op::SamplerImageAddressingModeNV => preamble,
        Op::SetMeshOutputsEXT => |inst, _| stages::mesh_outputs(inst),
        Op::ReadClockKHR => |inst, _| scopes::clock(inst),
        Op::ControlBarrier => |inst, _| control_barrier(inst),
        op!(FDot2MixAcc32VALVE | FDot2MixAcc16VALVE | FDot4MixAcc32VALVE) => arithmetic,

        _ if declares_type(op) || op == Op::TypeForwardPointer => |inst, state| types::check(inst, state),
        _ => match op.class()? {
            Class::Memory => memory,
            Class::Arithmetic | Class::Bit | Class::RelationalAndLogical | Class::Conversion => arithmetic,
            Class::Derivative => arithmetic,
            Class::Composite => |inst, _| composites::check(inst),
            Class::ConstantCreation => constants,
            Class::ControlFlow => |inst, _| control::check(inst),
            Class::Image => images,
            Class::Atomic => |inst, _| atomics::check(inst),
            Class::NonUniform | Class::Group | Class::Pipe => |inst, _| groups::check(inst),
            Class::Tensor | Class::Graph => |inst, state| tensors::check(inst, state),
            Class::ModeSetting | Class::Extension | Class::Debug | Class::Annotation => preamble,
            _ => return None,
        },
    })
}

fn control_barrier(inst: Node<'_>) -> Check {
    match inst.module.version < Version::V1_3 {
        true => inst.only_in(scopes::SHARING.and(stages!(Kernel)), "", "before SPIR-V 1.3, OpControlBarrier"),
        false => Ok(()),
    }
}
