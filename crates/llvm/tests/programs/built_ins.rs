//! Every function that clang's `opencl-c.h` declares is recognised by its signature, and expands to valid SPIR-V.

use std::collections::BTreeSet;
use std::fmt::Write;

use spirel_core::binary::{Binary, decode_string};
use spirel_core::grammar::{Decoration, LinkageType, Op};
use spirel_llvm::{Options, compile};
use spirel_needs::ExtensionSet;
use spirel_testing::peer::pipe;

const FLAGS: [&str; 8] =
    ["-xcl", "--target=spirv64", "-cl-std=CL2.0", "-cl-no-stdinc", "-include", "opencl-c.h", "-w", "-"];

/// The prefixes of the functions that the manual says are not translated.
#[rustfmt::skip]
const IMPORTS: &[&str] = &[
    "amd_", "arm_", "clock_read_", "intel_sub_group_ime_", "intel_convert_", "intel_sub_group_block_prefetch", "ndrange_", "enqueue_marker",
    "retain_event", "release_event", "create_user_event", "set_user_event_status", "is_valid_",
    "capture_event_profiling_info", "get_default_queue", "write_image",
];

/// A function that calls the one in this line of clang's syntax tree.
fn caller(line: &str, number: usize) -> Option<(&str, String)> {
    let (head, rest) = line.split_once("FunctionDecl ")?.1.split_once(" '")?;
    let name = head.rsplit(' ').next()?;
    let (result, params) = rest.split('\'').next()?.strip_suffix(')')?.split_once('(')?;
    // OpenCL's environment has no images with several samples.
    if name == "printf" || name.starts_with("__") || params.contains("msaa") || name.contains("_avc_") {
        return None;
    }
    let types: Vec<&str> = params.split(", ").filter(|&ty| ty != "void").collect();
    let params: Vec<String> = types.iter().zip(0..).map(|(ty, at)| format!("{ty} p{at}")).collect();
    let mut args: Vec<String> = (0..types.len()).map(|at| format!("p{at}")).collect();
    if name.contains("clustered") {
        *args.last_mut()? = "4u".into();
    }
    Some((
        name,
        format!("{result} f{number}({}) {{ return {name}({}); }}", params.join(", "), args.join(", ")),
    ))
}

#[test]
fn every_built_in_is_recognised() {
    let clang = |more: &[&str], source: &str| pipe("clang", &[&FLAGS, more].concat(), source.as_bytes());
    let Some(tree) = clang(&["-fsyntax-only", "-Xclang", "-ast-dump"], "") else { return };
    let tree = String::from_utf8(tree).unwrap();
    let mut source = String::from("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");
    // Unless a long run is asked for, the first overload of each name stands beside a sample of the others.
    let stride = if std::env::var_os("SPIREL_PROGRAMS").is_some() { 1 } else { 11 };
    let mut names = BTreeSet::new();
    for (number, line) in tree.lines().filter(|line| line.contains("-FunctionDecl ")).enumerate() {
        if let Some((name, caller)) = caller(line, number)
            && (names.insert(name) || number % stride == 0)
        {
            writeln!(source, "{caller}").unwrap();
        }
    }
    assert!(names.len() > 1000, "only {} names were found", names.len());
    let module = clang(&["-c", "-emit-llvm", "-O0", "-o", "-"], &source).unwrap();
    let target_env = "opencl3.0".parse().ok();
    let few = spirel_needs::parse_extensions("SPV_KHR_uniform_group_instructions").unwrap();
    for allowed_extensions in [few, ExtensionSet::all()] {
        let options = Options { target_env, allowed_extensions, ..Options::default() };
        let words = compile(&module, &options, &mut ()).unwrap_or_else(|error| panic!("{error}"));
        let binary = Binary::parse(&words).unwrap();
        let imports = binary.insts().filter_map(|inst| match *inst.operands() {
            [_, decoration, ref name @ .., linkage] if inst.op() == Op::Decorate => {
                (decoration == Decoration::LinkageAttributes.0 && linkage == LinkageType::Import.0)
                    .then(|| decode_string(name))
            }
            _ => None,
        });
        let is_expected = |symbol: &String| {
            let name = symbol.trim_start_matches("_Z").trim_start_matches(|it: char| it.is_ascii_digit());
            let needs_extension = name.starts_with("intel_sub_group_block_") && name.contains("ocl_image");
            needs_extension && allowed_extensions == few
                || IMPORTS.iter().any(|prefix| name.starts_with(prefix))
        };
        let missed: Vec<String> = imports.filter(|symbol| !is_expected(symbol)).collect();
        assert!(missed.is_empty(), "{} are not recognised: {missed:?}", missed.len());
    }
}
