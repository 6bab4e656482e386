//! One instruction as text, and the section in which it belongs.

use std::fmt;

use spirel_core::grammar::{Class, Op, Table};

/// The sections, in the order of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    Modes,
    Strings,
    Names,
    Processes,
    Annotations,
    Globals,
    Functions,
    Main,
}

/// The tokens of an instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Line(pub Vec<String>);

impl Line {
    /// The lines of `text` that hold more than a comment. A string may not span lines.
    pub fn all(text: &str) -> Vec<Line> {
        text.lines().map(Line::new).filter(|line| !line.0.is_empty()).collect()
    }

    pub fn new(text: &str) -> Line {
        let (mut tokens, mut in_string, mut is_escaped) = (vec![String::new()], false, false);
        for char in text.chars() {
            in_string ^= char == '"' && !is_escaped;
            is_escaped = char == '\\' && !is_escaped;
            match char {
                ';' if !in_string => break,
                ' ' if !in_string => tokens.push(String::new()),
                _ => tokens.last_mut().unwrap().push(char),
            }
        }
        tokens.retain(|token| !token.is_empty());
        Line(tokens)
    }

    pub fn result(&self) -> Option<&str> {
        (self.0.get(1)? == "=").then_some(&self.0[0])
    }

    /// The opcode and what follows it.
    pub fn body(&self) -> &[String] {
        &self.0[if self.result().is_some() { 2 } else { 0 }..]
    }

    /// An opcode that the grammar lacks counts as `OpNop`.
    pub fn op(&self) -> Op {
        let entry = self.body()[0].strip_prefix("Op").and_then(|name| Table::OPCODES.by_name(name));
        entry.map_or(Op::Nop, |entry| Op(entry.value() as u16))
    }

    /// The instruction's result id, and the ids that it uses.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|token| token.starts_with('%'))
    }

    /// The id that the instruction names or decorates.
    pub fn target(&self) -> Option<&str> {
        self.ids().next().filter(|_| matches!(self.section(), Some(Section::Names | Section::Annotations)))
    }

    pub fn storage_class(&self) -> Option<&str> {
        matches!(self.op(), Op::Variable | Op::UntypedVariableKHR).then(|| self.body()[2].as_str())
    }

    /// The instruction's section when it is written outside a function, unless it may be either global or code.
    pub fn section(&self) -> Option<Section> {
        Some(match (self.op(), self.op().class()?) {
            (Op::Capability, _) => Section::Capabilities,
            (Op::Extension, _) => Section::Extensions,
            (Op::ExtInstImport, _) => Section::Imports,
            (Op::MemoryModel, _) => Section::MemoryModel,
            (Op::EntryPoint, _) => Section::EntryPoints,
            (Op::Name | Op::MemberName, _) => Section::Names,
            (Op::ModuleProcessed, _) => Section::Processes,
            (Op::ExtInst, _) if self.body()[2] == "%glsl" => Section::Main,
            (
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::Line | Op::NoLine | Op::Undef | Op::Nop,
                _,
            ) => {
                return None;
            }
            (Op::Function, _) => Section::Functions,
            (_, Class::ModeSetting) => Section::Modes,
            (_, Class::Debug) => Section::Strings,
            (_, Class::Annotation) => Section::Annotations,
            (_, Class::TypeDeclaration | Class::ConstantCreation) => Section::Globals,
            _ if self.storage_class().is_some_and(|class| class != "Function") => Section::Globals,
            _ => Section::Main,
        })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" "))
    }
}
