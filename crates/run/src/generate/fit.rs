//! Chooses a job's [parameters](super::parameters) so that they describe one small problem, and adjusts them.

use super::parameters::{Parameter, ParameterSet, Parameters, Usage};
use super::{Floats, Generator, Integers, Style};
use crate::job::Link;
use crate::{Cell, Data, Job, Key, Program};

/// The side of the problem in each fitted job, in turn. Small ones are cheap, and the large fill a quantised block.
const SIDES: [u64; 7] = [32, 256, 8, 64, 3, 512, 128];

impl Parameter {
    fn get(self, job: &Job) -> u64 {
        let (bytes, offset, size) = (
            job.resources.get(&self.key).map_or(&[][..], Data::bytes),
            self.offset as usize,
            self.size as usize,
        );
        if offset + size <= bytes.len() { Cell::read(bytes, &[], offset, size).bits } else { 0 }
    }
}

impl Parameters {
    /// Points each address at the buffer that the program has for them, which is its last.
    pub fn link(&self, program: &Program, job: &mut Job) {
        let Some(to) = program.interface().resources.iter().rfind(|it| matches!(it.key, Key::Addressed(_)))
        else {
            return;
        };
        for &Parameter { key: from, offset, .. } in
            self.list.iter().filter(|parameter| parameter.usage == Usage::Address)
        {
            let fits = job.resources.get(&from).is_some_and(|data| offset as usize + 8 <= data.bytes().len());
            let is_free = !job.links.iter().any(|link| link.from == from && link.offset.abs_diff(offset) < 8);
            if fits && is_free && job.resources.contains_key(&to.key) {
                job.links.push(Link { from, offset, to: to.key });
            }
        }
    }
}

impl Generator {
    fn set(&self, job: &mut Job, parameter: Parameter, bits: u64) {
        let (offset, size) = (parameter.offset as usize, parameter.size as usize);
        if let Some(Data::Bytes(bytes)) = job.resources.get_mut(&parameter.key)
            && offset + size <= bytes.len()
        {
            Cell::exact(bits).write(bytes, &mut Vec::new(), offset, size);
            self.fix(parameter.key, bytes);
        }
    }

    /// The job at this `turn` of those in which all sizes and strides are equal, and nothing is offset.
    pub(crate) fn fitted(&mut self, program: &Program, parameters: &Parameters, turn: usize) -> Job {
        let (side, is_first_round) = (SIDES[turn % SIDES.len()], turn < SIDES.len());
        // Data may be indices, or packed numbers.
        let bulk = [Integers::Between(0, 3), Integers::Wild, Integers::Between(0, 1)][turn % 3];
        self.styles =
            [Integers::Between(1, 1), bulk].map(|integers| Style { integers, floats: Floats::Unit });
        let mut job = self.styled_job(program, true);
        let [stride, divisor] = [(); 2].map(|()| if is_first_round { side } else { self.pick(&[1, side]) });
        for &parameter in &parameters.list {
            let bits = match parameter.usage {
                Usage::Offset | Usage::Address => 0,
                Usage::Flag if is_first_round => 0,
                Usage::Flag => self.below(2),
                Usage::Stride => stride,
                // Division by multiplying and shifting then gives 0, whatever the multiplier.
                Usage::Shift => 16,
                Usage::Divisor => divisor,
                Usage::Size | Usage::Unknown => side,
            };
            self.set(&mut job, parameter, bits);
        }
        job
    }

    /// `job` with other values for one or two of the `suspects`. With `shrinks`, each of them is made smaller instead.
    pub(crate) fn nudged(
        &mut self,
        parameters: &Parameters,
        job: &Job,
        suspects: ParameterSet,
        shrinks: bool,
    ) -> Option<Job> {
        let suspects: Vec<_> = (0..parameters.list.len()).filter(|at| suspects >> at & 1 != 0).collect();
        let mut nudged = job.clone();
        if shrinks {
            for parameter in suspects.into_iter().map(|at| parameters.list[at]) {
                self.set(&mut nudged, parameter, parameter.get(job).min(1 << 10).div_ceil(4));
            }
        } else if !suspects.is_empty() {
            for _ in 0..1 + self.below(2) {
                let at = self.pick(&suspects);
                let (parameter, side) = (parameters.list[at], self.pick(&SIDES));
                let now = parameter.get(job);
                let compared = parameters.compared.iter().filter(|(set, _)| set >> at & 1 != 0);
                let mut choices: Vec<_> = compared
                    .flat_map(|&(_, bits)| [0, 0, 1, -1].map(|by| bits.wrapping_add_signed(by)))
                    .collect();
                if choices.is_empty() || self.below(4) == 0 {
                    choices = vec![0, 1, 1, 2, now / 2, now.wrapping_mul(2), now.wrapping_add(1), side];
                }
                choices.retain(|&bits| bits != now && (bits != 0 || parameter.usage != Usage::Divisor));
                let bits = if choices.is_empty() { 1 } else { self.pick(&choices) };
                self.set(&mut nudged, parameter, bits);
            }
        }
        (nudged != *job).then_some(nudged)
    }
}
