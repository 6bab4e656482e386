//! Measuring and tuning what half precision costs a shader.

use std::fmt;

use spirel_check::precision::{self, Jobs};

use super::job::Job;
use crate::diagnostic::{Error, Result, Warning};

/// How a shader's 16-bit form compares with its 32-bit one. It displays as `spirel precision` prints it.
///
/// ```
/// let shader = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
/// let report = spirel::Runner::new().prepare(&shader, None)?.tune_precision(0.01)?;
/// spirel::Validator::new().validate(report.words())?;
/// # Ok::<(), spirel::Error>(())
/// ```
pub struct PrecisionReport(precision::Report);

impl PrecisionReport {
    /// The 16-bit form of the module.
    pub fn words(&self) -> &[u32] {
        &self.0.words
    }

    /// What could not be narrowed or measured.
    pub fn warnings(&self) -> Vec<Warning> {
        self.0.warnings.iter().cloned().map(Warning).collect()
    }

    /// The report as JSON.
    pub fn json(&self) -> String {
        self.0.json()
    }
}

impl fmt::Display for PrecisionReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Job {
    /// Narrows what is marked `RelaxedPrecision`, and measures the error. If neither a job nor a size was given, it is
    /// measured on several generated jobs.
    pub fn measure_precision(&self) -> Result<PrecisionReport> {
        Ok(PrecisionReport(precision::measure(&self.program, &self.jobs(), self.interpreter)?))
    }

    /// Ignores the marks, and narrows all that is profitable within `max_error`.
    pub fn tune_precision(&self, max_error: f64) -> Result<PrecisionReport> {
        if !(max_error.is_finite() && max_error >= 0.0) {
            return Err(Error::new(
                "bad-argument",
                format!("the error bound is {max_error}, and must be 0 or more"),
            ));
        }
        Ok(PrecisionReport(precision::tune(&self.program, &self.jobs(), self.interpreter, max_error)?))
    }

    /// A PNG file of a fragment shader's frame at 32 bits, at 16 bits, and their difference.
    pub fn precision_picture(&self, report: &PrecisionReport) -> Result<Vec<u8>> {
        Ok(precision::picture(&self.program, &report.0, &self.inputs, self.interpreter)?.encode()?)
    }

    fn jobs(&self) -> Jobs {
        match self.written.is_some() || self.runner.size.is_some() || self.runner.draws {
            true => Jobs::Given(self.inputs.clone()),
            false => Jobs::Generated(self.runner.seed.unwrap_or(0)),
        }
    }
}
