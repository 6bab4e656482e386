//! The modules of a folder, and the size of a module.

use std::collections::HashMap;
use std::fs;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use spirel_core::TargetEnv;
use spirel_core::binary::{Binary, Inst, words_from_bytes};
use spirel_core::effects::Effect;
use spirel_core::grammar::Op;

/// Which modules to take.
#[derive(clap::Args)]
pub struct Selection {
    /// Searched at any depth for `*.spv`. The `env` and `val_flags` columns of its `manifest.tsv`, if it
    /// has one, apply to the module that the `path` column names.
    folder: PathBuf,
    /// The environment of modules that no manifest lists [default: each one's version of SPIR-V]
    #[arg(long, value_name = "ENV")]
    target_env: Option<TargetEnv>,
    /// Leave out smaller modules.
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    min_size: u64,
    /// Take only this many modules, the same ones on every run.
    #[arg(long, value_name = "COUNT")]
    sample: Option<usize>,
}

pub struct Module {
    /// The module's path within the folder.
    pub name: String,
    pub path: PathBuf,
    pub bytes: u64,
    /// The environment that the module is optimised and validated for.
    pub env: String,
    /// The environment that names its version of SPIR-V.
    pub version_env: String,
    pub val_flags: Vec<String>,
    /// The optimiser's flags, if the manifest has them.
    pub passes: Option<String>,
}

impl Module {
    /// The validator's flags under which the module is valid.
    pub fn validator_flags(&self) -> impl Iterator<Item = &str> {
        ["--target-env", &self.env].into_iter().chain(self.val_flags.iter().map(String::as_str))
    }
}

/// For each path, the cells of its row by column name. A cell that holds `-` is left out.
type Manifest<'a> = HashMap<&'a Path, HashMap<&'a str, &'a str>>;

fn parse_manifest(text: &str) -> Manifest<'_> {
    let mut lines = text.lines();
    let header = lines.next().unwrap_or_default();
    let rows = lines.filter_map(|line| {
        let cells = header.split('\t').zip(line.split('\t')).filter(|(_, cell)| !matches!(*cell, "" | "-"));
        let row: HashMap<&str, &str> = cells.collect();
        Some((Path::new(*row.get("path")?), row))
    });
    rows.collect()
}

/// The modules that `args` selects, in order of name.
pub fn find(args: &Selection) -> Result<Vec<Module>> {
    let folder = &args.folder;
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let text = match folder.join("manifest.tsv") {
        path if path.exists() => fs::read_to_string(&path).with_context(|| path.display().to_string())?,
        _ => String::new(),
    };
    let manifest = parse_manifest(&text);
    let mut modules = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true) {
        let path = entry?.into_path();
        if path.extension().is_none_or(|extension| extension != "spv") || !path.is_file() {
            continue;
        }
        let contents = fs::read(&path).with_context(|| path.display().to_string())?;
        let (bytes, name) = (contents.len() as u64, path.strip_prefix(folder)?);
        if bytes < args.min_size {
            continue;
        }
        let version_env = match parse(&contents, |binary| binary.header().version) {
            Ok(version) => format!("spv{version}"),
            Err(error) => {
                eprintln!("{}: left out: {error}", name.display());
                continue;
            }
        };
        let cell = |column| manifest.get(name).and_then(|row| row.get(column).copied());
        let env = cell("env").or(args.target_env.map(|env| env.name)).unwrap_or(&version_env).to_owned();
        let val_flags = cell("val_flags").unwrap_or_default().split_whitespace().map(str::to_owned).collect();
        let (name, passes) = (name.display().to_string(), cell("passes").map(str::to_owned));
        modules.push(Module { name, path, bytes, env, version_env, val_flags, passes });
    }
    if let Some(count) = args.sample {
        modules.sort_by_cached_key(|module| rustc_hash::FxBuildHasher.hash_one(&module.name));
        modules.truncate(count);
    }
    modules.sort_by(|a, b| a.name.cmp(&b.name));
    ensure!(!modules.is_empty(), "no module (*.spv) in {} is selected", folder.display());
    Ok(modules)
}

fn parse<T>(bytes: &[u8], read: impl FnOnce(&Binary<'_>) -> T) -> spirel_core::Result<T> {
    Ok(read(&Binary::parse_with_max_id_bound(&words_from_bytes(bytes)?, u32::MAX)?))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub bytes: u64,
    /// The instructions in functions, without debug information. They are counted only in a binary.
    pub instructions: Option<usize>,
}

impl Size {
    pub fn of(file: &[u8]) -> Size {
        Size { bytes: file.len() as u64, instructions: parse(file, count_instructions).ok() }
    }
}

fn count_instructions(binary: &Binary<'_>) -> usize {
    let is_debug = |inst: Inst<'_>| match (inst.op(), inst.operands()) {
        (Op::Line | Op::NoLine, _) => true,
        (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, number, ..]) => {
            binary.import(set).is_some_and(|import| Effect::of_extended(import, number) == Effect::Debug)
        }
        _ => false,
    };
    let mut inside = false;
    let counted = binary.insts().filter(|&inst| {
        inside = inst.op() == Op::Function || inside && inst.op() != Op::FunctionEnd;
        inside && !is_debug(inst)
    });
    counted.count()
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use spirel_core::binary::{MAGIC, encode_string, first_word};

    use super::*;

    fn module(insts: &[(Op, &[u32])]) -> Vec<u8> {
        let mut words = vec![MAGIC, 0x0001_0300, 0, 99, 0];
        for &(op, operands) in insts {
            words.push(first_word(op, 1 + operands.len()));
            words.extend(operands);
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn size_leaves_out_declarations_and_debug_information() {
        let import =
            |id, name: &str| [id].into_iter().chain(encode_string(name.as_bytes())).collect::<Vec<_>>();
        let file = module(&[
            (Op::ExtInstImport, &import(1, "NonSemantic.Shader.DebugInfo.100")),
            (Op::ExtInstImport, &import(2, "NonSemantic.DebugPrintf")),
            (Op::Function, &[3, 4, 0, 5]),
            (Op::Label, &[6]),
            (Op::NoLine, &[]),
            (Op::ExtInst, &[3, 7, 1, 24]),
            (Op::ExtInst, &[3, 8, 2, 1, 9]),
            (Op::Return, &[]),
            (Op::FunctionEnd, &[]),
        ]);
        assert_eq!(Size::of(&file).instructions, Some(4));
        assert_eq!(Size::of(b"; text"), Size { bytes: 6, instructions: None });
    }

    #[test]
    fn the_manifest_comes_before_the_flag_and_the_flag_before_the_version() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, contents: &[u8]| fs::write(folder.path().join(name), contents).unwrap();
        fs::create_dir(folder.path().join("deep")).unwrap();
        write("deep/listed.spv", &module(&[(Op::Nop, &[])]));
        write("other.spv", &module(&[]));
        write("broken.spv", b"void main() {}");
        write(
            "manifest.tsv",
            b"env\tpath\tval_flags\nvulkan1.2\tdeep/listed.spv\t--a --b\n-\tother.spv\t-\n",
        );
        let found = |flags: &[&str]| {
            let line = [&["xtask", "bench", folder.path().to_str().unwrap()], flags].concat();
            let crate::Task::Bench(args) = crate::Task::parse_from(line) else { unreachable!() };
            find(&args.selection)
                .unwrap()
                .into_iter()
                .map(|m| m.env + &m.val_flags.concat())
                .collect::<Vec<_>>()
        };
        assert_eq!(found(&[]), ["vulkan1.2--a--b", "spv1.3"]);
        assert_eq!(found(&["--target-env=vulkan1.1"]), ["vulkan1.2--a--b", "vulkan1.1"]);
        assert_eq!(found(&["--min-size=21"]), ["vulkan1.2--a--b"]);
        assert_eq!(found(&["--sample=1"]).len(), 1);
    }
}
