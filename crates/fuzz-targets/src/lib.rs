//! Holds Spirel to its promises on damaged input: an error or a result, but no panic and no hang.
//!
//! A [`Target`] is one way into Spirel, with sound inputs to start from and a way to damage them. The fuzzers in
//! `fuzz/` steer that damage by coverage, and the tests of this crate apply it from fixed seeds.
//!
//! A broken promise is a failed test, so these functions panic instead of returning errors.

mod bodies;
mod mutate;
mod seeds;

pub use mutate::Mutator;

/// One way into Spirel.
pub struct Target {
    /// What `cargo fuzz` calls it.
    pub name: &'static str,
    /// Takes any bytes, and says whether they were sound enough to get through. It panics on a fault in Spirel.
    pub body: fn(&[u8]) -> bool,
    /// Sound inputs, from the project's examples and tests.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Damages an input a little, with regard to its format.
    pub damage: fn(&mut Mutator, &[u8]) -> Vec<u8>,
}

macro_rules! targets {
    ($($name:ident: $seeds:ident, $damage:ident;)*) => {
        [$(Target {
            name: stringify!($name),
            body: |input| bodies::$name(input).is_some(),
            seeds: seeds::$seeds,
            damage: Mutator::$damage,
        }),*]
    };
}

/// All of them.
pub static TARGETS: [Target; 10] = targets! {
    binary: modules, module;
    assembly: assembly, text;
    llvm_text: llvm_text, text;
    bitcode: bitcode, bits;
    rules: rules, text;
    jobs: jobs, text;
    steps: steps, text;
    profiles: profiles, text;
    optimize: modules, module;
    run: modules, module;
};

impl Target {
    /// The target of this name.
    pub fn named(name: &str) -> &'static Target {
        TARGETS
            .iter()
            .find(|target| target.name == name)
            .unwrap_or_else(|| panic!("no target is called {name}"))
    }
}
