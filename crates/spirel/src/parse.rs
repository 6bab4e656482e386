//! Decodes a module into instructions with typed operands, by the grammar.
//!
//! The module need not be valid. It must only be clear where each instruction and operand ends.

use spirel_core::binary::{Binary, Inst, NumberType, decode_string};
use spirel_core::grammar::{Category, Kind, Op};

use crate::diagnostic::Result;
use crate::words::parse;

/// A module whose instructions can be decoded one by one.
///
/// ```
/// let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
/// let module = spirel::parse::Parsed::new(&words)?;
/// let first = module.instructions().next().unwrap()?;
/// assert_eq!((first.name(), first.operands[0].kind.name()), ("Capability", "Capability"));
/// assert_eq!(first.operands[0].enumerant(), Some("Shader"));
/// # Ok::<(), spirel::Error>(())
/// ```
pub struct Parsed<'a>(Binary<'a>);

/// One instruction of a [`Parsed`] module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instruction<'a> {
    /// The position of its first word in the module.
    pub offset: usize,
    /// All of its words.
    pub words: &'a [u32],
    /// The id of its result's type.
    pub result_type: Option<u32>,
    /// The id that it defines.
    pub result: Option<u32>,
    /// For an extended instruction, the set that it is from.
    pub extended_set: Option<ExtendedSet>,
    /// Its operands, the result type and the result id included. A pair is given as its two halves.
    pub operands: Vec<Operand<'a>>,
}

/// A set of extended instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExtendedSet {
    /// One that has a grammar, by the name that imports it. A final `.` stands for any version.
    Known(&'static str),
    /// Any other whose name starts with `NonSemantic.`. Its instructions take only ids.
    NonSemantic,
}

/// One operand of an [`Instruction`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Operand<'a> {
    /// What it is.
    pub kind: OperandKind,
    /// The position of its first word in the instruction.
    pub offset: usize,
    /// Its words: one, except for strings and wide numbers.
    pub words: &'a [u32],
    /// The type of a number that takes it from elsewhere, as in `OpConstant` and `OpSwitch`.
    pub number: Option<Number>,
}

/// A kind of operand, as the grammar has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OperandKind(Kind);

/// The type of a literal number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Number {
    /// An integer.
    Int {
        /// In bits.
        width: u32,
        /// Whether it is signed.
        signed: bool,
    },
    /// A floating-point number.
    Float {
        /// In bits.
        width: u32,
        /// The value of its `FPEncoding`. With none, it has IEEE 754's binary format.
        encoding: Option<u32>,
    },
}

/// The name of an opcode without its `Op`, if the grammar has it.
pub fn opcode_name(opcode: u16) -> Option<&'static str> {
    Op(opcode).entry().map(|entry| entry.name())
}

impl<'a> Parsed<'a> {
    /// Checks the header, and that the instructions' lengths add up.
    pub fn new(words: &'a [u32]) -> Result<Self> {
        parse(words).map(Parsed)
    }

    /// The instructions in order. One with an unknown opcode or with wrong operands is an error, and the rest follow.
    pub fn instructions(&self) -> impl ExactSizeIterator<Item = Result<Instruction<'a>>> {
        self.0.insts().map(|inst| self.decode(inst))
    }

    fn decode(&self, inst: Inst<'a>) -> Result<Instruction<'a>> {
        let (mut operands, mut offset) = (Vec::with_capacity(inst.words.len() - 1), 1);
        let mut push = |kind, len| {
            let is_typed = kind == Kind::LiteralContextDependentNumber;
            let number = is_typed.then(|| self.0.literal_type(inst).ok()).flatten().map(Number::of);
            let words = &inst.words[offset..offset + len];
            operands.push(Operand { kind: OperandKind(kind), offset, words, number });
            offset += len;
        };
        inst.result_type().inspect(|_| push(Kind::IdResultType, 1));
        inst.result().inspect(|_| push(Kind::IdResult, 1));
        self.0
            .walk(inst, |operand| push(operand.kind, operand.words.len()))
            .map_err(|error| error.diagnose(inst))?;
        let is_extended = matches!(inst.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        let import = is_extended.then(|| self.0.import(inst.operands()[0])).flatten();
        Ok(Instruction {
            offset: inst.offset as usize,
            words: inst.words,
            result_type: inst.result_type(),
            result: inst.result(),
            extended_set: import.map(|import| {
                import.set.map_or(ExtendedSet::NonSemantic, |set| ExtendedSet::Known(set.import_name()))
            }),
            operands,
        })
    }
}

impl std::fmt::Debug for Parsed<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parsed").field("header", &self.0.header()).finish_non_exhaustive()
    }
}

impl Instruction<'_> {
    /// Its opcode.
    pub fn opcode(&self) -> u16 {
        self.words[0] as u16
    }

    /// The name of its opcode, without the `Op`.
    pub fn name(&self) -> &'static str {
        opcode_name(self.opcode()).unwrap_or_default()
    }
}

impl Operand<'_> {
    /// The id, if it is one.
    pub fn id(&self) -> Option<u32> {
        (self.kind.0.category() == Category::Id).then(|| self.words[0])
    }

    /// The text, if it is a string. Bytes that are not UTF-8 become U+FFFD.
    pub fn string(&self) -> Option<String> {
        (self.kind.0 == Kind::LiteralString).then(|| decode_string(self.words))
    }

    /// The name of its value, if that is one enumerant or one flag.
    pub fn enumerant(&self) -> Option<&'static str> {
        self.kind.0.table().by_value(self.words[0]).map(|entry| entry.name())
    }
}

impl OperandKind {
    /// Every kind that an operand can have.
    pub fn all() -> impl Iterator<Item = OperandKind> {
        Kind::all().filter(|kind| !matches!(kind.category(), Category::Pair(..))).map(OperandKind)
    }

    /// Its name, such as `IdRef`, `LiteralString` or `StorageClass`.
    pub fn name(self) -> &'static str {
        self.0.table().name()
    }

    /// Whether its values are sets of flags.
    pub fn is_mask(self) -> bool {
        self.0.category() == Category::BitEnum
    }
}

impl Number {
    fn of(ty: NumberType) -> Number {
        match ty {
            NumberType::Int { width, signed } => Number::Int { width, signed },
            NumberType::Float { width, encoding } => {
                Number::Float { width, encoding: encoding.map(|it| it.0) }
            }
        }
    }
}
