//! Derives the text of a module from the grammar.
//!
//! Recursion is bounded: the deeper a symbol is nested within itself, the likelier it takes its first production.

use std::collections::{BTreeMap, BTreeSet};

use super::grammar::{PARTS, Part, Production};
use crate::rng::Rng;

/// At this depth within itself, a symbol always takes its first production.
const MAX_NESTING: usize = 3;

/// After this many instructions of a function, so does every symbol that is nested at all.
const MAX_LENGTH: usize = 250;

/// The instructions that every module with their part has, in the order of a module.
const PREAMBLE: [&str; 6] =
    ["OpCapability", "OpExtension", "OpExtInstImport", "OpMemoryModel", "OpEntryPoint", "OpExecutionMode"];

pub(super) struct Derivation {
    rng: Rng,
    /// The parts of the current function.
    parts: Vec<&'static Part>,
    function: &'static str,
    /// Where the current function starts in `code`.
    start: usize,
    /// The symbols that are being derived.
    open: Vec<&'static str>,
    /// How many productions have been used.
    uses: usize,
    code: Vec<String>,
}

impl Derivation {
    pub fn new(rng: Rng) -> Derivation {
        Derivation {
            rng,
            parts: Vec::new(),
            function: "",
            start: 0,
            open: Vec::new(),
            uses: 0,
            code: Vec::new(),
        }
    }

    /// Derives `symbol`, which is a whole function. The last function's parts give the module's declarations.
    pub fn function(&mut self, parts: &[&str], symbol: &'static str) {
        self.parts = parts.iter().map(|&name| PARTS.get(name).expect("the grammar has this part")).collect();
        (self.function, self.start) = (symbol, self.code.len());
        self.derive(symbol);
    }

    /// Emits the code of a symbol, and gives its result.
    fn derive(&mut self, symbol: &str) -> String {
        let all = self.parts.iter().flat_map(|&part| &part.productions).filter(|it| it.symbol == symbol);
        let menu: Vec<&'static Production> = all.flat_map(|it| std::iter::repeat_n(it, it.weight)).collect();
        let nesting = self.open.iter().filter(|&&open| open == symbol).count();
        let is_long = self.code.len() - self.start > MAX_LENGTH;
        let must_end = self.rng.below(MAX_NESTING) < nesting || is_long && nesting > 0;
        let production = if must_end { menu.first().copied() } else { self.rng.pick(&menu) };
        let production = production.unwrap_or_else(|| panic!("no part has a production of `{symbol}`"));

        self.open.push(production.symbol);
        self.uses += 1;
        let (this_use, mut names) = (self.uses, BTreeMap::<String, String>::new());
        let local = |names: &BTreeMap<String, String>, word: &str| {
            names.get(word).cloned().unwrap_or_else(|| format!("%{}_{this_use}", &word[2..]))
        };
        for line in &production.lines {
            let line = self.choose(line);
            let word_of = |word: &str| match word.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
                Some(symbol) => self.derive(symbol),
                None if word.starts_with("%.") => local(&names, word),
                None => word.replace('@', &format!("{}_", self.function)),
            };
            let words: Vec<String> = line.split_whitespace().map(word_of).collect();
            match line.split_once(" := ") {
                Some((name, _)) => _ = names.insert(name.into(), words[2].clone()),
                None if line.contains("Op") => self.code.push(words.join(" ")),
                None => {}
            }
        }
        self.open.pop();
        local(&names, "%.r")
    }

    /// Replaces each `{a|b}` of a line by one of its texts.
    fn choose(&mut self, mut line: &str) -> String {
        let mut chosen = String::new();
        while let Some((plain, (texts, rest))) =
            line.split_once('{').and_then(|(plain, rest)| Some((plain, rest.split_once('}')?)))
        {
            chosen += plain;
            chosen += self.rng.pick(&texts.split('|').collect::<Vec<_>>()).unwrap_or_default();
            line = rest;
        }
        chosen + line
    }

    pub fn finish(mut self) -> String {
        let lines: Vec<_> = self.parts.iter().flat_map(|&part| &part.declarations).collect();
        let lines: Vec<String> = lines.into_iter().map(|line| self.choose(line)).collect();
        let mut globals = Globals { lines: &lines, seen: BTreeSet::new(), used: Vec::new() };
        self.code.iter().for_each(|line| globals.declare_operands(line));

        let variables = globals.used.iter().filter(|line| line.contains("Variable"));
        let interface: String =
            variables.filter_map(|line| Some(format!(" {}", line.split(' ').next()?))).collect();
        let mut text = Vec::new();
        for op in PREAMBLE {
            let ending = if op == "OpEntryPoint" { &interface[..] } else { "" };
            let has_op = |line: &&String| line.split(' ').any(|word| word == op);
            // The first memory model wins.
            let most = if op == "OpMemoryModel" { 1 } else { usize::MAX };
            text.extend(lines.iter().filter(has_op).take(most).map(|line| format!("{line}{ending}")));
        }
        let decorates_used = |line: &&String| {
            line.contains("Decorate ") && line.split(' ').nth(1).is_some_and(|id| globals.seen.contains(id))
        };
        text.extend(lines.iter().filter(decorates_used).cloned());
        [text, globals.used, self.code].concat().join("\n")
    }
}

/// The globals that the code uses, each after those that it uses in turn.
struct Globals<'a> {
    lines: &'a [String],
    seen: BTreeSet<String>,
    used: Vec<String>,
}

impl Globals<'_> {
    fn declare_operands(&mut self, line: &str) {
        for id in line.split(' ').filter(|word| word.starts_with('%')) {
            if self.seen.insert(id.into())
                && let Some(definition) = self.definition(id)
            {
                self.declare_operands(&definition);
                self.used.push(definition);
            }
        }
    }

    fn definition(&self, id: &str) -> Option<String> {
        if let Some(line) = self.lines.iter().find(|line| line.split(' ').next() == Some(id)) {
            return (!line.contains("OpExtInstImport")).then(|| line.clone());
        }
        match id[1..].split_once('_')? {
            ("ptr", rest) => {
                rest.split_once('_').map(|(class, ty)| format!("{id} = OpTypePointer {class} %{ty}"))
            }
            (ty @ ("uint" | "int" | "ulong" | "float" | "half"), value) => {
                Some(format!("{id} = OpConstant %{ty} {}", value.replace('n', "-").replace('p', ".")))
            }
            _ => None,
        }
    }
}
