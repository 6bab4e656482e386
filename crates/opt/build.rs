//! Compiles the built-in rules into static tables, with the compiler that users' rules go through.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use spirel_core::Location;
use spirel_rules::{Natives, RuleSet};

include!("rules/files.rs");

fn main() -> Result<(), Box<dyn Error>> {
    let mut rules = Vec::new();
    for (name, text) in FILES {
        rules.extend(spirel_rules::parse(text, &Natives::default()).map_err(|error| {
            let start = if let Location::Text(range) = error.location() { range.start } else { 0 };
            format!("{name}:{}: {}", text[..start].matches('\n').count() + 1, error.message())
        })?);
    }
    let tables = RuleSet::compile(&rules).to_rust().ok_or("built-in rules cannot call natives")?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("rules.rs"), tables)?;
    // The rule files are compiled into this script, so nothing else can change its result.
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
