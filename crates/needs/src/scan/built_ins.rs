//! Built-ins whose need depends on whether they are used, or on the stage.

use spirel_core::grammar::{BuiltIn, Class, ExecutionModel, Op, StorageClass};
use spirel_core::view::Applied;

use super::Scan;
use crate::{Force, Rule};

/// Compilers declare these in every `gl_PerVertex` block, whether the shader uses them or not.
pub(crate) fn is_free_until_used(built_in: BuiltIn) -> bool {
    matches!(built_in, BuiltIn::ClipDistance | BuiltIn::CullDistance | BuiltIn::PointSize)
}

impl Scan<'_, '_> {
    pub(super) fn built_ins(&mut self) {
        match (self.inst.op(), self.inst.operands()) {
            (Op::Variable, &[class, ..])
                if matches!(StorageClass(class), StorageClass::Input | StorageClass::Output) =>
            {
                self.interface_variable();
            }
            (Op::AccessChain | Op::InBoundsAccessChain, [base, indices @ ..]) => {
                self.reach(*base, Some(indices))
            }
            (Op::Load | Op::Store, &[pointer, ..]) => self.reach(pointer, None),
            (Op::CopyMemory, &[target, source, ..]) => {
                [target, source].into_iter().for_each(|id| self.reach(id, None))
            }
            (Op::FunctionCall, arguments) => arguments.iter().for_each(|&id| self.reach(id, None)),
            _ => {}
        }
    }

    fn interface_variable(&mut self) {
        let (view, variable) = (self.view, self.inst.words[2]);
        for built_in in view.built_ins(variable) {
            self.own_marks().has_built_in = true;
            // A built-in declared as a separate variable is deliberate, and its mere presence may enable the feature.
            self.used(built_in, Some(variable), Force::Possible);
        }
        let block =
            view.pointer_of(variable).and_then(|pointer| pointer.pointee).map(|ty| view.without_arrays(ty));
        for built_in in [Some(variable), block].into_iter().flatten().flat_map(|id| view.built_ins(id)) {
            let rule = match built_in {
                BuiltIn::Layer => Rule::EarlyLayer,
                BuiltIn::ViewportIndex => Rule::EarlyViewport,
                _ => continue,
            };
            let early = [ExecutionModel::Vertex, ExecutionModel::TessellationEvaluation];
            self.rule_if(self.is_in_stage(Some(variable), &early), rule);
        }
    }

    pub(super) fn built_in_operand(&mut self, id: u32) {
        let is_use = self.marks(id).has_built_in
            && self.view.type_of(id).is_some()
            && self.inst.op().class() != Some(Class::Annotation)
            && !self.is_non_semantic();
        if is_use {
            for built_in in self.view.built_ins(id) {
                self.used(built_in, Some(id), Force::Stated);
            }
        }
    }

    fn is_non_semantic(&self) -> bool {
        let (Op::ExtInst, &[set, ..]) = (self.inst.op(), self.inst.operands()) else { return false };
        self.view.binary.import(set).is_some_and(|import| import.non_semantic)
    }

    /// Uses the member of a block that `indices` lead to from `pointer`, or with none every member.
    fn reach(&mut self, pointer: u32, indices: Option<&[u32]>) {
        let view = self.view;
        let Some(mut ty) = view.pointer_of(pointer).and_then(|pointer| pointer.pointee) else { return };
        if !self.marks(ty).has_built_in {
            return;
        }
        let mut depth = 0;
        while let Some(element) = view.element(ty) {
            (ty, depth) = (element, depth + 1);
        }
        let member = match indices.map(|indices| indices.get(depth)) {
            Some(None) => return,
            Some(Some(&index)) => view.constant(index),
            None => None,
        };
        let is_reached = |applied: &&Applied<'_>| member.is_none_or(|member| applied.member == member);
        for built_in in view.decorations(ty).iter().filter(is_reached).filter_map(Applied::built_in) {
            self.used(built_in, self.marks(pointer).root, Force::Stated);
        }
    }

    fn used(&mut self, built_in: BuiltIn, variable: Option<u32>, force: Force) {
        let tessellation = [ExecutionModel::TessellationControl, ExecutionModel::TessellationEvaluation];
        match built_in {
            BuiltIn::ClipDistance => self.rule_with(Rule::ClipDistance, force),
            BuiltIn::CullDistance => self.rule_with(Rule::CullDistance, force),
            BuiltIn::PointSize => {
                if self.is_in_stage(variable, &[ExecutionModel::Geometry]) {
                    self.rule_with(Rule::GeometryPointSize, force);
                }
                if self.is_in_stage(variable, &tessellation) {
                    self.rule_with(Rule::TessellationPointSize, force);
                }
            }
            _ => {}
        }
    }

    /// Whether an entry point of one of `models` has `variable`, or any variable where that is not known.
    fn is_in_stage(&self, variable: Option<u32>, models: &[ExecutionModel]) -> bool {
        models.iter().any(|&model| self.view.is_listed(model, variable))
    }
}
