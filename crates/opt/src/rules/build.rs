//! Builds the replacement of a matched rule, if the module's capabilities and version allow it.
//!
//! Rules say nothing of signedness, decorations or the target, so those are decided here. New instructions are not put
//! in any block, so a failure half way leaves the function unchanged.

use smallvec::SmallVec;
use spirel_core::Version;
use spirel_core::grammar::{Capability, Decoration, ExtSet, Glsl, Op};
use spirel_core::scalar::number::{decode_float, smallest_normal};
use spirel_core::scalar::{Operation, ScalarType, Shape, Value};
use spirel_ir::{Arena, Id, Operand, Operands};
use spirel_needs::Feature;
use spirel_rules::{Input, NewType, Opcode, Plan, PlanStep};

use crate::context::Context;
use crate::floats::{LARGEST_HALF, float_widths};
use crate::info::ModuleInfo;

pub(crate) type NewInsts = SmallVec<[Id; 4]>;

pub(super) struct Built {
    /// The new instructions, each after those that it uses.
    pub insts: NewInsts,
    /// What replaces each root, with the root's very type.
    pub results: SmallVec<[Id; 1]>,
}

struct Builder<'a> {
    arena: &'a mut Arena,
    info: &'a ModuleInfo,
    plan: &'a Plan<Id>,
    /// The result of each step of the plan.
    made: SmallVec<[Id; 4]>,
    insts: NewInsts,
    /// Whether every matched instruction may be computed at low precision, so that the new ones may too.
    is_relaxed: bool,
}

pub(super) fn build(cx: &mut Context<'_>, plan: &Plan<Id>) -> Option<Built> {
    let arena = &mut *cx.arena;
    let is_relaxed = plan
        .matched
        .iter()
        .all(|&id| arena.is_constant(id) || arena.has_decoration(id, Decoration::RelaxedPrecision));
    if !agree_on_fast_math(arena, &plan.matched) {
        return None;
    }
    let mut builder =
        Builder { arena, info: cx.info, plan, made: SmallVec::new(), insts: NewInsts::new(), is_relaxed };
    for step in &plan.steps {
        let id = match step {
            PlanStep::Constant(ty, value) => builder.constant(*ty, value)?,
            PlanStep::Inst(ty, opcode, inputs) => builder.instruction(*ty, *opcode, inputs)?,
        };
        builder.made.push(id);
    }
    let mut results = SmallVec::<[Id; 1]>::new();
    for &(root, input) in &plan.replacements {
        results.push(builder.result(root, input)?);
    }

    let (arena, roots) = (&*builder.arena, plan.replacements.iter().map(|replacement| replacement.0));
    let is_same = |(root, &result): (Id, &Id)| {
        root == result
            || builder.insts.contains(&result)
                && arena.op(root) == arena.op(result)
                && arena.operands(root) == arena.operands(result)
    };
    let uses_itself = |(root, &result): (Id, &Id)| {
        root != result && builder.insts.iter().any(|&id| arena.args(id).any(|arg| arg == root))
    };
    let is_useless = roots.clone().zip(&results).all(is_same) || roots.zip(&results).any(uses_itself);
    (!is_useless).then_some(Built { insts: builder.insts, results })
}

/// Whether the matched instructions have one `FPFastMathMode`. The new instructions all get the same, and in a shader,
/// no mode may allow more than a mode does.
fn agree_on_fast_math(arena: &Arena, matched: &[Id]) -> bool {
    let mode = |&id: &Id| {
        arena.decoration(id, Decoration::FPFastMathMode).map(|annotation| arena.operands(annotation))
    };
    let Some(first) = matched.iter().find_map(mode) else { return true };
    matched.iter().filter(|&&id| is_float_arithmetic(arena, id)).all(|id| mode(id) == Some(first))
}

fn is_float_arithmetic(arena: &Arena, id: Id) -> bool {
    !arena.is_constant(id)
        && !spirel_rules::is_move(arena.operation(id).0)
        && float_widths(arena, id).next().is_some()
}

/// The operands whose lanes must have the very type of the result's, where others may differ in signedness.
fn exact_operands(op: Op) -> std::ops::Range<usize> {
    match op {
        Op::BitReverse | Op::BitFieldUExtract | Op::BitFieldSExtract | Op::VectorExtractDynamic => 0..1,
        Op::UDiv | Op::UMod | Op::BitFieldInsert | Op::VectorInsertDynamic => 0..2,
        Op::Select => 1..3,
        _ if spirel_rules::is_move(Operation::Core(op)) => 0..usize::MAX,
        _ => 0..0,
    }
}

impl Builder<'_> {
    fn constant(&mut self, ty: NewType<Id>, value: &Value) -> Option<Id> {
        // Two constants that half precision holds may have a product that it does not.
        let is_beyond_half = |bits| match value.shape.scalar {
            ScalarType::Float(width) => {
                let size = decode_float(bits, width).abs();
                size != 0.0 && !(smallest_normal(16)..=LARGEST_HALF).contains(&size)
            }
            _ => false,
        };
        if self.is_relaxed && value.used().any(is_beyond_half) {
            return None;
        }
        let ty = self.ty(ty)?;
        self.info.is_plain(self.arena, ty).then(|| self.arena.constant(ty, value))
    }

    fn instruction(&mut self, ty: NewType<Id>, opcode: Opcode, inputs: &[Input<Id>]) -> Option<Id> {
        let mut operands = Operands::new();
        inputs.iter().for_each(|&input| operands.push(self.operand(input)));
        let mut ty = self.ty(ty)?;
        if matches!(self.arena.shape(ty), Some(Shape { scalar: ScalarType::Int(_), .. })) {
            ty = self.unify_signedness(opcode.op(), ty, &mut operands)?;
        }
        if !self.is_allowed(opcode, ty, &operands) {
            return None;
        }
        if let Some((set, number)) = opcode.set() {
            operands.insert_many(0, [self.arena.import_of(set).into(), number.into()]);
        }
        Some(self.create(opcode.op(), ty, &operands))
    }

    fn create(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let root = self.plan.replacements[0].0;
        let id = self.arena.create_at(root, op, ty, operands);
        if self.is_relaxed && self.arena.shape(ty).is_some_and(|shape| shape.scalar.width() == 32) {
            self.arena.inherit(root, id, &[Decoration::RelaxedPrecision]);
        }
        let is_decorated = self.plan.matched.iter().any(|&matched| self.arena.is_annotated(matched));
        if is_decorated && is_float_arithmetic(self.arena, id) {
            for &matched in &self.plan.matched {
                self.arena.inherit(matched, id, &[Decoration::NoContraction, Decoration::FPFastMathMode]);
            }
        }
        self.insts.push(id);
        id
    }

    fn operand(&self, input: Input<Id>) -> Operand {
        match input {
            Input::Old(spirel_rules::Operand::Id(id)) => id.into(),
            Input::Old(spirel_rules::Operand::Word(word)) => word.into(),
            Input::New(step) => self.made[step].into(),
        }
    }

    /// Casts a result of the other signedness, unless that would make the code longer than it was.
    fn result(&mut self, root: Id, input: Input<Id>) -> Option<Id> {
        let (mut value, ty) = (self.operand(input).id()?, self.arena.ty(root));
        if self.arena.ty(value) != ty {
            value = match self.arena.constant_value(value) {
                Some(constant) => self.arena.constant(ty, &constant),
                None if self.insts.len() < self.plan.matched.len() => {
                    self.create(Op::Bitcast, ty, &[value.into()])
                }
                None => return None,
            };
        }
        if self.insts.contains(&value) {
            self.arena.inherit(root, value, &[Decoration::NonUniform]);
        }
        Some(value)
    }

    /// Returns the type that an instruction must have, and makes its constant operands agree with that.
    fn unify_signedness(&mut self, op: Op, ty: Id, operands: &mut [Operand]) -> Option<Id> {
        let arena = &*self.arena;
        let is_unsigned = matches!(op, Op::UDiv | Op::UMod | Op::UConvert | Op::ConvertFToU);
        if exact_operands(op).is_empty() && !is_unsigned {
            return Some(ty);
        }
        let is_exact = |&(position, id): &(usize, Id)| {
            exact_operands(op).contains(&position) && arena.shape(arena.ty(id)).is_some()
        };
        let exact: SmallVec<[(usize, Id); 4]> = operands
            .iter()
            .enumerate()
            .filter_map(|(position, operand)| Some((position, operand.id()?)))
            .filter(is_exact)
            .collect();
        let fixed = exact.iter().find(|&&(_, id)| !arena.is_constant(id));
        let mut lane = arena.lane_type(fixed.map_or(ty, |&(_, id)| arena.ty(id)));
        if is_unsigned {
            lane = self.arena.scalar_type(self.arena.shape(ty)?.scalar);
        }
        for (position, id) in exact {
            if self.arena.lane_type(self.arena.ty(id)) != lane {
                let value = self.arena.constant_value(id)?;
                let ty = self.arena.shaped_type(lane, value.shape);
                operands[position] = self.arena.constant(ty, &value).into();
            }
        }
        Some(self.arena.shaped_type(lane, self.arena.shape(ty)?))
    }

    fn ty(&mut self, ty: NewType<Id>) -> Option<Id> {
        let (shape, like) = match ty {
            NewType::Of(id) => return Some(self.arena.ty(id)),
            NewType::Shaped(shape, like) => (shape, like),
        };
        let of_lane = match shape.scalar {
            ScalarType::Int(8) => Some(Capability::Int8),
            ScalarType::Int(16) => Some(Capability::Int16),
            ScalarType::Int(64) => Some(Capability::Int64),
            ScalarType::Float(16) => Some(Capability::Float16),
            ScalarType::Float(64) => Some(Capability::Float64),
            _ => None,
        };
        let mut needed = of_lane.into_iter().chain((shape.rows > 4).then_some(Capability::Vector16));
        if shape.columns > 1 || !needed.all(|capability| self.info.has(capability)) {
            return None;
        }
        let lane = match like {
            Some(like) => self.arena.lane_type(self.arena.ty(like)),
            None => self.arena.scalar_type(shape.scalar),
        };
        Some(self.arena.shaped_type(lane, shape))
    }

    fn is_allowed(&self, opcode: Opcode, ty: Id, operands: &[Operand]) -> bool {
        let (arena, info) = (&*self.arena, self.info);
        let is_enabled = match opcode.set() {
            None => info.declared.enables(Feature::Opcode(opcode.op())),
            Some((set, number)) => {
                let is_at_hand = match set {
                    ExtSet::Glsl => info.has(Capability::Shader),
                    ExtSet::OpenCl => info.has(Capability::Kernel) && !info.has(Capability::Shader),
                    _ => arena.has_import(set),
                };
                is_at_hand && info.declared.enables(Feature::Extended(set, number))
            }
        };
        let first = operands.first().and_then(|operand| operand.id()).map_or(Id::NONE, |id| arena.ty(id));
        let width = || arena.shape(first).map_or(32, |shape| shape.scalar.width());
        let suits_types = match opcode.operation() {
            Operation::Core(Op::Select) => {
                info.declared.version >= Version::V1_4
                    || arena.shape(ty).map(|shape| shape.lanes())
                        == arena.shape(first).map(|shape| shape.lanes())
            }
            Operation::Core(Op::Dot | Op::VectorTimesScalar | Op::Any | Op::All) => {
                arena.lane_count(first).is_some()
            }
            Operation::Core(Op::UConvert | Op::SConvert | Op::FConvert) => {
                arena.shape(ty).is_some_and(|shape| shape.scalar.width() != width())
            }
            Operation::Core(
                Op::BitCount
                | Op::BitReverse
                | Op::BitFieldInsert
                | Op::BitFieldUExtract
                | Op::BitFieldSExtract,
            ) => width() == 32 || !info.has(Capability::Shader),
            Operation::Glsl(Glsl::FindILsb | Glsl::FindUMsb | Glsl::FindSMsb) => width() == 32,
            Operation::Glsl(Glsl(number)) if (Glsl::Radians.0..=Glsl::Log2.0).contains(&number) => {
                width() <= 32
            }
            _ => true,
        };
        // A type that is only for storage allows no arithmetic.
        let is_usable = |ty: Id| info.is_plain(arena, ty) || arena.shape(ty).is_none();
        is_enabled && suits_types && is_usable(ty) && is_usable(first)
    }
}
