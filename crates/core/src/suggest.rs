//! Finds the name that a misspelt one was meant to be.

use crate::Diagnostic;

/// Adds a "did you mean" to `error` if one of `names` is near `wrong`. The `prefix` is part of neither.
#[cold]
pub fn suggest<'a>(
    error: Diagnostic,
    prefix: &str,
    wrong: &[u8],
    names: impl Iterator<Item = &'a str>,
) -> Diagnostic {
    let wrong = String::from_utf8_lossy(wrong);
    let (lower, limit) = (wrong.to_lowercase(), (wrong.len() / 3).max(1));
    // A difference of case adds no edit distance, and only breaks ties.
    let distances =
        |name: &str| (strsim::osa_distance(&lower, &name.to_lowercase()), strsim::osa_distance(&wrong, name));
    let near = names.filter(|name| name.len().abs_diff(wrong.len()) <= limit);
    match near.map(|name| (distances(name), name)).min_by_key(|&(distances, _)| distances) {
        Some(((distance, _), name)) if distance <= limit => {
            error.with_help(format!("did you mean `{prefix}{name}`?"))
        }
        _ => error,
    }
}
