//! Logical pointers that are treated as values.

use spirel_core::grammar::{AddressingModel, Op, StorageClass};

use super::Scan;
use crate::Rule;

impl Scan<'_, '_> {
    pub(super) fn pointers(&mut self) {
        let (op, operands) = (self.inst.op(), self.inst.operands());
        self.own_marks().root = match (op, operands) {
            (Op::Variable | Op::UntypedVariableKHR, _) => self.inst.result(),
            (
                Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::CopyObject,
                &[base, ..],
            )
            | (Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR, &[_, base, ..]) => {
                self.marks(base).root
            }
            _ => None,
        };
        if matches!(self.addressing, AddressingModel::Physical32 | AddressingModel::Physical64) {
            return;
        }
        let result_type = self.inst.result_type();
        match (op, operands) {
            (Op::Select, [_, choices @ ..]) => self.choice(choices.iter()),
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _) => {
                self.own_marks().held_pointer = self.inst.result()
            }
            (Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray, parts) => {
                let held = parts.iter().filter_map(|&part| self.marks(part).held_pointer);
                let is = |ty, class| self.class(Some(ty)) == Some(class);
                self.own_marks().held_pointer = held
                    .max_by_key(|&ty| (is(ty, StorageClass::Workgroup), is(ty, StorageClass::StorageBuffer)));
            }
            (Op::Phi, _) => self.choice(operands.iter().step_by(2)),
            (Op::PtrAccessChain | Op::UntypedPtrAccessChainKHR | Op::ConstantNull | Op::Undef, _) => {
                self.variable_pointer(result_type);
            }
            (Op::Load | Op::Function | Op::CompositeExtract, _) => self.untraced_pointer(result_type),
            (Op::Store, &[_, value, ..]) => self.untraced_pointer(self.view.type_of(value)),
            (Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, &[left, _]) => {
                self.variable_pointer(self.view.type_of(left));
            }
            (Op::Variable, _) => {
                let pointee = self.view.variable(self.inst).and_then(|pointer| pointer.pointee);
                self.untraced_pointer(pointee.and_then(|ty| self.marks(ty).held_pointer));
            }
            (Op::FunctionCall, [_, arguments @ ..]) => arguments.iter().for_each(|&id| self.argument(id)),
            _ => {}
        }
    }

    fn class(&self, ty: Option<u32>) -> Option<StorageClass> {
        Some(self.view.pointer(ty?)?.class)
    }

    fn variable_pointer(&mut self, ty: Option<u32>) {
        match self.class(ty) {
            None | Some(StorageClass::PhysicalStorageBuffer) => {}
            Some(StorageClass::StorageBuffer) => self.rule(Rule::BufferPointer),
            Some(StorageClass::Workgroup) => self.rule(Rule::WorkgroupPointer),
            // No capability allows these, but spirv-val lets some through where one is declared.
            Some(_) => self.rule(Rule::SomeBuffers),
        }
    }

    fn untraced_pointer(&mut self, ty: Option<u32>) {
        self.variable_pointer(ty);
        self.rule_if(self.class(ty) == Some(StorageClass::StorageBuffer), Rule::SomeBuffers);
    }

    fn choice<'c>(&mut self, choices: impl Iterator<Item = &'c u32>) {
        let ty = self.inst.result_type();
        self.variable_pointer(ty);
        if self.class(ty) != Some(StorageClass::StorageBuffer) {
            return;
        }
        let is_null = |id| matches!(self.view.definition(id), Some((Op::ConstantNull, _)));
        let roots: Vec<_> = choices.filter(|&&id| !is_null(id)).map(|&id| self.marks(id).root).collect();
        let first = roots.iter().flatten().next();
        self.rule_if(roots.iter().flatten().any(|root| Some(root) != first), Rule::TwoBuffers);
        // One variable may be an array of buffers.
        let pointee = first.and_then(|&root| self.view.pointer_of(root)?.pointee);
        let is_array = pointee.is_some_and(|ty| self.view.element(ty).is_some());
        self.rule_if(is_array || roots.contains(&None), Rule::SomeBuffers);
    }

    fn argument(&mut self, id: u32) {
        let ty = self.view.type_of(id);
        let is_whole = matches!(
            self.view.definition(id),
            Some((Op::Variable | Op::UntypedVariableKHR | Op::FunctionParameter, _))
        );
        match self.class(ty) {
            Some(StorageClass::StorageBuffer) => self.untraced_pointer(ty),
            Some(StorageClass::Workgroup) if !is_whole => self.variable_pointer(ty),
            _ => {}
        }
    }
}
