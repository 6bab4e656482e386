//! `spirel install-links`, and Spirel under the names of SPIRV-Tools.

use std::env;
use std::process::Command;

use spirel_testing::peer;
use spirv_tools::assembler::{self, Assembler};
use spirv_tools::opt::{self, Optimizer};
use spirv_tools::val::{self, Validator};

use crate::folder::{Folder, LIGHTING};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.ok("install-links bin", b"");
    folder
}

fn unbound() -> String {
    LIGHTING.replace("OpDecorate %albedoMap Binding 1", "").replace("OpDecorate %scene Binding 0", "")
}

/// The status and the standard error of a command.
fn call(folder: &Folder, command: &str) -> (i32, String) {
    let (program, args) = command.split_once(' ').unwrap();
    let mut command = Command::new(folder.path("bin").join(program));
    let output = command.args(args.split(' ')).current_dir(folder.path("")).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn links_overwrite_nothing_unasked() {
    let (folder, name) = (Folder::new(), format!("spirv-opt{}", env::consts::EXE_SUFFIX));
    let path = format!("bin/{name}");
    folder.write(&path, "mine");
    assert!(folder.error("install-links bin").contains(&format!("{name} exists")));
    assert_eq!((folder.files("bin").len(), folder.read(&path)), (1, b"mine".into()));
    folder.ok("install-links bin --force", b"");
    folder.ok("install-links bin", b"");
    assert_eq!(folder.files("bin").len(), spirel_cli::aliases().count());
}

#[test]
fn errors_have_the_shape_and_status_of_the_peers() {
    let folder = folder();
    folder.write("bad.spvasm", "OpCapability Shader\n %1 = OpFoo");
    folder.write("unbound.spvasm", unbound());
    folder.write("short.spv", &folder.read("in.spv")[..24]);
    assert_eq!(call(&folder, "spirv-as --target-env vulkan1.0 unbound.spvasm"), (0, String::new()));
    assert_eq!(call(&folder, "spirv-val out.spv"), (0, String::new()));
    for (command, status, start) in [
        ("spirv-as bad.spvasm", 247, "error: 2: 7: "),
        ("spirv-as missing", 1, "error: "),
        ("spirv-dis short.spv", 252, "error: "),
        ("spirv-val --target-env vulkan1.0 out.spv", 1, "error: line "),
        ("spirv-opt -O --target-env=vulkan1.0 out.spv -o x", 1, "error: line "),
        ("spirv-link in.spv", 1, "error: line "),
    ] {
        let (actual, message) = call(&folder, command);
        assert!(actual == status && message.starts_with(start), "{command}: {actual} {message}");
        assert_eq!(message.matches("error: ").count(), 1, "{message}");
        assert!(!command.contains("vulkan") || message.contains(": [VUID-StandaloneSpirv-"), "{message}");
    }
}

#[test]
fn text_is_assembled_for_the_peer_s_default_version() {
    let folder = folder();
    call(&folder, "spirv-as in.spvasm");
    assert!(folder.text("dis out.spv").contains("Version: 1.6"));
}

/// The crate finds the tools on `PATH`, so the test runs itself again with only the links there.
#[test]
fn the_spirv_tools_crate_works_through_the_links() {
    const INSIDE: &str = "SPIREL_TEST_HAS_LINKS";
    if env::var_os(INSIDE).is_none() {
        let (folder, mut command) = (folder(), Command::new(env::current_exe().unwrap()));
        command.arg("the_spirv_tools_crate").env(INSIDE, "1").env("PATH", folder.path("bin"));
        let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
        return assert!(report.contains("ok. 1 passed"), "{report}");
    }
    let env = Some(spirv_tools::TargetEnv::Vulkan_1_0);
    let (assembler, validator, mut optimizer) = (assembler::create(env), val::create(env), opt::create(env));
    let module = assembler.assemble(LIGHTING, Default::default()).unwrap();
    validator.validate(&module, Some(Default::default())).unwrap();
    optimizer.register_performance_passes();
    let optimized = optimizer.optimize(&module, &mut |_| {}, Some(Default::default())).unwrap();
    let text = assembler.disassemble(&optimized, Default::default()).unwrap().unwrap();
    assert!(text.contains("OpFMul") && !text.contains("OpFunctionCall"), "{text}");

    let invalid = assembler.assemble(&unbound(), Default::default()).unwrap();
    let error = validator.validate(&invalid, None).unwrap_err().diagnostic.unwrap();
    assert!(error.message.starts_with("[VUID-") && error.notes.contains("OpVariable"), "{error:?}");
}

#[test]
fn the_cmake_snippet_of_the_manual_builds() {
    let Some(mut configure) = peer::program("cmake") else { return };
    let page = include_str!("../../../../docs/migrating.md");
    let snippet = page.split("```cmake").nth(1).unwrap().split("```").next().unwrap();
    let folder = Folder::new();
    folder.write(
        "CMakeLists.txt",
        format!("cmake_minimum_required(VERSION 3.16)\nproject(game NONE)\n{snippet}"),
    );
    folder.write("shaders/sky.spv", folder.ok("as - -o -", LIGHTING.as_bytes()));
    configure.args(["-S", ".", "-B", "build", concat!("-DSPIREL=", env!("CARGO_BIN_EXE_spirel"))]);
    for command in [&mut configure, Command::new("cmake").args(["--build", "build"])] {
        let output = command.current_dir(folder.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert!(folder.read("build/sky.spv").len() < folder.read("shaders/sky.spv").len());
}
