//! Builds the diagnostic of a broken rule.

use std::fmt;

use spirel_core::Diagnostic;

/// What `fault!` expands to. An empty `vuid` means that there is none.
#[cold]
#[inline(never)]
pub fn fault(code: &'static str, vuid: &str, message: fmt::Arguments<'_>) -> Diagnostic {
    let vuid = match vuid.matches('-').count() {
        0 => None,
        1 => Some(format!("VUID-StandaloneSpirv-{vuid}")),
        _ => Some(format!("VUID-{vuid}")),
    };
    Diagnostic::new(code, message.to_string()).with_vuid(vuid)
}

/// Alternatives in words: "a, b or c".
pub fn any_of<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
