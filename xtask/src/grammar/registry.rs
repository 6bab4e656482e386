//! Reads the names of the tools that have registered a generator number.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Each number with its vendor and tool. `spir-v.xml` lies one folder above the grammars.
pub fn generators(grammars: &Path) -> Result<Vec<(u16, String)>> {
    let path = grammars.join("../spir-v.xml");
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let document = roxmltree::Document::parse(&text).with_context(|| path.display().to_string())?;
    let lists = document.descendants().filter(|node| node.attribute("type") == Some("vendor"));
    let ids = lists.flat_map(|list| list.children()).filter(|node| node.has_tag_name("id"));
    ids.map(|id| {
        let number = id.attribute("value").context("a generator has no value")?.parse()?;
        let name: Vec<&str> = ["vendor", "tool"].iter().filter_map(|&key| id.attribute(key)).collect();
        Ok((number, name.join(" ")))
    })
    .collect()
}
