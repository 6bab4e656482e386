//! Runs the case files of `tests/cases/`, whose sources are short ones: see [`spirel_testing::source`].
//!
//! The request `dot` draws the source, and `lint` gives its warnings.
//! `diff` compares it with what follows its line `; SECOND`, and shows the
//! lines that differ. Every case also checks that a module does not differ from itself, renumbered.

use spirel_core::binary::{Binary, Header};
use spirel_core::text::Listing;
use spirel_inspect::cfg::Graph;
use spirel_inspect::diff::{Options, diff};
use spirel_testing::cases;
use spirel_testing::source::Source;

fn main() {
    cases::run("tests/cases", answer)
}

fn changes(old: &[u32], new: &[u32], options: Options) -> String {
    let [old, new] = [old, new].map(|words| Binary::parse(words).unwrap());
    let text = diff(&old, &new, &Options { no_indent: true, ..options }).unwrap();
    text.split_inclusive('\n').filter(|line| !line.starts_with(' ')).collect()
}

fn renumbered(words: &[u32]) -> Vec<u32> {
    let (binary, mut words) = (Binary::parse(words).unwrap(), words.to_vec());
    let Header { bound, .. } = binary.header();
    for inst in binary.insts() {
        binary.id_positions(inst, |at| words[inst.offset as usize + at] = bound - inst.words[at]).unwrap();
    }
    words
}

fn answer(short: &str, request: &str) -> String {
    let sources: Vec<Source> = short.split("; SECOND\n").map(Source::new).collect();
    let first = &sources[0].words;
    assert_eq!(changes(first, &renumbered(first), Options::default()), "");
    if request == "lint" {
        let binary = Binary::parse(first).unwrap();
        let listing = Listing::of_text(sources[0].text.clone().into(), &Default::default());
        let warnings = spirel_inspect::lint::lint(&binary).unwrap();
        return warnings.iter().map(|warning| listing.with_names(&binary, &format!("{warning}\n"))).collect();
    }
    if request == "dot" {
        let graph = Graph::of(&Binary::parse(first).unwrap()).unwrap();
        assert!(!graph.svg().contains("<b>"));
        return graph.dot();
    }
    let options = Options {
        ignore_set_binding: request.contains("--ignore-set-binding"),
        ignore_location: request.contains("--ignore-location"),
        ..Options::default()
    };
    changes(first, &renumbered(&sources[1].words), options)
}
