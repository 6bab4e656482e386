//! Cooperative matrices and vectors, and the tensor layouts through which matrices are loaded.

use spirel_core::grammar::{
    CooperativeMatrixReduce, CooperativeMatrixUse as Use, TensorAddressingOperands as Addressing,
    TensorClampMode,
};

use super::memory::{self, Access};
use crate::module::Scalar;
use crate::prelude::*;
use crate::signature::want::{BOOL, I32, Want};

const CODE: &str = "bad-cooperative";

// The operands of a cooperative matrix type.
const SCOPE: usize = 1;
const ROWS: usize = 2;
const COLUMNS: usize = 3;
const USE: usize = 4;

table! {
    /// The rule of each instruction of this family.
    #[inline]
    pub fn rule(Op) -> fn(Node<'_>) -> Check {
        CooperativeMatrixLoadKHR CooperativeMatrixStoreKHR CooperativeMatrixLoadNV CooperativeMatrixStoreNV => access as _;
        CooperativeMatrixLoadTensorNV CooperativeMatrixStoreTensorNV => tensor_access as _;
        CooperativeMatrixMulAddKHR CooperativeMatrixMulAddNV => multiply as _;
        CooperativeMatrixLengthKHR CooperativeMatrixLengthNV => (|inst: Node<'_>| length(inst.op, inst.arg(0))) as _;
        CooperativeMatrixConvertUseEXT CooperativeMatrixTransposeNV => change_use as _;
        CooperativeMatrixReduceEXT => reduce as _;
        CooperativeMatrixPerElementOpEXT => per_element as _;
        TensorLayoutSetDimensionNV TensorLayoutSetStrideNV TensorLayoutSliceNV TensorLayoutSetBlockSizeNV
        TensorViewSetDimensionNV TensorViewSetStrideNV => per_dimension as _;
        CooperativeVectorLoadNV CooperativeVectorStoreNV CooperativeVectorOuterProductAccumulateNV
        CooperativeVectorMatrixMulNV CooperativeVectorMatrixMulAddNV => vector as _;
        BitCastArrayQCOM ExtractSubArrayQCOM CompositeConstructCoopMatQCOM CompositeExtractCoopMatQCOM => array as _;
    }
}

/// Whether two constants are equal, as far as is known before specialisation.
fn agree(a: Node<'_>, b: Node<'_>) -> bool {
    a.value().zip(b.value()).is_none_or(|(a, b)| a == b)
}

fn use_of(ty: Node<'_>) -> Option<Use> {
    ty.arg(USE).value().map(|value| Use(value as u32))
}

fn same_size(a: Node<'_>, b: Node<'_>, is_transposed: bool) -> Check {
    ensure!(a.op == b.op, "{a} and {b} must be the same kind of cooperative matrix");
    let (rows, columns) = if is_transposed { (COLUMNS, ROWS) } else { (ROWS, COLUMNS) };
    ensure!(agree(a.arg(SCOPE), b.arg(SCOPE)), "{a} and {b} differ in scope");
    ensure!(
        agree(a.arg(ROWS), b.arg(rows)) && agree(a.arg(COLUMNS), b.arg(columns)),
        "the rows and columns of {a} and {b} do not correspond"
    );
    Ok(())
}

pub fn same_shape(a: Node<'_>, b: Node<'_>) -> Check {
    same_size(a, b, false)?;
    ensure!(agree(a.arg(USE), b.arg(USE)), "{a} and {b} differ in use");
    Ok(())
}

pub fn conversion(inst: Node<'_>, to: Node<'_>, from: Node<'_>) -> Check {
    let module = inst.module;
    let is_accumulator = |ty| use_of(ty) == Some(Use::MatrixAccumulatorKHR);
    if inst.has(Decoration::CooperativeMatrixTransposeEXT) {
        ensure!(
            is_accumulator(from) && !is_accumulator(to),
            "a transposing conversion goes from an accumulator to an A or B matrix"
        );
        return same_size(to, from, true);
    }
    let may_change_use = module.has(Capability::CooperativeMatrixConversionsEXT)
        && is_accumulator(from) != is_accumulator(to)
        || module.has(Capability::CooperativeMatrixConversionsNV) && is_accumulator(from);
    if may_change_use && inst.op != Op::Bitcast { same_size(to, from, false) } else { same_shape(to, from) }
}

fn change_use(inst: Node<'_>) -> Check {
    let (to, from) = (inst.ty(), inst.arg(0).ty());
    let (a, b) = (to.element(), from.element());
    ensure!(
        a == b || a.is_int() && b.is_int() && a.shape().width == b.shape().width,
        "{to} and {from} differ in component type"
    );
    ensure!(to.arg(USE) != from.arg(USE), "{} must change the use", inst.op);
    if let (Some(a), Some(b)) = (use_of(to), use_of(from)) {
        let accumulators = [a, b].iter().filter(|&&it| it == Use::MatrixAccumulatorKHR).count();
        ensure!(accumulators == 1, "{} converts between an accumulator and an A or B matrix", inst.op);
    }
    if inst.op == Op::CooperativeMatrixTransposeNV {
        same_size(to, from, true)
    } else {
        conversion(inst, to, from)
    }
}

pub fn length(op: Op, ty: Node<'_>) -> Check {
    let expected = if op == Op::CooperativeMatrixLengthKHR {
        Op::TypeCooperativeMatrixKHR
    } else {
        Op::TypeCooperativeMatrixNV
    };
    ensure!(ty.op == expected, "{op} takes an {expected}, not {ty}");
    Ok(())
}

/// The size of a matrix that a workgroup shares depends on the size of the workgroup.
pub fn workgroup_size_is_known(ty: Node<'_>) -> Check {
    let overview = &ty.module.overview;
    ensure!(
        !overview.lacks_size_mode || overview.workgroup_size.is_some(),
        "a matrix of Workgroup scope needs a workgroup size"
    );
    ensure!(
        overview.last_size < Some(ty.index),
        "the workgroup size must be defined before a matrix of Workgroup scope"
    );
    Ok(())
}

fn access(inst: Node<'_>) -> Check {
    let (op, pointer) = (inst.op, inst.arg(0).ty());
    let is_store = matches!(op, op!(CooperativeMatrixStoreKHR | CooperativeMatrixStoreNV));
    let is_shared = matches!(pointer.class(), class!(Workgroup | StorageBuffer | PhysicalStorageBuffer));
    vulkan!(inst, "Pointer-08973", is_shared, "{op} cannot take a {} pointer", pointer.class());
    let pointee = pointer.pointee();
    ensure!(
        !pointee.exists() || pointee.without_arrays().is_numeric(),
        "{op} needs a pointer to numbers, not to {pointee}"
    );
    let layout_at = 1 + usize::from(is_store);
    if matches!(op, op!(CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR))
        && matches!(inst.arg(layout_at).value(), Some(0 | 1))
    {
        ensure!(inst.args.len() > layout_at + 1, "a row-major or column-major layout needs a stride");
    }
    if inst.args.len() <= layout_at + 2 {
        return Ok(());
    }
    memory::operands(
        inst,
        layout_at + 2,
        &[pointer],
        inst.module.missing(),
        if is_store { Access::Write } else { Access::Read },
    )
    .map(drop)
}

fn tensor_access(inst: Node<'_>) -> Check {
    let (is_load, matrix, layout) =
        (inst.op == Op::CooperativeMatrixLoadTensorNV, inst.arg(1).ty(), inst.arg(2).ty());
    ensure!(inst.arg(0).ty().op == Op::TypePointer, "{} needs a typed pointer", inst.op);
    let access = if is_load { Access::Read } else { Access::Write };
    let at = memory::operands(inst, 3, &[inst.arg(0).ty()], inst.module.missing(), access)?;
    let (mask, mut operands) = (Addressing(inst.word(at)), inst.args_from(at + 1));
    for (flag, operand) in mask.flags().zip(&mut operands) {
        if flag == Addressing::TensorView {
            Want::Type(Op::TypeTensorViewNV).require(inst, operand, "the view")?;
            continue;
        }
        ensure!(
            is_load && mask.intersects(Addressing::DecodeFunc),
            "{flag} is for loads that have a DecodeFunc"
        );
        ensure!(operand.op == Op::Function, "{operand} is not a function");
        let (signature, returned) = (operand.arg(1), operand.ty());
        let fits = match flag {
            Addressing::DecodeFunc => returned == matrix.element(),
            _ => {
                returned.is_vector()
                    && returned.element() == matrix.element()
                    && matches!(returned.count(), None | Some(2 | 4 | 8))
            }
        };
        ensure!(fits, "the {flag} of {matrix} cannot return {returned}");
        let is_coordinate = |ty: Node<'_>| {
            ty.op == Op::TypeArray && ty.element().is_int32() && agree(ty.arg(1), layout.arg(0))
        };
        ensure!(
            signature.arg(1).class() == StorageClass::PhysicalStorageBuffer
                && is_coordinate(signature.arg(2))
                && is_coordinate(signature.arg(3)),
            "{flag} takes a PhysicalStorageBuffer pointer, and two arrays with a 32-bit integer for each dimension"
        );
    }
    Ok(())
}

fn multiply(inst: Node<'_>) -> Check {
    let [a, b, c, d] = [inst.arg(0).ty(), inst.arg(1).ty(), inst.arg(2).ty(), inst.ty()];
    let sizes = [
        ("scope", &[a.arg(SCOPE), b.arg(SCOPE), c.arg(SCOPE), d.arg(SCOPE)][..]),
        ("size M", &[a.arg(ROWS), c.arg(ROWS), d.arg(ROWS)]),
        ("size N", &[b.arg(COLUMNS), c.arg(COLUMNS), d.arg(COLUMNS)]),
        ("size K", &[a.arg(COLUMNS), b.arg(ROWS)]),
    ];
    for (name, values) in sizes {
        ensure!(
            values.iter().all(|&x| values.iter().all(|&y| agree(x, y))),
            "the matrices disagree on the {name}"
        );
    }
    for (ty, expected) in [
        (a, Use::MatrixAKHR),
        (b, Use::MatrixBKHR),
        (c, Use::MatrixAccumulatorKHR),
        // spirv-val does not look at the use of the result.
        (if inst.module.options.strict { d } else { c }, Use::MatrixAccumulatorKHR),
    ] {
        ensure!(use_of(ty).is_none_or(|found| found == expected), "{ty} must have the use {expected}");
    }
    Ok(())
}

fn reduce(inst: Node<'_>) -> Check {
    use CooperativeMatrixReduce as Reduce;
    let (to, from, mask) = (inst.ty(), inst.arg(0).ty(), Reduce(inst.word(1)));
    ensure!(
        to.element() == from.element() && agree(to.arg(SCOPE), from.arg(SCOPE)),
        "{to} and {from} differ in component type or scope"
    );
    ensure!(
        [to, from].iter().all(|&ty| use_of(ty).is_none_or(|it| it == Use::MatrixAccumulatorKHR)),
        "only accumulators can be reduced"
    );
    let is_halved = |at| {
        to.arg(at).value().zip(from.arg(at).value()).is_none_or(|(to, from)| Some(from) == to.checked_mul(2))
    };
    let fits = match mask {
        Reduce::Row => agree(to.arg(ROWS), from.arg(ROWS)),
        Reduce::Column => agree(to.arg(COLUMNS), from.arg(COLUMNS)),
        Reduce(4) => is_halved(ROWS) && is_halved(COLUMNS),
        _ => mask.0 < 4,
    };
    ensure!(fits, "reducing {from} by {mask} does not give {to}");
    let (function, element) = (inst.arg(2), to.element());
    ensure!(
        function.op == Op::Function && function.arg(1).args == [element.id; 3],
        "{function} must be a function that combines two of {element} into one"
    );
    Ok(())
}

fn per_element(inst: Node<'_>) -> Check {
    let (ty, function) = (inst.ty(), inst.arg(1));
    ensure!(function.op == Op::Function, "{function} is not a function");
    let signature = function.arg(1);
    ensure!(function.ty() == ty.element(), "{function} must return {}", ty.element());
    ensure!(
        signature.args.len() == inst.args.len() + 2,
        "{function} must take a row, a column, an element and each further operand"
    );
    ensure!(
        signature.arg(1).is_int32() && signature.arg(2).is_int32() && signature.arg(3) == ty.element(),
        "{function} must first take two 32-bit integers and {}",
        ty.element()
    );
    for (operand, parameter) in inst.args_from(2).zip(signature.args_from(4)) {
        let given = operand.ty();
        let fits = if given.is_cooperative() {
            given == ty && parameter == ty.element()
        } else {
            given == parameter
        };
        ensure!(fits, "{operand} has the type {given}, which does not suit the parameter {parameter}");
    }
    Ok(())
}

pub fn tensor_addressing(ty: Node<'_>) -> Check {
    I32.require(ty, ty.arg(0), "the number of dimensions")?;
    let dimensions = ty.arg(0).value();
    ensure!(dimensions.is_none_or(|count| (1..=5).contains(&count)), "a tensor has 1 to 5 dimensions");
    if ty.op == Op::TypeTensorLayoutNV {
        I32.require(ty, ty.arg(1), "the clamp mode")?;
        ensure!(
            ty.arg(1).value().is_none_or(|mode| TensorClampMode(mode as u32).entry().is_some()),
            "{} is not a clamp mode",
            ty.arg(1)
        );
        return Ok(());
    }
    BOOL.require(ty, ty.arg(1), "HasDimensions")?;
    ty.args_from(2).try_for_each(|axis| I32.require(ty, axis, "an axis"))?;
    let count = ty.args_from(2).len() as u64;
    ensure!(dimensions.is_none_or(|it| it == count), "the permutation needs one entry for each dimension");
    if let Some(mut axes) = ty.args_from(2).map(Node::value).collect::<Option<Vec<u64>>>() {
        axes.sort_unstable();
        ensure!(axes.into_iter().eq(0..count), "the axes are not a permutation");
    }
    Ok(())
}

fn per_dimension(inst: Node<'_>) -> Check {
    let each = if inst.op == Op::TensorLayoutSliceNV { 2 } else { 1 };
    let given = inst.args_from(1).len() as u64;
    ensure!(
        inst.ty().arg(0).value().is_none_or(|count| count.wrapping_mul(each) == given),
        "{} takes {each} values for each dimension",
        inst.op
    );
    Ok(())
}

fn vector(inst: Node<'_>) -> Check {
    let (pointer, nothing) = (inst.arg(0).ty(), inst.module.missing());
    match inst.op {
        Op::CooperativeVectorLoadNV if inst.args.len() > 2 => {
            memory::operands(inst, 2, &[pointer], nothing, Access::Read).map(drop)?
        }
        Op::CooperativeVectorStoreNV if inst.args.len() > 3 => {
            memory::operands(inst, 3, &[pointer], nothing, Access::Write).map(drop)?
        }
        Op::CooperativeVectorOuterProductAccumulateNV => {
            ensure!(
                inst.arg(2).ty().element() == inst.arg(3).ty().element(),
                "the two vectors differ in component type"
            );
        }
        op!(CooperativeVectorMatrixMulNV | CooperativeVectorMatrixMulAddNV) => {
            let rows = inst.arg(if inst.op == Op::CooperativeVectorMatrixMulNV { 5 } else { 8 });
            ensure!(agree(inst.ty().arg(1), rows), "the result must have M components");
        }
        _ => {}
    }
    Ok(())
}

fn array(inst: Node<'_>) -> Check {
    let (op, to, from) = (inst.op, inst.ty(), inst.arg(0).ty());
    let bits = |ty: Node<'_>, count: Option<u64>| {
        count.map(|count| count.wrapping_mul(ty.element().shape().width.into()))
    };
    let (matrix, array) = match op {
        Op::BitCastArrayQCOM => {
            ensure!(
                bits(to, to.count()).zip(bits(from, from.count())).is_none_or(|(a, b)| a == b),
                "{from} and {to} differ in size"
            );
            return Ok(());
        }
        Op::ExtractSubArrayQCOM => {
            ensure!(to.element() == from.element(), "{from} and {to} differ in element type");
            return Ok(());
        }
        Op::CompositeConstructCoopMatQCOM => (to, from),
        _ => (from, to),
    };
    let (component, is_accumulator) = (matrix.element(), use_of(matrix) == Some(Use::MatrixAccumulatorKHR));
    let is_known = if component.is_int() {
        component.shape().width == if is_accumulator { 32 } else { 8 }
    } else {
        matches!(component.shape().width, 16 | 32)
    };
    ensure!(is_known, "{op} cannot take {matrix} in this use");
    let is_packed = array.element().is_int32() && array.element().shape().scalar == Scalar::UNSIGNED;
    ensure!(
        is_packed || array.element() == component,
        "the array must be of {component}, or of unsigned 32-bit integers"
    );
    let line = bits(
        matrix,
        matrix.arg(if use_of(matrix) == Some(Use::MatrixBKHR) { ROWS } else { COLUMNS }).value(),
    );
    ensure!(
        is_accumulator || line.is_none_or(|line| line == 256),
        "a row of an A matrix, or a column of a B matrix, must have 256 bits"
    );
    ensure!(
        line.zip(bits(array, array.count())).is_none_or(|(a, b)| a == b),
        "{array} must be as large as one line of {matrix}"
    );
    Ok(())
}
