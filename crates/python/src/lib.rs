//! The module `spirel._native`, whose functions the Python package exports. `docs/python.md` is their manual.
//!
//! Each function turns its arguments into plain Rust values with `arguments`, and then calls the crate `spirel` through
//! `call`, which releases the GIL, watches for Ctrl-C and raises the errors. `python/spirel/_native.pyi` repeats the
//! signatures with their types, and stubtest holds the two together.

#![cfg(feature = "bindings")]
#![expect(clippy::too_many_arguments, reason = "they are Python's keywords")]

mod arguments;
mod call;
mod examine;
mod execute;
mod transform;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::examine::{disassemble, needs, reflect, validate};
    #[pymodule_export]
    use crate::execute::{Verdict, equiv, run};
    #[pymodule_export]
    use crate::transform::{assemble, compile, link, optimize};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
