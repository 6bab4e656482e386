//! Turns a module's names, which may be any text, into identifiers.
//!
//! Only ASCII letters, digits and single underscores remain. Nothing else of a name reaches the source, not even a
//! comment.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Language;
use crate::model::Binding;

const MAX_LENGTH: usize = 128;

/// The keywords of C and C++, and what their compilers, the included headers and `windows.h` define.
const C_RESERVED: &str = "NDEBUG NULL alignas alignof and and_eq asm assert auto bitand bitor bool break case catch \
    char class co_await co_return co_yield compl complex concept const const_cast consteval constexpr constinit continue \
    contract_assert decltype default delete do double dynamic_cast else enum errno explicit export extern false far \
    float for friend goto i386 if inline int interface linux long main mutable namespace near new noexcept not not_eq \
    nullptr offsetof operator or or_eq private protected public register reinterpret_cast requires restrict return \
    short signed sizeof small static static_assert static_cast std struct switch template this thread_local throw true \
    try typedef typeid typename typeof typeof_unqual union unix unreachable unsigned using virtual void volatile while \
    xor xor_eq char16_t char32_t char8_t errno_t max_align_t nullptr_t ptrdiff_t rsize_t size_t wchar_t wint_t";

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

/// What push constants are called in a module with no names.
pub(super) const UNNAMED_PUSH_CONSTANTS: &str = "PushConstants";

/// What a resource is called there. Unlike an id, this stays the same when the shader is edited.
pub(super) fn unnamed_resource(binding: &Binding) -> String {
    format!("Resource_{}_{}", binding.set, binding.binding)
}

/// A request for an identifier, or for several with one stem.
pub(super) struct Wanted {
    /// It is sanitised and not empty.
    pub stem: String,
    /// Whether the module has this very name, which gives it the first claim.
    pub is_verbatim: bool,
    /// The ending of each identifier.
    pub suffixes: Vec<&'static str>,
}

impl Wanted {
    /// The sanitised `name`, or `fallback` if nothing is left of it.
    pub fn new(name: Option<&str>, fallback: impl FnOnce() -> String) -> Wanted {
        let stem = name.map(sanitize).filter(|name| !name.is_empty()).unwrap_or_else(fallback);
        Wanted { is_verbatim: name == Some(&stem), ..Wanted::generated(stem) }
    }

    /// A name that the module does not have.
    pub fn generated(stem: String) -> Wanted {
        Wanted { stem, is_verbatim: false, suffixes: vec![""] }
    }

    pub fn prefixed(self, prefix: &str) -> Wanted {
        Wanted { stem: format!("{prefix}{}", self.stem), ..self }
    }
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
            let is_type = name.ends_with("_t") && (name.starts_with("int") || name.starts_with("uint"));
            is_type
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

    /// The identifier nearest to `name`, which is sanitised and not empty.
    pub fn claim(&mut self, name: &str) -> String {
        self.claim_nearest(&Wanted::generated(name.into()))
    }

    /// The stem that each request gets. Verbatim names go first, or else `_scale` could become `scale`, and a host
    /// program would write to the wrong member with no error.
    pub fn claim_all<'a>(&mut self, all: impl IntoIterator<Item = &'a Wanted> + Clone) -> Vec<String> {
        let granted: Vec<bool> =
            all.clone().into_iter().map(|it| it.is_verbatim && self.take(&it.stem, &it.suffixes)).collect();
        let stem = |(it, is_granted): (&Wanted, bool)| {
            if is_granted { it.stem.clone() } else { self.claim_nearest(it) }
        };
        all.into_iter().zip(granted).map(stem).collect()
    }

    fn claim_nearest(&mut self, Wanted { stem, suffixes, .. }: &Wanted) -> String {
        let stem = format!("{}{stem}", if starts_with_digit(stem) { "N" } else { "" });
        let mut name = if self.is_reserved(&stem, suffixes) { format!("{stem}_") } else { stem.clone() };
        while !self.take(&name, suffixes) {
            let count = self.counts.entry(stem.clone()).or_insert(1);
            *count += 1;
            name = format!("{stem}_{count}");
        }
        name
    }

    fn is_reserved(&self, stem: &str, suffixes: &[&str]) -> bool {
        suffixes.iter().any(|suffix| self.language.reserves(&format!("{stem}{suffix}")))
    }

    /// Takes the identifiers of `stem` if all of them are legal and free.
    fn take(&mut self, stem: &str, suffixes: &[&str]) -> bool {
        let names = suffixes.iter().map(|suffix| format!("{stem}{suffix}"));
        let is_legal = !starts_with_digit(stem) && !self.is_reserved(stem, suffixes);
        let is_free = is_legal && names.clone().all(|name| !self.taken.contains(&name));
        if is_free {
            self.taken.extend(names);
        }
        is_free
    }
}

fn starts_with_digit(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit())
}
