//! Generates random jobs.
//!
//! Random bits would send most shaders out of bounds or into endless loops. So each job draws its numbers from a few
//! distributions, most of them narrow. Parameters, which tend to steer control flow, get a different distribution
//! from the bulk of the data.
//!
//! That is not enough for a tiled compute shader, whose sizes must fit together. `parameters` finds what the code does
//! with each integer that it is given, and `fit` chooses them by that. `constants` does the like for specialisation
//! constants. `objects` makes what is not plain numbers.

mod constants;
mod fit;
mod objects;
mod parameters;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::grammar::StorageClass;
use spirel_core::scalar::number::{sign_bit, truncate};

pub(crate) use self::parameters::Parameters;
use crate::job::Link;
use crate::types::{Kind, Leaf, Scalar};
use crate::{Cell, Data, Interface, Job, Key, Program, Resource, Role, Stage};

/// How many elements a runtime array has at first.
const LEAST_LENGTH: usize = 64;
const GREATEST_LENGTH: usize = 1 << 14;
/// No runtime array is made longer than this many bytes, unless one element is.
const MAX_ARRAY_BYTES: usize = 1 << 18;
/// A resource that declares more bytes is cut short.
const MAX_BYTES: usize = 1 << 24;
/// The limit for all the buffers of a job, which get equal shares.
const MAX_JOB_BYTES: usize = 1 << 28;

#[derive(Clone, Copy)]
enum Integers {
    /// Integers from the first bound to the second.
    Between(u64, u64),
    PowersOfTwo,
    /// Small integers, and the constants in the code, give or take one.
    Mentioned,
    /// Any bits, and the ends of the range.
    Wild,
}

#[derive(Clone, Copy)]
enum Floats {
    Unit,
    Signed,
    /// Quarters, which are often equal, and on which arithmetic is exact.
    Quarters,
    Edges,
    /// Mostly zeros, which code often tests for.
    Sparse,
    /// From half this magnitude up to all of it, as far as the type reaches.
    Near(f64),
    /// Numbers below 1, and at this rarity one that absorbs them when it is added, with signs that alternate.
    Absorbing(u64),
}

/// Floats that show a loss of accuracy, and then floats that show a loss of range in halves and in singles.
const EXTREMES: [Floats; 7] = [
    Floats::Absorbing(u64::MAX),
    Floats::Absorbing(3),
    Floats::Near(400.0),
    Floats::Near(6e4),
    Floats::Near(3e19),
    Floats::Near(3e38),
    Floats::Near(1e-20),
];

#[derive(Clone, Copy)]
struct Style {
    integers: Integers,
    floats: Floats,
}

/// Gives each fragment input of two floats that `job` lacks the position in the frame, from 0 to 1.
pub fn spread_coordinates(interface: &Interface, job: &mut Job) {
    for resource in interface.resources.iter().filter(|resource| resource.role == Role::Input { flat: false })
    {
        if let (Some(scalar @ Scalar::Float(_)), 2) =
            (interface.types.scalar(resource.ty), interface.types[resource.ty].cells)
        {
            let corners = [0.0, 0.0, 1.0, 0.0, 0.0, 1.0].map(|along| scalar.encode(along).to_le_bytes());
            let bytes = corners.iter().flat_map(|bytes| &bytes[..scalar.size() as usize]);
            job.resources.entry(resource.key).or_insert(Data::Bytes(bytes.copied().collect()));
        }
    }
}

/// Each leaf of each value in `length` bytes of a resource, with its offset in those.
fn placed_leaves(
    interface: &Interface,
    resource: &Resource,
    length: usize,
) -> impl Iterator<Item = (usize, Leaf)> + use<> {
    let (types, size) = (&interface.types, interface.types[resource.ty].size as usize);
    let leaves = if size > length || resource.role == Role::Local {
        Vec::new()
    } else {
        types.leaves(resource.ty, length)
    };
    let records = if types.runtime_array(resource.ty).is_some() { 1 } else { length / size.max(1) };
    let placed = (0..records * leaves.len()).map(move |at| {
        let leaf = leaves[at % leaves.len()];
        (at / leaves.len() * size + leaf.offset as usize, leaf)
    });
    placed.filter(move |(offset, leaf)| offset + leaf.size as usize <= length)
}

/// Bytes that a resource holds in every job.
#[derive(Clone, Debug)]
pub struct Fixed {
    /// The resource.
    pub key: Key,
    /// Where they start in it.
    pub offset: usize,
    /// The bytes.
    pub bytes: Vec<u8>,
}

/// A source of jobs. The same seed and the same calls give the same jobs on every host.
pub struct Generator {
    random: Xoshiro256PlusPlus,
    /// For parameters, and for runtime arrays and images.
    styles: [Style; 2],
    length: usize,
    /// How many jobs it has made.
    made: usize,
    fixed: Vec<Fixed>,
}

impl Generator {
    /// A generator whose first job has only moderate values.
    pub fn new(seed: u64) -> Generator {
        let styles = [(1, 3), (0, 7)]
            .map(|(low, high)| Style { integers: Integers::Between(low, high), floats: Floats::Unit });
        Generator {
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            styles,
            length: LEAST_LENGTH,
            made: 0,
            fixed: Vec::new(),
        }
    }

    /// This generator, with these bytes in each job.
    pub fn fixing(self, fixed: &[Fixed]) -> Generator {
        Generator { fixed: fixed.into(), ..self }
    }

    /// Makes the buffers and images of later jobs larger.
    pub fn lengthen(&mut self) {
        self.length = (self.length * 4).min(GREATEST_LENGTH);
    }

    /// Makes them large enough to give each invocation of `job` an element, as far as there is room.
    pub fn lengthen_for(&mut self, interface: &Interface, job: &Job) {
        let invocations = job
            .size
            .iter()
            .chain(&job.workgroup_size(interface))
            .fold(1usize, |all, &axis| all.saturating_mul(axis as usize));
        self.length = invocations.clamp(self.length, GREATEST_LENGTH);
    }

    fn below(&mut self, count: u64) -> u64 {
        self.random.next_u64() % count
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    fn restyle(&mut self) {
        use Integers::{Between, Mentioned, PowersOfTwo, Wild};
        let steering = [
            Between(0, 0),
            Between(1, 1),
            Between(0, 1),
            Between(1, 2),
            Between(0, 3),
            Between(1, 4),
            Between(1, 9),
            Between(32, 32),
            Between(256, 256),
            PowersOfTwo,
            PowersOfTwo,
            Mentioned,
            Wild,
        ];
        let bulk = [Between(0, 1), Between(0, 3), Between(1, 9), Between(0, 63), Mentioned, Wild, Wild];
        let floats = [
            Floats::Unit,
            Floats::Unit,
            Floats::Signed,
            Floats::Signed,
            Floats::Quarters,
            Floats::Edges,
            Floats::Sparse,
        ];
        self.styles = [&steering[..], &bulk]
            .map(|integers| Style { integers: self.pick(integers), floats: self.pick(&floats) });
    }

    /// A new job.
    pub fn job(&mut self, program: &Program) -> Job {
        let is_first = self.made == 0;
        if !is_first {
            self.restyle();
        }
        self.made += 1;
        self.styled_job(program, is_first)
    }

    /// A job in the current styles. If it `is_first`, it has the most usual shape.
    fn styled_job(&mut self, program: &Program, is_first: bool) -> Job {
        let interface = program.interface();
        let is_small = interface
            .local_size
            .is_none_or(|size| size.iter().map(|&axis| u64::from(axis)).sum::<u64>() <= 34);
        let sizes: &[_] = match interface.stage {
            Stage::Vertex | Stage::TessellationEvaluation => &[[3, 1, 1], [1, 1, 1], [6, 1, 1]],
            Stage::TessellationControl | Stage::Geometry => &[[1, 1, 1], [2, 1, 1], [3, 1, 1]],
            stage if stage.is_ray_tracing() => &[[2, 2, 1], [1, 1, 1], [3, 1, 1], [4, 2, 1], [2, 1, 2]],
            Stage::Fragment => &[[2, 2, 1], [1, 1, 1], [2, 2, 1], [4, 2, 1]],
            _ if is_small => &[[1, 1, 1], [1, 1, 1], [2, 1, 1], [3, 1, 1], [2, 2, 1], [1, 2, 2]],
            _ => &[[1, 1, 1], [1, 1, 1], [1, 1, 1], [2, 1, 1], [1, 2, 1]],
        };
        let mut job = Job { size: if is_first { sizes[0] } else { self.pick(sizes) }, ..Job::default() };
        if interface.stage == Stage::Kernel {
            job.local_size = self.pick(&[[4, 1, 1], [1, 1, 1], [2, 2, 1], [8, 1, 1]]);
            job.dimensions = 3;
        }
        if interface.stage.has_patches() {
            job.patch_vertices = if is_first {
                Job::MAX_PATCH_VERTICES
            } else {
                self.pick(&[Job::MAX_PATCH_VERTICES, 16, 4, 3])
            };
        }
        if interface.meets_hits {
            job.hits = (0..if is_first { 4 } else { self.below(6) }).map(|_| self.hit(program)).collect();
        }
        self.complete(program, &mut job);
        job
    }

    /// Adds to `job` whatever the program takes and it lacks.
    pub fn complete(&mut self, program: &Program, job: &mut Job) {
        let resources = &program.interface().resources;
        for aliases in resources.chunk_by(|a, b| a.key == b.key) {
            let resource = &aliases[self.below(aliases.len() as u64) as usize];
            if job.resources.contains_key(&resource.key) {
                continue;
            }
            let data = match resource.role {
                Role::Output | Role::AccelerationStructure => continue,
                Role::Image { ty, .. } => Data::Image(self.shared_image(program, ty, aliases, job.size)),
                Role::Sampler { .. } => Data::Sampler(self.sampler(program)),
                _ => {
                    let room = aliases.iter().map(|alias| self.room(program, alias, job)).max().unwrap_or(0);
                    let mut bytes = vec![0; room];
                    self.fill(program, resource, &mut bytes, 1, &mut job.links);
                    Data::Bytes(bytes)
                }
            };
            job.resources.insert(resource.key, data);
        }
    }

    /// A job like `job`, with some of its numbers drawn again.
    pub fn vary(&mut self, program: &Program, job: &Job) -> Job {
        self.restyle();
        // A block that was not reached is most often guarded by a comparison with a constant.
        if self.below(2) == 0 {
            self.styles.iter_mut().for_each(|style| style.integers = Integers::Mentioned);
        }
        let (mut job, rarity) = (job.clone(), self.pick(&[1, 2, 2, 4, 12]));
        for resource in &program.interface().resources {
            if let Some(Data::Bytes(bytes)) = job.resources.get_mut(&resource.key) {
                self.fill(program, resource, bytes, rarity, &mut Vec::new());
            }
        }
        job
    }

    /// `job` with new buffers of the current length. It is `None` if none would grow.
    pub(crate) fn with_longer_buffers(&mut self, program: &Program, job: &Job) -> Option<Job> {
        let mut longer = job.clone();
        for resource in &program.interface().resources {
            if job.resources.get(&resource.key).is_some_and(
                |data| matches!(data, Data::Bytes(bytes) if bytes.len() < self.room(program, resource, job)),
            ) {
                longer.resources.remove(&resource.key);
                longer.links.retain(|link| link.from != resource.key);
            }
        }
        let grows = longer.resources.len() < job.resources.len();
        self.complete(program, &mut longer);
        grows.then_some(longer)
    }

    /// `job` with robust access, and only a few elements in some of its buffers. It is `None` if it has neither such a buffer
    /// nor an image.
    pub(crate) fn with_short_buffers(&mut self, program: &Program, job: &Job) -> Option<Job> {
        let (interface, mut short) = (program.interface(), Job { robust: true, ..job.clone() });
        let mut is_shorter = false;
        for resource in interface.resources.iter().filter(|resource| matches!(resource.key, Key::Buffer(_))) {
            let is_linked = job.links.iter().any(|link| link.from == resource.key);
            if let (Some((elements, start)), Some(Data::Bytes(bytes)), false) = (
                interface.types.runtime_array(resource.ty),
                short.resources.get_mut(&resource.key),
                is_linked,
            ) && (!is_shorter || self.below(2) == 0)
            {
                bytes.truncate(start as usize + elements.stride as usize * (1 + self.below(3) as usize));
                is_shorter = true;
            }
        }
        let has_images = job.resources.keys().any(|key| matches!(key, Key::Image(_)));
        (is_shorter || has_images).then_some(short)
    }

    /// `job` with its integers kept, and with the floats of the extreme kind `which`. It is `None` after the last kind,
    /// or if the job has no floats.
    pub(crate) fn with_extreme_floats(&mut self, program: &Program, job: &Job, which: usize) -> Option<Job> {
        let (interface, style, mut extreme) = (program.interface(), *EXTREMES.get(which)?, job.clone());
        for resource in &interface.resources {
            let Some(Data::Bytes(bytes)) = extreme.resources.get_mut(&resource.key) else { continue };
            let floats = |(offset, leaf): (usize, Leaf)| {
                let scalar = interface.types.scalar(leaf.ty)?;
                Some((offset, scalar, scalar.float_format()?))
            };
            let floats: Vec<_> = placed_leaves(interface, resource, bytes.len()).filter_map(floats).collect();
            let mut sign = -1.0;
            for (at, &(offset, scalar, format)) in floats.iter().enumerate() {
                let x = match style {
                    Floats::Absorbing(rarity)
                        if at == 0 || at + 1 == floats.len() || self.below(rarity) == 0 =>
                    {
                        sign = -sign;
                        sign * 2.0 / format.ulp()
                    }
                    Floats::Near(size) => self.float(Floats::Near(size.min(format.largest())), false),
                    _ => self.float(style, false),
                };
                Cell::exact(scalar.encode(x)).write(bytes, &mut Vec::new(), offset, scalar.size() as usize);
            }
            self.fix(resource.key, bytes);
        }
        (extreme != *job).then_some(extreme)
    }

    /// How many bytes to give a resource.
    fn room(&self, program: &Program, resource: &Resource, job: &Job) -> usize {
        let interface = program.interface();
        let size = interface.types[resource.ty].size as usize;
        let room = match (resource.role, resource.key, interface.types.runtime_array(resource.ty)) {
            (Role::Input { .. }, ..) if interface.stage != Stage::Fragment => {
                (size * job.values_in_unit(interface, resource)).saturating_mul(job.units())
            }
            (Role::Input { flat: false } | Role::Reply, ..) => size * 3,
            (_, _, Some((elements, offset))) => {
                let stride = elements.stride.max(1) as usize;
                // A kernel's pointer to bytes is likely to be cast to something larger.
                let length =
                    self.length * if interface.stage == Stage::Kernel { 16usize.div_ceil(stride) } else { 1 };
                offset as usize + stride * length.min(MAX_ARRAY_BYTES / stride).max(1)
            }
            (_, Key::Addressed(_), _) => size * self.length.min(MAX_ARRAY_BYTES / size.max(1)).max(1),
            _ => size,
        };
        room.min(MAX_BYTES).min(MAX_JOB_BYTES / interface.resources.len())
    }

    /// Draws one in `rarity` of the scalars of a resource, and lists its pointers.
    fn fill(
        &mut self,
        program: &Program,
        resource: &Resource,
        bytes: &mut [u8],
        rarity: u64,
        links: &mut Vec<Link>,
    ) {
        let interface = program.interface();
        let types = &interface.types;
        let array = types.runtime_array(resource.ty).map(|(_, offset)| offset);
        for (offset, leaf) in placed_leaves(interface, resource, bytes.len()) {
            match types[leaf.ty].kind {
                Kind::Scalar(scalar) if rarity == 1 || self.below(rarity) == 0 => {
                    let style = self.styles[usize::from(array.is_some_and(|start| leaf.offset >= start))];
                    Cell::exact(self.number(program, scalar, style)).write(
                        bytes,
                        &mut Vec::new(),
                        offset,
                        leaf.size as usize,
                    );
                }
                Kind::Pointer { class: StorageClass::PhysicalStorageBuffer, pointee, .. } => {
                    let target = interface
                        .resources
                        .iter()
                        .find(|to| matches!(to.key, Key::Addressed(_)) && to.ty == pointee);
                    links.extend(target.map(|to| Link {
                        from: resource.key,
                        offset: offset as u32,
                        to: to.key,
                    }));
                }
                _ => {}
            }
        }
        self.fix(resource.key, bytes);
    }

    /// Writes the bytes that are the same in every job.
    fn fix(&self, key: Key, bytes: &mut [u8]) {
        for fixed in self.fixed.iter().filter(|fixed| fixed.key == key) {
            bytes.iter_mut().skip(fixed.offset).zip(&fixed.bytes).for_each(|(byte, &value)| *byte = value);
        }
    }

    fn number(&mut self, program: &Program, scalar: Scalar, style: Style) -> u64 {
        let width = scalar.lane().width();
        if scalar.float_format().is_some() {
            let with_specials = program.interface().preserves_specials[usize::from(width / 32)];
            return scalar.encode(self.float(style.floats, with_specials));
        }
        let mentioned = program.code.as_ref().map_or(&[][..], |code| &code.literals);
        let bits = match style.integers {
            Integers::Between(low, high) => low + self.below(high - low + 1),
            Integers::PowersOfTwo => 1 << self.below(9),
            Integers::Mentioned if mentioned.is_empty() || self.below(3) == 0 => self.below(4),
            Integers::Mentioned => self.pick(mentioned).wrapping_add_signed(self.pick(&[0, 0, 0, 1, -1])),
            Integers::Wild if self.below(3) > 0 => self.random.next_u64(),
            Integers::Wild => {
                self.pick(&[0, 1, 2, u64::MAX, u64::MAX - 1, sign_bit(width), sign_bit(width) - 1])
            }
        };
        truncate(bits, width)
    }

    fn float(&mut self, style: Floats, with_specials: bool) -> f64 {
        let unit = (self.random.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
        match style {
            Floats::Unit | Floats::Absorbing(_) => 0.02 + 0.96 * unit,
            Floats::Near(size) => size * (0.5 + unit / 2.0),
            Floats::Sparse => (8.0 * unit - 7.0).max(0.0),
            Floats::Signed => 8.0 * unit - 4.0,
            Floats::Quarters => self.below(25) as f64 / 4.0 - 2.0,
            Floats::Edges if with_specials && unit < 0.1 => {
                self.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY])
            }
            Floats::Edges => self.pick(&[
                0.0,
                0.0,
                -0.0,
                1.0,
                1.0,
                -1.0,
                0.5,
                2.0,
                100.0 * unit,
                -1000.0 * unit,
                0.001 + unit / 64.0,
            ]),
        }
    }
}
