//! Makes the strings of a module safe to show.

use std::borrow::Cow;

/// Escapes each character that controls a terminal, reorders a line or is barred from XML, unless it is in `kept`.
/// The escapes are JSON's, so JSON text stays valid.
pub fn escaped<'a>(text: &'a str, kept: &[char]) -> Cow<'a, str> {
    let acts = |character: char| {
        let is_special =
            matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}');
        (character.is_control() || is_special) && !kept.contains(&character)
    };
    if !text.contains(acts) {
        return text.into();
    }
    let mut shown = String::new();
    for character in text.chars() {
        match acts(character) {
            true => shown += &format!("\\u{:04x}", u32::from(character)),
            false => shown.push(character),
        }
    }
    shown.into()
}

/// Like [`escaped`], for a phrase. Line breaks are escaped too, so that it cannot pass for another message.
pub fn one_line(phrase: &str) -> String {
    escaped(phrase, &['\t']).into_owned()
}
