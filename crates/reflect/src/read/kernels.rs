//! Reads the instructions of `NonSemantic.ClspvReflection`. One that is unknown or malformed is skipped.

use spirel_core::binary::{Binary, Inst, decode_string};
use spirel_core::grammar::{ClspvReflection, ExtSet, Op};

use crate::kernels::KernelInput;

/// The most bytes of text that are read. Instructions share strings, so their sum can far exceed the module.
const MAX_TEXT: usize = 1 << 26;

/// The groups of operands that an instruction starts with.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Kernel,
    Ordinal,
    Binding,
    Range,
}

fn fields(kind: ClspvReflection) -> Option<&'static [Field]> {
    use Field::{Binding, Kernel, Ordinal, Range};
    let name = kind.entry()?.name();
    Some(match kind {
        ClspvReflection::ArgumentInfo | ClspvReflection::WorkgroupVariableSize => return None,
        ClspvReflection::ArgumentWorkgroup => &[Kernel, Ordinal],
        ClspvReflection::PropertyRequiredWorkgroupSize => &[Kernel],
        ClspvReflection::ArgumentUniform => &[Kernel, Ordinal, Binding],
        ClspvReflection::ArgumentPodStorageBuffer => &[Kernel, Ordinal, Binding, Range],
        _ if name.contains("Argument") || name.contains("SamplerMask") => match name {
            _ if name.ends_with("PushConstant") => &[Kernel, Ordinal, Range],
            _ if name.ends_with("Uniform") => &[Kernel, Ordinal, Binding, Range],
            _ => &[Kernel, Ordinal, Binding],
        },
        _ if name.contains("PushConstant") => &[Range],
        _ if ["StorageBuffer", "Uniform", "Sampler"].iter().any(|end| name.ends_with(end)) => &[Binding],
        _ => &[],
    })
}

/// The instruction and its operands, if `inst` is of the set.
fn parts<'a>(binary: &Binary<'_>, inst: Inst<'a>) -> Option<(ClspvReflection, &'a [u32])> {
    let &[set, number, ref operands @ ..] = inst.operands() else { return None };
    let is_ours = inst.op() == Op::ExtInst && binary.import(set)?.set == Some(ExtSet::ClspvReflection);
    is_ours.then_some((ClspvReflection(number), operands))
}

/// What a module says of its kernels, in its own order.
pub fn kernel_inputs(binary: &Binary<'_>) -> Vec<KernelInput> {
    let mut budget = MAX_TEXT;
    binary.insts().filter_map(|inst| read(binary, inst, &mut budget)).collect()
}

fn read(binary: &Binary<'_>, inst: Inst<'_>, budget: &mut usize) -> Option<KernelInput> {
    let (kind, operands) = parts(binary, inst)?;
    let of = |id: u32, op: Op| binary.definition(id).filter(|it| it.op() == op).map(Inst::operands);
    let number = |id: &u32| of(*id, Op::Constant)?.first().copied();
    let named = |id: &u32| parts(binary, binary.definition(*id)?).map(|it| it.1);
    let mut text = |id: &u32| {
        let words = of(*id, Op::String)?;
        *budget = budget.checked_sub(4 * words.len())?;
        Some(decode_string(words))
    };
    let (kernel, ordinal, name, type_name, binding, range, numbers) = Default::default();
    let mut input =
        KernelInput { kind, kernel, ordinal, name, type_name, binding, range, numbers, text: None };
    let mut operands = operands.iter();
    if kind == ClspvReflection::Kernel {
        input.kernel = Some(text(operands.nth(1)?)?);
    }
    for field in fields(kind)? {
        let first = operands.next()?;
        match field {
            Field::Kernel => input.kernel = Some(text(named(first)?.get(1)?)?),
            Field::Ordinal => input.ordinal = Some(number(first)?),
            Field::Binding => input.binding = Some((number(first)?, number(operands.next()?)?)),
            Field::Range => input.range = Some((number(first)?, number(operands.next()?)?)),
        }
    }
    for id in operands {
        match (number(id), named(id)) {
            (Some(value), _) => input.numbers.push(value),
            (_, Some(info)) => {
                [input.name, input.type_name] =
                    [0, 1].map(|at| text(info.get(at)?).filter(|it| !it.is_empty()));
            }
            _ => input.text = text(id).filter(|text| !text.is_empty() || kind != ClspvReflection::Kernel),
        }
    }
    Some(input)
}
