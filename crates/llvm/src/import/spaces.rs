//! Address spaces, and whether space 0 is *flat*: able to point into any memory.
//!
//! Under SPIR-V's triples space 0 is private memory, where there are no globals. A function gets its own copy of a
//! constant there, which serves unless the program can tell. If it can, or if the module is for another target, space 0
//! becomes the generic address space, and its globals lie in global memory.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::grammar::StorageClass;

use crate::calls::built_in_named;
use crate::model::{Module, Opcode, Value, ValueKind, Variable, unsupported};
use crate::target::Dialect;

pub fn storage_class(dialect: Dialect, is_flat: bool, space: u32) -> Result<StorageClass> {
    use Dialect::{Amdgpu, Nvptx, Other, Spir};
    Ok(match (dialect, space) {
        (_, 0) if is_flat => StorageClass::Generic,
        (_, 0) | (Nvptx | Amdgpu, 5) => StorageClass::Function,
        // SYCL's device and host memory are parts of the global memory.
        (_, 1) | (Spir, 5 | 6) => StorageClass::CrossWorkgroup,
        (Spir | Other, 2) => StorageClass::UniformConstant,
        (_, 3) => StorageClass::Workgroup,
        // The constant memory of other GPUs can be reached through a flat pointer, which OpenCL's cannot.
        (_, 4) => StorageClass::Generic,
        // Built-in variables lie here, and are read through private copies.
        (Spir, 7) => StorageClass::Function,
        _ => return Err(unsupported(format!("address space {space}"))),
    })
}

/// Whether a module for one of SPIR-V's triples has a global in space 0 that copies cannot stand for.
pub fn needs_flat(module: &Module) -> bool {
    let in_space_zero = module.variables.iter().filter(|variable| {
        module.types.address_space(module[variable.value].ty) == Some(0)
            && !variable.name.starts_with("llvm.")
            && built_in_named(&variable.name).is_none()
    });
    let variables: Vec<_> = in_space_zero.collect();
    if variables.is_empty() {
        return false;
    }
    let flow = Flow::of(module);
    let is_used = |value: Value| flow.users.contains_key(&value);
    let is_state = |it: &&Variable| !(it.is_constant && it.initializer.is_some()) && is_used(it.value);
    variables.iter().any(is_state) || flow.reveals(variables.iter().map(|variable| variable.value).collect())
}

/// A taint analysis, of where the addresses of constants go.
struct Flow<'a> {
    module: &'a Module,
    /// The instructions, constants and variables that use each value.
    users: FxHashMap<Value, Vec<Value>>,
}

impl<'a> Flow<'a> {
    fn of(module: &'a Module) -> Flow<'a> {
        let mut users = FxHashMap::<Value, Vec<Value>>::default();
        for user in module.values() {
            module[user].operands.iter().for_each(|&operand| users.entry(operand).or_default().push(user));
        }
        for variable in &module.variables {
            variable
                .initializer
                .into_iter()
                .for_each(|value| users.entry(value).or_default().push(variable.value));
        }
        Flow { module, users }
    }

    /// Whether one of these addresses may outlive the function that took it, or be compared with another.
    fn reveals(&self, mut pending: Vec<Value>) -> bool {
        let module = self.module;
        let mut tainted: FxHashSet<Value> = pending.iter().copied().collect();
        while let Some(value) = pending.pop() {
            for &user in self.users.get(&value).into_iter().flatten() {
                let node = &module[user];
                let mut reached = Vec::from_iter(self.may_hold_pointer(user).then_some(user));
                match (node.kind, node.opcode()) {
                    (ValueKind::Variable(_), _) if module.types.address_space(node.ty) != Some(0) => {
                        return true;
                    }
                    (_, Some(Opcode::Return | Opcode::Cast(_))) => return true,
                    (_, Some(Opcode::Compare(_))) if node.operands.iter().all(|it| tainted.contains(it)) => {
                        return true;
                    }
                    (_, Some(Opcode::Store | Opcode::Modify(_) | Opcode::CompareExchange))
                        if node.operands[1..].contains(&value) =>
                    {
                        let Some(slot) = self.alloca_of(node.operands[0]) else { return true };
                        reached.push(slot);
                    }
                    (_, Some(Opcode::Call(_))) => {
                        let Some(callee) = module.function(node.operands[0]) else { continue };
                        let passed = callee.params.iter().zip(&node.operands[1..]);
                        reached.extend(passed.filter(|&(_, &arg)| arg == value).map(|(param, _)| param.0));
                        if callee.name.starts_with("llvm.mem") && self.holds_pointers(value) {
                            let Some(slot) = node.operands.get(1).and_then(|&to| self.alloca_of(to)) else {
                                return true;
                            };
                            reached.push(slot);
                        }
                    }
                    _ => {}
                }
                pending.extend(reached.into_iter().filter(|&next| tainted.insert(next)));
            }
        }
        false
    }

    fn may_hold_pointer(&self, value: Value) -> bool {
        self.module.types.has_pointer(self.module[value].ty)
    }

    /// Whether the memory at a tainted address may hold another such address.
    fn holds_pointers(&self, address: Value) -> bool {
        match self.module[address].kind {
            ValueKind::Variable(index) => self.module.types.has_pointer(self.module.variables[index].content),
            _ => true,
        }
    }

    /// The `alloca` that `pointer` plainly points into.
    fn alloca_of(&self, pointer: Value) -> Option<Value> {
        let node = &self.module[pointer];
        let base = if let Some(Opcode::Element(_)) = node.opcode() { node.operands[0] } else { pointer };
        matches!(self.module[base].opcode(), Some(Opcode::Alloca(_))).then_some(base)
    }
}
