//! Reads what a module says of its own origin: the source files in it, its entry points and the compiler's arguments.
//!
//! Core SPIR-V and `NonSemantic.Shader.DebugInfo` each have instructions for those, and a module may use both.

use rustc_hash::FxHashMap;
use spirel_core::binary::{Binary, Inst, string_bytes};
use spirel_core::grammar::{ExtSet, Op, ShaderDebugInfo};
use spirel_core::view::EntryPoint;
use spirel_core::{Diagnostic, Result};

/// How many times the size of the module its strings may come to. One string can be named any number of times.
const MAX_GROWTH: usize = 16;

/// What a module says of its origin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The source files, in the order of the module.
    pub files: Vec<SourceFile>,
    /// The names of the entry points.
    pub entry_points: Vec<String>,
    /// The compiler's command lines, or else the steps that `OpModuleProcessed` records.
    pub commands: Vec<String>,
}

/// A source file that a module names.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its path as the compiler saw it, which may lead anywhere. A file with none is `unnamed-N.hlsl`.
    pub name: String,
    /// Its contents, which are empty if the module only names it.
    pub text: Vec<u8>,
}

/// Reads the origin of a module.
pub fn origin(binary: &Binary<'_>) -> Result<Origin> {
    crate::check_decodable(binary)?;
    let mut strings = Strings { binary, budget: MAX_GROWTH * size_of_val(binary.words()) };
    let (mut origin, mut processes) = (Origin::default(), Vec::new());
    for inst in binary.insts() {
        let mut append = |more: Vec<u8>| origin.files.last_mut().map_or((), |file| file.text.extend(more));
        match (inst.op(), debug_instruction(binary, inst), inst.operands()) {
            (Op::Source, _, [_, _, rest @ ..]) => {
                let text = string_bytes(rest.get(1..).unwrap_or_default()).collect();
                origin.files.push(SourceFile { name: lossy(strings.get(rest.first())?), text });
            }
            (_, Some(ShaderDebugInfo::DebugSource), [_, _, name, text @ ..]) => {
                let (name, text) = (lossy(strings.get(Some(name))?), strings.get(text.first())?);
                origin.files.push(SourceFile { name, text });
            }
            (Op::SourceContinued, _, words) => append(string_bytes(words).collect()),
            (_, Some(ShaderDebugInfo::DebugSourceContinued), [_, _, text]) => {
                append(strings.get(Some(text))?)
            }
            (Op::EntryPoint, ..) => origin.entry_points.extend(EntryPoint::read(inst).map(|it| it.name())),
            (Op::ModuleProcessed, _, words) => processes.push(lossy(string_bytes(words).collect())),
            (_, Some(ShaderDebugInfo::DebugEntryPoint), [_, _, _, _, _, arguments, ..]) => {
                origin.commands.push(lossy(strings.get(Some(arguments))?));
            }
            _ => {}
        }
    }
    origin.commands.dedup();
    let commands = if origin.commands.is_empty() { processes } else { origin.commands };
    Ok(Origin { files: merge(origin.files), commands, ..origin })
}

fn debug_instruction(binary: &Binary<'_>, inst: Inst<'_>) -> Option<ShaderDebugInfo> {
    let (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, &[set, number, ..]) = (inst.op(), inst.operands())
    else {
        return None;
    };
    (binary.import(set)?.set == Some(ExtSet::ShaderDebugInfo)).then_some(ShaderDebugInfo(number))
}

/// Names the files that have no name, and makes one of the mentions of a file that agree on its text or lack it.
fn merge(mentions: Vec<SourceFile>) -> Vec<SourceFile> {
    let (mut files, mut positions) = (Vec::<SourceFile>::new(), FxHashMap::default());
    for mut file in mentions {
        if file.name.is_empty() {
            file.name = format!("unnamed-{}.hlsl", files.len());
        }
        let at = *positions.entry(file.name.clone()).or_insert(files.len());
        match files.get_mut(at) {
            Some(first) if first.text.is_empty() => *first = file,
            Some(first) if file.text.is_empty() || *first == file => {}
            _ => files.push(file),
        }
    }
    files
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into()
}

struct Strings<'a, 'b> {
    binary: &'b Binary<'a>,
    budget: usize,
}

impl Strings<'_, '_> {
    /// The bytes of an `OpString`. Any other id has none.
    fn get(&mut self, id: Option<&u32>) -> Result<Vec<u8>> {
        let string = id.and_then(|&id| self.binary.definition(id)).filter(|inst| inst.op() == Op::String);
        let bytes: Vec<u8> = string_bytes(string.map(Inst::operands).unwrap_or_default()).collect();
        let message = || format!("the module's sources come to more than {MAX_GROWTH} times its size");
        self.budget =
            self.budget.checked_sub(bytes.len()).ok_or_else(|| Diagnostic::new("too-large", message()))?;
        Ok(bytes)
    }
}
