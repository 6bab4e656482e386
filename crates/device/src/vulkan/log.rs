//! Instruments a shader, so that what it prints comes back on any driver.
//!
//! Each `DebugPrintf` appends a record to a storage buffer, in room that it reserves with an atomic addition. A record
//! holds the number of its site, the id of the invocation, and the arguments. The new code has no branch, so it moves no
//! point at which invocations reconverge: a record that does not fit goes to spare words at the buffer's end.

use spirel_core::binary::{Binary, Inst, decode_string};
use spirel_core::grammar::{BuiltIn, ExtSet, Op};
use spirel_core::view::View;
use spirel_run::types::Scalar;
use spirel_run::{Cause, Interface, Job, Outcome, Printed, RunError, Stage, debug_printf};

use super::editor::{Editor, read_scalar};
use crate::lacks;

/// How many words the records may take. The word before them counts those that were reserved.
const CAPACITY: u32 = 1 << 22;

/// How many words a record has before its values: the site, and the invocation's id.
const HEAD: usize = 4;

/// An instruction that appends records.
struct Site {
    format: String,
    /// The type of each argument, and the number of its components.
    arguments: Vec<(Scalar, u32)>,
    /// In words.
    length: usize,
}

/// An instrumented module, and how to read what it logs.
pub(super) struct Log {
    pub words: Vec<u32>,
    /// The binding of its buffer, in set 0.
    pub binding: u32,
    sites: Vec<Site>,
}

fn unsupported(problem: &str) -> RunError {
    RunError::new(Cause::Unsupported, problem)
}

impl Log {
    /// Gives `None` if the module has nothing to log.
    pub fn new(binary: &Binary<'_>, interface: &Interface, binding: u32) -> Result<Option<Log>, RunError> {
        let prints = |inst: &Inst<'_>| {
            inst.op() == Op::ExtInst
                && binary.import(inst.operands()[0]).is_some_and(|it| it.set == Some(ExtSet::DebugPrintf))
        };
        if !binary.insts().any(|inst| prints(&inst)) {
            return Ok(None);
        }
        let view = View::new(binary);
        let is_chosen = |entry: &&spirel_core::view::EntryPoint<'_>| {
            entry.name() == interface.name && super::stages::model(interface.stage) == Some(entry.model)
        };
        let entry =
            view.entry_points.iter().find(is_chosen).ok_or_else(|| lacks("this kind of entry point"))?;
        let mut editor = Editor::new(&view, entry);
        let mut writer =
            Writer { buffer: editor.buffer(binding), editor, stage: interface.stage, sites: Vec::new() };
        for inst in binary.insts().filter(prints) {
            writer
                .print(&inst.operands()[2..])
                .ok_or_else(|| unsupported("DebugPrintf takes only numbers"))?;
            writer.editor.insert_before(inst);
        }
        Ok(Some(Log { words: writer.editor.finish(), binding, sites: writer.sites }))
    }

    /// The size of its buffer, in bytes.
    pub fn size(&self) -> usize {
        4 * (1 + CAPACITY as usize + self.sites.iter().map(|site| site.length).max().unwrap_or(0))
    }

    /// Adds to `outcome` what the buffer's `bytes` hold.
    pub fn collect(
        &self,
        bytes: &[u8],
        interface: &Interface,
        job: &Job,
        outcome: &mut Outcome,
    ) -> Result<(), RunError> {
        let word = |at: usize| bytemuck::pod_read_unaligned::<u32>(&bytes[4 * at..][..4]);
        if word(0) > CAPACITY {
            return Err(unsupported(&format!("the job logs more than {} MiB", CAPACITY >> 18)));
        }
        let mut at = 1;
        while at <= word(0) as usize {
            let site = self.sites.get(word(at) as usize);
            let site = site.ok_or_else(|| RunError::new(Cause::Device, "the job overwrote its log"))?;
            let invocation = invocation(interface, job, [1, 2, 3].map(|axis| word(at + axis)));
            let mut words = (at + HEAD..at + site.length).map(word);
            let read = |&(scalar, count): &(Scalar, u32)| {
                (scalar, (0..count).map(|_| read_scalar(scalar, &mut words)).collect())
            };
            let arguments: Vec<_> = site.arguments.iter().map(read).collect();
            let text = debug_printf(&site.format, &arguments)
                .ok_or_else(|| unsupported("the format of a DebugPrintf does not match its arguments"))?;
            let exact = !arguments.iter().any(|(scalar, _)| matches!(scalar, Scalar::Float(_)));
            outcome.printed.push(Printed { invocation, text, exact });
            at += site.length;
        }
        outcome.printed.sort_by_key(|printed| printed.invocation);
        Ok(())
    }
}

/// The number that the interpreter gives the invocation with this id.
fn invocation(interface: &Interface, job: &Job, id: [u32; 3]) -> u64 {
    let flatten = |at: [u32; 3], size: [u32; 3]| {
        (0..3).rev().fold(0, |number: u64, axis| number * u64::from(size[axis]) + u64::from(at[axis]))
    };
    // Invocations are numbered workgroup by workgroup, and pixels quad by quad.
    let (id, groups, group) = match interface.stage {
        Stage::Fragment => {
            let [x, y, _] = id.map(|bits| f32::from_bits(bits) as u32);
            ([x, y, 0], job.size.map(|length| length.div_ceil(2)), [2, 2, 1])
        }
        _ => (id, job.size, job.workgroup_size(interface)),
    };
    let volume: u64 = group.map(u64::from).iter().product();
    let [outer, inner] = [|a, b| a / b, |a, b| a % b]
        .map(|part: fn(u32, u32) -> u32| [0, 1, 2].map(|axis| part(id[axis], group[axis])));
    flatten(outer, groups) * volume + flatten(inner, group)
}

struct Writer<'a, 'b> {
    editor: Editor<'a, 'b>,
    buffer: u32,
    stage: Stage,
    sites: Vec<Site>,
}

impl Writer<'_, '_> {
    /// `operands` are the format and the arguments of a `DebugPrintf`.
    fn print(&mut self, operands: &[u32]) -> Option<()> {
        let (view, editor) = (self.editor.view, &mut self.editor);
        let format = decode_string(view.definition(*operands.first()?)?.1);
        let (mut arguments, mut words) = (Vec::new(), Vec::new());
        for &argument in &operands[1..] {
            let ty = view.type_of(argument)?;
            let (lane, components) = match view.definition(ty)? {
                (Op::TypeVector, &[lane, count]) => (
                    lane,
                    (0..count)
                        .map(|at| editor.compute(Op::CompositeExtract, lane, &[argument, at]))
                        .collect(),
                ),
                _ => (ty, vec![argument]),
            };
            let scalar = editor.scalar(lane)?;
            arguments.push((scalar, components.len() as u32));
            for component in components {
                words.extend(editor.words_of(component, scalar));
            }
        }
        let length = self.append(&words);
        self.sites.push(Site { format, arguments, length });
        Some(())
    }

    /// Writes the code that appends a record of the next site, and gives the record's length.
    fn append(&mut self, values: &[u32]) -> usize {
        let editor = &mut self.editor;
        let mut record = vec![editor.constant(self.sites.len() as u32)];
        record.extend(match self.stage {
            Stage::Fragment => editor.built_in(BuiltIn::FragCoord, true, 4),
            _ => editor.built_in(BuiltIn::GlobalInvocationId, false, 3),
        });
        record.resize(HEAD, editor.constant(0));
        record.extend(values);

        let [zero, length, capacity] =
            [0, record.len() as u32, CAPACITY].map(|number| editor.constant(number));
        let (counter, scope) = (editor.word_of(self.buffer, zero), editor.widest_scope());
        let reserved = editor.word(Op::AtomicIAdd, &[counter, scope, zero, length]);
        let boolean = editor.ty(Op::TypeBool, &[]);
        let fits = editor.compute(Op::ULessThan, boolean, &[reserved, capacity]);
        let start = editor.word(Op::Select, &[fits, reserved, capacity]);
        for (offset, &value) in (1..).zip(&record) {
            let offset = editor.constant(offset);
            let index = editor.word(Op::IAdd, &[start, offset]);
            let place = editor.word_of(self.buffer, index);
            editor.perform(Op::Store, &[place, value]);
        }
        record.len()
    }
}
