//! Reads the grammar of originals, from the text files beside this one.
//!
//! | Notation | Meaning |
//! |---|---|
//! | `## NAME` | Starts a part. Its first lines belong to the module; a global and its decorations appear only if used. |
//! | `-- SYMBOL WEIGHT` | Starts a production. The weight defaults to 1. A symbol's first production must not recurse. |
//! | `<SYMBOL>` | Derives the symbol before this line, and stands for its result. |
//! | `{a\|b}` | One of these texts. |
//! | `%.name` | An id of this use of the production. `%.r` is its result. |
//! | `%.name := TEXT` | Names an id, and emits nothing. |
//! | `%@name` | An id of the current function. |
//! | `%uint_7`, `%float_n0p5`, `%ptr_CLASS_TYPE` | The constants 7 and -0.5, and a pointer type. |

use std::collections::BTreeMap;
use std::sync::LazyLock;

const FILES: [&str; 4] = [
    include_str!("core.txt"),
    include_str!("stages.txt"),
    include_str!("memory.txt"),
    include_str!("floats.txt"),
];

#[derive(Default)]
pub(super) struct Part {
    pub declarations: Vec<&'static str>,
    pub productions: Vec<Production>,
}

pub(super) struct Production {
    pub symbol: &'static str,
    pub weight: usize,
    pub lines: Vec<&'static str>,
}

pub(super) static PARTS: LazyLock<BTreeMap<&'static str, Part>> = LazyLock::new(|| {
    let (mut parts, mut name) = (BTreeMap::<_, Part>::new(), "");
    let lines = FILES.iter().flat_map(|file| file.lines());
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with(';')) {
        if let Some(next) = line.strip_prefix("## ") {
            name = next;
            continue;
        }
        let part = parts.entry(name).or_default();
        match (line.strip_prefix("-- "), part.productions.last_mut()) {
            (Some(heading), _) => {
                let (symbol, weight) = heading.split_once(' ').unwrap_or((heading, "1"));
                let weight = weight.parse().expect("a weight is a number");
                part.productions.push(Production { symbol, weight, lines: Vec::new() });
            }
            (None, Some(production)) => production.lines.push(line),
            (None, None) => part.declarations.push(line),
        }
    }
    parts
});
