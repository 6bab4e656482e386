//! The types of the passes' arguments, and their syntax on the command line.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::num::NonZeroUsize;

use spirel_core::grammar::{BuiltIn, Kind};
use spirel_core::{Diagnostic, Result, TargetEnv};

/// The syntax of an argument. An optional argument that is left out is the empty string.
pub(super) trait PassArgument: Sized {
    fn parse(text: &str) -> Result<Self>;

    /// The inverse of [`parse`](Self::parse).
    fn text(&self) -> String;
}

fn bad_argument(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("bad-argument", message.into())
}

fn expected(what: &str, text: &str) -> Diagnostic {
    bad_argument(format!("expected {what}, and found `{text}`"))
}

/// Gives an enum the syntax of one keyword for each variant.
macro_rules! keywords {
    ($ty:ident { $($variant:ident = $keyword:literal),* } else $message:literal) => {
        impl PassArgument for $ty {
            fn parse(text: &str) -> Result<Self> {
                match text {
                    $($keyword => Ok($ty::$variant),)*
                    _ => Err(bad_argument($message)),
                }
            }

            fn text(&self) -> String {
                match self {
                    $($ty::$variant => $keyword.into(),)*
                }
            }
        }
    };
}

/// What to optimise for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// `-O`.
    Speed,
    /// `-Os`, which inlines and unrolls only where that shrinks the module, and never grows it.
    Size,
}

keywords!(Level { Speed = "", Size = "s" } else "the levels are -O and -Os");

/// Which `RelaxedPrecision` arithmetic is narrowed to 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HalfPolicy {
    /// All arithmetic that can be narrowed.
    All,
    /// What pays on a GPU that computes two halves at once. Lanes are paired for that.
    Profitable,
    /// What pays on a GPU that runs every half operation at twice the rate, paired or not.
    DoubleRate,
}

keywords!(HalfPolicy { All = "", Profitable = "profitable", DoubleRate = "double-rate" }
    else "the argument of --convert-relaxed-to-half is `profitable` or `double-rate`");

/// What to do with the execution mode `MaximallyReconvergesKHR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reconvergence {
    /// Add the mode to every entry point.
    Add,
    /// Remove the mode from every entry point.
    Remove,
}

keywords!(Reconvergence { Add = "add", Remove = "remove" } else "expected `add` or `remove`");

impl PassArgument for String {
    fn parse(text: &str) -> Result<Self> {
        Ok(text.into())
    }

    fn text(&self) -> String {
        self.clone()
    }
}

impl PassArgument for TargetEnv {
    fn parse(text: &str) -> Result<Self> {
        text.parse()
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

impl PassArgument for NonZeroUsize {
    fn parse(text: &str) -> Result<Self> {
        text.parse().map_err(|_| expected("a whole number above 0", text))
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

impl PassArgument for u32 {
    fn parse(text: &str) -> Result<Self> {
        text.parse().map_err(|_| expected("a whole number", text))
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

impl PassArgument for f64 {
    fn parse(text: &str) -> Result<Self> {
        let share = text.parse().ok().filter(|&share| share >= 0.0);
        share.ok_or_else(|| expected("a number that is not negative", text))
    }

    fn text(&self) -> String {
        self.to_string()
    }
}

impl<T: PassArgument> PassArgument for Option<T> {
    fn parse(text: &str) -> Result<Self> {
        (!text.is_empty()).then(|| T::parse(text)).transpose()
    }

    fn text(&self) -> String {
        self.as_ref().map(T::text).unwrap_or_default()
    }
}

fn pair(text: &str) -> Result<(u32, u32)> {
    match text.split_once(':').map(|(first, second)| (first.parse(), second.parse())) {
        Some((Ok(first), Ok(second))) => Ok((first, second)),
        _ => Err(expected("two whole numbers with a colon between them", text)),
    }
}

fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| character == ',' || character.is_whitespace())
        .filter(|item| !item.is_empty())
}

/// An empty list is a lone comma, since an empty string would be a missing argument.
fn join_list(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| list + "," + &item).unwrap_or_else(|| ",".into())
}

/// A move of resources from one descriptor set to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetSwitch {
    /// The set that the resources leave.
    pub from: u32,
    /// The set that they join.
    pub to: u32,
}

impl PassArgument for SetSwitch {
    fn parse(text: &str) -> Result<Self> {
        pair(text).map(|(from, to)| SetSwitch { from, to })
    }

    fn text(&self) -> String {
        format!("{}:{}", self.from, self.to)
    }
}

/// Where a resource is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DescriptorBinding {
    /// The resource's `DescriptorSet`.
    pub set: u32,
    /// The resource's `Binding`.
    pub binding: u32,
}

impl PassArgument for Vec<DescriptorBinding> {
    fn parse(text: &str) -> Result<Self> {
        split_list(text)
            .map(|item| pair(item).map(|(set, binding)| DescriptorBinding { set, binding }))
            .collect()
    }

    fn text(&self) -> String {
        join_list(self.iter().map(|slot| format!("{}:{}", slot.set, slot.binding)))
    }
}

/// What a shader needs of the outputs of the stage before it. It displays as an argument: `0,2,PointSize`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LiveInputs {
    /// The locations.
    pub locations: BTreeSet<u32>,
    /// The values of those of `PointSize`, `ClipDistance` and `CullDistance` that it needs. Other built-ins are always
    /// live.
    pub built_ins: BTreeSet<u32>,
}

impl PassArgument for LiveInputs {
    fn parse(text: &str) -> Result<Self> {
        let mut live = LiveInputs::default();
        for item in split_list(text) {
            match (item.parse(), Kind::BuiltIn.table().by_name(item)) {
                (Ok(location), _) => live.locations.insert(location),
                (_, Some(built_in)) => live.built_ins.insert(built_in.value()),
                _ => return Err(expected("a location or the name of a built-in", item)),
            };
        }
        Ok(live)
    }

    fn text(&self) -> String {
        let built_ins = self.built_ins.iter().map(|&value| BuiltIn(value).to_string());
        join_list(self.locations.iter().map(u32::to_string).chain(built_ins))
    }
}

impl fmt::Display for LiveInputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

/// Values of specialisation constants, by name or by `SpecId` in decimal. Each is text, such as `true`, `-3` or `0.5`,
/// because only the module knows the constant's type.
pub type SpecValues = BTreeMap<String, String>;

impl PassArgument for SpecValues {
    fn parse(text: &str) -> Result<Self> {
        let mut values = SpecValues::new();
        for item in split_list(text) {
            // A name may have colons, and a value has none.
            match item.rsplit_once([':', '=']) {
                Some((key, _)) if values.contains_key(key) => {
                    return Err(bad_argument(format!("the constant {key} is given two values")));
                }
                Some((key, value)) if !key.is_empty() && !value.is_empty() => {
                    values.insert(key.into(), value.into())
                }
                _ => return Err(expected("NAME=VALUE, ID=VALUE or ID:VALUE", item)),
            };
        }
        Ok(values)
    }

    fn text(&self) -> String {
        join_list(self.iter().map(|(id, value)| format!("{id}={value}")))
    }
}

/// The rules by which the members of a struct are aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackingRule {
    /// GLSL's `std140`.
    Std140,
    /// GLSL's `std430`.
    Std430,
    /// The rules of HLSL's constant buffers.
    HlslCbuffer,
    /// Vulkan's scalar block layout.
    Scalar,
}

impl PackingRule {
    const ALL: [Self; 4] = [Self::Std140, Self::Std430, Self::HlslCbuffer, Self::Scalar];

    fn name(self, keeps_gaps: bool) -> &'static str {
        let (packed, with_gaps) = match self {
            Self::Std140 => ("std140", "std140EnhancedLayout"),
            Self::Std430 => ("std430", "std430EnhancedLayout"),
            Self::HlslCbuffer => ("hlslCbuffer", "hlslCbufferPackOffset"),
            Self::Scalar => ("scalar", "scalarEnhancedLayout"),
        };
        if keeps_gaps { with_gaps } else { packed }
    }
}

/// A new layout for one struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructPacking {
    /// The struct's `OpName`.
    pub name: String,
    /// How its members are aligned.
    pub rule: PackingRule,
    /// Whether a member's offset may only grow, as with `std140EnhancedLayout`.
    pub keeps_gaps: bool,
}

impl PassArgument for StructPacking {
    fn parse(text: &str) -> Result<Self> {
        let choices = || PackingRule::ALL.into_iter().flat_map(|rule| [(rule, false), (rule, true)]);
        let found = text.rsplit_once(':').and_then(|(name, wanted)| {
            let (rule, keeps_gaps) = choices().find(|&(rule, keeps_gaps)| rule.name(keeps_gaps) == wanted)?;
            Some(StructPacking { name: name.into(), rule, keeps_gaps })
        });
        found.ok_or_else(|| {
            let names: Vec<&str> = choices().map(|(rule, keeps_gaps)| rule.name(keeps_gaps)).collect();
            bad_argument(format!("expected NAME:RULE, where RULE is one of {}", names.join(", ")))
        })
    }

    fn text(&self) -> String {
        format!("{}:{}", self.name, self.rule.name(self.keeps_gaps))
    }
}
