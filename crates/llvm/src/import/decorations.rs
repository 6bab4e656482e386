//! `!spirv.Decorations` and `!spirv.ParameterDecorations`, in which a front end states decorations outright.
//!
//! Each is `!{i32 DECORATION, OPERAND, …}`. Most are hints for one vendor's devices, and are dropped where they cannot
//! be kept. Those in [`BINDING`] are refused instead.

use spirel_core::Result;
use spirel_core::grammar::{Category, Decoration, Kind, Op};
use spirel_ir::{Id, Operands};
use spirel_needs::Feature;

use super::Importer;
use crate::builder::string;
use crate::model::{DECORATIONS, Function, Metadata, MetadataId, Opcode, Value, invalid, unsupported};

/// The decorations that change what a program does.
#[rustfmt::skip]
const BINDING: &[Decoration] = &[
    Decoration::FPRoundingMode, Decoration::SaturatedConversion, Decoration::Volatile, Decoration::Coherent,
    Decoration::BuiltIn, Decoration::SpecId, Decoration::LinkageAttributes, Decoration::AlignmentId,
    Decoration::FunctionRoundingModeINTEL, Decoration::FunctionDenormModeINTEL,
    Decoration::FunctionFloatingPointModeINTEL, Decoration::FPMaxErrorDecorationINTEL,
    Decoration::GlobalVariableOffsetINTEL, Decoration::SideEffectsINTEL,
];

impl Importer<'_, '_> {
    pub(super) fn decorate_symbol(&mut self, symbol: Value, id: Id) -> Result<()> {
        self.decorate_all(id, self.source.attached(symbol, DECORATIONS))
    }

    pub(super) fn decorate_parameter_as_stated(
        &mut self,
        function: &Function,
        position: usize,
        id: Id,
    ) -> Result<()> {
        let lists = self.source.attached(function.value, "spirv.ParameterDecorations");
        self.decorate_all(id, self.source.tuple(lists.get(position).copied().unwrap_or_default()))
    }

    /// Applies the stated decorations, if the LLVM instruction has become a single SPIR-V instruction.
    pub(super) fn decorate_instruction(&mut self, value: Value, id: Id) -> Result<()> {
        let stated = self.source.attached(value, DECORATIONS);
        if stated.is_empty() {
            return Ok(());
        }
        match self.source[value].opcode() {
            Some(Opcode::Alloca(_)) => self.decorate_all(id, stated),
            // A value that a `freeze` depends on must get no decoration that could make it poison.
            Some(Opcode::Binary(_)) if !self.frozen.contains(&value) && self.is_native(self.b.ty(id)) => {
                self.decorate_all(id, stated)
            }
            Some(Opcode::Cast(
                Op::FConvert | Op::ConvertFToS | Op::ConvertFToU | Op::ConvertSToF | Op::ConvertUToF,
            )) => {
                // A step would rewrite any other conversion, and lose its rounding and saturation.
                let types = [self.b.ty(id), self.b.ty(self.b.arg(id, 0))];
                if !types.iter().all(|&ty| self.is_native(ty)) {
                    return Err(unsupported("a decorated conversion of this type"));
                }
                self.decorate_all(id, stated)
            }
            _ => self.decorate_all(Id::NONE, stated),
        }
    }

    fn is_native(&self, ty: Id) -> bool {
        self.b.has_native_width(ty) && self.b.has_native_length(ty)
    }

    /// `id` is [`Id::NONE`] where nothing can bear a decoration.
    fn decorate_all(&mut self, id: Id, stated: &[MetadataId]) -> Result<()> {
        for &md in stated {
            let (decoration, operands) = self.stated_decoration(md).ok_or_else(|| {
                invalid("a decoration is not a tuple of its number and then numbers or strings")
            })?;
            if decoration == Decoration::NoContraction {
                // Only shaders have it.
                self.forbids_contraction = true;
            } else if id.is_some() && self.can_state(decoration) {
                if !self.has_already(id, decoration, &operands) {
                    self.b.decorate(id, decoration, operands);
                }
            } else if BINDING.contains(&decoration) {
                let error = unsupported(format!("the decoration {decoration} here"));
                return Err(if id.is_some() {
                    error.with_help("it may need `--allow-extension`")
                } else {
                    error
                });
            }
        }
        Ok(())
    }

    fn stated_decoration(&self, md: MetadataId) -> Option<(Decoration, Operands)> {
        let (&number, rest) = self.source.tuple(md).split_first()?;
        let mut operands = Operands::new();
        for &operand in rest {
            match &self.source[operand] {
                Metadata::String(text) => operands.extend(string(text)),
                _ => operands.push(self.source.metadata_number(operand)?.into()),
            }
        }
        Some((Decoration(self.source.metadata_number(number)?), operands))
    }

    /// Whether the target can express a decoration, and it takes no id, which metadata cannot name.
    fn can_state(&self, decoration: Decoration) -> bool {
        let Some(entry) = decoration.entry() else { return false };
        entry.operands().iter().all(|operand| operand.kind.category() != Category::Id)
            && self.b.target.features.can_express(Feature::Enumerant(Kind::Decoration, decoration.0))
    }

    /// Whether `id` already has the decoration, as LLVM's own attributes take precedence. Only `FuncParamAttr` and
    /// `UserSemantic` can be repeated.
    fn has_already(&self, id: Id, decoration: Decoration, operands: &Operands) -> bool {
        let can_repeat = matches!(decoration, Decoration::FuncParamAttr | Decoration::UserSemantic);
        let mut present = self.b.decorations(id).filter(|&(found, _)| found == decoration);
        present.any(|(_, annotation)| !can_repeat || self.b.operands(annotation)[1..] == operands[..])
    }
}
