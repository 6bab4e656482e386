//! `spirel opt`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use spirel_core::TargetEnv;
use spirel_opt::{Options, Validation};

use super::needs::Choices;
use crate::batch::Batch;
use crate::failure::Failure;
use crate::input::{Limits, is_standard_stream, target_env_parser};
use crate::optimize::steps::Steps;
use crate::optimize::{Optimizer, Reports};
use crate::rule_file;

#[derive(clap::Args)]
pub struct Args {
    /// A binary or assembly text, or `-` for standard input. With --out-dir, any number of files and folders
    #[arg(value_name = "FILE", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// Where to write the result, or `-` for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write each result into this folder. Folders are searched for .spv and .spvasm files
    #[arg(long, value_name = "DIR", conflicts_with_all = ["output", "print_all"])]
    out_dir: Option<PathBuf>,
    /// With --out-dir: how many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", conflicts_with = "output")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    steps: Steps,
    /// Apply the rewrite rules of this file too. It may be given several times
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// What will consume the module
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    /// Keep unused variables that have a descriptor set or binding
    #[arg(long)]
    preserve_bindings: bool,
    /// Keep every entry point's list of variables as it is
    #[arg(long)]
    preserve_interface: bool,
    /// Keep unused specialisation constants
    #[arg(long)]
    preserve_spec_constants: bool,
    /// Change no bit of any floating-point result
    #[arg(long)]
    strict_float: bool,
    /// Run the input and the result on generated inputs. If they differ, name the pass and write nothing
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten, next_help_heading = "Reports, on standard error")]
    reports: Reports,
    #[command(
        flatten,
        next_help_heading = "Checks of the input (the rules that flags relax are not checked)"
    )]
    validation: ValidationFlags,
}

/// Declares one flag for each field of [`Validation`], under the field's name.
macro_rules! validation_flags {
    ($($field:ident: $help:literal,)*) => {
        #[derive(clap::Args)]
        struct ValidationFlags {
            /// Trust the input
            #[arg(long)]
            skip_validation: bool,
            $(#[arg(long, help = $help)] $field: bool,)*
        }

        impl From<ValidationFlags> for Validation {
            fn from(flags: ValidationFlags) -> Validation {
                Validation { skip: flags.skip_validation, $($field: flags.$field,)* }
            }
        }
    };
}

validation_flags! {
    before_hlsl_legalization: "Accept what HLSL front ends write before legalisation",
    relax_logical_pointer: "Accept pointers in variables and as results of functions",
    relax_struct_store: "Accept a store between structs that differ but are laid out alike",
    relax_block_layout: "Accept the relaxed block layout",
    uniform_buffer_standard_layout: "Accept the layout of storage buffers in uniform buffers",
    scalar_block_layout: "Accept the scalar block layout",
    workgroup_scalar_block_layout: "Accept the scalar block layout in workgroup memory",
    skip_block_layout: "Accept any block layout",
    allow_localsizeid: "Accept LocalSizeId in every environment",
    allow_offset_texture_operand: "Accept the Offset image operand in every environment",
    allow_vulkan_32_bit_bitwise: "Accept bit instructions of any width under Vulkan",
}

pub fn run(args: Args) -> Result<(), Failure> {
    let options = Options {
        steps: args.steps.0,
        rules: if args.rules.is_empty() { None } else { Some(rule_file::compile(&args.rules)?.into()) },
        target_env: args.target_env.unwrap_or_default(),
        preserve_bindings: args.preserve_bindings,
        preserve_interface: args.preserve_interface,
        preserve_spec_constants: args.preserve_spec_constants,
        strict_float: args.strict_float,
        allowed_extensions: args.choices.allowed(),
        avoided_capabilities: args.choices.avoided(),
        max_id_bound: args.limits.max_id_bound,
        validation: args.validation.into(),
    };
    let optimizer =
        Optimizer { options, target_env: args.target_env, reports: args.reports, verifies: args.verify };
    let use_out_dir = "use `--out-dir DIR` to optimise several files, or folders";
    match (&args.inputs[..], &args.output, &args.out_dir) {
        (inputs, _, Some(out_dir)) => optimizer.batch(&Batch::plan(inputs, out_dir)?, args.jobs),
        ([input], ..) if !is_standard_stream(input) && input.is_dir() => {
            Err(Failure::usage(format!("{} is a folder", input.display()), use_out_dir))
        }
        ([input], Some(output), None) => optimizer.single(input, output),
        ([_], None, None) => Err(Failure::usage(
            "no output is named".into(),
            "use `-o FILE`, `-o -` for standard output, or `--out-dir DIR`",
        )),
        (inputs, ..) => Err(Failure::usage(format!("there are {} inputs", inputs.len()), use_out_dir)),
    }
}
