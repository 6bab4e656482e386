//! Reorders instructions, blocks and functions.

use super::prelude::*;

/// Moves a pure instruction down its block, at most as far as its first user.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MoveDown {
    inst: Name,
    distance: usize,
}

impl Transform for MoveDown {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(MoveDown { inst: p.any_inst(rng, |id| p.effect(id).may_merge())?, distance: 1 + rng.below(8) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, point) = p.find(self.inst, &[Slot::Body])?;
        let later = p.block(point).body[point.index + 1..].iter().take(self.distance);
        let passed = later.take_while(|&&other| p.args(other).all(|arg| arg != inst)).count();
        require!(p.effect(inst).may_merge() && passed > 0);

        p.edit(point.function).1[point.block].body[point.index..=point.index + passed].rotate_left(1);
        Some(())
    }
}

/// Computes a pure instruction at the end of each predecessor, and joins the results by a phi.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HoistToPredecessors {
    inst: Name,
}

impl HoistToPredecessors {
    fn may_hoist(p: &Program, inst: Id, point: Point) -> bool {
        let is_from_body =
            |arg| p.site(arg).is_some_and(|(at, slot)| at.block == point.block && slot == Slot::Body);
        let cfg = p.cfg(point.function);
        point.block != Block::ENTRY
            && p.effect(inst).may_speculate()
            && p.is_plain(p.ty(inst))
            && p.is_undecorated(inst)
            && !p.args(inst).any(is_from_body)
            && cfg.predecessors(point.block).iter().all(|&from| from != point.block && cfg.is_reachable(from))
    }
}

impl Transform for HoistToPredecessors {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let inst = p.any(rng, |id, point, slot| {
            (slot == Slot::Body && Self::may_hoist(p, id, point)).then_some(id)
        })?;
        Some(HoistToPredecessors { inst: p.name(inst) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, point) = p.find(self.inst, &[Slot::Body])?;
        require!(Self::may_hoist(p, inst, point));

        let (phis, mut incoming) = (p.block(point).phis.clone(), Operands::new());
        for from in p.cfg(point.function).predecessors(point.block).to_vec() {
            let along = |&phi: &Id| Some((phi, p.incoming(phi).find(|pair| pair.1 == from)?.0));
            let values: Vec<(Id, Id)> = phis.iter().filter_map(along).collect();
            let copy = p.duplicate(inst);
            p.map_args(copy, |arg| values.iter().find(|pair| pair.0 == arg).map_or(arg, |pair| pair.1));
            p.place_at(&mut p.end_of(point.function, from), copy);
            incoming.extend([copy.into(), from.into()]);
        }
        let (arena, function) = p.edit(point.function);
        arena.rewrite(inst, Op::Phi, &incoming);
        function[point.block].body.remove(point.index);
        function[point.block].phis.push(inst);
        Some(())
    }
}

/// Sinks a pure instruction into a successor that dominates all its users.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SinkToSuccessor {
    inst: Name,
}

impl Transform for SinkToSuccessor {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let is_last =
            |id, point: Point| point.index + 1 == p.block(point).body.len() && p.effect(id).may_merge();
        let inst = p.any(rng, |id, point, slot| (slot == Slot::Body && is_last(id, point)).then_some(id))?;
        Some(SinkToSuccessor { inst: p.name(inst) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (inst, point) = p.find(self.inst, &[Slot::Body])?;
        require!(
            p.effect(inst).may_merge()
                && p.is_plain(p.ty(inst))
                && p.args(inst).all(|arg| p.op(arg) != Op::SampledImage)
        );
        let users = p.members(point.function).iter().filter(|&&user| p.args(user).any(|arg| arg == inst));
        let (sites, cfg) = (users.filter_map(|&user| p.site(user)), p.cfg(point.function));
        let covers =
            |next: Block| sites.clone().all(|(at, slot)| slot != Slot::Phi && cfg.dominates(next, at.block));
        let is_fit = |&&next: &&Block| cfg.predecessors(next).len() == 1 && covers(next);
        let block = *cfg.successors(point.block).iter().find(is_fit)?;

        p.edit(point.function).1[point.block].body.remove(point.index);
        p.place_at(&mut Point { block, index: 0, ..point }, inst);
        Some(())
    }
}

/// Emits a block, function or variable later, or rotates the operands of a phi.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reorder {
    target: Name,
}

impl Transform for Reorder {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let target = match rng.pick(&[Op::Function, Op::Variable, Op::Phi, Op::Label, Op::Label])? {
            Op::Function => p.any_function(rng)?,
            op => p.any_of(rng, &[op])?,
        };
        Some(Reorder { target })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let target = p.id(self.target)?;
        match (p.op(target), p.site(target)) {
            (Op::Function, _) => {
                // What follows a function may use it, or be used by what follows the next.
                require!(p.module.functions.iter().all(|function| function.trailer.is_empty()));
                p.function_index(target)?;
                p.layout.late_functions.push(target);
            }
            (Op::Variable, Some((point, _))) => {
                p.edit(point.function).1.locals.sort_by_key(|&local| local == target)
            }
            (Op::Phi, Some(_)) => p.layout.turned_phis.push(target),
            (Op::Label, Some((point, _))) if point.block != Block::ENTRY => p.layout.late_blocks.push(target),
            _ => return None,
        }
        Some(())
    }
}
