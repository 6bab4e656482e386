//! Checks that a binding or a push constant means the same in each stage that uses it, by merging their reflections.

use spirel_core::Diagnostic;
use spirel_core::binary::Binary;
use spirel_core::grammar::ExecutionModel;
use spirel_core::view::EntryPoint;
use spirel_opt::NextStage;
use spirel_opt::cross_stage::successors;

/// The most pairs of entry points that are tried for one next stage. A module with more is not refused.
const MAX_PAIRS: usize = 64;

/// One entry point.
#[derive(Clone, Copy)]
pub struct User<'a> {
    /// What messages call it.
    pub label: &'a str,
    /// Its module.
    pub binary: &'a Binary<'a>,
    /// Its execution model.
    pub model: ExecutionModel,
    /// Its name.
    pub name: &'a str,
}

/// Gives an error for each resource on which two of `stages` disagree.
pub fn check(stages: &[User<'_>]) -> Result<(), Vec<Diagnostic>> {
    let mut reflections = Vec::new();
    for stage in stages {
        let is_chosen = |entry: &EntryPoint<'_>| entry.model == stage.model && entry.name() == stage.name;
        let reflection = spirel_reflect::reflect(stage.binary, is_chosen);
        reflections.push((stage.label, reflection.map_err(|error| vec![error.about(stage.label)])?));
    }
    spirel_reflect::merge(reflections).map(drop)
}

/// Requires that some entry point of `next` agrees with one of the module in `words` that it can follow.
pub(crate) fn check_next_stage(words: &[u32], next: &NextStage) -> Result<(), Vec<Diagnostic>> {
    let parse = |words| Binary::parse_with_max_id_bound(words, u32::MAX).map_err(|error| vec![error]);
    let (binaries, label) = ([parse(words)?, parse(&next.words)?], format!("the next stage {}", next.name));
    let [own, following]: [Vec<_>; 2] = binaries.each_ref().map(|binary| {
        binary.preamble().filter_map(EntryPoint::read).map(|entry| (entry.model, entry.name())).collect()
    });
    let pairs = own.iter().flat_map(|first| following.iter().map(move |second| [first, second]));
    let mut verdict = Ok(());
    for (tried, pair) in pairs.filter(|[first, second]| successors(first.0).contains(&second.0)).enumerate() {
        let user =
            |at: usize, label| User { label, binary: &binaries[at], model: pair[at].0, name: &pair[at].1 };
        match check(&[user(0, "this module"), user(1, &label)]) {
            Err(errors) if tried < MAX_PAIRS => verdict = verdict.and(Err(errors)),
            _ => return Ok(()),
        }
    }
    verdict
}
