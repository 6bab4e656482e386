//! What the uses of a value demand of the way in which it is computed.
//!
//! Some instructions turn a small difference in an operand into a large one: a test for NaN, a comparison, a
//! `Floor`. Others promise their very bits: one that is `precise`, or a store to an invariant output. Their demands
//! flow backwards through operands and memory, so this is a backward slice.
//!
//! The slice covers one function, and ignores the order of loads and stores. What leaves the function gets every
//! demand that the module makes anywhere, so a rewrite in a callee may have to wait until that is inlined.

use std::cell::RefCell;
use std::ops::BitOr;

use rustc_hash::FxHashMap;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Glsl, Op, OpenCl, StorageClass};
use spirel_core::scalar::number::{decode_float, float_format, power_of_two};
use spirel_core::scalar::{Operation, ScalarType};
use spirel_ir::{Arena, Function, Id, IdMap};
use spirel_rules::FastMathFlags;

use super::{FloatRules, float_width};

/// How far a pointer is followed towards its variable.
const MAX_STEPS: usize = 16;

/// The freedoms that may not be taken with a value, and whether it may be rewritten at all.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Demand(u8);

impl Demand {
    pub const NONE: Demand = Demand(0);
    /// No bit may change on any device.
    pub const AS_WRITTEN: Demand = Demand(u8::MAX);
    /// Only the result of IEEE 754 will do.
    const IEEE: Demand = Demand(FastMathFlags::ALL.0);
    /// The same, but for the sign of a zero.
    const SAME_NUMBER: Demand = Demand(FastMathFlags::ALL.0 & !FastMathFlags::NO_SIGNED_ZERO.0);
    /// A finite number must stay the same.
    const SAME_ROUNDING: Demand = Demand(FastMathFlags::ROUNDING.0);

    /// Whether it forbids a rewrite that needs these freedoms.
    pub fn forbids(self, needed: FastMathFlags) -> bool {
        self == Demand::AS_WRITTEN || self.0 & needed.0 != 0
    }

    /// What `id` demands of its operands by what it computes. With `fast_math`, only a test for NaN or infinity counts.
    #[inline]
    pub(super) fn of_operands(arena: &Arena, id: Id, fast_math: bool) -> Demand {
        let unless_fast = |demand| if fast_math { Demand::NONE } else { demand };
        match arena.op(id) {
            Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::Ordered | Op::Unordered => Demand::IEEE,
            op if (Op::FOrdEqual..=Op::FUnordGreaterThanEqual).contains(&op) || op == Op::LessOrGreater => {
                // Until equal values are merged, any two may turn out to be the `x` of `x != x`.
                let may_be_reflexive =
                    op <= Op::FUnordNotEqual && !arena.args(id).any(|arg| arena.is_constant(arg));
                match may_be_reflexive || arena.args(id).any(|arg| is_huge(arena, arg)) {
                    true => Demand::IEEE,
                    false => unless_fast(Demand::SAME_NUMBER),
                }
            }
            Op::Bitcast if float_width(arena, arena.arg(id, 0)).is_some() => unless_fast(Demand::IEEE),
            Op::SignBitSet => unless_fast(Demand::IEEE),
            Op::ExtInst if reads_sign_of_zero(arena.operation(id).0) => unless_fast(Demand::IEEE),
            Op::ConvertFToS | Op::ConvertFToU | Op::FMod | Op::FRem => unless_fast(Demand::SAME_ROUNDING),
            Op::ExtInst if has_jumps(arena.operation(id).0) => unless_fast(Demand::SAME_ROUNDING),
            _ => Demand::NONE,
        }
    }

    /// What a comparison with the constant `id` would demand, which may reach it through a variable.
    pub(super) fn of_bound(arena: &Arena, id: Id) -> Demand {
        if is_huge(arena, id) { Demand::IEEE } else { Demand::NONE }
    }
}

impl BitOr for Demand {
    type Output = Demand;

    fn bitor(self, other: Demand) -> Demand {
        Demand(self.0 | other.0)
    }
}

fn reads_sign_of_zero(operation: Operation) -> bool {
    matches!(
        operation,
        Operation::Glsl(Glsl::Atan2) | Operation::OpenCl(OpenCl::atan2 | OpenCl::atan2pi | OpenCl::copysign)
    )
}

fn has_jumps(operation: Operation) -> bool {
    use Operation::{Glsl as G, OpenCl as Cl};
    matches!(
        operation,
        G(Glsl::Round | Glsl::RoundEven | Glsl::Trunc | Glsl::Floor | Glsl::Ceil | Glsl::Fract)
            | G(Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct | Glsl::Step | Glsl::FSign)
            | Cl(OpenCl::round | OpenCl::rint | OpenCl::trunc | OpenCl::floor | OpenCl::ceil | OpenCl::fract)
            | Cl(OpenCl::modf
                | OpenCl::frexp
                | OpenCl::step
                | OpenCl::sign
                | OpenCl::fmod
                | OpenCl::remainder)
    )
}

/// Whether `id` is a constant that only an overflow exceeds, or an infinity that is yet to be folded.
fn is_huge(arena: &Arena, id: Id) -> bool {
    match arena.op(id) {
        Op::Bitcast | Op::FDiv => arena.args(id).all(|arg| arena.is_constant(arg)),
        Op::Constant | Op::ConstantComposite => match arena.shape(arena.ty(id)).map(|shape| shape.scalar) {
            Some(ScalarType::Float(width)) => {
                let is_huge = |bits| decode_float(bits, width).abs() >= power_of_two(float_format(width).0);
                arena.constant_value(id).is_some_and(|value| value.used().any(is_huge))
            }
            _ => false,
        },
        _ => false,
    }
}

/// The demands on the values of the function that is being swept. They are found when a rewrite first asks.
#[derive(Default)]
pub(crate) struct Demands {
    slice: RefCell<Slice>,
    /// The instructions that the sweep has taken out of their blocks, and has yet to put elsewhere.
    hoisted: Vec<Id>,
}

impl Demands {
    /// Starts on a function anew.
    pub fn forget(&mut self) {
        self.slice.get_mut().newest = None;
        self.hoisted.clear();
    }

    pub fn record_hoisted(&mut self, id: Id) {
        self.hoisted.push(id);
    }

    /// Whether the uses of `id` forbid a rewrite of it that needs these freedoms.
    pub fn forbid(
        &self,
        arena: &Arena,
        rules: &FloatRules,
        function: &Function,
        id: Id,
        needed: FastMathFlags,
    ) -> bool {
        rules.demanded.forbids(needed) && self.on(arena, rules, function, id).forbids(needed)
    }

    fn on(&self, arena: &Arena, rules: &FloatRules, function: &Function, id: Id) -> Demand {
        let slice = &mut *self.slice.borrow_mut();
        if slice.newest.is_none() {
            slice.find(arena, rules, function, &self.hoisted);
        }
        match slice.values.get(id) {
            None if Some(id) > slice.newest => rules.demanded,
            found => found.unwrap_or_default(),
        }
    }
}

/// Some memory, as far as the slice tells one piece from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    /// A variable, or what a parameter points to.
    Object(Id),
    /// Where the pointers of a class lead that cannot be followed to an object.
    Unknown(StorageClass),
    /// All of a class.
    Class(StorageClass),
}

#[derive(Default)]
struct Slice {
    values: IdMap<Demand>,
    /// The instructions that write to each location, and what is demanded of them so far.
    writes: FxHashMap<Location, (Vec<Id>, Demand)>,
    pending: Vec<(Id, Demand)>,
    /// The last instruction that was made before the slice was found. Of later ones nothing is known.
    newest: Option<Id>,
}

impl Slice {
    fn find(&mut self, arena: &Arena, rules: &FloatRules, function: &Function, hoisted: &[Id]) {
        self.values.clear();
        self.writes = FxHashMap::default();
        // Unless it is an entry point that calls nothing, other code may read what it writes.
        let (mut newest, mut is_open) = (Id::NONE, !rules.is_entry_point(function.id));
        let mut invariants = Vec::new();
        function.insts().chain(hoisted.iter().copied()).for_each(|id| {
            newest = newest.max(id);
            is_open |= arena.op(id) == Op::FunctionCall;
            self.add_root(arena, rules, id);
            if matches!(arena.effect(id), Effect::Writes | Effect::Opaque) {
                self.add_write(arena, id, |object| {
                    invariants.extend(rules.is_invariant(object).then_some(object))
                });
            }
        });
        self.newest = Some(newest);
        self.pending.extend(invariants.into_iter().map(|output| (output, Demand::AS_WRITTEN)));
        if rules.has_invariants() {
            self.demand_writes(Location::Unknown(StorageClass::Output), Demand::AS_WRITTEN);
        }
        let is_shared = |location: &Location| match *location {
            Location::Object(object) => {
                arena.op(object) == Op::FunctionParameter
                    || arena.storage_class(object) != Some(StorageClass::Function)
            }
            Location::Unknown(_) => true,
            Location::Class(_) => false,
        };
        for (_, (writes, _)) in self.writes.iter().filter(|(location, _)| is_open && is_shared(location)) {
            self.pending.extend(writes.iter().map(|&write| (write, rules.demanded)));
        }
        self.propagate(arena);
    }

    #[inline]
    fn add_root(&mut self, arena: &Arena, rules: &FloatRules, id: Id) {
        let demand = match arena.op(id) {
            _ if rules.is_precise(arena, id) => return self.pending.push((id, Demand::AS_WRITTEN)),
            Op::FunctionCall | Op::ReturnValue => rules.demanded,
            // Any branch may choose what an invariant output gets.
            Op::BranchConditional | Op::Switch if rules.has_invariants() => Demand::AS_WRITTEN,
            _ => Demand::of_operands(arena, id, rules.fast_math),
        };
        if demand != Demand::NONE {
            self.pending.extend(arena.args(id).map(|arg| (arg, demand)));
        }
    }

    fn add_write(&mut self, arena: &Arena, id: Id, mut on_object: impl FnMut(Id)) {
        for (class, object) in arena.args(id).filter_map(|arg| target(arena, arg)) {
            object.into_iter().for_each(&mut on_object);
            for location in
                [object.map_or(Location::Unknown(class), Location::Object), Location::Class(class)]
            {
                self.writes.entry(location).or_default().0.push(id);
            }
        }
    }

    /// A demand on a value only grows, and has few steps, so this takes linear time.
    fn propagate(&mut self, arena: &Arena) {
        while let Some((id, demand)) = self.pending.pop() {
            let known = self.values.get(id).unwrap_or_default();
            if known | demand == known || arena.is_constant(id) {
                continue;
            }
            self.values.insert(id, known | demand);
            self.pending.extend(arena.args(id).map(|arg| (arg, demand)));
            match target(arena, id) {
                Some((class, Some(object))) if object == id => {
                    self.demand_writes(Location::Object(object), demand);
                    self.demand_writes(Location::Unknown(class), demand);
                }
                Some((class, None)) => self.demand_writes(Location::Class(class), demand),
                _ => {}
            }
        }
    }

    fn demand_writes(&mut self, location: Location, demand: Demand) {
        if let Some((writes, known)) = self.writes.get_mut(&location)
            && *known | demand != *known
        {
            *known = *known | demand;
            self.pending.extend(writes.iter().map(|&write| (write, demand)));
        }
    }
}

/// The class of the memory that a pointer or an image stands for, and the object that it is part of if that is known.
#[inline]
fn target(arena: &Arena, mut value: Id) -> Option<(StorageClass, Option<Id>)> {
    if arena.op(arena.ty(value)) == Op::TypeImage {
        if arena.op(value) != Op::Load {
            return Some((StorageClass::UniformConstant, None));
        }
        value = arena.arg(value, 0);
    }
    let class = arena.storage_class(value)?;
    for _ in 0..MAX_STEPS {
        value = match arena.op(value) {
            Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter => {
                return Some((arena.storage_class(value).unwrap_or(class), Some(value)));
            }
            Op::Phi | Op::Select | Op::Load | Op::FunctionCall => break,
            _ => match arena.args(value).find(|&arg| arena.storage_class(arg).is_some()) {
                Some(base) => base,
                None => break,
            },
        };
    }
    Some((class, None))
}
