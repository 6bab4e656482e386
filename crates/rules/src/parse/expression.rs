//! Parses expressions. The grammar of an instruction says which of its operands are ids, and which are literals.

use std::ops::Range;

use spirel_core::effects::Effect;
use spirel_core::grammar::{Category, Entry, Kind as OperandKind, OperandSpec, Quantifier};
use spirel_core::scalar::{ScalarType, Sort};
use spirel_core::{Location, Result};

use super::infer::Annotation;
use super::lex::{Token, is_name};
use super::{Definition, Parser};
use crate::Opcode;
use crate::number::Number;
use crate::rule::{Binds, Node, NodeId, NodeKind};

/// These bound the depth of every recursion over a rule, and over the tree that it goes into.
const MAX_DEPTH: usize = 32;
const MAX_NODES: usize = 128;

/// Which part of a rule is being read. Only a pattern introduces variables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Pattern,
    Guard,
    Result,
}

impl<'a> Parser<'a> {
    /// Parses an expression in the position of an id.
    pub(super) fn value(&mut self) -> Result<NodeId> {
        let token = self.next();
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self.error(
                token,
                "rule-too-large",
                format!("expressions nest at most {MAX_DEPTH} deep"),
            ));
        }
        let node = match (token.text, number(token.text)) {
            ("(", _) => self.application()?,
            ("#", _) => self.name("a name").and_then(|name| self.variable(name, Binds::Constant))?,
            (_, Some(number)) => self.add(NodeKind::Number(number), Vec::new(), self.span(token))?,
            _ if !token.is_name() => return Err(self.unexpected(token, "a value")),
            _ if self.part == Part::Pattern && self.take("@") => {
                let node = self.value()?;
                self.bind(token, node).map(|()| node)?
            }
            _ => self.variable(token, Binds::Value)?,
        };
        self.depth -= 1;
        let annotations = self.annotations()?;
        Ok(self.annotate(node, annotations))
    }

    fn application(&mut self) -> Result<NodeId> {
        let head = self.next();
        if !head.is_atom() {
            return Err(self.unexpected(head, "an instruction"));
        }
        let annotations = self.annotations()?;
        let native = self.natives.all().iter().find(|native| native.name == head.text);
        let function = match head.text {
            "width" => Some((NodeKind::Width, 1)),
            "lanes" => Some((NodeKind::Lanes, 1)),
            _ => native.map(|native| (NodeKind::Native(native.clone()), native.arity)),
        };
        let node = if let Some(definition) = self.definitions.get(head.text).cloned() {
            self.expand(head, definition)?
        } else if let Some((kind, arity)) = function {
            if self.part == Part::Pattern {
                let error = self.error(head, "misplaced", format!("`{}` cannot be matched", head.text));
                return Err(error.with_help("match a constant `#c`, and compare it in a guard"));
            }
            let arguments = self.arguments(head, arity)?;
            self.add(kind, arguments, self.span(head))?
        } else {
            let opcode = Opcode::named(head.text).map_err(|error| match error.help() {
                None if head.text.starts_with(char::is_lowercase) => {
                    let natives = self.natives.all().iter().map(|native| native.name.as_str());
                    let mut known: Vec<&str> = self.definitions.keys().copied().chain(natives).collect();
                    known.sort_unstable();
                    self.unknown(head, "function", known.into_iter().chain(["width", "lanes"]))
                }
                _ => error.at(Location::Text(self.span(head))),
            })?;
            if opcode.effect() == Effect::Control {
                return Err(self.error(
                    head,
                    "misplaced",
                    format!("`{opcode}` is control flow, which is left to the passes"),
                ));
            }
            let operands = self.operands(opcode)?;
            self.add(NodeKind::Inst(opcode), operands, self.span(head))?
        };
        Ok(self.annotate(node, annotations))
    }

    fn arguments(&mut self, head: Token<'a>, arity: usize) -> Result<Vec<NodeId>> {
        let mut arguments = Vec::new();
        while !self.take(")") {
            arguments.push(self.value()?);
        }
        let message = || format!("`{}` takes {arity}, but is given {}", head.text, arguments.len());
        if arguments.len() == arity {
            Ok(arguments)
        } else {
            Err(self.error(head, "operand-count", message()))
        }
    }

    /// Reads a definition's body, in which only its parameters are known.
    fn expand(&mut self, head: Token<'a>, definition: Definition<'a>) -> Result<NodeId> {
        let arguments = self.arguments(head, definition.parameters.len())?;
        let names =
            std::mem::replace(&mut self.names, definition.parameters.into_iter().zip(arguments).collect());
        let tokens = std::mem::replace(&mut self.tokens, definition.body);
        let (at, span) = (std::mem::take(&mut self.at), self.span(head));
        let expansion = self.expansion.replace(span);
        let node = self.value()?;
        (self.names, self.tokens, self.at, self.expansion) = (names, tokens, at, expansion);
        Ok(node)
    }

    /// Parses an instruction's operands, up to and including the `)`.
    fn operands(&mut self, opcode: Opcode) -> Result<Vec<NodeId>> {
        // A stack of the operands that may come next. They are unknown after a range, or after a variable in place of
        // an enumerant that may have parameters.
        let mut expected: Option<Vec<OperandSpec>> = Some(opcode.operands().rev().collect());
        let mut operands = Vec::new();
        loop {
            let token = self.next();
            let lacks_one =
                |specs: &Vec<OperandSpec>| specs.iter().any(|spec| spec.quantifier == Quantifier::One);
            if token.text == ")" && expected.as_ref().is_some_and(lacks_one) {
                return Err(self.error(token, "operand-count", format!("`{opcode}` takes more operands")));
            } else if token.text == ")" {
                return Ok(operands);
            } else if let Some(name) = token.text.strip_suffix("...").filter(|name| is_name(name)) {
                operands.push(self.variable(Token { text: name, ..token }, Binds::Range)?);
                expected = expected
                    .filter(|specs| matches!(specs[..], [OperandSpec { quantifier: Quantifier::Any, .. }]));
                if self.part == Part::Pattern && self.peek().text != ")" {
                    return Err(self.error(token, "misplaced", "in a pattern, a range comes last".into()));
                }
                continue;
            } else if matches!(token.text, "" | "=>" | "," | "if") {
                return Err(self.unexpected(token, "an operand or `)`"));
            }
            self.at -= 1;
            let Some(specs) = &mut expected else {
                return Err(self.unexpected(token, "a range or `)`, as it is not known what may stand here"));
            };
            let too_many =
                || self.error(token, "operand-count", format!("`{opcode}` takes no more operands"));
            let kind = next_kind(specs).ok_or_else(too_many)?;
            if kind.category() == Category::Id {
                operands.push(self.value().and_then(|node| self.require_result(node))?);
                continue;
            }
            let node = self.word(kind)?;
            operands.push(node);
            match (&self.rule.nodes[node].kind, kind.category()) {
                (&NodeKind::Word(value), Category::ValueEnum) => {
                    push_parameters(specs, kind.table().by_value(value))
                }
                (&NodeKind::Word(mask), Category::BitEnum) => {
                    push_parameters(specs, kind.flags(mask).flatten())
                }
                _ if kind.table().entries().iter().any(|entry| !entry.operands().is_empty()) => {
                    expected = None
                }
                _ => {}
            }
        }
    }

    fn require_result(&self, node: NodeId) -> Result<NodeId> {
        match self.rule.opcode(node).filter(|opcode| !opcode.has_result()) {
            Some(opcode) => Err(self.error_at(node, "type-mismatch", format!("`{opcode}` gives no value"))),
            None => Ok(node),
        }
    }

    /// Reads a literal operand or an enumerant.
    fn word(&mut self, kind: OperandKind) -> Result<NodeId> {
        let token = self.peek();
        let is_enumerant = kind.category() != Category::Literal
            && (kind.table().by_name(token.text).is_some() || token.text.starts_with(char::is_uppercase));
        let word = match number(token.text) {
            _ if is_enumerant => self.enumerant(token, kind)?,
            Some(Number::Int(int)) if (i32::MIN.into()..=u32::MAX.into()).contains(&int) => int as u32,
            None if self.part != Part::Pattern => {
                let value = self.value()?;
                return self.add(NodeKind::AsWord, vec![value], self.span(token));
            }
            None if token.is_name() => {
                self.next();
                return self.variable(token, Binds::Word);
            }
            _ => return Err(self.unexpected(token, &format!("a {kind}"))),
        };
        self.next();
        self.add(NodeKind::Word(word), Vec::new(), self.span(token))
    }

    pub(super) fn enumerant(&self, token: Token<'a>, kind: OperandKind) -> Result<u32> {
        let parts = if kind.category() == Category::BitEnum { usize::MAX } else { 1 };
        token.text.splitn(parts, '|').try_fold(0, |mask, text| {
            let names = kind.table().entries().iter().map(Entry::name);
            let unknown = || self.unknown(Token { text, ..token }, &kind.to_string(), names);
            Ok(mask | kind.table().by_name(text).ok_or_else(unknown)?.value())
        })
    }

    fn variable(&mut self, name: Token<'a>, binds: Binds) -> Result<NodeId> {
        let Some(node) = self.lookup(name.text) else {
            if self.part != Part::Pattern {
                return Err(self.unknown(name, "variable", self.names.iter().map(|known| known.0)));
            }
            let node = self.add(NodeKind::Variable(name.text.into(), binds), Vec::new(), self.span(name))?;
            return self.bind(name, node).map(|()| node);
        };
        let is_pattern = self.part == Part::Pattern;
        let problem = match (&mut self.rule.nodes[node].kind, binds) {
            (NodeKind::Variable(_, first), _) if *first == binds => return Ok(node),
            (NodeKind::Variable(_, first @ Binds::Value), Binds::Constant) if is_pattern => {
                *first = Binds::Constant;
                return Ok(node);
            }
            (NodeKind::Variable(_, Binds::Range), _) => "is a range, and is written with `...`",
            (_, Binds::Range) => "is not a range",
            (NodeKind::Variable(_, Binds::Word), _) if is_pattern => {
                "is a literal operand, but here stands an id"
            }
            (_, Binds::Word) => "is an id, but here stands a literal operand",
            _ => return Ok(node),
        };
        Err(self.error(name, "type-mismatch", format!("`{}` {problem}", name.text)))
    }

    pub(super) fn lookup(&self, name: &str) -> Option<NodeId> {
        self.names.iter().find(|known| known.0 == name).map(|known| known.1)
    }

    pub(super) fn bind(&mut self, name: Token<'a>, node: NodeId) -> Result<()> {
        if self.lookup(name.text).is_some() || number(name.text).is_some() || name.text == "if" {
            return Err(self.error(name, "duplicate-name", format!("`{}` has a meaning already", name.text)));
        }
        self.names.extend((name.text != "_").then_some((name.text, node)));
        Ok(())
    }

    fn add(&mut self, kind: NodeKind, operands: Vec<NodeId>, span: Range<usize>) -> Result<NodeId> {
        let is_too_large = self.rule.nodes.len() >= MAX_NODES || operands.len() > MAX_NODES;
        self.rule.nodes.push(Node { kind, operands, span });
        let node = self.rule.nodes.len() - 1;
        let message = || format!("a rule has at most {MAX_NODES} parts");
        if is_too_large { Err(self.error_at(node, "rule-too-large", message())) } else { Ok(node) }
    }

    fn annotations(&mut self) -> Result<Vec<(Annotation<'a>, Range<usize>)>> {
        let mut annotations = Vec::new();
        while self.take(":") {
            let token = self.name("a type")?;
            let annotation = annotation(token.text).ok_or_else(|| {
                self.error(token, "unknown-name", format!("unknown type `{}`", token.text)).with_help(
                    "the types are bool, int, float, i8 to i64, f16 to f64, scalar, vec2 to vec16, and variables such as T",
                )
            })?;
            annotations.push((annotation, self.span(token)));
        }
        Ok(annotations)
    }

    fn annotate(&mut self, node: NodeId, annotations: Vec<(Annotation<'a>, Range<usize>)>) -> NodeId {
        self.annotations.extend(annotations.into_iter().map(|(annotation, span)| (node, annotation, span)));
        node
    }
}

fn next_kind(specs: &mut Vec<OperandSpec>) -> Option<OperandKind> {
    let spec = specs.pop()?;
    specs.extend((spec.quantifier == Quantifier::Any).then_some(spec));
    let Category::Pair(first, second) = spec.kind.category() else { return Some(spec.kind) };
    specs.push(OperandSpec { kind: second, quantifier: Quantifier::One });
    Some(first)
}

fn push_parameters(specs: &mut Vec<OperandSpec>, entries: impl IntoIterator<Item = &'static Entry>) {
    let top = specs.len();
    specs.extend(entries.into_iter().flat_map(Entry::operands));
    specs[top..].reverse();
}

fn number(text: &str) -> Option<Number> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let whole = |digits: &str, radix| {
        Some(Number::Int((u64::from_str_radix(digits, radix).ok()? as i64).wrapping_mul(sign)))
    };
    match text {
        "true" | "false" => Some(Number::Bool(text == "true")),
        "INT_MIN" => Some(Number::IntMin),
        "INT_MAX" => Some(Number::IntMax),
        _ if digits != "inf" && !digits.starts_with(|c: char| c.is_ascii_digit()) => None,
        _ if digits.starts_with("0x") => whole(&digits[2..], 16),
        _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => whole(digits, 10),
        _ => text.parse().ok().map(f64::to_bits).map(Number::Float),
    }
}

fn annotation(text: &str) -> Option<Annotation<'_>> {
    let (letters, digits) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
    Some(match (letters, digits.parse::<u8>().ok()) {
        _ if text.starts_with(char::is_uppercase) => Annotation::Variable(text),
        _ if text == "bool" => Annotation::Sort(Sort::Bool),
        _ if text == "int" => Annotation::Sort(Sort::Int),
        _ if text == "float" => Annotation::Sort(Sort::Float),
        _ if text == "scalar" => Annotation::Lanes(1),
        ("i", Some(width @ (8 | 16 | 32 | 64))) => Annotation::Scalar(ScalarType::Int(width)),
        ("f", Some(width @ (16 | 32 | 64))) => Annotation::Scalar(ScalarType::Float(width)),
        ("vec", Some(lanes @ (2 | 3 | 4 | 8 | 16))) => Annotation::Lanes(lanes),
        _ => return None,
    })
}
