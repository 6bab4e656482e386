//! The values of constants, with specialisation constants at their defaults.

use rustc_hash::FxHashMap;
use spirel_core::binary::Inst;
use spirel_core::grammar::Op;
use spirel_core::scalar::{Operation, ScalarType, Shape, Value, evaluate};
use spirel_core::view::View;

/// Evaluates scalar and vector constants. What is undefined, or known only to a driver, has no value.
pub struct Constants<'a, 'b> {
    view: &'b View<'a, 'b>,
    /// The results of `OpSpecConstantOp`. Its operands precede it, so one pass computes them all.
    derived: FxHashMap<u32, Value>,
}

impl<'a, 'b> Constants<'a, 'b> {
    /// Evaluates the module's expressions.
    pub fn new(view: &'b View<'a, 'b>) -> Self {
        let mut constants = Constants { view, derived: FxHashMap::default() };
        for inst in view.binary.preamble().filter(|inst| inst.op() == Op::SpecConstantOp) {
            let value = constants.fold(inst);
            constants.derived.extend(inst.result().zip(value));
        }
        constants
    }

    /// The bits of the scalar `id`, zero-extended.
    pub fn bits(&self, id: u32) -> Option<u64> {
        let word = |words: &[u32], at: usize| u64::from(words.get(at).copied().unwrap_or(0));
        match self.view.definition(id)? {
            (Op::Constant | Op::SpecConstant, words) => {
                let width = self.view.binary.number_type(self.view.type_of(id)?)?.width();
                Some((word(words, 1) << 32 | word(words, 0)) & u64::MAX >> (64 - width.clamp(1, 64)))
            }
            (Op::ConstantNull | Op::ConstantFalse | Op::SpecConstantFalse, _) => Some(0),
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(1),
            _ => self.derived.get(&id).map(|value| value.lanes[0]),
        }
    }

    /// The scalar or vector `id`.
    pub fn value(&self, id: u32) -> Option<Value> {
        let shape = self.shape(self.view.type_of(id)?)?;
        match self.view.definition(id)? {
            (Op::SpecConstantOp, _) => self.derived.get(&id).copied(),
            (Op::ConstantComposite | Op::SpecConstantComposite, parts) => {
                from_lanes(shape, |lane| self.bits(*parts.get(lane)?))
            }
            (Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT, &[part]) => {
                from_lanes(shape, |_| self.bits(part))
            }
            _ => from_lanes(shape, |_| self.bits(id)),
        }
    }

    fn shape(&self, ty: u32) -> Option<Shape> {
        let (scalar, lanes) = match self.view.definition(ty)? {
            (Op::TypeVector, &[component, count @ 1..=16]) => (component, count as u8),
            _ => (ty, 1),
        };
        let scalar = match self.view.definition(scalar)? {
            (Op::TypeBool, _) => ScalarType::Bool,
            (Op::TypeInt, &[width @ (8 | 16 | 32 | 64), _]) => ScalarType::Int(width as u8),
            (Op::TypeFloat, &[width @ (16 | 32 | 64)]) => ScalarType::Float(width as u8),
            _ => return None,
        };
        Some(Shape::vector(scalar, lanes))
    }

    fn fold(&self, inst: Inst<'_>) -> Option<Value> {
        let shape = self.shape(inst.result_type()?)?;
        let (&op, operands) = inst.operands().split_first()?;
        match (Op(op as u16), operands) {
            (Op::CompositeExtract, [composite, indices @ ..]) => self.extract(shape, *composite, indices),
            (Op::CompositeInsert, &[part, vector, index]) => {
                let (part, vector) = (self.bits(part)?, self.value(vector)?);
                from_lanes(shape, |lane| Some(if lane == index as usize { part } else { vector.lanes[lane] }))
            }
            (Op::VectorShuffle, [first, second, picks @ ..]) => {
                let (first, second) = (self.value(*first)?, self.value(*second)?);
                from_lanes(shape, |lane| first.used().chain(second.used()).nth(*picks.get(lane)? as usize))
            }
            (op, _) => {
                let operands: Vec<Value> =
                    operands.iter().map(|&id| self.value(id)).collect::<Option<_>>()?;
                evaluate(Operation::Core(op), shape, &operands).ok()
            }
        }
    }

    fn extract(&self, shape: Shape, mut composite: u32, indices: &[u32]) -> Option<Value> {
        for &index in indices {
            composite = match self.view.definition(composite)? {
                (Op::ConstantComposite | Op::SpecConstantComposite, parts) => *parts.get(index as usize)?,
                (Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT, &[part]) => part,
                (Op::ConstantNull, _) => return from_lanes(shape, |_| Some(0)),
                _ => return from_lanes(shape, |_| self.derived.get(&composite)?.used().nth(index as usize)),
            };
        }
        self.value(composite)
    }
}

fn from_lanes(shape: Shape, lane: impl Fn(usize) -> Option<u64>) -> Option<Value> {
    let mut lanes = [0; Value::MAX_LANES];
    for (at, bits) in lanes.iter_mut().enumerate().take(shape.lanes()) {
        *bits = lane(at)?;
    }
    Some(Value::from_fn(shape, |at| lanes[at]))
}
