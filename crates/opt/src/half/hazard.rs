//! The values that half precision cannot hold.

use spirel_core::scalar::number::smallest_normal;

use crate::floats::LARGEST_HALF;

/// Why a value must not pass through half precision.
#[derive(Clone, Copy, Debug)]
pub(super) enum Hazard {
    Overflow(f64),
    Underflow(f64),
}

impl Hazard {
    /// Devices may flush denormal halves, so those count as zero.
    pub fn of(x: f64) -> Option<Hazard> {
        match x.abs() {
            size if size.is_finite() && size > LARGEST_HALF => Some(Hazard::Overflow(x)),
            size if size != 0.0 && size < smallest_normal(16) => Some(Hazard::Underflow(x)),
            _ => None,
        }
    }
}
