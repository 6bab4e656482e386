//! Reads the grammar files, and gives each operand kind a name that is unique across them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

/// The grammars do not say how a module imports them. Each row is a file, a name for the set in Rust,
/// and its import name, in which a final `.` stands for any version. A file with no row is an error.
const SETS: &[(&str, &str, &str)] = &[
    ("glsl.std.450", "Glsl", "GLSL.std.450"),
    ("opencl.std.100", "OpenCl", "OpenCL.std"),
    ("debuginfo", "DebugInfo", "DebugInfo"),
    ("opencl.debuginfo.100", "OpenClDebugInfo", "OpenCL.DebugInfo.100"),
    ("nonsemantic.shader.debuginfo", "ShaderDebugInfo", "NonSemantic.Shader.DebugInfo."),
    ("nonsemantic.graph.debuginfo", "GraphDebugInfo", "NonSemantic.Graph.DebugInfo."),
    ("nonsemantic.clspvreflection", "ClspvReflection", "NonSemantic.ClspvReflection."),
    ("nonsemantic.vkspreflection", "VkspReflection", "NonSemantic.VkspReflection."),
    ("nonsemantic.debugbreak", "DebugBreak", "NonSemantic.DebugBreak"),
    ("nonsemantic.debugprintf", "DebugPrintf", "NonSemantic.DebugPrintf"),
    ("spv-amd-gcn-shader", "AmdGcnShader", "SPV_AMD_gcn_shader"),
    ("spv-amd-shader-ballot", "AmdShaderBallot", "SPV_AMD_shader_ballot"),
    (
        "spv-amd-shader-explicit-vertex-parameter",
        "AmdExplicitVertex",
        "SPV_AMD_shader_explicit_vertex_parameter",
    ),
    ("spv-amd-shader-trinary-minmax", "AmdTrinaryMinMax", "SPV_AMD_shader_trinary_minmax"),
    ("arm.motion-engine.100", "ArmMotionEngine", "Arm.MotionEngine.100"),
    ("arm.experimental-ml-operations", "ArmExperimentalMl", "Arm.ExperimentalMLOperations."),
    ("tosa.001000.1", "Tosa", "TOSA.001000.1"),
];

/// Files that describe an older version of a set above, which the newer file includes.
const SUPERSEDED: &[&str] = &["nonsemantic.shader.debuginfo.100"];

/// Extensions that add no token, so that no grammar names them.
const UNLISTED_EXTENSIONS: [&str; 3] =
    ["SPV_AMD_gpu_shader_half_float", "SPV_AMD_gpu_shader_int16", "SPV_KHR_non_semantic_info"];

pub struct Grammar {
    pub core: File,
    pub sets: Vec<Set>,
}

pub struct Set {
    pub name: &'static str,
    pub import: &'static str,
    pub file: File,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct File {
    pub copyright: Vec<String>,
    pub major_version: u32,
    pub minor_version: u32,
    pub revision: u32,
    pub instructions: Vec<Entry>,
    pub operand_kinds: Vec<Kind>,
}

#[derive(Deserialize)]
pub struct Kind {
    #[serde(rename = "kind")]
    pub name: String,
    pub category: String,
    #[serde(default)]
    pub enumerants: Vec<Entry>,
    #[serde(default)]
    pub bases: Vec<String>,
}

/// An instruction or an enumerant.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Entry {
    #[serde(alias = "opname", alias = "enumerant")]
    pub name: String,
    #[serde(alias = "opcode", deserialize_with = "number")]
    pub value: u32,
    pub class: String,
    pub aliases: Vec<String>,
    #[serde(alias = "parameters")]
    pub operands: Vec<Operand>,
    pub capabilities: Vec<String>,
    pub capability: Option<String>,
    pub extensions: Vec<String>,
    pub version: Option<String>,
    #[serde(rename = "lastVersion")]
    pub last_version: Option<String>,
}

#[derive(Deserialize)]
pub struct Operand {
    pub kind: String,
    pub quantifier: Option<String>,
}

fn number<'de, D: serde::Deserializer<'de>>(source: D) -> Result<u32, D::Error> {
    let text = serde_json::Value::deserialize(source)?.to_string();
    let digits = text.trim_matches('"');
    digits
        .strip_prefix("0x")
        .map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16))
        .map_err(serde::de::Error::custom)
}

impl File {
    fn read(path: &Path) -> Result<File> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut file: File = serde_json::from_str(&text).with_context(|| path.display().to_string())?;
        file.instructions.sort_by_key(|entry| entry.value);
        for kind in &mut file.operand_kinds {
            kind.enumerants.sort_by_key(|entry| entry.value);
        }
        Ok(file)
    }

    /// Several sets define a `DebugInfoFlags`, each with its own values.
    fn prefix_kinds(&mut self, prefix: &str) {
        let own: Vec<String> = self.operand_kinds.iter().map(|kind| kind.name.clone()).collect();
        let rename = |name: &mut String| {
            if own.contains(name) {
                *name =
                    format!("{prefix}{}", name.trim_start_matches("DebugInfo").trim_start_matches("Debug"));
            }
        };
        self.operand_kinds.iter_mut().for_each(|kind| rename(&mut kind.name));
        let enumerants = self.operand_kinds.iter_mut().flat_map(|kind| &mut kind.enumerants);
        for entry in self.instructions.iter_mut().chain(enumerants) {
            entry.operands.iter_mut().for_each(|operand| rename(&mut operand.kind));
        }
    }
}

impl Grammar {
    pub fn read(folder: &Path) -> Result<Grammar> {
        for item in fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))? {
            let name = item?.file_name().to_string_lossy().into_owned();
            if let Some(stem) =
                name.strip_prefix("extinst.").and_then(|rest| rest.strip_suffix(".grammar.json"))
            {
                let listed = SUPERSEDED.contains(&stem) || SETS.iter().any(|set| set.0 == stem);
                anyhow::ensure!(listed, "{name} is new: give its import name in `SETS` of {}", file!());
            }
        }
        let mut core = File::read(&folder.join("spirv.core.grammar.json"))?;
        for entry in &mut core.instructions {
            for name in entry.aliases.iter_mut().chain([&mut entry.name]) {
                name.drain(.."Op".len());
            }
        }
        let mut sets = Vec::new();
        for &(stem, name, import) in SETS {
            let mut file = File::read(&folder.join(format!("extinst.{stem}.grammar.json")))?;
            file.prefix_kinds(name);
            sets.push(Set { name, import, file });
        }
        Ok(Grammar { core, sets })
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> {
        self.core.operand_kinds.iter().chain(self.sets.iter().flat_map(|set| &set.file.operand_kinds))
    }

    /// Every namespace of entries, in the order of the generated tables: opcodes, kinds, sets.
    pub fn tables(&self) -> impl Iterator<Item = (&str, &[Entry])> {
        std::iter::once(("Op", &self.core.instructions[..]))
            .chain(self.kinds().map(|kind| (&kind.name[..], &kind.enumerants[..])))
            .chain(self.sets.iter().map(|set| (set.name, &set.file.instructions[..])))
    }

    /// Every extension that is known, sorted.
    pub fn extensions(&self) -> BTreeSet<&str> {
        let entries = self.tables().flat_map(|(_, entries)| entries);
        entries.flat_map(|entry| &entry.extensions).map(String::as_str).chain(UNLISTED_EXTENSIONS).collect()
    }
}

impl Entry {
    /// The grammar's class as a Rust name: `Type-Declaration` is `TypeDeclaration`.
    pub fn class_name(&self) -> String {
        let words = self.class.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
    }
}
