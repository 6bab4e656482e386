//! Debug locations: where in the source program an instruction comes from.
//!
//! SPIR-V says this with *location instructions* (`OpLine`, `DebugLine` and `DebugScope`), which hold until the next
//! one or the end of the block. Here each node records those in force instead, so that it keeps its location when it is
//! moved or cloned. The emitter writes a location instruction wherever the location changes.

use crate::Id;

/// A kind of location instruction. Each kind is in force independently of the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugLocKind {
    /// `DebugScope`.
    Scope,
    /// `DebugLine`.
    DebugLine,
    /// `OpLine`.
    Line,
}

impl DebugLocKind {
    /// Every kind, in the order in which they are written.
    pub const ALL: [DebugLocKind; 3] = [DebugLocKind::Scope, DebugLocKind::DebugLine, DebugLocKind::Line];
}

/// The location instruction of each kind that is in force, or [`Id::NONE`]. It is indexed by `DebugLocKind as usize`.
pub type DebugLocData = [Id; 3];

/// A handle to a [`DebugLocData`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugLoc(pub(crate) u32);

impl DebugLoc {
    /// The location of an instruction that a pass synthesised, which takes whatever location is in force.
    pub const ANY: DebugLoc = DebugLoc(0);
    /// No location instruction is in force.
    pub const NOWHERE: DebugLoc = DebugLoc(1);
    pub(crate) const RESERVED: usize = 2;
}
