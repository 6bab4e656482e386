//! The formats of `printf` and `DebugPrintf`: C's conversions, with a vector's length written as in `%v4f`.
//!
//! A module's reflection holds them, so the compiler that writes it and the host that expands them both parse them here.

/// A wider field or a greater precision is cut to this.
const MAX_WIDTH: usize = 1024;

/// A part of a format.
pub enum Piece<'a> {
    /// Text that is printed as it is.
    Text(&'a str),
    /// What takes the next argument. It is `None` if the format ends within it.
    Conversion(Option<Conversion<'a>>),
}

/// A conversion specification, such as `%-8.3v4hlf`.
pub struct Conversion<'a> {
    /// Any of `-`, `+`, `#`, `0` and a space.
    pub flags: &'a str,
    /// The least number of characters.
    pub width: usize,
    /// The number after the point.
    pub precision: Option<usize>,
    /// The length of a vector, or 1.
    pub lanes: usize,
    /// The bits that an integer is cut to.
    pub length: u8,
    /// The character that ends it.
    pub letter: char,
}

impl<'a> Conversion<'a> {
    /// Whether its argument is a float.
    pub fn is_float(&self) -> bool {
        matches!(self.letter.to_ascii_lowercase(), 'f' | 'e' | 'g' | 'a')
    }

    /// Whether its argument is a string.
    pub fn is_string(&self) -> bool {
        self.letter == 's'
    }

    /// Takes from the front of `text` what follows a `%`.
    fn parse(text: &mut &'a str) -> Option<Conversion<'a>> {
        let number = |text: &mut &str| take(text, "0123456789").parse().unwrap_or(0).min(MAX_WIDTH);
        let (flags, width) = (take(text, "-+ #0"), number(text));
        let precision = (!take(text, ".").is_empty()).then(|| number(text));
        let lanes = if take(text, "v").is_empty() { 1 } else { number(text).max(1) };
        let length = match take(text, "hl") {
            "hh" => 8,
            "h" => 16,
            _ => 64,
        };
        let letter = text.chars().next()?;
        *text = &text[letter.len_utf8()..];
        Some(Conversion { flags, width, precision, lanes, length, letter })
    }
}

/// Takes from the front of `text` the longest run of `allowed` characters.
fn take<'a>(text: &mut &'a str, allowed: &str) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|letter| !allowed.contains(letter)).unwrap_or(text.len()));
    *text = rest;
    taken
}

/// The parts of `format`, in order.
pub fn pieces(mut format: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let Some(rest) = format.strip_prefix('%') else {
            let text;
            (text, format) = format.split_at(format.find('%').unwrap_or(format.len()));
            return (!text.is_empty()).then_some(Piece::Text(text));
        };
        format = rest;
        Some(match Conversion::parse(&mut format) {
            Some(Conversion { letter: '%', .. }) => Piece::Text("%"),
            conversion => Piece::Conversion(conversion),
        })
    })
}
