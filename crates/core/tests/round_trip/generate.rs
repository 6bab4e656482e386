//! Random modules that follow the grammar, and obey no other rule.

use spirel_core::Version;
use spirel_core::binary::{Header, encode_string, first_word};
use spirel_core::grammar::{Category, ExtSet, FPEncoding, Kind, Op, OperandSpec, Quantifier, Results};

use crate::Rng;

/// The declarations of every type that has literals.
pub fn number_types() -> impl Iterator<Item = (Op, Vec<u32>)> {
    let ints = [1, 8, 16, 32, 48, 64].into_iter().flat_map(|width| [vec![width, 0], vec![width, 1]]);
    let encoded = FPEncoding::all().map(|encoding| match encoding {
        FPEncoding::BFloat16KHR => vec![16, encoding.0],
        FPEncoding::Float6E2M3EXT | FPEncoding::Float6E3M2EXT => vec![6, encoding.0],
        FPEncoding::Float4E2M1EXT => vec![4, encoding.0],
        _ => vec![8, encoding.0],
    });
    let floats = [16, 32, 64].into_iter().map(|width| vec![width]).chain(encoded);
    ints.map(|int| (Op::TypeInt, int)).chain(floats.map(|float| (Op::TypeFloat, float)))
}

#[derive(Default)]
pub struct Module {
    body: Vec<u32>,
    last_id: u32,
    /// Ids, with the width of their type.
    types: Vec<(u32, u32)>,
    selectors: Vec<(u32, u32)>,
    imports: Vec<(u32, ExtSet)>,
}

impl Module {
    /// The imports and types that instructions depend on, and then one instruction for each of `ops`.
    pub fn with_ops(rng: &mut Rng, ops: impl Iterator<Item = Op>) -> Vec<u32> {
        let mut module = Module::default();
        for set in ExtSet::all() {
            let name: Vec<u32> = encode_string(set.import_name().as_bytes()).collect();
            let id = module.define(Op::ExtInstImport, None, &name);
            module.imports.push((id, set));
        }
        for (op, declaration) in number_types() {
            let ty = module.define(op, None, &declaration);
            module.types.push((ty, declaration[0]));
            if op == Op::TypeInt {
                let value = module.define(Op::Undef, Some(ty), &[]);
                module.selectors.push((value, declaration[0]));
            }
        }
        ops.for_each(|op| module.add_random(rng, op));
        module.finish()
    }

    /// Adds an instruction, and gives its result id if it has one.
    pub fn define(&mut self, op: Op, ty: Option<u32>, operands: &[u32]) -> u32 {
        let result = (op.results() != Results::None).then_some(self.last_id + 1);
        self.last_id = result.unwrap_or(self.last_id);
        self.body.push(first_word(op, 1 + op.results() as usize + operands.len()));
        self.body.extend(ty.iter().chain(&result).chain(operands));
        self.last_id
    }

    pub fn finish(self) -> Vec<u32> {
        let header = Header { version: Version::LATEST, generator: 0, bound: self.last_id + 1, schema: 0 };
        [&header.words()[..], &self.body].concat()
    }

    fn add_random(&mut self, rng: &mut Rng, op: Op) {
        let &(ty, width) = rng.pick(&self.types);
        let mut out = Vec::new();
        match op {
            Op::Constant | Op::SpecConstant => number(rng, width, &mut out),
            Op::Switch => {
                let &(selector, width) = rng.pick(&self.selectors);
                out.extend([selector, self.id(rng)]);
                for _ in 0..rng.below(4) {
                    number(rng, width, &mut out);
                    out.push(self.id(rng));
                }
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let &(id, set) = rng.pick(&self.imports);
                let entry = rng.pick(set.table().entries());
                out.extend([id, entry.value()]);
                self.operands(rng, entry.operands(), &mut out);
            }
            _ => self.own_operands(rng, op, &mut out),
        }
        self.define(op, (op.results() == Results::Typed).then_some(ty), &out);
    }

    fn id(&self, rng: &mut Rng) -> u32 {
        1 + rng.below(self.last_id as usize) as u32
    }

    fn own_operands(&self, rng: &mut Rng, op: Op, out: &mut Vec<u32>) {
        self.operands(rng, &op.entry().unwrap().operands()[op.results() as usize..], out);
    }

    fn operands(&self, rng: &mut Rng, specs: &[OperandSpec], out: &mut Vec<u32>) {
        for spec in specs {
            let count = match spec.quantifier {
                Quantifier::One => 1,
                Quantifier::Optional => rng.below(2),
                Quantifier::Any => rng.below(4),
            };
            (0..count).for_each(|_| self.operand(rng, spec.kind, out));
            if count == 0 {
                return;
            }
        }
    }

    fn operand(&self, rng: &mut Rng, kind: Kind, out: &mut Vec<u32>) {
        let entries = kind.table().entries();
        match (kind, kind.category()) {
            (Kind::LiteralString, _) => {
                let bytes: Vec<u8> = (0..rng.below(10)).map(|_| *rng.pick(b"ab_ ;\"\\\n\r%\xff")).collect();
                out.extend(encode_string(&bytes));
            }
            (Kind::LiteralSpecConstantOpInteger, _) => {
                let op = *rng.pick(&[Op::IAdd, Op::Select, Op::VectorShuffle, Op::CompositeInsert]);
                out.push(op.0.into());
                self.own_operands(rng, op, out);
            }
            (_, Category::Id) => out.push(self.id(rng)),
            (_, Category::Literal) => out.push(rng.word()),
            (_, Category::Pair(first, second)) => {
                self.operand(rng, first, out);
                self.operand(rng, second, out);
            }
            (_, Category::ValueEnum) => {
                let entry = rng.pick(entries);
                out.push(entry.value());
                self.operands(rng, entry.operands(), out);
            }
            (_, Category::BitEnum) => {
                let mask = (0..rng.below(4)).fold(0, |mask, _| mask | rng.pick(entries).value());
                out.push(mask);
                kind.flags(mask).flatten().for_each(|flag| self.operands(rng, flag.operands(), out));
            }
        }
    }
}

/// Its bits beyond the width are random too.
fn number(rng: &mut Rng, width: u32, out: &mut Vec<u32>) {
    out.extend((0..width.div_ceil(32)).map(|_| rng.word()));
}
