//! Optimising and specialising.

use std::ffi::c_char;

use spirel::{OptimizeOptions, Optimizer, Result, Specializer};

use super::handle::{self, spirel_optimizer, spirel_result, spirel_specializer};
use super::jobs::on_module;
use super::result::{Product, run};
use crate::boundary::{optional_string, slice, string};
use crate::host::{Process, with_listing};

/// A value for one specialisation constant.
#[repr(C)]
pub struct spirel_constant {
    /// The constant's name, or null to go by `id`. A name that the module lacks is an error.
    pub name: *const c_char,
    /// The constant's `SpecId`. As in Vulkan, one that the module lacks has no effect.
    pub id: u32,
    /// The bits of the value. A Boolean is true unless they are 0.
    pub bits: u64,
}

/// Makes an optimiser from `count` arguments of `spirel opt`, such as `-O`, `--target-env=vulkan1.3` and
/// `--skip-validation`. Any files that they name are read now. `*optimizer` gets the handle, or null on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_optimizer_new(
    arguments: *const *const c_char,
    count: usize,
    optimizer: *mut *mut spirel_optimizer,
) -> *mut spirel_result {
    // SAFETY: the crate's contract.
    run(|| unsafe {
        let mut warnings = Vec::new();
        handle::create_in("optimizer", optimizer, || {
            let arguments = slice("arguments", arguments, count)?.iter().map(|&it| string("an argument", it));
            let options =
                OptimizeOptions::from_args(arguments.collect::<Result<Vec<_>>>()?, &Process::new())?;
            warnings = options.warnings();
            Optimizer::with_options(options, Process::new())
        })?;
        Ok(Product { warnings, ..Product::default() })
    })
}

/// Optimises a module into new words. With `--print-all` or `--time-report`, the result has their text too.
///
/// With `--skip-validation`, an invalid module gives an error or words, which may then be invalid too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_optimize(
    optimizer: *const spirel_optimizer,
    words: *const u32,
    count: usize,
) -> *mut spirel_result {
    run(|| {
        // SAFETY: the crate's contract.
        let (optimized, mut text) = with_listing(|| unsafe {
            let optimizer: &Optimizer = handle::contents("optimizer", optimizer)?;
            on_module(words, count, |words| optimizer.optimize(words))
        });
        let optimized = optimized?;
        if !optimized.timings.stages().is_empty() {
            text += &optimized.timings.to_string();
        }
        let text = Some(text.into_bytes()).filter(|text| !text.is_empty());
        Ok(Product { words: Some(optimized.words), text, warnings: optimized.warnings })
    })
}

/// Runs `optimizer` on a module, and keeps the result loaded. With `-O` there, the work that all variants share is done
/// once. `*specializer` gets the handle, or null on an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_specializer_new(
    optimizer: *const spirel_optimizer,
    words: *const u32,
    count: usize,
    specializer: *mut *mut spirel_specializer,
) -> *mut spirel_result {
    // SAFETY: the crate's contract.
    run(|| unsafe {
        let mut warnings = Vec::new();
        handle::create_in("specializer", specializer, || {
            let optimizer = handle::contents("optimizer", optimizer)?;
            let loaded = on_module(words, count, |words| Specializer::new(words, optimizer))?;
            warnings = loaded.warnings().into();
            Ok(loaded)
        })?;
        Ok(Product { warnings, ..Product::default() })
    })
}

/// Gives the words of the module with these `count` constants frozen, and without what that makes dead. For speed they are
/// not validated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_specialize(
    specializer: *const spirel_specializer,
    constants: *const spirel_constant,
    count: usize,
) -> *mut spirel_result {
    // SAFETY: the crate's contract.
    run(|| unsafe {
        let specializer: &Specializer = handle::contents("specializer", specializer)?;
        let value = |constant: &spirel_constant| {
            let name = optional_string("name", constant.name)?;
            Ok((name.map_or(Ok(constant.id), |name| specializer.spec_id(name))?, constant.bits))
        };
        let values = slice("constants", constants, count)?.iter().map(value).collect::<Result<Vec<_>>>()?;
        specializer.variant(&values).map(Product::words)
    })
}
