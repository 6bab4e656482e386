//! Translates a module's functions into the interpreter's bytecode.
//!
//! An instruction that is malformed or not modelled becomes an action that fails, so it matters only if it is
//! reached. Whatever the input, every slot that an action names exists. `control` decodes functions and branches,
//! with `order` for their blocks. `values`, `memory`, `groups`, `images`, `stages`, `cooperative` and
//! `tensors` decode the rest.

mod control;
mod cooperative;
mod groups;
mod images;
mod memory;
mod order;
mod stages;
mod tensors;
mod values;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{Class, ExecutionMode, ExtSet, Op, ShaderDebugInfo, StorageClass};

use crate::address::Addressing;
use crate::code::{Action, Code, Description, Line, Moves, Numbers, Sharing, Site, Slot, Span, Variable};
use crate::module::{EntryPoint, MAX_CELLS, Module, Reflection, cause_of, malformed, unsupported};
use crate::types::{Kind, Leaf, Scalar, TypeId};
use crate::{Cell, ErrorBound, Resource, Stage};

struct Decoder<'a> {
    module: &'a Module<'a>,
    stage: Stage,
    resources: &'a [Resource],
    code: Code,
    spans: FxHashMap<u32, Span>,
    /// What a pointer points at, where its type does not say how that is laid out.
    pointees: FxHashMap<u32, memory::Pointee>,
    leaves: FxHashMap<TypeId, Arc<[Leaf]>>,
    /// The functions that are called, in the order of `code.functions`.
    functions: Vec<u32>,
    /// The position of each function in `functions`.
    positions: FxHashMap<u32, usize>,
    line: Option<Line>,
    /// Where the instruction that is being decoded starts.
    offset: u32,
    /// Whether what debug information says of variables becomes actions.
    traces: bool,
    /// How many variables there are, the global ones included.
    variable_count: usize,
}

pub(crate) fn decode<'a>(
    module: &'a Module<'a>,
    entry: &EntryPoint,
    reflection: &'a Reflection,
    traces: bool,
) -> Result<Code> {
    let functions = [vec![entry.function], entry.initializers(module.binary)].concat();
    let code = Code {
        initializers: functions.len() - 1,
        actions: Vec::new(),
        sites: Vec::new(),
        blocks: Vec::new(),
        functions: Vec::new(),
        // Slot 0 is what an empty span reads.
        registers: vec![Cell::default()],
        variables: Vec::new(),
        buffers: Vec::new(),
        arguments: Vec::new(),
        derived: reflection.derived.clone(),
        addressing: module.addressing,
        float_controls: module.float_controls(entry),
        tile_subgroup_size: module.tile_subgroup_size(),
        granule: module.granule as usize,
        has_square_quads: module.modes(entry, ExecutionMode::DerivativeGroupQuadsKHR).next().is_some(),
        literals: Vec::new(),
    };
    let mut decoder = Decoder {
        module,
        stage: reflection.interface.stage,
        offset: 0,
        resources: &reflection.interface.resources,
        code,
        spans: FxHashMap::default(),
        pointees: FxHashMap::default(),
        leaves: FxHashMap::default(),
        positions: functions.iter().copied().zip(0..).collect(),
        functions,
        traces,
        line: None,
        variable_count: module.globals.len(),
    };
    reflection.globals.iter().try_for_each(|&index| decoder.global(index))?;
    for parameter in decoder.parameters(entry.function)? {
        let is_pointer = matches!(decoder.kind_of(parameter)?, Kind::Pointer { .. });
        let span = decoder.span(parameter)?;
        decoder.code.arguments.push((span, is_pointer));
    }
    while let Some(&function) = decoder.functions.get(decoder.code.functions.len()) {
        decoder.function(function)?;
    }
    let regions = Addressing::variable_region(decoder.variable_count.max(decoder.resources.len()));
    if regions as u64 > module.addressing.regions() {
        return Err(unsupported("so many variables with 32-bit pointers"));
    }
    decoder.code.literals.sort_unstable();
    decoder.code.literals.dedup();
    Ok(decoder.code)
}

/// An opcode's name, without `Op`.
fn name(op: Op) -> &'static str {
    op.entry().map_or("", |entry| entry.name().trim_start_matches("Op"))
}

/// Whether OpenCL requires all invocations of a subgroup or workgroup to execute it together.
fn needs_whole_group(op: Op) -> bool {
    op == Op::ControlBarrier
        || op.class() == Some(Class::Group) && name(op).contains("Group") && !name(op).contains("NonUniform")
}

/// The first `N` operands.
fn first<const N: usize>(operands: &[u32]) -> Result<[u32; N]> {
    operands.first_chunk().copied().ok_or_else(|| malformed("operands are missing"))
}

fn ill_typed<T>(found: Option<T>) -> Result<T> {
    found.ok_or_else(|| malformed("an operand has the wrong type"))
}

fn moves(target: Span, sources: impl IntoIterator<Item = Slot>) -> Result<Moves> {
    let mut sources = sources.into_iter();
    let moves: Moves = target.slots().zip(&mut sources).collect();
    ill_typed((moves.len() == target.len as usize && sources.next().is_none()).then_some(moves))
}

impl<'a> Decoder<'a> {
    /// Adds the actions that `work` makes for `inst`, or else an action that fails with its error.
    fn attempt(&mut self, inst: Inst<'a>, work: impl FnOnce(&mut Self) -> Result<()>) {
        let start = self.code.actions.len();
        self.offset = inst.offset;
        if let Err(error) = work(self) {
            self.code.actions.truncate(start);
            self.emit(Action::RunError(cause_of(&error), error.message().into()));
        }
        let result = inst.result().zip(inst.result_type().and_then(|ty| self.module.ty(ty).ok()));
        let span = result.and_then(|(id, _)| self.spans.get(&id)).copied().unwrap_or_default();
        let site = Site {
            op: inst.op(),
            offset: inst.offset,
            index: inst.index,
            result,
            line: self.line,
            span,
            is_last: false,
        };
        self.code.sites.resize(self.code.actions.len(), site);
        if let Some(last) = self.code.sites[start..].last_mut() {
            last.is_last = true;
        }
    }

    /// Decodes an instruction that is no terminator.
    fn instruction(&mut self, inst: Inst<'a>) -> Result<()> {
        if self.stage == Stage::Kernel && needs_whole_group(inst.op()) {
            self.emit(Action::Gather);
        }
        match (inst.op(), inst.op().class()) {
            (Op::Line, _) => self.line = first(inst.operands()).ok().map(|[file, line]| Line { file, line }),
            (Op::NoLine, _) => self.line = None,
            _ if self.module.is_ignored(inst) => {
                self.follow_debug_line(inst);
                if let Some(description) = self.traces.then(|| self.description(inst)).flatten() {
                    self.emit(Action::Describe(Box::new(description)));
                }
            }
            (Op::Nop | Op::Phi | Op::SelectionMerge | Op::LoopMerge | Op::Undef | Op::PoisonKHR, _) => {}
            (Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR | Op::UntypedPrefetchKHR, _) => {}
            // Memory is always coherent, and no two fragments overlap.
            (Op::MemoryBarrier | Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT, _) => {
                self.emit(Action::Nothing);
            }
            (Op::FunctionCall, _) => return self.call(inst),
            (Op::ControlBarrier, _) => return self.barrier(inst),
            (Op::DemoteToHelperInvocation, _) => self.emit(Action::Demote),
            (Op::IsHelperInvocationEXT, _) => {
                let result = self.result(inst)?.slot;
                self.emit(Action::IsHelper(result));
            }
            (Op::ReadClockKHR, _) => {
                let result = self.result(inst)?;
                self.emit(Action::Clock(result));
            }
            (op, _) if stages::is_emission(op) => return self.emission(inst),
            (op, _) if name(op).starts_with("RayQuery") => return self.ray_query(inst),
            (op, _) if name(op).starts_with("CooperativeMatrix") => return self.cooperative(inst),
            (op, _) if name(op).contains("TensorLayout") || name(op).contains("TensorView") => {
                return self.tensor_value(inst);
            }
            (Op::GroupAsyncCopy | Op::UntypedGroupAsyncCopyKHR, _) => return self.async_copy(inst),
            (Op::GroupWaitEvents, _) => return self.barrier(inst),
            (Op::ExtInst, _) => return self.extended(inst),
            (Op::ImageTexelPointer, _) | (_, Some(Class::Image)) => return self.image(inst),
            (Op::GenericCastToPtrExplicit | Op::SizeOf, _) | (_, Some(Class::Memory)) => {
                return self.memory(inst);
            }
            (_, Some(Class::Atomic)) => return self.atomic(inst),
            (_, Some(Class::Derivative)) => return self.derivative(inst),
            (_, Some(Class::Group | Class::NonUniform)) => return self.group(inst),
            _ => return self.value(inst),
        }
        Ok(())
    }

    fn follow_debug_line(&mut self, inst: Inst<'_>) {
        let module = self.module;
        let &[set, number, ref rest @ ..] = inst.operands() else { return };
        if module.binary.import(set).and_then(|import| import.set) != Some(ExtSet::ShaderDebugInfo) {
            return;
        }
        match (ShaderDebugInfo(number), rest) {
            (ShaderDebugInfo::DebugLine, &[source, line, ..]) => {
                let file = module.binary.definition(source).and_then(|source| source.operands().get(2));
                self.line =
                    file.zip(module.number(line)).map(|(&file, line)| Line { file, line: line as u32 });
            }
            (ShaderDebugInfo::DebugNoLine, _) => self.line = None,
            _ => {}
        }
    }

    /// Reads a `DebugDeclare` or a `DebugValue`, of a set in which that names its variable.
    fn description(&mut self, inst: Inst<'_>) -> Option<Description> {
        let &[set, number, variable, value, expression, ref indexes @ ..] = inst.operands() else {
            return None;
        };
        let set = self.module.binary.import(set)?.set?;
        let is_address = ShaderDebugInfo(number) == ShaderDebugInfo::DebugDeclare;
        if !matches!(set, ExtSet::ShaderDebugInfo | ExtSet::OpenClDebugInfo)
            || !is_address && ShaderDebugInfo(number) != ShaderDebugInfo::DebugValue
        {
            return None;
        }
        let ty = if is_address { self.pointee(value).ok()?.ty } else { self.module.type_of(value).ok()? };
        let indexes = indexes.iter().map(|&index| self.module.number(index)).collect::<Option<_>>()?;
        Some(Description {
            variable,
            expression,
            name: None,
            indexes,
            value: self.span(value).ok()?,
            ty,
            is_address,
        })
    }

    fn emit(&mut self, action: Action) {
        self.code.actions.push(action);
    }

    fn copy(&mut self, target: Span, sources: impl IntoIterator<Item = Slot>) -> Result<()> {
        self.emit(Action::Copy(moves(target, sources)?));
        Ok(())
    }

    fn temporary(&mut self, len: u32) -> Result<Span> {
        let slot = self.code.registers.len() as u32;
        if len > MAX_CELLS.saturating_sub(slot) {
            return Err(unsupported(format!("a total of more than {MAX_CELLS} scalars in values")));
        }
        let unwritten = Cell { bits: 0, error_bound: ErrorBound::undefined_from(self.offset) };
        self.code.registers.resize((slot + len) as usize, unwritten);
        Ok(if len == 0 { Span::default() } else { Span { slot, len } })
    }

    fn constant(&mut self, bits: u64) -> Slot {
        self.code.registers.push(Cell::exact(bits));
        self.code.registers.len() as Slot - 1
    }

    /// The slots of a value, which are allotted when it is first mentioned.
    fn span(&mut self, id: u32) -> Result<Span> {
        if let Some(&span) = self.spans.get(&id) {
            return Ok(span);
        }
        let module = self.module;
        let ty = &module.types[module.type_of(id)?];
        if let Kind::Opaque(error) = ty.kind {
            return Err(error.into());
        }
        let span = self.temporary(ty.cells)?;
        match (module.value(id), module.binary.definition(id)) {
            (Some(cells), _) => {
                self.code.registers[span.slot as usize..][..cells.len()].copy_from_slice(cells)
            }
            (None, Some(inst)) if inst.op().class() == Some(Class::ConstantCreation) => {
                return Err(unsupported(format!("the {} that defines %{id}", inst.op())));
            }
            (None, Some(inst)) => {
                let cells = &mut self.code.registers[span.slot as usize..][..span.len as usize];
                cells.iter_mut().for_each(|cell| cell.error_bound = ErrorBound::undefined_from(inst.offset));
            }
            _ => {}
        }
        if let Kind::Scalar(Scalar::Signed(_) | Scalar::Unsigned(_)) = ty.kind {
            self.code.literals.extend(module.number(id));
        }
        self.spans.insert(id, span);
        Ok(span)
    }

    fn slot(&mut self, id: u32) -> Result<Slot> {
        Ok(self.span(id)?.slot)
    }

    fn result(&mut self, inst: Inst<'_>) -> Result<Span> {
        self.span(result_id(inst)?)
    }

    /// A scalar, vector or matrix. A pointer counts as an integer.
    fn numbers(&mut self, id: u32) -> Result<Numbers> {
        let span = self.span(id)?;
        let scalar = match self.kind_of(id)? {
            Kind::Pointer { .. } => Scalar::Unsigned(self.module.addressing.width),
            Kind::Handle => Scalar::Unsigned(64),
            _ => ill_typed(self.module.types.scalar(self.module.type_of(id)?))?,
        };
        Ok(Numbers { span, scalar })
    }

    fn kind_of(&self, id: u32) -> Result<&'a Kind> {
        Ok(&self.module.types[self.module.type_of(id)?].kind)
    }

    /// An operand that must be a constant.
    fn known(&self, id: u32) -> Result<u64> {
        self.module.number(id).ok_or_else(|| unsupported(format!("a value of %{id} that is not constant")))
    }

    fn leaves(&mut self, ty: TypeId) -> Result<Arc<[Leaf]>> {
        let types = &self.module.types;
        if types[ty].cells > MAX_CELLS {
            return Err(unsupported(format!("a value of more than {MAX_CELLS} scalars")));
        }
        Ok(self.leaves.entry(ty).or_insert_with(|| types.leaves(ty, 0).into()).clone())
    }

    fn add_variable(
        &mut self,
        id: u32,
        index: usize,
        class: StorageClass,
        ty: TypeId,
        size: u32,
    ) -> Result<&mut Variable> {
        if u64::from(size) > self.module.addressing.reach() {
            return Err(unsupported(format!("a variable of {size} bytes or more")));
        }
        let name = self.module.names.get(id).unwrap_or_else(|| format!("%{id}"));
        let region = Addressing::variable_region(index);
        let sharing = match class {
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => Sharing::Workgroup,
            StorageClass::Output
                if matches!(self.stage, Stage::TessellationControl | Stage::Task | Stage::Mesh) =>
            {
                Sharing::Workgroup
            }
            StorageClass::UniformConstant | StorageClass::CrossWorkgroup => Sharing::Job,
            _ => Sharing::Invocation,
        };
        let unwritten =
            ErrorBound::undefined_from(self.module.binary.definition(id).map_or(0, |inst| inst.offset));
        self.code.variables.push(Variable {
            id,
            name,
            region,
            ty,
            class,
            size,
            sharing,
            unwritten,
            initial: Vec::new(),
        });
        Ok(self.code.variables.last_mut().expect("one was just added"))
    }
}

fn result_id(inst: Inst<'_>) -> Result<u32> {
    inst.result().ok_or_else(|| unsupported(inst.op()))
}
