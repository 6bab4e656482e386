//! Runs the case files of `tests/cases/`.
//!
//! A case holds short sources, each after a line `; FILE: name`, which are whole modules but for the capabilities
//! and the memory model. A request holds flags of `spirel link`, and tables of devices with `;` between their
//! rows. Its answer is the result, or the errors. The request `summary` shows only what bears on entry points.

use spirel_core::TargetEnv;
use spirel_core::binary::Binary;
use spirel_core::text::{AssembleOptions, DisassembleOptions, assemble, declared_env, disassemble};
use spirel_link::{Input, Options, link};
use spirel_testing::{cases, peer};

const KERNEL: &str = "OpCapability Addresses\nOpCapability Kernel\nOpCapability Linkage\n";

const SUMMARY: [&str; 6] =
    ["OpEntryPoint", "OpExecutionMode", "OpDecorate", "OpSpecConstant", "OpVariable", "OpLoad"];

fn main() {
    cases::run("tests/cases", answer)
}

fn module(text: &str) -> Vec<u32> {
    let target_env = declared_env(text.as_bytes()).unwrap_or("spv1.0".parse().unwrap());
    let text = match text.split_once("MODEL") {
        Some((extensions, rest)) => format!("{KERNEL}{extensions}OpMemoryModel Physical64 OpenCL{rest}"),
        None if text.contains("LOGICAL") => {
            format!("{KERNEL}{}", text.replace("LOGICAL", "OpMemoryModel Logical OpenCL"))
        }
        None if text.contains("SHADER") => {
            format!(
                "OpCapability Shader\nOpCapability Linkage\n{}",
                text.replace("SHADER", "OpMemoryModel Logical GLSL450")
            )
        }
        None => text.into(),
    };
    let words = assemble(&text, &AssembleOptions { target_env, ..AssembleOptions::default() }).unwrap();
    peer::assert_valid(&words, TargetEnv::default(), &text);
    words
}

fn answer(source: &str, request: &str) -> String {
    let files = source.split("; FILE: ").skip(1).map(|file| file.split_once('\n').unwrap());
    let modules: Vec<_> = files.map(|(name, text)| (name, module(text))).collect();
    let binaries: Vec<_> =
        modules.iter().map(|(name, words)| (name, Binary::parse(words).unwrap())).collect();
    let inputs: Vec<_> = binaries.iter().map(|(name, binary)| Input { name, binary }).collect();
    let mut options = Options::default();
    for flag in request.split_whitespace() {
        match flag {
            "--create-library" => options.create_library = true,
            "--allow-partial-linkage" => options.allow_partial_linkage = true,
            "--allow-pointer-mismatch" => options.allow_pointer_mismatch = true,
            "--use-highest-version" => options.use_highest_version = true,
            "--fnvar-capabilities" => options.devices.get_or_insert_default().by_capabilities = true,
            _ if flag.starts_with("module,t") => {
                options.devices.get_or_insert_default().read_targets(&flag.replace(';', "\n")).unwrap();
            }
            _ if flag.starts_with("module,c") => {
                options.devices.get_or_insert_default().read_architectures(&flag.replace(';', "\n")).unwrap();
            }
            _ => assert!(matches!(flag, "link" | "summary"), "{flag}"),
        }
    }
    match link(&inputs, &options) {
        Ok(words) => {
            let style =
                DisassembleOptions { no_header: true, no_indent: true, ..DisassembleOptions::default() };
            let text = disassemble(&Binary::parse(&words).unwrap(), &style).unwrap();
            peer::assert_valid(&words, TargetEnv::default(), &text);
            let is_summary = |line: &&str| SUMMARY.iter().any(|word| line.contains(word));
            if request == "summary" { text.split_inclusive('\n').filter(is_summary).collect() } else { text }
        }
        Err(errors) => errors.iter().map(|error| cases::show_error("", error)).collect(),
    }
}
