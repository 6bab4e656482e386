//! Sets of capabilities and of extensions, as a few words of bits.

use std::fmt;

use spirel_core::grammar::{Capability, Extension};

macro_rules! bit_set {
    ($(#[$doc:meta])* $name:ident of $item:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq)]
        pub struct $name([u64; $item::COUNT.div_ceil(64)]);

        impl $name {
            /// All that the grammar has.
            pub fn all() -> Self {
                $item::all().collect()
            }

            /// Whether it holds `item`.
            #[inline]
            pub fn contains(&self, item: $item) -> bool {
                Option::from(item.index()).is_some_and(|at: usize| self.0[at / 64] >> (at % 64) & 1 != 0)
            }

            /// Whether it holds any of `items`.
            #[inline]
            pub fn contains_any(&self, items: &[$item]) -> bool {
                items.iter().any(|&item| self.contains(item))
            }

            /// Adds `item`.
            pub fn insert(&mut self, item: $item) {
                if let Some(at) = Option::<usize>::from(item.index()) {
                    self.0[at / 64] |= 1 << (at % 64);
                }
            }

            /// Takes `item` out.
            pub fn remove(&mut self, item: $item) {
                if let Some(at) = Option::<usize>::from(item.index()) {
                    self.0[at / 64] &= !(1 << (at % 64));
                }
            }

            /// What it holds, in the grammar's order.
            pub fn iter(self) -> impl Iterator<Item = $item> {
                $item::all().filter(move |&item| self.contains(item))
            }
        }

        impl Extend<$item> for $name {
            fn extend<I: IntoIterator<Item = $item>>(&mut self, items: I) {
                items.into_iter().for_each(|item| self.insert(item));
            }
        }

        impl FromIterator<$item> for $name {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self {
                let mut set = Self::default();
                set.extend(items);
                set
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_set().entries(self.iter()).finish()
            }
        }
    };
}

bit_set! {
    /// A set of capabilities. It never holds one that is outside the grammar.
    CapabilitySet of Capability
}

bit_set! {
    /// A set of extensions.
    ExtensionSet of Extension
}

impl CapabilitySet {
    /// Adds `capability` and all that it implies.
    pub fn cover(&mut self, capability: Capability) {
        self.insert(capability);
        for &implied in capability.entry().map_or(&[][..], |entry| entry.capabilities()) {
            self.cover(implied);
        }
    }

    /// Its capabilities, and all that they imply.
    #[must_use]
    pub fn covered(self) -> CapabilitySet {
        let mut covered = CapabilitySet::default();
        self.iter().for_each(|capability| covered.cover(capability));
        covered
    }
}
