//! `widths`: legalises the types again, for vectors of at most four lanes and the integers that the device has.
//!
//! An integer width that the device lacks is kept only where nothing else will do: for the bits of a float of that
//! width, for an address, in a specialisation constant, in an atomic or group operation, and in an array of shared memory.

use spirel_core::Result;
use spirel_core::grammar::{Class, Op};
use spirel_ir::{Id, Module};

use super::shader::Shader;
use super::{library, memory};
use crate::builder::Builder;
use crate::steps::{self, layout};

pub fn run(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    layout::remove_unused(b, &shader.roots())?;
    let optional = if shader.has_long_values { 8 + 16 + 64 } else { 8 + 16 };
    let mut target = b.target;
    target.integer_widths = shader.device.integer_widths & optional | 32 | unavoidable(b);
    target.max_lanes = 4;
    // A new builder forgets which types were native.
    *b = Builder::new(std::mem::replace(&mut b.module, Module::new(target.version)), target);
    b.replace(|b, id| {
        let (value, ty) = (b.arg(id, 0), b.ty(id));
        let is_split = b.op(id) == Op::Bitcast && !(b.layout(ty).is_plain && b.layout(b.ty(value)).is_plain);
        Ok(is_split.then(|| b.reinterpret(value, ty)))
    })?;
    steps::legalize_types(b)?;
    library::expand_remaining(b)
}

fn unavoidable(b: &Builder) -> u32 {
    let of_global = |&id: &Id| match b.op(id) {
        Op::TypeFloat => b.width(id),
        Op::TypePointer if memory::is_physical_pointer(b, id) => 64,
        Op::SpecConstant => b.width(b.ty(id)),
        Op::Variable => b.width(b.element_type(b.pointee(id), 0)),
        _ => 0,
    };
    let code = b.module.functions.iter().flat_map(|function| function.insts());
    let collective = code.filter(|&id| matches!(b.op(id).class(), Some(Class::Atomic | Class::NonUniform)));
    let operands = collective.flat_map(|id| b.args(id)).map(|arg| b.width(b.ty(arg)));
    b.globals().iter().map(of_global).chain(operands).fold(0, |all, width| all | width) & !1
}
