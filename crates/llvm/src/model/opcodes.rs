//! LLVM's operations and their modifiers, with the keyword and the bitcode number of each.
//!
//! Where SPIR-V has an opcode of the same meaning, that opcode is the operation's name here.

use bitflags::bitflags;
use spirel_core::grammar::{Op, Scope};

use super::Type;

/// Operands are in the order of the text, unless it is said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    Binary(Op),
    Negate,
    Cast(Op),
    Compare(Op),
    Select,
    Freeze,
    /// `getelementptr`, with the type that it steps over.
    Element(Type),
    ExtractElement,
    InsertElement,
    Shuffle,
    /// The numbers are the indices.
    ExtractValue,
    InsertValue,
    /// The operand is the count.
    Alloca(Type),
    Load,
    /// The pointer comes first, as in every other access.
    Store,
    Fence,
    CompareExchange,
    Modify(Modify),
    /// The callee comes first. It holds the function type, and the numbers are the arguments' alignments.
    Call(Type),
    /// The numbers are the blocks.
    Phi,
    Return,
    Branch,
    /// The selector and then the cases; the default block and then theirs.
    Switch,
    Unreachable,
}

/// Stands for `addrspacecast` in any direction.
pub const ADDRESS_SPACE_CAST: Op = Op::PtrCastToGeneric;

/// Rows of a keyword, its number in bitcode, and its meaning.
pub type Table<T> = &'static [(&'static str, u64, T)];

pub fn by_keyword<T: Copy>(table: Table<T>, keyword: &str) -> Option<T> {
    table.iter().find(|row| row.0 == keyword).map(|row| row.2)
}

pub fn by_number<T: Copy>(table: Table<T>, number: u64) -> Option<T> {
    table.iter().find(|row| row.1 == number).map(|row| row.2)
}

#[rustfmt::skip]
pub const INTEGER_OPS: Table<Op> = &[
    ("add", 0, Op::IAdd), ("sub", 1, Op::ISub), ("mul", 2, Op::IMul), ("udiv", 3, Op::UDiv),
    ("sdiv", 4, Op::SDiv), ("urem", 5, Op::UMod), ("srem", 6, Op::SRem), ("shl", 7, Op::ShiftLeftLogical),
    ("lshr", 8, Op::ShiftRightLogical), ("ashr", 9, Op::ShiftRightArithmetic),
    ("and", 10, Op::BitwiseAnd), ("or", 11, Op::BitwiseOr), ("xor", 12, Op::BitwiseXor),
];

#[rustfmt::skip]
pub const FLOAT_OPS: Table<Op> = &[
    ("fadd", 0, Op::FAdd), ("fsub", 1, Op::FSub), ("fmul", 2, Op::FMul), ("fdiv", 4, Op::FDiv),
    ("frem", 6, Op::FRem),
];

#[rustfmt::skip]
pub const CASTS: Table<Op> = &[
    ("trunc", 0, Op::UConvert), ("zext", 1, Op::UConvert), ("sext", 2, Op::SConvert),
    ("fptoui", 3, Op::ConvertFToU), ("fptosi", 4, Op::ConvertFToS), ("uitofp", 5, Op::ConvertUToF),
    ("sitofp", 6, Op::ConvertSToF), ("fptrunc", 7, Op::FConvert), ("fpext", 8, Op::FConvert),
    ("ptrtoint", 9, Op::ConvertPtrToU), ("inttoptr", 10, Op::ConvertUToPtr), ("bitcast", 11, Op::Bitcast),
    ("addrspacecast", 12, ADDRESS_SPACE_CAST), ("ptrtoaddr", 13, Op::ConvertPtrToU),
];

#[rustfmt::skip]
pub const INTEGER_PREDICATES: Table<Op> = &[
    ("eq", 32, Op::IEqual), ("ne", 33, Op::INotEqual),
    ("ugt", 34, Op::UGreaterThan), ("uge", 35, Op::UGreaterThanEqual),
    ("ult", 36, Op::ULessThan), ("ule", 37, Op::ULessThanEqual),
    ("sgt", 38, Op::SGreaterThan), ("sge", 39, Op::SGreaterThanEqual),
    ("slt", 40, Op::SLessThan), ("sle", 41, Op::SLessThanEqual),
];

#[rustfmt::skip]
pub const FLOAT_PREDICATES: Table<Op> = &[
    ("false", 0, Op::ConstantFalse), ("oeq", 1, Op::FOrdEqual), ("ogt", 2, Op::FOrdGreaterThan),
    ("oge", 3, Op::FOrdGreaterThanEqual), ("olt", 4, Op::FOrdLessThan), ("ole", 5, Op::FOrdLessThanEqual),
    ("one", 6, Op::FOrdNotEqual), ("ord", 7, Op::Ordered), ("uno", 8, Op::Unordered),
    ("ueq", 9, Op::FUnordEqual), ("ugt", 10, Op::FUnordGreaterThan), ("uge", 11, Op::FUnordGreaterThanEqual),
    ("ult", 12, Op::FUnordLessThan), ("ule", 13, Op::FUnordLessThanEqual), ("une", 14, Op::FUnordNotEqual),
    ("true", 15, Op::ConstantTrue),
];

/// What an `atomicrmw` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modify {
    /// What this atomic instruction does.
    Atomic(Op),
    Nand,
    FloatSubtract,
    FloatMaximum,
    FloatMinimum,
    IncrementWrapping,
    DecrementWrapping,
    SubtractIfPossible,
    SubtractSaturating,
}

#[rustfmt::skip]
pub const MODIFICATIONS: Table<Modify> = {
    use Modify::*;
    &[
        ("xchg", 0, Atomic(Op::AtomicExchange)), ("add", 1, Atomic(Op::AtomicIAdd)),
        ("sub", 2, Atomic(Op::AtomicISub)), ("and", 3, Atomic(Op::AtomicAnd)), ("nand", 4, Nand),
        ("or", 5, Atomic(Op::AtomicOr)), ("xor", 6, Atomic(Op::AtomicXor)),
        ("max", 7, Atomic(Op::AtomicSMax)), ("min", 8, Atomic(Op::AtomicSMin)),
        ("umax", 9, Atomic(Op::AtomicUMax)), ("umin", 10, Atomic(Op::AtomicUMin)),
        ("fadd", 11, Atomic(Op::AtomicFAddEXT)), ("fsub", 12, FloatSubtract),
        ("fmax", 13, Atomic(Op::AtomicFMaxEXT)), ("fmin", 14, Atomic(Op::AtomicFMinEXT)),
        ("uinc_wrap", 15, IncrementWrapping), ("udec_wrap", 16, DecrementWrapping),
        ("usub_cond", 17, SubtractIfPossible), ("usub_sat", 18, SubtractSaturating),
        ("fmaximum", 19, FloatMaximum), ("fminimum", 20, FloatMinimum),
    ]
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

#[rustfmt::skip]
pub const ORDERINGS: Table<Ordering> = &[
    ("unordered", 1, Ordering::Relaxed), ("monotonic", 2, Ordering::Relaxed),
    ("acquire", 3, Ordering::Acquire), ("release", 4, Ordering::Release),
    ("acq_rel", 5, Ordering::AcquireRelease), ("seq_cst", 6, Ordering::Sequential),
];

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// The alignment in bytes, or 0 for the type's own.
    pub align: u32,
    /// The ordering, which only an atomic access has.
    pub ordering: Option<Ordering>,
    /// The ordering of a `cmpxchg` that fails.
    pub failure: Option<Ordering>,
    pub scope: Scope,
}

impl Default for Access {
    fn default() -> Access {
        Access { align: 0, ordering: None, failure: None, scope: Scope::CrossDevice }
    }
}

/// The scope that a `syncscope` names. The widest is right for any that is unknown.
pub fn scope_named(name: &str) -> Scope {
    match name.strip_suffix("-one-as").unwrap_or(name) {
        "singlethread" | "work_item" => Scope::Invocation,
        "subgroup" | "sub_group" | "wavefront" => Scope::Subgroup,
        "workgroup" | "block" => Scope::Workgroup,
        "device" | "agent" => Scope::Device,
        _ => Scope::CrossDevice,
    }
}

bitflags! {
    /// The flags of an instruction. The low byte holds the fast-math flags, as bitcode encodes them.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u16 {
        const NO_NANS = 1 << 1;
        const NO_INFINITIES = 1 << 2;
        const NO_SIGNED_ZEROS = 1 << 3;
        const RECIPROCAL = 1 << 4;
        const CONTRACT = 1 << 5;
        const APPROXIMATE_FUNCTIONS = 1 << 6;
        const REASSOCIATE = 1 << 7;
        /// All the fast-math flags.
        const FAST = 0xFE;
        const NO_UNSIGNED_WRAP = 1 << 8;
        const NO_SIGNED_WRAP = 1 << 9;
        const IN_BOUNDS = 1 << 10;
        const VOLATILE = 1 << 11;
        /// A call has an operand bundle that is more than a hint.
        const BUNDLE = 1 << 12;
    }
}

impl Flags {
    /// The flags of a keyword. They are empty for a keyword that has no meaning in SPIR-V.
    pub fn named(keyword: &str) -> Option<Flags> {
        Some(match keyword {
            "nnan" => Flags::NO_NANS,
            "ninf" => Flags::NO_INFINITIES,
            "nsz" => Flags::NO_SIGNED_ZEROS,
            "arcp" => Flags::RECIPROCAL,
            "contract" => Flags::CONTRACT,
            "afn" => Flags::APPROXIMATE_FUNCTIONS,
            "reassoc" => Flags::REASSOCIATE,
            "fast" => Flags::FAST,
            "nuw" => Flags::NO_UNSIGNED_WRAP,
            "nsw" => Flags::NO_SIGNED_WRAP,
            "inbounds" => Flags::IN_BOUNDS,
            "volatile" => Flags::VOLATILE,
            "exact" | "disjoint" | "nneg" | "samesign" | "nusw" | "weak" | "atomic" | "inalloca" => {
                Flags::empty()
            }
            _ => return None,
        })
    }

    pub fn only_if(self, condition: bool) -> Flags {
        if condition { self } else { Flags::empty() }
    }
}

bitflags! {
    /// The attributes that are kept or refused, without their arguments. All others are hints.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Attribute: u32 {
        const ALWAYS_INLINE = 1 << 0;
        const NO_INLINE = 1 << 1;
        const NO_OPTIMIZE = 1 << 2;
        const BY_VALUE = 1 << 3;
        const STRUCT_RETURN = 1 << 4;
        const NO_ALIAS = 1 << 5;
        const READ_ONLY = 1 << 6;
        const SIGN_EXTEND = 1 << 7;
        const ZERO_EXTEND = 1 << 8;
        const NO_RETURN = 1 << 9;
        const BY_REFERENCE = 1 << 10;
        const NAKED = 1 << 11;
        const RETURNS_TWICE = 1 << 12;
        const PROLOGUE = 1 << 13;
        /// The modes of `denormal-fp-math`, and of `denormal-fp-math-f32` if that is stated.
        const FLUSH = 1 << 14;
        const FLUSH_UNSIGNED = 1 << 15;
        const F32_MODE = 1 << 16;
        const F32_FLUSH = 1 << 17;
        const F32_FLUSH_UNSIGNED = 1 << 18;
        /// The attributes that name a type.
        const TYPED = Self::BY_VALUE.bits() | Self::STRUCT_RETURN.bits() | Self::BY_REFERENCE.bits();
    }
}

pub const ATTRIBUTES: Table<Attribute> = &[
    ("alwaysinline", 2, Attribute::ALWAYS_INLINE),
    ("byval", 3, Attribute::BY_VALUE),
    ("noalias", 9, Attribute::NO_ALIAS),
    ("noinline", 14, Attribute::NO_INLINE),
    ("readonly", 21, Attribute::READ_ONLY),
    ("signext", 24, Attribute::SIGN_EXTEND),
    ("sret", 29, Attribute::STRUCT_RETURN),
    ("zeroext", 34, Attribute::ZERO_EXTEND),
    ("optnone", 37, Attribute::NO_OPTIMIZE),
    ("noreturn", 17, Attribute::NO_RETURN),
    ("byref", 69, Attribute::BY_REFERENCE),
    ("naked", 7, Attribute::NAKED),
    ("returns_twice", 23, Attribute::RETURNS_TWICE),
    // Bitcode has a field for this one.
    ("prologue", u64::MAX, Attribute::PROLOGUE),
];

/// The operand bundles that change nothing where there is no run-time system, and control flow decides convergence.
pub const HINT_BUNDLES: Table<()> = &[("deopt", 0, ()), ("convergencectrl", 9, ())];

/// The calling conventions of kernels.
pub const KERNEL_CONVENTIONS: Table<()> =
    &[("ptx_kernel", 71, ()), ("spir_kernel", 76, ()), ("amdgpu_kernel", 91, ())];
