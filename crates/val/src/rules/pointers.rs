//! Logical pointers: which instructions may produce one, and which may consume one (specification, section 2.16.1).

use crate::module::Mark;
use crate::prelude::*;

const CODE: &str = "logical-pointer";

pub fn is_limited(ty: Node<'_>) -> bool {
    ty.is_logical_pointer() && !ty.module.relaxes_pointers()
}

/// Checks an instruction whose result is a pointer.
#[inline]
pub fn result(inst: Node<'_>) -> Check {
    let (module, op, ty) = (inst.module, inst.op, inst.ty());
    if !is_limited(ty) {
        return Ok(());
    }
    match op {
        op!(Variable
            | UntypedVariableKHR
            | FunctionParameter
            | ImageTexelPointer
            | UntypedImageTexelPointerEXT)
        | op!(Undef
            | PoisonKHR
            | BufferPointerEXT
            | AllocateNodePayloadsAMDX
            | ConstantFunctionPointerINTEL) => return Ok(()),
        op!(AccessChain | InBoundsAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR)
        | op!(CopyObject | RawAccessChainNV) => {
            if inst.base().is_some_and(|base| base.is(Mark::VariablePointer)) {
                inst.mark(Mark::VariablePointer);
            }
            return Ok(());
        }
        op!(Select
            | Phi
            | Function
            | FunctionCall
            | Load
            | ConstantNull
            | PtrAccessChain
            | UntypedPtrAccessChainKHR) => {
            let class = ty.class();
            let vuid = match (op, class) {
                (op!(PtrAccessChain | UntypedPtrAccessChainKHR), StorageClass::Workgroup) => "Base-07651",
                (op!(PtrAccessChain | UntypedPtrAccessChainKHR), StorageClass::StorageBuffer) => "Base-07652",
                (op!(PtrAccessChain | UntypedPtrAccessChainKHR), _) => "Base-07650",
                _ => "",
            };
            ensure!(module.has_variable_pointers(class), vuid vuid, "{op} can give a {class} pointer only where a variable-pointers capability covers that class");
        }
        _ => fail!("{op} cannot give a logical pointer"),
    }
    if op == Op::Function {
        return Ok(());
    }
    inst.mark(Mark::VariablePointer);
    variable(inst)
}

fn variable(inst: Node<'_>) -> Check {
    let (module, pointee) = (inst.module, inst.ty().pointee());
    ensure!(
        !pointee.is_array() || !pointee.element().is_block(),
        "a variable pointer cannot point to an array of blocks"
    );
    ensure!(
        !pointee.holds(TypeFlags::MATRIX),
        "a variable pointer cannot point to what is or contains a matrix"
    );
    let step = match inst.op {
        Op::Phi => 2,
        Op::Select => 1,
        _ => return Ok(()),
    };
    let sources = inst.args_from(usize::from(inst.op == Op::Select)).step_by(step);
    for source in sources.clone() {
        let held = if source.is_variable() { source.data_type() } else { module.missing() };
        ensure!(
            !held.is_array() || !held.element().is_block(),
            "a variable pointer cannot point to an array of blocks"
        );
        ensure!(
            !held.holds(TypeFlags::MATRIX) && !is_inside_matrix(source),
            "a variable pointer cannot point into a matrix, as {source} does"
        );
    }
    if !module.has(Capability::VariablePointers) {
        let mut roots = sources.map(Node::root).filter(|root| root.is_variable());
        let first = roots.next();
        ensure!(
            roots.all(|root| Some(root) == first),
            "without the VariablePointers capability, the choices must point into one buffer"
        );
    }
    Ok(())
}

fn is_inside_matrix(pointer: Node<'_>) -> bool {
    if !matches!(pointer.op, op!(AccessChain | InBoundsAccessChain)) {
        return false;
    }
    let mut ty = pointer.arg(0).ty().pointee();
    pointer.args_from(1).any(|index| {
        let is_matrix = ty.op == Op::TypeMatrix;
        ty = if ty.op == Op::TypeStruct {
            ty.member(index.value().unwrap_or(0) as usize)
        } else {
            ty.element()
        };
        is_matrix
    })
}

/// Checks an instruction that takes `pointer`.
#[inline]
pub fn operand(inst: Node<'_>, pointer: Node<'_>) -> Check {
    let (op, ty) = (inst.op, pointer.ty());
    if !is_limited(ty) {
        return Ok(());
    }
    match op {
        op!(CompositeConstruct
            | CompositeInsert
            | ConstantComposite
            | SpecConstantComposite
            | Bitcast
            | TraceNV
            | ExecuteCallableNV)
        | op!(ConvertUToImageNV | ConvertUToSamplerNV | ConvertUToSampledImageNV)
        | op!(ConvertImageToUNV | ConvertSamplerToUNV | ConvertSampledImageToUNV) => {
            fail!("{op} cannot take the logical pointer {pointer}")
        }
        op!(ReturnValue | Select | Phi | Variable | PtrEqual | PtrNotEqual | PtrDiff) => {
            ensure!(
                inst.module.has_variable_pointers(ty.class()),
                "{op} can take a {} pointer only where a variable-pointers capability covers that class",
                ty.class()
            );
        }
        op!(ArrayLength | UntypedArrayLengthKHR) => {
            ensure!(!pointer.is(Mark::VariablePointer), "{op} cannot take the variable pointer {pointer}");
        }
        _ => {}
    }
    Ok(())
}

/// Checks a logical pointer that is passed to a function.
pub fn argument(pointer: Node<'_>) -> Check {
    let (module, class) = (pointer.module, pointer.ty().class());
    let is_variable = module.has_variable_pointers(class);
    ensure!(
        is_variable
            || matches!(
                class,
                class!(UniformConstant | Function | Private | Workgroup | AtomicCounter | TileImageEXT)
            )
            || matches!(class, class!(TileAttachmentQCOM | HitObjectAttributeNV | HitObjectAttributeEXT)),
        "the {class} pointer {pointer} cannot be an argument"
    );
    ensure!(
        is_variable
            || class == StorageClass::UniformConstant
            || pointer.is_variable()
            || pointer.op == Op::FunctionParameter,
        "the argument {pointer} must be a variable or a parameter itself"
    );
    Ok(())
}
