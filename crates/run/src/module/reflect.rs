//! Finds what an entry point uses.

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{
    self, Category, Decoration, ExecutionMode, FunctionParameterAttribute, Op, StorageClass,
};

use super::{EntryPoint, Global, Module, malformed, unsupported};
use crate::interface::{Binding, Interface, Key, Port, Resource, Role, Stage};
use crate::machine::is_derived;
use crate::types::{Kind, TypeId};

/// How many descriptors a runtime array of them has.
pub(crate) const RUNTIME_DESCRIPTORS: u32 = 8;
const MAX_DESCRIPTORS: u32 = 1 << 16;

/// What [`Module::reflect`] finds.
pub(crate) struct Reflection {
    /// The interface, still without its types, which the module needs for decoding.
    pub interface: Interface,
    /// The built-in inputs that follow from the job's size.
    pub derived: Vec<Resource>,
    /// The global variables that are used, by position.
    pub globals: Vec<usize>,
}

/// What the code of an entry point can reach.
#[derive(Default)]
struct Uses {
    /// The global variables, by position.
    globals: Vec<usize>,
    /// Those that it passes to other shaders.
    passed: Vec<Global>,
    /// Each output that it refers to, with the first two indices where an access chain has constant ones.
    outputs: FxHashSet<(u32, [Option<u64>; 2])>,
    compares_depth: bool,
    meets_hits: bool,
    /// Whether it turns integers into physical pointers, which then need a buffer of no particular type.
    makes_pointers: bool,
}

impl<'a> Module<'a> {
    pub fn reflect(&mut self, entry: &EntryPoint) -> Result<Reflection> {
        let stage = entry.stage()?;
        let Uses { globals, passed, outputs, compares_depth, meets_hits, makes_pointers } =
            self.find_uses(entry)?;
        let mut resources: Vec<_> = passed.into_iter().map(|global| self.reply(global)).collect();
        for global in globals.iter().map(|&index| self.globals[index]) {
            self.describe_global(stage, global, &mut resources)?;
        }
        let parameters = self.function(entry.function)?.filter(|inst| inst.op() == Op::FunctionParameter);
        for (position, parameter) in (0..).zip(parameters) {
            resources.push(self.describe_argument(position, parameter.words[2])?);
        }
        self.describe_addressed(&mut resources);
        if makes_pointers {
            let (word, count) =
                (self.word(), resources.iter().filter(|it| matches!(it.key, Key::Addressed(_))).count());
            let words = self.types.add(self.sequence(Kind::Array, word, None, None));
            resources.push(self.resource(0, Key::Addressed(count as u32), Role::Storage, words));
        }
        resources.sort_by_key(|resource| resource.key);
        let is_clash = |pair: &&[Resource]| pair[0].key == pair[1].key && pair[0].role == Role::Output;
        if let Some(pair) = resources.windows(2).find(is_clash) {
            return Err(malformed(format!("{} and {} overlap", pair[0].label(), pair[1].label())));
        }
        for resource in &mut resources {
            resource.qualifiers = self.qualifiers(entry, stage, resource);
            let (position, member) =
                (usize::from(resource.arrayed.is_some()), resource.member.map(u64::from));
            let reaches = |&(id, indices): &(u32, [Option<u64>; 2])| {
                id == resource.id
                    && indices[position].zip(member).is_none_or(|(index, member)| index == member)
            };
            resource.is_used =
                !matches!(resource.key, Key::Output(Port::BuiltIn(_))) || outputs.iter().any(reaches);
        }
        let (derived, resources) = resources.into_iter().partition(|resource| {
            matches!(resource.key, Key::Input(Port::BuiltIn(built_in)) if is_derived(stage, built_in))
        });
        let preserves = self.float_mode(entry, ExecutionMode::SignedZeroInfNanPreserve);
        let number = |mode| self.mode_number(entry, mode);
        let interface = Interface {
            name: entry.name.clone(),
            stage,
            local_size: self.local_size(entry),
            size_constants: self.size_constants(entry),
            subgroup_size: number(ExecutionMode::SubgroupSize),
            least_subgroup_size: self.least_subgroup_size(stage),
            modes: self.declared_modes(entry),
            has_vulkan_memory_model: self.has_vulkan_memory_model(),
            output_vertices: number(ExecutionMode::OutputVertices),
            instances: number(ExecutionMode::Invocations).unwrap_or(1),
            meets_hits,
            resources,
            idle_inputs: self.idle_inputs(entry, stage, &globals),
            attributes: self.reported_attributes(stage, &globals),
            constants: self.constants_with_cases(),
            types: Default::default(),
            compares_depth,
            preserves_specials: preserves.map(|is_declared| stage == Stage::Kernel || is_declared),
        };
        Ok(Reflection { interface, derived, globals })
    }

    /// The inputs that the entry point lists but never reads. One that cannot be described is skipped, since no job
    /// needs it.
    fn idle_inputs(&self, entry: &EntryPoint, stage: Stage, used: &[usize]) -> Vec<Resource> {
        let mut inputs = Vec::new();
        for index in entry.variables.iter().filter_map(|&id| self.global_index(id)) {
            if self.globals[index].class == StorageClass::Input && used.binary_search(&index).is_err() {
                _ = self.describe_ports(stage, self.globals[index], &mut inputs);
            }
        }
        inputs
    }

    /// Every global variable that can be described, whether or not it is used.
    pub fn describe_all(&self, stage: Stage) -> Vec<Resource> {
        let mut resources = Vec::new();
        for &global in &self.globals {
            _ = self.describe_global(stage, global, &mut resources);
        }
        resources
    }

    fn find_uses(&self, entry: &EntryPoint) -> Result<Uses> {
        // These have an effect though no code names them. Workgroup blocks overlap, so one's initialiser clears the others.
        let has_effect = |&&id: &&u32| {
            self.global_index(id).map(|at| self.globals[at]).is_some_and(|global| match global.class {
                StorageClass::Workgroup => global.initializer.is_some() && self.is_block(id),
                class => class == StorageClass::Output,
            })
        };
        let mut pending: Vec<u32> =
            entry.variables.iter().filter(has_effect).copied().chain([entry.function]).collect();
        pending.extend(entry.initializers(self.binary));
        let mut seen: FxHashSet<u32> = pending.iter().copied().collect();
        let mut uses = Uses::default();
        while let Some(id) = pending.pop() {
            let mut scan = |inst: Inst<'a>| {
                uses.compares_depth |= is_depth_comparison(inst.op());
                uses.meets_hits |= matches!(inst.op(), Op::RayQueryProceedKHR | Op::ReportIntersectionKHR);
                uses.makes_pointers |= self.makes_pointer(inst);
                if let Some(global) = self.passed_by(inst) {
                    pending.extend(seen.insert(global.id).then_some(global.id));
                    uses.passed.push(global);
                }
                if self.is_ignored(inst) {
                    return;
                }
                // What cannot be decoded is reported if it is ever executed.
                _ = self.binary.walk(inst, |operand| {
                    let id = operand.words[0];
                    if operand.kind.category() == Category::Id && self.may_lead_to_global(id) {
                        uses.outputs.extend(self.output_reached(inst, id));
                        pending.extend(seen.insert(id).then_some(id));
                    }
                });
            };
            match self.binary.definition(id) {
                Some(inst) if inst.op() == Op::UntypedVariableKHR && self.global_index(id).is_none() => {
                    return Err(unsupported("an untyped variable without a data type"));
                }
                Some(inst) if inst.op() != Op::Function => scan(inst),
                _ => self.function(id)?.for_each(scan),
            }
            uses.globals.extend(self.global_index(id));
        }
        uses.globals.sort_unstable();
        uses.globals.dedup();
        uses.passed.sort_by_key(|global| global.id);
        uses.passed.dedup_by_key(|global| global.id);
        Ok(uses)
    }

    /// An entry of [`Uses::outputs`], if the operand `id` of `inst` is an output.
    fn output_reached(&self, inst: Inst<'_>, id: u32) -> Option<(u32, [Option<u64>; 2])> {
        let global =
            Some(self.globals[self.global_index(id)?]).filter(|it| it.class == StorageClass::Output)?;
        let index = |position: usize| self.number(*inst.operands().get(position)?);
        match inst.op() {
            Op::Variable | Op::UntypedVariableKHR if global.initializer.is_none() => None,
            Op::AccessChain | Op::InBoundsAccessChain => Some((id, [1, 2].map(index))),
            _ => Some((id, [None; 2])),
        }
    }

    fn makes_pointer(&self, inst: Inst<'_>) -> bool {
        let is_physical = |id: &u32| {
            self.view
                .pointer_of(*id)
                .is_some_and(|pointer| pointer.class == StorageClass::PhysicalStorageBuffer)
        };
        matches!(inst.op(), Op::ConvertUToPtr | Op::Bitcast)
            && inst.result().iter().any(is_physical)
            && !inst.operands().iter().any(is_physical)
    }

    fn may_lead_to_global(&self, id: u32) -> bool {
        match self.binary.definition(id).map(Inst::op) {
            Some(Op::Function) => true,
            Some(Op::Variable) => self.value(id).is_some(),
            Some(Op::UntypedVariableKHR) => {
                self.binary.definition(id).and_then(|inst| inst.operands().first())
                    != Some(&StorageClass::Function.0)
            }
            Some(Op::SpecConstantOp | Op::ConstantComposite | Op::SpecConstantComposite) => self.is_physical,
            _ => false,
        }
    }

    /// Whether `inst` is an extended instruction that only describes the module.
    pub fn is_ignored(&self, inst: Inst<'_>) -> bool {
        if !matches!(inst.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            return false;
        }
        let Some(import) = inst.operands().first().and_then(|&set| self.binary.import(set)) else {
            return false;
        };
        import.set != Some(grammar::ExtSet::DebugPrintf)
            && (import.non_semantic || import.set.is_some_and(grammar::ExtSet::is_debug_info))
    }

    fn describe_global(&self, stage: Stage, global: Global, resources: &mut Vec<Resource>) -> Result<()> {
        match global.class {
            StorageClass::Input | StorageClass::Output => self.describe_ports(stage, global, resources),
            StorageClass::IncomingRayPayloadKHR
            | StorageClass::IncomingCallableDataKHR
            | StorageClass::HitAttributeKHR
            | StorageClass::TaskPayloadWorkgroupEXT => {
                self.describe_payload(stage, global, resources);
                Ok(())
            }
            StorageClass::ShaderRecordBufferKHR => {
                resources.push(self.resource(global.id, Key::ShaderRecord, Role::Uniform, global.pointee));
                Ok(())
            }
            StorageClass::PushConstant => {
                resources.push(self.resource(global.id, Key::PushConstants, Role::Value, global.pointee));
                Ok(())
            }
            StorageClass::UniformConstant if self.is_physical => Ok(()),
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant => {
                self.describe_descriptors(global, resources)
            }
            StorageClass::Private
            | StorageClass::Workgroup
            | StorageClass::CrossWorkgroup
            | StorageClass::RayPayloadKHR
            | StorageClass::CallableDataKHR
            | StorageClass::Function => Ok(()),
            class => Err(unsupported(format!("the {class} storage class"))),
        }
    }

    /// The id of the type that a variable holds, within any arrays.
    pub(super) fn block_id(&self, variable: u32) -> Option<u32> {
        let pointee = self.view.variable(self.binary.definition(variable)?)?.pointee?;
        Some(self.view.without_arrays(pointee))
    }

    pub fn is_block(&self, variable: u32) -> bool {
        self.block_id(variable).is_some_and(|block| self.view.is_decorated(block, Decoration::Block))
    }

    pub(super) fn resource(&self, id: u32, key: Key, role: Role, ty: TypeId) -> Resource {
        let name = self.names.get(id).or_else(|| self.names.get(self.block_id(id)?));
        let name = name.unwrap_or_else(|| key.to_string());
        Resource {
            key,
            role,
            name,
            ty,
            id,
            offset: 0,
            member: None,
            arrayed: None,
            is_used: true,
            flat_members: Vec::new(),
            qualifiers: Vec::new(),
        }
    }

    fn describe_descriptors(&self, global: Global, resources: &mut Vec<Resource>) -> Result<()> {
        let Global { id, class, pointee: mut ty, .. } = global;
        let mut count = 1u32;
        while let Kind::Array(elements) = self.types[ty].kind {
            count = count.saturating_mul(elements.count.unwrap_or(RUNTIME_DESCRIPTORS));
            ty = elements.ty;
        }
        let is_storage = class == StorageClass::StorageBuffer
            || self.block_id(id).is_some_and(|block| self.view.is_decorated(block, Decoration::BufferBlock));
        let roles: &[Role] = match self.types[ty].kind {
            Kind::Opaque(error) => return Err(error.into()),
            Kind::Image(ty) => &[Role::Image { ty, combined: false }],
            Kind::Sampler => &[Role::Sampler { combined: false }],
            Kind::SampledImage(ty) => &[Role::Image { ty, combined: true }, Role::Sampler { combined: true }],
            Kind::Handle => &[Role::AccelerationStructure],
            _ if class == StorageClass::UniformConstant => {
                return Err(unsupported("a uniform outside a block"));
            }
            _ if is_storage => &[Role::Storage],
            _ => &[Role::Uniform],
        };
        if count.saturating_add(resources.len() as u32) > MAX_DESCRIPTORS {
            return Err(unsupported(format!("an entry point with more than {MAX_DESCRIPTORS} descriptors")));
        }
        let set = self.view.decoration(id, Decoration::DescriptorSet).unwrap_or(0);
        let binding = self
            .view
            .decoration(id, Decoration::Binding)
            .ok_or_else(|| malformed(format!("%{id} has no binding")))?;
        for (element, &role) in (0..count).flat_map(|element| roles.iter().map(move |role| (element, role))) {
            let key = match role {
                Role::Image { .. } => Key::Image,
                Role::Sampler { .. } => Key::Sampler,
                Role::AccelerationStructure => Key::AccelerationStructure,
                _ => Key::Buffer,
            };
            let mut resource = self.resource(id, key(Binding { set, binding, element }), role, ty);
            if ty != global.pointee && self.names.get(id).is_some() {
                resource.name += &format!("[{element}]");
            }
            resources.push(resource);
        }
        Ok(())
    }

    pub fn is_by_value(&self, parameter: u32) -> bool {
        self.view.is_decorated_with(parameter, Decoration::FuncParamAttr, FunctionParameterAttribute::ByVal.0)
    }

    fn describe_argument(&mut self, position: u32, id: u32) -> Result<Resource> {
        let declared = self.type_of(id)?;
        let (role, ty) = match self.types[declared].kind {
            Kind::Opaque(error) => return Err(error.into()),
            Kind::Pointer { class: StorageClass::Function, pointee, .. } => (Role::Value, pointee),
            Kind::Pointer { class, pointee, .. } => {
                let role = match class {
                    StorageClass::Workgroup => Role::Local,
                    StorageClass::UniformConstant => Role::Uniform,
                    _ => Role::Storage,
                };
                (role, self.types.add(self.sequence(Kind::Array, pointee, None, None)))
            }
            Kind::Image(ty) => (Role::Image { ty, combined: false }, declared),
            Kind::Sampler => (Role::Sampler { combined: false }, declared),
            _ => (Role::Value, declared),
        };
        Ok(self.resource(id, Key::Argument(position), role, ty))
    }

    /// Adds one buffer for each type at which a physical pointer within a resource can point.
    fn describe_addressed(&self, resources: &mut Vec<Resource>) {
        let mut pending: Vec<TypeId> = resources.iter().map(|resource| resource.ty).collect();
        let mut seen: FxHashSet<TypeId> = FxHashSet::default();
        let mut targets = Vec::new();
        while let Some(ty) = pending.pop() {
            match &self.types[ty].kind {
                _ if !seen.insert(ty) => {}
                Kind::Array(elements) => pending.push(elements.ty),
                Kind::Struct(members) => pending.extend(members.iter().map(|member| member.ty)),
                &Kind::Pointer { class: StorageClass::PhysicalStorageBuffer, pointee, .. }
                    if !targets.contains(&pointee) =>
                {
                    resources.push(self.resource(
                        0,
                        Key::Addressed(targets.len() as u32),
                        Role::Storage,
                        pointee,
                    ));
                    targets.push(pointee);
                    pending.push(pointee);
                }
                _ => {}
            }
        }
    }
}

fn is_depth_comparison(op: Op) -> bool {
    op.class() == Some(grammar::Class::Image) && op.entry().is_some_and(|entry| entry.name().contains("Dref"))
}
