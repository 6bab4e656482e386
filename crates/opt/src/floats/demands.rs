//! What the uses of a value demand of the way in which it is computed.
//!
//! Some instructions turn a small difference in an operand into a large one: a test for NaN, a comparison, a
//! `Floor`. Others promise their very bits: one that is `precise`, or a store to an invariant output. Their demands
//! flow backwards through operands and memory, so this is a backward slice.
//!
//! The slice covers one function, and ignores the order of loads and stores. What leaves the function gets every
//! demand that the module makes anywhere, so a rewrite in a callee may have to wait until that is inlined.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Op, StorageClass};
use spirel_ir::{Arena, Function, Id, IdMap, Module};
use spirel_rules::{FastMathFlags, Plan};

use super::demand::Demand;
use super::rules::FloatRules;
use super::widths::{computes_with_floats, float_widths};
use crate::analysis::call_graph::runs_function;
use crate::options::Options;

/// How far a pointer is followed towards its variable.
const MAX_STEPS: usize = 16;

/// The demands on the values of the function that is being swept. They are found when a rewrite first asks.
#[derive(Default)]
pub(crate) struct Demands {
    slice: RefCell<Slice>,
    /// The instructions that the sweep has taken out of their blocks, and has yet to put elsewhere.
    hoisted: Vec<Id>,
}

impl Demands {
    /// Discards the results, before a new sweep.
    pub fn invalidate(&mut self) {
        self.slice.get_mut().newest = None;
        self.hoisted.clear();
    }

    pub fn record_hoisted(&mut self, id: Id) {
        self.hoisted.push(id);
    }

    /// Whether the uses of `id` forbid a rewrite of it that needs these fast-math flags.
    fn forbid(
        &self,
        arena: &Arena,
        rules: &FloatRules,
        function: &Function,
        id: Id,
        needed: FastMathFlags,
    ) -> bool {
        rules.demanded.forbids(needed) && self.on(arena, rules, function, id).forbids(needed)
    }

    /// Whether `id`, in the function that is being swept, must keep every bit.
    pub fn is_as_written(&self, arena: &Arena, rules: &FloatRules, function: &Function, id: Id) -> bool {
        rules.strict || self.forbid(arena, rules, function, id, FastMathFlags::empty())
    }

    /// Whether a built-in rule may fire, given that the module grants what it needs.
    pub fn allows_built_in(
        &self,
        arena: &Arena,
        rules: &FloatRules,
        function: &Function,
        plan: &Plan<Id>,
    ) -> bool {
        let (root, needed) = (plan.replacements[0].0, plan.fast_math_flags);
        if needed.is_empty() && !rules.has_code_as_written() {
            return true;
        }
        let mut arithmetic =
            plan.matched.iter().copied().filter(|&id| computes_with_floats(arena, id)).peekable();
        if arithmetic.peek().is_none() {
            return true;
        }
        // Nothing says what is granted for a float that has no scalar semantics, such as a `bfloat16`.
        let is_obstacle = |id: Id| {
            rules.is_precise(arena, id) || !needed.is_empty() && float_widths(arena, id).next().is_none()
        };
        let is_withheld = rules.strict || !rules.fast_math && needed.intersects(FastMathFlags::LOSSY);
        !(is_withheld || arithmetic.any(is_obstacle) || self.forbid(arena, rules, function, root, needed))
    }

    /// Whether `--fast-math` lets `id` be reassociated. Without that option, uses demand more than they would with it,
    /// so only code that must keep every bit is ruled out.
    pub fn may_reassociate(&self, arena: &Arena, rules: &FloatRules, function: &Function, id: Id) -> bool {
        let needed = FastMathFlags::REASSOCIATE;
        let is_granted =
            |width| rules.fast_math_flags(arena, id, width).is_some_and(|flags| flags.contains(needed));
        let demanded = if rules.fast_math { needed } else { FastMathFlags::empty() };
        float_widths(arena, id).all(is_granted) && !self.forbid(arena, rules, function, id, demanded)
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

/// An abstract memory location.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Location {
    /// A variable, or what a parameter points to.
    Object(Id),
    /// Where the pointers of a class lead that cannot be followed to an object.
    Unknown(StorageClass),
    /// All memory of a storage class.
    Class(StorageClass),
}

#[derive(Default)]
struct Slice {
    values: IdMap<Demand>,
    /// The instructions that write to each location, and what is demanded of them so far.
    writes: FxHashMap<Location, (SmallVec<[Id; 4]>, Demand)>,
    pending: Vec<(Id, Demand)>,
    /// The last instruction that was made before the slice was found. Of later ones nothing is known.
    newest: Option<Id>,
}

impl Slice {
    fn find(&mut self, arena: &Arena, rules: &FloatRules, function: &Function, hoisted: &[Id]) {
        self.values.clear();
        self.writes = FxHashMap::default();
        // Unless the function is an entry point that calls nothing, other code may read what it writes.
        let (mut newest, mut is_open) = (Id::NONE, !rules.is_entry_point(function.id));
        let mut invariants = Vec::new();
        for id in function.insts().chain(hoisted.iter().copied()) {
            newest = newest.max(id);
            is_open |= runs_function(arena, id);
            self.add_root(arena, rules, id);
            if matches!(arena.effect(id), Effect::Writes | Effect::Opaque) {
                self.add_write(arena, id, |object| {
                    invariants.extend(rules.is_invariant(object).then_some(object))
                });
            }
        }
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
        if !demand.is_empty() {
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

    /// Propagates demands to a fixed point. They are monotone in a lattice of small height, so this takes linear time.
    fn propagate(&mut self, arena: &Arena) {
        while let Some((id, demand)) = self.pending.pop() {
            let known = self.values.get(id).unwrap_or_default();
            if known.contains(demand) || arena.is_constant(id) {
                continue;
            }
            self.values.insert(id, known | demand);
            for arg in arena.args(id).filter(|&arg| !arena.is_constant(arg)) {
                self.pending.push((arg, demand));
            }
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
            && !known.contains(demand)
        {
            *known |= demand;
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

/// The instructions and variables that `precise` results and invariant outputs are computed from.
pub(crate) fn as_written(module: &Module) -> FxHashSet<Id> {
    let has = |capability| module.capabilities().contains(&capability);
    let (arena, rules) = (&module.arena, FloatRules::of(module, has, &Options::default()));
    let (mut demands, mut found) = (Demands::default(), FxHashSet::default());
    for function in module.functions.iter().filter(|_| rules.has_code_as_written()) {
        demands.invalidate();
        let values = function.insts().flat_map(|id| arena.args(id).chain([id]));
        found
            .extend(values.filter(|&id| demands.forbid(arena, &rules, function, id, FastMathFlags::empty())));
    }
    found
}
