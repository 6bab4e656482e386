//! The packages for CMake and pkg-config, and the examples that are built with them.

use std::fs;
use std::path::Path;
use std::process::Command;

use spirel_testing::peer;

use crate::{STRICT, folder, root, succeed};

pub fn the_examples_build_and_leak_nothing(prefix: &Path) -> Option<()> {
    let mut configure = peer::program("glslang").and(peer::program("cmake"))?;
    let (source, build) = (folder("the examples"), folder("their build"));
    succeed(Command::new("cp").arg("-R").arg(root().join("crates/capi/examples/.")).arg(&source));
    configure
        .arg("-S")
        .arg(&source)
        .arg("-B")
        .arg(&build)
        .env("CFLAGS", STRICT.join(" "))
        .env("CXXFLAGS", STRICT.join(" "));
    succeed(configure.arg(format!("-DCMAKE_PREFIX_PATH={0};{0}/lib/spirel", prefix.display())));
    let optimized = || {
        let [log, _] = succeed(Command::new("cmake").arg("--build").arg(&build));
        let mut names: Vec<String> = log
            .lines()
            .filter_map(|line| Some(line.split_once("Optimising the shader ")?.1.into()))
            .collect();
        names.sort();
        names
    };
    assert_eq!(optimized(), ["fog.frag", "quad.vert"]);
    assert_eq!(optimized(), [""; 0]);
    let included = source.join("shaders/fog.inc");
    fs::write(&included, fs::read_to_string(&included).unwrap().replace("2.0", "3.0")).unwrap();
    assert_eq!(optimized(), ["fog.frag"]);

    let run = |program: &str, args: &[&str]| {
        let mut valgrind = peer::program("valgrind")?;
        valgrind.args(["--quiet", "--error-exitcode=9", "--leak-check=full"]).arg(build.join(program));
        let [printed, _] = succeed(valgrind.args(args).current_dir(&build));
        Some(printed)
    };
    let printed = run("variants", &[])?;
    let sizes: Vec<u32> = printed.lines().filter_map(|line| line.split(' ').nth(1)?.parse().ok()).collect();
    assert!(sizes[0] < sizes[1] && printed.contains("\ntruncated: "), "{printed}");
    let printed = run("optimize", &["shaders/fog.frag.spv"])?;
    assert!(
        printed.contains("spirel") && printed.contains("%float -3") && !printed.contains("OpSpec"),
        "{printed}"
    );
    Some(())
}

pub fn shaders_are_built_as_each_argument_says(prefix: &Path) -> Option<()> {
    const PROJECT: &str = r#"
        cmake_minimum_required(VERSION 3.20)
        project(shaders NONE)
        find_package(Spirel REQUIRED)
        spirel_add_shaders(game SOURCES a.comp)
        spirel_add_shaders(game SOURCES a.comp OUTPUT_DIRECTORY "for 1.1" TARGET_ENV vulkan1.1 DEFINITIONS SIZE=7)
        spirel_add_shaders(game SOURCES a.comp OUTPUT_DIRECTORY plain FLAGS)
        spirel_add_shaders(game SOURCES b.comp.hlsl ENTRY_POINT start INCLUDE_DIRECTORIES "more files"
          FLAGS --strip-debug $<$<CONFIG:Release>:-Os>)
    "#;
    const GLSL: &str = "#version 450\n#ifndef SIZE\n#define SIZE 2\n#endif\n\
                        layout(local_size_x = SIZE) in;\nvoid idle() {}\nvoid main() { idle(); }\n";
    let mut configure = peer::program("glslang").and(peer::program("cmake"))?;
    let (source, build) = (folder("the shaders"), folder("the modules"));
    fs::create_dir(source.join("more files")).unwrap();
    for (name, text) in [
        ("CMakeLists.txt", PROJECT),
        ("a.comp", GLSL),
        ("b.comp.hlsl", "#include \"size.h\"\n[numthreads(SIZE, 1, 1)] void start() {}\n"),
        ("more files/size.h", "#define SIZE 5\n"),
    ] {
        fs::write(source.join(name), text).unwrap();
    }
    configure.env_remove("CMAKE_BUILD_TYPE").arg("-S").arg(&source).arg("-B").arg(&build);
    succeed(configure.arg(format!("-DCMAKE_PREFIX_PATH={}", prefix.display())));
    succeed(Command::new("cmake").arg("--build").arg(&build));

    for (module, present, absent) in [
        ("shaders/a.comp.spv", ["Version: 1.0", "LocalSize 2 "], "OpFunctionCall"),
        ("for 1.1/a.comp.spv", ["Version: 1.3", "LocalSize 7 "], "OpFunctionCall"),
        ("plain/a.comp.spv", ["OpFunctionCall", "LocalSize 2 "], "Version: 1.3"),
        ("shaders/b.comp.spv", ["\"start\"", "LocalSize 5 "], "OpName"),
    ] {
        let [text, _] = succeed(Command::new(prefix.join("bin/spirel")).arg("dis").arg(build.join(module)));
        assert!(present.iter().all(|it| text.contains(it)) && !text.contains(absent), "{module}:\n{text}");
    }
    Some(())
}

/// One program takes both sets of archives, and each has a copy of the Rust.
pub fn pkg_config_links_statically(prefix: &Path) -> Option<()> {
    let (mut query, folder) = (peer::program("pkg-config")?, folder("static"));
    query.env("PKG_CONFIG_PATH", format!("{0}/lib/pkgconfig:{0}/lib/spirel/pkgconfig", prefix.display()));
    let [flags, _] = succeed(query.args(["--static", "--cflags", "--libs", "spirel", "SPIRV-Tools"]));
    let source = "#include <spirel.h>\n#include <spirv-tools/libspirv.h>\n#include <stdio.h>\n\
                  int main(void) {\n  spvOptimizerDestroy(spvOptimizerCreate(SPV_ENV_VULKAN_1_0));\n\
                  return printf(\"%s %s\", spirel_version(), spvOpcodeString(0)) < 0;\n}\n";
    fs::write(folder.join("main.c"), source).unwrap();
    let mut compile = Command::new("gcc");
    compile.current_dir(&folder).args(STRICT).args(["-std=c99", "main.c", "-o", "main", "-Wl,--gc-sections"]);
    for flag in shlex::split(&flags).unwrap() {
        let is_ours = flag.to_lowercase().starts_with("-lspir");
        compile.arg(if is_ours { format!("-l:lib{}.a", &flag[2..]) } else { flag });
    }
    succeed(&mut compile);
    assert_eq!(
        succeed(&mut Command::new(folder.join("main")))[0],
        concat!(env!("CARGO_PKG_VERSION"), " Nop")
    );
    Some(())
}
