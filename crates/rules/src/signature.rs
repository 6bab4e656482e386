//! Type signatures: how the types of an instruction's result and operands constrain each other.
//!
//! The scalar semantics have the signatures of lanewise operations. The rows here add operations that mix lanes.
//! Nothing is assumed of any other instruction.

use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::{self, Operation, Sort};

/// How many lanes the result or an operand has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LaneConstraint {
    /// As many as every other tied slot.
    Tied,
    One,
    Free,
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub sort: Sort,
    /// Whether the slot has the same scalar type as every other tied slot.
    pub tied: bool,
    pub lanes: LaneConstraint,
}

const fn slot(sort: Sort, tied: bool, lanes: LaneConstraint) -> Slot {
    Slot { sort, tied, lanes }
}

const FLOAT: Slot = slot(Sort::Float, true, LaneConstraint::One);
const FLOATS: Slot = slot(Sort::Float, true, LaneConstraint::Tied);
const OTHER_FLOATS: Slot = slot(Sort::Float, true, LaneConstraint::Free);
const LANE: Slot = slot(Sort::Any, true, LaneConstraint::One);
const LANES: Slot = slot(Sort::Any, true, LaneConstraint::Tied);
const OTHER_LANES: Slot = slot(Sort::Any, true, LaneConstraint::Free);
const INDEX: Slot = slot(Sort::Int, false, LaneConstraint::One);
const ANYTHING: Slot = slot(Sort::Any, false, LaneConstraint::Free);

/// The slots of the result and of the leading operands.
pub(crate) fn signature(operation: Operation) -> Option<Vec<Slot>> {
    use Operation::{Core, Glsl as G, OpenCl as Cl};

    if let Some((result, operands)) = scalar::signature(operation) {
        let lanes = |position| match scalar::takes_scalar(operation, position) {
            true if operation == Core(Op::Select) => LaneConstraint::Free,
            true => LaneConstraint::One,
            false => LaneConstraint::Tied,
        };
        let operands = operands.iter().enumerate().map(|(at, place)| slot(place.sort, place.tied, lanes(at)));
        return Some(
            [slot(result.sort, result.tied, LaneConstraint::Tied)].into_iter().chain(operands).collect(),
        );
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
            &[slot(Sort::Bool, false, LaneConstraint::One), slot(Sort::Bool, false, LaneConstraint::Free)]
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
