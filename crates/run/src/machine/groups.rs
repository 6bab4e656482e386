//! Operations across a subgroup.

use spirel_core::grammar::{AmdShaderBallot, GroupOperation};

use super::Machine;
use super::subgroup::{Lanes, Subgroup};
use crate::code::{Collective, Partner, Span};
use crate::{Cell, ErrorBound};

impl Machine<'_> {
    pub(super) fn collective(&self, subgroup: &mut Subgroup, kind: &Collective, result: Span, value: Span) {
        for at in 0..result.len {
            let mut cells = [Cell::UNDEFINED; 64];
            match *kind {
                Collective::Fold { ref arithmetic, identity, operation, partition: Some(ballot), .. } => {
                    for lane in subgroup.active {
                        let [low, high] = [0, 1].map(|word| subgroup[(ballot.lane(word), lane)]);
                        let before = match operation {
                            GroupOperation::InclusiveScan => lane + 1,
                            GroupOperation::ExclusiveScan => lane,
                            _ => 64,
                        };
                        let mates =
                            Lanes((low.bits | high.bits << 32) & subgroup.active.0 & Lanes::below(before).0);
                        let values = mates.map(|mate| subgroup[(value.lane(at), mate)]);
                        let total = values
                            .reduce(|a, b| arithmetic.combine(a, b, self.floats))
                            .unwrap_or(Cell::exact(identity));
                        let doubt = low.error_bound.max(high.error_bound).of_bits();
                        cells[lane] = Cell { error_bound: total.error_bound.max(doubt), ..total };
                    }
                }
                Collective::Fold { ref arithmetic, identity, operation, cluster, .. } => {
                    let mut total = None;
                    for lane in subgroup.active {
                        let mates =
                            Lanes(Lanes::below(cluster).0 << (lane / cluster * cluster) & subgroup.active.0);
                        let (own, before) =
                            (subgroup[(value.lane(at), lane)], total.filter(|_| lane != mates.lowest()));
                        let so_far =
                            before.map_or(own, |before| arithmetic.combine(before, own, self.floats));
                        total = Some(so_far);
                        match operation {
                            GroupOperation::InclusiveScan => cells[lane] = so_far,
                            GroupOperation::ExclusiveScan => {
                                cells[lane] = before.unwrap_or(Cell::exact(identity))
                            }
                            _ if mates.0 >> lane == 1 => mates.for_each(|mate| cells[mate] = so_far),
                            _ => {}
                        }
                    }
                }
                _ => {
                    subgroup.active.for_each(|lane| cells[lane] = self.share(subgroup, kind, value, at, lane))
                }
            }
            subgroup.active.for_each(|lane| subgroup[(result.slot + at, lane)] = cells[lane]);
        }
    }

    /// Component `at` of what one invocation gets from any operation but a reduction or scan.
    fn share(&self, subgroup: &Subgroup, kind: &Collective, value: Span, at: u32, lane: usize) -> Cell {
        let (active, size) = (subgroup.active, self.grid.subgroup_size as usize);
        let from_ballot = |answer: &dyn Fn(Lanes) -> Option<u64>| {
            let words = [0, 1].map(|word| subgroup[(value.lane(word), lane)]);
            let ballot = Lanes((words[0].bits | words[1].bits << 32) & Lanes::below(size).0);
            let error_bound = words[0].error_bound.max(words[1].error_bound).of_bits();
            answer(ballot).map_or(
                Cell {
                    bits: 0,
                    error_bound: if error_bound == ErrorBound::EXACT {
                        ErrorBound::UNDEFINED
                    } else {
                        error_bound
                    },
                },
                |bits| Cell { bits, error_bound },
            )
        };
        match *kind {
            Collective::Elect => Cell::exact((lane == active.lowest()).into()),
            Collective::AllEqual(ref equal) => {
                let pairs = value
                    .slots()
                    .flat_map(|slot| active.map(move |other| [other, lane].map(|who| subgroup[(slot, who)])));
                pairs.map(|[a, b]| equal.combine(a, b, self.floats)).fold(Cell::exact(1), |all, one| Cell {
                    bits: all.bits & one.bits,
                    error_bound: all.error_bound.max(one.error_bound),
                })
            }
            Collective::Partition(ref equal) => {
                active.filter(|other| other / 32 == at as usize).fold(Cell::exact(0), |word, other| {
                    let votes = value.slots().map(|slot| {
                        equal.combine(subgroup[(slot, other)], subgroup[(slot, lane)], self.floats)
                    });
                    let (is_mate, doubt) = votes.fold((true, word.error_bound), |(all, doubt), vote| {
                        (all && vote.bits != 0, doubt.max(vote.error_bound))
                    });
                    Cell {
                        bits: word.bits | u64::from(is_mate || other == lane) << (other % 32),
                        error_bound: doubt,
                    }
                })
            }
            Collective::Take(partner, selector) => {
                let selector = subgroup[(selector, lane)];
                match find(partner, selector.bits as usize, lane, active, size)
                    .filter(|&other| active.has(other))
                {
                    _ if selector.error_bound != ErrorBound::EXACT => {
                        Cell { bits: 0, error_bound: selector.error_bound.of_bits() }
                    }
                    Some(other) => subgroup[(value.lane(at), other)],
                    None => Cell::UNDEFINED,
                }
            }
            Collective::TakeFromRow { second, delta, is_up } => {
                let delta = subgroup[(delta, lane)];
                let position = if is_up {
                    (lane + size).checked_sub(delta.bits as usize)
                } else {
                    lane.checked_add(delta.bits as usize)
                };
                match position.filter(|position| *position < 2 * size && active.has(position % size)) {
                    _ if delta.error_bound != ErrorBound::EXACT => {
                        Cell { bits: 0, error_bound: delta.error_bound.of_bits() }
                    }
                    Some(position) => subgroup[([value, second][position / size].lane(at), position % size)],
                    None => Cell::UNDEFINED,
                }
            }
            Collective::Amd(inst, [second, third]) => {
                let (own, index) = (subgroup[(value.lane(at), lane)], subgroup[(third.slot, lane)]);
                // A swizzle's pattern is a constant.
                let pattern = |at: usize| subgroup[(second.lane(at as u32), lane)].bits as usize & 31;
                let from = |other: usize| {
                    if active.has(other) { subgroup[(value.lane(at), other)] } else { Cell::exact(0) }
                };
                match inst {
                    AmdShaderBallot::SwizzleInvocationsAMD => from(lane & !3 | pattern(lane & 3) & 3),
                    AmdShaderBallot::SwizzleInvocationsMaskedAMD => {
                        from(lane & 32 | (lane & pattern(0) | pattern(1)) ^ pattern(2))
                    }
                    AmdShaderBallot::WriteInvocationAMD => {
                        let is_chosen = Cell { bits: (index.bits == lane as u64).into(), ..index };
                        super::select(is_chosen, subgroup[(second.lane(at), lane)], own)
                    }
                    _ => Cell { bits: (own.bits & Lanes::below(lane).0).count_ones().into(), ..own },
                }
            }
            Collective::BlockIndex(row) => Cell::exact((row as usize * size + lane) as u64),
            Collective::Ballot => {
                active.filter(|other| other / 32 == at as usize).fold(Cell::exact(0), |word, other| {
                    let vote = subgroup[(value.slot, other)];
                    Cell {
                        bits: word.bits | vote.bits << (other % 32),
                        error_bound: word.error_bound.max(vote.error_bound),
                    }
                })
            }
            Collective::BallotBit(index) => {
                let index = index.map_or(Cell::exact(lane as u64), |slot| subgroup[(slot, lane)]);
                let bit = from_ballot(&|ballot| {
                    (index.bits < size as u64).then(|| ballot.has(index.bits as usize).into())
                });
                Cell { error_bound: bit.error_bound.max(index.error_bound.of_bits()), ..bit }
            }
            Collective::BallotCount(operation) => {
                let counted = match operation {
                    GroupOperation::InclusiveScan => lane + 1,
                    GroupOperation::ExclusiveScan => lane,
                    _ => size,
                };
                from_ballot(&|ballot| Some((ballot.0 & Lanes::below(counted).0).count_ones().into()))
            }
            Collective::BallotLowest => from_ballot(&|ballot| ballot.min().map(|lowest| lowest as u64)),
            Collective::BallotHighest => from_ballot(&|ballot| ballot.0.checked_ilog2().map(u64::from)),
            Collective::Fold { .. } => unreachable!("a fold serves all invocations at once"),
        }
    }
}

fn find(partner: Partner, selector: usize, lane: usize, active: Lanes, size: usize) -> Option<usize> {
    match partner {
        Partner::First => Some(active.lowest()),
        Partner::Numbered => Some(selector),
        Partner::Xor => Some(lane ^ selector),
        Partner::Up => lane.checked_sub(selector),
        Partner::Down => lane.checked_add(selector),
        Partner::InQuad => (selector < 4).then(|| (lane & !3) + selector),
        Partner::AcrossQuad => (selector < 3).then(|| lane ^ (selector + 1)),
        Partner::Rotated { cluster } => {
            let cluster = cluster.min(size);
            Some(lane / cluster * cluster + lane.wrapping_add(selector) % cluster)
        }
    }
}
