//! Short sources: a case writes only the lines that it is about, and is shown only those that matter.
//!
//! ```
//! let source = spirel_testing::source::Source::new("%sum = OpIAdd %int %x %int_3\nOpStore %out_int %sum");
//! assert!(source.text.contains("%int_3 = OpConstant %int 3"));
//! assert_eq!(source.show(&source.words), "  %sum = OpIAdd %int %x %int_3\n  OpStore %out_int %sum\n  OpReturn\n");
//! ```
//!
//! A source is assembly with one instruction to a line, and with these things supplied:
//!
//! - **Sections.** Capabilities, decorations, types and the like may come in any order.
//! - **`%main`.** Code outside any function is its body. That starts with `%entry = OpLabel`, and ends
//!   with `OpReturn` unless it has another terminator. A line that might also be global, such as `OpLine`,
//!   is global until the first line of code.
//! - **The entry point**, with its interface, unless the source has one. It is a fragment shader, or what a
//!   line such as `; STAGE: GLCompute` says.
//! - **The memory model** and the `Shader` capability, unless the source has a memory model.
//! - **The version** of `vulkan1.2`, or of the environment in a line such as `; ENV: vulkan1.0`.
//! - **Each id that is used and not defined**, from `prelude.spvasm`, or else from its name:
//!
//! | Name | Is |
//! |---|---|
//! | `%int_3`, `%uint_0`, `%float_n0_5` | the constants 3, 0 and -0.5 |
//! | `%undef_int`, `%null_v2int` | an undefined value, and a null constant |
//! | `%v3float`, `%arr4_int` | a vector type, and an array type |
//! | `%ptr_Function_int` | a pointer type |
//! | `%fn_void_int_bool` | a function type, the result first |
//! | `%out_v4float` | an output variable, at a location of its own |
//!
//! `complete` does that, with `prelude` for the ids, and `show` is the way back.

mod complete;
mod line;
mod prelude;
mod show;

use std::collections::{HashMap, HashSet};

use spirel_core::text::{AssembleOptions, SourceMap, assemble_mapped};
use spirel_core::{Diagnostic, Location, TargetEnv};

use crate::cases::show_error;
use line::Line;

/// A module that was made from a short source.
#[derive(Clone, Debug)]
pub struct Source {
    /// The module's target environment.
    pub env: TargetEnv,
    /// The complete assembly.
    pub text: String,
    /// The assembled module.
    pub words: Vec<u32>,
    map: SourceMap,
    /// The name of each id, from 1 on.
    names: Vec<String>,
    /// The ids whose definitions the short source left out.
    supplied: HashSet<String>,
}

impl Source {
    /// Completes and assembles a short source.
    pub fn new(short: &str) -> Source {
        let env = setting(short, "ENV").unwrap_or("vulkan1.2").parse().expect("a target environment");
        let (lines, supplied) = complete::module(short, env, setting(short, "STAGE").unwrap_or("Fragment"));
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let options = AssembleOptions { target_env: env, ..AssembleOptions::default() };
        let (words, map) = assemble_mapped(text.as_bytes(), &options)
            .unwrap_or_else(|error| panic!("{}", show_error(&text, &error)));
        // The assembler numbers ids in order of first mention.
        let mut seen = HashSet::new();
        let names = lines.iter().flat_map(Line::ids).filter(|&id| seen.insert(id)).map(Into::into).collect();
        Source { env, text, words, map, names, supplied }
    }

    /// What the source calls the id with this number, with its `%`.
    pub fn name(&self, number: u32) -> Option<&str> {
        self.names.get(number.checked_sub(1)? as usize).map(String::as_str)
    }

    /// The code of a module that was made from this one and kept its ids: the functions, the decorations of
    /// what they define, and the global lines that are new. What was supplied is left out, unless it changed.
    ///
    /// Ids have their names. A new one has the name that says what it is, or else is `%1`, `%2` and so on.
    pub fn show(&self, words: &[u32]) -> String {
        show::module(self, words, false)
    }

    /// Like [`Source::show`], but with the entry points and all global lines that the source wrote itself.
    pub fn show_with_globals(&self, words: &[u32]) -> String {
        show::module(self, words, true)
    }

    /// An error about [`Source::words`] as an answer, with ids by name and the line that it points at.
    pub fn show_error(&self, error: Diagnostic) -> String {
        let error = self.map.relocate(error);
        let mut out = self.with_names(&show_error("", &error.clone().at(Location::Module)));
        if let Location::Text(range) = error.location() {
            out += &format!("  at `{}`\n", self.text[range.clone()].trim_end());
        }
        out
    }

    /// A message with names in place of numbers such as `%7`.
    pub fn with_names(&self, message: &str) -> String {
        let mut pieces = message.split('%');
        let mut out = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (digits, rest) = piece.split_at(piece.bytes().take_while(u8::is_ascii_digit).count());
            match digits.parse().ok().and_then(|number| self.name(number)) {
                Some(name) => out.extend([name, rest]),
                None => out.extend(["%", piece]),
            }
        }
        out
    }

    fn names_by_number(&self) -> HashMap<String, String> {
        (1..).zip(&self.names).map(|(number, name)| (format!("%{number}"), name.clone())).collect()
    }
}

/// The value in a line `; KEY: value` of a source.
pub fn setting<'a>(short: &'a str, key: &str) -> Option<&'a str> {
    short.lines().find_map(|line| line.trim().strip_prefix("; ")?.strip_prefix(key)?.strip_prefix(": "))
}
