//! Reads and sets a node's [`DebugLoc`], and recognises the debug instructions.

use spirel_core::effects::Effect;
use spirel_core::grammar::{ExtSet, Op, ShaderDebugInfo};

use crate::{Arena, DebugLoc, DebugLocData, DebugLocKind, Id};

impl Arena {
    /// Where an instruction comes from.
    #[inline]
    pub fn debug_loc(&self, id: Id) -> DebugLoc {
        self.extras[id.index()].debug_loc
    }

    /// Sets where an instruction comes from.
    #[inline]
    pub fn set_debug_loc(&mut self, id: Id, debug_loc: DebugLoc) {
        self.extras[id.index()].debug_loc = debug_loc;
    }

    /// The location instructions in force at `debug_loc`.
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

    /// If `id` is a location instruction: its kind, and what it puts in force.
    #[inline]
    pub(crate) fn as_loc_inst(&self, id: Id) -> Option<(DebugLocKind, Id)> {
        matches!(self.op(id), Op::Line | Op::NoLine | Op::ExtInst).then(|| self.loc_inst_kind(id))?
    }

    fn loc_inst_kind(&self, id: Id) -> Option<(DebugLocKind, Id)> {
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
