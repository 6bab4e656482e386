//! Demangles as much of the Itanium C++ ABI as built-in functions need.
//!
//! LLVM's types say all but three things: whether an integer is signed, what a pointer points to, and,
//! before LLVM 17, which pointers are handles. So only the innermost type of each parameter is kept.

/// The type of a parameter, without its pointers and qualifiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parameter<'a> {
    /// The letter of a basic type, with `H` for half, or 0.
    pub letter: u8,
    pub lanes: Option<u32>,
    /// The name of a class or an enumeration.
    pub class: &'a str,
}

impl Parameter<'_> {
    pub fn is_signed(self) -> bool {
        b"acsilx".contains(&self.letter)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Demangled<'a> {
    pub name: &'a str,
    /// The parameters, as far as they could be parsed.
    pub params: Vec<Parameter<'a>>,
}

/// Returns `None` for a name that is not mangled, or lies in a namespace.
pub fn demangle(symbol: &str) -> Option<Demangled<'_>> {
    let mut rest = Cursor(symbol.strip_prefix("_Z")?);
    let name = rest.identifier()?;
    let mut arguments = Vec::new();
    if rest.eat("I") {
        while !rest.eat("E") {
            let Some(argument) = rest.parameter(&[], Parameter::default()) else {
                return Some(Demangled { name, params: Vec::new() });
            };
            arguments.push(argument);
        }
        // A template's result type is mangled too.
        rest.parameter(&arguments, Parameter::default());
    }
    let mut params: Vec<Parameter<'_>> = Vec::new();
    while let Some(param) = rest.parameter(&arguments, params.last().copied().unwrap_or_default()) {
        params.push(param);
    }
    Some(Demangled { name, params })
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(prefix) else { return false };
        self.0 = rest;
        true
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(taken)
    }

    fn number(&mut self) -> Option<u32> {
        self.take(self.0.bytes().take_while(u8::is_ascii_digit).count())?.parse().ok()
    }

    fn identifier(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        self.take(length as usize)
    }

    /// A substitution is taken to repeat the `previous` parameter, as it does wherever that matters.
    fn parameter(&mut self, arguments: &[Parameter<'a>], previous: Parameter<'a>) -> Option<Parameter<'a>> {
        let mut param = Parameter::default();
        loop {
            if self.0.starts_with(|first: char| first.is_ascii_digit()) {
                return Some(Parameter { class: self.identifier()?, ..param });
            }
            if self.eat("Dh") || self.eat("DF16_") {
                return Some(Parameter { letter: b'H', ..param });
            }
            if self.eat("Dv") {
                param.lanes = self.number();
            }
            match self.take(1)?.as_bytes()[0] {
                // Pointers, references and qualifiers.
                b'P' | b'R' | b'K' | b'V' | b'r' | b'_' => {}
                // A vendor's qualifier, such as an address space.
                b'U' => {
                    self.identifier()?;
                }
                b'S' => {
                    self.take(self.0.find('_')? + 1)?;
                    return Some(previous);
                }
                // An argument of the template.
                b'T' => {
                    let index = self.number().map_or(0, |number| number as usize + 1);
                    return if self.eat("_") { arguments.get(index).copied() } else { None };
                }
                // A name in a namespace.
                b'N' => {
                    while !self.eat("E") {
                        if self.identifier().is_none() {
                            self.take(1)?;
                        }
                    }
                    return Some(param);
                }
                letter @ b'a'..=b'z' => return Some(Parameter { letter, ..param }),
                _ => return None,
            }
        }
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
}
