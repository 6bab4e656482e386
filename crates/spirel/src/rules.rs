//! Checking rewrite rules, and showing their matcher.
//!
//! ```
//! use spirel::TextFile;
//! use spirel::rules::RuleFile;
//!
//! let file = RuleFile::new(TextFile::new("mine.rules", b"version 1\nwrong: (IAdd x 1) => x")?)?;
//! assert!(file.rules().all(|rule| rule.check(None, 8).is_refuted()));
//! # Ok::<(), spirel::Error>(())
//! ```

use std::fmt;

use spirel_opt::{BUILT_IN_RULE_FILES, BUILT_IN_RULES};
use spirel_rules::check;
#[cfg(feature = "process")]
pub use spirel_rules::check::Z3;
pub use spirel_rules::check::{Answer, Session, Solver};
use spirel_rules::{Natives, RuleSet, TreeFormat};

use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::source::TextFile;

/// The rules of one file.
pub struct RuleFile {
    file: TextFile,
    pub(crate) rules: Vec<spirel_rules::Rule>,
}

/// One rule of a [`RuleFile`].
#[derive(Clone, Copy)]
pub struct Rule<'a>(&'a spirel_rules::Rule);

/// What [`Rule::check`] found. It displays as `spirel rules check` prints it.
#[derive(Clone, Debug)]
pub struct Verdict(check::Verdict);

impl RuleFile {
    /// Parses a file of rules.
    pub fn new(file: TextFile) -> Result<RuleFile> {
        let rules = file.parse(|text| spirel_rules::parse(text, &Natives::default()))?;
        Ok(RuleFile { file, rules })
    }

    /// The rules of `-O`.
    pub fn built_in() -> Result<Vec<RuleFile>> {
        BUILT_IN_RULE_FILES
            .iter()
            .map(|&(name, text)| RuleFile::new(TextFile::new(name, text.as_bytes())?))
            .collect()
    }

    /// Its rules, in order.
    pub fn rules(&self) -> impl Iterator<Item = Rule<'_>> {
        self.rules.iter().map(Rule)
    }
}

/// A warning for each rule of `files` that is shadowed or loops, alone or with the built-in rules.
pub fn lint(files: &[RuleFile], with_built_in: bool) -> Vec<Diagnostic> {
    let (origins, rules): (Vec<&TextFile>, Vec<_>) =
        files.iter().flat_map(|file| file.rules.iter().map(|rule| (&file.file, rule.clone()))).unzip();
    let warnings = check::lint(&rules, with_built_in.then_some(&BUILT_IN_RULES)).into_iter();
    let located = warnings.flat_map(|(position, warning)| origins[position].locate(warning).0);
    located.map(|diagnostic| Diagnostic { severity: Severity::Warning, ..diagnostic }).collect()
}

/// The decision tree into which the rules of `file`, or else the built-in ones, are compiled. With `dot` it is a graph
/// for Graphviz.
pub fn tree(file: Option<&RuleFile>, dot: bool) -> String {
    let own = file.map(|file| RuleSet::compile(&file.rules));
    own.as_ref().unwrap_or(&BUILT_IN_RULES).tree(if dot { TreeFormat::Dot } else { TreeFormat::Text })
}

impl Rule<'_> {
    /// Its name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Proves or refutes it for types of up to `max_width` bits, and tests it for wider ones. Without a solver, only a
    /// rule with few input bits can be proved.
    pub fn check(&self, solver: Option<&dyn Solver>, max_width: u8) -> Verdict {
        Verdict(check::judge(self.0, solver, max_width))
    }
}

impl Verdict {
    /// Whether the rule was proved, at one width or more.
    pub fn is_proved(&self) -> bool {
        self.0.is_proved()
    }

    /// Whether it passed every test, with no proof.
    pub fn is_only_tested(&self) -> bool {
        matches!(self.0, check::Verdict::Holds(_)) && !self.is_proved()
    }

    /// Whether an input refutes it.
    pub fn is_refuted(&self) -> bool {
        matches!(self.0, check::Verdict::Refuted(_))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
