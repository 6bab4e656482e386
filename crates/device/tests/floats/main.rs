//! Holds the optimiser's float folds and rules against both Vulkan drivers, on edge values.
//!
//! The folder, the rule checker and the interpreter share their arithmetic, so only a driver can see a fault in it.
//! `expression` is the code under test, and `shader` puts many into one module, since compiling is what takes the time.

mod expression;
mod folds;
#[path = "../support/opcodes/forms.rs"]
mod forms;
mod rules;
mod shader;

use std::env;
use std::sync::Once;

use spirel_core::scalar::ScalarType::{self, Bool, Float, Int};
use spirel_device::{Device, Selector};
use spirel_testing::peer;

struct Driver {
    selector: &'static str,
    /// The types that it can compute with and store.
    types: &'static [ScalarType],
}

const LAVAPIPE: Driver =
    Driver { selector: "vulkan:llvmpipe", types: &[Bool, Int(32), Float(32), Float(16), Float(64)] };
const SWIFTSHADER: Driver = Driver { selector: "vulkan:swiftshader", types: &[Bool, Int(32), Float(32)] };

impl Driver {
    fn open(&self) -> Option<Device> {
        static SET_UP: Once = Once::new();
        SET_UP.call_once(set_up_drivers);
        let device = self.selector.parse::<Selector>().unwrap().open().ok();
        peer::driver(self.selector, device, |device| device.description().to_string())
    }
}

/// Shows the Vulkan loader SwiftShader, and keeps lavapipe to 128-bit vectors.
///
/// With wider vectors on a processor without AVX-512, lavapipe rounds doubles wrongly: `RoundEven(-1.5)` is -1.
fn set_up_drivers() {
    for (name, value) in
        peer::swiftshader_variable().into_iter().chain([("LP_NATIVE_VECTOR_WIDTH", "128".into())])
    {
        // SAFETY: every test waits for this before it loads a driver, so no C code is reading the environment.
        unsafe { env::set_var(name, value) };
    }
}

/// Fails on any fault, and otherwise gives a figure for the docs, which `--nocapture` shows.
#[allow(clippy::print_stdout)]
fn conclude(driver: &Driver, faults: &[String], figure: String) {
    assert!(faults.is_empty(), "{} faults on {}:\n{}", faults.len(), driver.selector, faults.join("\n"));
    println!("{}: {figure}", driver.selector);
}

#[test]
fn folds_on_lavapipe() {
    folds::check(&LAVAPIPE);
}

#[test]
fn folds_on_swiftshader() {
    folds::check(&SWIFTSHADER);
}

#[test]
fn rules_on_lavapipe() {
    rules::check(&LAVAPIPE);
}

#[test]
fn rules_on_swiftshader() {
    rules::check(&SWIFTSHADER);
}
