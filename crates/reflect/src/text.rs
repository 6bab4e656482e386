//! A reflection as tables for people. Each struct is shown once, however often it is nested.

use std::fmt;

use rustc_hash::FxHashSet;
use spirel_core::grammar::{ClspvReflection, ImageFormat};
use spirel_core::text::escaped;

use crate::interface::{InterfaceVariable, Interpolation, Sampling};
use crate::kernels::KernelInput;
use crate::model::{Binding, Block, EntryPoint, Reflection, Variable};
use crate::types::{Length, Member, Type, Types};
use crate::vulkan::Stages;

/// A longer cell does not widen its column.
const MAX_WIDTH: usize = 48;

/// Writes rows under a title, without the columns that are empty.
fn table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    heads: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let escape = |cell: String| escaped(&cell, &[]).into_owned();
    let mut rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(escape)).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let columns: Vec<usize> = (0..N).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
    rows.insert(0, heads.map(String::from));
    let widest =
        |at: usize| rows.iter().map(|row| row[at].chars().count()).filter(|&len| len <= MAX_WIDTH).max();
    let widths: [usize; N] = std::array::from_fn(|at| widest(at).unwrap_or(0));
    writeln!(f, "\n{}", escaped(title, &[]))?;
    rows.iter().try_for_each(|row| {
        let line: String = columns.iter().map(|&at| format!("  {:1$}", row[at], widths[at])).collect();
        writeln!(f, "{}", line.trim_end())
    })
}

fn shown(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn users(stages: Stages) -> String {
    if stages.is_empty() { "unused".into() } else { stages.to_string() }
}

fn list(items: impl IntoIterator<Item = Option<String>>) -> String {
    items.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// What the layout of a member depends on, besides its type's name.
pub(crate) fn strides(types: &Types, member: &Member) -> String {
    let (mut notes, mut ty) = (Vec::new(), member.ty);
    while let Type::Array { element, length, stride } = types[ty] {
        notes.push(Some(format!("array stride {stride}")));
        notes.push(
            matches!(length, Length::Specialized(_) | Length::Unknown).then(|| "specialised length".into()),
        );
        ty = element;
    }
    let major = |row_major| if row_major { "row" } else { "column" };
    notes.push(member.matrix.map(|it| format!("{} stride {}", major(it.row_major), it.stride)));
    list(notes)
}

impl fmt::Display for Reflection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let types = &self.types;
        let count = self.entry_points.len();
        writeln!(f, "{count} entry point{}", if count == 1 { "" } else { "s" })?;
        let heads = ["stage", "name", "workgroup size", "shared memory"];
        table(f, "Entry points", heads, self.entry_points.iter().map(entry_point))?;
        let heads =
            ["kernel", "argument", "name", "type", "kind", "set", "binding", "offset", "size", "details"];
        table(f, "Kernel inputs", heads, self.kernel_inputs.iter().filter_map(kernel_input))?;
        let heads = ["set", "binding", "descriptor", "count", "type", "name", "stages", "access", "details"];
        let layout = self.layout().into_iter().filter(|it| it.descriptor_type.is_none());
        let mutable: FxHashSet<_> = layout.map(|it| (it.set, it.binding)).collect();
        let row = |it: &Binding| binding(types, it, mutable.contains(&(it.set, it.binding)));
        table(f, "Descriptors", heads, self.bindings.iter().map(row))?;
        for (title, blocks) in
            [("Push constants", &self.push_constants), ("Shader records", &self.shader_records)]
        {
            table(
                f,
                title,
                ["bank", "offset", "size", "type", "name", "stages"],
                blocks.iter().map(|it| block(types, it)),
            )?;
        }
        variables(f, "Resources with no descriptor", types, &self.other_resources)?;
        let constants = self.specialization_constants.iter().map(|it| {
            let stages = shown(Some(it.stages).filter(|_| count > 1));
            [it.id.to_string(), it.ty.to_string(), shown(it.name.as_ref()), it.number().to_string(), stages]
        });
        table(f, "Specialisation constants", ["id", "type", "name", "default", "stages"], constants)?;
        for entry in &self.entry_points {
            let of = |what: &str| format!("{what} of the {} shader `{}`", entry.stage, entry.name);
            let heads = ["location", "built-in", "type", "name", "format", "details"];
            let inputs = entry.inputs.iter().chain(&entry.built_in_inputs);
            table(f, &of("Inputs"), heads, inputs.flat_map(|it| interface_rows(types, it)))?;
            let outputs = entry.outputs.iter().chain(&entry.built_in_outputs);
            table(f, &of("Outputs"), heads, outputs.flat_map(|it| interface_rows(types, it)))?;
            variables(f, &of("Memory"), types, &entry.memory)?;
        }
        let is_shared = self.host_types();
        for (id, ty) in types.iter().rev().filter(|(id, _)| is_shared[id.index()]) {
            let Type::Struct(it) = ty else { continue };
            let rows = it.by_offset().into_iter().map(|(_, member)| {
                let [offset, size] = [member.offset, member.size].map(|bytes| bytes.to_string());
                [offset, size, types.name(member.ty), shown(member.name.as_ref()), strides(types, member)]
            });
            let title = format!("Members of {}, of {} bytes", types.name(id), it.size);
            table(f, &title, ["offset", "size", "type", "name", "layout"], rows)?;
        }
        Ok(())
    }
}

fn kernel_input(it: &KernelInput) -> Option<[String; 10]> {
    let numbers = list(it.numbers.iter().map(|number| Some(number.to_string())));
    let details = match (it.kind, &it.text, &it.numbers[..]) {
        (ClspvReflection::Kernel, ..) => return None,
        (ClspvReflection::ArgumentWorkgroup, _, [id, size]) => {
            format!("length id {id}, elements of {size} bytes")
        }
        (ClspvReflection::PrintfInfo, Some(text), [id, ..]) => format!("id {id}: {text}"),
        (_, Some(digits), _) => format!("{} bytes", digits.len() / 2),
        _ => numbers,
    };
    let ((set, binding), (offset, size)) = (it.binding.unzip(), it.range.unzip());
    let [ordinal, set, binding, offset, size] = [it.ordinal, set, binding, offset, size].map(shown);
    let [kernel, name, ty] = [&it.kernel, &it.name, &it.type_name].map(|text| shown(text.as_ref()));
    Some([kernel, ordinal, name, ty, it.kind.to_string(), set, binding, offset, size, details])
}

fn entry_point(entry: &EntryPoint) -> [String; 4] {
    let size = entry.workgroup_size.map(|it| {
        let axis =
            |at: usize| format!("{}{}", it.size[at], shown(it.spec_ids[at].map(|id| format!(" (id {id})"))));
        [0, 1, 2].map(axis).join(" x ")
    });
    let shared = (entry.shared_memory > 0).then(|| format!("{} bytes", entry.shared_memory));
    [entry.stage.to_string(), entry.name.clone(), shown(size), shown(shared)]
}

fn binding(types: &Types, it: &Binding, is_mutable: bool) -> [String; 9] {
    let format = match types[it.ty] {
        Type::Image(image) if image.format != ImageFormat::Unknown => {
            Some(format!("format {}", image.format))
        }
        _ => None,
    };
    [
        it.set.to_string(),
        it.binding.to_string(),
        it.descriptor_type.to_string(),
        if it.count == 0 { "unbounded".into() } else { it.count.to_string() },
        types.name(it.ty),
        shown(it.name.as_ref()),
        users(it.stages),
        list([it.access.read.then(|| "read".into()), it.access.written.then(|| "written".into())]),
        list([
            format,
            it.input_attachment_index.map(|index| format!("attachment {index}")),
            is_mutable.then(|| "shares its binding with another type".into()),
        ]),
    ]
}

fn block(types: &Types, it: &Block) -> [String; 6] {
    let bank = shown((it.bank > 0).then_some(it.bank));
    [
        bank,
        it.offset.to_string(),
        it.size.to_string(),
        types.name(it.ty),
        shown(it.name.as_ref()),
        users(it.stages),
    ]
}

fn variables(f: &mut fmt::Formatter<'_>, title: &str, types: &Types, all: &[Variable]) -> fmt::Result {
    let row = |it: &Variable| {
        [
            it.class.to_string(),
            shown((it.size > 0).then_some(it.size)),
            types.name(it.ty),
            shown(it.name.as_ref()),
        ]
    };
    table(f, title, ["class", "size", "type", "name"], all.iter().map(row))
}

/// A row for the variable, or for each of its members.
fn interface_rows<'a>(types: &'a Types, whole: &'a InterfaceVariable) -> impl Iterator<Item = [String; 6]> {
    whole.parts().iter().map(move |it| {
        let location = it.location.map(|first| match it.locations {
            0 | 1 => first.to_string(),
            count => format!("{first}-{}", first.saturating_add(count - 1)),
        });
        let name = match whole.members.is_empty() {
            true => shown(it.name.as_ref()),
            false => {
                format!("{}.{}", shown(whole.name.as_ref()), it.name.clone().unwrap_or(shown(it.member)))
            }
        };
        let number = |what: &str, value: u32| (value > 0).then(|| format!("{what} {value}"));
        let flag = |what: &str, is_set: bool| is_set.then(|| what.into());
        let details = list([
            number("component", it.component),
            number("index", it.index),
            flag(it.interpolation.name(), it.interpolation != Interpolation::Smooth),
            flag(it.sampling.name(), it.sampling != Sampling::Center),
            flag("arrayed", it.arrayed),
            flag("patch", it.patch),
            flag("per primitive", it.per_primitive),
            flag("invariant", it.invariant),
            flag("mediump", it.relaxed_precision),
            number("stream", it.stream),
            it.transform_feedback.map(|it| format!("captured in buffer {} at {}", it.buffer, it.offset)),
            flag("unused", !it.used),
        ]);
        [shown(location), shown(it.built_in), types.name(it.ty), name, shown(it.format), details]
    })
}
