//! Tells a built-in function from a user's own function of the same name, by its whole signature.
//!
//! A signature in [`OVERLOADS`] lists the result and then the parameters, in these words:
//!
//! | Word | Type |
//! |---|---|
//! | `i`, `j4`, `v` | The scalar of that mangled letter, or a vector of it. |
//! | `T`, `S` | The generic type, and its scalar. |
//! | `X`, `U`, `I` | As many signed or unsigned integers of the same width, or as many `int`s. |
//! | `M` | The mask of a shuffle: a vector of `U`'s scalar. |
//! | `C`, `F`, `G` | An image's coordinate in integers or in floats, and its gradient. |
//! | `size`, `order`, `scope`, `event`, `sampler`, `image` | OpenCL C's types of such names. |
//! | `*`, `*K`, `*V`, `*A` before a word | A pointer to it, as it is or `const`, `volatile` or atomic. |
//! | `B`, `N`, `_` | As a result: the truth of `T`, as many numbers of any type, and anything. |

use super::overloads::{Domain, OVERLOADS, Overloads};
use crate::calls::mangling::{Demangled, Modifiers, Parameter};
use crate::model::{Type, TypeData, Types};

/// The letters of the signed integer, the unsigned integer and the float of each width.
const WIDTHS: [(u32, &[u8]); 5] = [(1, b"bb"), (8, b"ch"), (16, b"stH"), (32, b"ijf"), (64, b"lmd")];

const CLASSES: [(&str, &str); 4] = [
    ("order", "memory_order"),
    ("scope", "memory_scope"),
    ("event", "ocl_event"),
    ("sampler", "ocl_sampler"),
];

/// The modifiers of the pointer that each prefix stands for. An atomic object is never private.
const POINTERS: [(&str, Modifiers); 4] = [
    ("*K", Modifiers::CONST),
    ("*V", Modifiers::VOLATILE.union(Modifiers::SHARED)),
    ("*A", Modifiers::VOLATILE.union(Modifiers::SHARED).union(Modifiers::ATOMIC)),
    ("*", Modifiers::empty()),
];

/// Whether OpenCL C has a function with this name and these parameters that returns `result`.
pub fn is_built_in(function: &Demangled<'_>, types: &Types, result: Type, pointer_width: u32) -> bool {
    let is_named = |name: &str| match name.strip_suffix('*') {
        Some(prefix) => function.name.starts_with(prefix),
        None => name == function.name,
    };
    let has = |Overloads(names, domain, signatures): &Overloads| {
        let fits = |signature: &&str| {
            Bindings::new(signature, &function.params, *domain, pointer_width)
                .is_some_and(|bindings| bindings.matches(signature, &function.params, types, result))
        };
        names.split_ascii_whitespace().any(is_named) && signatures.iter().any(fits)
    };
    function.is_plain && OVERLOADS.iter().any(has)
}

/// A word without the prefix that makes it a pointer, and the modifiers that it then has.
fn split_pointer(word: &str) -> (&str, Modifiers) {
    let strip = |&(prefix, modifiers): &(&str, Modifiers)| {
        Some((word.strip_prefix(prefix)?, modifiers | Modifiers::POINTER))
    };
    POINTERS.iter().find_map(strip).unwrap_or((word, Modifiers::empty()))
}

fn width_of(letter: u8) -> Option<(u32, &'static [u8])> {
    WIDTHS.into_iter().find(|(_, letters)| letters.contains(&letter))
}

/// What the words of one signature stand for.
struct Bindings<'a> {
    /// The letter and the length of `T`.
    letter: u8,
    lanes: u32,
    /// The class of the first parameter, which may be an image.
    image: &'a str,
    pointer_width: u32,
}

impl<'a> Bindings<'a> {
    /// Binds `T` to the first parameter that has it, if that lies in `domain`.
    fn new(signature: &str, params: &[Parameter<'a>], domain: Domain, pointer_width: u32) -> Option<Self> {
        let mut bindings =
            Bindings { letter: 0, lanes: 1, image: params.first().map_or("", |it| it.class), pointer_width };
        if let Some(position) = signature.split(' ').skip(1).position(|word| split_pointer(word).0 == "T") {
            let generic = params.get(position)?;
            (bindings.letter, bindings.lanes) = (generic.letter, generic.lanes.unwrap_or(1));
            if !domain.0.as_bytes().contains(&bindings.letter) || !domain.1.contains(&bindings.lanes) {
                return None;
            }
        }
        Some(bindings)
    }

    fn matches(&self, signature: &str, params: &[Parameter<'_>], types: &Types, result: Type) -> bool {
        let mut words = signature.split(' ');
        words.next().is_some_and(|word| self.is_result(word, types, result))
            && words.clone().count() == params.len()
            && words.zip(params).all(|(word, &param)| self.is_parameter(word, param))
    }

    fn is_parameter(&self, word: &str, param: Parameter<'_>) -> bool {
        let (word, modifiers) = split_pointer(word);
        let has_type = match (word, CLASSES.iter().find(|row| row.0 == word)) {
            (_, Some(&(_, class))) => param.class == class,
            ("image", _) => param.class.starts_with("ocl_image"),
            ("M", _) => {
                matches!(param.lanes, Some(2 | 4 | 8 | 16))
                    && self.numbers("U").is_some_and(|(letter, _)| letter == param.letter)
            }
            _ => self.numbers(word) == Some((param.letter, param.lanes.unwrap_or(1))),
        };
        // Clang declares the value of `atomic_store` on halves as atomic too.
        let optional = if modifiers.is_empty() { Modifiers::ATOMIC } else { Modifiers::SHARED };
        has_type && (param.modifiers == modifiers || param.modifiers == modifiers | optional)
    }

    /// A result is not mangled, so its signedness is not known.
    fn is_result(&self, word: &str, types: &Types, result: Type) -> bool {
        let (scalar, lanes) = (&types[types.scalar(result)], types.lanes(result).unwrap_or(1));
        match word {
            "_" => true,
            "v" => result == Type::VOID,
            "N" => lanes == self.lanes && matches!(scalar, TypeData::Int(_) | TypeData::Float(_)),
            _ => self.numbers(word).is_some_and(|(letter, count)| {
                let width = width_of(letter).map_or(0, |row| row.0);
                let wanted =
                    if b"Hfd".contains(&letter) { TypeData::Float(width) } else { TypeData::Int(width) };
                *scalar == wanted && lanes == count
            }),
        }
    }

    /// The letter and the length of the scalar or vector that a word stands for.
    fn numbers(&self, word: &str) -> Option<(u8, u32)> {
        let dimensions = ["1d", "2d", "3d"].iter().zip([1, 2, 4]).find(|row| self.image.contains(row.0));
        let gradient = dimensions.map(|row| row.1);
        let coordinate = gradient.map(|lanes| if self.image.contains("array") { 2 * lanes } else { lanes });
        Some(match word {
            "T" => (self.letter, self.lanes),
            "S" => (self.letter, 1),
            "B" if self.lanes == 1 => (b'i', 1),
            "X" | "B" => (width_of(self.letter)?.1[0], self.lanes),
            "U" => (width_of(self.letter)?.1[1], self.lanes),
            "I" => (b'i', self.lanes),
            "C" => (b'i', coordinate?),
            "F" => (b'f', coordinate?),
            "G" => (b'f', gradient?),
            "size" => (if self.pointer_width == 64 { b'm' } else { b'j' }, 1),
            _ => (word.as_bytes()[0], word[1..].parse().unwrap_or(1)),
        })
    }
}
