//! What an entry point takes and gives, as whoever runs it must know it.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use spirel_core::Diagnostic;
use spirel_core::grammar::{BuiltIn, ExecutionMode, Kind};

use crate::module::{Declaration, Qualifiers};
use crate::types::{self, ImageType, Scalar, TypeId, Types, Visit};

/// The kinds of entry point that jobs exist for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[allow(missing_docs)]
pub enum Stage {
    Compute,
    Vertex,
    Fragment,
    Kernel,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
}

impl Stage {
    /// Whether a job's size counts workgroups.
    pub fn has_workgroups(self) -> bool {
        matches!(self, Self::Compute | Self::Kernel | Self::Task | Self::Mesh)
    }

    /// Whether it is one of the two tessellation stages.
    pub fn has_patches(self) -> bool {
        matches!(self, Self::TessellationControl | Self::TessellationEvaluation)
    }

    /// Whether it is one of the six stages of a ray-tracing pipeline.
    pub fn is_ray_tracing(self) -> bool {
        use Stage::{AnyHit, Callable, ClosestHit, Intersection, Miss, RayGeneration};
        matches!(self, RayGeneration | Intersection | AnyHit | ClosestHit | Miss | Callable)
    }
}

/// Fails unless the interpreter has subgroups of `size`, and that is no less than `least`.
pub fn check_subgroup_size(size: u32, least: u32) -> Result<(), String> {
    match size.is_power_of_two() && (least..=64).contains(&size) {
        true => Ok(()),
        false => Err(format!("the subgroup size is {size}, and not a power of two from {least} to 64")),
    }
}

/// A descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// Its position in an array of descriptors, or else 0.
    pub element: u32,
}

/// The location or built-in through which an input or output connects to the rest of a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Port {
    Location {
        location: u32,
        component: u32,
        index: u32,
    },
    BuiltIn(BuiltIn),
    /// A location that has one value for a whole patch.
    Patch {
        location: u32,
        component: u32,
    },
    /// An incoming ray payload, incoming callable data, or a task payload.
    Payload,
    /// The attributes of a hit.
    HitAttributes,
}

/// The identity of a resource, which is the same in every module that has it.
///
/// As text it is `buffer 0.1`, `image 0.2.5` (set, binding, element), `sampler 0.2`, `push constants`,
/// `input 3`, `output 1.2` (location, component, index), `output FragDepth`, `input patch 2`, `input payload`,
/// `input attributes`, `argument 0`, `addressed 0`, `shader record`, `scene 0.1`, `payload 0`, `callable 0`
/// or `payload size 16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Key {
    Buffer(Binding),
    /// A combined image and sampler is this and a `Sampler`, at one binding.
    Image(Binding),
    Sampler(Binding),
    PushConstants,
    Input(Port),
    Output(Port),
    /// A kernel's argument, by position.
    Argument(u32),
    /// A buffer that is reached only through physical pointers.
    Addressed(u32),
    ShaderRecord,
    AccelerationStructure(Binding),
    /// What traced rays leave in a payload.
    Payload(Passed),
    /// The same for callable shaders and their data.
    CallableData(Passed),
}

/// Tells apart the variables that a ray stage passes to other shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Passed {
    /// Its `Location`.
    Location(u32),
    /// Its size in bytes. Compilers give few of them a location, and an optimiser may change their names and their order.
    Size(u32),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self {
            Self::Buffer(_) => "buffer",
            Self::Image(_) => "image",
            Self::Sampler(_) => "sampler",
            Self::PushConstants => "push",
            Self::Input(_) => "input",
            Self::Output(_) => "output",
            Self::Argument(_) => "argument",
            Self::Addressed(_) => "addressed",
            Self::ShaderRecord => "shader",
            Self::AccelerationStructure(_) => "scene",
            Self::Payload(_) => "payload",
            Self::CallableData(_) => "callable",
        };
        write!(f, "{word} ")?;
        match *self {
            Self::Buffer(at) | Self::Image(at) | Self::Sampler(at) | Self::AccelerationStructure(at) => {
                match at.element {
                    0 => write!(f, "{}.{}", at.set, at.binding),
                    element => write!(f, "{}.{}.{element}", at.set, at.binding),
                }
            }
            Self::PushConstants => f.write_str("constants"),
            Self::ShaderRecord => f.write_str("record"),
            Self::Input(port) | Self::Output(port) => match port {
                Port::BuiltIn(built_in) => write!(f, "{built_in}"),
                Port::Payload => f.write_str("payload"),
                Port::HitAttributes => f.write_str("attributes"),
                Port::Patch { location, component: 0 } => write!(f, "patch {location}"),
                Port::Patch { location, component } => write!(f, "patch {location}.{component}"),
                Port::Location { location, component: 0, index: 0 } => write!(f, "{location}"),
                Port::Location { location, component, index: 0 } => write!(f, "{location}.{component}"),
                Port::Location { location, component, index } => write!(f, "{location}.{component}.{index}"),
            },
            Self::Argument(number) | Self::Addressed(number) => write!(f, "{number}"),
            Self::Payload(passed) | Self::CallableData(passed) => match passed {
                Passed::Location(location) => write!(f, "{location}"),
                Passed::Size(size) => write!(f, "size {size}"),
            },
        }
    }
}

impl FromStr for Key {
    type Err = ();

    fn from_str(text: &str) -> Result<Key, ()> {
        let (word, rest) = text.split_once(' ').ok_or(())?;
        let patch = rest.strip_prefix("patch ").filter(|_| matches!(word, "input" | "output"));
        let numbers: Vec<u32> =
            patch.unwrap_or(rest).split('.').map(str::parse).collect::<Result<_, _>>().unwrap_or_default();
        let number = |at: usize| numbers.get(at).copied().unwrap_or(0);
        let binding = Binding { set: number(0), binding: number(1), element: number(2) };
        let port = match Kind::BuiltIn.table().by_name(rest) {
            Some(entry) => Ok(Port::BuiltIn(BuiltIn(entry.value()))),
            None if rest == "payload" => Ok(Port::Payload),
            None if rest == "attributes" => Ok(Port::HitAttributes),
            None if numbers.is_empty() => Err(()),
            None if patch.is_some() => Ok(Port::Patch { location: number(0), component: number(1) }),
            None => Ok(Port::Location { location: number(0), component: number(1), index: number(2) }),
        };
        let passed = match rest.strip_prefix("size ") {
            Some(size) => size.parse().map(Passed::Size),
            None => rest.parse().map(Passed::Location),
        };
        match (word, numbers.len()) {
            ("buffer", 2 | 3) => Ok(Key::Buffer(binding)),
            ("image", 2 | 3) => Ok(Key::Image(binding)),
            ("sampler", 2 | 3) => Ok(Key::Sampler(binding)),
            ("push", _) if rest == "constants" => Ok(Key::PushConstants),
            ("input", ..=3) => port.map(Key::Input),
            ("output", ..=3) => port.map(Key::Output),
            ("argument", 1) => Ok(Key::Argument(number(0))),
            ("addressed", 1) => Ok(Key::Addressed(number(0))),
            ("shader", _) if rest == "record" => Ok(Key::ShaderRecord),
            ("scene", 2 | 3) => Ok(Key::AccelerationStructure(binding)),
            ("payload", _) => passed.map(Key::Payload).map_err(drop),
            ("callable", _) => passed.map(Key::CallableData).map_err(drop),
            _ => Err(()),
        }
    }
}

/// How a resource is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A uniform buffer, or a kernel's constant memory.
    Uniform,
    /// A storage buffer, an addressed buffer, or a kernel's global memory.
    Storage,
    /// Push constants, or a kernel's argument that is passed by value.
    Value,
    /// A kernel's argument in local memory. Only the length of its bytes counts.
    Local,
    /// An image or a texel buffer.
    Image {
        /// Its type.
        ty: ImageType,
        /// Whether its descriptor holds a sampler too.
        combined: bool,
    },
    /// A sampler.
    Sampler {
        /// Whether its descriptor holds an image too.
        combined: bool,
    },
    /// An input of each vertex, fragment, patch, primitive, workgroup or ray.
    Input {
        /// Whether a fragment takes it without interpolation.
        flat: bool,
    },
    /// An output of each of those.
    Output,
    /// An acceleration structure. It has no contents, since a job scripts its [hits](crate::Job::hits).
    AccelerationStructure,
    /// The values that other shaders leave in a payload, one for each trace or call in turn. A job may omit it.
    Reply,
}

/// The outer array of an input or output that has one element for each vertex or primitive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrayed {
    /// Its length.
    pub count: u32,
    /// In bytes.
    pub stride: u32,
    /// Whether the elements belong to a mesh's primitives.
    pub per_primitive: bool,
}

/// Something that an entry point uses. Variables that alias are several resources with one key.
#[derive(Clone, Debug)]
pub struct Resource {
    /// Where it is bound.
    pub key: Key,
    /// How it is bound.
    pub role: Role,
    /// The name of its variable or block, or else its key.
    pub name: String,
    /// The type of its contents. That of a kernel's buffer is a runtime array.
    pub ty: TypeId,
    /// The id of its variable or parameter, or else 0.
    pub id: u32,
    /// Its offset within an input or output block, in bytes.
    pub offset: u32,
    /// Its position in that block, if it is a member with a location or built-in of its own.
    pub member: Option<u32>,
    /// If this is given, `ty` and `offset` describe one element.
    pub arrayed: Option<Arrayed>,
    /// It is false for a built-in output that is only declared, as most members of `gl_PerVertex` are.
    pub(crate) is_used: bool,
    /// The bytes of those members of an input block that are themselves `Flat`.
    pub(crate) flat_members: Vec<Range<u32>>,
    /// Its decorations that change results, and that no job shows.
    pub(crate) qualifiers: Qualifiers,
}

impl Resource {
    /// Whether the scalar at this byte of a fragment's input has one value over the whole frame.
    pub fn is_flat(&self, offset: u32) -> bool {
        self.role == Role::Input { flat: true }
            || self.flat_members.iter().any(|bytes| bytes.contains(&offset))
    }

    /// Whether it is an output for which the pipeline has a value of its own, as long as the shader writes none.
    pub(crate) fn has_default(&self) -> bool {
        use BuiltIn as B;
        matches!(
            self.key,
            Key::Output(Port::BuiltIn(
                B::FragDepth
                    | B::FragStencilRefEXT
                    | B::SampleMask
                    | B::Layer
                    | B::ViewportIndex
                    | B::ViewportMaskNV
                    | B::PrimitiveShadingRateKHR
                    | B::CullPrimitiveEXT
                    | B::ClipDistance
                    | B::CullDistance
            ))
        )
    }

    /// The resource's name in messages.
    pub fn label(&self) -> String {
        let key = self.key.to_string();
        if self.name == key { key } else { format!("`{}` ({key})", self.name) }
    }
}

/// One scalar of an input or output.
#[derive(Clone, Copy, Debug)]
pub struct Component {
    /// Its location.
    pub location: u32,
    /// Its first component in that location.
    pub component: u32,
    /// Its type.
    pub scalar: Scalar,
    /// Its offset within the input or output, in bytes.
    pub offset: usize,
}

/// A specialisation constant.
#[derive(Clone, Debug)]
pub struct Constant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its name, which may be empty.
    pub name: String,
    /// Its type.
    pub scalar: Scalar,
    /// The value that it has been given.
    pub bits: u64,
    /// The values that it is tested for.
    pub(crate) cases: Vec<u64>,
}

/// One entry point, with its specialisation constants applied.
#[derive(Clone, Debug)]
pub struct Interface {
    /// Its name.
    pub name: String,
    /// Its stage.
    pub stage: Stage,
    /// The size of a workgroup, if the module fixes one.
    pub local_size: Option<[u32; 3]>,
    /// The `SpecId` of each constant that is an axis of that size.
    pub size_constants: Vec<u32>,
    /// The size of a subgroup, if the module requires one.
    pub subgroup_size: Option<u32>,
    /// The smallest subgroup that a device can give it. Quads and cooperative matrices need 4.
    pub least_subgroup_size: u32,
    /// Its execution modes, but for hints and the size of a workgroup.
    pub(crate) modes: Vec<Declaration<ExecutionMode>>,
    pub(crate) has_vulkan_memory_model: bool,
    /// The control points of an output patch, or the most vertices that a geometry or mesh shader emits.
    pub output_vertices: Option<u32>,
    /// How often a geometry shader runs for each primitive.
    pub instances: u32,
    /// Whether it proceeds through a ray query or reports intersections, and so uses a job's hits.
    pub meets_hits: bool,
    /// What it uses, by key. Built-in inputs that follow from the job's size are not listed.
    pub resources: Vec<Resource>,
    /// The inputs that it lists and never reads. A job lacks them, but a pipeline must still feed them.
    pub idle_inputs: Vec<Resource>,
    /// The variable that goes with each hit that an intersection shader reports.
    pub attributes: Option<Resource>,
    /// The module's specialisation constants.
    pub constants: Vec<Constant>,
    /// The module's types.
    pub types: Types,
    /// Whether it compares depths, so that a sampler may need a comparison.
    pub compares_depth: bool,
    /// For floats of 16, 32 and 64 bits: whether NaNs, infinities and the sign of zero must be preserved.
    pub preserves_specials: [bool; 3],
}

/// A specialisation constant as a user writes it.
#[derive(Clone, Debug)]
pub struct GivenConstant {
    /// Its name or id.
    pub name: String,
    /// The text of its value.
    pub value: String,
    /// Whether a float that is too large for its type becomes an infinity, and is no error.
    pub saturates: bool,
}

impl Interface {
    /// The `SpecId` and the bits for a specialisation constant. As in Vulkan, an id that the module lacks is no error, and sets nothing.
    pub fn constant(&self, given: &GivenConstant) -> Result<Option<(u32, u64)>, Diagnostic> {
        let GivenConstant { name, value, saturates } = given;
        let refuse = |problem: String| Diagnostic::new("bad-job", problem);
        let found =
            self.constants.iter().find(|constant| constant.name == *name || constant.id.to_string() == *name);
        if found.is_none() && name.parse::<u32>().is_ok() {
            let is_value =
                [Scalar::Bool, Scalar::Float(64)].iter().any(|scalar| scalar.parse(value).is_some());
            return if is_value {
                Ok(None)
            } else {
                Err(refuse(format!("the constant `{name}` cannot be {value}")))
            };
        }
        let Constant { id, scalar, .. } =
            *found.ok_or_else(|| refuse(format!("there is no specialisation constant `{name}`")))?;
        let value = if *saturates { scalar.saturated(value) } else { value };
        if scalar.overflows(value) {
            return Err(refuse(format!(
                "the constant `{name}` is {scalar}, and {value} is out of that range"
            )));
        }
        let bits = scalar
            .parse(value)
            .ok_or_else(|| refuse(format!("the constant `{name}` is {scalar}, and cannot be {value}")))?;
        Ok(Some((id, bits)))
    }

    /// The scalars of an input or output of type `ty` that starts at `port`. A built-in has none.
    pub fn components(&self, ty: TypeId, port: Port) -> Vec<Component> {
        let (Port::Location { mut location, component: first, .. }
        | Port::Patch { mut location, component: first }) = port
        else {
            return Vec::new();
        };
        let (mut components, mut next, mut is_lane) = (Vec::new(), first, false);
        self.types.walk(ty, 0, |visit| {
            match visit {
                Visit::Enter(ty) => is_lane = matches!(ty.kind, types::Kind::Vector(_)),
                Visit::Leave(_) => is_lane = false,
                Visit::Part(..) => {}
                Visit::Leaf(leaf) => {
                    let scalar = self.types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64));
                    let (location, offset) = (location.saturating_add(next / 4), leaf.offset as usize);
                    components.push(Component { location, component: next % 4, scalar, offset });
                    next = next.saturating_add(scalar.size().div_ceil(4));
                }
            }
            // What follows a scalar or a vector starts a new location.
            if !is_lane && next != first {
                (location, next) = (location.saturating_add(next.div_ceil(4)), first);
            }
        });
        components
    }

    /// The first resource that has `key`.
    pub fn resource(&self, key: Key) -> Option<&Resource> {
        self.resources
            .get(self.resources.partition_point(|resource| resource.key < key))
            .filter(|resource| resource.key == key)
    }
}
