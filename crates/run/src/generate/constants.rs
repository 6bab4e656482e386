//! Chooses specialisation constants.
//!
//! A shader's defaults often do not fit together, because its host always sets them: the size of a workgroup is left at 1,
//! and a tile constant with the same id at 64.

use spirel_core::scalar::number::truncate;

use super::{Floats, Generator};
use crate::types::Scalar;
use crate::{Constant, Program, Setup};

/// The first guess at the size of a workgroup that is left at 1, which is one usual subgroup.
const USUAL_WORKGROUP: u64 = 32;

impl Generator {
    /// A setup in which constants that share an id have the largest of their defaults, and a workgroup has several
    /// invocations. It is `None` if the defaults are like that already.
    pub(crate) fn fitted_constants(program: &Program) -> Option<Setup> {
        let (interface, mut setup) = (program.interface(), program.setup().clone());
        let mut constants: Vec<_> = interface.constants.iter().collect();
        constants.sort_by_key(|constant| (constant.id, constant.bits));
        for twins in constants.chunk_by(|a, b| a.id == b.id) {
            let [least, largest] = [twins[0], twins[twins.len() - 1]];
            let is_lone_axis =
                interface.size_constants.first() == Some(&least.id) && interface.local_size == Some([1; 3]);
            if least.bits != largest.bits {
                setup.constants.entry(least.id).or_insert(largest.bits);
            } else if is_lone_axis {
                setup.constants.entry(least.id).or_insert(USUAL_WORKGROUP);
            }
        }
        (setup != *program.setup()).then_some(setup)
    }

    /// A setup like the program's, with other values for some of the constants that `chosen` leaves open.
    pub(crate) fn vary_constants(&mut self, program: &Program, chosen: &Setup) -> Setup {
        let (mut setup, constants) = (program.setup().clone(), &program.interface().constants);
        let surely = self.below(constants.len().max(1) as u64) as usize;
        for (at, constant) in constants.iter().enumerate() {
            if at == surely || self.below(3.max(constants.len() as u64)) == 0 {
                setup.constants.insert(constant.id, self.other_value(program, constant));
            }
        }
        setup.constants.extend(&chosen.constants);
        setup
    }

    /// The same, for one or two of the constants whose ids are `suspects`, or of all if there is none.
    pub(crate) fn nudge_constants(&mut self, program: &Program, chosen: &Setup, suspects: &[u32]) -> Setup {
        let mut setup = program.setup().clone();
        let is_open = |constant: &&Constant| {
            !chosen.constants.contains_key(&constant.id)
                && (suspects.is_empty() || suspects.contains(&constant.id))
        };
        let open: Vec<_> = program.interface().constants.iter().filter(is_open).collect();
        for _ in 0..(1 + self.below(2)).min(open.len() as u64) {
            // A constant that chooses among many cases has as many ways to matter.
            let [one, other] = [(); 2].map(|()| self.pick(&open));
            let constant = if other.cases.len() > one.cases.len().max(4) { other } else { one };
            setup.constants.insert(constant.id, self.other_value(program, constant));
        }
        setup
    }

    fn other_value(
        &mut self,
        program: &Program,
        &Constant { id, scalar, bits, ref cases, .. }: &Constant,
    ) -> u64 {
        let twice = bits.wrapping_mul(2);
        let other = match scalar {
            Scalar::Bool => bits ^ 1,
            _ if scalar.float_format().is_some() => scalar.encode(self.float(Floats::Signed, false)),
            _ if program.interface().size_constants.contains(&id) => {
                self.pick(&[twice, bits / 2, 4, 64]).clamp(1, 1 << 10)
            }
            _ if cases.iter().any(|&case| case != bits) && self.below(4) > 0 => self.pick(cases),
            // A default of 0 is most often a flag, or one of several kinds.
            _ if bits == 0 => self.pick(&[1, 1, 2, 4]),
            _ => self.pick(&[twice, twice, bits.div_ceil(2), 2, 4, 16, 32]),
        };
        truncate(other, scalar.lane().width())
    }
}
