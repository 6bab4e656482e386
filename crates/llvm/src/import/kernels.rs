//! Entry points, and what metadata says of them.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Decoration, ExecutionMode, ExecutionModel, FunctionControl, Op, SourceLanguage};
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Block, BlockData, DebugLoc, Id, Operand};

use super::{Importer, structors};
use crate::builder::{Builder, string};
use crate::calls::handle_named;
use crate::model::{Function, MetadataId, Module, Type, TypeData, unsupported};

/// The metadata whose numbers are the operands of an execution mode, and how many those are.
const MODES: [(&str, ExecutionMode, usize); 3] = [
    ("reqd_work_group_size", ExecutionMode::LocalSize, 3),
    ("work_group_size_hint", ExecutionMode::LocalSizeHint, 3),
    ("intel_reqd_sub_group_size", ExecutionMode::SubgroupSize, 1),
];

/// Adds the kernels that the user or `!nvvm.annotations` name. Constructors, which clang makes kernels, are none.
pub fn choose_kernels(module: &mut Module, names: &[String]) -> Result<()> {
    let mut chosen = FxHashMap::default();
    for name in names {
        let found =
            module.functions.iter().find(|function| function.name == *name && !function.blocks.is_empty());
        let missing =
            || Diagnostic::new("no-kernel", format!("the module defines no function `{}`", one_line(name)));
        chosen.insert(found.ok_or_else(missing)?.value, true);
    }
    for &annotation in module.named("nvvm.annotations") {
        if let [function, ref properties @ ..] = *module.tuple(annotation)
            && properties.iter().any(|&property| module.string(property) == "kernel")
        {
            chosen.extend(module.metadata_value(function).map(|function| (function, true)));
        }
    }
    chosen.extend(structors::all(module).map(|function| (function.value, false)));
    for function in &mut module.functions {
        function.is_kernel = chosen.get(&function.value).copied().unwrap_or(function.is_kernel);
    }
    let returns =
        |function: &&Function| module.types.signature(function.signature).is_ok_and(|it| it.0 != Type::VOID);
    match module.functions.iter().filter(|function| function.is_kernel).find(returns) {
        Some(kernel) => Err(module.locate(kernel.value, unsupported("a kernel that returns a value"))),
        None => Ok(()),
    }
}

impl<'a> Importer<'a, '_> {
    pub(super) fn entry_points(&mut self) -> Result<()> {
        for function in &self.source.functions {
            if function.is_kernel && !function.blocks.is_empty() {
                self.entry_point(function, &function.name)?;
            }
        }
        self.structor_entry_points()?;
        if let Some(version) = self.language_version() {
            self.b.push_preamble(Op::Source, [SourceLanguage::OpenCL_C.0.into(), version.into()]);
        }
        Ok(())
    }

    pub(super) fn entry_point(&mut self, kernel: &Function, name: &str) -> Result<()> {
        let mut id = self.values[kernel.value.index()];
        if self.is_adapted(kernel) {
            id = self.adapter(kernel).map_err(|error| self.source.locate(kernel.value, error))?;
        } else if self.called.contains(&kernel.value) {
            id = self.wrapper(id);
        }
        self.declare_entry_point(id, name, self.modes(kernel));
        Ok(())
    }

    pub(super) fn declare_entry_point(&mut self, id: Id, name: &str, modes: Vec<(ExecutionMode, Vec<u32>)>) {
        let head = [ExecutionModel::Kernel.0.into(), id.into()];
        self.b.push_preamble(Op::EntryPoint, head.into_iter().chain(string(name)));
        for (mode, numbers) in modes {
            let head = [id.into(), mode.0.into()];
            self.b.push_preamble(
                Op::ExecutionMode,
                head.into_iter().chain(numbers.into_iter().map(Operand::Literal)),
            );
        }
    }

    /// The version of OpenCL C, as `OpSource` writes it.
    fn language_version(&self) -> Option<u32> {
        let version = *self.source.named("opencl.ocl.version").first()?;
        match self.numbers(self.source.tuple(version))[..] {
            [major @ ..100, minor @ ..100] => Some((major * 100 + minor) * 1000),
            _ => None,
        }
    }

    fn numbers(&self, elements: &[MetadataId]) -> Vec<u32> {
        elements.iter().filter_map(|&md| self.source.metadata_number(md)).collect()
    }

    /// What one of the `kernel_arg_` lists says of a parameter.
    fn argument_info(&self, function: &Function, kind: &str, position: usize) -> Option<&'a str> {
        self.source.attached(function.value, kind).get(position).map(|&md| self.source.string(md))
    }

    /// Gives a kernel's parameter the name and the qualifier that only metadata has.
    pub(super) fn describe_parameter(&mut self, function: &Function, position: usize, param: Id) {
        if let Some(name) = self.argument_info(function, "kernel_arg_name", position) {
            self.b.set_name(param, name);
        }
        let qualifiers = self.argument_info(function, "kernel_arg_type_qual", position).unwrap_or_default();
        if qualifiers.contains("volatile") && self.b.is_pointer(self.b.ty(param)) {
            self.b.decorate(param, Decoration::Volatile, []);
        }
    }

    pub(super) fn modes(&self, kernel: &Function) -> Vec<(ExecutionMode, Vec<u32>)> {
        let mut modes = Vec::new();
        for (kind, mode, count) in MODES {
            let mut numbers = self.numbers(self.source.attached(kernel.value, kind));
            if !numbers.is_empty() {
                numbers.resize(count, 1);
                modes.push((mode, numbers));
            }
        }
        if let Some(hint) = self.type_hint(kernel) {
            modes.push((ExecutionMode::VecTypeHint, vec![hint]));
        }
        if self.origins.options.contraction.map_or(self.forbids_contraction, |is_allowed| !is_allowed) {
            modes.push((ExecutionMode::ContractionOff, Vec::new()));
        }
        for &md in self.source.named("spirv.ExecutionMode") {
            if let Some(mode) = self.stated_mode(kernel, md)
                && !modes.contains(&mode)
            {
                modes.push(mode);
            }
        }
        modes
    }

    /// Reads `!{ptr @kernel, i32 MODE, i32 OPERAND, …}`, if it is for this kernel.
    fn stated_mode(&self, kernel: &Function, md: MetadataId) -> Option<(ExecutionMode, Vec<u32>)> {
        let &[target, mode, ref operands @ ..] = self.source.tuple(md) else { return None };
        if self.source.metadata_value(target) != Some(kernel.value) {
            return None;
        }
        Some((ExecutionMode(self.source.metadata_number(mode)?), self.numbers(operands)))
    }

    /// The operand of `VecTypeHint`: the lanes in its high half, and the scalar in its low half.
    fn type_hint(&self, kernel: &Function) -> Option<u32> {
        use TypeData::{Float, Int};
        let types = &self.source.types;
        let example = *self.source.attached(kernel.value, "vec_type_hint").first()?;
        let ty = self.source[self.source.metadata_value(example)?].ty;
        let scalars = [Int(8), Int(16), Int(32), Int(64), Float(16), Float(32), Float(64)];
        let code = scalars.iter().position(|scalar| *scalar == types[types.scalar(ty)])?;
        Some(types.lanes(ty).unwrap_or(0) << 16 | code as u32)
    }

    /// Before LLVM 17 images and samplers are pointers, and only metadata says which a kernel takes.
    pub(super) fn handle_parameter(&mut self, function: &Function, position: usize) -> Option<Id> {
        let name = self.argument_info(function, "kernel_arg_base_type", position)?.strip_suffix("_t")?;
        let access = match self.argument_info(function, "kernel_arg_access_qual", position)? {
            "read_only" => "_ro",
            "write_only" => "_wo",
            "read_write" => "_rw",
            _ => "",
        };
        handle_named(self.b, &format!("ocl_{name}{access}"))
    }

    /// Makes a root that calls `callee`. An entry point cannot be called, and a function has only one linkage name.
    pub(super) fn wrapper(&mut self, callee: Id) -> Id {
        let b = &mut *self.b;
        let wrapped = b.module.functions.iter().find(|function| function.id == callee);
        let originals = wrapped.map(|function| function.params.clone()).unwrap_or_default();
        let params: Vec<Id> = originals.into_iter().map(|param| b.duplicate(param)).collect();
        let ty = b.ty(callee);
        let args = [&[callee], &params[..]].concat();
        self.root(ty, params, |b| b.apply(Op::FunctionCall, ty, &args))
    }

    /// Makes a root of one block, which returns what `body` gives.
    pub(super) fn root(&mut self, ty: Id, params: Vec<Id>, body: impl FnOnce(&mut Builder) -> Id) -> Id {
        let b = &mut *self.b;
        let id = b.create(Op::Function, ty, &[FunctionControl::None.0.into(), ty.into()]);
        b.function =
            spirel_ir::Function { id, params, blocks: vec![BlockData::default()], ..Default::default() };
        b.block = Block::ENTRY;
        b.debug_loc = DebugLoc::ANY;
        let result = body(b);
        if b.op(ty) == Op::TypeVoid {
            b.terminator(Op::Return, &[]);
        } else {
            b.terminator(Op::ReturnValue, &[result.into()]);
        }
        b.module.functions.push(std::mem::take(&mut b.function));
        self.origins.roots.push(id);
        id
    }
}
