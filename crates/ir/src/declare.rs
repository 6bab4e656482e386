//! Declares aggregates and signatures, and keeps interfaces whole. Scalars, vectors and pointers are in `types`.

use spirel_core::Version;
use spirel_core::grammar::Op;

use crate::{Arena, Function, Id, Module, Operands};

impl Arena {
    /// The type of no value.
    pub fn void_type(&mut self) -> Id {
        self.intern(Op::TypeVoid, Id::NONE, &[])
    }

    /// A new array type. It is distinct from every other, however alike.
    pub fn array_type(&mut self, element: Id, count: u32) -> Id {
        let length = self.u32_constant(count);
        self.intern(Op::TypeArray, Id::NONE, &[element.into(), length.into()])
    }

    /// A new struct type, which is distinct too.
    pub fn struct_type(&mut self, members: &[Id]) -> Id {
        let members: Operands = members.iter().map(|&member| member.into()).collect();
        self.intern(Op::TypeStruct, Id::NONE, &members)
    }
}

impl Function {
    /// Gives the function the type that matches its result and its parameters.
    pub fn update_signature(&self, arena: &mut Arena) {
        const TYPE: usize = 1;
        let typed = [&self.id].into_iter().chain(&self.params);
        let types: Operands = typed.map(|&id| arena.ty(id).into()).collect();
        arena.operands_mut(self.id)[TYPE] = arena.intern(Op::TypeFunction, Id::NONE, &types).into();
    }
}

impl Module {
    /// Lets every entry point use a global variable that is no input or output. From SPIR-V 1.4 on, they must list it.
    pub fn list_in_interfaces(&mut self, variable: Id) {
        if self.header.version < Version::V1_4 {
            return;
        }
        for entry in self.preamble_of(Op::EntryPoint).collect::<Vec<_>>() {
            if self.arena.args(entry).all(|listed| listed != variable) {
                let mut operands = Operands::from_slice(self.arena.operands(entry));
                operands.push(variable.into());
                self.arena.rewrite(entry, Op::EntryPoint, &operands);
            }
        }
    }
}
