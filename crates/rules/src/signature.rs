//! How the types of an instruction's result and operands hang together.
//!
//! The scalar semantics know this for what works lane by lane. The rows here add what mixes lanes. Nothing
//! is assumed of any other instruction.

use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::{self, Operation, Sort};

/// How many lanes the result or an operand has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// As many as every other tied one.
    Tied,
    One,
    Free,
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub sort: Sort,
    /// Whether its lanes have the type of every other tied one.
    pub tied: bool,
    pub extent: Extent,
}

const fn slot(sort: Sort, tied: bool, extent: Extent) -> Slot {
    Slot { sort, tied, extent }
}

const FLOAT: Slot = slot(Sort::Float, true, Extent::One);
const FLOATS: Slot = slot(Sort::Float, true, Extent::Tied);
const OTHER_FLOATS: Slot = slot(Sort::Float, true, Extent::Free);
const LANE: Slot = slot(Sort::Any, true, Extent::One);
const LANES: Slot = slot(Sort::Any, true, Extent::Tied);
const OTHER_LANES: Slot = slot(Sort::Any, true, Extent::Free);
const INDEX: Slot = slot(Sort::Int, false, Extent::One);
const ANYTHING: Slot = slot(Sort::Any, false, Extent::Free);

/// The slots of the result and of the leading operands.
pub(crate) fn signature(operation: Operation) -> Option<Vec<Slot>> {
    use Operation::{Core, Glsl as G, OpenCl as Cl};

    if let Some((result, operands)) = scalar::signature(operation) {
        let extent = |position| match scalar::takes_scalar(operation, position) {
            true if operation == Core(Op::Select) => Extent::Free,
            true => Extent::One,
            false => Extent::Tied,
        };
        let operands =
            operands.iter().enumerate().map(|(at, place)| slot(place.sort, place.tied, extent(at)));
        return Some([slot(result.sort, result.tied, Extent::Tied)].into_iter().chain(operands).collect());
    }
    let slots: &[Slot] = match operation {
        Core(Op::Dot) | G(Glsl::Distance) | Cl(OpenCl::distance | OpenCl::fast_distance) => {
            &[FLOAT, FLOATS, FLOATS]
        }
        G(Glsl::Length) | Cl(OpenCl::length | OpenCl::fast_length) => &[FLOAT, FLOATS],
        G(Glsl::Normalize | Glsl::MatrixInverse) | Cl(OpenCl::normalize | OpenCl::fast_normalize) => {
            &[FLOATS; 2]
        }
        G(Glsl::Cross | Glsl::Reflect) | Cl(OpenCl::cross) => &[FLOATS; 3],
        G(Glsl::FaceForward) => &[FLOATS; 4],
        G(Glsl::Determinant) => &[FLOAT, OTHER_FLOATS],
        Core(Op::Transpose) => &[OTHER_FLOATS; 2],
        Core(Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::MatrixTimesMatrix | Op::OuterProduct) => {
            &[OTHER_FLOATS; 3]
        }
        Core(Op::Any | Op::All) => {
            &[slot(Sort::Bool, false, Extent::One), slot(Sort::Bool, false, Extent::Free)]
        }
        Core(Op::VectorExtractDynamic) => &[LANE, LANES, INDEX],
        Core(Op::VectorInsertDynamic) => &[LANES, LANES, LANE, INDEX],
        Core(Op::VectorShuffle) => &[OTHER_LANES; 3],
        Core(Op::CompositeInsert) => &[LANES, ANYTHING, LANES],
        Core(Op::Bitcast) => &[ANYTHING; 2],
        _ => return None,
    };
    Some(slots.to_vec())
}

/// Whether `operation` only moves values about, and so takes any type.
pub fn is_move(operation: Operation) -> bool {
    matches!(
        operation,
        Operation::Core(
            Op::CopyObject
                | Op::Select
                | Op::CompositeInsert
                | Op::CompositeExtract
                | Op::CompositeConstruct
                | Op::ConstantComposite
                | Op::VectorShuffle
        )
    )
}
