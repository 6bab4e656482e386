//! Reads files of rewrite rules.

use std::path::Path;

use spirel_rules::{Natives, Rule, RuleSet};

use crate::failure::Failure;
use crate::input;

/// The rules of one file, with what messages about them need.
pub struct RuleFile {
    pub name: String,
    pub text: String,
    pub rules: Vec<Rule>,
}

impl RuleFile {
    pub fn read(path: &Path) -> Result<RuleFile, Failure> {
        let (name, text) = input::read_text(path)?;
        RuleFile::parse(name, &text)
    }

    pub fn built_in() -> Result<Vec<RuleFile>, Failure> {
        spirel_opt::BUILT_IN_RULE_FILES
            .iter()
            .map(|&(name, text)| RuleFile::parse(name.into(), text))
            .collect()
    }

    fn parse(name: String, text: &str) -> Result<RuleFile, Failure> {
        let rules = spirel_rules::parse(text, &Natives::default())
            .map_err(|error| Failure::new(&name, text.as_bytes(), &error))?;
        Ok(RuleFile { name, text: text.into(), rules })
    }
}

/// Compiles the rules of all `paths` into one set.
pub fn compile(paths: &[impl AsRef<Path>]) -> Result<RuleSet, Failure> {
    let mut rules = Vec::new();
    for path in paths {
        rules.extend(RuleFile::read(path.as_ref())?.rules);
    }
    Ok(RuleSet::compile(&rules))
}
