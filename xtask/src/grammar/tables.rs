//! Writes the data: rows that refer to shared pools by position, so that no table holds a pointer.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Result, bail};

use super::json::{Entry, Grammar, Operand};

/// Runs of items, each run stored once.
#[derive(Default)]
struct Pool {
    lines: Vec<String>,
    len: usize,
    starts: HashMap<String, usize>,
}

impl Pool {
    fn add(&mut self, line: String, len: usize) -> String {
        if len == 0 {
            return "NONE".into();
        }
        let start = *self.starts.entry(line).or_insert_with_key(|line| {
            self.lines.push(line.clone());
            self.len += len;
            self.len - len
        });
        format!("Span({start}, {len})")
    }

    fn name(&mut self, name: &str) -> String {
        self.add(name.escape_default().to_string(), name.len())
    }

    fn list(&mut self, items: impl Iterator<Item = String>) -> String {
        let items: Vec<String> = items.collect();
        self.add(items.join(", "), items.len())
    }
}

#[derive(Default)]
struct Pools {
    names: Pool,
    operands: Pool,
    capabilities: Pool,
    extensions: Pool,
}

impl Pools {
    fn entry(&mut self, entry: &Entry) -> Result<String> {
        let operands: Result<Vec<String>> = entry.operands.iter().map(operand).collect();
        let capabilities = entry.capabilities.iter().chain(&entry.capability);
        Ok(format!(
            "entry({}, {}, {}, {}, {}, {}, {})",
            entry.value,
            self.names.name(&entry.name),
            self.operands.list(operands?.into_iter()),
            self.capabilities.list(capabilities.map(|name| format!("Capability::{name}"))),
            self.extensions.list(entry.extensions.iter().map(|name| format!("Extension::{name}"))),
            version(entry.version.as_deref().unwrap_or("1.0")),
            version(entry.last_version.as_deref().unwrap_or("None")),
        ))
    }
}

fn operand(operand: &Operand) -> Result<String> {
    let quantifier = match operand.quantifier.as_deref() {
        None | Some("") => "one",
        Some("?") => "optional",
        Some("*") => "any",
        Some(other) => bail!("unknown quantifier `{other}`"),
    };
    Ok(format!("{quantifier}(Kind::{})", operand.kind))
}

fn version(text: &str) -> String {
    if text == "None" { "None".into() } else { format!("Some(Version::V{})", text.replace('.', "_")) }
}

pub fn render(grammar: &Grammar, generators: &[(u16, String)]) -> Result<String> {
    let mut pools = Pools::default();
    let (mut tables, mut entries, mut aliases) = (Vec::new(), Vec::new(), Vec::new());
    for (name, table) in grammar.tables() {
        let row = format!(
            "TableRow {{ name: {}, entries: Span({}, {}) }}",
            pools.names.name(name),
            entries.len(),
            table.len()
        );
        tables.push(format!("{row}, // {name}"));
        for entry in table {
            for alias in &entry.aliases {
                aliases.push(format!("({}, {}), // {alias}", pools.names.name(alias), entries.len()));
            }
            entries.push(format!("{}, // {name} {}", pools.entry(entry)?, entry.name));
        }
    }
    let categories: Vec<String> = grammar
        .kinds()
        .map(|kind| match &kind.bases[..] {
            [first, second] => format!("Category::Pair(Kind::{first}, Kind::{second}), // {}", kind.name),
            _ => format!("Category::{}, // {}", kind.category, kind.name),
        })
        .collect();
    let opcodes = grammar.core.instructions.iter();
    let classes: Vec<String> =
        opcodes.map(|entry| format!("Class::{}, // {}", entry.class_name(), entry.name)).collect();
    let mut named = |name: &str| format!("{}, // {name}", pools.names.name(name));
    let imports: Vec<String> = grammar.sets.iter().map(|set| named(set.import)).collect();
    let extensions: Vec<String> = grammar.extensions().into_iter().map(named).collect();
    let generators: Vec<String> = generators
        .iter()
        .map(|(number, name)| format!("({number}, {}), // {name}", pools.names.name(name)))
        .collect();

    let mut out = String::new();
    let mut array = |name: &str, item: &str, len: usize, lines: &[String], end: &str| {
        writeln!(out, "pub(super) static {name}: [{item}; {len}] = [")?;
        lines.iter().try_for_each(|line| writeln!(out, "    {line}{end}"))?;
        writeln!(out, "];\n")
    };
    for (name, item, rows) in [
        ("TABLES", "TableRow", tables),
        ("ENTRIES", "Entry", entries),
        ("ALIASES", "(Span, u16)", aliases),
        ("CATEGORIES", "Category", categories),
        ("CLASSES", "Class", classes),
        ("IMPORT_NAMES", "Span", imports),
        ("EXTENSION_NAMES", "Span", extensions),
        ("GENERATORS", "(u16, Span)", generators),
    ] {
        array(name, item, rows.len(), &rows, "")?;
    }
    for (name, item, pool) in [
        ("OPERANDS", "OperandSpec", &pools.operands),
        ("CAPABILITIES", "Capability", &pools.capabilities),
        ("EXTENSIONS", "Extension", &pools.extensions),
    ] {
        array(name, item, pool.len, &pool.lines, ",")?;
    }
    writeln!(out, "pub(super) static NAMES: &str = \"\\\n    {}\";", pools.names.lines.join("\\\n    "))?;
    Ok(out)
}
