//! Seed inputs, made from the project's examples and tests. Those that need clang or llvm-as are left out where these
//! are absent.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use spirel_core::binary::Binary;
use spirel_core::text::{AssembleOptions, assemble, declared_env};
use spirel_fuzz::{Donors, Original};
use spirel_run::generate::Generator;
use spirel_run::job::file::JobFile;
use spirel_run::{Program, Setup};
use spirel_testing::source::Source;
use spirel_testing::{cases, generate, llvm, peer};

const SHADER: &str = "crates/fuzz/tests/modules/shader.spvasm";
const KERNEL: &str = "crates/fuzz/tests/modules/kernel.spvasm";

/// The module to which steps and rules are applied.
pub static ORIGINAL: LazyLock<Original> = LazyLock::new(original);

/// The programs for which jobs are read.
pub static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| {
    let modules = [
        assembled(SHADER),
        assembled(KERNEL),
        Source::new(&read("crates/fuzz-targets/samples/resources.spvasm")).words,
    ];
    modules.map(|words| Program::new(&Binary::parse(&words).unwrap(), &Setup::default()).unwrap()).into()
});

fn path(from_root: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(from_root)
}

fn read(from_root: &str) -> String {
    fs::read_to_string(path(from_root)).unwrap_or_else(|error| panic!("{from_root}: {error}"))
}

fn assembled(from_root: &str) -> Vec<u32> {
    let text = read(from_root);
    let target_env = declared_env(text.as_bytes()).unwrap();
    assemble(&text, &AssembleOptions { target_env, ..AssembleOptions::default() }).unwrap()
}

fn sources(folder: &str) -> impl Iterator<Item = String> {
    cases::read(path(folder)).into_iter().map(|case| case.source)
}

fn as_bytes(texts: impl Iterator<Item = String>) -> Vec<Vec<u8>> {
    texts.map(String::into_bytes).collect()
}

fn completed() -> impl Iterator<Item = Source> {
    let folders = ["opt", "val", "run", "needs"].map(|name| format!("crates/{name}/tests/cases"));
    let shorts = folders.into_iter().flat_map(|folder| sources(&folder).collect::<Vec<_>>());
    shorts.chain((0..8).map(generate::shader)).map(|short| Source::new(&short))
}

pub fn original() -> Original {
    static WORDS: LazyLock<Vec<u32>> = LazyLock::new(|| assembled(SHADER));
    Original::new(&Binary::parse(&WORDS).unwrap(), None).unwrap()
}

/// A module that asks a device for features, properties and limits.
pub fn demanding_module() -> Vec<u32> {
    Source::new(&read("crates/fuzz-targets/samples/demanding.spvasm")).words
}

pub fn modules() -> Vec<Vec<u8>> {
    let programs = PROGRAMS.iter().map(|program| program.words().to_vec());
    completed()
        .map(|source| source.words)
        .chain(programs)
        .map(|words| bytemuck::cast_slice(&words).into())
        .collect()
}

pub fn assembly() -> Vec<Vec<u8>> {
    as_bytes(sources("crates/core/tests/text").chain(completed().step_by(8).map(|source| source.text)))
}

pub fn llvm_text() -> Vec<Vec<u8>> {
    as_bytes(sources("crates/llvm/tests/cases").filter_map(|source| llvm::modules(&source)).flatten())
}

pub fn bitcode() -> Vec<Vec<u8>> {
    let sound = llvm_text()
        .into_iter()
        .filter(|text| spirel_llvm::compile(text, &Default::default(), &mut ()).is_ok());
    sound.filter_map(|text| peer::pipe("llvm-as", &["-", "-o", "-"], &text)).collect()
}

pub fn rules() -> Vec<Vec<u8>> {
    let lines =
        spirel_opt::BUILT_IN_RULE_FILES.iter().flat_map(|(_, text)| text.split("\n\n")).map(String::from);
    as_bytes(sources("crates/rules/tests/cases").chain(lines).chain([read("examples/lighting.rules")]))
}

pub fn jobs() -> Vec<Vec<u8>> {
    let saved = PROGRAMS.iter().map(|program| {
        JobFile::text_of(program.interface(), program.setup(), &Generator::new(0).job(program), 4)
    });
    as_bytes(saved.chain([read("crates/fuzz-targets/samples/resources.toml")]))
}

pub fn steps() -> Vec<Vec<u8>> {
    let made = (0..60).map(|seed| {
        ORIGINAL.steps_file(&ORIGINAL.mutate(seed, 12, &Donors::default()).unwrap().steps).to_text()
    });
    as_bytes(made.chain([read("crates/fuzz/tests/modules/shader.steps.json")]))
}

pub fn profiles() -> Vec<Vec<u8>> {
    vec![read("crates/fuzz-targets/samples/profiles.json").into()]
}
