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
