//! Collects the execution modes and the decorations of resources that change results, and that no job shows.

use std::fmt;

use spirel_core::grammar::{Decoration, ExecutionMode, MemoryModel, Op};
use spirel_core::view::{Applied, Mode};

use super::{EntryPoint, Module};
use crate::types::Kind;
use crate::{Key, Port, Resource, Stage};

/// What a declaration means for a module that is to replace the one that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Force {
    /// It sets up the device, and may be neither added nor dropped.
    Setting,
    /// It narrows what the device may do, so it may be added.
    Demand,
    /// It lets the device assume something, so it may be dropped.
    Promise,
}

/// An execution mode or a decoration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Declaration<T> {
    pub kind: T,
    /// A constant is given by its value, and a float type by its width.
    pub operands: Vec<u64>,
    pub force: Force,
}

impl<T: fmt::Display> fmt::Display for Declaration<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        self.operands.iter().try_for_each(|operand| write!(f, " {operand}"))
    }
}

/// The decorations of each member of a resource, or else of the whole, with its offset in bytes.
pub(crate) type Qualifiers = Vec<(u32, Vec<Declaration<Decoration>>)>;

/// A mode that is not named here is a setting. Hints change nothing, and the workgroup's size has several spellings.
fn force_of_mode(mode: ExecutionMode) -> Option<Force> {
    use ExecutionMode as M;
    match mode {
        M::LocalSize | M::LocalSizeId | M::LocalSizeHint | M::LocalSizeHintId | M::VecTypeHint => None,
        M::DenormPreserve
        | M::DenormFlushToZero
        | M::SignedZeroInfNanPreserve
        | M::RoundingModeRTE
        | M::RoundingModeRTZ
        | M::ContractionOff
        | M::MaximallyReconvergesKHR
        | M::SubgroupUniformControlFlowKHR
        | M::PixelInterlockOrderedEXT
        | M::PixelInterlockUnorderedEXT
        | M::SampleInterlockOrderedEXT
        | M::SampleInterlockUnorderedEXT
        | M::ShadingRateInterlockOrderedEXT
        | M::ShadingRateInterlockUnorderedEXT => Some(Force::Demand),
        M::DepthGreater | M::DepthLess | M::DepthUnchanged | M::ArithmeticPoisonKHR => Some(Force::Promise),
        _ => Some(Force::Setting),
    }
}

/// The same for a decoration of the resource `key`, in a stage that `has_feedback` or not.
fn force_of_decoration(applied: &Applied<'_>, key: Key, stage: Stage, has_feedback: bool) -> Option<Force> {
    use Decoration as D;
    let is_setting = match (applied.kind, key) {
        (D::Coherent | D::Volatile, Key::Buffer(_) | Key::Image(_)) | (D::Invariant, Key::Output(_)) => {
            return Some(Force::Demand);
        }
        // Compilers disagree on whether to mark the built-ins that cannot be interpolated.
        (D::Flat, Key::Input(Port::BuiltIn(_))) => false,
        (
            D::Flat
            | D::NoPerspective
            | D::Centroid
            | D::Sample
            | D::PerVertexKHR
            | D::ExplicitInterpAMD
            | D::PerPrimitiveEXT,
            Key::Input(_),
        ) => stage == Stage::Fragment,
        (D::Offset | D::XfbBuffer | D::XfbStride, Key::Output(_)) => has_feedback,
        (D::Stream, Key::Output(_)) => applied.value() != 0,
        (
            D::PerPrimitiveEXT
            | D::PerViewNV
            | D::OverrideCoverageNV
            | D::ViewportRelativeNV
            | D::SecondaryViewportRelativeNV,
            Key::Output(_),
        )
        | (D::PassthroughNV, Key::Input(_))
        | (D::InputAttachmentIndex, Key::Image(_)) => true,
        _ => false,
    };
    is_setting.then_some(Force::Setting)
}

impl Module<'_> {
    pub(super) fn declared_modes(&self, entry: &EntryPoint) -> Vec<Declaration<ExecutionMode>> {
        let value = |id| self.number(id).or_else(|| Some(self.view.component(id)?.width().into()));
        let declaration = |&Mode { inst, kind, args, .. }: &Mode<'_>| {
            let operand = |&word: &u32| match inst.op() {
                Op::ExecutionModeId => value(word),
                _ => Some(word.into()),
            };
            Some(Declaration {
                kind,
                operands: args.iter().filter_map(operand).collect(),
                force: force_of_mode(kind)?,
            })
        };
        let is_default = |mode: &&Mode<'_>| mode.kind == ExecutionMode::Invocations && mode.args == [1];
        self.view
            .modes(entry.function)
            .iter()
            .filter(|mode| !is_default(mode))
            .filter_map(declaration)
            .collect()
    }

    /// Whether accesses say that they are coherent or volatile, in place of their variables.
    pub(super) fn has_vulkan_memory_model(&self) -> bool {
        let model = self.binary.preamble().find(|inst| inst.op() == Op::MemoryModel);
        model.is_some_and(|model| model.operands().get(1) == Some(&MemoryModel::Vulkan.0))
    }

    /// A decoration of a block's variable counts for each of its members.
    pub(super) fn qualifiers(&self, entry: &EntryPoint, stage: Stage, resource: &Resource) -> Qualifiers {
        let has_feedback = self.modes(entry, ExecutionMode::Xfb).next().is_some();
        let of_block = self.block_id(resource.id).map_or(&[][..], |block| self.view.decorations(block));
        let declaration = |applied: &Applied<'_>| {
            let force = force_of_decoration(applied, resource.key, stage, has_feedback)?;
            Some(Declaration {
                kind: applied.kind,
                operands: applied.args.iter().map(|&it| it.into()).collect(),
                force,
            })
        };
        let common: Vec<_> = self.view.decorations(resource.id).iter().filter_map(declaration).collect();
        let mut own: Vec<_> = of_block.iter().filter_map(|it| Some((it.member, declaration(it)?))).collect();
        own.sort_by_key(|&(member, _)| member);
        let of_member = |member: u32| {
            let own = own[own.partition_point(|it| it.0 < member)..].iter().take_while(|it| it.0 == member);
            common.iter().chain(own.map(|it| &it.1)).cloned().collect()
        };
        let mut ty = resource.ty;
        while let Kind::Array(elements) = self.types[ty].kind {
            ty = elements.ty;
        }
        match (resource.member, &self.types[ty].kind) {
            (None, Kind::Struct(members)) => {
                (0..).zip(members).map(|(at, it)| (it.offset, of_member(at))).collect()
            }
            (member, _) => vec![(0, of_member(member.unwrap_or(0)))],
        }
    }
}
