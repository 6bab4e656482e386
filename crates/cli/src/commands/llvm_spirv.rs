//! `spirel llvm-spirv`, which is `compile` under the flags of Khronos' translator.

use std::ffi::OsString;
use std::path::PathBuf;

use spirel::{Compiler, Disassembler, Preferences};

use crate::failure::Failure;
use crate::host::Process;
use crate::input::{is_standard_stream, read};
use crate::{message, output};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  llvm-spirv --spirv-max-version=1.2 --spirv-ext=+SPV_INTEL_subgroups kernel.bc"
)]
pub struct Args {
    /// Bitcode or text, or `-` for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// Where to write the result, or `-` for standard output [default: the input, with the extension .spv]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Allow or forbid extensions, in order, as in +all,-SPV_KHR_linkonce_odr [default: none]
    #[arg(long, value_name = "CHANGES", value_delimiter = ',', allow_hyphen_values = true)]
    spirv_ext: Vec<String>,
    /// The newest version to write. Nothing newer than 1.4 is written
    #[arg(long, value_name = "VERSION")]
    spirv_max_version: Option<String>,
    /// Whether multiplications and additions may be fused: as the IR says, never, or always
    #[arg(long, value_name = "MODE", value_parser = ["on", "off", "fast"])]
    spirv_fp_contract: Option<String>,
    /// Import the unknown intrinsics that start with these prefixes, or all of them
    #[arg(long, value_name = "PREFIXES", value_delimiter = ',')]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "")]
    spirv_allow_unknown_intrinsics: Vec<String>,
    /// The instruction set of debug information. Any other than ocl-100 gets that one, and a warning
    #[arg(long, value_name = "SET")]
    #[arg(value_parser = ["ocl-100", "legacy", "nonsemantic-shader-100", "nonsemantic-shader-200"])]
    spirv_debug_info_version: Option<String>,
    /// The instruction set for intrinsics
    #[arg(long, value_name = "SET", value_parser = ["OpenCL.std"])]
    spirv_ext_inst: Option<String>,
    /// Write assembly text
    #[arg(long)]
    spirv_tools_dis: bool,
    /// Promote variables to values, by running all of -O
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    #[arg(value_name = "BOOL", value_parser = clap::builder::BoolishValueParser::new())]
    spirv_mem2reg: Option<bool>,
    /// Show the module after each step, on standard error
    #[arg(long)]
    spirv_debug: bool,
    #[command(flatten)]
    satisfied: Satisfied,
    #[command(flatten)]
    reverse_only: ReverseOnly,
    #[command(flatten)]
    refused: Refused,
}

/// The flags that every result complies with: they permit something, or ask for what is always done.
#[derive(clap::Args)]
struct Satisfied {
    #[arg(long = "spirv-allow-extra-diexpressions", hide = true, num_args = 0..=1, require_equals = true)]
    #[arg(aliases = [
        "spirv-replace-fmuladd-with-ocl-mad", "spirv-lower-const-expr", "spirv-verify-regularize-passes",
        "spirv-erase-cl-md", "spirv-expand-step", "spirv-emit-function-ptr-addr-space",
    ])]
    permissions: Vec<String>,
}

/// The flags that shape the LLVM IR which `-r` writes. They have no effect in this direction, in the translator either.
#[derive(clap::Args)]
struct ReverseOnly {
    #[arg(long, hide = true, value_parser = ["CL1.2", "CL2.0", "SPV-IR"])]
    spirv_target_env: Option<String>,
    #[arg(long, hide = true, value_parser = ["function", "global"])]
    spirv_builtin_format: Option<String>,
    #[arg(long, hide = true)]
    spirv_gen_kernel_arg_name_md: bool,
}

impl ReverseOnly {
    fn warn(&self) {
        let rows = [
            (self.spirv_target_env.is_some(), "--spirv-target-env"),
            (self.spirv_builtin_format.is_some(), "--spirv-builtin-format"),
            (self.spirv_gen_kernel_arg_name_md, "--spirv-gen-kernel-arg-name-md"),
        ];
        for (_, flag) in rows.into_iter().filter(|row| row.0) {
            message::caution(format!(
                "{flag} has no effect, as it is for a translation from SPIR-V to LLVM IR"
            ));
        }
    }
}

#[derive(clap::Args)]
struct Refused {
    #[arg(short = 'r', hide = true)]
    reverse: bool,
    #[arg(short = 's', hide = true)]
    regularize: bool,
    #[arg(long, aliases = ["to-text", "to-binary"], hide = true)]
    spirv_text: bool,
    #[arg(long, hide = true)]
    spec_const: Option<String>,
    #[arg(long, alias = "spirv-print-report", hide = true)]
    spec_const_info: bool,
    #[arg(long, alias = "preserve-ocl-kernel-arg-type-metadata-through-string", hide = true)]
    spirv_preserve_auxdata: bool,
}

impl Refused {
    fn check(&self) -> Result<(), Failure> {
        let rows = [
            (
                self.reverse,
                "-r translates SPIR-V to LLVM IR, which Spirel does not",
                "use Khronos' own llvm-spirv for that, or `spirel dis` to read the module",
            ),
            (
                self.regularize,
                "-s writes LLVM IR, which Spirel does not",
                "use Khronos' own llvm-spirv for that",
            ),
            (
                self.spirv_text,
                "Spirel does not have the translator's own text format",
                "--spirv-tools-dis writes assembly text, and `spirel as` and `spirel dis` convert it",
            ),
            (
                self.spec_const.is_some(),
                "--spec-const is for a SPIR-V input",
                "use `spirel opt --specialize`",
            ),
            (
                self.spec_const_info,
                "this report is on a SPIR-V input",
                "use `spirel needs` or `spirel reflect`",
            ),
            (
                self.spirv_preserve_auxdata,
                "Spirel does not keep LLVM's attributes and metadata for a translation back",
                "leave out the flag that preserves them, or use Khronos' own llvm-spirv",
            ),
        ];
        rows.into_iter()
            .find(|row| row.0)
            .map_or(Ok(()), |(_, problem, help)| Err(Failure::usage(problem.into(), help)))
    }
}

/// LLVM's tools take a long flag with one dash too.
pub fn double_dashes(args: &mut [OsString]) {
    for arg in args {
        let is_long = |text: &str| {
            ["-spirv-", "-spec-const", "-preserve-", "-to-", "-help", "-version"]
                .iter()
                .any(|it| text.starts_with(it))
        };
        if let Some(text) = arg.to_str().filter(|text| is_long(text)) {
            *arg = format!("-{text}").into();
        }
    }
}

fn preferences(changes: &[String]) -> Result<Preferences, Failure> {
    let mut preferences = Preferences::new();
    for change in changes {
        let changed = match change.split_at_checked(1) {
            Some(("+", name)) => preferences.clone().allow_extension(name),
            Some(("-", name)) => preferences.clone().forbid_extension(name),
            _ => {
                let problem = format!("`{change}` in --spirv-ext starts with neither + nor -");
                return Err(Failure::usage(problem, "write it as in --spirv-ext=+SPV_INTEL_subgroups"));
            }
        };
        match changed {
            Ok(changed) => preferences = changed,
            // The translator has extensions that were never published. Spirel uses none, so it cannot break a ban.
            Err(_) if change[1..].starts_with("SPV_") => {
                message::caution(format!("the extension `{}` is unknown, and so is not used", &change[1..]));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(preferences)
}

pub fn run(args: Args) -> Result<(), Failure> {
    args.refused.check()?;
    args.reverse_only.warn();
    let compiler = Compiler::new()
        .preferences(preferences(&args.spirv_ext)?)
        .optimize(args.spirv_mem2reg == Some(true))
        .host(Process)
        .print_all(args.spirv_debug);
    let compiler =
        args.spirv_max_version.as_deref().into_iter().try_fold(compiler, Compiler::max_spirv_version)?;
    let contraction = args.spirv_fp_contract.filter(|mode| mode != "on").map(|mode| mode == "fast");
    let compiler = contraction.into_iter().fold(compiler, Compiler::contraction);
    let prefixes = args.spirv_allow_unknown_intrinsics.iter().map(String::as_str);
    let (name, bytes) = read(&args.input)?;
    let words = prefixes.fold(compiler, Compiler::import_intrinsics).compile_file(&name, &bytes)?;

    if let Some(set) = args.spirv_debug_info_version.filter(|set| set != "ocl-100")
        && Disassembler::new().disassemble(&words)?.contains("OpenCL.DebugInfo.100")
    {
        message::warning(&name, format!("its debug information is OpenCL.DebugInfo.100, and not {set}"));
    }
    let output = args.output.unwrap_or_else(|| match is_standard_stream(&args.input) {
        true => args.input.clone(),
        false => args.input.with_extension("spv"),
    });
    match args.spirv_tools_dis {
        true => output::write(&output, Disassembler::new().disassemble(&words)?.as_bytes()),
        false => output::write_words(&output, &words),
    }
}
