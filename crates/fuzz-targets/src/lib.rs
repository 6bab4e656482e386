//! The fuzz targets, which check that malformed input gives an error or a result, and never a panic or a hang.
//!
//! A [`Target`] is one of Spirel's input formats or commands, with seed inputs and a mutator. The fuzzers in `fuzz/`
//! guide the mutations by coverage, and the tests of this crate apply them from fixed random seeds.
//!
//! A fault in Spirel is a failed test, so these functions panic instead of returning errors.

mod bodies;
mod mutate;
mod seeds;

pub use mutate::Mutator;

/// One fuzz target.
pub struct Target {
    /// The target's name for `cargo fuzz`.
    pub name: &'static str,
    /// Runs on any bytes, and returns whether Spirel accepted them. It panics on a fault in Spirel.
    pub body: fn(&[u8]) -> bool,
    /// Makes well-formed seed inputs, from the project's examples and tests.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Mutates an input, with regard to its format.
    pub mutate: fn(&mut Mutator, &[u8]) -> Vec<u8>,
}

macro_rules! targets {
    ($($name:ident: $seeds:ident, $mutate:ident;)*) => {
        [$(Target {
            name: stringify!($name),
            body: |input| bodies::$name(input).is_some(),
            seeds: seeds::$seeds,
            mutate: Mutator::$mutate,
        }),*]
    };
}

/// All fuzz targets.
pub static TARGETS: [Target; 11] = targets! {
    binary: modules, module;
    assembly: assembly, text;
    llvm_text: llvm_text, text;
    bitcode: bitcode, bits;
    rules: rules, text;
    jobs: jobs, text;
    steps: steps, text;
    profiles: profiles, text;
    optimize: modules, module;
    unvalidated: modules, module;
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
