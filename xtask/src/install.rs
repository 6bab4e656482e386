//! Installs what the archive of a release holds, below a prefix.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::libraries;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that gets `bin`, `include`, `lib` and `share`
    #[arg(long, value_name = "DIR")]
    prefix: PathBuf,
    /// Replace programs of SPIRV-Tools that are there by links to Spirel
    #[arg(long)]
    force: bool,
    /// The `spirel` to install [default: build it with the profile dist]
    #[arg(long, value_name = "PATH")]
    tool: Option<PathBuf>,
    #[command(flatten)]
    libraries: libraries::Args,
}

pub fn run(args: Args) -> Result<()> {
    let (bin, program) = (args.prefix.join("bin"), format!("spirel{EXE_SUFFIX}"));
    for alias in spirel_cli::aliases().filter(|_| !args.force) {
        let path = bin.join(format!("{alias}{EXE_SUFFIX}"));
        let is_ours = fs::read_link(&path)
            .is_ok_and(|target| target.file_name() == Path::new(&program).file_name())
            || cfg!(windows)
                && fs::read(&path).is_ok_and(|it| fs::read(bin.join(&program)).is_ok_and(|old| old == it));
        let is_free = is_ours || fs::symlink_metadata(&path).is_err();
        ensure!(is_free, "{} is there already; --force replaces it by a link to Spirel", path.display());
    }
    let tool = args.tool.map_or_else(crate::bench::build, Ok)?;
    let bytes = crate::dist::pack(&tool, &args.libraries, PathBuf::new(), Vec::new())?;
    let mut archive = tar::Archive::new(&bytes[..]);
    archive.set_preserve_mtime(false);
    archive.unpack(&args.prefix).with_context(|| format!("cannot install in {}", args.prefix.display()))?;
    // Unpacking writes small pieces, which Linux then caches as small pages. Written at once, the program maps faster,
    // which saves a fifth of the time on a small module.
    let program = bin.join(program);
    fs::write(&program, fs::read(&program)?)?;
    if cfg!(windows) {
        libraries::execute(Command::new(&program).args(["install-links", "--force"]).arg(bin))?;
    }
    println!("{}", program.display());
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn it_installs_twice_and_replaces_no_other_program_unasked() {
        let folder = tempfile::tempdir().unwrap();
        let (tool, prefix) = (folder.path().join("built"), folder.path().join("prefix"));
        let install = |force| {
            let libraries = libraries::Args { built_libraries: None, no_libraries: true };
            run(Args { prefix: prefix.clone(), force, tool: Some(tool.clone()), libraries })
        };
        let read = |name: &str| fs::read_to_string(prefix.join(name)).unwrap();
        fs::create_dir_all(prefix.join("bin")).unwrap();
        fs::write(prefix.join("bin/spirv-opt"), "theirs").unwrap();
        fs::write(&tool, "first").unwrap();
        assert!(install(false).unwrap_err().to_string().contains("spirv-opt is there already"));
        assert_eq!(read("bin/spirv-opt"), "theirs");

        install(true).unwrap();
        fs::write(&tool, "second").unwrap();
        install(false).unwrap();
        assert_eq!([read("bin/spirel"), read("bin/spirv-opt")], ["second"; 2]);
        assert!(read("share/man/man1/spirel-opt.1").contains("spirel"));
    }
}
