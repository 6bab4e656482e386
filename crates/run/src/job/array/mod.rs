//! The contents of resources as dense arrays of numbers, as NumPy and its like hold them.
//!
//! An array has no padding and one type of element, so a resource is one array for each member: a struct of arrays.
//! `fields` scatters those into a buffer's layout and gathers them from it, and `texels` does the same for images.
//!
//! Numbers are converted by value, and never reinterpreted. A float may be rounded, and any other change is refused.

mod fields;
mod texels;

use std::sync::Arc;

use spirel_core::Result;
use spirel_core::scalar::number::{sign_extend, truncate};

use super::refuse;
use crate::types::Scalar;
use crate::{Cell, Contents, Data, Interface, Job, Outcome, Resource, Role};

/// The type of an [`Array`]'s elements. Widths are in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    /// One byte, which is 0 for false.
    Bool,
    /// Of 8, 16, 32 or 64 bits.
    Signed(u8),
    /// Of 8, 16, 32 or 64 bits.
    Unsigned(u8),
    /// Of 16, 32 or 64 bits.
    Float(u8),
}

/// Numbers of one type, with no padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// Their type.
    pub element: Element,
    /// The length of each axis. The last varies fastest, and a single number has none.
    pub shape: Vec<usize>,
    /// The numbers, each little-endian.
    pub bytes: Vec<u8>,
}

/// One member of a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    /// The names that lead to it through structures. A block that has only one member stands for that member.
    pub path: Vec<String>,
    /// Its values. An undefined float is a NaN, and any other undefined number is zero.
    pub array: Array,
    /// For each of those, whether it is undefined, or belongs to a fragment that was discarded.
    pub undefined: Vec<bool>,
}

/// The path of a member of an input, and its values.
pub type GivenMember = (Vec<String>, Arc<Array>);

/// A shape as NumPy prints it.
fn show_shape(axes: impl Iterator<Item = impl ToString>) -> String {
    let axes: Vec<String> = axes.map(|axis| axis.to_string()).collect();
    format!("({}{})", axes.join(", "), if axes.len() == 1 { "," } else { "" })
}

impl Element {
    fn scalar(self) -> Scalar {
        match self {
            Self::Bool => Scalar::Bool,
            Self::Signed(width) => Scalar::Signed(width),
            Self::Unsigned(width) => Scalar::Unsigned(width),
            Self::Float(width) => Scalar::Float(width),
        }
    }

    /// The type that holds each value of `scalar`.
    fn holding(scalar: Scalar) -> Element {
        match scalar {
            Scalar::Bool => Self::Bool,
            Scalar::Signed(width) => Self::Signed(width),
            Scalar::Unsigned(width) => Self::Unsigned(width),
            Scalar::Float(width) => Self::Float(width),
            Scalar::Minifloat(_) => Self::Float(32),
        }
    }

    fn size(self) -> usize {
        if self == Self::Bool { 1 } else { self.scalar().size() as usize }
    }
}

impl Array {
    fn check(&self) -> Result<()> {
        use Element::{Bool, Float, Signed, Unsigned};
        if !matches!(
            self.element,
            Bool | Signed(8 | 16 | 32 | 64) | Unsigned(8 | 16 | 32 | 64) | Float(16 | 32 | 64)
        ) {
            return Err(refuse(format!("an array cannot hold {}", self.element.scalar())));
        }
        let size = self.shape.iter().try_fold(self.element.size(), |size, &axis| size.checked_mul(axis));
        match size == Some(self.bytes.len()) {
            true => Ok(()),
            false => Err(refuse(format!("its {} bytes do not match its shape", self.bytes.len()))),
        }
    }

    /// The bits of each number as a `to`. With `wraps`, an unsigned type also takes what a signed one of its width would.
    fn converted(&self, to: Scalar, wraps: bool) -> impl Iterator<Item = Result<u64>> {
        let (from, size) = (self.element.scalar(), self.element.size());
        self.bytes.chunks_exact(size).map(move |bytes| {
            let bits = Cell::read(bytes, &[], 0, size).bits;
            convert(bits, from, to, wraps).ok_or_else(|| {
                let is_of_kind = from.float_format().is_none() || to.float_format().is_some();
                let number = from.show(bits);
                refuse(match is_of_kind {
                    true => format!("it holds {to}, and {number} is out of that range"),
                    false => format!("it holds {to}, and the array holds {from}: give integers"),
                })
            })
        })
    }
}

fn convert(bits: u64, from: Scalar, to: Scalar, wraps: bool) -> Option<u64> {
    let bits = if from == Scalar::Bool { (bits != 0).into() } else { bits };
    if from == to {
        return Some(bits);
    }
    let (range, width) = match to {
        Scalar::Float(_) | Scalar::Minifloat(_) => {
            let number = from.decode(bits);
            let is_kept = |stored: f64| match from {
                Scalar::Signed(width) => stored as i128 == i128::from(sign_extend(bits, width)),
                Scalar::Bool | Scalar::Unsigned(_) => stored as i128 == i128::from(bits),
                Scalar::Float(_) | Scalar::Minifloat(_) => true,
            };
            let fits = |stored: f64| stored.is_finite() == number.is_finite() && is_kept(stored);
            return Some(to.encode(number)).filter(|&bits| fits(to.decode(bits)));
        }
        Scalar::Bool => (0..2, 1),
        Scalar::Signed(width) => (-1 << (width - 1)..1 << (width - 1), width),
        Scalar::Unsigned(width) => (if wraps { -1 << (width - 1) } else { 0 }..1 << width, width),
    };
    let number: i128 = match from {
        Scalar::Signed(width) => sign_extend(bits, width).into(),
        Scalar::Bool | Scalar::Unsigned(_) => bits.into(),
        Scalar::Float(_) | Scalar::Minifloat(_) => return None,
    };
    range.contains(&number).then(|| truncate(number as u64, width))
}

impl Member {
    /// A cell that is missing is undefined.
    fn of(
        path: Vec<String>,
        scalar: Scalar,
        shape: Vec<usize>,
        cells: impl Iterator<Item = Option<Cell>>,
    ) -> Member {
        let (element, mut bytes, mut undefined) = (Element::holding(scalar), Vec::new(), Vec::new());
        let filler = if let Element::Float(_) = element { element.scalar().encode(f64::NAN) } else { 0 };
        for cell in cells {
            let defined = cell.filter(|cell| !cell.error_bound.is_undefined());
            let bits = defined.and_then(|cell| convert(cell.bits, scalar, element.scalar(), false));
            bytes.extend(&bits.unwrap_or(filler).to_le_bytes()[..element.size()]);
            undefined.push(defined.is_none());
        }
        Member { path, array: Array { element, shape, bytes }, undefined }
    }
}

/// The contents of `resource`, in which what `members` leave out is zero.
pub fn scatter(interface: &Interface, resource: &Resource, members: &[GivenMember]) -> Result<Data> {
    members.iter().try_for_each(|(_, array)| array.check())?;
    match (resource.role, members) {
        (Role::Image { ty, .. }, [(path, array)]) if path.is_empty() => {
            texels::image(ty, array).map(Data::Image)
        }
        (Role::Image { .. }, _) => Err(refuse("an image is one array, and has no members")),
        (Role::Sampler { .. }, _) => Err(refuse("it is a sampler, and has no contents")),
        _ => fields::scatter(interface, resource, members).map(Data::Bytes),
    }
}

/// Each member of `resource`, as `outcome` leaves it.
pub fn gather(
    interface: &Interface,
    resource: &Resource,
    job: &Job,
    outcome: &Outcome,
) -> Result<Vec<Member>> {
    let untouched;
    let given = job.resources.get(&resource.key);
    let contents = match outcome.resources.get(&resource.key) {
        Some(contents) => contents,
        None => {
            untouched = Contents::exact(given.map_or(&[][..], Data::bytes).into());
            &untouched
        }
    };
    match (resource.role, given) {
        (Role::Image { ty, .. }, Some(Data::Image(image))) => Ok(vec![texels::gather(ty, image, contents)]),
        _ => fields::gather(interface, resource, job, contents, &outcome.discarded),
    }
}
