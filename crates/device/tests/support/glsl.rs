//! Compiles the GLSL of a test, where glslang is installed.

use std::path::Path;

use spirel_core::binary::words_from_bytes;
use spirel_testing::peer;

pub fn compile(stage: &str, body: &str) -> Option<Vec<u32>> {
    let folder = tempfile::tempdir().unwrap();
    let (source, binary) = (folder.path().join(format!("in.{stage}")), folder.path().join("out.spv"));
    std::fs::write(&source, format!("#version 460\n{body}")).unwrap();
    let mut glslang = peer::program("glslang")?;
    // That extension needs SPIR-V 1.6.
    let env = if body.contains("GL_NV_cooperative_matrix2") { "vulkan1.3" } else { "vulkan1.2" };
    let output = glslang
        .args(["--keep-uncalled", "--target-env", env, "-o"])
        .args([&binary, &source])
        .output()
        .unwrap();
    assert!(output.status.success(), "{body}\n{}", String::from_utf8_lossy(&output.stdout));
    Some(read(&binary))
}

/// What stands before the first line `//: HEADING` of `text`, and then each heading with its body.
pub fn parts(text: &str) -> (&str, impl Iterator<Item = (&str, &str)>) {
    let mut parts = text.split("//: ");
    (parts.next().unwrap(), parts.map(|part| part.split_once('\n').unwrap()))
}

/// Compiles each part `//: STAGE` of `text`. They share what stands before the first.
pub fn compile_stages(text: &str) -> Option<Vec<Vec<u32>>> {
    let (shared, stages) = parts(text);
    stages.map(|(stage, body)| compile(stage, &format!("{shared}{body}"))).collect()
}

pub fn read(path: &Path) -> Vec<u32> {
    words_from_bytes(&std::fs::read(path).unwrap()).unwrap().into_owned()
}
