//! Where in the source program an instruction comes from.
//!
//! SPIR-V says this with marker instructions that hold until the next one or the end of the block. Here
//! each node records the markers in force instead, so that it keeps its position when it is moved or
//! copied. The emitter writes a marker wherever the position changes.

use spirel_core::effects::Effect;
use spirel_core::grammar::{ExtSet, Op, ShaderDebugInfo};

use crate::{Arena, Id};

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
pub struct DebugLoc(u32);

impl DebugLoc {
    /// For an instruction that a pass made up: it takes whatever position is in force.
    pub const ANY: DebugLoc = DebugLoc(0);
    /// No marker is in force.
    pub const NOWHERE: DebugLoc = DebugLoc(1);
    pub(crate) const RESERVED: usize = 2;
}

impl Arena {
    /// Where an instruction comes from.
    #[inline]
    pub fn debug_loc(&self, id: Id) -> DebugLoc {
        self.extras[id.index()].debug_loc
    }

    /// Says where an instruction comes from.
    #[inline]
    pub fn set_debug_loc(&mut self, id: Id, debug_loc: DebugLoc) {
        self.extras[id.index()].debug_loc = debug_loc;
    }

    /// The markers in force at `debug_loc`.
    #[inline]
    pub fn debug_loc_data(&self, debug_loc: DebugLoc) -> DebugLocData {
        self.debug_locs[debug_loc.0 as usize]
    }

    /// A handle to `data`.
    pub fn add_debug_loc(&mut self, data: DebugLocData) -> DebugLoc {
        self.debug_locs.push(data);
        DebugLoc(self.debug_locs.len() as u32 - 1)
    }

    /// Which instruction of a DebugInfo set this is. The three sets agree on the numbers that they share.
    #[inline]
    pub fn debug_op(&self, id: Id) -> Option<ShaderDebugInfo> {
        (self.effect(id) == Effect::Debug).then(|| self.literal(id, 1).map(ShaderDebugInfo)).flatten()
    }

    /// If `id` is a marker: its kind, and what it puts in force.
    #[inline]
    pub(crate) fn as_marker(&self, id: Id) -> Option<(DebugLocKind, Id)> {
        matches!(self.op(id), Op::Line | Op::NoLine | Op::ExtInst).then(|| self.marker_kind(id))?
    }

    fn marker_kind(&self, id: Id) -> Option<(DebugLocKind, Id)> {
        let has_lines = || matches!(self.extended(id), Some((ExtSet::ShaderDebugInfo, _)));
        match (self.op(id), self.debug_op(id)) {
            (Op::Line, _) => Some((DebugLocKind::Line, id)),
            (Op::NoLine, _) => Some((DebugLocKind::Line, Id::NONE)),
            (_, Some(ShaderDebugInfo::DebugScope)) => Some((DebugLocKind::Scope, id)),
            (_, Some(ShaderDebugInfo::DebugNoScope)) => Some((DebugLocKind::Scope, Id::NONE)),
            (_, Some(ShaderDebugInfo::DebugLine)) if has_lines() => Some((DebugLocKind::DebugLine, id)),
            (_, Some(ShaderDebugInfo::DebugNoLine)) if has_lines() => {
                Some((DebugLocKind::DebugLine, Id::NONE))
            }
            _ => None,
        }
    }
}
