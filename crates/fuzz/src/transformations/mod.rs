//! The kinds of transformation, by family.
//!
//! Each kind is a record whose name and fields are part of the format of steps files. A stored step must go on
//! doing what it did, so change a kind only by adding another.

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

    pub(super) use super::Kind;
    pub(super) use crate::name::{Filler, Name, Run, Use};
    pub(super) use crate::program::Program;
    pub(super) use crate::rng::Rng;
}

trait Kind: Sized {
    /// Makes up a step that is likely to apply.
    fn propose(program: &Program, rng: &mut Rng<'_>) -> Option<Self>;

    /// Checks the precondition, and has its effect if that holds. Otherwise it gives `None`, and has changed
    /// nothing. A blank line parts the one from the other.
    fn apply(&self, program: &mut Program) -> Option<()>;
}

/// One row of [`TRANSFORMATIONS`].
pub(crate) struct TransformationInfo {
    pub name: &'static str,
    /// How often it is tried, relative to the others.
    pub weight: usize,
    pub propose: fn(&Program, &mut Rng<'_>) -> Option<Transformation>,
}

macro_rules! kinds {
    ($($family:ident: $($kind:ident $weight:literal),+;)+) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(tag = "kind")]
        pub(crate) enum Transformation {
            $($($kind($family::$kind),)+)+
        }

        pub(crate) const TRANSFORMATIONS: &[TransformationInfo] = &[$($(TransformationInfo {
            name: stringify!($kind),
            weight: $weight,
            propose: |program, rng| $family::$kind::propose(program, rng).map(Transformation::$kind),
        },)+)+];

        impl Transformation {
            pub fn kind(&self) -> &'static str {
                match self {
                    $($(Self::$kind(_) => stringify!($kind),)+)+
                }
            }

            pub fn apply(&self, program: &mut Program) -> Option<()> {
                match self {
                    $($(Self::$kind(kind) => kind.apply(program),)+)+
                }
            }
        }
    };
}

kinds! {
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
    /// Whether it mostly prepares for other steps, and so says little of why a compiler failed.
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
