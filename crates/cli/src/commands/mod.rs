//! The commands, one to a file.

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
mod needs;
mod optimize;
mod precision;
mod reduce;
mod rules;
mod run;
mod validate;
mod xref;

use std::ffi::OsString;

use spirel_opt::Flag;

use crate::alias;
use crate::failure::Failure;
use crate::optimize::steps;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Assemble text into a binary module
    As(assemble::Args),
    /// Draw the control flow of a module, as DOT or SVG
    Cfg(cfg::Args),
    /// Compile LLVM IR, as text or bitcode, into an OpenCL kernel module
    Compile(compile::Args),
    /// List the Vulkan and OpenCL devices that `run` and `equiv` can use
    Devices,
    /// Compare two modules by structure
    Diff(diff::Args),
    /// Disassemble a module into text
    Dis(disassemble::Args),
    /// Test whether two modules do the same, on generated inputs
    Equiv(equiv::Args),
    /// Find bugs in a compiler, with modules that must all compute the same
    #[command(subcommand)]
    Fuzz(fuzz::Command),
    /// Make links to Spirel under the names of SPIRV-Tools
    InstallLinks(install_links::Args),
    /// Link modules into one
    Link(link::Args),
    /// Tell which capabilities, extensions and Vulkan features modules need
    Needs(needs::Args),
    /// Optimise a module, or folders of them
    Opt(optimize::Args),
    /// Measure what half precision costs a shader, or narrow it within an error
    Precision(precision::Args),
    /// Make a module as small as it can be while it stays interesting
    Reduce(reduce::Args),
    /// Check rewrite rules, or show their matcher
    #[command(subcommand)]
    Rules(rules::Command),
    /// Check modules against the specification and an environment's rules
    Val(validate::Args),
    /// Execute a shader or a kernel, and print its results
    Run(run::Args),
    /// List where a name, an id or an opcode is defined and used
    Xref(xref::Args),
}

impl Command {
    pub fn run(self) -> Result<(), Failure> {
        match self {
            Self::As(args) => assemble::run(args),
            Self::Cfg(args) => cfg::run(args),
            Self::Compile(args) => compile::run(args),
            Self::Devices => devices::run(),
            Self::Diff(args) => diff::run(args),
            Self::Dis(args) => disassemble::run(args),
            Self::Equiv(args) => equiv::run(args),
            Self::Fuzz(command) => fuzz::run(command),
            Self::InstallLinks(args) => install_links::run(args),
            Self::Link(args) => link::run(args),
            Self::Needs(args) => needs::run(args),
            Self::Opt(args) => optimize::run(args),
            Self::Precision(args) => precision::run(args),
            Self::Reduce(args) => reduce::run(args),
            Self::Rules(command) => rules::run(command),
            Self::Val(args) => validate::run(args),
            Self::Run(args) => run::run(args),
            Self::Xref(args) => xref::run(args),
        }
    }
}

/// The exit status of a usage error. Scripts written for SPIRV-Tools expect 1, where clap would give 2.
pub fn usage_status() -> u8 {
    if std::env::args_os().nth(1).is_some_and(|command| command == "equiv") { equiv::CANNOT_CHECK } else { 1 }
}

/// Parses the program's arguments.
pub fn parse<Cli: clap::Parser>() -> Result<Cli, clap::Error> {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    if let Some(alias) = alias::current() {
        args.splice(..1, ["spirel".into(), alias.command.into()]);
    }
    if args.get(1).is_some_and(|command| command == "opt") {
        steps::expand(&mut args)?;
    }
    let attempt = |wanted: &dyn Fn(&Flag) -> bool| {
        let command = Cli::command().mut_subcommand("opt", |opt| steps::declare(opt, wanted));
        Cli::from_arg_matches_mut(&mut command.try_get_matches_from(&args)?)
    };
    // Declaring a flag takes time, and only help and the advice in an error need those that were not given.
    attempt(&|flag| steps::is_among(flag, &args)).or_else(|_| attempt(&|_| true))
}
