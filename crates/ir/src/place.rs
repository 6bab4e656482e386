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
pub enum Marker {
    /// `DebugScope`.
    Scope,
    /// `DebugLine`.
    DebugLine,
    /// `OpLine`.
    Line,
}

impl Marker {
    /// Every kind, in the order in which they are written.
    pub const ALL: [Marker; 3] = [Marker::Scope, Marker::DebugLine, Marker::Line];
}

/// The marker of each kind that is in force, or [`Id::NONE`]. It is indexed by `Marker as usize`.
pub type Position = [Id; 3];

/// A handle to a [`Position`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place(u32);

impl Place {
    /// For an instruction that a pass made up: it takes whatever position is in force.
    pub const ANY: Place = Place(0);
    /// No marker is in force.
    pub const NOWHERE: Place = Place(1);
    pub(crate) const RESERVED: usize = 2;
}

impl Arena {
    /// Where an instruction comes from.
    #[inline]
    pub fn place(&self, id: Id) -> Place {
        self.extras[id.index()].place
    }

    /// Says where an instruction comes from.
    #[inline]
    pub fn set_place(&mut self, id: Id, place: Place) {
        self.extras[id.index()].place = place;
    }

    /// The markers in force at `place`.
    #[inline]
    pub fn position(&self, place: Place) -> Position {
        self.positions[place.0 as usize]
    }

    /// A handle to `position`.
    pub fn add_place(&mut self, position: Position) -> Place {
        self.positions.push(position);
        Place(self.positions.len() as u32 - 1)
    }

    /// Which instruction of a DebugInfo set this is. The three sets agree on the numbers that they share.
    #[inline]
    pub fn debug_op(&self, id: Id) -> Option<ShaderDebugInfo> {
        (self.effect(id) == Effect::Debug).then(|| self.literal(id, 1).map(ShaderDebugInfo)).flatten()
    }

    /// If `id` is a marker: its kind, and what it puts in force.
    #[inline]
    pub(crate) fn as_marker(&self, id: Id) -> Option<(Marker, Id)> {
        matches!(self.op(id), Op::Line | Op::NoLine | Op::ExtInst).then(|| self.marker_kind(id))?
    }

    fn marker_kind(&self, id: Id) -> Option<(Marker, Id)> {
        let has_lines = || matches!(self.extended(id), Some((ExtSet::ShaderDebugInfo, _)));
        match (self.op(id), self.debug_op(id)) {
            (Op::Line, _) => Some((Marker::Line, id)),
            (Op::NoLine, _) => Some((Marker::Line, Id::NONE)),
            (_, Some(ShaderDebugInfo::DebugScope)) => Some((Marker::Scope, id)),
            (_, Some(ShaderDebugInfo::DebugNoScope)) => Some((Marker::Scope, Id::NONE)),
            (_, Some(ShaderDebugInfo::DebugLine)) if has_lines() => Some((Marker::DebugLine, id)),
            (_, Some(ShaderDebugInfo::DebugNoLine)) if has_lines() => Some((Marker::DebugLine, Id::NONE)),
            _ => None,
        }
    }
}
