//! The drop-in, held against the headers, the libraries and the clients of SPIRV-Tools.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use spirel_testing::peer;

use crate::{STRICT, folder, root, succeed};

const HEADERS: [&str; 4] = ["libspirv.h", "libspirv.hpp", "optimizer.hpp", "linker.hpp"];

/// The prefix of SPIRV-Tools.
fn theirs() -> Option<PathBuf> {
    peer::optional(
        "SPIRV-Tools' libraries",
        env::var_os("PEERS").map(|all| Path::new(&all).join("spirv-tools")),
    )
}

/// The identifiers in the headers' code.
fn identifiers(include: &Path, headers: &[&str]) -> BTreeSet<String> {
    let text: String = headers
        .iter()
        .map(|name| fs::read_to_string(include.join("spirv-tools").join(name)).unwrap())
        .collect();
    let code = text.lines().filter(|line| !line.starts_with(['#', '/']) && !line.starts_with(" *"));
    let code = code.filter_map(|line| line.split("//").next());
    code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_')).map(String::from).collect()
}

/// The functions that a library defines, with their parameters.
fn exports(library: &Path) -> BTreeSet<String> {
    let [symbols, _] = succeed(Command::new("nm").args(["-DC", "--defined-only"]).arg(library));
    symbols.lines().filter_map(|line| Some(line.split_once(" T ")?.1.into())).collect()
}

pub fn every_function_of_the_peer_is_exported(prefix: &Path) -> Option<()> {
    let theirs = theirs()?;
    let declared = identifiers(&theirs.join("include"), &HEADERS);
    let is_declared = |function: &String| {
        let name = function.split('(').next().unwrap();
        let is_internal = name.contains("::opt::") || name.contains("::val::");
        let is_public = !function.contains('(') || name.starts_with("spvtools::") && !is_internal;
        let is_known = |part: &str| part != "Impl" && declared.contains(part.trim_matches(['~', '=']));
        is_public && name.split("::").all(is_known)
    };
    for (part, least) in [("", 75), ("-opt", 120), ("-link", 2)] {
        let name = format!("libSPIRV-Tools{part}.so");
        let wanted: BTreeSet<String> =
            exports(&theirs.join("lib").join(&name)).into_iter().filter(is_declared).collect();
        assert!(wanted.len() >= least, "{name} has only {}", wanted.len());
        let ours = exports(&prefix.join("lib/spirel").join(&name));
        assert_eq!(wanted.difference(&ours).collect::<Vec<_>>(), [""; 0], "{name} lacks these");
    }
    assert!(exports(&prefix.join("lib/libspirel.so")).iter().all(|name| name.starts_with("spirel_")));
    Some(())
}

/// Writes the lists that `client.cpp` includes.
fn write_lists(folder: &Path, ours: &Path, fullest: &Path) {
    let is_enumerator = |name: &&String| {
        name.starts_with("spv_validator_limit_")
            || name.starts_with("SPV_") && !name.starts_with("SPV_FORCE") && *name != "SPV_BIT"
    };
    let names = identifiers(fullest, &HEADERS[..1]);
    let enumerators: String =
        names.iter().filter(is_enumerator).map(|name| format!("ENUMERATOR({name})\n")).collect();
    let factory = |line: &str| {
        let (name, comment) = line.strip_prefix("Optimizer::PassToken ")?.split_once("();")?;
        Some(format!("FACTORY({name}, \"{}\")\n", comment.split_once("--")?.1))
    };
    let header = fs::read_to_string(ours.join("spirv-tools/optimizer.hpp")).unwrap();
    let factories: String = header.lines().filter_map(factory).collect();
    assert!(enumerators.lines().count() > 200 && factories.lines().count() > 70);
    fs::write(folder.join("enumerators.inc"), enumerators).unwrap();
    fs::write(folder.join("factories.inc"), factories).unwrap();
}

pub fn a_client_does_the_same_with_any_headers_and_libraries(prefix: &Path) -> Option<()> {
    let (folder, theirs) = (folder("client"), theirs());
    let (include, lib) = (prefix.join("include/spirel"), prefix.join("lib/spirel"));
    write_lists(&folder, &include, &theirs.as_ref().map_or(include.clone(), |theirs| theirs.join("include")));
    let modules = ["examples/lighting.spvasm", "crates/fuzz/tests/modules/kernel.spvasm"].map(|source| {
        let module = folder.join(Path::new(source).file_name().unwrap());
        succeed(
            Command::new(prefix.join("bin/spirel")).arg("as").arg(root().join(source)).arg("-o").arg(&module),
        );
        module
    });
    let compile = |name: &str, include: &Path| {
        let mut command = Command::new("g++");
        command.arg("-std=c++17").args(STRICT).arg("-I").arg(include).arg("-I").arg(&folder);
        command.arg(root().join("xtask/tests/libraries/client.cpp")).arg("-L").arg(&lib);
        succeed(
            command
                .args(["-lSPIRV-Tools-link", "-lSPIRV-Tools-opt", "-lSPIRV-Tools", "-o"])
                .arg(folder.join(name)),
        );
    };
    let run = |name: &str, libraries: &Path| {
        let [text, version] =
            succeed(Command::new(folder.join(name)).args(&modules).env("LD_LIBRARY_PATH", libraries));
        assert_eq!(version.contains("spirel"), libraries == lib, "{version}");
        text
    };
    compile("ours", &include);
    let (expected, theirs) = (run("ours", &lib), theirs?);
    compile("theirs", &theirs.join("include"));
    for text in [run("theirs", &lib), run("ours", &theirs.join("lib"))] {
        assert_eq!(text.lines().zip(expected.lines()).find(|(a, b)| a != b), None);
        assert_eq!(text.len(), expected.len());
    }
    Some(())
}

/// Runs `command` on the drop-in, whose `symbol` it must bind, and returns all that it printed.
fn swapped(prefix: &Path, command: &mut Command, symbol: &str) -> String {
    let (library, log) = (prefix.join("lib/spirel/libSPIRV-Tools.so"), folder(symbol));
    command.env("LD_PRELOAD", &library).env("LD_DEBUG", "bindings").env("LD_DEBUG_OUTPUT", log.join("log"));
    let printed = succeed(command).concat();
    let log: String =
        fs::read_dir(log).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let binding = format!(" to {} ", library.display());
    assert!(log.lines().any(|line| line.contains(&binding) && line.contains(symbol)), "{symbol} is not ours");
    printed
}

pub fn lavapipe_runs_on_swapped_libraries(prefix: &Path) -> Option<()> {
    let spirel = || Command::new(prefix.join("bin/spirel"));
    theirs().and(peer::lavapipe(&succeed(spirel().arg("devices"))[0]).map(drop))?;
    let mut command = spirel();
    command
        .args(["run", "--device", "vulkan:llvmpipe"])
        .arg(root().join("crates/spirel/examples/scale.spvasm"));
    command.env("MESA_SPIRV_DEBUG", "asm").env("MESA_SHADER_CACHE_DISABLE", "true");
    let printed = swapped(prefix, &mut command, "spvBinaryToText");
    assert!(printed.contains("data"), "{printed}");
    Some(())
}

pub fn llvm_spirv_runs_on_swapped_libraries(prefix: &Path) -> Option<()> {
    let (mut command, folder) = (theirs().and(peer::program("llvm-spirv"))?, folder("llvm-spirv"));
    let (text, module) = (folder.join("empty.ll"), folder.join("empty.spv"));
    fs::write(&text, "target triple = \"spir64\"\ndefine spir_kernel void @empty() {\n  ret void\n}\n")
        .unwrap();
    succeed(Command::new(prefix.join("bin/spirel")).arg("compile").arg(&text).arg("-o").arg(&module));
    succeed(peer::program("llvm-spirv")?.arg("-r").arg(&module).arg("-o").arg(folder.join("empty.bc")));
    command.args(["--spirv-tools-dis", "-o", "-"]).arg(folder.join("empty.bc"));
    let printed = swapped(prefix, &mut command, "Disassemble");
    assert!(printed.contains("OpEntryPoint Kernel"), "{printed}");
    Some(())
}
