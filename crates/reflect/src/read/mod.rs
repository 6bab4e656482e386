//! Extracts a [`Reflection`] from a module.
//!
//! `constants` evaluates lengths and sizes, `types` builds the table of types, and `access` finds what each entry
//! point uses. With those, `resources` and `interface` describe one variable at a time, and this file puts them
//! together.

mod access;
mod constants;
mod interface;
mod kernels;
mod resources;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::binary::{Binary, Inst};
use spirel_core::grammar::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};
use spirel_core::view::layout::Layout;
use spirel_core::view::{self, Names, View};
use spirel_core::{Diagnostic, Result};

use self::access::{Use, Uses, is_resource};
pub use self::constants::Constants;
use self::interface::{Interface, share_formats};
pub use self::kernels::kernel_inputs;
use self::resources::Global;
use self::types::{Module, TypeTable, UNTYPED};
use crate::model::{EntryPoint, Reflection, WorkgroupSize};
use crate::vulkan::{Stage, Stages};

/// The most variables and members that are visited. Entry points and variables share them, so the product can be
/// far larger than the module.
const MAX_ITEMS: usize = 1 << 21;

/// Reflects a module, with those of its entry points that are `chosen`. What only the others use is unused.
pub fn reflect(binary: &Binary<'_>, chosen: impl Fn(&view::EntryPoint<'_>) -> bool) -> Result<Reflection> {
    let view = &View::new(binary);
    let uses = Uses::new(view)?;
    let module = Module { view, names: &Names::new(binary), constants: &Constants::new(view) };
    let mut entries = Vec::new();
    for entry in view.entry_points.iter().filter(|entry| chosen(entry)) {
        let unknown =
            || Diagnostic::new("unknown-operand", format!("unknown execution model {}", entry.model));
        entries.push((Stage::of(entry.model).ok_or_else(|| unknown().at(entry.inst.location()))?, entry));
    }
    entries.sort_by_key(|&(stage, _)| stage);
    let stages = entries.iter().fold(Stages::default(), |all, &(stage, _)| all | stage.into());

    let mut reader = Reader::new(module, stages)?;
    for (stage, entry) in entries {
        reader.entry_point(stage, entry, &uses.of(entry.function))?;
    }
    reader.limit_access();
    let names: FxHashSet<&String> = reader.reflection.entry_points.iter().map(|entry| &entry.name).collect();
    let mut kernel_inputs = kernel_inputs(binary);
    kernel_inputs.retain(|input| input.kernel.as_ref().is_none_or(|kernel| names.contains(kernel)));
    Ok(Reflection { types: reader.table.types, kernel_inputs, ..reader.reflection })
}

/// How many items something with this name counts as.
fn weight(name: &Option<String>) -> usize {
    1 + name.as_ref().map_or(0, String::len) / 128
}

/// Whether the host must know the size of the variables of `class`, though it never sees their contents.
fn is_memory(class: StorageClass) -> bool {
    use StorageClass as C;
    matches!(class, C::Workgroup | C::TaskPayloadWorkgroupEXT | C::HitAttributeKHR)
        || matches!(class, C::RayPayloadKHR | C::IncomingRayPayloadKHR)
        || matches!(class, C::CallableDataKHR | C::IncomingCallableDataKHR)
}

struct Reader<'a, 'b> {
    module: Module<'a, 'b>,
    table: TypeTable,
    /// The variables that matter, each with its position in its list of the reflection, if it is in one.
    globals: FxHashMap<u32, (Global, Option<usize>)>,
    /// The `WorkgroupSize` constant, which overrides the execution modes.
    workgroup_size: Option<Inst<'a>>,
    reflection: Reflection,
    items: usize,
}

impl<'a, 'b> Reader<'a, 'b> {
    /// Reads all that does not depend on an entry point.
    fn new(module: Module<'a, 'b>, stages: Stages) -> Result<Self> {
        use StorageClass as C;
        let view = module.view;
        let (mut reflection, mut globals, mut roots) = (Reflection::default(), Vec::new(), Vec::new());
        for inst in view.binary.preamble() {
            match (inst.op(), inst.operands()) {
                (Op::Variable | Op::UntypedVariableKHR, _) => {
                    let unreadable = || Diagnostic::new("bad-id", "the type of a variable must be a pointer");
                    let variable = view.variable(inst).ok_or_else(|| unreadable().at(inst.location()))?;
                    let (class, ty) = (variable.class, variable.pointee.unwrap_or(UNTYPED));
                    let is_shown =
                        matches!(class, C::Input | C::Output | C::PushConstant | C::ShaderRecordBufferKHR);
                    if is_shown || is_resource(class) || is_memory(class) {
                        globals.push(Global { id: inst.words[2], class, ty });
                        roots.push(ty);
                    }
                }
                (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                    reflection.specialization_constants.extend(module.spec_constant(inst, stages))
                }
                // No block need mention such a pointer, as code can make it from an integer.
                (Op::TypePointer, &[class, pointee])
                    if C(class) == C::PhysicalStorageBuffer
                        && matches!(view.definition(pointee), Some((Op::TypeStruct, _))) =>
                {
                    roots.push(inst.words[1])
                }
                _ => {}
            }
        }
        // glslang gives `local_size_x_id` nameless constants of its own, but Vulkan takes each id once.
        let constants = &mut reflection.specialization_constants;
        constants.sort_by_key(|it| (it.id, it.name.is_none()));
        constants.dedup_by(|it, kept| it.id == kept.id && (it.name.is_none() || it.name == kept.name));
        let sizes = view.all_decorations().iter().filter(|it| it.built_in() == Some(BuiltIn::WorkgroupSize));
        let workgroup_size =
            sizes.map(|it| view.binary.inst(it.target)).rfind(|&inst| view.variable(inst).is_none());
        let table = TypeTable::new(module, roots, module.push_constant_bases(&globals)?)?;
        let mut reader =
            Reader { module, table, globals: FxHashMap::default(), workgroup_size, reflection, items: 0 };
        globals.into_iter().try_for_each(|global| reader.declare(global))?;
        reader.reflection.bindings.sort_by_key(|it| (it.set, it.binding));
        for (position, binding) in reader.reflection.bindings.iter().enumerate() {
            reader.globals.entry(binding.variable).and_modify(|(_, at)| *at = Some(position));
        }
        Ok(reader)
    }

    fn declare(&mut self, global: Global) -> Result<()> {
        if self.globals.contains_key(&global.id) {
            return Err(Diagnostic::new("bad-id", format!("%{} is defined twice", global.id)));
        }
        self.count_members(global)?;
        let (module, table, reflection) = (self.module, &self.table, &mut self.reflection);
        let blocks = match global.class {
            StorageClass::PushConstant => Some(&mut reflection.push_constants),
            StorageClass::ShaderRecordBufferKHR => Some(&mut reflection.shader_records),
            _ => None,
        };
        let position = blocks.map(|blocks| {
            blocks.push(module.block(table, global));
            blocks.len() - 1
        });
        if is_resource(global.class) {
            match module.binding(table, global) {
                Some(binding) => reflection.bindings.push(binding),
                None => reflection.other_resources.push(module.variable(table, global)),
            }
        }
        self.globals.insert(global.id, (global, position));
        Ok(())
    }

    fn count(&mut self, items: usize) -> Result<()> {
        self.items += items;
        if self.items > MAX_ITEMS {
            let message = format!("the reflection would list more than {MAX_ITEMS} variables and members");
            return Err(Diagnostic::new("too-large", message));
        }
        Ok(())
    }

    fn count_members(&mut self, global: Global) -> Result<()> {
        let types = &self.table.types;
        let block = types.as_struct(types.without_arrays(self.table.id(global.ty)));
        let names =
            block.iter().flat_map(|it| it.members.iter().map(|member| &member.name).chain([&it.name]));
        self.count(weight(&self.module.names.get(global.id)) + names.map(weight).sum::<usize>())
    }

    fn entry_point(&mut self, stage: Stage, declared: &view::EntryPoint<'_>, uses: &[Use]) -> Result<()> {
        self.count(uses.len())?;
        let has_workgroups = matches!(stage, Stage::Compute | Stage::Task | Stage::Mesh);
        let mut entry = EntryPoint {
            name: declared.name(),
            stage,
            model: declared.model,
            function: declared.function,
            inputs: Vec::new(),
            outputs: Vec::new(),
            built_in_inputs: Vec::new(),
            built_in_outputs: Vec::new(),
            bindings: Vec::new(),
            push_constants: Vec::new(),
            workgroup_size: has_workgroups.then(|| self.workgroup_size(declared.function)).flatten(),
            shared_memory: 0,
            memory: Vec::new(),
        };
        self.interface(&mut entry, declared.interface, uses)?;
        let mut memory = Vec::new();
        for uses in uses.chunk_by(|a, b| a.variable == b.variable) {
            let Some(&(global, position)) = self.globals.get(&uses[0].variable) else { continue };
            match (global.class, position) {
                (StorageClass::PushConstant, Some(position)) => {
                    self.reflection.push_constants[position].stages |= stage.into();
                    entry.push_constants.push(position);
                }
                (StorageClass::ShaderRecordBufferKHR, Some(position)) => {
                    self.reflection.shader_records[position].stages |= stage.into()
                }
                (_, Some(position)) => {
                    let binding = &mut self.reflection.bindings[position];
                    binding.stages |= stage.into();
                    binding.access = uses.iter().fold(binding.access, |all, used| all | used.access);
                    entry.bindings.push(position);
                }
                (class, None) => memory.extend(is_memory(class).then_some(global)),
            }
        }
        entry.bindings.sort_unstable();
        self.memory(&mut entry, memory);
        self.count(entry.memory.iter().map(|it| weight(&it.name)).sum())?;
        self.reflection.entry_points.push(entry);
        Ok(())
    }

    fn interface(&mut self, entry: &mut EntryPoint, listed: &[u32], uses: &[Use]) -> Result<()> {
        // Before SPIR-V 1.4, a variable may be listed twice.
        let mut listed = listed.to_vec();
        listed.sort_unstable();
        listed.dedup();
        for id in listed {
            let Some(&(global, _)) = self.globals.get(&id) else { continue };
            let (is_output, own, built_ins) = match global.class {
                StorageClass::Input => (false, &mut entry.inputs, &mut entry.built_in_inputs),
                StorageClass::Output => (true, &mut entry.outputs, &mut entry.built_in_outputs),
                _ => continue,
            };
            self.count_members(global)?;
            let uses = &uses[uses.partition_point(|used| used.variable < id)..];
            let uses = &uses[..uses.partition_point(|used| used.variable == id)];
            let interface =
                Interface { module: self.module, table: &self.table, stage: entry.stage, is_output };
            let variable = interface.variable(id, global.ty, uses);
            if variable.built_in.is_some() {
                built_ins.push(variable);
            } else if variable.members.iter().any(|member| member.built_in.is_some()) {
                built_ins.extend(variable.members.into_iter().filter(|member| member.built_in.is_some()));
            } else {
                own.push(variable);
            }
        }
        for variables in [&mut entry.inputs, &mut entry.outputs] {
            variables.sort_by_key(|it| (it.location, it.index, it.component));
        }
        share_formats(&mut entry.inputs);
        Ok(())
    }

    /// Workgroup variables follow each other as they are declared, but blocks all alias at offset 0.
    fn memory(&self, entry: &mut EntryPoint, mut globals: Vec<Global>) {
        globals.sort_by_key(|global| self.module.view.binary.definition_index(global.id));
        let mut shared = Layout::EMPTY;
        for global in globals {
            let variable = self.module.variable(&self.table, global);
            if global.class == StorageClass::Workgroup {
                let layout = Layout { size: variable.size, ..self.table.measure(variable.ty).explicit };
                shared.add_member(layout, self.module.is_block(global).then_some(0));
            }
            entry.memory.push(variable);
        }
        entry.shared_memory = shared.size;
    }

    fn workgroup_size(&self, function: u32) -> Option<WorkgroupSize> {
        let Module { view, constants, .. } = self.module;
        let ids = match self.workgroup_size {
            Some(inst) if inst.op() == Op::SpecConstantComposite => inst.operands(),
            Some(inst) => {
                let [x, y, z, ..] = constants.value(inst.result()?)?.lanes;
                return Some(WorkgroupSize { size: [x, y, z].map(|axis| axis as u32), spec_ids: [None; 3] });
            }
            None => match view.mode(function, ExecutionMode::LocalSizeId).last() {
                Some(mode) => mode.args,
                None => {
                    let size = view.mode(function, ExecutionMode::LocalSize).last()?.args.try_into().ok()?;
                    return Some(WorkgroupSize { size, spec_ids: [None; 3] });
                }
            },
        };
        let ids: [u32; 3] = ids.try_into().ok()?;
        let [x, y, z] = ids.map(|id| constants.bits(id).map(|axis| axis.try_into().unwrap_or(u32::MAX)));
        Some(WorkgroupSize {
            size: [x?, y?, z?],
            spec_ids: ids.map(|id| view.decoration(id, Decoration::SpecId)),
        })
    }

    fn limit_access(&mut self) {
        for binding in self.reflection.bindings.iter_mut().filter(|binding| binding.is_used()) {
            let permitted =
                self.module.permitted_access(self.globals[&binding.variable].0, binding.descriptor_type);
            binding.access.read &= permitted.read;
            binding.access.written &= permitted.written;
        }
    }
}
