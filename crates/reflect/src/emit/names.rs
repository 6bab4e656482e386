//! Turns a module's names, which may be any text, into identifiers.
//!
//! Only ASCII letters, digits and single underscores remain. Nothing else of a name reaches the source, not even a
//! comment.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Language;

const MAX_LENGTH: usize = 128;

/// The keywords of C and C++, and what their compilers, the included headers and `windows.h` define.
const C_RESERVED: &str = "NDEBUG NULL alignas alignof and and_eq asm assert auto bitand bitor bool break case catch \
    char class co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue \
    contract_assert decltype default delete do double dynamic_cast else enum errno explicit export extern false far \
    float for friend goto i386 if inline int interface linux long main mutable namespace near new noexcept not not_eq \
    nullptr offsetof operator or or_eq private protected public register reinterpret_cast requires restrict return \
    short signed sizeof small static static_assert static_cast std struct switch template this thread_local throw true \
    try typedef typeid typename typeof typeof_unqual union unix unreachable unsigned using virtual void volatile while \
    xor xor_eq";

/// The keywords of Rust, and the types that the source names.
const RUST_RESERVED: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern \
    f32 f64 false final fn for gen i16 i32 i64 i8 if impl in let loop macro match mod move mut override priv pub ref \
    return self static struct super trait true try type typeof u16 u32 u64 u8 unsafe unsized use usize virtual where \
    while yield";

/// The runs of letters and digits in `name`, joined by underscores. It may be empty, or start with a digit.
pub(super) fn sanitize(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut joined = words.collect::<Vec<_>>().join("_");
    joined.truncate(MAX_LENGTH);
    joined.trim_end_matches('_').into()
}

/// The sanitised `name`, or `fallback` if nothing is left of it.
pub(super) fn sanitize_or(name: &Option<String>, fallback: impl FnOnce() -> String) -> String {
    name.as_deref().map(sanitize).filter(|name| !name.is_empty()).unwrap_or_else(fallback)
}

/// `SHADOW_MAP` for `shadowMap`.
pub(super) fn upper_snake_case(name: &str) -> String {
    let (mut upper, mut follows_lower) = (String::new(), false);
    for character in name.chars() {
        upper.extend((follows_lower && character.is_ascii_uppercase()).then_some('_'));
        upper.push(character.to_ascii_uppercase());
        follows_lower = character.is_ascii_lowercase();
    }
    upper
}

impl Language {
    fn reserves(self, name: &str) -> bool {
        let is_listed = |list: &str| list.split(' ').any(|word| word == name);
        // The types and limits of `stdint.h`.
        let is_standard = || {
            let starts = ["INT", "UINT", "PTRDIFF_", "SIG_ATOMIC_", "SIZE_", "RSIZE_", "WCHAR_", "WINT_"];
            name.ends_with("_t")
                || starts.iter().any(|start| name.starts_with(start))
                    && ["_MIN", "_MAX", "_WIDTH"].iter().any(|end| name.ends_with(end))
        };
        match self {
            Language::C => is_listed(C_RESERVED) || is_standard(),
            Language::Rust => is_listed(RUST_RESERVED),
        }
    }
}

/// Hands out identifiers, each once.
pub(super) struct Scope {
    language: Language,
    pub taken: FxHashSet<String>,
    /// The last number that was appended to each name.
    counts: FxHashMap<String, usize>,
}

impl Scope {
    pub fn new(language: Language) -> Scope {
        Scope { language, taken: FxHashSet::default(), counts: FxHashMap::default() }
    }

    /// The identifier nearest to `wanted`, which is sanitised and not empty.
    pub fn claim(&mut self, wanted: &str) -> String {
        let wanted =
            format!("{}{wanted}", if wanted.starts_with(|c: char| c.is_ascii_digit()) { "N" } else { "" });
        let mut name = if self.language.reserves(&wanted) { format!("{wanted}_") } else { wanted.clone() };
        while !self.taken.insert(name.clone()) {
            let count = self.counts.entry(wanted.clone()).or_insert(1);
            *count += 1;
            name = format!("{wanted}_{count}");
        }
        name
    }
}
