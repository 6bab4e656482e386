//! Checks results against what a job file expects.

use spirel_core::Result;

use super::files::Files;
use super::given::Given;
use super::refuse;
use crate::compare::{owner, show};
use crate::job::Image;
use crate::types::Scalar;
use crate::{Cell, Contents, Data, Interface, Job, Outcome, Resource, Role};

const DEFAULT_TOLERANCE: f64 = 1e-5;

impl Given {
    /// Describes the first result that differs from this expectation. Results beyond those that it gives are not
    /// checked.
    pub fn mismatch(
        &self,
        interface: &Interface,
        resource: &Resource,
        job: &Job,
        outcome: &Outcome,
        files: &Files,
    ) -> Result<Option<String>> {
        let given = job.resources.get(&resource.key);
        let untouched = Contents::exact(given.map_or(&[][..], Data::bytes).into());
        let (contents, typed) =
            (outcome.resources.get(&resource.key).unwrap_or(&untouched), (&interface.types, resource.ty));
        let differs = |scalar: Scalar, expected: Cell, actual: Option<Cell>| {
            let Some(actual) = actual else {
                return Some(format!("is missing, and should be {}", show(scalar, expected)));
            };
            let (a, b) = (scalar.decode(expected.bits), scalar.decode(actual.bits));
            let margin = self.tolerance.unwrap_or(DEFAULT_TOLERANCE) * a.abs().max(1.0);
            let is_close = scalar.float_format().is_some()
                && (a.is_finite() && (a - b).abs() <= margin || a.is_nan() && b.is_nan());
            let is_met = !actual.error_bound.is_undefined() && (expected.bits == actual.bits || is_close);
            (!is_met)
                .then(|| format!("is {}, and should be {}", show(scalar, actual), show(scalar, expected)))
        };

        let raw = self.raw(files)?;
        if let Some(name) =
            self.first_member().filter(|_| raw.is_some() || matches!(given, Some(Data::Image(_))))
        {
            return Err(refuse(format!("`{name}` is not a field, and bytes and images have no members")));
        }
        if let Some(raw) = raw {
            let mismatch = raw.iter().enumerate().find_map(|(at, &byte)| {
                Some((at, differs(Scalar::Unsigned(8), Cell::exact(byte.into()), contents.cell(at, 1))?))
            });
            return Ok(mismatch.map(|(at, how)| format!("byte {at} of `{}` {how}", resource.name)));
        }
        if let Some(Data::Image(Image { format, .. })) = given {
            let mismatch =
                self.channels(*format, files)?.0.into_iter().enumerate().find_map(|(at, expected)| {
                    let (texel, channel) = (at / format.channels(), at % format.channels());
                    let offset = Some(texel * format.size())
                        .filter(|offset| offset + format.size() <= contents.bytes.len());
                    let actual = offset
                        .map(|offset| format.read(&contents.bytes, &contents.error_bound, offset)[channel]);
                    Some(format!(
                        "channel {channel} of texel {texel} of `{}` {}",
                        resource.name,
                        differs(format.scalar(), expected, actual)?
                    ))
                });
            return Ok(mismatch);
        }
        let values = self.scalars(Some(typed))?;
        if values.is_empty() {
            return Err(refuse("it needs `values`, `hex`, `file` or a member"));
        }
        for ((offset, scalar), ref text) in values {
            let Some(how) =
                differs(scalar, self.parse(scalar, text)?, contents.cell(offset, scalar.size() as usize))
            else {
                continue;
            };
            let size = interface.types[resource.ty].size.max(1) as usize;
            let (within, whose) = match resource.role {
                Role::Output => {
                    (offset % size, format!(" of {}", owner(interface, resource, job, offset / size)))
                }
                _ => (offset, String::new()),
            };
            let path = interface
                .types
                .path(resource.ty, contents.bytes.len(), within as u32)
                .unwrap_or_else(|| format!(" + {offset}"));
            return Ok(Some(format!("`{}{path}`{whose} {how}", resource.name)));
        }
        Ok(None)
    }
}
