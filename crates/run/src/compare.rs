//! Finds where two outcomes of one job differ.
//!
//! The first outcome is the original's. Where it is undefined the second may have anything, but not the other
//! way round. An unsure value on either side matches any value.

use std::collections::BTreeSet;
use std::fmt;

use crate::job::{Image, Link};
use crate::types::Scalar;
use crate::{
    Cell, Contents, Data, Emission, ErrorBound, Interface, Job, Key, Outcome, Port, Resource, Role, Stage,
};

/// How close floats must be. All NaNs are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tolerance {
    /// Bit for bit.
    Exact,
    /// As `FastMath`, but a comparison of modules also finds a loss of accuracy or of range.
    #[default]
    Rounding,
    /// Within twice the sum of their error bounds, and two units in the last place.
    FastMath,
}

impl Tolerance {
    /// Whether `actual` may stand for `expected`.
    pub fn accepts(self, scalar: Scalar, expected: Cell, actual: Cell) -> bool {
        Margin::from(self).accepts(scalar, expected, actual)
    }
}

/// A tolerance, with the changes that some steps of a comparison of modules make to it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Margin {
    pub tolerance: Tolerance,
    /// Floats may also differ by this part of the larger one, and by this much more.
    pub relative: f64,
    pub absolute: f64,
    /// Whether every value that is defined is taken to be exact.
    pub at_face_value: bool,
    /// Whether a finite number that is sure differs from an infinity or a NaN that is not.
    pub keeps_range: bool,
    pub only_floats: bool,
}

impl From<Tolerance> for Margin {
    fn from(tolerance: Tolerance) -> Margin {
        Margin { tolerance, ..Margin::default() }
    }
}

impl Margin {
    fn accepts(self, scalar: Scalar, expected: Cell, actual: Cell) -> bool {
        let [of_expected, of_actual] = [expected, actual].map(|Cell { error_bound, .. }| {
            if self.at_face_value && !error_bound.is_undefined() { ErrorBound::EXACT } else { error_bound }
        });
        let (a, b, format) =
            (scalar.decode(expected.bits), scalar.decode(actual.bits), scalar.float_format());
        if of_expected >= ErrorBound::UNSURE || self.only_floats && format.is_none() {
            return true;
        } else if of_actual >= ErrorBound::UNSURE {
            return of_actual == ErrorBound::UNSURE && !(self.keeps_range && a.is_finite() && !b.is_finite());
        }
        let Some(format) = format else { return expected.bits == actual.bits };
        let margin = 2.0 * (of_expected.distance() + of_actual.distance())
            + 2.0 * format.ulp() * a.abs().min(b.abs())
            + self.relative * a.abs().max(b.abs())
            + self.absolute;
        expected.bits == actual.bits
            || a.is_nan() && b.is_nan()
            || self.tolerance != Tolerance::Exact && (a - b).is_finite() && (a - b).abs() <= margin
    }
}

/// The first thing in which two outcomes differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// What it is, such as `` `color[2]` (output 0) of fragment [1, 0] ``.
    pub place: String,
    /// What the first has there.
    pub expected: String,
    /// What the second has.
    pub actual: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {} in the first, and {} in the second", self.place, self.expected, self.actual)
    }
}

/// A value as a message shows it.
pub fn show(scalar: Scalar, cell: Cell) -> String {
    if cell.error_bound.is_undefined() { "undefined".into() } else { scalar.show(cell.bits) }
}

fn pixel(job: &Job, record: usize) -> String {
    let width = job.size[0].max(1) as usize;
    format!("fragment [{}, {}]", record % width, record / width)
}

/// Names the vertex, fragment or the like whose value is at `record` of `output`.
pub fn owner(interface: &Interface, output: &Resource, job: &Job, record: usize) -> String {
    let unit = match interface.stage {
        Stage::Fragment => return pixel(job, record),
        Stage::TessellationControl => "patch",
        Stage::Task | Stage::Mesh => "workgroup",
        stage if stage.is_ray_tracing() => "invocation",
        _ => "vertex",
    };
    output.arrayed.map_or(format!("{unit} {record}"), |arrayed| {
        let (element, count) =
            (if arrayed.per_primitive { "primitive" } else { "vertex" }, arrayed.count as usize);
        format!("{element} {} of {unit} {}", record % count, record / count)
    })
}

/// The first difference between the outcomes of `job` for two entry points, which may be the same one.
/// It does not ask whether either is [tipped](Outcome::tipped).
pub fn outcomes(
    job: &Job,
    interfaces: [&Interface; 2],
    outcomes: [&Outcome; 2],
    tolerance: Tolerance,
) -> Option<Difference> {
    outcomes_within(job, interfaces, outcomes, tolerance.into())
}

pub(crate) fn outcomes_within(
    job: &Job,
    interfaces: [&Interface; 2],
    outcomes: [&Outcome; 2],
    tolerance: Margin,
) -> Option<Difference> {
    let [first, second] = outcomes;
    if let Some(record) = first.discarded.iter().zip(&second.discarded).position(|(a, b)| a != b) {
        let [expected, actual] =
            outcomes.map(|outcome| if outcome.discarded[record] { "discarded" } else { "kept" }.into());
        return Some(Difference { place: pixel(job, record), expected, actual });
    }
    if let Some(difference) = emitted(outcomes, tolerance) {
        return Some(difference);
    }
    let keys: BTreeSet<Key> = first.resources.keys().chain(second.resources.keys()).copied().collect();
    let incoming = job.resources.get(&Key::Input(Port::Payload)).map(Data::bytes);
    let in_resources = keys.into_iter().find_map(|key| {
        let interface = interfaces.into_iter().find(|interface| interface.resource(key).is_some());
        let interface = interface.unwrap_or(interfaces[0]);
        let changed = outcomes.map(|outcome| outcome.resources.get(&key));
        if changed[0] == changed[1] {
            return None;
        }
        let untouched = match (job.resources.get(&key), changed[0].or(changed[1])?.bytes.len()) {
            _ if !changed.contains(&None) => Contents::default(),
            (Some(data), _) => Contents::exact(data.bytes().to_vec()),
            // An incoming payload is handed back as it came.
            (None, length) if key == Key::Output(Port::Payload) && incoming.is_some() => {
                Contents::exact(incoming.unwrap_or_default().iter().copied().cycle().take(length).collect())
            }
            (None, length) => {
                Contents { bytes: vec![0; length], error_bound: vec![ErrorBound::UNDEFINED; length] }
            }
        };
        let mut sides = changed.map(|contents| contents.unwrap_or(&untouched));
        let resized;
        if let [Some(old @ Resource { role: Role::Output, .. }), Some(new)] =
            interfaces.map(|it| it.resource(key))
        {
            let sizes = [interfaces[0].types[old.ty].size, interfaces[1].types[new.ty].size]
                .map(|size| size as usize);
            let set_by_first = if old.is_used { sizes[0] } else { 0 };
            let mut values = sides[1].error_bound.chunks(sizes[1].max(1));
            if old.has_default()
                && values.any(|value| value.iter().skip(set_by_first).any(|bound| !bound.is_undefined()))
            {
                let [expected, actual] = ["left to the pipeline", "written"].map(String::from);
                return Some(Difference { place: old.label(), expected, actual });
            }
            if sizes[0] != sizes[1] {
                resized = sides[1].with_values_resized(sizes[1], sizes[0]);
                sides[1] = &resized;
            }
        }
        let pair = Pair { interface, job, sides, discarded: &first.discarded, tolerance };
        if interface.resource(key).is_none() {
            return pair.bytes(key);
        }
        let mut views = interface.resources.iter().filter(|resource| resource.key == key);
        let is_aliased = views.clone().count() > 1 || interface.stage == Stage::Kernel;
        views.find_map(|resource| match job.resources.get(&key) {
            Some(Data::Image(image)) => pair.texels(resource, image),
            _ => pair.values(resource, is_aliased),
        })
    });
    in_resources.or_else(|| printed(outcomes))
}

fn emitted([first, second]: [&Outcome; 2], tolerance: Margin) -> Option<Difference> {
    let summary = |emission: Option<&Emission>| {
        emission.map_or("missing".into(), |it| format!("{} from invocation {}", it.op, it.invocation))
    };
    (0..first.emitted.len().max(second.emitted.len())).find_map(|at| {
        let pair = [first, second].map(|outcome| outcome.emitted.get(at));
        let [Some(a), Some(b)] = pair.map(|it| {
            it.filter(|it| pair[0].is_some_and(|a| (a.invocation, a.op) == (it.invocation, it.op)))
        }) else {
            let [expected, actual] = pair.map(summary);
            return Some(Difference { place: format!("emission {at}"), expected, actual });
        };
        let other =
            |position: usize| b.operands.get(position).map_or(Cell::UNDEFINED, |operand| operand.cell);
        let (position, operand) = a
            .operands
            .iter()
            .enumerate()
            .find(|&(position, it)| !tolerance.accepts(it.scalar, it.cell, other(position)))?;
        let component = a.operands[..position].iter().filter(|earlier| earlier.name == operand.name).count();
        let [expected, actual] = [operand.cell, other(position)].map(|cell| show(operand.scalar, cell));
        let place =
            format!("scalar {component} of `{}` in emission {at}, {},", operand.name, summary(Some(a)));
        Some(Difference { place, expected, actual })
    })
}

fn printed(outcomes: [&Outcome; 2]) -> Option<Difference> {
    (0..outcomes[0].printed.len().max(outcomes[1].printed.len())).find_map(|at| {
        let lines = outcomes.map(|outcome| outcome.printed.get(at));
        if let [Some(a), Some(b)] = lines
            && a.invocation == b.invocation
            && (a.text == b.text || !a.exact || !b.exact)
        {
            return None;
        }
        let [expected, actual] = lines.map(|line| {
            line.map_or("missing".into(), |line| {
                format!("{:?} from invocation {}", line.text, line.invocation)
            })
        });
        Some(Difference { place: format!("printed text {at}"), expected, actual })
    })
}

/// One resource, as each of two executions left it.
struct Pair<'a> {
    interface: &'a Interface,
    job: &'a Job,
    sides: [&'a Contents; 2],
    discarded: &'a [bool],
    tolerance: Margin,
}

impl Pair<'_> {
    fn cells(&self, offset: usize, size: usize) -> [Cell; 2] {
        self.sides.map(|side| side.cell(offset, size).unwrap_or(Cell::UNDEFINED))
    }

    fn values(&self, resource: &Resource, is_aliased: bool) -> Option<Difference> {
        let (types, length) = (&self.interface.types, self.sides[0].bytes.len());
        let size = types[resource.ty].size as usize;
        if size > length.saturating_mul(64) {
            return None;
        }
        let records =
            if types.runtime_array(resource.ty).is_some() { 1 } else { length.div_ceil(size.max(1)) };
        let leaves = types.leaves(resource.ty, length);
        let is_kept =
            |&record: &usize| resource.role != Role::Output || self.discarded.get(record) != Some(&true);
        for (record, leaf) in
            (0..records).filter(is_kept).flat_map(|record| leaves.iter().map(move |leaf| (record, leaf)))
        {
            let offset = record * size + leaf.offset as usize;
            let cells @ [a, b] = self.cells(offset, leaf.size as usize);
            let Some(scalar) =
                types.scalar(leaf.ty).or_else(|| self.stored_pointer(resource.key, offset, leaf.size))
            else {
                continue;
            };
            let may_be_other_float = is_aliased || scalar.float_format().is_none();
            if self.tolerance.accepts(scalar, a, b)
                || may_be_other_float && self.is_within_close_float(offset, leaf.size as usize, cells)
            {
                continue;
            }
            let path = types.path(resource.ty, length, leaf.offset).unwrap_or_default();
            let place = match resource.role {
                Role::Output => format!(" of {}", owner(self.interface, resource, self.job, record)),
                _ if record > 0 => format!(" at byte {offset}"),
                _ => String::new(),
            };
            let [expected, actual] = cells.map(|cell| show(scalar, cell));
            return Some(Difference {
                place: format!("`{}{path}` ({}){place}", resource.name, resource.key),
                expected,
                actual,
            });
        }
        None
    }

    /// For a buffer that only the job's links lead to, so that the module gives it no type.
    fn bytes(&self, key: Key) -> Option<Difference> {
        let byte = Scalar::Unsigned(8);
        (0..self.sides[0].bytes.len()).find_map(|offset| {
            let cells @ [a, b] = self.cells(offset, 1);
            let is_in = |link: &Link| link.from == key && offset.wrapping_sub(link.offset as usize) < 8;
            if self.tolerance.accepts(byte, a, b)
                || self.is_within_close_float(offset, 1, cells)
                || self.job.links.iter().any(is_in)
            {
                return None;
            }
            let [expected, actual] = cells.map(|cell| show(byte, cell));
            Some(Difference { place: format!("byte {offset} of {key}"), expected, actual })
        })
    }

    /// A pointer is compared as a number, unless it is one of the job's links, whose bits the executor chose.
    fn stored_pointer(&self, key: Key, offset: usize, size: u32) -> Option<Scalar> {
        let is_link = self.job.links.iter().any(|link| link.from == key && link.offset as usize == offset);
        (!is_link).then_some(Scalar::Unsigned(8 * size as u8))
    }

    /// Only a float has a finite error bound, so bytes that have one are part of one, whatever their type says.
    fn is_within_close_float(&self, offset: usize, least: usize, [a, b]: [Cell; 2]) -> bool {
        a.error_bound.max(b.error_bound) != ErrorBound::EXACT
            && (!self.tolerance.at_face_value || a.error_bound < ErrorBound::UNSURE)
            && [2, 4, 8].into_iter().filter(|&size| size >= least.min(4)).any(|size| {
                let start = offset / size * size;
                let is_uniform = |side: &&Contents| {
                    side.error_bound
                        .get(start..start + size)
                        .is_none_or(|error_bound| error_bound.iter().all(|&one| one == error_bound[0]))
                };
                let [a, b] = self.cells(start, size);
                let scalar = Scalar::Float(8 * size as u8);
                start + size <= self.sides[0].bytes.len()
                    && self.sides.iter().all(is_uniform)
                    && self.tolerance.accepts(scalar, a, b)
            })
    }

    fn texels(&self, resource: &Resource, image: &Image) -> Option<Difference> {
        let format = image.format;
        // A channel is read as a double, but is only as precise as a float.
        let narrowed = |cell: Cell| Cell { bits: Scalar::Float(32).encode(cell.float(64)), ..cell };
        (0..self.sides[0].bytes.len().min(self.sides[1].bytes.len()) / format.size()).find_map(|texel| {
            let [a, b] =
                self.sides.map(|side| format.read(&side.bytes, &side.error_bound, texel * format.size()));
            (0..format.channels()).find_map(|channel| {
                let (scalar, cells) = match format.scalar() {
                    Scalar::Float(_) => (Scalar::Float(32), [a[channel], b[channel]].map(narrowed)),
                    scalar => (
                        scalar,
                        [a[channel], b[channel]]
                            .map(|cell| Cell { error_bound: cell.error_bound.of_bits(), ..cell }),
                    ),
                };
                if self.tolerance.accepts(scalar, cells[0], cells[1]) {
                    return None;
                }
                let (width, [expected, actual]) =
                    (image.size[0] as usize, cells.map(|cell| show(scalar, cell)));
                let place = format!(
                    "channel {channel} of texel [{}, {}] of {}",
                    texel % width,
                    texel / width,
                    resource.label()
                );
                Some(Difference { place, expected, actual })
            })
        })
    }
}
