//! Questions about ids that the analyses share. The module may be invalid, so any answer may be absent.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use spirel_core::binary::{Binary, Inst, NumberType};
use spirel_core::calls::{CallGraph, Caller};
use spirel_core::grammar::{BuiltIn, Class, Decoration, ExecutionModel, Kind, Op, StorageClass};

/// A pointer type. An untyped one has no pointee.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub class: StorageClass,
    pub pointee: Option<u32>,
}

/// An `OpEntryPoint`.
#[derive(Clone, Copy)]
pub(crate) struct EntryPoint<'a> {
    pub inst: Inst<'a>,
    pub model: ExecutionModel,
    pub function: u32,
    pub interface: &'a [u32],
}

impl<'a> EntryPoint<'a> {
    pub fn read(inst: Inst<'a>) -> Option<EntryPoint<'a>> {
        let ((Op::EntryPoint, [model, function, rest @ ..])
        | (Op::ConditionalEntryPointINTEL, [_, model, function, rest @ ..])) = (inst.op(), inst.operands())
        else {
            return None;
        };
        let interface = &rest[spirel_core::binary::string_len(rest)?..];
        Some(EntryPoint { inst, model: ExecutionModel(*model), function: *function, interface })
    }
}

/// One decoration of an id or of a member. The fields are in the order by which they are sorted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Annotation {
    pub target: u32,
    pub member: Option<u32>,
    pub decoration: Decoration,
    /// Its first operand, or 0.
    pub value: u32,
}

impl Annotation {
    pub fn built_in(&self) -> Option<BuiltIn> {
        (self.decoration == Decoration::BuiltIn).then_some(BuiltIn(self.value))
    }
}

/// What some functions and their callees hold.
#[derive(Default)]
pub(crate) struct Reach<'a> {
    pub insts: Vec<Inst<'a>>,
    /// The global variables that they name.
    pub variables: BTreeSet<u32>,
}

/// The global variables that each function and its callees name.
pub(crate) struct Usage {
    /// The position of each function in the graph.
    positions: BTreeMap<u32, u32>,
    graph: CallGraph,
}

impl Usage {
    /// Their ids, in order.
    pub fn of(&self, function: u32) -> Vec<u32> {
        self.positions.get(&function).map(|&position| self.graph.items(position)).unwrap_or_default()
    }
}

/// A module with its entry points and decorations at hand.
pub(crate) struct View<'a, 'b> {
    pub binary: &'b Binary<'a>,
    pub entry_points: Vec<EntryPoint<'a>>,
    annotations: Vec<Annotation>,
    listed: OnceCell<BTreeSet<(ExecutionModel, Option<u32>)>>,
}

impl<'a, 'b> View<'a, 'b> {
    pub fn new(binary: &'b Binary<'a>) -> Self {
        let mut view =
            View { binary, entry_points: Vec::new(), annotations: Vec::new(), listed: OnceCell::new() };
        let mut grouped = Vec::new();
        for inst in binary.insts().take_while(|inst| inst.op() != Op::Function) {
            let mut add = |target: u32, member, rest: &[u32]| {
                let value = rest.get(1).copied().unwrap_or(0);
                view.annotations.extend(rest.first().map(|&word| Annotation {
                    target,
                    member,
                    decoration: Decoration(word),
                    value,
                }));
            };
            match (inst.op(), inst.operands()) {
                (Op::Decorate | Op::DecorateId, [target, rest @ ..]) => add(*target, None, rest),
                (Op::MemberDecorate, [target, member, rest @ ..]) => add(*target, Some(*member), rest),
                (Op::GroupDecorate, [group, targets @ ..]) => {
                    grouped.extend(targets.iter().map(|&target| (*group, target, None)));
                }
                (Op::GroupMemberDecorate, [group, pairs @ ..]) => {
                    let pairs = pairs.as_chunks().0.iter();
                    grouped.extend(pairs.map(|&[target, member]| (*group, target, Some(member))));
                }
                _ => view.entry_points.extend(EntryPoint::read(inst)),
            }
        }
        view.annotations.sort_unstable();
        view.annotations.dedup();
        let mut applied = Vec::new();
        for (group, target, member) in grouped {
            applied.extend(view.annotations(group).iter().map(|&annotation| Annotation {
                target,
                member,
                ..annotation
            }));
        }
        view.annotations.append(&mut applied);
        view.annotations.sort();
        view
    }

    /// The decorations of `id` and of its members.
    pub fn annotations(&self, id: u32) -> &[Annotation] {
        let rest = &self.annotations[self.annotations.partition_point(|annotation| annotation.target < id)..];
        &rest[..rest.partition_point(|annotation| annotation.target == id)]
    }

    pub fn is_decorated(&self, id: u32, decoration: Decoration) -> bool {
        self.annotations(id)
            .iter()
            .any(|annotation| annotation.member.is_none() && annotation.decoration == decoration)
    }

    /// The opcode and operands that define `id`.
    pub fn definition(&self, id: u32) -> Option<(Op, &'a [u32])> {
        self.binary.definition(id).map(|inst| (inst.op(), inst.operands()))
    }

    pub fn type_of(&self, value: u32) -> Option<u32> {
        self.binary.definition(value)?.result_type()
    }

    pub fn pointer(&self, ty: u32) -> Option<Pointer> {
        match self.definition(ty)? {
            (Op::TypePointer | Op::TypeUntypedPointerKHR, [class, pointee @ ..]) => {
                Some(Pointer { class: StorageClass(*class), pointee: pointee.first().copied() })
            }
            _ => None,
        }
    }

    pub fn pointer_of(&self, value: u32) -> Option<Pointer> {
        self.pointer(self.type_of(value)?)
    }

    /// The storage class and the type of the contents, if `inst` is a variable.
    pub fn variable(&self, inst: Inst<'_>) -> Option<Pointer> {
        match (inst.op(), inst.operands()) {
            (Op::Variable, _) => self.pointer(inst.result_type()?),
            (Op::UntypedVariableKHR, [class, rest @ ..]) => {
                Some(Pointer { class: StorageClass(*class), pointee: rest.first().copied() })
            }
            _ => None,
        }
    }

    /// The type of the elements, if `ty` is an array.
    pub fn element(&self, ty: u32) -> Option<u32> {
        let (Op::TypeArray | Op::TypeRuntimeArray, &[element, ..]) = self.definition(ty)? else {
            return None;
        };
        // An invalid module may hold a circle.
        (self.binary.definition_index(element) < self.binary.definition_index(ty)).then_some(element)
    }

    pub fn without_arrays(&self, mut ty: u32) -> u32 {
        while let Some(element) = self.element(ty) {
            ty = element;
        }
        ty
    }

    pub fn is_vector(&self, ty: u32) -> bool {
        matches!(self.definition(ty), Some((Op::TypeVector | Op::TypeVectorIdEXT, _)))
    }

    /// A number type, or that of a vector's components.
    pub fn component(&self, ty: u32) -> Option<NumberType> {
        match self.definition(ty)? {
            (Op::TypeVector | Op::TypeVectorIdEXT, &[component, ..]) => self.binary.number_type(component),
            _ => self.binary.number_type(ty),
        }
    }

    /// The low word of a constant that cannot be specialised.
    pub fn constant(&self, id: u32) -> Option<u32> {
        match self.definition(id)? {
            (Op::Constant, &[value, ..]) => Some(value),
            (Op::ConstantNull, _) => Some(0),
            _ => None,
        }
    }

    /// Whether `id` is a constant, if only after specialisation.
    pub fn is_constant(&self, id: u32) -> bool {
        self.definition(id).is_some_and(|(op, _)| op.class() == Some(Class::ConstantCreation))
    }

    /// The instructions of a function.
    fn body(&self, function: u32) -> impl Iterator<Item = Inst<'a>> {
        let start = self.binary.definition_index(function).unwrap_or(u32::MAX);
        let insts = (start..self.binary.insts().len() as u32).map(|index| self.binary.inst(index));
        let is_inside = move |inst: &Inst<'_>| {
            inst.op() != Op::FunctionEnd && (inst.op() == Op::Function) == (inst.index == start)
        };
        insts.take_while(is_inside)
    }

    /// The ids of the functions that a function names, and of the global variables whose class is `wanted`.
    fn names(&self, function: u32, wanted: impl Fn(StorageClass) -> bool) -> Caller {
        let mut names = Caller::default();
        for inst in self.body(function) {
            // The analysis of the module's needs reports any fault.
            _ = self.binary.walk(inst, |operand| {
                let id = operand.words[0];
                let Some(named) = self.binary.definition(id).filter(|_| operand.kind == Kind::IdRef) else {
                    return;
                };
                match self.variable(named) {
                    Some(Pointer { class, .. }) if class != StorageClass::Function && wanted(class) => {
                        names.items.push(id)
                    }
                    None if named.op() == Op::Function && id != function => names.callees.push(id),
                    _ => {}
                }
            });
        }
        names
    }

    pub fn reach(&self, functions: impl Iterator<Item = u32>) -> Reach<'a> {
        let (mut reach, mut reached) = (Reach::default(), BTreeSet::new());
        let mut pending: Vec<u32> = functions.filter(|&function| reached.insert(function)).collect();
        pending.reverse();
        while let Some(function) = pending.pop() {
            let Caller { callees, items } = self.names(function, |_| true);
            reach.insts.extend(self.body(function));
            reach.variables.extend(items);
            pending.extend(callees.into_iter().filter(|&callee| reached.insert(callee)));
        }
        reach
    }

    /// For asking about each entry point in turn. Only variables whose class is `wanted` count.
    pub fn usage(&self, wanted: impl Fn(StorageClass) -> bool) -> Usage {
        let functions = self.binary.insts().filter(|inst| inst.op() == Op::Function).filter_map(Inst::result);
        let functions: BTreeSet<u32> = functions.collect();
        let positions: BTreeMap<u32, u32> = functions.into_iter().zip(0..).collect();
        let callers = positions.keys().map(|&function| {
            let Caller { callees, items } = self.names(function, &wanted);
            Caller { callees: callees.iter().map(|callee| positions[callee]).collect(), items }
        });
        Usage { graph: CallGraph::new(callers, self.entry_points.len()), positions }
    }

    /// Whether an entry point of `model` lists `variable`, or with `None` whether there is such an entry point.
    pub fn is_listed(&self, model: ExecutionModel, variable: Option<u32>) -> bool {
        let listed = self.listed.get_or_init(|| {
            let each = self.entry_points.iter().flat_map(|entry| {
                entry
                    .interface
                    .iter()
                    .copied()
                    .map(Some)
                    .chain([None])
                    .map(|variable| (entry.model, variable))
            });
            each.collect()
        });
        listed.contains(&(model, variable))
    }

    /// The type that an atomic instruction works on, and the storage class in which it does.
    pub fn atomic(&self, inst: Inst<'_>) -> Option<(u32, StorageClass)> {
        let ty = match (inst.op(), inst.operands()) {
            (Op::AtomicStore, &[_pointer, _scope, _semantics, value]) => self.type_of(value),
            _ if inst.op().class() == Some(Class::Atomic) => inst.result_type(),
            _ => None,
        };
        Some((ty?, self.pointer_of(*inst.operands().first()?)?.class))
    }
}
