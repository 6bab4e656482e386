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

pub fn read(path: &Path) -> Vec<u32> {
    words_from_bytes(&std::fs::read(path).unwrap()).unwrap().into_owned()
}
