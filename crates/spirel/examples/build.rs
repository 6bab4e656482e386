//! A `build.rs` that optimises each module of the folder `shaders`. The crate then takes one with
//! `include_bytes!(concat!(env!("OUT_DIR"), "/sky.spv"))`.

#![allow(clippy::print_stdout)]

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    optimize_folder("shaders".as_ref(), env::var("OUT_DIR")?.as_ref())
}

fn optimize_folder(shaders: &Path, out_dir: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={}", shaders.display());
    let optimizer = spirel::Optimizer::new().target_env("vulkan1.2".parse()?).flag("-O")?;
    for entry in fs::read_dir(shaders)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "spv") {
            let words = spirel::words_from_bytes(&fs::read(entry.path())?)?;
            let optimized =
                optimizer.optimize(&words).map_err(|error| format!("{:?}: {error}", entry.path()))?;
            optimized.warnings.iter().for_each(|warning| println!("cargo::warning={warning}"));
            fs::write(out_dir.join(entry.file_name()), spirel::words_to_bytes(&optimized.words))?;
        }
    }
    Ok(())
}

#[test]
fn it_writes_a_smaller_module() -> Result<(), Box<dyn Error>> {
    let [shaders, out_dir] = [tempfile::tempdir()?, tempfile::tempdir()?];
    let words = spirel::Assembler::new().assemble(include_str!("scale.spvasm"))?;
    fs::write(shaders.path().join("scale.spv"), spirel::words_to_bytes(&words))?;
    optimize_folder(shaders.path(), out_dir.path())?;
    assert!(spirel::words_from_bytes(&fs::read(out_dir.path().join("scale.spv"))?)?.len() < words.len());
    Ok(())
}
