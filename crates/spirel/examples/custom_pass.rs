//! A pass of your own, in a pipeline: it hunts NaNs by making each one that a product gives into a loud number.

#![allow(clippy::print_stdout)]

use spirel::ir::{Module, Opcode, Operand};
use spirel::{Assembler, Disassembler, Optimizer, Result};

fn expose_nans(module: &mut Module) -> Result<()> {
    let [multiply, is_nan, select] = ["OpFMul", "OpIsNan", "OpSelect"].map(Opcode::named);
    let (multiply, is_nan, select) = (multiply?, is_nan?, select?);
    let boolean = module.declare(Opcode::named("OpTypeBool")?, None, &[]);
    let float = module.declare(Opcode::named("OpTypeFloat")?, None, &[Operand::Literal(32)]);
    let loud =
        module.declare(Opcode::named("OpConstant")?, Some(float), &[Operand::Literal(1e6_f32.to_bits())]);
    for inst in module.code() {
        if module.opcode(inst) == multiply && module.result_type(inst) == Some(float) {
            // The old instruction has the users, so it becomes the last of the three.
            let product = module.insert_before(inst, multiply, Some(float), &module.operands(inst));
            let test = module.insert_before(inst, is_nan, Some(boolean), &[Operand::Inst(product)]);
            module.rewrite(inst, select, &[test, loud, product].map(Operand::Inst));
        }
    }
    Ok(())
}

fn instrumented() -> Result<Vec<u32>> {
    let words = Assembler::new().assemble(include_str!("scale.spvasm"))?;
    Ok(Optimizer::new().pass("expose-nans", expose_nans).flag("-O")?.optimize(&words)?.words)
}

fn main() -> Result<()> {
    print!("{}", Disassembler::new().disassemble(&instrumented()?)?);
    Ok(())
}

#[test]
fn a_nan_becomes_loud() -> Result<()> {
    let job = "version = 1\nsize = [2]\ninputs.data.values = [1, nan]\nexpect.data.values = [3, 5e5]";
    assert!(spirel::Runner::new().run(&instrumented()?, job)?.bytes("data").is_some());
    Ok(())
}
