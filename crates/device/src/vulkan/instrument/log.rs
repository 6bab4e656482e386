//! A log in a storage buffer, to which a shader appends what it prints, what it emits and what its outputs hold.
//!
//! An invocation reserves room for a record with an atomic addition. A record holds the number of its site, the id of
//! the invocation, and the values. The code has no branch, so it moves no point at which invocations reconverge: a
//! record that does not fit goes to spare words at the log's end.

use spirel_core::binary::{Binary, Inst, decode_string};
use spirel_core::grammar::{BuiltIn, ExtSet, Op};
use spirel_run::types::Scalar;
use spirel_run::{
    Cause, Cell, Emission, EmissionForm, EmittedScalar, Interface, Job, Key, Outcome, Printed, RunError,
    Stage, debug_printf,
};

use super::editor::Editor;
use super::scalars::read_scalar;
use crate::unsupported;

/// How many words the records may take. The word before them counts those that were reserved.
const CAPACITY: u32 = 1 << 22;

/// The most words of one record.
const MAX_RECORD: u32 = 1 << 13;

/// The first word of the buffer after the log.
pub(super) const END: u32 = 1 + CAPACITY + MAX_RECORD;

/// How many words a record has before its values: the site, and the invocation's id.
const HEAD: usize = 4;

/// What a record's values are.
pub(super) enum Site {
    /// A format, with the type of each argument and the number of its components.
    Print(String, Vec<(Scalar, u32)>),
    /// The position of a vertex or primitive in the output's array, and then its scalars.
    Output(Key),
    /// The name and the type of each scalar.
    Emission(EmissionForm, Vec<(&'static str, Scalar)>),
}

pub(super) struct Log {
    pub buffer: u32,
    stage: Stage,
    /// Each with the length of its records, in words.
    sites: Vec<(Site, usize)>,
}

/// Each `DebugPrintf` of a module.
pub(super) fn prints<'a>(binary: &Binary<'a>) -> impl Iterator<Item = Inst<'a>> {
    let is_printf = |set: u32| binary.import(set).is_some_and(|it| it.set == Some(ExtSet::DebugPrintf));
    binary.insts().filter(move |inst| inst.op() == Op::ExtInst && is_printf(inst.operands()[0]))
}

impl Log {
    pub fn new(buffer: u32, stage: Stage) -> Log {
        Log { buffer, stage, sites: Vec::new() }
    }

    /// Writes the code that logs the format and the arguments of a `DebugPrintf`.
    pub fn print(&mut self, editor: &mut Editor<'_, '_>, operands: &[u32]) -> Result<(), RunError> {
        let (view, misfit) =
            (editor.view, || unsupported("DebugPrintf takes a string and then only numbers"));
        let format = operands.first().and_then(|&format| view.definition(format)).ok_or_else(misfit)?.1;
        let mut words = Vec::new();
        let arguments: Option<_> =
            operands[1..].iter().map(|&argument| editor.lanes(argument, &mut words)).collect();
        let arguments = arguments.ok_or_else(misfit)?;
        self.append(editor, Site::Print(decode_string(format), arguments), &words)
    }

    /// Writes the code that appends a record.
    pub fn append(
        &mut self,
        editor: &mut Editor<'_, '_>,
        site: Site,
        values: &[u32],
    ) -> Result<(), RunError> {
        if HEAD + values.len() > MAX_RECORD as usize {
            return Err(unsupported(format!("a device cannot hand back a value of {} words", values.len())));
        }
        let mut record = vec![editor.constant(self.sites.len() as u32)];
        record.extend(match self.stage {
            Stage::Fragment => editor.built_in(BuiltIn::FragCoord, true, 4),
            Stage::Vertex => editor.built_in(BuiltIn::VertexIndex, false, 1),
            Stage::TessellationEvaluation => editor.built_in(BuiltIn::PrimitiveId, false, 1),
            Stage::TessellationControl | Stage::Geometry => {
                [BuiltIn::InvocationId, BuiltIn::PrimitiveId].map(|id| editor.built_in(id, false, 1)).concat()
            }
            stage if stage.is_ray_tracing() => editor.built_in(BuiltIn::LaunchIdKHR, false, 3),
            _ => editor.built_in(BuiltIn::GlobalInvocationId, false, 3),
        });
        record.resize(HEAD, editor.constant(0));
        record.extend(values);

        let [zero, length, capacity, overflow] =
            [0, record.len() as u32, CAPACITY, CAPACITY + 1].map(|number| editor.constant(number));
        let (counter, scope) = (editor.word_of(self.buffer, zero, 0), editor.widest_scope());
        let reserved = editor.word(Op::AtomicIAdd, &[counter, scope, zero, length]);
        // Or else the counter could wrap, and hide that the log is full.
        editor.word(Op::AtomicUMin, &[counter, scope, zero, overflow]);
        let fits = editor.test(Op::ULessThan, &[reserved, capacity]);
        let start = editor.word(Op::Select, &[fits, reserved, capacity]);
        for (offset, &value) in (1..).zip(&record) {
            let place = editor.word_of(self.buffer, start, offset);
            editor.perform(Op::Store, &[place, value]);
        }
        self.sites.push((site, record.len()));
        Ok(())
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
        let damaged = || RunError::new(Cause::Device, "the job overwrote its log");
        if word(0) > CAPACITY {
            return Err(unsupported(format!(
                "the job prints, emits and outputs more than {} MiB",
                CAPACITY >> 18
            )));
        }
        let (mut records, mut at) = (Vec::new(), 1);
        while at <= word(0) as usize {
            let (site, length) = self.sites.get(word(at) as usize).ok_or_else(damaged)?;
            let position = locate(interface, job, [1, 2, 3].map(|axis| word(at + axis)));
            records.push((position, site, at + HEAD..at + length));
            at += length;
        }
        records.sort_by_key(|&([_, invocation], ..)| invocation);
        for ([unit, invocation], site, values) in records {
            let mut words = values.map(word);
            match site {
                Site::Print(format, arguments) => {
                    let read = |&(scalar, count): &(Scalar, u32)| {
                        (scalar, (0..count).map(|_| read_scalar(scalar, &mut words)).collect())
                    };
                    let text = debug_printf(format, &Vec::from_iter(arguments.iter().map(read))).ok_or_else(
                        || unsupported("the format of a DebugPrintf does not match its arguments"),
                    )?;
                    let exact = !arguments.iter().any(|(scalar, _)| matches!(scalar, Scalar::Float(_)));
                    outcome.printed.push(Printed { invocation, text, exact });
                }
                &Site::Emission(EmissionForm { op, is_collective, .. }, ref scalars) => {
                    let group: u64 = job.workgroup_size(interface).map(u64::from).iter().product();
                    let invocation = if is_collective { unit * group } else { invocation };
                    let last = outcome.emitted.last().map(|last| (last.invocation, last.op));
                    if !is_collective || last != Some((invocation, op)) {
                        let read = |&(name, scalar): &(_, Scalar)| EmittedScalar {
                            name,
                            scalar,
                            cell: Cell::exact(read_scalar(scalar, &mut words)),
                        };
                        outcome.emitted.push(Emission {
                            invocation,
                            op,
                            operands: scalars.iter().map(read).collect(),
                        });
                    }
                }
                &Site::Output(key) => {
                    let output = interface.resource(key).expect("the log was made for this interface");
                    let size = interface.types[output.ty].size as usize;
                    let count = output.arrayed.map_or(1, |arrayed| arrayed.count as usize);
                    let bytes = &mut outcome.resources.entry(key).or_default().bytes;
                    let element = words.next().unwrap_or(0) as usize;
                    // A geometry shader's vertices follow each other.
                    let (start, total) = match interface.stage {
                        Stage::Geometry => (bytes.len(), bytes.len() + size),
                        _ => ((unit as usize * count + element) * size, job.units() * count * size),
                    };
                    bytes.resize(total, 0);
                    let value = bytes.get_mut(start..start + size).ok_or_else(damaged)?;
                    for leaf in interface.types.leaves(output.ty, 0) {
                        let scalar = interface.types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64));
                        let (bits, size) =
                            (read_scalar(scalar, &mut words).to_le_bytes(), leaf.size as usize);
                        value[leaf.offset as usize..][..size].copy_from_slice(&bits[..size]);
                    }
                }
            }
        }
        Ok(())
    }
}

/// The numbers that the interpreter gives the invocation with this id: that of its [unit](Job::units), and its own.
fn locate(interface: &Interface, job: &Job, id: [u32; 3]) -> [u64; 2] {
    let flatten = |at: [u32; 3], size: [u32; 3]| {
        (0..3).rev().fold(0, |number: u64, axis| number * u64::from(size[axis]) + u64::from(at[axis]))
    };
    // Invocations are numbered workgroup by workgroup, patch by patch, and quad by quad.
    let (id, groups, group) = match interface.stage {
        Stage::Fragment => {
            let [x, y, _] = id.map(|bits| f32::from_bits(bits) as u32);
            ([x, y, 0], job.size.map(|length| length.div_ceil(2)), [2, 2, 1])
        }
        Stage::TessellationControl => {
            (id, [1; 3], [interface.output_vertices.unwrap_or(job.patch_vertices), 1, 1])
        }
        Stage::Geometry => (id, [1; 3], [interface.instances, 1, 1]),
        _ => (id, job.size, job.workgroup_size(interface)),
    };
    let group = group.map(|length| length.max(1));
    let unit = flatten([0, 1, 2].map(|axis| id[axis] / group[axis]), groups);
    let within = flatten([0, 1, 2].map(|axis| id[axis] % group[axis]), group);
    [unit, unit * group.map(u64::from).iter().product::<u64>() + within]
}
