//! All that one execution depends on, as plain bytes that the interpreter and any driver can take.
//!
//! `image` holds images and samplers, and `format` their texels. `hit` scripts rays. `file` reads and writes jobs as TOML, and
//! `png` images as PNG. `array` turns contents into dense arrays and back.

#[cfg(feature = "files")]
pub mod array;
#[cfg(feature = "files")]
pub mod file;
mod format;
mod hit;
mod image;
#[cfg(feature = "files")]
pub mod png;
#[cfg(feature = "files")]
mod serial;

use std::collections::BTreeMap;

pub use format::{Format, Numeric};
pub use hit::Hit;
pub use image::{Comparison, Image, Sampler, Wrap};

use crate::{Cause, Interface, Key, Resource, Role, RunError, Stage};

/// The size limit of one resource, and of all of a job's resources together.
#[cfg(feature = "files")]
const MAX_BYTES: usize = 1 << 30;

#[cfg(feature = "files")]
fn refuse(problem: impl Into<String>) -> spirel_core::Diagnostic {
    spirel_core::Diagnostic::new("bad-job", problem)
}

/// The size of a resource, if it is within the limit.
#[cfg(feature = "files")]
fn bounded(bytes: usize) -> spirel_core::Result<usize> {
    match bytes {
        ..=MAX_BYTES => Ok(bytes),
        _ => Err(refuse(format!("it would have more than {MAX_BYTES} bytes"))),
    }
}

/// What must be chosen before a module can be decoded or compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Setup {
    /// The entry point's name. It may be left out if there is only one.
    pub entry: Option<String>,
    /// The entry point's stage, where several have one name.
    pub stage: Option<Stage>,
    /// The bits of specialisation constants, by `SpecId`. The others keep their defaults.
    pub constants: BTreeMap<u32, u64>,
}

/// The contents of a resource.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub enum Data {
    /// Little-endian values, laid out as the resource's type says.
    ///
    /// A vertex input has one value for each vertex, or one for all. A fragment input has one value for the
    /// whole frame, or three for its top left, top right and bottom left corners, which fix a plane. A flat
    /// input takes the first. In the other stages, an input has one value for all, the values of one
    /// [unit](Job::units), or those of each unit in turn.
    Bytes(Vec<u8>),
    /// An image or a texel buffer.
    Image(Image),
    /// A sampler.
    Sampler(Sampler),
}

impl Data {
    /// Its bytes or texels. A sampler has none.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) | Self::Image(Image { texels: bytes, .. }) => bytes,
            Self::Sampler(_) => &[],
        }
    }
}

/// A physical pointer within a resource, which the executor writes because only it knows addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Link {
    /// The resource that holds the pointer.
    pub from: Key,
    /// Where in that resource, in bytes.
    pub offset: u32,
    /// The buffer at whose start it points.
    pub to: Key,
}

/// One dispatch or draw.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Job {
    /// The number of workgroups, vertices, patches or primitives, or the size of the frame or of a launch of rays.
    /// Unused axes are 1.
    pub size: [u32; 3],
    /// The size of a workgroup, for a kernel that does not fix one.
    pub local_size: [u32; 3],
    /// A kernel's number of dimensions.
    pub dimensions: u32,
    /// A kernel's global offset.
    pub global_offset: [u32; 3],
    /// Everything that is bound.
    pub resources: BTreeMap<Key, Data>,
    /// The pointers to write before the start.
    pub links: Vec<Link>,
    /// The number of control points in each patch that a tessellation shader reads.
    pub patch_vertices: u32,
    /// What rays meet, in the order of traversal.
    pub hits: Vec<Hit>,
    /// Whether buffers and images have robust access: a read past the end gives zero, and a write there does nothing.
    pub robust: bool,
}

impl Default for Job {
    fn default() -> Job {
        Job {
            size: [1; 3],
            local_size: [1; 3],
            dimensions: 1,
            global_offset: [0; 3],
            resources: BTreeMap::new(),
            links: Vec::new(),
            patch_vertices: 3,
            hits: Vec::new(),
            robust: false,
        }
    }
}

impl Job {
    /// The depth of every fragment. Its `w` is 1, and it faces the front.
    pub const FRAGMENT_DEPTH: f64 = 0.5;
    /// The most control points of a patch, as on every common device.
    pub const MAX_PATCH_VERTICES: u32 = 32;

    /// The size of a workgroup when this job runs that entry point.
    pub fn workgroup_size(&self, interface: &Interface) -> [u32; 3] {
        interface.local_size.unwrap_or(self.local_size)
    }

    /// How many vertices, patches, primitives, workgroups or rays there are.
    pub fn units(&self) -> usize {
        self.size.iter().fold(1, |all, &axis| all.saturating_mul(axis as usize))
    }

    /// How many values of an input each of the [units](Self::units) reads.
    pub fn values_in_unit(&self, interface: &Interface, input: &Resource) -> usize {
        let given = if interface.stage.has_patches() { self.patch_vertices } else { u32::MAX };
        input.arrayed.map_or(1, |arrayed| arrayed.count.min(given)) as usize
    }

    /// Fails unless it gives all that an entry point takes, each in the right form. It may give more.
    pub fn check(&self, interface: &Interface) -> Result<(), RunError> {
        if !(1..=Self::MAX_PATCH_VERTICES).contains(&self.patch_vertices) {
            let problem = format!("a patch has from 1 to {} vertices", Self::MAX_PATCH_VERTICES);
            return Err(RunError::new(Cause::BadJob, problem));
        }
        for resource in &interface.resources {
            if let Some(problem) = self.misfit(interface, resource) {
                return Err(RunError::new(
                    Cause::BadJob,
                    format!("the job does not suit {}: {problem}", resource.label()),
                ));
            }
        }
        for Link { from, offset, to } in &self.links {
            let length = |key| {
                self.resources
                    .get(key)
                    .filter(|data| matches!(data, Data::Bytes(_)))
                    .map(|data| data.bytes().len())
            };
            if length(from).is_none_or(|length| *offset as usize + 8 > length) || length(to).is_none() {
                return Err(RunError::new(
                    Cause::BadJob,
                    format!("the link from byte {offset} of {from} to {to} has a loose end"),
                ));
            }
        }
        Ok(())
    }

    fn misfit(&self, interface: &Interface, resource: &Resource) -> Option<String> {
        let size = interface.types[resource.ty].size as usize;
        let Some(data) = self.resources.get(&resource.key) else {
            let is_needed =
                !matches!(resource.role, Role::Output | Role::AccelerationStructure | Role::Reply)
                    && !matches!(resource.key, Key::Addressed(_));
            return is_needed.then(|| "nothing is given for it".into());
        };
        match (resource.role, data) {
            (Role::Image { ty, .. }, Data::Image(image)) => image.misfit(ty).map(String::from),
            (Role::Image { .. }, _) => Some("it needs an image".into()),
            (Role::Sampler { .. }, Data::Sampler(_)) => None,
            (Role::Sampler { .. }, _) => Some("it needs a sampler".into()),
            (Role::Input { .. }, Data::Bytes(bytes)) => {
                let each = self.values_in_unit(interface, resource);
                let all =
                    if interface.stage == Stage::Fragment { 3 } else { each.saturating_mul(self.units()) };
                let mut counts = vec![1, each, all];
                counts.dedup();
                (!counts.iter().any(|count| count.checked_mul(size) == Some(bytes.len()))).then(|| {
                    let counts = counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
                    format!("it needs {counts} values of {size} bytes, and has {} bytes", bytes.len())
                })
            }
            (Role::Value, Data::Bytes(bytes)) if bytes.len() < size => {
                Some(format!("it needs {size} bytes, and has {}", bytes.len()))
            }
            (_, Data::Bytes(_)) => None,
            _ => Some("it needs values or bytes".into()),
        }
    }
}
