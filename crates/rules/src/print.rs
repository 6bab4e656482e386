//! Prints the decision tree.

use std::fmt::Write;

use spirel_core::grammar::Decoration;
use spirel_core::scalar::Sort;

use crate::number::Number;
use crate::tables::{Node, Question, Span, Term, TermId};
use crate::{Opcode, RuleSet};

/// The output format of [`RuleSet::tree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TreeFormat {
    /// Indented lines.
    Text,
    /// A graph for Graphviz. A dashed edge leads to what is visited next in any case.
    Dot,
}

impl RuleSet {
    /// The decision tree. `root.1.0` is the first operand of the second operand of the root.
    pub fn tree(&self, format: TreeFormat) -> String {
        let mut out = String::new();
        match format {
            TreeFormat::Text => self.write_text(&mut out, self.top, 0),
            TreeFormat::Dot => self.write_dot(&mut out),
        }
        out
    }

    fn write_text(&self, out: &mut String, nodes: Span, indent: usize) {
        for &node in nodes.of(&self.nodes) {
            let _ = writeln!(out, "{:indent$}{}", "", self.label(node));
            let Node::Switch(question, cases) = node else { continue };
            for case in cases.of(&self.cases) {
                if cases.1 > 1 {
                    let _ = writeln!(out, "{:indent$}  case {}", "", answer(question, case.0));
                }
                self.write_text(out, case.1, indent + if cases.1 > 1 { 4 } else { 2 });
            }
        }
    }

    /// Names hold only letters, digits and signs, so labels need no escapes.
    fn write_dot(&self, out: &mut String) {
        *out += "digraph rules {\n  rankdir=LR;\n  node [shape=box];\n";
        for (at, &node) in self.nodes.iter().enumerate() {
            let shape = if let Node::Match(_) = node { ", shape=ellipse" } else { "" };
            let _ = writeln!(out, "  n{at} [label=\"{}\"{shape}];", self.label(node));
            let Node::Switch(question, cases) = node else { continue };
            for case in cases.of(&self.cases) {
                let label = if cases.1 > 1 { answer(question, case.0) } else { String::new() };
                let _ = writeln!(out, "  n{at} -> n{} [label=\"{label}\"];", case.1.0);
            }
        }
        for Span(start, len) in self.cases.iter().map(|case| case.1).chain([self.top]) {
            for at in start + 1..start + len {
                let _ = writeln!(out, "  n{} -> n{at} [style=dashed];", at - 1);
            }
        }
        *out += "}\n";
    }

    fn label(&self, node: Node) -> String {
        match node {
            Node::Match(variant) => {
                format!("match {}", self.name(self.variants[variant as usize].rule as usize))
            }
            Node::Switch(question @ Question::EachUser(..), _) => self.question(question),
            Node::Switch(question, cases) => match cases.of(&self.cases) {
                [only] => match answer(question, only.0).as_str() {
                    "yes" => format!("if {}", self.question(question)),
                    "no" => format!("unless {}", self.question(question)),
                    answer => format!("if {} is {answer}", self.question(question)),
                },
                _ => format!("switch {}", self.question(question)),
            },
        }
    }

    fn question(&self, question: Question) -> String {
        let show = |term| self.show(term);
        match question {
            Question::Opcode(term) => format!("the opcode of {}", show(term)),
            Question::OperandCount(term) => format!("the operand count of {}", show(term)),
            Question::HasOperands(term, count) => format!("{} has {count} operands or more", show(term)),
            Question::Word(term) => format!("the word {}", show(term)),
            Question::IsConstant(term) => format!("{} is constant", show(term)),
            Question::Splat(term, sort) => format!("the {sort} {}", show(term)),
            Question::Equal(a, b) => format!("{} equals {}", show(a), show(b)),
            Question::HasSort(term, sort) => format!("{} is of {sort}", show(term)),
            Question::HasScalar(term, scalar) => format!("{} is of {scalar}", show(term)),
            Question::Lanes(term) => format!("the lane count of {}", show(term)),
            Question::SameScalar(a, b) => format!("{} and {} have the same type of lane", show(a), show(b)),
            Question::SameLanes(a, b) => format!("{} and {} have as many lanes", show(a), show(b)),
            Question::Decorated(term, decoration) => format!("{} is {}", show(term), Decoration(decoration)),
            Question::Truth(term) => show(term),
            Question::Defined(term) => format!("{} is defined", show(term)),
            Question::UsedOnce(term) => format!("{} is used once", show(term)),
            Question::EachUser(term, depth) => format!("for each user{depth} of {}", show(term)),
        }
    }

    fn show(&self, term: TermId) -> String {
        let call = |name: &dyn std::fmt::Display, operands: &[TermId]| {
            format!(
                "({name}{})",
                operands.iter().map(|&term| format!(" {}", self.show(term))).collect::<String>()
            )
        };
        match self.terms[term as usize] {
            Term::Root => "root".into(),
            Term::Operand(parent, position) => format!("{}.{position}", self.show(parent)),
            Term::Range(parent, position) => format!("{}.{position}...", self.show(parent)),
            Term::User(_, depth) => format!("user{depth}"),
            Term::Number(number, _) => number.to_string(),
            Term::Word(word) => word.to_string(),
            Term::AsWord(term) => self.show(term),
            Term::Width(term, _) => call(&"width", &[term]),
            Term::LaneCount(term, _) => call(&"lanes", &[term]),
            Term::Native(native, operands) => {
                call(&self.natives[native as usize].name, operands.of(&self.lists))
            }
            Term::Compute(opcode, _, operands) | Term::Build(opcode, _, operands) => {
                call(&opcode, operands.of(&self.lists))
            }
        }
    }
}

fn answer(question: Question, answer: u64) -> String {
    match question {
        Question::Opcode(_) => Opcode(answer as u32).to_string(),
        Question::Splat(_, Sort::Bool) => Number::Bool(answer != 0).to_string(),
        Question::Splat(_, Sort::Float) => Number::Float(answer).to_string(),
        Question::Splat(..) | Question::OperandCount(_) | Question::Word(_) | Question::Lanes(_) => {
            (answer as i64).to_string()
        }
        _ => if answer == 0 { "no" } else { "yes" }.into(),
    }
}
