//! Where in the source program an instruction comes from.
//!
//! SPIR-V says this with marker instructions that hold until the next one or the end of the block. Here
//! each node records the markers in force instead, so that it keeps its position when it is moved or
//! copied. The emitter writes a marker wherever the position changes.

use crate::Id;

/// A kind of marker. Each kind is in force independently of the others.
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

/// The marker of each kind that is in force, or [`Id::NONE`]. It is indexed by `Marker as usize`.
pub type DebugLocData = [Id; 3];

/// A handle to a [`DebugLocData`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugLoc(pub(crate) u32);

impl DebugLoc {
    /// For an instruction that a pass made up: it takes whatever position is in force.
    pub const ANY: DebugLoc = DebugLoc(0);
    /// No marker is in force.
    pub const NOWHERE: DebugLoc = DebugLoc(1);
    pub(crate) const RESERVED: usize = 2;
}
