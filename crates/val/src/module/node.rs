//! A handle on one instruction, and on the value or type that it defines.

use std::fmt;
use std::ops::Deref;

use spirel_core::Location;
use spirel_core::grammar::{Class, ExtSet, Import};

use super::{Details, NONE, Record, Shape};
use crate::prelude::*;

/// An instruction. Operands are counted in words, from the first after the result type and id.
#[derive(Clone, Copy)]
pub struct Node<'m> {
    pub module: &'m Module<'m>,
    record: &'m Record<'m>,
}

/// A flag on an instruction, which the index or the pass over the instructions sets.
#[derive(Clone, Copy)]
#[repr(u16)]
pub enum Mark {
    /// The instruction broke a rule, or depends on one that did. Its users are not checked.
    Faulty = 1,
    /// An `OpTypeForwardPointer` has forward-declared the type.
    Announced = 2,
    /// Each use of the result is subject to a rule.
    Restricted = 4,
    /// The result is a variable pointer: a logical pointer that is chosen at run time.
    VariablePointer = 8,
    /// The label is the merge block of a construct.
    Merge = 16,
    /// The result is a texture or sampler that is reserved for image processing, or comes from one.
    ImageProcessing = 32,
    /// The result is a value, and not a type, a label or the like.
    Value = 64,
    /// The result is a value that a load, a store or an access chain may take without further checks.
    Accessible = 128,
    /// The result is a type that values can have.
    ValueType = 256,
    /// The result is a type whose values are [`Mark::Restricted`].
    Restricts = 512,
}

impl<'m> Deref for Node<'m> {
    type Target = Record<'m>;

    #[inline]
    fn deref(&self) -> &Record<'m> {
        self.record
    }
}

impl PartialEq for Node<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.record, other.record)
    }
}

impl<'m> Node<'m> {
    #[inline]
    pub(super) fn new(module: &'m Module<'m>, record: &'m Record<'m>) -> Self {
        Node { module, record }
    }

    #[inline]
    pub(super) fn details(self) -> &'m Details {
        &self.module.details[self.record.details as usize]
    }

    /// The shape of a type.
    #[inline]
    pub fn shape(self) -> Shape {
        self.details().shape
    }

    /// Whether it is an instruction of the module, and not the sentinel.
    #[inline]
    pub fn exists(self) -> bool {
        self.index != NONE
    }

    pub fn location(self) -> Location {
        if self.exists() { self.module.binary.inst(self.index).location() } else { Location::Module }
    }

    /// The position in the module of its first operand word.
    #[inline]
    pub fn operand_offset(self) -> usize {
        self.module.binary.inst(self.index).offset as usize + 1 + self.op.results() as usize
    }

    /// An operand's word, or 0.
    #[inline]
    pub fn word(self, at: usize) -> u32 {
        self.args.get(at).copied().unwrap_or(0)
    }

    /// The words from an operand on.
    #[inline]
    pub fn words_from(self, at: usize) -> &'m [u32] {
        self.record.args.get(at..).unwrap_or_default()
    }

    /// The instruction that defines an id operand.
    #[inline]
    pub fn arg(self, at: usize) -> Node<'m> {
        match self.args.get(at) {
            Some(&id) => self.module.node(id),
            None => self.module.missing(),
        }
    }

    /// Like [`Node::arg`], but only if the definition comes earlier, so that a chain of these look-ups always ends.
    #[inline]
    pub fn earlier(self, at: usize) -> Node<'m> {
        let arg = self.arg(at);
        if arg.index < self.index { arg } else { self.module.missing() }
    }

    /// The instructions that define the operands from `at` on.
    pub fn args_from(self, at: usize) -> impl ExactSizeIterator<Item = Node<'m>> + Clone {
        self.words_from(at).iter().map(move |&id| self.module.node(id))
    }

    /// Its result type.
    #[inline]
    pub fn ty(self) -> Node<'m> {
        self.module.at(self.record.ty)
    }

    /// The position of its result type.
    #[inline]
    pub fn type_index(self) -> u32 {
        self.record.ty
    }

    /// Whether it has a result type, and that is defined.
    #[inline]
    pub fn is_typed(self) -> bool {
        self.record.ty != NONE
    }

    /// Whether the instruction only describes its operands: a name, a decoration or debug information.
    pub fn is_metadata(self) -> bool {
        matches!(self.op.class(), Some(Class::Debug | Class::Annotation))
            || self.import().is_some_and(|import| import.non_semantic)
            || self.is_debug_info()
    }

    #[inline]
    pub fn previous(self) -> Node<'m> {
        self.module.at(self.index.wrapping_sub(1))
    }

    pub fn next(self) -> Node<'m> {
        self.module.at(self.index.saturating_add(1))
    }

    /// The `OpFunction` or `OpGraphARM` that it belongs to.
    pub fn owner(self) -> Node<'m> {
        self.module.at(self.module.functions.get(self.function as usize).map_or(NONE, |owner| owner.start))
    }

    #[inline]
    pub fn is(self, mark: Mark) -> bool {
        self.marks.get() & mark as u16 != 0
    }

    /// Whether it has the mark `wanted`, and none of `unwanted`.
    #[inline(always)]
    pub fn is_only<const N: usize>(self, wanted: Mark, unwanted: [Mark; N]) -> bool {
        let tested = unwanted.iter().fold(wanted as u16, |all, &mark| all | mark as u16);
        self.marks.get() & tested == wanted as u16
    }

    #[inline]
    pub fn mark(self, mark: Mark) {
        if self.exists() {
            self.marks.set(self.marks.get() | mark as u16);
        }
    }

    #[inline]
    pub fn is_variable(self) -> bool {
        matches!(self.op, op!(Variable | UntypedVariableKHR))
    }

    /// The type of what a variable holds.
    pub fn data_type(self) -> Node<'m> {
        if self.op == Op::UntypedVariableKHR { self.arg(1) } else { self.ty().pointee() }
    }

    /// Whether it is a constant or a specialisation constant.
    pub fn is_constant(self) -> bool {
        self.op.class() == Some(Class::ConstantCreation)
            || matches!(
                self.op,
                op!(ConstantFunctionPointerINTEL | ConstantStringAMDX | SpecConstantStringAMDX)
            )
    }

    pub fn is_spec_constant(self) -> bool {
        matches!(
            self.op,
            op!(SpecConstantTrue | SpecConstantFalse | SpecConstant | SpecConstantComposite)
                | op!(SpecConstantOp | SpecConstantCompositeReplicateEXT | SpecConstantDataKHR)
        )
    }

    /// The bits of an integer constant that cannot be specialised.
    #[inline]
    pub fn value(self) -> Option<u64> {
        if self.op == Op::SpecConstant { None } else { self.default_value() }
    }

    /// The bits of an integer constant, before any specialisation.
    #[inline]
    pub fn default_value(self) -> Option<u64> {
        let is_known = matches!(self.op, op!(Constant | SpecConstant | ConstantNull)) && self.ty().is_int();
        is_known.then(|| u64::from(self.word(1)) << 32 | u64::from(self.word(0)))
    }

    /// Whether it is a signed integer constant whose default is below zero.
    pub fn is_negative(self) -> bool {
        self.ty().scalar_type().word(1) == 1
            && self.default_value().is_some()
            && self.args.last().is_some_and(|word| word >> 31 == 1)
    }

    /// The set of an extended instruction.
    #[inline]
    pub fn import(self) -> Option<Import> {
        match self.op {
            op!(ExtInst | ExtInstWithForwardRefsKHR) => self.module.binary.import(self.word(0)),
            _ => None,
        }
    }

    /// Whether it is an extended instruction that describes the source program.
    pub fn is_debug_info(self) -> bool {
        self.import().and_then(|import| import.set).is_some_and(ExtSet::is_debug_info)
    }

    /// The base pointer of an access chain, or the operand of a copy.
    #[inline]
    pub fn base(self) -> Option<Node<'m>> {
        match self.op {
            op!(AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain)
            | op!(CopyObject | RawAccessChainNV) => Some(self.earlier(0)),
            op!(UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR)
            | op!(UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR) => Some(self.earlier(1)),
            _ => None,
        }
    }

    /// The origin of a pointer, found by looking through all access chains and copies.
    pub fn root(self) -> Node<'m> {
        self.module.at(self.record.root)
    }

    /// The name of its opcode or extended instruction.
    pub fn name(self) -> String {
        let set = self.import().and_then(|import| import.set);
        match set.and_then(|set| set.table().by_value(self.word(1))) {
            Some(entry) => entry.name().to_owned(),
            None => self.op.to_string(),
        }
    }
}

/// A value is shown as its id, and a type also by what it is.
impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.exists() {
            false => f.write_str("nothing"),
            true if self.is_type() => write!(f, "%{} ({})", self.id, self.describe()),
            true => write!(f, "%{}", self.id),
        }
    }
}
