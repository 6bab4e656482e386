//! Differential testing of the stages of a pipeline in sequence, whose varyings may have changed.
//!
//! Jobs are found for each stage of the original alone. Then `varyings` replaces the inputs of each by the outputs of
//! the stage before. What is compared is all that leaves the pipeline: built-ins, captured outputs, what is emitted, the
//! last stage's outputs, and memory.
//!
//! The stages get resources, constants and sizes of subgroup of their own, which tests more than a pipeline that shares them would.

use std::borrow::Cow;

use spirel_core::binary::Binary;
use spirel_core::view::View;
use spirel_core::{Diagnostic, Result};

use super::judge::NEW_RACE;
use super::suites::suites;
use super::values::{Graph, Tally};
use super::varyings::Shader;
use super::{
    Agreement, Finding, Reference, SET_ASIDE, Settings, Suite, Verdict, Witness, about, declarations,
    is_carried, unmodelled,
};
use crate::machine::{InputBounds, Quality};
use crate::{Cause, Interpreter, Job, Outcome, Program, Setup, Stage};

/// One stage of a pipeline that is to be tested.
pub struct SequenceStage<'a> {
    /// The original module, and the one that is to replace it.
    pub modules: [&'a Binary<'a>; 2],
    /// The name of the entry point.
    pub entry: &'a str,
    /// Its stage.
    pub stage: Stage,
}

/// Tests whether the second modules of `stages`, which are in the order of the pipeline, may replace the first.
pub fn check_sequence(stages: &[SequenceStage<'_>], settings: &Settings) -> Verdict {
    let reference = Reference { settings: settings.clone(), graph: Graph::default(), entries: Vec::new() };
    reference.check_sequence(stages).unwrap_or_else(Verdict::Unknown)
}

/// One job of one stage, and the original and the variant that run it.
struct Turn<'a> {
    shaders: [Shader<'a>; 2],
    job: &'a Job,
    subgroup_size: u32,
}

impl Reference {
    fn runnable_suites(
        &self,
        &SequenceStage { modules, entry, stage }: &SequenceStage<'_>,
        graph: &Graph,
    ) -> Result<Vec<Suite>> {
        let setup = Setup { entry: Some(entry.into()), stage: Some(stage), ..self.settings.setup.clone() };
        let mut suites = suites(modules[0], graph, &setup, &self.settings)?;
        unmodelled::require_none(&suites, &format!("the {stage:?} stage"))?;
        if let (Some((_, stop)), []) = (&suites[0].found.failure, &suites[0].found.trials[..]) {
            return Err(about(&format!("the {stage:?} stage cannot be run"), &stop.diagnostic));
        }
        suites.retain(|suite| !suite.found.trials.is_empty());
        Ok(suites)
    }

    fn check_sequence(&self, stages: &[SequenceStage<'_>]) -> Result<Verdict> {
        let graphs: Vec<_> = stages.iter().map(|stage| Graph::new(stage.modules[0])).collect();
        let suites = stages.iter().zip(&graphs).map(|(stage, graph)| self.runnable_suites(stage, graph));
        let suites: Vec<_> = suites.collect::<Result<_>>()?;
        let mut tallies: Vec<_> = graphs.iter().map(Tally::new).collect();
        let views: Vec<_> = stages.iter().map(|stage| stage.modules.map(View::new)).collect();
        let (mut agreement, mut doubts) = (Agreement::default(), Vec::new());
        let mut covered = vec![Vec::new(); stages.len()];
        for suites in side_by_side(suites.iter().map(Vec::as_slice).collect()) {
            let load = |at: usize| Program::new(stages[at].modules[1], suites[at].program.setup());
            let variants: Vec<_> = (0..stages.len()).map(load).collect::<Result<_>>()?;
            tallies.iter_mut().zip(&suites).for_each(|(tally, suite)| tally.include(&suite.program));
            let is_unusual = |suite: &&&Suite| suite.subgroup_size != self.settings.subgroup_size;
            let (agreed_before, doubts_before) = (agreement.jobs, doubts.len());
            for trials in side_by_side(suites.iter().map(|suite| &suite.found.trials[..]).collect()) {
                let turn = |at: usize| {
                    let programs = [&suites[at].program, &variants[at]];
                    let shaders =
                        [0, 1].map(|side| Shader { program: programs[side], view: &views[at][side] });
                    Turn { shaders, job: &trials[at].0, subgroup_size: suites[at].subgroup_size }
                };
                let turns: Vec<_> = (0..stages.len()).map(turn).collect();
                let (finding, reached) = self.try_sequence(&turns)?;
                let position = reached.len().min(turns.len() - 1);
                let (last, unusual) = (&turns[position], suites[..=position].iter().find(is_unusual));
                let witness = |difference| Witness {
                    setup: last.shaders[0].program.setup().clone(),
                    job: last.job.clone(),
                    subgroup_size: last.subgroup_size,
                    difference: unusual.unwrap_or(&suites[position]).situate(difference, &self.settings),
                };
                match finding {
                    Finding::Differs(difference) => {
                        return Ok(Verdict::Different(witness(difference).into()));
                    }
                    Finding::Doubts(difference) => doubts.push(witness(difference)),
                    Finding::Open => agreement.set_aside += 1,
                    Finding::Agrees => {
                        agreement.jobs += 1;
                        for (at, (covered, outcome)) in covered.iter_mut().zip(reached).enumerate() {
                            tallies[at].add(&suites[at].program, &outcome, Quality::Sure);
                            covered.resize(outcome.covered.len().max(covered.len()), false);
                            covered
                                .iter_mut()
                                .zip(outcome.covered)
                                .for_each(|(covered, now)| *covered |= now);
                        }
                    }
                }
            }
            if suites.iter().any(|suite| is_unusual(&suite))
                && is_carried(doubts.len() - doubts_before, agreement.jobs - agreed_before)
            {
                return Ok(Verdict::Different(doubts.swap_remove(doubts_before).into()));
            }
        }
        if doubts.len() > agreement.jobs {
            return Ok(Verdict::Different(doubts.swap_remove(0).into()));
        } else if agreement.jobs == 0 {
            let message = format!("in every job, a stage uses an undefined input, or {SET_ASIDE}");
            return Err(Diagnostic::new("inconclusive", message));
        }
        for (tally, stage) in tallies.iter().zip(stages) {
            tally.require(self.settings.least_share, stage.entry)?;
            let (reached, values) = tally.totals();
            (agreement.reached, agreement.values) = (agreement.reached + reached, agreement.values + values);
        }
        let covered = covered.concat();
        let (blocks, covered) = (covered.len(), covered.iter().filter(|&&covered| covered).count());
        Ok(Verdict::Same(Agreement {
            set_aside: agreement.set_aside + doubts.len(),
            blocks,
            covered,
            ..agreement
        }))
    }

    /// Runs one job of each stage. Also returns what the original gave in each stage that was passed.
    fn try_sequence(&self, turns: &[Turn<'_>]) -> Result<(Finding, Vec<Outcome>)> {
        let (mut before, mut reached, mut is_tipped) = (None::<[_; 2]>, Vec::new(), false);
        for (at, &Turn { shaders, job, subgroup_size }) in turns.iter().enumerate() {
            let [(job, bounds), (other_job, other_bounds)] = [0, 1].map(|side| match &before {
                Some(varyings) => shaders[side].feed(&varyings[side], job),
                None => (job.clone(), InputBounds::new()),
            });
            let (programs, mut cancel) = (shaders.map(|shader| shader.program), self.settings.cancel.clone());
            if let Some(difference) = declarations::difference(programs.map(Program::interface), true) {
                return Ok((Finding::Differs(difference), reached));
            }
            let interpreter = Interpreter { subgroup_size, ..self.settings.interpreter() };
            let tracking = Interpreter { tracks_flow: true, ..interpreter };
            let mut expected = match tracking.watch_with_bounds(programs[0], &job, &bounds, &mut cancel) {
                Ok(expected) => expected,
                Err(stop) if stop.cause == Cause::Cancelled => return Err(stop.diagnostic),
                Err(stop) if stop.cause == Cause::Unsupported => {
                    return Err(about("a stage cannot be run", &stop.diagnostic));
                }
                Err(_) => return Ok((Finding::Open, reached)),
            };
            expected.tipped |= is_tipped;
            let other_job = self.completed(&other_job, programs[1]);
            let actual =
                match self.run_with(interpreter, programs[1], &other_job, &other_bounds, &expected)? {
                    Ok(actual) => actual,
                    Err(finding) => return Ok((finding, reached)),
                };
            let (outcomes, is_last) = ([&expected, &actual], at + 1 == turns.len());
            let visible: [Cow<'_, Outcome>; 2] = [0, 1].map(|side| match is_last {
                true => Cow::Borrowed(outcomes[side]),
                false => Cow::Owned(shaders[side].without_varyings(outcomes[side])),
            });
            match self.judge(programs, &job, [&visible[0], &visible[1]]) {
                Finding::Agrees | Finding::Open | Finding::Doubts(_) if actual.adds_race_to(&expected) => {
                    return Ok((Finding::Doubts(NEW_RACE.into()), reached));
                }
                Finding::Agrees => {}
                Finding::Open if !is_last => {}
                finding => return Ok((finding, reached)),
            }
            is_tipped = expected.tipped || actual.tipped;
            before = Some([0, 1].map(|side| shaders[side].varyings(outcomes[side])));
            reached.push(expected);
        }
        Ok((Finding::Agrees, reached))
    }
}

/// Each item of the longest list with one of each other list, which repeat. None may be empty.
fn side_by_side<T>(lists: Vec<&[T]>) -> impl Iterator<Item = Vec<&T>> {
    let longest = lists.iter().map(|list| list.len()).max().unwrap_or(0);
    (0..longest).map(move |at| lists.iter().map(|list| &list[at % list.len()]).collect())
}
