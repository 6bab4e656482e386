//! What invocations hand to the rest of a pipeline, and the replies that a job scripts for them.

use spirel_core::grammar::{BuiltIn, Op};

use super::subgroup::Subgroup;
use super::{Faulty, Machine, fault};
use crate::code::{Numbers, Slot};
use crate::types::{Leaf, Scalar};
use crate::{Cause, Cell, Data, Emission, EmissionForm, EmittedScalar, Key, Port};

/// What an emission and each of its scalars count for, so that the limit on steps also bounds their memory.
const STEPS_PER_SCALAR: u64 = 8;

impl Machine<'_> {
    pub(super) fn emit(
        &mut self,
        subgroup: &Subgroup,
        op: Op,
        operands: &[(&'static str, Numbers)],
        is_collective: bool,
    ) -> Faulty {
        for lane in subgroup.active {
            let local = subgroup.first + lane;
            let invocation = self.grid.number(self.group, if is_collective { 0 } else { local });
            if is_collective
                && self
                    .outcome
                    .emitted
                    .last()
                    .is_some_and(|last| (last.invocation, last.op) == (invocation, op))
            {
                break;
            }
            if matches!(op, Op::EmitVertex | Op::EmitStreamVertex) {
                let most = self.program.interface().output_vertices.unwrap_or(u32::MAX);
                if self.take_turn(None, local) >= most as usize {
                    return fault(
                        Cause::UndefinedBehavior,
                        lane,
                        format!("more than the declared {most} vertices are emitted"),
                    );
                }
                self.emit_vertex(local);
            }
            let scalars = operands.iter().flat_map(|&(name, Numbers { span, scalar })| {
                span.slots().map(move |slot| EmittedScalar { name, scalar, cell: subgroup[(slot, lane)] })
            });
            let mut operands: Vec<_> = scalars.collect();
            // A payload may well be undefined on its way out.
            let undefined = operands.iter().find(|it| {
                it.cell.error_bound.is_undefined()
                    && !matches!(it.name, EmissionForm::PAYLOAD | EmissionForm::ATTRIBUTES)
            });
            if let Some(found) = undefined.filter(|_| self.outcome.undefined.is_none()) {
                let problem = format!("an undefined value reaches the operand `{}`", found.name);
                let stop = self.stop(
                    Cause::UndefinedBehavior,
                    subgroup.next - 1,
                    local,
                    &problem,
                    found.cell.error_bound,
                );
                self.outcome.undefined = Some(stop.diagnostic);
            }
            operands
                .iter()
                .for_each(|operand| self.track_result(subgroup, operand.cell, operand.scalar.size()));
            if operands.is_empty() {
                self.track_result(subgroup, Cell::default(), 0);
            }
            operands
                .iter_mut()
                .for_each(|operand| operand.cell.error_bound = operand.cell.error_bound.anonymous());
            self.outcome.steps += STEPS_PER_SCALAR * (1 + operands.len() as u64);
            self.outcome.emitted.push(Emission { invocation, op, operands });
        }
        Ok(())
    }

    /// How often an invocation has asked for this reply before. Without a key, it counts vertices or reported hits.
    fn take_turn(&mut self, key: Option<Key>, local: usize) -> usize {
        let turns = self.turns.entry((key, local)).or_default();
        *turns += 1;
        *turns - 1
    }

    /// Overwrites a payload of `size` bytes with the next reply, if the job has any. After the last comes the first.
    pub(super) fn reply(
        &mut self,
        subgroup: &Subgroup,
        key: Key,
        pointer: Slot,
        size: u32,
        leaves: &[Leaf],
    ) -> Faulty {
        let (replies, size) = (self.job.resources.get(&key).map_or(&[][..], Data::bytes), size as usize);
        let Some(count) = replies.len().checked_div(size).filter(|&count| count > 0) else { return Ok(()) };
        for lane in subgroup.active {
            let place = self.resolve(subgroup, pointer, lane, size as u64)?;
            let start = self.take_turn(Some(key), subgroup.first + lane) % count * size;
            for leaf in leaves {
                let mut cell = Cell::read(replies, &[], start + leaf.offset as usize, leaf.size as usize);
                // The replies may be those of another variable of this size.
                if self.program.interface().types.scalar(leaf.ty) == Some(Scalar::Bool) {
                    cell.bits = (cell.bits != 0).into();
                }
                self.write(subgroup, place.after(leaf.offset), leaf.size, cell)?;
            }
        }
        Ok(())
    }

    /// A reported intersection is accepted if it lies in the ray's interval, and the next scripted hit allows it. It then
    /// becomes the end of the interval. An end that the job does not give is infinite.
    pub(super) fn accept(&mut self, subgroup: &mut Subgroup, result: Slot, t: Slot) {
        let keys =
            [BuiltIn::RayTminKHR, BuiltIn::RayTmaxKHR].map(|built_in| Key::Input(Port::BuiltIn(built_in)));
        for lane in subgroup.active {
            let (local, t) = (subgroup.first + lane, subgroup[(t, lane)]);
            let given = |key: Key, missing: f32| {
                let bytes = self.job.resources.get(&key).map_or(&[][..], Data::bytes);
                let record = self.grid.unit(self.group, local).checked_rem(bytes.len() / 4);
                record.map_or(Cell::exact(missing.to_bits().into()), |record| {
                    Cell::read(bytes, &[], 4 * record, 4)
                })
            };
            let least = given(keys[0], f32::NEG_INFINITY);
            let greatest = self.closest.get(&local).copied().unwrap_or_else(|| given(keys[1], f32::INFINITY));
            let turn = self.take_turn(None, local).checked_rem(self.job.hits.len());
            let is_accepted =
                self.is_between(t, least, greatest) && turn.is_none_or(|at| self.job.hits[at].accepted);
            subgroup[(result, lane)] = Cell::exact(is_accepted.into());
            if is_accepted {
                self.closest.insert(local, t);
                self.set_input(keys[1], local, t);
            }
        }
    }
}
