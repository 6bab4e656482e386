//! Reflects the source of a case.

use std::collections::BTreeSet;

use spirel_core::Diagnostic;
use spirel_core::binary::Binary;
use spirel_reflect::{Reflection, merge};
use spirel_testing::source::Source;

pub fn reflect(source: &str) -> Result<Reflection, Vec<Diagnostic>> {
    let mut stages = Vec::new();
    for (short, name) in source.split("; NEXT\n").zip(["a.spv", "b.spv", "c.spv"]) {
        let defined = short.lines().filter_map(|line| line.split_once(" = ")?.0.strip_prefix('%'));
        let named: BTreeSet<&str> = defined.filter(|id| id.starts_with(char::is_uppercase)).collect();
        let names: String = named.iter().map(|id| format!("OpName %{id} \"{id}\"\n")).collect();
        let words = Source::new(&(names + short)).words;
        let reflection = spirel_reflect::reflect(&Binary::parse(&words).unwrap(), |_| true);
        stages.push((name, reflection.map_err(|error| vec![error])?));
    }
    if stages.len() == 1 { Ok(stages.remove(0).1) } else { merge(stages) }
}
