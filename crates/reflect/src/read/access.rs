//! Which global variables each entry point statically uses, and whether it reads or writes them.
//!
//! It is a backward, flow-insensitive data-flow analysis. One pass over the code links each pointer or handle to those
//! that it is derived from, through access chains, phis and parameters. The reads and writes then flow back along the
//! links, to the instructions that name a variable. The call graph sums those for an entry point.
//!
//! A pointer or handle that escapes, into memory or an instruction with no known meaning, counts as read and written.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::calls::{CallGraph, Caller};
use spirel_core::effects::Effect;
use spirel_core::grammar::{Class, Kind, Op, StorageClass};
use spirel_core::view::{NO_MEMBER, View};

use crate::model::Access;

/// SPIR-V's limit. An argument past it escapes.
const MAX_PARAMETERS: usize = 255;

const NEITHER: Access = Access { read: false, written: false };
const READ: Access = Access { read: true, written: false };
const WRITE: Access = Access { read: false, written: true };
const BOTH: Access = Access { read: true, written: true };

/// One way in which code uses a global variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Use {
    pub variable: u32,
    /// The one member of an input or output that is used, or [`NO_MEMBER`] for any.
    pub member: u32,
    /// Only a resource has any.
    pub access: Access,
}

pub(super) struct Uses {
    /// Each function's position in the graph.
    functions: FxHashMap<u32, u32>,
    /// Its items are positions in `distinct`.
    graph: CallGraph,
    distinct: Vec<Use>,
}

impl Uses {
    /// Fails on a truncated module, whose lost code might use anything.
    pub fn new(view: &View<'_, '_>) -> Result<Uses> {
        let role = |inst: Inst<'_>| if inst.op() == Op::Function { Role::Function } else { Role::Other };
        let (links, references, calls, functions) = Default::default();
        let mut scan = Scan {
            view,
            roles: view.binary.insts().map(role).collect(),
            access: vec![NEITHER; view.binary.insts().len()],
            links,
            references,
            calls,
            functions,
            function: None,
            lacks_callee: false,
        };
        view.binary.insts().for_each(|inst| scan.instruction(inst));
        scan.propagate();

        let Scan { access, references, calls, functions, function, lacks_callee, .. } = scan;
        let lacks_entry = view.entry_points.iter().any(|entry| !functions.contains_key(&entry.function));
        if function.is_some() || functions.is_empty() || lacks_callee || lacks_entry {
            view.binary.truncation().map_or(Ok(()), Err)?;
        }
        let mut callers = vec![Caller::default(); functions.len()];
        for (caller, callee) in calls {
            callers[caller as usize].callees.extend(functions.get(&callee));
        }
        let (mut distinct, mut positions) = (Vec::new(), FxHashMap::default());
        for Reference { function, mut used, derived } in references {
            used.access = derived.map_or(used.access, |derived| access[derived as usize]);
            callers[function as usize].items.push(*positions.entry(used).or_insert_with(|| {
                distinct.push(used);
                distinct.len() as u32 - 1
            }));
        }
        Ok(Uses { functions, graph: CallGraph::new(callers, view.entry_points.len()), distinct })
    }

    /// The uses in the call tree of `function`, sorted by variable and member.
    pub fn of(&self, function: u32) -> Vec<Use> {
        let items = self.functions.get(&function).map(|&position| self.graph.items(position));
        let mut uses: Vec<Use> =
            items.into_iter().flatten().map(|item| self.distinct[item as usize]).collect();
        uses.sort_unstable_by_key(|used| (used.variable, used.member));
        uses
    }
}

/// Whether the variables of `class` are bound to descriptors.
pub(super) fn is_resource(class: StorageClass) -> bool {
    use StorageClass as C;
    matches!(
        class,
        C::UniformConstant | C::Uniform | C::StorageBuffer | C::TileAttachmentQCOM | C::AtomicCounter
    )
}

/// What the result of an instruction is to the analysis.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Other,
    /// A pointer into a resource, or a handle to one.
    Derived,
    Resource,
    /// An input or output that is a struct, inside this many arrays.
    InterfaceStruct(u8),
    Global,
    /// Besides a call, some instructions on cooperative matrices name one.
    Function,
}

/// An operand that is a global variable.
struct Reference {
    function: u32,
    used: Use,
    /// The position of the value that is derived from it, whose accesses are its own.
    derived: Option<u32>,
}

/// What an instruction does with a pointer or a handle.
enum Flow {
    /// The value that is defined at this position is derived from it.
    Into(u32),
    Ends(Access),
}

struct Scan<'a, 'b> {
    view: &'b View<'a, 'b>,
    /// By the position of the instruction, as is `access`.
    roles: Vec<Role>,
    access: Vec<Access>,
    /// A derived value and its source.
    links: Vec<(u32, u32)>,
    references: Vec<Reference>,
    /// The caller's position, and the callee's id.
    calls: Vec<(u32, u32)>,
    functions: FxHashMap<u32, u32>,
    /// The position of the open function.
    function: Option<u32>,
    lacks_callee: bool,
}

impl<'a> Scan<'a, '_> {
    fn instruction(&mut self, inst: Inst<'a>) {
        let binary = self.view.binary;
        if inst.op() == Op::Function {
            let next = self.functions.len() as u32;
            self.function = Some(*self.functions.entry(inst.words[2]).or_insert(next));
            return;
        }
        let Some(function) = self.function else { return self.global(inst) };
        match (inst.op(), inst.operands()) {
            (Op::FunctionEnd, _) => self.function = None,
            (Op::Label | Op::Branch | Op::BranchConditional | Op::Switch | Op::Line, _) => {}
            (Op::SelectionMerge | Op::LoopMerge | Op::VectorShuffle, _) => {}
            // Debug information that names a variable does not use it.
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, number, ..])
                if binary
                    .import(set)
                    .is_some_and(|set| Effect::of_extended(set, number) == Effect::Debug) => {}
            (op, operands) => {
                if matches!(op, Op::FunctionParameter | Op::Phi) && self.leads_to_resource(inst) {
                    self.roles[inst.index as usize] = Role::Derived;
                    // A phi's operands may be defined later.
                    let sources = operands.iter().step_by(2).filter_map(|&id| binary.definition_index(id));
                    self.links.extend(sources.map(|source| (inst.index, source)));
                }
                if op == Op::FunctionCall
                    && operands.first().is_none_or(|&id| binary.definition(id).is_none())
                {
                    self.lacks_callee = true;
                }
                let mut at = 0;
                let decoded = binary.walk(inst, |operand| {
                    if operand.kind == Kind::IdRef {
                        self.operand(function, inst, at, operand.words[0]);
                    }
                    at += operand.words.len();
                });
                if decoded.is_err() {
                    // Any of the remaining words may be an id.
                    (at..operands.len()).for_each(|at| self.operand(function, inst, at, operands[at]));
                }
            }
        }
    }

    fn global(&mut self, inst: Inst<'_>) {
        let view = self.view;
        let Some(variable) = view.variable(inst) else { return };
        let is_struct =
            |ty: Option<u32>| matches!(ty.and_then(|ty| view.definition(ty)), Some((Op::TypeStruct, _)));
        let is_interface = matches!(variable.class, StorageClass::Input | StorageClass::Output);
        self.roles[inst.index as usize] = match variable.pointee {
            _ if is_resource(variable.class) => Role::Resource,
            ty if is_interface && is_struct(ty) => Role::InterfaceStruct(0),
            Some(ty) if is_interface && is_struct(view.element(ty)) => Role::InterfaceStruct(1),
            _ => Role::Global,
        };
    }

    /// Takes the operand `id`, which is word `at` among the operands of `inst`.
    #[inline]
    fn operand(&mut self, function: u32, inst: Inst<'_>, at: usize, id: u32) {
        if let Some(source) = self.view.binary.definition_index(id)
            && self.roles[source as usize] != Role::Other
        {
            self.tracked_operand(function, inst, at, id, source);
        }
    }

    fn tracked_operand(&mut self, function: u32, inst: Inst<'_>, at: usize, id: u32, source: u32) {
        let (mut used, mut derived) = (Use { variable: id, member: NO_MEMBER, access: NEITHER }, None);
        match self.roles[source as usize] {
            Role::Derived => {
                return match self.flow(inst, at) {
                    Flow::Into(derived) => self.links.push((derived, source)),
                    Flow::Ends(access) => {
                        self.access[source as usize] = self.access[source as usize] | access
                    }
                };
            }
            Role::Function => return self.calls.push((function, id)),
            Role::Resource => match self.flow(inst, at) {
                Flow::Into(position) => derived = Some(position),
                Flow::Ends(access) => used.access = access,
            },
            Role::InterfaceStruct(arrays)
                if matches!(inst.op(), Op::AccessChain | Op::InBoundsAccessChain) =>
            {
                let index = inst.operands().get(1 + usize::from(arrays));
                used.member = index.and_then(|&index| self.view.constant(index)).unwrap_or(NO_MEMBER);
            }
            _ => {}
        }
        self.references.push(Reference { function, used, derived });
    }

    fn flow(&mut self, inst: Inst<'_>, at: usize) -> Flow {
        let op = inst.op();
        if op == Op::FunctionCall {
            return self.parameter(inst, at).map_or(Flow::Ends(BOTH), Flow::Into);
        }
        if self.leads_to_resource(inst) {
            self.roles[inst.index as usize] = Role::Derived;
            return Flow::Into(inst.index);
        }
        let class = || self.view.pointer_of(inst.operands()[at]).map(|pointer| pointer.class);
        Flow::Ends(match (op, at) {
            // It loads an aggregate of handles.
            (Op::Load | Op::CopyMemory, _) if class() == Some(StorageClass::UniformConstant) => BOTH,
            (Op::Load | Op::AtomicLoad, _) | (Op::CopyMemory | Op::CopyMemorySized, 1) => READ,
            (Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::AtomicStore | Op::ImageWrite, 0) => WRITE,
            (
                Op::CooperativeMatrixStoreKHR
                | Op::CooperativeMatrixStoreNV
                | Op::CooperativeMatrixStoreTensorNV,
                0,
            ) => WRITE,
            (Op::CooperativeVectorStoreNV | Op::TensorWriteARM, 0) => WRITE,
            (Op::ArrayLength | Op::UntypedArrayLengthKHR | Op::TensorQuerySizeARM, _) => NEITHER,
            (
                Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQuerySamples,
                _,
            ) => NEITHER,
            (Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, _) => NEITHER,
            _ if op.class() == Some(Class::Image) || Effect::of(op) == Effect::Reads => READ,
            _ => BOTH,
        })
    }

    /// The position of the parameter that takes operand `at` of a call.
    fn parameter(&self, call: Inst<'_>, at: usize) -> Option<u32> {
        let binary = self.view.binary;
        let function = binary.definition_index(call.operands()[0])? as usize;
        // Debug instructions may stand among the parameters, and then the count of those is off.
        let is_parameter = |index: usize| {
            index < binary.insts().len() && binary.inst(index as u32).op() == Op::FunctionParameter
        };
        let is_found = at <= MAX_PARAMETERS && (function + 1..=function + at).all(is_parameter);
        (is_found && self.leads_to_resource(binary.inst((function + at) as u32)))
            .then_some((function + at) as u32)
    }

    /// Whether the result of `inst` is a pointer into a resource, or a handle to one.
    fn leads_to_resource(&self, inst: Inst<'_>) -> bool {
        match inst.result_type().and_then(|ty| self.view.definition(ty)) {
            Some((Op::TypePointer | Op::TypeUntypedPointerKHR, &[class, ..])) => {
                is_resource(StorageClass(class)) || StorageClass(class) == StorageClass::Image
            }
            Some((Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage, _)) => true,
            Some((Op::TypeAccelerationStructureKHR | Op::TypeTensorARM, _)) => true,
            _ => false,
        }
    }

    /// Gives each value the accesses of all that are derived from it. A value changes at most twice.
    fn propagate(&mut self) {
        self.links.sort_unstable();
        let mut pending: Vec<u32> = self.links.iter().map(|&(derived, _)| derived).collect();
        pending.dedup();
        while let Some(derived) = pending.pop() {
            let links = &self.links[self.links.partition_point(|link| link.0 < derived)..];
            for &(_, source) in links.iter().take_while(|link| link.0 == derived) {
                let joined = self.access[source as usize] | self.access[derived as usize];
                if std::mem::replace(&mut self.access[source as usize], joined) != joined {
                    pending.push(source);
                }
            }
        }
    }
}
