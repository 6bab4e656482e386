//! Entry points, and what metadata says of them.

use spirel_core::grammar::{ExecutionMode, ExecutionModel, FunctionControl, Op, SourceLanguage};
use spirel_ir::{Block, BlockData, Id, Operand, Place};

use super::Importer;
use crate::build::string;
use crate::calls::handle_named;
use crate::model::{Function, Md, TypeData};

/// The metadata whose numbers are the operands of an execution mode, and how many those are.
const MODES: [(&str, ExecutionMode, usize); 3] = [
    ("reqd_work_group_size", ExecutionMode::LocalSize, 3),
    ("work_group_size_hint", ExecutionMode::LocalSizeHint, 3),
    ("intel_reqd_sub_group_size", ExecutionMode::SubgroupSize, 1),
];

impl<'a> Importer<'a, '_> {
    pub(super) fn entry_points(&mut self) {
        let source = self.source;
        for kernel in
            source.functions.iter().filter(|function| function.is_kernel && !function.blocks.is_empty())
        {
            let mut id = self.values[kernel.value.index()];
            if self.called.contains(&kernel.value) {
                id = self.wrapper(id);
                self.origins.roots.push(id);
            }
            let head = [ExecutionModel::Kernel.0.into(), id.into()];
            self.b.announce(Op::EntryPoint, head.into_iter().chain(string(&kernel.name)));
            for (mode, numbers) in self.modes(kernel) {
                let operands = [mode.0].into_iter().chain(numbers).map(Operand::Literal);
                self.b.announce(Op::ExecutionMode, [id.into()].into_iter().chain(operands));
            }
        }
        let version = source.named_metadata.iter().find(|named| named.0 == "opencl.ocl.version");
        if let Some(&[major, minor]) = version.and_then(|named| named.1.first()).map(|&md| source.tuple(md))
            && let [Some(major @ ..100), Some(minor @ ..100)] =
                [major, minor].map(|md| source.metadata_number(md))
        {
            let version = (major * 100 + minor) * 1000;
            self.b.announce(Op::Source, [SourceLanguage::OpenCL_C.0.into(), version.into()]);
        }
    }

    fn attached(&self, function: &Function, kind: &str) -> &'a [Md] {
        function
            .attachments
            .iter()
            .find(|found| found.0 == kind)
            .map_or(&[], |found| self.source.tuple(found.1))
    }

    fn modes(&self, kernel: &Function) -> Vec<(ExecutionMode, Vec<u32>)> {
        let mut modes = Vec::new();
        for (kind, mode, count) in MODES {
            let mut numbers: Vec<u32> = self
                .attached(kernel, kind)
                .iter()
                .filter_map(|&md| self.source.metadata_number(md))
                .collect();
            if !numbers.is_empty() {
                numbers.resize(count, 1);
                modes.push((mode, numbers));
            }
        }
        modes.extend(self.type_hint(kernel).map(|hint| (ExecutionMode::VecTypeHint, vec![hint])));
        if self.forbids_contraction {
            modes.push((ExecutionMode::ContractionOff, Vec::new()));
        }
        modes
    }

    fn type_hint(&self, kernel: &Function) -> Option<u32> {
        use TypeData::{Float, Int};
        let (source, types) = (self.source, &self.source.types);
        let ty = source[source.metadata_value(*self.attached(kernel, "vec_type_hint").first()?)?].ty;
        let scalars = [Int(8), Int(16), Int(32), Int(64), Float(16), Float(32), Float(64)];
        let code = scalars.iter().position(|scalar| *scalar == types[types.scalar(ty)])?;
        Some(types.lanes(ty).unwrap_or(0) << 16 | code as u32)
    }

    /// Before LLVM 17 images and samplers are pointers, and only metadata says which a kernel takes.
    pub(super) fn handle_parameter(&mut self, function: &Function, position: usize) -> Option<Id> {
        let text = |kind: &str| self.attached(function, kind).get(position).map(|&md| self.source.string(md));
        let name = text("kernel_arg_base_type")?.strip_suffix("_t")?;
        let access = match text("kernel_arg_access_qual")? {
            "read_only" => "_ro",
            "write_only" => "_wo",
            "read_write" => "_rw",
            _ => "",
        };
        handle_named(self.b, &format!("ocl_{name}{access}"))
    }

    /// An entry point cannot be called, so a kernel that is gets one that only calls it.
    fn wrapper(&mut self, kernel: Id) -> Id {
        let b = &mut *self.b;
        let params = b
            .module
            .functions
            .iter()
            .find(|function| function.id == kernel)
            .map(|found| found.params.clone());
        let params: Vec<Id> = params.into_iter().flatten().map(|param| b.duplicate(param)).collect();
        let (ty, args) = (b.ty(kernel), [&[kernel], &params[..]].concat());
        let id = b.create(Op::Function, ty, &[FunctionControl::None.0.into(), ty.into()]);
        b.function =
            spirel_ir::Function { id, params, blocks: vec![BlockData::default()], ..Default::default() };
        (b.block, b.place) = (Block::ENTRY, Place::ANY);
        b.apply(Op::FunctionCall, ty, &args);
        b.exit(Op::Return, &[]);
        b.module.functions.push(std::mem::take(&mut b.function));
        id
    }
}
