//! What the user is told on standard error, short of a failure.
//!
//! A write that fails is ignored: if standard error is closed, nobody is left to tell.
//!
//! Names come from files that strangers wrote, so no character in one may act on a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use annotate_snippets::{Group, Level, Renderer};
use spirel::text::{escaped, one_line};

/// Warns about the file called `name`.
pub fn warning(name: &str, sentence: impl Display) {
    labeled(Level::WARNING, &format!("{name}: {sentence}"));
}

/// Warns about the command as a whole.
pub fn caution(sentence: impl Display) {
    labeled(Level::WARNING, &sentence.to_string());
}

/// Remarks on the file called `name`.
pub fn note(name: &str, sentence: impl Display) {
    labeled(Level::NOTE, &format!("{name}: {sentence}"));
}

/// Gives advice about the command as a whole.
pub fn hint(sentence: &str) {
    labeled(Level::NOTE, sentence);
}

fn labeled(level: Level<'_>, text: &str) {
    styled(&render(Group::with_title(level.primary_title(one_line(text)))));
}

/// Lays out a report, with colours.
pub fn render(group: Group<'_>) -> String {
    Renderer::styled().render(&[group]) + "\n"
}

/// Writes a report, and removes its colours where they are not wanted. Names in it must have passed [`one_line`].
pub fn styled(report: &str) {
    let (mut stream, mut report) = (anstream::stderr(), escaped_but_colors(report));
    // The stream would write the pieces between the colours one by one, and a parallel build would then mix reports.
    if stream.current_choice() == anstream::ColorChoice::Never {
        report = anstream::adapter::strip_str(&report).to_string();
    }
    let _ = stream.write_all(report.as_bytes());
}

/// Writes text that has no colours.
pub fn plain(text: String) {
    let _ = io::stderr().write_all(escaped_lines(&text).as_bytes());
}

/// Text in which only tabs and line feeds act on a terminal.
pub fn escaped_lines(text: &str) -> Cow<'_, str> {
    escaped(text, &['\n', '\t'])
}

/// The same, but colours act too.
pub fn escaped_but_colors(text: &str) -> String {
    let is_code = |code| matches!(code, '0'..='9' | ';');
    let is_color = |rest: &str| {
        rest.strip_prefix('[').is_some_and(|codes| codes.trim_start_matches(is_code).starts_with('m'))
    };
    let mut pieces = text.split('\x1b');
    let mut shown = escaped_lines(pieces.next().unwrap_or_default()).into_owned();
    for piece in pieces {
        shown += if is_color(piece) { "\x1b" } else { "\\u001b" };
        shown += &escaped_lines(piece);
    }
    shown
}

#[cfg(test)]
mod tests {
    #[test]
    fn of_all_sequences_only_colors_pass() {
        assert_eq!(super::escaped_but_colors("\x1b[1;31ma\x1b[2J\u{9b}\n"), "\x1b[1;31ma\\u001b[2J\\u009b\n");
    }
}
