//! What the user is told on standard error, short of a failure.
//!
//! A write that fails is ignored: if standard error is closed, nobody is left to tell.

use std::io::{self, Write};

use annotate_snippets::{Group, Level, Renderer};
use spirel_core::Diagnostic;

use crate::failure;

/// Warns about the file called `name`.
pub fn warning(name: &str, sentence: &str) {
    labelled(Level::WARNING, name, sentence);
}

/// Warns about a place in the `text` of the file called `name`.
pub fn warning_at(name: &str, text: &[u8], diagnostic: &Diagnostic) {
    styled(&render(failure::report(Level::WARNING, name, text, diagnostic)));
}

/// Remarks on the file called `name`.
pub fn note(name: &str, sentence: &str) {
    labelled(Level::NOTE, name, sentence);
}

/// Gives advice about the command as a whole.
pub fn hint(sentence: &str) {
    styled(&render(Group::with_title(Level::NOTE.primary_title(sentence))));
}

fn labelled(level: Level<'_>, name: &str, sentence: &str) {
    styled(&render(Group::with_title(level.primary_title(format!("{name}: {sentence}")))));
}

/// Lays out a report, with colours.
pub fn render(group: Group<'_>) -> String {
    Renderer::styled().render(&[group]) + "\n"
}

/// Writes a report, and removes its colours where they are not wanted.
pub fn styled(report: &str) {
    let _ = anstream::stderr().write_all(report.as_bytes());
}

/// Writes text as it is.
pub fn plain(text: String) {
    let _ = io::stderr().write_all(text.as_bytes());
}
