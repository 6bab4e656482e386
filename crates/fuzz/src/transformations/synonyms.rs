//! Makes synonyms: other ways to compute a value that the program already has.
//!
//! Most of these take the operand `at`, make a synonym of its value just before it is needed, and use it there.
//! So each matters on its own, and a shrunk list has no need of a second step to use what the first made.

use super::prelude::*;
use crate::facts::INVERSES;
use crate::program::branch_on;

/// Copies the value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CopyValue {
    at: Use,
}

impl Transform for CopyValue {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(CopyValue { at: p.any_subject(rng, |_| true)?.0 })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut at = p.subject(self.at)?;

        let copy = p.compute(&mut at.point, Op::CopyObject, at.ty, &[at.value]);
        p.replace_by_synonym(at, copy);
        Some(())
    }
}

/// Casts an integer to the other signedness, and back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThroughBitcast {
    at: Use,
}

impl Transform for ThroughBitcast {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(ThroughBitcast { at: p.any_subject(rng, |ty| p.has_lanes_of(ty, Op::TypeInt))?.0 })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut at = p.subject(self.at).filter(|at| p.is_structured && p.has_lanes_of(at.ty, Op::TypeInt))?;
        let (lane, shape) = (p.lane_type(at.ty), p.shape(at.ty)?);
        let operands = [p.literal(lane, 0)?.into(), (p.literal(lane, 1)? ^ 1).into()];

        let other_lane = p.intern(Op::TypeInt, Id::NONE, &operands);
        let other = p.shaped_type(other_lane, shape);
        let there = p.compute(&mut at.point, Op::Bitcast, other, &[at.value]);
        let back = p.compute(&mut at.point, Op::Bitcast, at.ty, &[there]);
        p.replace_by_synonym(at, back);
        Some(())
    }
}

/// Puts the value into a composite at `index`, among `others`, and takes it out again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Compose {
    at: Use,
    into: Container,
    others: Vec<Filler>,
    index: u32,
    /// Whether the value is inserted into the finished composite, rather than passed to its constructor.
    inserts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Container {
    Vector,
    Array,
    Struct,
}

impl Transform for Compose {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let into = rng.pick(&[Container::Vector, Container::Array, Container::Struct])?;
        let (at, operand) = p.any_subject(rng, |ty| into != Container::Vector || p.is_scalar(ty))?;
        let count = rng.between(2, 4);
        let others = (0..count).map(|_| p.any_filler(rng, operand.ty, operand.point)).collect();
        Some(Compose { at, into, others, index: rng.between(0, count - 1), inserts: rng.one_in(2) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut at, count) = (p.subject(self.at)?, self.others.len() as u32);
        require!((2..=4).contains(&count) && self.index < count && p.fit_in_plain((0..count).map(|_| at.ty)));
        require!(self.into != Container::Vector || p.is_scalar(at.ty));

        let mut parts: Vec<Id> = self.others.iter().map(|&other| p.fill(other, at.ty, at.point)).collect();
        let ty = match self.into {
            Container::Vector => p.vector_type(at.ty, count),
            Container::Array => p.array_type(at.ty, count),
            Container::Struct => p.struct_type(&vec![at.ty; parts.len()]),
        };
        if !self.inserts {
            parts[self.index as usize] = at.value;
        }
        let mut whole = p.compute(&mut at.point, Op::CompositeConstruct, ty, &parts);
        if self.inserts {
            let operands = [at.value.into(), whole.into(), self.index.into()];
            whole = p.insert(&mut at.point, Op::CompositeInsert, ty, &operands);
        }
        p.facts.add_component(whole, self.index, at.value);
        let part = p.extract(&mut at.point, whole, self.index);
        p.replace_by_synonym(at, part);
        Some(())
    }
}

/// Takes a composite apart, and builds it again: at once, or by insertions into `base`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Decompose {
    at: Use,
    base: Option<Filler>,
}

impl Transform for Decompose {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (at, operand) = p.any_subject(rng, |ty| p.element_count(ty).is_some())?;
        Some(Decompose { at, base: rng.one_in(2).then(|| p.any_filler(rng, operand.ty, operand.point)) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut at = p.subject(self.at)?;
        let count = p.element_count(at.ty).filter(|&count| count <= 8)?;

        let base = self.base.map(|base| p.fill(base, at.ty, at.point));
        let parts: Vec<Id> = (0..count).map(|index| p.extract(&mut at.point, at.value, index)).collect();
        let whole = match base {
            None => p.compute(&mut at.point, Op::CompositeConstruct, at.ty, &parts),
            Some(base) => parts.iter().zip(0u32..).fold(base, |whole, (&part, index)| {
                p.insert(
                    &mut at.point,
                    Op::CompositeInsert,
                    at.ty,
                    &[part.into(), whole.into(), index.into()],
                )
            }),
        };
        p.replace_by_synonym(at, whole);
        parts.into_iter().zip(0..).for_each(|(part, index)| p.facts.add_component(whole, index, part));
        Some(())
    }
}

/// Extracts a part of any composite, which is a synonym of whatever else is known to be that part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ExtractPart {
    before: Name,
    whole: Name,
    index: u32,
}

impl Transform for ExtractPart {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (before, point) = p.any_point(rng)?;
        let whole = p.any_value(rng, point, |value| p.element_count(p.ty(value)).is_some())?;
        Some(ExtractPart {
            before,
            whole: p.name(whole),
            index: rng.between(0, p.element_count(p.ty(whole))? - 1),
        })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut point = p.before(self.before)?;
        let whole = p.value(self.whole, point)?;
        require!(p.may_have_synonym(whole) && self.index < p.element_count(p.ty(whole))?);

        let part = p.extract(&mut point, whole, self.index);
        p.facts.add_component(whole, self.index, part);
        Some(())
    }
}

/// Rotates a vector's lanes by `turn`, and back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Shuffle {
    at: Use,
    other: Filler,
    turn: u32,
}

impl Transform for Shuffle {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (at, operand) = p.any_subject(rng, |ty| p.op(ty) == Op::TypeVector)?;
        Some(Shuffle { at, other: p.any_filler(rng, operand.ty, operand.point), turn: rng.between(0, 3) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut at = p.subject(self.at)?;
        let count = p.lane_count(at.ty)?;

        let (other, turn) = (p.fill(self.other, at.ty, at.point), self.turn % count);
        let mut shuffle = |vectors: [Id; 2], first: u32, turn: u32| {
            let lanes = (0..count).map(|lane| (first + (lane + turn) % count).into());
            let operands: Operands = vectors.into_iter().map(Into::into).chain(lanes).collect();
            p.insert(&mut at.point, Op::VectorShuffle, at.ty, &operands)
        };
        let turned = shuffle([at.value, other], 0, turn);
        let restored = shuffle([other, turned], count, count - turn);
        p.replace_by_synonym(at, restored);
        Some(())
    }
}

/// Computes something that can be undone. An equation that undoes an earlier one makes a synonym.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddEquation {
    before: Name,
    opcode: u16,
    first: Name,
    /// The second operand, which unary operations ignore.
    second: Filler,
}

impl Transform for AddEquation {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (before, point) = p.any_point(rng)?;
        if let Some(value) = p.any_value(rng, point, |value| p.facts.equation(value).is_some()) {
            let (op, operands) = p.facts.equation(value)?;
            let (_, inverse) = INVERSES.into_iter().find(|pair| pair.0 == *op)?;
            let second = Filler::Value(p.name(*operands.last()?));
            return Some(AddEquation { before, opcode: inverse.0, first: p.name(value), second });
        }
        let (op, _) = rng.pick(&INVERSES)?;
        let first = p.any_value(rng, point, |value| suits(p, op, value))?;
        let second = p.any_filler(rng, p.ty(first), point);
        Some(AddEquation { before, opcode: op.0, first: p.name(first), second })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut point, op) = (p.before(self.before)?, Op(self.opcode));
        let first = p.value(self.first, point)?;
        require!(INVERSES.iter().any(|pair| pair.0 == op) && suits(p, op, first));

        let (ty, mut operands) = (p.ty(first), vec![first]);
        if matches!(op, Op::IAdd | Op::ISub | Op::BitwiseXor) {
            operands.push(p.fill_defined(self.second, ty, point));
        }
        let result = p.compute(&mut point, op, ty, &operands);
        p.facts.add_equation(result, op, operands);
        Some(())
    }
}

fn suits(p: &Program, op: Op, value: Id) -> bool {
    let lanes = if op == Op::LogicalNot { Op::TypeBool } else { Op::TypeInt };
    p.has_lanes_of(p.ty(value), lanes) && p.may_have_synonym(value)
}

/// Passes the value through a phi that gets it along every edge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThroughPhi {
    at: Use,
}

impl ThroughPhi {
    fn comes_from_above(p: &Program, value: Id, point: Point) -> bool {
        let above =
            p.cfg(point.function).dominators().parent(point.block).filter(|&above| above != point.block);
        above.is_some_and(|above| p.is_available(value, p.end_of(point.function, above)))
    }
}

impl Transform for ThroughPhi {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(ThroughPhi { at: p.any_use(rng, |at| Self::comes_from_above(p, at.value, at.point))?.0 })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let at = p.subject(self.at)?;
        require!(Self::comes_from_above(p, at.value, at.point));

        let sources = p.cfg(at.point.function).predecessors(at.point.block);
        let operands: Operands = sources.iter().flat_map(|&from| [at.value.into(), from.into()]).collect();
        let phi = p.create(Op::Phi, at.ty, &operands);
        p.edit(at.point.function).1[at.point.block].phis.push(phi);
        p.replace_by_synonym(at, phi);
        Some(())
    }
}

/// Stores the value in a new variable, and loads it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThroughMemory {
    at: Use,
    private: bool,
    /// Whether the value is stored as early in the block as it is available, rather than just before the load.
    early: bool,
}

impl Transform for ThroughMemory {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(ThroughMemory {
            at: p.any_subject(rng, |_| true)?.0,
            private: rng.one_in(3),
            early: rng.one_in(2),
        })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut at = p.subject(self.at)?;
        let first = if self.early { 0 } else { at.point.index };
        let mut points = (first..=at.point.index).map(|index| Point { index, ..at.point });
        let mut start = points.find(|&point| p.is_available(at.value, point))?;

        let variable = p.add_variable(at.point.function, at.ty, self.private);
        let loaded = p.load_from(&mut at.point, variable);
        p.store(&mut start, variable, at.value);
        p.replace_by_synonym(at, loaded);
        Some(())
    }
}

/// Takes `trips` times `stride` from an integer, and adds it back in a loop.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThroughLoop {
    at: Use,
    trips: i8,
    stride: i8,
}

impl Transform for ThroughLoop {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let at = p.any_subject(rng, |ty| p.op(ty) == Op::TypeInt)?.0;
        Some(ThroughLoop { at, trips: rng.between(1, 6) as i8, stride: rng.small() })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut at = p.subject(self.at)?;
        let distance = self.trips.checked_mul(self.stride)?;
        require!(self.trips > 0 && p.op(at.ty) == Op::TypeInt && p.may_split(at.point));

        let [zero, one, trips, stride, distance] =
            [0, 1, self.trips, self.stride, distance].map(|number| p.number(at.ty, number));
        let start = p.compute(&mut at.point, Op::ISub, at.ty, &[at.value, distance]);
        let (function, blocks) = (at.point.function, p.isolate(Region { start: at.point, end: at.point }));
        let mut body = p.end_of(function, blocks.first);
        let mut induce = |first: Id, step: Id| {
            let phi = p.create(Op::Phi, at.ty, &[]);
            let next = p.compute(&mut body, Op::IAdd, at.ty, &[phi, step]);
            p.rewrite(phi, Op::Phi, &[first.into(), blocks.head.into(), next.into(), blocks.first.into()]);
            p.edit(function).1[blocks.first].phis.push(phi);
            next
        };
        let (count, sum, bool_type) = (induce(zero, one), induce(start, stride), p.bool_type());
        let goes_on = p.compute(&mut body, Op::SLessThan, bool_type, &[count, trips]);
        branch_on(p.edit(function), blocks.first, goes_on, [blocks.first, blocks.tail], None);
        p.open_loop(function, blocks.first, blocks.tail, blocks.first);
        // Inside the loop, the sum is no synonym yet.
        let mut after = Point { function, block: blocks.tail, index: 0 };
        let total = p.compute(&mut after, Op::CopyObject, at.ty, &[sum]);
        p.replace_by_synonym(at, total);
        Some(())
    }
}
