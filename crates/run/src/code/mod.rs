//! The register-based bytecode that the interpreter executes.
//!
//! Every value is flattened into consecutive slots, one for each scalar, pointer or handle. SPIR-V forbids recursion,
//! so slots for ids and regions for variables are allocated statically. Blocks are numbered so that running the
//! lowest one that any invocation waits for makes them reconverge.

mod cooperative;

use std::sync::Arc;

use spirel_core::grammar::{AmdShaderBallot, FPRoundingMode, GroupOperation, Op, StorageClass};
use spirel_core::scalar::{Operation, Shape};

pub(crate) use self::cooperative::{
    Cooperative, LayoutField, MAX_RANK, Source, TensorElement, TensorView, ViewField,
};
use crate::address::Addressing;
use crate::arithmetic::mixed::SumOfProducts;
use crate::arithmetic::{Arithmetic, FloatControls};
use crate::types::{ImageType, Leaf, Scalar, Tile, TypeId};
use crate::{Cause, Cell, ErrorBound, Key, Resource};

pub(crate) type Slot = u32;

/// Consecutive slots.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub slot: Slot,
    pub len: u32,
}

impl Span {
    pub fn one(slot: Slot) -> Span {
        Span { slot, len: 1 }
    }

    pub fn slots(self) -> std::ops::Range<Slot> {
        self.slot..self.slot + self.len
    }

    /// The slot for lane `at` of a result. A scalar serves every lane.
    #[inline]
    pub fn lane(self, at: u32) -> Slot {
        self.slot + if at < self.len { at } else { 0 }
    }
}

/// A scalar or vector with its type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Numbers {
    pub span: Span,
    pub scalar: Scalar,
}

/// Copies, made one after the other. Each is a target and a source.
pub(crate) type Moves = Box<[(Slot, Slot)]>;

/// A control-flow edge, with the copies that its target's phis need.
pub(crate) struct Edge {
    pub block: u32,
    pub moves: Moves,
}

/// A dynamic index of an access chain.
pub(crate) struct Index {
    pub slot: Slot,
    pub width: u8,
    pub stride: i64,
    /// The exclusive upper bound of the index.
    pub limit: Option<u32>,
    /// Whether it chooses among buffers.
    pub is_descriptor: bool,
}

pub(crate) enum Action {
    Nothing,
    Copy(Moves),
    Lanewise {
        arithmetic: Arithmetic,
        result: Span,
        operands: [Span; 4],
    },
    Whole {
        operation: Operation,
        result: (Slot, Shape),
        operands: Box<[(Slot, Shape)]>,
    },
    Select {
        result: Span,
        condition: Span,
        choices: [Span; 2],
    },
    /// Converts to or from a minifloat.
    Recode {
        result: Numbers,
        value: Numbers,
        saturates: bool,
        rounding: Option<FPRoundingMode>,
    },
    /// The dot product of the first two operands, plus the third.
    Dot {
        result: Slot,
        operands: [Span; 3],
        types: SumOfProducts,
    },
    /// Copies a value, and makes what is undefined in it unsure.
    Freeze {
        result: Span,
        value: Span,
    },
    Clock(Span),

    Chain {
        result: Slot,
        base: Slot,
        offset: i64,
        indexes: Box<[Index]>,
    },
    Load {
        result: Slot,
        pointer: Slot,
        leaves: Arc<[Leaf]>,
    },
    Store {
        value: Slot,
        pointer: Slot,
        leaves: Arc<[Leaf]>,
    },
    /// Makes a function's variable undefined.
    Forget {
        region: usize,
    },
    CopyBytes {
        target: Slot,
        source: Slot,
        size: Slot,
    },
    /// A kernel's asynchronous copy, which the first invocation of the group makes at once.
    CopyElements(Box<ElementCopy>),
    ArrayLength {
        result: Slot,
        pointer: Slot,
        offset: u32,
        stride: u32,
    },
    /// Gives the pointer if it is of the class, and otherwise null.
    Narrow {
        result: Slot,
        pointer: Slot,
        class: StorageClass,
    },
    Atomic {
        result: Option<Slot>,
        pointer: Slot,
        size: u32,
        update: Update,
    },

    Image(Box<ImageAccess>),
    Derivative {
        result: Span,
        value: Span,
        subtract: Arithmetic,
        across: usize,
        is_fine: bool,
    },
    InterpolateAt {
        result: Numbers,
        pointer: Slot,
        offset: Numbers,
    },
    Cooperative(Tile, Box<Cooperative>),
    /// Records an [`Emission`](crate::Emission). If it `is_collective`, a workgroup makes only one.
    Emit {
        op: Op,
        operands: Box<[(&'static str, Numbers)]>,
        is_collective: bool,
    },
    /// Stores the next of the job's replies.
    Reply {
        key: Key,
        pointer: Slot,
        size: u32,
        leaves: Arc<[Leaf]>,
    },
    /// Decides whether a reported intersection at `t` is accepted.
    Accept {
        result: Slot,
        t: Slot,
    },
    RayQuery {
        op: Op,
        query: Slot,
        operands: Box<[Span]>,
        result: Span,
    },
    Group {
        kind: Collective,
        result: Span,
        value: Span,
    },
    Print {
        format: PrintFormat,
        arguments: Box<[Numbers]>,
    },

    Jump(Edge),
    /// The first edge is for true.
    Branch {
        condition: Slot,
        edges: [Edge; 2],
    },
    /// Each case is a value and the position of its edge. The first edge is the default.
    Switch {
        selector: Slot,
        cases: Box<[(u64, usize)]>,
        edges: Box<[Edge]>,
    },
    Call {
        function: usize,
        arguments: Moves,
        result: Span,
    },
    Return(Span),
    /// Holds invocations of a kernel until their whole subgroup has come, by whatever way.
    Gather,
    Barrier {
        whole_workgroup: bool,
    },
    /// Only the invocations for which the condition holds execute the next action, which a `Rejoin` follows.
    Guard(Slot),
    Rejoin,
    /// Ends invocations, and keeps their results.
    Exit,
    Kill,
    Demote,
    IsHelper(Slot),
    /// Does nothing, but tells a trace of a source variable.
    Describe(Box<Description>),
    RunError(Cause, String),
}

pub(crate) struct ElementCopy {
    /// The target and the source.
    pub pointers: [Slot; 2],
    /// How many elements apart each of them steps.
    pub strides: [Slot; 2],
    pub size: Slot,
    pub count: Slot,
    pub is_workgroup: bool,
}

/// What a `DebugDeclare` or a `DebugValue` says.
#[derive(Clone)]
pub(crate) struct Description {
    /// The ids of the `DebugLocalVariable` and the `DebugExpression`.
    pub variable: u32,
    pub expression: u32,
    /// Where only an `OpName` tells of it, that name. `variable` is then the id of the `OpVariable`.
    pub name: Option<String>,
    /// The path to the part of the variable that is described.
    pub indexes: Vec<u64>,
    pub value: Span,
    /// The type of the value, or of what it points to if it is the variable's address.
    pub ty: TypeId,
    pub is_address: bool,
}

/// What an atomic instruction leaves in memory.
pub(crate) enum Update {
    Keep,
    Replace(Slot),
    Combine(Arithmetic, Slot),
    ReplaceIf { expected: Slot, value: Slot },
}

pub(crate) enum PrintFormat {
    Text(String),
    Pointer(Slot),
}

/// An operation across a subgroup.
pub(crate) enum Collective {
    Elect,
    AllEqual(Arithmetic),
    /// A ballot of the invocations whose value is equal to one's own.
    Partition(Arithmetic),
    /// Takes the value of another invocation, which the slot helps to find.
    Take(Partner, Slot),
    /// Intel's shuffle up or down by the slot's value, in a row of every invocation's value and then its second one.
    TakeFromRow {
        second: Span,
        delta: Slot,
        is_up: bool,
    },
    /// The index of the element that an invocation has in this row of a block.
    BlockIndex(u32),
    /// An instruction of `SPV_AMD_shader_ballot`, with its other operands.
    Amd(AmdShaderBallot, [Span; 2]),
    Ballot,
    /// With no slot, it is the invocation's own bit.
    BallotBit(Option<Slot>),
    BallotCount(GroupOperation),
    BallotLowest,
    BallotHighest,
    Fold {
        arithmetic: Arithmetic,
        identity: u64,
        operation: GroupOperation,
        cluster: usize,
        /// A ballot of the invocations that each folds with, in place of a cluster.
        partition: Option<Span>,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Partner {
    First,
    Numbered,
    Xor,
    Up,
    Down,
    InQuad,
    AcrossQuad,
    Rotated { cluster: usize },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ImageVerb {
    Sample,
    Gather,
    Read,
    Write,
    TexelPointer,
    Size,
    Levels,
    Samples,
    Order,
    Format,
    Lod,
}

pub(crate) struct ImageAccess {
    pub verb: ImageVerb,
    pub ty: ImageType,
    pub handle: Slot,
    /// The result, or the texel to write.
    pub value: Numbers,
    pub is_projective: bool,
    /// Whether the level of detail comes from the neighbours in the quad.
    pub is_implicit: bool,
    /// Indexed by [`ImageOperand`].
    pub operands: [Option<Numbers>; ImageOperand::COUNT],
}

#[derive(Clone, Copy)]
pub(crate) enum ImageOperand {
    Coordinate,
    Reference,
    Bias,
    Lod,
    MinLod,
    GradientX,
    GradientY,
    Offset,
    Offsets,
    Sample,
    Component,
}

impl ImageOperand {
    pub const COUNT: usize = Self::Component as usize + 1;
}

/// A line of the source that a module was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Line {
    /// The id of the `OpString` that names the file.
    pub file: u32,
    /// The line number, from 1.
    pub line: u32,
}

/// The instruction that an action comes from.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// Its opcode.
    pub op: Op,
    /// The position of its first word in the module.
    pub offset: u32,
    /// Its result's id and type.
    pub result: Option<(u32, TypeId)>,
    /// Its source line.
    pub line: Option<Line>,
    /// Its position among the instructions of the module.
    pub(crate) index: u32,
    pub(crate) span: Span,
    /// Whether this is the instruction's last action.
    pub(crate) is_last: bool,
}

/// Who shares one copy of a variable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Sharing {
    Invocation,
    Workgroup,
    #[default]
    Job,
}

/// A variable that has memory of its own.
pub(crate) struct Variable {
    pub id: u32,
    pub name: String,
    pub region: usize,
    pub ty: TypeId,
    pub class: StorageClass,
    pub size: u32,
    pub sharing: Sharing,
    /// What it holds until it is written.
    pub unwritten: ErrorBound,
    pub initial: Vec<(Leaf, Cell)>,
}

/// An entry point and all that it calls.
pub(crate) struct Code {
    pub actions: Vec<Action>,
    /// One for each action.
    pub sites: Vec<Site>,
    /// The first action of each block.
    pub blocks: Vec<u32>,
    /// The first block of each function. The entry point comes first.
    pub functions: Vec<u32>,
    /// How many of the functions after the entry point construct globals, and so run before it.
    pub initializers: usize,
    /// What each slot holds at the start.
    pub registers: Vec<Cell>,
    pub variables: Vec<Variable>,
    /// The slots that point at a job's buffers.
    pub buffers: Vec<(Slot, Key)>,
    /// The slots of a kernel's arguments, and whether each is a pointer.
    pub arguments: Vec<(Span, bool)>,
    pub derived: Vec<Resource>,
    pub addressing: Addressing,
    pub float_controls: Option<FloatControls>,
    /// The size of the subgroups for which cooperative matrices are laid out, if there are any.
    pub tile_subgroup_size: Option<u32>,
    /// No access is to fewer bytes than this.
    pub granule: usize,
    /// Whether invocations 0 to 3 of a compute shader are the square at the origin.
    pub has_square_quads: bool,
    /// The integer constants in the code, which generated inputs try to match.
    pub literals: Vec<u64>,
}

impl Code {
    /// The positions of a block's actions.
    pub fn actions_of(&self, block: usize) -> std::ops::Range<usize> {
        self.blocks[block] as usize
            ..self.blocks.get(block + 1).map_or(self.actions.len(), |&next| next as usize)
    }
}
