//! A module and a job that apply several forms, each to rows of operands of its own.
//!
//! There is one buffer for each type of number. Each scalar of an operand or a result has a column in one, and
//! each invocation takes a row.

use std::collections::BTreeSet;

use spirel_core::scalar::number::{float_format, power_of_two, sign_bit, smallest_normal, truncate};
use spirel_core::scalar::{Failure, LaneFunction, Operation};
use spirel_run::types::Scalar;
use spirel_run::{Binding, Cell, Contents, Data, Job, Key, Outcome, Stage};
use spirel_testing::source::Source;

use super::Lane;
use super::forms::{Form, NUMBERS, lanes};

/// How many edge values a type has.
const EDGES: usize = 24;
/// Every pair of them has a row.
pub const ROWS: usize = EDGES * EDGES;

fn edges(scalar: Scalar) -> [u64; EDGES] {
    let width = scalar.lane().width();
    let Scalar::Float(_) = scalar else {
        let (sign, bits) = (sign_bit(width), u64::from(width));
        let small = [0, 1, 2, 3, 5, 7, 8, 100, bits - 1, bits, bits + 1, bits / 2];
        let large = [!0, !1, !6, sign, sign - 1, sign + 1, sign >> 1, (1 << (bits / 2)) - 1, 1 << (bits / 2)];
        let mixed = [0x5555_5555_5555_5555, 0x0123_4567_89ab_cdef, 0xfedc_ba98_0076_5432];
        return std::array::from_fn(|at| truncate([&small[..], &large, &mixed].concat()[at], width));
    };
    let (least, gap) = (smallest_normal(width), power_of_two(-float_format(width).1));
    let ordinary = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 2.0, 3.0, 0.1, -0.7, 7.3, 255.5, -129.0];
    let greatest = 2.0 / least * (2.0 - gap);
    let extreme = [
        1.0 - gap / 2.0,
        1.0 / gap + 1.0,
        least,
        -least / 4.0,
        greatest,
        f64::INFINITY,
        -f64::INFINITY,
        f64::NAN,
    ];
    std::array::from_fn(|at| scalar.encode([&ordinary[..], &extreme].concat()[at]))
}

/// A truth value is stored as the first type of number.
fn buffer_of(scalar: Scalar) -> usize {
    NUMBERS.iter().position(|&number| number == scalar).unwrap_or(0)
}

#[derive(Clone, Copy)]
struct Column {
    scalar: Scalar,
    /// Its first element, within its buffer.
    start: usize,
}

pub struct Batch {
    pub words: Vec<u32>,
    pub job: Job,
    stage: Stage,
    buffers: [Contents; NUMBERS.len()],
    /// For each form, those of its operands and those of its result.
    columns: Vec<[Vec<Column>; 2]>,
    types: BTreeSet<String>,
    body: String,
    ids: usize,
}

impl Batch {
    pub fn new(stage: Stage, forms: &[Form]) -> Batch {
        let (words, job, buffers, columns, types, body) = Default::default();
        let mut batch = Batch { words, job, stage, buffers, columns, types, body, ids: 0 };
        forms.iter().for_each(|form| batch.add(form));
        batch.words = if stage == Stage::Kernel { batch.kernel() } else { batch.shader() };
        batch.job.size = [(ROWS / 8) as u32, 1, 1];
        batch.job.local_size = [8, 1, 1];
        for buffer in 0..NUMBERS.len() {
            batch.job.resources.insert(batch.key(buffer), Data::Bytes(batch.buffers[buffer].bytes.clone()));
        }
        batch
    }

    fn key(&self, buffer: usize) -> Key {
        match self.stage {
            Stage::Kernel => Key::Argument(buffer as u32),
            _ => Key::Buffer(Binding { set: 0, binding: buffer as u32, element: 0 }),
        }
    }

    fn read(contents: &Contents, Column { scalar, start }: Column, row: usize) -> Lane {
        let size = scalar.size() as usize;
        (scalar, contents.cell((start + row) * size, size).unwrap())
    }

    pub fn operands(&self, form: usize, row: usize) -> Vec<Lane> {
        let read = |&column: &Column| Self::read(&self.buffers[buffer_of(column.scalar)], column, row);
        self.columns[form][0].iter().map(read).collect()
    }

    pub fn results(&self, form: usize, row: usize, outcome: &Outcome) -> Vec<(Scalar, Cell)> {
        let read = |&column: &Column| {
            Self::read(&outcome.resources[&self.key(buffer_of(column.scalar))], column, row)
        };
        self.columns[form][1].iter().map(read).collect()
    }

    /// The name that a short source has for a type.
    fn type_name(&mut self, ty: &str) -> String {
        let names = ["uint", "ulong", "ushort", "uchar", "float", "double", "half"];
        let name = |&scalar: &Scalar| if scalar == Scalar::Bool { "bool" } else { names[buffer_of(scalar)] };
        match lanes(ty).iter().map(name).collect::<Vec<_>>()[..] {
            [lane] => lane.into(),
            [first, second] if ty.contains('+') => {
                self.types.insert(format!("%{first}{second} = OpTypeStruct %{first} %{second}\n"));
                format!("{first}{second}")
            }
            ref all => format!("v{}{}", all.len(), all[0]),
        }
    }

    fn compute(&mut self, instruction: String) -> String {
        self.ids += 1;
        self.body += &format!("%t{} = {instruction}\n", self.ids);
        format!("%t{}", self.ids)
    }

    /// Adds a column, and gives the pointer to an invocation's place in it.
    fn column(&mut self, scalar: Scalar, values: impl Iterator<Item = u64>) -> (Column, String) {
        let (buffer, size) = (buffer_of(scalar), scalar.size() as usize);
        let (ty, bytes) = (self.type_name(&NUMBERS[buffer].to_string()), &mut self.buffers[buffer].bytes);
        let start = bytes.len() / size;
        values.for_each(|bits| bytes.extend(&bits.to_le_bytes()[..size]));
        let index = self.compute(format!("OpIAdd %uint %row %uint_{start}"));
        let pointer = self.compute(match self.stage {
            Stage::Kernel => format!("OpPtrAccessChain %ptr_CrossWorkgroup_{ty} %b{buffer} {index}"),
            _ => format!("OpAccessChain %ptr_StorageBuffer_{ty} %b{buffer} %uint_0 {index}"),
        });
        (Column { scalar, start }, pointer)
    }

    fn add(&mut self, form: &Form) {
        let (rows, mut columns, mut operands) = (rows(form), Vec::new(), Vec::new());
        for ty in &form.types[1..] {
            let mut parts = Vec::new();
            for scalar in lanes(ty) {
                let (column, pointer) = self.column(scalar, rows.iter().map(|row| row[columns.len()]));
                let stored = self.type_name(&NUMBERS[buffer_of(scalar)].to_string());
                let mut value = self.compute(format!("OpLoad %{stored} {pointer}"));
                if scalar == Scalar::Bool {
                    value = self.compute(format!("OpINotEqual %bool {value} %uint_0"));
                }
                parts.push(value);
                columns.push(column);
            }
            let construct = format!("OpCompositeConstruct %{} {}", self.type_name(ty), parts.join(" "));
            operands.push(if parts.len() == 1 { parts.remove(0) } else { self.compute(construct) });
        }
        let (ty, operands) = (self.type_name(&form.types[0]), operands.join(" "));
        let result = self.compute(match form.operation {
            Operation::Core(op) => format!("{op} %{ty} {operands}"),
            inst => format!("OpExtInst %{ty} %set {inst} {operands}"),
        });
        let (parts, mut results) = (lanes(&form.types[0]), Vec::new());
        for (at, &scalar) in parts.iter().enumerate() {
            let extract =
                format!("OpCompositeExtract %{} {result} {at}", self.type_name(&scalar.to_string()));
            let mut value = if parts.len() == 1 { result.clone() } else { self.compute(extract) };
            if scalar == Scalar::Bool {
                value = self.compute(format!("OpSelect %uint {value} %uint_1 %uint_0"));
            }
            let (column, pointer) = self.column(scalar, (0..ROWS).map(|_| 0x5a));
            self.body += &format!("OpStore {pointer} {value}\n");
            results.push(column);
        }
        self.columns.push([columns, results]);
    }

    fn declarations(&self, set: &str) -> String {
        let pairs: String = self.types.iter().cloned().collect();
        format!("OpCapability Int8\n%uchar = OpTypeInt 8 0\n%set = OpExtInstImport \"{set}\"\n{pairs}")
    }

    fn kernel(&mut self) -> Vec<u32> {
        let parameter = |at: usize| {
            (format!("b{at}"), format!("ptr_CrossWorkgroup_{}", self.type_name(&NUMBERS[at].to_string())))
        };
        let parameters: Vec<_> = (0..NUMBERS.len()).map(parameter).collect();
        let parameters: Vec<_> = parameters.iter().map(|(name, ty)| (name.as_str(), ty.as_str())).collect();
        let body = format!("%row = OpUConvert %uint %id\n{}", self.body);
        crate::support::kernel(&self.declarations("OpenCL.std"), &parameters, &body)
    }

    fn shader(&mut self) -> Vec<u32> {
        let mut text = self.declarations("GLSL.std.450");
        for (at, scalar) in NUMBERS.into_iter().enumerate() {
            let (ty, size) = (self.type_name(&scalar.to_string()), scalar.size());
            text += &format!(
                "%all{at} = OpTypeRuntimeArray %{ty}
                %B{at} = OpTypeStruct %all{at}
                %b{at} = OpVariable %ptr_StorageBuffer_B{at} StorageBuffer
                OpDecorate %all{at} ArrayStride {size}
                OpDecorate %B{at} Block
                OpMemberDecorate %B{at} 0 Offset 0
                OpDecorate %b{at} DescriptorSet 0
                OpDecorate %b{at} Binding {at}\n"
            );
        }
        let source = format!(
            "OpCapability StorageBuffer8BitAccess
            OpCapability StorageBuffer16BitAccess
            OpCapability SignedZeroInfNanPreserve
            OpEntryPoint GLCompute %main \"main\" %ids %b0 %b1 %b2 %b3 %b4 %b5 %b6
            OpExecutionMode %main LocalSize 8 1 1
            OpExecutionMode %main SignedZeroInfNanPreserve 16
            OpExecutionMode %main SignedZeroInfNanPreserve 32
            OpExecutionMode %main SignedZeroInfNanPreserve 64
            OpDecorate %ids BuiltIn GlobalInvocationId
            %ids = OpVariable %ptr_Input_v3uint Input
            {text}
            %id = OpLoad %v3uint %ids
            %row = OpCompositeExtract %uint %id 0
            {}",
            self.body
        );
        Source::new(&source).words
    }
}

/// The first two scalars run through every pair of edge values, and the rest through mixtures. A row whose
/// behaviour is undefined is replaced by ones.
fn rows(form: &Form) -> Vec<Vec<u64>> {
    let scalars: Vec<Scalar> = form.types[1..].iter().flat_map(|ty| lanes(ty)).collect();
    let types: Vec<_> = scalars.iter().map(|scalar| scalar.lane()).collect();
    let function = LaneFunction::new(form.operation, lanes(&form.types[0])[0].lane(), &types);
    let values: Vec<_> = scalars.iter().map(|&scalar| edges(scalar)).collect();
    let row = |number: usize| {
        let (low, high) = (number % EDGES, number / EDGES);
        let pick = |at: usize| if at == 0 { low } else { (high + (at - 1) * (7 * low + 5 * at)) % EDGES };
        let row: Vec<u64> = values.iter().enumerate().map(|(at, edges)| edges[pick(at)]).collect();
        let operands = std::array::from_fn(|at| row.get(at).copied().unwrap_or(0));
        match function.map(|function| function.apply(operands)) {
            Some(Err(Failure::UndefinedBehavior)) => vec![1; row.len()],
            _ => row,
        }
    };
    (0..ROWS).map(row).collect()
}
