//! The command is a shell over the crate `spirel`.

use spirel::CommandLine;

#[test]
fn it_depends_on_no_other_crate_of_ours() {
    let manifest = include_str!("../../Cargo.toml");
    let (used, _) = manifest.split_once("[dev-dependencies]").unwrap();
    let (_, dependencies) = used.split_once("[dependencies]").unwrap();
    let names = dependencies.lines().filter_map(|line| line.split([' ', '.']).next());
    assert_eq!(names.filter(|name| name.starts_with("spirel")).collect::<Vec<_>>(), ["spirel"]);
    assert_eq!(manifest.matches("dependencies]").count(), 2, "another table may hold one too");
}

#[test]
fn the_library_reads_every_flag_of_opt_that_is_about_one_module() {
    const OF_FILES_AND_TERMINALS: [&str; 4] = ["--out-dir", "--jobs", "--stats", "--variant"];
    let command = spirel_cli::command();
    let flags = command.find_subcommand("opt").unwrap().get_arguments().filter_map(|arg| arg.get_long());
    for flag in flags.map(|long| format!("--{long}")) {
        let error = CommandLine::parse([&flag], &()).err();
        let is_unknown = error.is_some_and(|error| error.diagnostics()[0].code() == "unknown-pass");
        assert_eq!(is_unknown, OF_FILES_AND_TERMINALS.contains(&&flag[..]), "{flag}");
    }
}
