//! Rebuilds a kernel's signature as a module, so that its interface is found as that of any kernel is.
//!
//! Types come from their names, such as `float4*` and `struct {uint, uchar[3]}`. Any other type is an array of bytes.

use std::fmt::Write;

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_core::grammar::{ClspvReflection as Reflect, Dim};
use spirel_core::text::{AssembleOptions, assemble};
use spirel_reflect::KernelInput;

use super::key_of;
use crate::{Program, Role};

const MAX_DEPTH: usize = 64;

#[rustfmt::skip]
const SCALARS: [(&str, &str); 7] = [
    ("char", "Int 8 0"), ("short", "Int 16 0"), ("int", "Int 32 0"), ("long", "Int 64 0"),
    ("half", "Float 16"), ("float", "Float 32"), ("double", "Float 64"),
];

#[derive(Default)]
struct Assembly {
    decorations: String,
    declarations: String,
    count: u32,
}

impl Assembly {
    fn declare(&mut self, instruction: &str) -> String {
        self.count += 1;
        _ = writeln!(self.declarations, "%t{} = Op{instruction}", self.count);
        format!("%t{}", self.count)
    }

    fn array(&mut self, element: &str, length: u32) -> String {
        let length = self.declare(&format!("Constant %word {length}"));
        self.declare(&format!("TypeArray {element} {length}"))
    }

    /// Takes a type from the front of `text`.
    fn parse(&mut self, text: &mut &str, depth: usize) -> Option<String> {
        let is_packed = take(text, "packed ");
        let mut ty = if depth < MAX_DEPTH && take(text, "struct {") {
            let mut members = self.parse(text, depth + 1)?;
            while take(text, ", ") {
                members += &format!(" {}", self.parse(text, depth + 1)?);
            }
            take(text, "}").then(|| self.declare(&format!("TypeStruct {members}")))?
        } else {
            take(text, "u");
            let scalar = self.declare(&format!("Type{}", SCALARS.iter().find(|row| take(text, row.0))?.1));
            number(text).map_or(scalar.clone(), |lanes| self.declare(&format!("TypeVector {scalar} {lanes}")))
        };
        if is_packed {
            _ = writeln!(self.decorations, "OpDecorate {ty} CPacked");
        }
        while take(text, "[") {
            let length = number(text).filter(|_| take(text, "]"))?;
            ty = self.array(&ty, length);
        }
        Some(ty)
    }

    /// The type of an argument, or of what it points to.
    fn content(&mut self, input: &KernelInput) -> Option<String> {
        let mut text = input.type_name.as_deref()?.trim_end_matches('*');
        self.parse(&mut text, 0).filter(|_| text.is_empty())
    }

    fn parameter(&mut self, shader: &Program, input: &KernelInput) -> String {
        let name = input.kind.to_string();
        if name.ends_with("Image") || name.ends_with("TexelBuffer") {
            let (dim, flags) = match shader.interface().resource(key_of(input, 0)).map(|it| it.role) {
                Some(Role::Image { ty, .. }) => (ty.dim, [ty.depth, ty.arrayed, ty.multisampled]),
                _ => (Dim::Dim2D, [false; 3]),
            };
            let [depth, arrayed, multisampled] = flags.map(u32::from);
            let access = if name.contains("Storage") { "ReadWrite" } else { "ReadOnly" };
            return self.declare(&format!(
                "TypeImage %void {dim} {depth} {arrayed} {multisampled} 0 Unknown {access}"
            ));
        }
        let class = match input.kind {
            Reflect::ArgumentSampler => return self.declare("TypeSampler"),
            Reflect::ArgumentWorkgroup => "Workgroup",
            _ if name.contains("Pod") => "Function",
            _ => "CrossWorkgroup",
        };
        let content = self.content(input).unwrap_or_else(|| match input.range {
            Some((_, size)) if class == "Function" => self.array("%byte", size.max(1)),
            _ => "%byte".into(),
        });
        self.declare(&format!("TypePointer {class} {content}"))
    }
}

fn take(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

fn number(text: &mut &str) -> Option<u32> {
    let (digits, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    *text = rest;
    digits.parse().ok()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

pub(super) fn build(shader: &Program, inputs: &[KernelInput]) -> Result<Program> {
    let (mut assembly, mut names, mut parameters, mut types) =
        (Assembly::default(), String::new(), String::new(), String::new());
    let arguments: Vec<&KernelInput> = inputs.iter().filter(|input| input.is_argument()).collect();
    for ordinal in 0..arguments
        .iter()
        .filter_map(|it| it.ordinal)
        .max()
        .map_or(0, |last| last.saturating_add(1))
        .min(u8::MAX.into())
    {
        // An argument that is never used need not be described.
        let input = arguments.iter().find(|input| input.ordinal == Some(ordinal));
        let ty = match input {
            Some(input) => assembly.parameter(shader, input),
            None => assembly.declare("TypePointer CrossWorkgroup %byte"),
        };
        if let Some(name) = input.and_then(|input| input.name.as_deref()) {
            _ = writeln!(names, "OpName %p{ordinal} {}", quoted(name));
        }
        _ = writeln!(parameters, "%p{ordinal} = OpFunctionParameter {ty}");
        types += &format!(" {ty}");
    }
    let mode = match inputs
        .iter()
        .find(|it| it.kind == Reflect::PropertyRequiredWorkgroupSize)
        .map(|it| &it.numbers[..])
    {
        Some([x, y, z]) => format!("OpExecutionMode %kernel LocalSize {x} {y} {z}"),
        _ => String::new(),
    };
    let (name, Assembly { decorations, declarations, .. }) = (quoted(&shader.interface().name), assembly);
    let text = format!(
        "OpCapability Kernel\nOpMemoryModel Physical64 OpenCL\nOpEntryPoint Kernel %kernel {name}\n{mode}\n{names}{decorations}\
         %void = OpTypeVoid\n%byte = OpTypeInt 8 0\n%word = OpTypeInt 32 0\n{declarations}%type = OpTypeFunction %void{types}\n\
         %kernel = OpFunction %void None %type\n{parameters}%entry = OpLabel\nOpReturn\nOpFunctionEnd"
    );
    let words = assemble(&text, &AssembleOptions::default())?;
    Program::new(&Binary::parse(&words)?, &crate::Setup { stage: None, ..shader.setup().clone() })
}
