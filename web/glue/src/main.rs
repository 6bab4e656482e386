//! `spirel-glue MODULE.wasm FOLDER` runs wasm-bindgen. The generator must have exactly the version of the crate that the
//! module was built with, which sharing one `Cargo.lock` ensures.

use std::path::PathBuf;

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let args: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [module, folder] = &args[..] else { bail!("usage: spirel-glue MODULE.wasm FOLDER") };
    Bindgen::new()
        .input_path(module)
        .out_name("spirel")
        .web(true)?
        .typescript(true)
        .demangle(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .omit_default_module_path(true)
        // After a trap, the package starts a new instance.
        .reset_state_function(true)
        .generate(folder)
}
