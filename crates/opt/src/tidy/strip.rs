//! Removes instructions that have no meaning for execution.
//!
//! Debug information keeps types and constants alive, and compilers often write it wrongly. So what a pass will remove
//! of it is [removed](Stripped) before the first pass, and is not validated.

use rustc_hash::FxHashSet;
use spirel_core::binary::{Binary, Header, Inst, Operand, decode_string, encode_string, first_word};
use spirel_core::grammar::{Category, Class, Decoration, Extension, Import, Op};
use spirel_core::{Diagnostic, Location, Result};

use crate::options::Options;
use crate::pass_context::PassContext;
use crate::passes::Strip;

/// A module without the debug information that the passes of a run will remove.
pub struct Stripped {
    /// The module.
    pub words: Vec<u32>,
    /// The offset of each instruction, and its offset in the original.
    origins: Vec<(usize, usize)>,
}

impl Stripped {
    /// Strips `binary`, or returns `None` if the passes remove nothing from it.
    pub fn of(binary: &Binary<'_>, options: &Options) -> Option<Stripped> {
        Stripped::keeping(binary, options, |_| false)
    }

    /// Like [`of`](Self::of), but keeps the names, which messages and `--struct-packing` need until the pass removes
    /// them.
    pub(crate) fn with_names(binary: &Binary<'_>, options: &Options) -> Option<Stripped> {
        Stripped::keeping(binary, options, |inst| {
            matches!(inst.op(), Op::Name | Op::MemberName)
                && inst.operands().first().is_some_and(|&target| binary.definition_index(target).is_some())
        })
    }

    fn keeping(binary: &Binary<'_>, options: &Options, stays: impl Fn(Inst<'_>) -> bool) -> Option<Stripped> {
        let strip = options.passes.iter().filter_map(|pass| pass.info().strips).max()?;
        let kept = without(binary, |inst| match strip {
            Strip::NonSemantic => is_debug_info(binary, inst) && is_non_semantic(binary, inst),
            Strip::Debug => is_debug(binary, inst) && !stays(inst),
        });
        let offsets = kept
            .iter()
            .scan(Header::LEN, |next, inst| Some(std::mem::replace(next, *next + inst.words.len())));
        let origins = offsets.zip(kept.iter().map(|inst| inst.offset as usize)).collect();
        let words = join(binary, kept);
        (words.len() < binary.words().len()).then_some(Stripped { words, origins })
    }

    /// Translates the location of an error from the stripped words to the original.
    pub fn in_original(&self, error: Diagnostic) -> Diagnostic {
        let Location::Word(word) = *error.location() else { return error };
        let found = self.origins.binary_search_by_key(&word, |origin| origin.0);
        error.at(found.map_or(Location::Module, |at| Location::Word(self.origins[at].1)))
    }
}

fn is_extended(inst: Inst<'_>) -> bool {
    matches!(inst.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
}

/// The set that `inst` imports, or that it belongs to.
fn import_of(binary: &Binary<'_>, inst: Inst<'_>) -> Option<Import> {
    match inst.op() {
        Op::ExtInstImport => binary.import(inst.result()?),
        _ if is_extended(inst) => binary.import(*inst.operands().first()?),
        _ => None,
    }
}

fn is_non_semantic(binary: &Binary<'_>, inst: Inst<'_>) -> bool {
    import_of(binary, inst).is_some_and(|import| import.non_semantic)
}

fn is_debug_info(binary: &Binary<'_>, inst: Inst<'_>) -> bool {
    import_of(binary, inst).and_then(|import| import.set).is_some_and(|set| set.is_debug_info())
}

/// Whether `inst` is debug information. `OpString` does not count, as it may have other uses.
fn is_debug(binary: &Binary<'_>, inst: Inst<'_>) -> bool {
    is_debug_info(binary, inst) || inst.op().class() == Some(Class::Debug) && inst.op() != Op::String
}

fn declares(inst: Inst<'_>, extension: Extension) -> bool {
    inst.op() == Op::Extension && decode_string(inst.operands()) == extension.name()
}

fn join<'a>(binary: &Binary<'_>, insts: impl IntoIterator<Item = Inst<'a>>) -> Vec<u32> {
    let mut words = binary.header().words().to_vec();
    insts.into_iter().for_each(|inst| words.extend_from_slice(inst.words));
    words
}

/// The instructions that are not `unwanted`, and are not about one that is.
fn without<'a>(binary: &Binary<'a>, unwanted: impl Fn(Inst<'a>) -> bool) -> Vec<Inst<'a>> {
    let (mut gone, mut kept) = (FxHashSet::default(), Vec::new());
    for inst in binary.insts() {
        let uses_gone = is_extended(inst)
            && is_non_semantic(binary, inst)
            && inst.operands().iter().skip(2).any(|id| gone.contains(id));
        if unwanted(inst) || uses_gone { gone.extend(inst.result()) } else { kept.push(inst) }
    }
    kept.retain(|inst| {
        let is_annotation = inst.op() == Op::Name || inst.op().class() == Some(Class::Annotation);
        !(is_annotation && inst.operands().first().is_some_and(|target| gone.contains(target)))
    });
    if !kept.iter().any(|inst| inst.op() == Op::ExtInstWithForwardRefsKHR) {
        kept.retain(|&inst| !declares(inst, Extension::SPV_KHR_relaxed_extended_instruction));
    }
    if !kept.iter().any(|&inst| inst.op() == Op::ExtInstImport && is_non_semantic(binary, inst)) {
        kept.retain(|&inst| !declares(inst, Extension::SPV_KHR_non_semantic_info));
    }
    kept
}

/// Removes debug instructions. A string stays if something else uses it, as `DebugPrintf` does.
pub(crate) fn debug(binary: &Binary<'_>, _: &mut PassContext<'_>) -> Result<Vec<u32>> {
    let mut kept = without(binary, |inst| is_debug(binary, inst));
    let mut used = FxHashSet::default();
    for &inst in &kept {
        let record_use = |operand: Operand<'_>| {
            if operand.kind.category() == Category::Id {
                used.insert(operand.words[0]);
            }
        };
        if binary.walk(inst, record_use).is_err() {
            used.extend(inst.operands());
        }
    }
    kept.retain(|inst| inst.op() != Op::String || inst.result().is_some_and(|id| used.contains(&id)));
    Ok(join(binary, kept))
}

pub(crate) fn non_semantic(binary: &Binary<'_>, _: &mut PassContext<'_>) -> Result<Vec<u32>> {
    const DECORATIONS: [Decoration; 3] =
        [Decoration::UserSemantic, Decoration::UserTypeGOOGLE, Decoration::CounterBuffer];
    const EXTENSIONS: [Extension; 2] =
        [Extension::SPV_GOOGLE_hlsl_functionality1, Extension::SPV_GOOGLE_user_type];
    let mut kept = without(binary, |inst| match (inst.op(), inst.operands()) {
        (Op::DecorateId | Op::DecorateString, &[_, decoration, ..])
        | (Op::MemberDecorateString, &[_, _, decoration, ..]) => {
            DECORATIONS.contains(&Decoration(decoration))
        }
        _ => is_non_semantic(binary, inst) || EXTENSIONS.iter().any(|&extension| declares(inst, extension)),
    });
    if !kept.iter().any(|inst| matches!(inst.op(), Op::DecorateString | Op::MemberDecorateString)) {
        kept.retain(|&inst| !declares(inst, Extension::SPV_GOOGLE_decorate_string));
    }
    Ok(join(binary, kept))
}

/// Gives each non-semantic instruction the opcode that says whether it names something later.
pub(crate) fn fix_extended_opcodes(binary: &Binary<'_>, _: &mut PassContext<'_>) -> Result<Vec<u32>> {
    let extension = Extension::SPV_KHR_relaxed_extended_instruction;
    let opcode = |inst: Inst<'_>| {
        if !is_extended(inst) || !is_non_semantic(binary, inst) {
            return inst.op();
        }
        let looks_ahead =
            inst.operands().iter().skip(2).any(|&id| binary.definition_index(id) >= Some(inst.index));
        if looks_ahead { Op::ExtInstWithForwardRefsKHR } else { Op::ExtInst }
    };
    let is_needed = binary.insts().any(|inst| opcode(inst) == Op::ExtInstWithForwardRefsKHR);
    let mut is_missing = is_needed && !binary.insts().any(|inst| declares(inst, extension));
    let mut words = binary.header().words().to_vec();
    for inst in binary.insts().filter(|&inst| is_needed || !declares(inst, extension)) {
        if inst.op() != Op::Capability && std::mem::take(&mut is_missing) {
            let name: Vec<u32> = encode_string(extension.name().as_bytes()).collect();
            words.push(first_word(Op::Extension, 1 + name.len()));
            words.extend(name);
        }
        words.push(first_word(opcode(inst), inst.words.len()));
        words.extend_from_slice(&inst.words[1..]);
    }
    Ok(words)
}
