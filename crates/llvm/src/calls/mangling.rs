//! Demangles as much of the Itanium C++ ABI as built-in functions need.
//!
//! A mangled name tells a built-in from a user's overload of it. It also says what LLVM's types do not: whether an
//! integer is signed, what a pointer points to, and, before LLVM 17, which pointers are handles.

use bitflags::bitflags;
use smallvec::SmallVec;

bitflags! {
    /// What a parameter's type adds to a number, a vector or a class.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Modifiers: u8 {
        const POINTER = 1;
        const CONST = 1 << 1;
        const VOLATILE = 1 << 2;
        const ATOMIC = 1 << 3;
        /// A named address space other than the private one.
        const SHARED = 1 << 4;
        /// What no built-in of OpenCL C has, such as a reference or a second level of pointers.
        const OTHER = 1 << 5;
    }
}

/// The type of a parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parameter<'a> {
    /// The letter of a basic type, with `H` for half, or 0.
    pub letter: u8,
    pub lanes: Option<u32>,
    /// The name of a class or an enumeration.
    pub class: &'a str,
    pub modifiers: Modifiers,
}

impl Parameter<'_> {
    pub fn is_signed(self) -> bool {
        b"acsilx".contains(&self.letter)
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Demangled<'a> {
    pub name: &'a str,
    /// The parameters, as far as they could be parsed.
    pub params: Vec<Parameter<'a>>,
    /// Whether the function is no template, and its name was understood to the end.
    pub is_plain: bool,
}

/// Returns `None` for a name that is not mangled, or lies in a namespace.
pub fn demangle(symbol: &str) -> Option<Demangled<'_>> {
    let mut parser = Parser { rest: symbol.strip_prefix("_Z")?, ..Parser::default() };
    let name = parser.identifier()?;
    let is_template = parser.eat("I");
    if is_template {
        parser.substitutions.push(Parameter::default());
        while !parser.eat("E") {
            let Some(argument) = parser.ty() else { return Some(Demangled { name, ..Demangled::default() }) };
            parser.arguments.push(argument);
        }
        // A template's result type is mangled too.
        parser.ty();
    }
    let mut params = Vec::new();
    if parser.rest != "v" {
        while !parser.rest.is_empty() {
            let Some(param) = parser.ty() else { return Some(Demangled { name, params, is_plain: false }) };
            params.push(param);
        }
    }
    Some(Demangled { name, params, is_plain: !is_template })
}

/// A prefix that makes one type from the type that follows it.
#[derive(Clone, Copy)]
enum Wrapper {
    Vector(u32),
    Modified(Modifiers),
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    /// The types that `S_`, `S0_` and so on stand for.
    substitutions: Vec<Parameter<'a>>,
    /// The arguments of the template, which `T_`, `T0_` and so on stand for.
    arguments: Vec<Parameter<'a>>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn number(&mut self) -> Option<u32> {
        self.take(self.rest.bytes().take_while(u8::is_ascii_digit).count())?.parse().ok()
    }

    fn identifier(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        self.take(length as usize)
    }

    /// The position that `_`, `0_`, `1_` and so on name.
    fn position(&mut self) -> Option<usize> {
        let digits;
        (digits, self.rest) = self.rest.split_once('_')?;
        if digits.is_empty() { Some(0) } else { usize::from_str_radix(digits, 36).ok()?.checked_add(1) }
    }

    fn ty(&mut self) -> Option<Parameter<'a>> {
        let wrappers: SmallVec<[Wrapper; 4]> = std::iter::from_fn(|| self.wrapper()).collect();
        let mut ty = self.innermost_type()?;
        for wrapper in wrappers.into_iter().rev() {
            match wrapper {
                Wrapper::Vector(lanes) => ty.lanes = Some(lanes),
                Wrapper::Modified(_) if ty.modifiers.contains(Modifiers::POINTER) => {
                    ty.modifiers |= Modifiers::OTHER;
                }
                Wrapper::Modified(modifiers) => ty.modifiers |= modifiers,
            }
            self.substitutions.push(ty);
        }
        Some(ty)
    }

    fn wrapper(&mut self) -> Option<Wrapper> {
        if self.eat("Dv") {
            let lanes = self.number()?;
            return self.eat("_").then_some(Wrapper::Vector(lanes));
        }
        let modifiers = if self.eat("P") {
            Modifiers::POINTER
        } else if self.eat("R") || self.eat("O") {
            Modifiers::POINTER | Modifiers::OTHER
        } else if self.eat("U7_Atomic") {
            Modifiers::ATOMIC
        } else {
            self.qualifiers()?
        };
        Some(Wrapper::Modified(modifiers))
    }

    /// An address space, `restrict`, `volatile` and `const`, which together make one substitution.
    fn qualifiers(&mut self) -> Option<Modifiers> {
        let before = self.rest.len();
        let mut modifiers = Modifiers::empty();
        if self.eat("U") {
            modifiers.set(Modifiers::SHARED, !matches!(self.identifier()?, "AS0" | "CLprivate"));
        }
        self.eat("r");
        modifiers.set(Modifiers::VOLATILE, self.eat("V"));
        modifiers.set(Modifiers::CONST, self.eat("K"));
        (self.rest.len() < before).then_some(modifiers)
    }

    fn innermost_type(&mut self) -> Option<Parameter<'a>> {
        let basic = |letter| Some(Parameter { letter, ..Parameter::default() });
        if self.eat("Dh") || self.eat("DF16_") {
            return basic(b'H');
        }
        let ty = if self.rest.starts_with(|first: char| first.is_ascii_digit()) {
            Parameter { class: self.identifier()?, ..Parameter::default() }
        } else {
            match self.take(1)?.as_bytes()[0] {
                letter @ b'a'..=b'z' => return basic(letter),
                b'S' => return self.position().and_then(|at| self.substitutions.get(at).copied()),
                b'T' => self.position().and_then(|at| self.arguments.get(at).copied())?,
                b'N' => return self.nested_name(),
                _ => return None,
            }
        };
        self.substitutions.push(ty);
        Some(ty)
    }

    /// A class or an enumeration in a namespace. Each prefix of its name is a substitution.
    fn nested_name(&mut self) -> Option<Parameter<'a>> {
        let ty = Parameter { modifiers: Modifiers::OTHER, ..Parameter::default() };
        if self.eat("S") {
            self.position()?;
        }
        while !self.eat("E") {
            self.identifier()?;
            self.substitutions.push(ty);
        }
        Some(ty)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn letters(symbol: &str) -> (&str, String) {
        let demangled = demangle(symbol).unwrap();
        (demangled.name, demangled.params.iter().map(|param| param.letter.max(b'.') as char).collect())
    }

    #[test]
    fn parameters_keep_their_innermost_type() {
        assert_eq!(letters("_Z3maxDv4_jS_"), ("max", "jj".into()));
        assert_eq!(letters("_Z12atomic_storePU3AS4VU7_Atomicll"), ("atomic_store", "ll".into()));
        assert_eq!(letters("_Z11vstore_halffmPU3AS1Dh"), ("vstore_half", "fmH".into()));
        assert_eq!(letters("_Z4copyIsEvN5__spv5Scope4FlagEPU3AS3T_"), ("copy", ".s".into()));
        assert_eq!(demangle("_Z3dim14ocl_image2d_ro").unwrap().params[0].class, "ocl_image2d_ro");
        assert_eq!([demangle("max"), demangle("_ZN3std3maxEii"), demangle("_Z99x")], [None, None, None]);
    }

    #[test]
    fn a_substitution_names_any_earlier_type() {
        assert_eq!(letters("_Z1fDv2_fDv2_iS_S0_"), ("f", "fifi".into()));
        let params = demangle("_Z1fPU3AS1KDv4_fS_S1_PS1_").unwrap().params;
        assert_eq!(params[0].modifiers, Modifiers::POINTER | Modifiers::SHARED | Modifiers::CONST);
        assert_eq!((params[1].modifiers, params[2]), (Modifiers::empty(), params[0]));
        assert!(params[3].modifiers.contains(Modifiers::OTHER));
        assert!(!demangle("_Z1fS_").unwrap().is_plain);
    }
}
