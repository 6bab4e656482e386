//! The transformations, by family.
//!
//! Each transformation is a record whose name and fields are part of the format of steps files. A stored step must go
//! on doing what it did, so never change a transformation: add another.

mod control;
mod declarations;
mod donors;
mod expressions;
mod functions;
mod hints;
mod identities;
mod memory;
mod operands;
mod order;
mod regions;
mod returns;
mod signatures;
mod synonyms;
mod variations;

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

pub(crate) use self::donors::Donor;
use crate::program::Program;
use crate::rng::Rng;

/// What each family needs.
mod prelude {
    pub(super) use serde::{Deserialize, Serialize};
    pub(super) use spirel_core::effects::Effect;
    pub(super) use spirel_core::grammar::{Decoration, Op, StorageClass};
    pub(super) use spirel_ir::{Block, Id, Operands, Point, Region, Slot};

    pub(super) use super::{Sampler, Transform};
    pub(super) use crate::name::{Filler, Name, Run, Use};
    pub(super) use crate::program::Program;
}

/// What proposals are drawn from: random numbers, and the functions that may be donated.
pub(crate) struct Sampler<'a> {
    pub rng: Rng,
    pub donors: &'a [Donor],
}

impl Deref for Sampler<'_> {
    type Target = Rng;

    fn deref(&self) -> &Rng {
        &self.rng
    }
}

impl DerefMut for Sampler<'_> {
    fn deref_mut(&mut self) -> &mut Rng {
        &mut self.rng
    }
}

/// A semantics-preserving transformation.
trait Transform: Sized {
    /// Proposes a random step whose precondition is likely to hold.
    fn propose(program: &Program, rng: &mut Sampler<'_>) -> Option<Self>;

    /// Applies the step if its precondition holds, and otherwise returns `None` with nothing changed. In each
    /// implementation, a blank line separates the precondition from the effect.
    fn apply(&self, program: &mut Program) -> Option<()>;
}

/// One row of [`TRANSFORMATIONS`].
pub(crate) struct TransformationInfo {
    pub name: &'static str,
    /// How often the transformation is tried, relative to the others.
    pub weight: usize,
    pub propose: fn(&Program, &mut Sampler<'_>) -> Option<Transformation>,
}

macro_rules! transformations {
    ($($family:ident: $($name:ident $weight:literal),+;)+) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "kind")]
        pub(crate) enum Transformation {
            $($($name($family::$name),)+)+
        }

        pub(crate) const TRANSFORMATIONS: &[TransformationInfo] = &[$($(TransformationInfo {
            name: stringify!($name),
            weight: $weight,
            propose: |program, rng| $family::$name::propose(program, rng).map(Transformation::$name),
        },)+)+];

        impl Transformation {
            pub fn kind(&self) -> &'static str {
                match self {
                    $($(Self::$name(_) => stringify!($name),)+)+
                }
            }

            pub fn apply(&self, program: &mut Program) -> Option<()> {
                match self {
                    $($(Self::$name(record) => record.apply(program),)+)+
                }
            }
        }
    };
}

transformations! {
    declarations: AddType 2, AddConstant 1, AddVariable 3;
    synonyms: CopyValue 1, Compose 3, Decompose 3, ExtractPart 1, Shuffle 2, AddEquation 3, ThroughPhi 2,
        ThroughMemory 3, ThroughLoop 2, ThroughBitcast 1;
    identities: RunRuleBackwards 8;
    control: SplitBlock 3, MergeBlocks 2, InterposeBlock 2, AddDeadBlock 4, AddDeadJump 6, AddDeadExit 3;
    regions: WrapInConstruct 4, WrapInBranches 4, Flatten 2, SelectToBranch 1;
    donors: Donate 1;
    functions: AddCall 3, Inline 3, Outline 5;
    returns: MergeReturns 1, ReturnLater 2, CallTerminator 1;
    signatures: AddParameter 1, RotateParameters 1, ParameterToGlobal 1, ParametersToStruct 1;
    memory: AddLoad 2, AddStore 4, AddAccessChain 2, AddCopyMemory 1, ExpandMemoryAccess 1, DisturbMemory 2,
        MakeAtomic 2;
    hints: SetControl 2, SetLoopCounts 1, SetBranchWeights 1, SetMemoryAccess 1, Decorate 1;
    expressions: Commute 1, InvertComparison 1, SwapBranches 2, ExpandLinear 1, Widen 2, ToggleInBounds 1;
    variations: MakeDynamic 1, UseCarry 1, SplitBits 1, PadCoordinate 1;
    order: MoveDown 2, HoistToPredecessors 2, SinkToSuccessor 2, Reorder 2;
    operands: UseSynonym 4, UseAnything 3, UseUniform 4, UseSpecConstant 4, UseComparison 3,
        RestateConstant 2;
}

impl Transformation {
    /// Whether the transformation mostly enables other steps, and so says little of why a compiler failed.
    #[cfg(feature = "process")]
    pub fn is_preparation(&self) -> bool {
        matches!(
            self,
            Self::AddType(_)
                | Self::AddConstant(_)
                | Self::AddVariable(_)
                | Self::SplitBlock(_)
                | Self::UseSynonym(_)
        )
    }
}
