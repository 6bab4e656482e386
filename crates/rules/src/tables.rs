//! The tables into which rules are compiled.
//!
//! Rows refer to each other by position and hold no pointers, so built-in rules are static data that cost
//! nothing at start-up. The rows are public only for the code that [`RuleSet::to_rust`] writes.

#![allow(missing_docs)]

use std::borrow::Cow;

pub use spirel_core::scalar::{ScalarType, Sort};

use crate::native::Native;
pub use crate::number::Number;
pub use crate::{FastMathFlags, Opcode};

/// A position in the `terms`.
pub type TermId = u32;

/// A run of rows: its start and length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span(pub u32, pub u32);

impl Span {
    /// Appends `rows` to `table`.
    pub(crate) fn push<T>(table: &mut Vec<T>, rows: impl IntoIterator<Item = T>) -> Span {
        let start = table.len();
        table.extend(rows);
        Span(start as u32, (table.len() - start) as u32)
    }

    #[inline]
    pub(crate) fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.0 as usize..self.0 as usize + self.1 as usize]
    }
}

/// The type of a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Of(TermId),
    Is(ScalarType),
}

/// The number of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    Of(TermId),
    Are(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: Lanes,
}

/// A position in the code around the root, or a value that is computed from such positions. Rules share equal terms.
/// Each `Span` here indexes `lists`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Root,
    Operand(TermId, u32),
    /// The operands from this one on.
    Range(TermId, u32),
    /// The current user of a value, in the loop at this depth.
    User(TermId, u8),
    Number(Number, Type),
    Word(u32),
    AsWord(TermId),
    Width(TermId, Type),
    LaneCount(TermId, Type),
    Native(u32, Span),
    /// Arithmetic on constants.
    Compute(Opcode, Type, Span),
    /// A new instruction.
    Build(Opcode, Type, Span),
}

/// The first terms of every set.
pub(crate) const NEAR: [Term; 3] = [Term::Root, Term::Operand(0, 0), Term::Operand(0, 1)];

/// A test in the decision tree. Its answer is a number, with 1 for yes and 0 for no, or none if the test does not
/// apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Opcode(TermId),
    OperandCount(TermId),
    HasOperands(TermId, u32),
    Word(TermId),
    IsConstant(TermId),
    /// What every lane of a constant holds: an integer with its sign, or the bits of an `f64`.
    Splat(TermId, Sort),
    Equal(TermId, TermId),
    HasSort(TermId, Sort),
    HasScalar(TermId, ScalarType),
    Lanes(TermId),
    SameScalar(TermId, TermId),
    SameLanes(TermId, TermId),
    Decorated(TermId, u32),
    /// Whether every lane of a constant is true, or every lane false.
    Truth(TermId),
    Defined(TermId),
    UsedOnce(TermId),
    /// Answers yes once for each user of a value, and makes that the current one at this depth.
    EachUser(TermId, u8),
}

/// The tree is made of lists of nodes. Every node of a list is visited, whatever came of those before.
#[derive(Clone, Copy, Debug)]
pub enum Node {
    /// Continues with the case that has the question's answer, among these `cases`.
    Switch(Question, Span),
    /// This variant matches.
    Match(u32),
}

/// An answer, and the nodes to visit for it. The cases of a switch are sorted.
#[derive(Clone, Copy, Debug)]
pub struct Case(pub u64, pub Span);

/// A rule with one order chosen for its commutative operands. Of two that match, the earlier is preferred.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub rule: u32,
    /// Every instruction of the pattern.
    pub matched: Span,
    pub roots: Span,
    pub results: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct RuleRow {
    pub name: Span,
    pub fast_math_flags: FastMathFlags,
}

/// The top of the tree as a dense table, for the opcodes of nearly all instructions.
#[derive(Clone, Debug)]
pub(crate) struct Roots(pub [Span; 256]);

impl Roots {
    pub const fn of(nodes: &[Node], cases: &[Case], top: Span) -> Roots {
        let mut roots = [Span(0, 0); 256];
        if top.1 == 1
            && let Node::Switch(_, Span(mut at, len)) = nodes[top.0 as usize]
        {
            let end = at + len;
            while at < end && cases[at as usize].0 < roots.len() as u64 {
                roots[cases[at as usize].0 as usize] = cases[at as usize].1;
                at += 1;
            }
        }
        Roots(roots)
    }
}

impl Default for Roots {
    fn default() -> Self {
        Roots::of(&[], &[], Span(0, 0))
    }
}

/// Rules that were compiled into one decision tree.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    pub(crate) terms: Cow<'static, [Term]>,
    pub(crate) lists: Cow<'static, [TermId]>,
    pub(crate) nodes: Cow<'static, [Node]>,
    pub(crate) cases: Cow<'static, [Case]>,
    pub(crate) variants: Cow<'static, [Variant]>,
    pub(crate) rules: Cow<'static, [RuleRow]>,
    pub(crate) names: Cow<'static, str>,
    pub(crate) top: Span,
    pub(crate) roots: Roots,
    pub(crate) natives: Vec<Native>,
}

impl RuleSet {
    #[doc(hidden)]
    #[allow(clippy::too_many_arguments)]
    pub const fn from_static(
        terms: &'static [Term],
        lists: &'static [TermId],
        nodes: &'static [Node],
        cases: &'static [Case],
        variants: &'static [Variant],
        rules: &'static [RuleRow],
        names: &'static str,
        top: Span,
    ) -> RuleSet {
        RuleSet {
            terms: Cow::Borrowed(terms),
            lists: Cow::Borrowed(lists),
            nodes: Cow::Borrowed(nodes),
            cases: Cow::Borrowed(cases),
            variants: Cow::Borrowed(variants),
            rules: Cow::Borrowed(rules),
            names: Cow::Borrowed(names),
            top,
            roots: Roots::of(nodes, cases, top),
            natives: Vec::new(),
        }
    }

    /// A constant expression that gives this set, for a build script to write. Natives cannot be written.
    pub fn to_rust(&self) -> Option<String> {
        // `Debug` leaves out the names of enums, and some variants share a name.
        fn rows<T: std::fmt::Debug>(rows: &[T], names: &[(&str, &str)]) -> String {
            let text = rows.iter().map(|row| format!("<{row:?},\n")).collect::<String>();
            names.iter().fold(text, |text, (bare, full)| text.replace(bare, full)).replace('<', "")
        }
        let terms = [
            ("<", "Term::"),
            ("Term::Number(", "Term::Number(Number::"),
            ("scalar: ", "scalar: Scalar::"),
            ("Is(", "Is(ScalarType::"),
            ("lanes: ", "lanes: Lanes::"),
        ];
        let nodes = [
            ("<", "Node::"),
            ("Switch(", "Switch(Question::"),
            (", Int(", ", ScalarType::Int("),
            (", Float(", ", ScalarType::Float("),
            (", Int)", ", Sort::Int)"),
            (", Float)", ", Sort::Float)"),
            (", Bool)", ", Sort::Bool)"),
        ];
        let tables = [
            rows(&self.terms, &terms),
            rows(&self.lists, &[]),
            rows(&self.nodes, &nodes),
            rows(&self.cases, &[]),
            rows(&self.variants, &[]),
            rows(&self.rules, &[("FastMathFlags(", "FastMathFlags::from_bits_retain(")]),
        ];
        let (tables, names, top) = (tables.join("],\n&["), &self.names, self.top);
        let call = format!("RuleSet::from_static(&[{tables}], {names:?}, {top:?})");
        self.natives.is_empty().then(|| format!("{{ use spirel_rules::tables::*; {call} }}"))
    }

    /// The number of rules.
    pub fn len(&self) -> usize {
        self.rules.len()
    }

    /// Whether the set has no rules.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// The name of the rule at this position.
    pub fn name(&self, rule: usize) -> &str {
        let Span(start, len) = self.rules[rule].name;
        &self.names[start as usize..][..len as usize]
    }

    /// Whether any rule has several roots.
    pub fn has_joint_rules(&self) -> bool {
        self.variants.iter().any(|variant| variant.roots.1 > 1)
    }

    /// Every instruction that a rule can make, perhaps more than once.
    pub fn products(&self) -> impl Iterator<Item = Opcode> {
        self.terms
            .iter()
            .filter_map(|term| if let Term::Build(opcode, ..) = *term { Some(opcode) } else { None })
    }
}
