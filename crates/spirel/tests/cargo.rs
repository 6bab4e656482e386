//! The Cargo snippet of the manual, as a user's crate.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn a_crate_optimizes_its_shaders_as_it_is_built() {
    let (here, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let page = fs::read_to_string(here.join("../../docs/library.md")).unwrap();
    let snippet =
        |language: &str| page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let dependency = snippet("toml").replace("\"../spirel/crates/spirel\"", &format!("'{}'", here.display()));
    let manifest = format!("[package]\nname = 'game'\nedition = '2024'\n{dependency}");
    let shader = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm")).unwrap();
    let shader = spirel::words_to_bytes(&shader);
    let library = format!("{}const _: () = assert!(SKY.len() < {});", snippet("rust"), shader.len());
    for (name, contents) in [
        ("Cargo.toml", manifest.into_bytes()),
        ("Cargo.lock", fs::read(here.join("../../Cargo.lock")).unwrap()),
        ("build.rs", fs::read(here.join("examples/build.rs")).unwrap()),
        ("src/lib.rs", library.into_bytes()),
        ("shaders/sky.spv", shader),
    ] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["check", "--offline", "--target-dir", concat!(env!("CARGO_TARGET_TMPDIR"), "/game")]);
    let output = cargo.current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
