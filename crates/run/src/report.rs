//! An outcome as text or JSON, by the names and types of the variables.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::json;
use spirel_core::grammar::Op;

use crate::compare::owner;
use crate::types::{Kind, Scalar, Visit};
use crate::{
    Cell, Contents, Data, Emission, Event, Interface, Job, Key, Outcome, Port, Resource, Role, Watcher,
};

/// Counts the instructions that all invocations execute.
#[derive(Clone, Debug, Default)]
pub struct Counts(BTreeMap<Op, u64>);

impl Watcher for Counts {
    fn executed(&mut self, event: Event<'_>) {
        if let Some(site) = event.site() {
            *self.0.entry(site.op).or_default() += u64::from(event.invocations());
        }
    }
}

impl Counts {
    /// The counts, the most frequent opcode first.
    fn sorted(&self) -> Vec<(Op, u64)> {
        let mut counts: Vec<_> = self.0.iter().map(|(&op, &count)| (op, count)).collect();
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        counts
    }
}

/// The report on one execution.
#[allow(missing_docs)]
pub struct Report<'a> {
    pub interface: &'a Interface,
    pub job: &'a Job,
    pub outcome: &'a Outcome,
    pub counts: Option<&'a Counts>,
    /// Whether to list the outputs of each vertex or fragment.
    pub with_outputs: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Text,
    Json,
}

impl Syntax {
    /// The name and the value of each operand.
    fn operands(self, emission: &Emission) -> impl Iterator<Item = (&'static str, String)> {
        emission.operands.chunk_by(|a, b| a.name == b.name).map(move |parts| {
            let shown: Vec<_> = parts.iter().map(|part| self.scalar(part.scalar, Some(part.cell))).collect();
            (parts[0].name, if parts.len() == 1 { shown.concat() } else { format!("[{}]", shown.join(", ")) })
        })
    }

    fn scalar(self, scalar: Scalar, cell: Option<Cell>) -> String {
        match (cell.filter(|cell| !cell.error_bound.is_undefined()), self) {
            (None, Syntax::Text) => "undefined".into(),
            (None, Syntax::Json) => "null".into(),
            (Some(cell), Syntax::Json) if !scalar.decode(cell.bits).is_finite() => {
                json!(scalar.show(cell.bits)).to_string()
            }
            (Some(cell), _) => scalar.show(cell.bits),
        }
    }
}

impl Report<'_> {
    /// The outputs, and the buffers and images that were written.
    fn results(&self) -> impl Iterator<Item = (&Resource, &Contents)> {
        let all = self
            .outcome
            .resources
            .iter()
            .filter_map(|(&key, contents)| Some((self.interface.resource(key)?, contents)));
        // glslang declares all of `gl_PerVertex`, whatever the shader sets.
        let is_idle = |resource: &Resource, contents: &Contents| {
            matches!(resource.key, Key::Output(Port::BuiltIn(_)))
                && !contents.error_bound.is_empty()
                && contents.error_bound.iter().all(|&error_bound| error_bound.is_undefined())
        };
        all.filter(move |(resource, contents)| {
            resource.role != Role::Output || self.with_outputs && !is_idle(resource, contents)
        })
    }

    /// The value that starts at byte `start`.
    fn value(&self, resource: &Resource, contents: &Contents, start: usize, syntax: Syntax) -> String {
        let (types, mut text) = (&self.interface.types, String::new());
        if let Some(Data::Image(image)) = self.job.resources.get(&resource.key) {
            let format = image.format;
            let texels = (0..contents.bytes.len()).step_by(format.size()).map(|offset| {
                let channels = format.read(&contents.bytes, &contents.error_bound, offset).map(|cell| {
                    match format.scalar() {
                        Scalar::Float(_) => syntax.scalar(
                            Scalar::Float(32),
                            Some(Cell { bits: Scalar::Float(32).encode(cell.float(64)), ..cell }),
                        ),
                        scalar => syntax.scalar(scalar, Some(cell)),
                    }
                });
                format!("[{}]", channels[..format.channels()].join(", "))
            });
            return format!("[{}]", texels.collect::<Vec<_>>().join(", "));
        }
        types.walk(resource.ty, contents.bytes.len(), |visit| match visit {
            Visit::Enter(ty) => text.push(if matches!(ty.kind, Kind::Struct(_)) { '{' } else { '[' }),
            Visit::Leave(ty) => text.push(if matches!(ty.kind, Kind::Struct(_)) { '}' } else { ']' }),
            Visit::Part(position, name) => {
                text += if position > 0 { ", " } else { "" };
                text.extend(name.map(|name| {
                    if syntax == Syntax::Json { format!("{}: ", json!(name)) } else { format!("{name}: ") }
                }));
            }
            Visit::Leaf(leaf) => {
                let scalar = types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64));
                text +=
                    &syntax.scalar(scalar, contents.cell(start + leaf.offset as usize, leaf.size as usize));
            }
        });
        text
    }

    /// The value of each vertex or fragment, unless it was discarded.
    fn records(&self, resource: &Resource, contents: &Contents, syntax: Syntax) -> Vec<Option<String>> {
        let size = self.interface.types[resource.ty].size.max(1) as usize;
        let is_kept = |record| self.outcome.discarded.get(record) != Some(&true);
        (0..contents.bytes.len() / size)
            .map(|record| is_kept(record).then(|| self.value(resource, contents, record * size, syntax)))
            .collect()
    }

    /// The report as text.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for printed in &self.outcome.printed {
            text += &printed.text;
            text += if printed.text.ends_with('\n') || self.interface.stage == crate::Stage::Kernel {
                ""
            } else {
                "\n"
            };
        }
        for (resource, contents) in self.results() {
            _ = write!(
                text,
                "{}: {}",
                resource.label().replace('`', ""),
                self.interface.types.name(resource.ty)
            );
            if resource.role != Role::Output {
                _ = writeln!(text, " = {}", self.value(resource, contents, 0, Syntax::Text));
                continue;
            }
            text.push('\n');
            for (record, value) in self.records(resource, contents, Syntax::Text).into_iter().enumerate() {
                _ = writeln!(
                    text,
                    "  {} = {}",
                    owner(self.interface, resource, self.job, record),
                    value.as_deref().unwrap_or("discarded")
                );
            }
        }
        for emission in &self.outcome.emitted {
            let operands: String =
                Syntax::Text.operands(emission).map(|(name, value)| format!(", {name} = {value}")).collect();
            _ = writeln!(text, "invocation {}: {}{operands}", emission.invocation, emission.op);
        }
        if let Some(counts) = self.counts {
            counts.sorted().iter().for_each(|(op, count)| _ = writeln!(text, "{count:>12}  {op}"));
            _ = writeln!(text, "{:>12}  in all", counts.0.values().sum::<u64>());
        }
        text
    }

    /// The report as JSON. Values are written as they are met, since a tree of them could be too deep to drop.
    pub fn json(&self) -> String {
        let results = self.results().map(|(resource, contents)| {
            let value = if resource.role == Role::Output {
                let records = self
                    .records(resource, contents, Syntax::Json)
                    .into_iter()
                    .map(|value| value.unwrap_or("null".into()));
                format!("[{}]", records.collect::<Vec<_>>().join(", "))
            } else {
                self.value(resource, contents, 0, Syntax::Json)
            };
            let [name, key, ty] =
                [&resource.name, &resource.key.to_string(), &self.interface.types.name(resource.ty)]
                    .map(|text| json!(text));
            format!("\n    {{\"name\": {name}, \"key\": {key}, \"type\": {ty}, \"value\": {value}}}")
        });
        let printed: Vec<_> = self.outcome.printed.iter().map(|printed| &printed.text).collect();
        let counts = self.counts.map(|counts| {
            counts.0.iter().map(|(op, &count)| (op.to_string(), count)).collect::<BTreeMap<_, _>>()
        });
        let results = results.collect::<Vec<_>>().join(",");
        let emitted = self.outcome.emitted.iter().map(|emission @ Emission { invocation, op, .. }| {
            let operands: String = Syntax::Json
                .operands(emission)
                .map(|(name, value)| format!(", \"{name}\": {value}"))
                .collect();
            format!("\n    {{\"invocation\": {invocation}, \"op\": \"{op}\"{operands}}}")
        });
        let emitted = emitted.collect::<Vec<_>>().join(",");
        format!(
            "{{\n  \"results\": [{results}\n  ],\n  \"emitted\": [{emitted}],\n  \"printed\": {},\n  \"counts\": {}\n}}\n",
            json!(printed),
            json!(counts)
        )
    }
}
