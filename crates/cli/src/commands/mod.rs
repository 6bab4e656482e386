//! The commands, one to a file, and the table of them.

mod assemble;
mod cfg;
mod compile;
mod devices;
mod diff;
mod disassemble;
mod equiv;
mod fuzz;
mod install_links;
mod link;
mod lint;
mod llvm_spirv;
mod needs;
mod objdump;
mod optimize;
mod pipeline;
mod precision;
mod reduce;
mod reflect;
mod rules;
mod run;
mod validate;
mod xref;

use std::ffi::OsString;

use clap::{ArgMatches, FromArgMatches};
use spirel::passes::PassInfo;

use crate::alias;
use crate::failure::{CANNOT_CHECK, Failure};
use crate::flags::{passes, switches};

const EXAMPLES: &str = "\
Examples:
  spirel opt -O shader.spv -o out.spv            Optimise a shader
  spirel opt -O --verify --out-dir out shaders   Optimise a folder, and test each result by running it
  spirel val --target-env vulkan1.3 shaders      Validate a folder
  spirel needs shader.spv                        Tell which Vulkan features to enable
  spirel reflect sky.vert.spv sky.frag.spv       List a pipeline's bindings, blocks and inputs
  spirel diff before.spv after.spv               Show what changed
  spirel install-links ~/.local/bin              Stand in for spirv-opt, spirv-val and the others";

/// A command whose arguments have been read.
type Ready = Box<dyn FnOnce() -> Result<(), Failure>>;

struct Command {
    name: &'static str,
    about: &'static str,
    declare: fn(clap::Command) -> clap::Command,
    read: fn(&mut ArgMatches) -> Result<Ready, clap::Error>,
}

/// Each module has its `Args`, and a `run` that takes them.
macro_rules! commands {
    ($($name:literal => $module:ident: $about:literal,)*) => {
        const COMMANDS: &[Command] = &[$(Command {
            name: $name,
            about: $about,
            declare: <$module::Args as clap::Args>::augment_args,
            read: |matches| {
                let args = $module::Args::from_arg_matches_mut(matches)?;
                Ok(Box::new(|| $module::run(args)))
            },
        },)*];
    };
}

commands! {
    "as" => assemble: "Assemble text into a binary module",
    "cfg" => cfg: "Draw the control flow of a module, as DOT or SVG",
    "compile" => compile: "Compile LLVM IR, as text or bitcode, into OpenCL kernels or Vulkan shaders",
    "devices" => devices: "List the Vulkan and OpenCL devices that `run` and `equiv` can use",
    "diff" => diff: "Compare two modules by structure",
    "dis" => disassemble: "Disassemble a module into text",
    "equiv" => equiv: "Test whether two modules do the same, on generated inputs",
    "fuzz" => fuzz: "Find bugs in a compiler, with modules that must all compute the same",
    "install-links" => install_links: "Make links to Spirel under the names of SPIRV-Tools and llvm-spirv",
    "link" => link: "Link modules into one",
    "lint" => lint: "Warn of derivatives that are taken in divergent control flow",
    "llvm-spirv" => llvm_spirv: "Compile LLVM IR, with the flags of llvm-spirv",
    "needs" => needs: "Tell which capabilities, extensions and Vulkan features modules need",
    "objdump" => objdump: "Extract the sources, entry points and compiler's arguments that a module records",
    "opt" => optimize: "Optimise a module, or folders of them",
    "pipeline" => pipeline: "Check that shaders fit each other as a pipeline, and optimise across them",
    "precision" => precision: "Measure what half precision costs a shader, or narrow it within an error",
    "reduce" => reduce: "Make a module as small as it can be while it stays interesting",
    "reflect" => reflect: "List the bindings, blocks and interfaces of shaders, or write them as C or Rust",
    "rules" => rules: "Check rewrite rules, or show their matcher",
    "run" => run: "Execute a shader or a kernel, and print its results",
    "val" => validate: "Check modules against the specification and an environment's rules",
    "xref" => xref: "List where a name, an id or an opcode is defined and used",
}

/// Every command and flag.
pub fn all() -> clap::Command {
    declare(|_| true, &|_| true)
}

fn declare(is_wanted: impl Fn(&str) -> bool, is_wanted_pass: &dyn Fn(&PassInfo) -> bool) -> clap::Command {
    let commands = COMMANDS.iter().filter(|command| is_wanted(command.name)).map(|command| {
        let declared =
            (command.declare)(clap::Command::new(command.name)).about(command.about).long_about(None);
        if command.name == "opt" { passes::declare(declared, is_wanted_pass) } else { declared }
    });
    clap::Command::new("spirel")
        .about("A SPIR-V compiler toolchain")
        .after_help(EXAMPLES)
        .version(env!("CARGO_PKG_VERSION"))
        .propagate_version(true)
        .args_override_self(true)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(commands)
}

/// The exit status of a usage error. Scripts written for SPIRV-Tools expect 1, where clap would give 2.
pub fn usage_status() -> u8 {
    if std::env::args_os().nth(1).is_some_and(|command| command == "equiv") { CANNOT_CHECK } else { 1 }
}

/// Parses the program's arguments.
pub fn parse() -> Result<Ready, clap::Error> {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    if let Some(alias) = alias::current() {
        args.splice(..1, ["spirel".into(), alias.command.into()]);
    }
    if args.get(1).is_some_and(|command| command == "opt") {
        passes::expand(&mut args)?;
    }
    if args.get(1).is_some_and(|command| command == alias::LLVM_SPIRV) {
        llvm_spirv::double_dashes(&mut args[2..]);
    }
    // Declaring everything would cost more than optimising a small shader, and only help and errors need it.
    let given =
        declare(|name| args.get(1).is_some_and(|first| first == name), &|flag| passes::is_among(flag, &args));
    given.get_subcommands().for_each(|command| switches::respell(command, &mut args));
    let mut matches = given.try_get_matches_from(&args).or_else(|_| all().try_get_matches_from(&args))?;
    let (name, mut matches) = matches.remove_subcommand().expect("clap demands a command");
    let command = COMMANDS.iter().find(|command| command.name == name).expect("clap knows only these");
    (command.read)(&mut matches)
}
