//! Writes the vertex shader that gives a fragment shader its inputs.
//!
//! It draws one triangle, whose legs are twice the frame's sides: two triangles would split quads along their
//! diagonal. The values come from a buffer, with two words for each scalar of each vertex, so that one
//! pipeline serves every job.

use std::collections::BTreeSet;

use ash::vk;
use spirel_core::text::{AssembleOptions, assemble};
use spirel_run::types::{Kind, Leaf, Scalar, Visit};
use spirel_run::{Cell, Interface, Job, Key, Port, Resource, RunError};

use crate::{lacks, unsupported};

/// Where the vertices are, in a viewport of twice the frame's size.
const CORNERS: [[f64; 2]; 3] = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]];

const PRELUDE: &str = "
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %u32 = OpTypeInt 32 0
    %f32 = OpTypeFloat 32
    %u32x2 = OpTypeVector %u32 2
    %f32x4 = OpTypeVector %f32 4
    %pairs = OpTypeRuntimeArray %u32x2
    %Values = OpTypeStruct %pairs
    %to_Values = OpTypePointer StorageBuffer %Values
    %to_pair = OpTypePointer StorageBuffer %u32x2
    %to_index = OpTypePointer Input %u32
    %to_f32x4 = OpTypePointer Output %f32x4
    %values = OpVariable %to_Values StorageBuffer
    %index = OpVariable %to_index Input
    %position = OpVariable %to_f32x4 Output";

/// One scalar of an input.
struct Source {
    key: Key,
    /// The size of the whole input, in bytes.
    size: usize,
    leaf: Leaf,
    scalar: Scalar,
    is_flat: bool,
}

/// A vertex shader, with what it reads.
pub(super) struct Feed {
    pub words: Vec<u32>,
    /// The binding of its buffer, in set 0.
    pub binding: u32,
    sources: Vec<Source>,
}

/// The parts of the shader's text.
#[derive(Default)]
struct Writer {
    capabilities: BTreeSet<&'static str>,
    outputs: String,
    decorations: String,
    declarations: String,
    declared: BTreeSet<String>,
    body: String,
    /// How many scalars have been loaded, and how many values computed.
    scalars: u32,
    values: u32,
}

impl Writer {
    fn declare(&mut self, name: String, definition: String) -> String {
        if self.declared.insert(name.clone()) {
            self.declarations += &format!("%{name} = {definition}\n");
        }
        name
    }

    fn constant(&mut self, number: u32) -> String {
        self.declare(format!("n{number}"), format!("OpConstant %u32 {number}"))
    }

    fn compute(&mut self, instruction: String) -> String {
        self.values += 1;
        self.body += &format!("%v{} = {instruction}\n", self.values);
        format!("v{}", self.values)
    }

    fn scalar_type(&mut self, scalar: Scalar) -> String {
        let width = scalar.lane().width();
        self.capabilities.extend(match scalar {
            _ if width == 16 => Some("StorageInputOutput16"),
            Scalar::Float(64) => Some("Float64"),
            _ => (width == 64).then_some("Int64"),
        });
        let definition = match scalar {
            Scalar::Float(_) => format!("OpTypeFloat {width}"),
            _ => format!("OpTypeInt {width} {}", u8::from(matches!(scalar, Scalar::Signed(_)))),
        };
        self.declare(scalar.to_string(), definition)
    }

    /// Loads the next scalar, and stores it to the part of `variable` at `path`.
    fn copy(&mut self, scalar: Scalar, variable: &str, path: &[u32]) {
        let ty = self.scalar_type(scalar);
        let [zero, first] = [0, 3 * self.scalars].map(|number| self.constant(number));
        self.scalars += 1;
        let at = self.compute(format!("OpIAdd %u32 %vertex %{first}"));
        let place = self.compute(format!("OpAccessChain %to_pair %values %{zero} %{at}"));
        let mut value = self.compute(format!("OpLoad %u32x2 %{place}"));
        if scalar.size() < 8 {
            value = self.compute(format!("OpCompositeExtract %u32 %{value} 0"));
        }
        let conversion = match scalar {
            Scalar::Float(16) => {
                format!("OpFConvert %{ty} %{}", self.compute(format!("OpBitcast %f32 %{value}")))
            }
            Scalar::Signed(16) => format!("OpSConvert %{ty} %{value}"),
            Scalar::Unsigned(16) => format!("OpUConvert %{ty} %{value}"),
            Scalar::Unsigned(32) => format!("OpCopyObject %{ty} %{value}"),
            _ => format!("OpBitcast %{ty} %{value}"),
        };
        let value = self.compute(conversion);
        let pointer = self.declare(format!("to_{ty}"), format!("OpTypePointer Output %{ty}"));
        let indexes: String = path.iter().map(|&index| format!(" %{}", self.constant(index))).collect();
        let place = self.compute(format!("OpAccessChain %{pointer} %{variable}{indexes}"));
        self.body += &format!("OpStore %{place} %{value}\n");
    }

    /// The type of `kind` that has these parts.
    fn composite_type(&mut self, kind: &Kind, parts: &[String]) -> String {
        let (first, count) = (parts.first().map_or("", String::as_str), parts.len() as u32);
        let (name, definition) = match kind {
            Kind::Vector(_) => (format!("{first}x{count}"), format!("OpTypeVector %{first} {count}")),
            Kind::Matrix(_) => (format!("{first}x{count}"), format!("OpTypeMatrix %{first} {count}")),
            Kind::Array(_) => {
                (format!("{first}a{count}"), format!("OpTypeArray %{first} %{}", self.constant(count)))
            }
            _ => {
                let members: String = parts.iter().map(|part| format!(" %{part}")).collect();
                (format!("s_{}_e", parts.join("_")), format!("OpTypeStruct{members}"))
            }
        };
        self.declare(name, definition)
    }

    /// Adds the output that matches `input`, and gives its scalars.
    fn output(
        &mut self,
        interface: &Interface,
        input: &Resource,
        location: u32,
        component: u32,
    ) -> Vec<Source> {
        let (types, variable) = (&interface.types, format!("out{location}_{component}"));
        let size = types[input.ty].size as usize;
        // The types of the finished parts of each open composite, below which lies that of the whole.
        let (mut open, mut sources) = (vec![Vec::new()], Vec::new());
        types.walk(input.ty, 0, |visit| {
            let finished = match visit {
                Visit::Enter(_) => return open.push(Vec::new()),
                Visit::Part(..) => return,
                Visit::Leave(ty) => self.composite_type(&ty.kind, &open.pop().unwrap_or_default()),
                Visit::Leaf(leaf) => {
                    let scalar = types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64));
                    let path: Vec<u32> = open[1..].iter().map(|parts| parts.len() as u32).collect();
                    self.copy(scalar, &variable, &path);
                    sources.push(Source {
                        key: input.key,
                        size,
                        leaf,
                        scalar,
                        is_flat: input.is_flat(leaf.offset),
                    });
                    scalar.to_string()
                }
            };
            open.last_mut().expect("the whole is always open").push(finished);
        });
        let ty = open[0].concat();
        let pointer = self.declare(format!("to_{ty}"), format!("OpTypePointer Output %{ty}"));
        self.declare(variable.clone(), format!("OpVariable %{pointer} Output"));
        self.outputs += &format!(" %{variable}");
        self.decorations += &format!("OpDecorate %{variable} Location {location}\n");
        if component > 0 {
            self.decorations += &format!("OpDecorate %{variable} Component {component}\n");
        }
        sources
    }

    fn finish(self, binding: u32) -> String {
        let Writer { outputs, decorations, declarations, body, .. } = self;
        let capabilities: String =
            self.capabilities.iter().map(|name| format!("OpCapability {name}\n")).collect();
        format!(
            "OpCapability Shader
            {capabilities}
            OpMemoryModel Logical GLSL450
            OpEntryPoint Vertex %main \"main\" %index %position{outputs}
            OpDecorate %index BuiltIn VertexIndex
            OpDecorate %position BuiltIn Position
            OpDecorate %pairs ArrayStride 8
            OpDecorate %Values Block
            OpMemberDecorate %Values 0 Offset 0
            OpMemberDecorate %Values 0 NonWritable
            OpDecorate %values DescriptorSet 0
            OpDecorate %values Binding {binding}
            {decorations}{PRELUDE}
            {declarations}
            %main = OpFunction %void None %signature
            %start = OpLabel
            %vertex = OpLoad %u32 %index
            {body}
            OpReturn
            OpFunctionEnd"
        )
    }
}

impl Feed {
    pub fn new(
        interface: &Interface,
        binding: u32,
        limits: &vk::PhysicalDeviceLimits,
    ) -> Result<Feed, RunError> {
        let declared = PRELUDE.lines().filter_map(|line| Some(line.trim().split_once(' ')?.0[1..].into()));
        let mut writer = Writer { declared: declared.collect(), ..Writer::default() };
        (0..4).for_each(|axis| writer.copy(Scalar::Float(32), "position", &[axis]));
        let room = limits.max_vertex_output_components.min(limits.max_fragment_input_components);
        let mut sources = Vec::new();
        let is_placed = |input: &&Resource| matches!(input.key, Key::Input(Port::Location { .. }));
        for input in interface.resources.iter().chain(interface.idle_inputs.iter().filter(is_placed)) {
            match input.key {
                Key::Input(Port::Location { location, component, .. }) => {
                    if location.saturating_mul(4).saturating_add(interface.types[input.ty].size / 4) > room {
                        return Err(lacks(format!("room for {}", input.label())));
                    }
                    sources.extend(writer.output(interface, input, location, component));
                }
                Key::Input(_) => {
                    let problem = format!("a job on a device cannot set {}", input.label());
                    return Err(unsupported(problem));
                }
                _ => {}
            }
        }
        let text = writer.finish(binding);
        let target_env = "vulkan1.1".parse().expect("this environment is known");
        let words = assemble(&text, &AssembleOptions { target_env, ..Default::default() });
        let words =
            words.map_err(|error| lacks(format!("a way to give these inputs: {}", error.message())))?;
        Ok(Feed { words, binding, sources })
    }

    /// The contents of its buffer.
    pub fn values(&self, job: &Job) -> Vec<u8> {
        let position =
            |axis| CORNERS.map(|[x, y]| Scalar::Float(32).encode([x, y, Job::FRAGMENT_DEPTH, 1.0][axis]));
        let given =
            |source: &Source| job.resources.get(&source.key).filter(|data| data.bytes().len() >= source.size);
        // An idle input has no value in the job.
        let inputs = self
            .sources
            .iter()
            .map(|source| given(source).map_or([0; 3], |data| source.at_vertices(data.bytes())));
        (0..4).map(position).chain(inputs).flatten().flat_map(u64::to_le_bytes).collect()
    }
}

impl Source {
    /// A half is widened to a float, since the shader may have no arithmetic on it.
    fn at_vertices(&self, bytes: &[u8]) -> [u64; 3] {
        let given = [0, 1, 2].map(|corner| {
            let (start, mut word) = (corner * self.size % bytes.len() + self.leaf.offset as usize, [0; 8]);
            word[..self.leaf.size as usize].copy_from_slice(&bytes[start..][..self.leaf.size as usize]);
            u64::from_le_bytes(word)
        });
        let Scalar::Float(width) = self.scalar else { return [given[0]; 3] };
        let origin = Cell::exact(given[0]).float(width);
        given.map(|bits| match self.is_flat || bits == given[0] {
            true if width > 16 => given[0],
            true => Scalar::Float(32).encode(origin),
            false => Scalar::Float(width.max(32)).encode(2.0 * Cell::exact(bits).float(width) - origin),
        })
    }
}
