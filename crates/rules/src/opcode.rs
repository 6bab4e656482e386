//! One type for core opcodes and extended instructions.

use std::fmt;

use spirel_core::effects::{self, Effect};
use spirel_core::grammar::{Entry, ExtSet, Glsl, Import, Kind, Op, OpenCl, OperandSpec, Results, Table};
use spirel_core::scalar::Operation;
use spirel_core::{Diagnostic, suggest};

/// A core opcode, or an extended instruction, whose high half is one more than its set's index.
///
/// Rules do not see the set and number in an `OpExtInst`, so its operands start after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(pub u32);

impl Opcode {
    /// A core instruction.
    #[inline]
    pub const fn core(op: Op) -> Opcode {
        Opcode(op.0 as u32)
    }

    /// An extended instruction.
    #[inline]
    pub fn extended(set: ExtSet, number: u32) -> Opcode {
        Opcode((set.index() as u32 + 1) << 16 | number.min(0xFFFF))
    }

    /// The opcode that stands in a binary.
    #[inline]
    pub fn op(self) -> Op {
        u16::try_from(self.0).map_or(Op::ExtInst, Op)
    }

    /// The set and number of an extended instruction.
    #[inline]
    pub fn set(self) -> Option<(ExtSet, u32)> {
        Some((ExtSet::all().nth((self.0 as usize >> 16).checked_sub(1)?)?, self.0 & 0xFFFF))
    }

    /// The operation in the scalar semantics.
    #[inline]
    pub fn operation(self) -> Operation {
        match self.set() {
            Some((ExtSet::Glsl, number)) => Operation::Glsl(Glsl(number)),
            Some((ExtSet::OpenCl, number)) => Operation::OpenCl(OpenCl(number)),
            _ => Operation::Core(self.op()),
        }
    }

    /// The instruction's entry in the grammar.
    pub fn entry(self) -> Option<&'static Entry> {
        self.set().map_or_else(|| self.op().entry(), |(set, number)| set.table().by_value(number))
    }

    pub(crate) fn effect(self) -> Effect {
        match self.set() {
            Some((set, number)) => Effect::of_extended(Import::named(set.import_name()), number),
            None => Effect::of(self.op()),
        }
    }

    pub(crate) fn has_result(self) -> bool {
        self.op().results() == Results::Typed
    }

    /// The instruction's operands, without its result type and result.
    pub(crate) fn operands(self) -> impl DoubleEndedIterator<Item = OperandSpec> {
        let all = self.entry().map_or(&[][..], Entry::operands).iter().copied();
        all.filter(|spec| !matches!(spec.kind, Kind::IdResultType | Kind::IdResult))
    }

    /// The opcode that computes the same when the first two operands are swapped.
    pub(crate) fn swapped(self) -> Option<Opcode> {
        effects::swapped(self.operation()).map(|other| match other {
            Operation::Core(op) => Opcode::core(op),
            _ => self,
        })
    }

    /// Looks up `IAdd`, `OpIAdd` or `GLSL.FAbs`.
    pub(crate) fn named(name: &str) -> Result<Opcode, Diagnostic> {
        let unknown = |what: &str| Diagnostic::new("unknown-opcode", format!("unknown {what} `{name}`"));
        let near = |table: Table, prefix: &str, name: &str| {
            suggest(unknown("instruction"), prefix, name.as_bytes(), table.entries().iter().map(Entry::name))
        };
        let Some((prefix, short)) = name.rsplit_once('.') else {
            let bare = name.strip_prefix("Op").unwrap_or(name);
            return match (
                Table::OPCODES.by_name(bare),
                ExtSet::all().find(|set| set.table().by_name(name).is_some()),
            ) {
                (Some(entry), _) => Ok(Opcode(entry.value())),
                (None, Some(set)) => {
                    Err(unknown("instruction").with_help(format!("did you mean `{}.{name}`?", set_name(set))))
                }
                (None, None) => Err(near(Table::OPCODES, "", bare)),
            };
        };
        let set = ExtSet::all().find(|&set| prefix == set_name(set) || prefix == set.to_string());
        let set = set.ok_or_else(|| {
            suggest(unknown("instruction set in"), "", prefix.as_bytes(), ExtSet::all().map(set_name))
        })?;
        let entry =
            set.table().by_name(short).ok_or_else(|| near(set.table(), &format!("{prefix}."), short))?;
        Ok(Opcode::extended(set, entry.value()))
    }
}

fn set_name(set: ExtSet) -> &'static str {
    match set {
        ExtSet::Glsl => "GLSL",
        ExtSet::OpenCl => "OpenCL",
        _ => set.import_name().trim_end_matches('.'),
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((set, _)) = self.set() {
            write!(f, "{}.", set_name(set))?;
        }
        f.write_str(self.entry().map_or("?", Entry::name))
    }
}
