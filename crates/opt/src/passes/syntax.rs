//! Parses and prints a [`Pass`] as its command-line flag.

use std::fmt;
use std::str::FromStr;

use spirel_core::{Diagnostic, Result, suggest};

use crate::passes::info::{Argument, PassInfo};
use crate::passes::table::{FAMILIES, Pass};

impl PassInfo {
    /// The pass that this flag names with `argument`. An empty string stands for no argument.
    pub fn parse(&self, argument: &str) -> Result<Pass> {
        let problem = match (self.argument, argument.is_empty()) {
            (Argument::None, false) => "takes no argument".into(),
            (Argument::Required(name), true) => format!("needs its argument, {name}"),
            _ => return Pass::from_row(self, argument),
        };
        Err(Diagnostic::new("bad-argument", format!("{} {problem}", self.name)))
    }

    /// A short flag's argument follows it directly, and a long flag's follows `=`.
    fn is_short(&self) -> bool {
        !self.name.starts_with("--")
    }
}

impl FromStr for Pass {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Pass> {
        let rows = || FAMILIES.iter().flat_map(|family| family.flags);
        let (name, argument) = text.split_once('=').unwrap_or((text, ""));
        let parsed = rows().find_map(|row| {
            let argument = if row.is_short() {
                text.strip_prefix(row.name)
            } else {
                (row.name == name).then_some(argument)
            };
            argument.map(|argument| row.parse(argument))
        });
        parsed.unwrap_or_else(|| {
            let error = Diagnostic::new("unknown-pass", format!("`{name}` names no pass"));
            Err(suggest(error, "", name.as_bytes(), rows().map(|row| row.name)))
        })
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (row, argument) = (self.info(), self.argument_text());
        let separator = if argument.is_empty() || row.is_short() { "" } else { "=" };
        write!(f, "{}{separator}{argument}", row.name)
    }
}
