//! The emitted source compiles with no warning, so its checks of each offset hold.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use spirel_reflect::{Language, Reflection};
use spirel_testing::{cases, peer};

#[rustfmt::skip]
const HOSTILE: [&str; 40] = [
    "", "_", "__", "0", "9lives", "a b", "a_b", "a.b", "a__b", "a_b_2", "*/ oops /*", "\\\"; oops", "// oops", "x\\\\",
    "??/", "\u{202e}evil", "caf\u{e9}", "#define", "int", "struct", "class", "near", "NULL", "uint32_t", "SIZE_MAX",
    "offsetof", "static_assert", "linux", "std", "self", "Self", "fn", "u8", "usize", "core", "Default", "Clone",
    "_pad4", "X_SET", "x",
];

/// A module in which each name is that of a struct, of a member of that type, of a buffer and of a constant.
fn hostile() -> Reflection {
    let (mut source, mut members) = (String::new(), String::new());
    for (at, name) in HOSTILE.iter().enumerate() {
        source += &format!(
            "OpName %s{at} \"{name}\"\nOpMemberName %s{at} 0 \"{name}\"\nOpMemberName %all {at} \"{name}\"
            OpMemberName %s{at} 1 \"{name}\"\nOpName %v{at} \"{name}\"\nOpName %k{at} \"{name}\"
            OpMemberDecorate %s{at} 0 Offset 0\nOpMemberDecorate %s{at} 1 Offset 8
            OpMemberDecorate %all {at} Offset {}\nOpDecorate %k{at} SpecId {at}\nOpDecorate %v{at} Binding {at}
            %s{at} = OpTypeStruct %uint %float\n%k{at} = OpSpecConstant %uint 1\n",
            16 * at
        );
        members += &format!(" %s{at}");
    }
    source += &format!("%all = OpTypeStruct{members}\n");
    source.extend((0..HOSTILE.len()).map(|at| format!("%v{at} = OpVariable %ptr_Uniform_all Uniform\n")));
    common::reflect(&source).unwrap()
}

/// The source of every case, of the hostile names, and of a module's words under each of those.
fn sources(language: Language) -> Vec<String> {
    let cases = cases::read("tests/cases").into_iter().filter_map(|case| common::reflect(&case.source).ok());
    let mut sources: Vec<String> = cases.map(|reflection| reflection.emit(language, "")).collect();
    sources.extend(["", "1 */ \n"].map(|prefix| hostile().emit(language, prefix)));
    sources.extend(["", "int", "0\n*/", "sky.frag.spv"].map(|name| language.embed(name, &[0x0723_0203; 9])));
    sources
}

fn compile(mut command: Command, folder: &Path) {
    let output = command.current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_c_compiles_as_c_and_as_cpp() {
    let (folder, mut files) = (tempfile::tempdir().unwrap(), Vec::new());
    for (at, source) in sources(Language::C).iter().enumerate() {
        files.push(format!("{at}.c"));
        fs::write(folder.path().join(format!("{at}.h")), source).unwrap();
        fs::write(folder.path().join(&files[at]), format!("#include \"{at}.h\"\nint main(void);\n")).unwrap();
    }
    for language in [["-xc", "-std=gnu11"], ["-xc++", "-std=c++11"]] {
        let Some(mut clang) = peer::program("clang") else { return };
        clang.args(language).args(["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror"]).args(&files);
        compile(clang, folder.path());
    }
}

#[test]
fn the_rust_compiles() {
    let folder = tempfile::tempdir().unwrap();
    let modules = sources(Language::Rust).into_iter().enumerate();
    let modules: String =
        modules.map(|(at, source)| format!("/// A case.\npub mod m{at} {{\n{source}}}\n")).collect();
    fs::write(folder.path().join("lib.rs"), format!("//! The cases.\n#![no_std]\n{modules}")).unwrap();
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args([
        "--edition=2024",
        "--crate-type=lib",
        "--emit=metadata",
        "-Dwarnings",
        "-Dmissing_docs",
        "lib.rs",
    ]);
    compile(rustc, folder.path());
}

#[test]
fn only_letters_and_digits_of_a_name_remain() {
    for language in [Language::C, Language::Rust] {
        let source = hostile().emit(language, "");
        assert!(source.is_ascii() && !source.contains(['\\', '?', '*']), "{source}");
        assert!(source.contains("oops") && !source.contains("; oops"), "{source}");
    }
    assert!(
        Language::C.embed("sky.frag.spv", &[1]).contains("uint32_t sky_frag_spv[1] = {\n    0x00000001,\n};")
    );
    assert!(Language::Rust.embed("sky.frag", &[1]).contains("pub static SKY_FRAG_SPV: [u32; 1] = ["));
}
