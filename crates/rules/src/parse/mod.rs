//! Parses text into typed rules, by recursive descent. `docs/rule-language.md` defines the language.
//!
//! `lex` makes tokens, this file parses the structure of a rule, `expression` parses its expressions by the grammar of
//! each instruction, and `infer` finds their types.

mod expression;
mod infer;
mod lex;

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Kind as OperandKind};
use spirel_core::{Diagnostic, Location, Result, suggest};

use self::expression::Part;
use self::infer::Annotation;
use self::lex::Token;
use crate::rule::{Guard, NodeId};
use crate::{FastMathFlags, Natives, Rule, compile};

/// The newest version of the language. A file that names no version is of the first.
pub const FORMAT_VERSION: u32 = 1;

/// Reads the rules of one file, and checks all that can be checked without running them.
pub fn parse(text: &str, natives: &Natives) -> Result<Vec<Rule>> {
    let mut parser = Parser {
        natives,
        tokens: Rc::from([]),
        at: 0,
        definitions: FxHashMap::default(),
        expansion: None,
        depth: 0,
        part: Part::Pattern,
        rule: Rule::default(),
        names: Vec::new(),
        annotations: Vec::new(),
    };
    parser.file(include_str!("prelude.rules"))?;
    parser.file(text)
}

/// A named expression. Its tokens are read again at each use.
#[derive(Clone)]
struct Definition<'a> {
    parameters: Vec<&'a str>,
    body: Rc<[Token<'a>]>,
}

struct Parser<'a> {
    natives: &'a Natives,
    tokens: Rc<[Token<'a>]>,
    at: usize,
    definitions: FxHashMap<&'a str, Definition<'a>>,
    /// The outermost use of a definition that is being read, to which any error then points.
    expansion: Option<Range<usize>>,
    depth: usize,
    part: Part,
    rule: Rule,
    names: Vec<(&'a str, NodeId)>,
    annotations: Vec<(NodeId, Annotation<'a>, Range<usize>)>,
}

impl<'a> Parser<'a> {
    fn file(&mut self, text: &'a str) -> Result<Vec<Rule>> {
        (self.tokens, self.at) = (lex::tokens(text)?.into(), 0);
        if self.keyword("version") {
            let token = self.next();
            match token.text.parse() {
                Ok(1..=FORMAT_VERSION) => {}
                Ok(2..) => {
                    let error = Diagnostic::newer_format("a rule file", token.text, FORMAT_VERSION);
                    return Err(error.at(Location::Text(self.span(token))));
                }
                _ => return Err(self.unexpected(token, "a version")),
            }
        }
        let (mut rules, mut taken) = (Vec::new(), FxHashSet::default());
        while !self.peek().text.is_empty() {
            if self.keyword("def") {
                self.definition()?;
                continue;
            }
            let name = self.name("the name of a rule")?;
            if !taken.insert(name.text) {
                return Err(self.error(
                    name,
                    "duplicate-name",
                    format!("there is a rule `{}` already", name.text),
                ));
            }
            rules.push(self.rule(name)?);
        }
        Ok(rules)
    }

    fn definition(&mut self) -> Result<()> {
        self.expect("(")?;
        let (name, mut parameters) = (self.name("the name to define")?, Vec::new());
        while !self.take(")") {
            parameters.push(self.name("a parameter or `)`")?.text);
        }
        self.expect("=")?;
        let (start, mut open) = (self.at, 1);
        self.expect("(")?;
        while open > 0 {
            match self.next() {
                Token { text: "(", .. } => open += 1,
                Token { text: ")", .. } => open -= 1,
                token @ Token { text: "" | "=>", .. } => return Err(self.unexpected(token, "`)`")),
                _ => {}
            }
        }
        let end = Token { text: "", start: 0 };
        let body = self.tokens[start..self.at].iter().copied().chain([end]).collect();
        self.definitions.insert(name.text, Definition { parameters, body });
        Ok(())
    }

    fn rule(&mut self, name: Token<'a>) -> Result<Rule> {
        self.rule = Rule { name: name.text.into(), span: name.span(), ..Rule::default() };
        self.names.clear();
        self.annotations.clear();
        if self.take("[") {
            self.attributes()?;
        }
        self.expect(":")?;

        self.part = Part::Pattern;
        self.rule.roots = self.list(Self::root)?;
        self.rule.matched = self.rule.nodes.len();
        self.part = Part::Guard;
        if self.take("if") {
            self.rule.guards = self.list(Self::guard)?;
        }
        let arrow = self.expect("=>")?;
        self.part = Part::Result;
        self.rule.results = self.list(Self::value)?;

        let (roots, results) = (self.rule.roots.len(), self.rule.results.len());
        if roots != results {
            let message = format!("each root needs one result, but there are {roots} and {results}");
            return Err(self.error(arrow, "result-count", message));
        }
        let mut rule = std::mem::take(&mut self.rule);
        rule.types = infer::types(&rule, &self.annotations)?;
        compile::verify(&rule)?;
        Ok(rule)
    }

    fn attributes(&mut self) -> Result<()> {
        while !self.take("]") {
            let name = self.name("a fast-math flag, `benefit` or `]`")?;
            if name.text == "benefit" {
                self.expect("=")?;
                let number = self.next();
                self.rule.benefit =
                    number.text.parse().map_err(|_| self.unexpected(number, "a whole number"))?;
            } else {
                let found =
                    FastMathFlags::NAMES.iter().find(|known| known.0 == name.text).ok_or_else(|| {
                        self.error(name, "unknown-name", format!("unknown fast-math flag `{}`", name.text))
                            .with_help(format!(
                                "the fast-math flags are {}",
                                FastMathFlags::NAMES.map(|known| known.0).join(", ")
                            ))
                    })?;
                self.rule.fast_math_flags |= found.1;
            }
            self.take(",");
        }
        Ok(())
    }

    fn root(&mut self) -> Result<NodeId> {
        let (first, root) = (self.peek(), self.value()?);
        match self.rule.opcode(root).map(|opcode| (opcode, opcode.effect())) {
            None => Err(self.unexpected(first, "an instruction in parentheses")),
            Some((opcode, Effect::Declaration | Effect::Debug | Effect::Allocates)) => Err(self
                .error_at(root, "bad-root", format!("a rule cannot replace `{opcode}`"))
                .with_help("declarations and debug information are left to the passes")),
            Some(_) => Ok(root),
        }
    }

    fn guard(&mut self) -> Result<Guard> {
        if self.peek().is_name() && self.second().text == "=" {
            let name = self.next();
            self.next();
            let value = self.value()?;
            return Ok(match self.lookup(name.text) {
                Some(bound) => Guard::Equal(bound, value),
                None => self.bind(name, value).map(|()| Guard::Defined(value))?,
            });
        }
        let wanted = !self.take("!");
        let question = self.second().text;
        if self.peek().text != "(" || !matches!(question, "used_once" | "decorated") {
            return Ok(Guard::Holds(self.value()?, wanted));
        }
        self.at += 2;
        let (first, subject) = (self.peek(), self.value()?);
        if !self.rule.is_matched_value(subject) {
            return Err(self.unexpected(first, "a value of the pattern"));
        }
        let guard = match question {
            "used_once" => Guard::UsedOnce(subject, wanted),
            _ => {
                let name = self.next();
                Guard::Decorated(subject, Decoration(self.enumerant(name, OperandKind::Decoration)?), wanted)
            }
        };
        self.expect(")").map(|_| guard)
    }

    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn peek(&self) -> Token<'a> {
        self.tokens[self.at]
    }

    fn second(&self) -> Token<'a> {
        self.tokens[(self.at + 1).min(self.tokens.len() - 1)]
    }

    fn next(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at += usize::from(!token.text.is_empty());
        token
    }

    fn take(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.at += usize::from(found);
        found
    }

    /// Consumes a keyword, unless it is the name of a rule.
    fn keyword(&mut self, word: &str) -> bool {
        !matches!(self.second().text, ":" | "[") && self.take(word)
    }

    fn expect(&mut self, text: &str) -> Result<Token<'a>> {
        let token = self.next();
        if token.text == text { Ok(token) } else { Err(self.unexpected(token, &format!("`{text}`"))) }
    }

    fn name(&mut self, expected: &str) -> Result<Token<'a>> {
        let token = self.next();
        if token.is_name() { Ok(token) } else { Err(self.unexpected(token, expected)) }
    }

    fn span(&self, token: Token<'_>) -> Range<usize> {
        self.expansion.clone().unwrap_or(token.span())
    }

    fn error(&self, token: Token<'_>, code: &'static str, message: String) -> Diagnostic {
        Diagnostic::new(code, message).at(Location::Text(self.span(token)))
    }

    fn error_at(&self, node: NodeId, code: &'static str, message: String) -> Diagnostic {
        Diagnostic::new(code, message).at(Location::Text(self.rule.nodes[node].span.clone()))
    }

    fn unexpected(&self, token: Token<'_>, expected: &str) -> Diagnostic {
        let found =
            if token.text.is_empty() { "the end of the file".into() } else { format!("`{}`", token.text) };
        self.error(token, "unexpected-token", format!("expected {expected}, found {found}"))
    }

    fn unknown<'n>(&self, token: Token<'_>, what: &str, known: impl Iterator<Item = &'n str>) -> Diagnostic {
        let error = self.error(token, "unknown-name", format!("unknown {what} `{}`", token.text));
        suggest(error, "", token.text.as_bytes(), known)
    }
}
