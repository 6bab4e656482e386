//! The macros through which the generated constants become types.

macro_rules! debug_as_display {
    ($($name:ident),*) => {$(
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    )*};
}

macro_rules! constants {
    ($name:ident: $($constant:ident = $value:literal,)*) => {
        impl $name {
            $(pub const $constant: Self = Self($value);)*
        }
    };
}

macro_rules! newtype {
    ($name:ident in $table:expr, $doc:literal: $($constants:tt)*) => {
        #[doc = $doc]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// Every value that the grammar names.
            pub fn all() -> impl Iterator<Item = Self> {
                $table.entries().iter().map(|entry| Self(entry.value()))
            }

            /// What the grammar says of it.
            pub fn entry(self) -> Option<&'static Entry> {
                $table.by_value(self.0)
            }
        }

        constants! { $name: $($constants)* }
        debug_as_display!($name);
    };
}

macro_rules! single_valued {
    ($name:ident in $table:expr, $doc:literal: $($constants:tt)*) => {
        newtype! { $name in $table, $doc: $($constants)* }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                $table.format(self.0, f)
            }
        }
    };
}

macro_rules! enumeration {
    ($name:ident: $($constants:tt)*) => {
        single_valued! { $name in Kind::$name.table(), "An enumerant.": $($constants)* }
    };
}

macro_rules! instruction_set {
    ($name:ident: $($constants:tt)*) => {
        single_valued! { $name in ExtSet::$name.table(), "An extended instruction.": $($constants)* }
    };
}

macro_rules! mask {
    ($name:ident: $($constants:tt)*) => {
        newtype! { $name in Kind::$name.table(), "A set of flags.": $($constants)* }

        impl $name {
            /// Whether any of `flags` is set.
            pub const fn intersects(self, flags: Self) -> bool {
                self.0 & flags.0 != 0
            }

            /// Each flag that is set, lowest first.
            pub fn flags(self) -> impl Iterator<Item = Self> {
                (0..u32::BITS).map(|bit| Self(1 << bit)).filter(move |&flag| self.intersects(flag))
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut flags = self.flags();
                Kind::$name.table().format(flags.next().map_or(0, |flag| flag.0), f)?;
                flags.try_for_each(|flag| write!(f, "|{flag}"))
            }
        }
    };
}
