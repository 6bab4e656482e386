//! `spirel compile`

use std::path::Path;

use spirel::{Compiler, TargetEnv};

use crate::batch::{Files, Kinds, Work};
use crate::failure::{Failure, catch_panic};
use crate::flags::preferences::Choices;
use crate::host::Process;
use crate::input::{read, target_env_parser};
use crate::output;

#[derive(clap::Args)]
#[command(mut_arg("allow_extension", |flag| {
    flag.help("Use these extensions, or `all`, where they help [default: none]")
}))]
#[command(mut_arg("inputs", |inputs| {
    inputs.help("Bitcode or text, or `-` for standard input. Several are linked into one, or with --out-dir compiled apart")
}))]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Optimise the result, as `spirel opt -O` does. -Os optimises it for size
    #[arg(short = 'O')]
    optimize: bool,
    // The second letter of `-Os`.
    #[arg(short = 's', hide = true, requires = "optimize")]
    for_size: bool,
    /// With -O, reassociate and cancel the floats that the IR marks `fast`, at a cost in accuracy and range
    #[arg(long, requires = "optimize")]
    fast_math: bool,
    /// What will consume the module: a `vulkan`, `opencl` or `spv` environment
    #[arg(long, value_name = "ENV", value_parser = target_env_parser(), hide_possible_values = true)]
    target_env: Option<TargetEnv>,
    /// The version to write [default: the newest that --target-env takes, or else 1.4]
    #[arg(long, value_name = "VERSION", value_parser = parse_version)]
    spirv_version: Option<String>,
    #[command(flatten)]
    choices: Choices,
    /// Compile for this triple, such as spirv64, whatever target the input was made for
    #[arg(long, value_name = "TRIPLE")]
    triple: Option<String>,
    /// Make this function a kernel, whatever its calling convention. It may be given several times
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// In linking several inputs, keep the exports, as one input always does
    #[arg(long)]
    create_library: bool,
    /// In linking several inputs, keep the imports that nothing defines, as one input always does
    #[arg(long)]
    allow_partial_linkage: bool,
    /// Show the module after each step, on standard error
    #[arg(long)]
    print_all: bool,
}

fn parse_version(text: &str) -> spirel::Result<String> {
    Compiler::new().spirv_version(text).map(|_| text.into())
}

pub fn run(args: Args) -> Result<(), Failure> {
    let compiler = Compiler::new()
        .optimize(args.optimize)
        .fast_math(args.fast_math)
        .preferences(args.choices.preferences()?)
        .create_library(args.create_library)
        .allow_partial_linkage(args.allow_partial_linkage)
        .host(Process)
        .print_all(args.print_all);
    let compiler = if args.for_size { compiler.optimize_for_size() } else { compiler };
    let compiler = args.triple.as_deref().into_iter().fold(compiler, Compiler::triple);
    let compiler = args.kernel.iter().map(String::as_str).fold(compiler, Compiler::kernel);
    let compiler = args.target_env.into_iter().fold(compiler, Compiler::target_env);
    let compiler = args.spirv_version.as_deref().into_iter().try_fold(compiler, Compiler::spirv_version)?;
    if let Some((inputs, output)) = args.files.joined() {
        let files = inputs.iter().map(|input| read(input)).collect::<Result<Vec<_>, _>>()?;
        let files: Vec<(&str, &[u8])> = files.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
        return output::write_words(output, &compiler.compile_files(&files)?);
    }
    let compile = |input: &Path| {
        let (name, bytes) = read(input)?;
        catch_panic(Some(&name), || Ok(compiler.compile_file(&name, &bytes)?))
    };
    match args.files.work("compile", Kinds::LLVM)? {
        Work::Single { input, output } => output::write_words(output, &compile(input)?),
        Work::Batch(batch) => {
            let tell = |result: Result<&(), &Failure>| result.err().into_iter().for_each(Failure::print);
            batch.run(args.files.jobs, |input| Ok((compile(input)?, ())), tell)?.conclude()
        }
    }
}
