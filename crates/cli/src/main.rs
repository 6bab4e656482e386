//! The `spirel` command.

fn main() -> std::process::ExitCode {
    spirel_cli::main()
}
