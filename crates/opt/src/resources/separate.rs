//! Splits each combined image and sampler into the two, at the same binding.
//!
//! Every variable, parameter, pointer and value that holds sampled images gets a pair of twins: one for the
//! images, and one for the samplers. They are put together again just before each use.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Function, Id, Operands};

use super::combine::with_elements;
use crate::edit::{self, Builder};
use crate::pass_context::PassContext;
use crate::{dce, debug};

const SUFFIXES: [&str; 2] = ["_image", "_sampler"];

#[derive(Default)]
struct Twins {
    of: FxHashMap<Id, [Id; 2]>,
    /// A use that cannot be given the twins.
    stuck: Option<Id>,
}

/// The sampled image type that `ty` is, holds or points to.
fn combined(arena: &Arena, mut ty: Id) -> Option<Id> {
    if arena.op(ty) == Op::TypePointer && arena.literal(ty, 0) == Some(StorageClass::UniformConstant.0) {
        ty = arena.arg(ty, 1);
    }
    Some(edit::without_arrays(arena, ty)).filter(|&ty| arena.op(ty) == Op::TypeSampledImage)
}

pub(crate) fn split(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (mut twins, mut heirs) = (Twins::default(), FxHashMap::default());
    for variable in edit::variables(pcx.module) {
        if let Some(pair) = twins.make(&mut pcx.module.arena, variable) {
            pair.iter().for_each(|&twin| pcx.module.arena.push_global(twin));
            heirs.insert(variable, pair.to_vec());
        }
    }
    for function in &mut pcx.module.functions {
        twins.split_parameters(&mut pcx.module.arena, function);
    }
    if twins.of.is_empty() {
        return Ok(remove_old_types(pcx));
    }
    edit::rewrite_code(pcx.module, |code, id| twins.rewrite(code, id));
    let arena = &pcx.module.arena;
    let code =
        || pcx.module.functions.iter().flat_map(Function::insts).filter(|&id| arena.debug_op(id).is_none());
    let is_gone = |arg: Id| twins.of.contains_key(&arg) && arena.op(arg) != Op::SampledImage;
    if let Some(user) = twins.stuck.or_else(|| code().find(|&id| arena.args(id).any(is_gone))) {
        let message = format!("a sampled image cannot be split where it passes through {}", arena.op(user));
        return Err(Diagnostic::new("cannot-split", message).with_help("run --legalize-hlsl or -O first"));
    }
    debug::remove_dangling(pcx.module);
    dce::replace_variables(pcx.module, &heirs);
    remove_old_types(pcx);
    Ok(true)
}

fn remove_old_types(pcx: &mut PassContext<'_>) -> bool {
    dce::remove_unused(pcx, |arena, id| {
        combined(arena, id).is_some()
            || arena.op(id) == Op::TypeFunction && arena.args(id).any(|ty| combined(arena, ty).is_some())
    })
}

impl Twins {
    /// Copies `id` twice, if it holds sampled images. The caller lists the copies.
    fn make(&mut self, arena: &mut Arena, id: Id) -> Option<[Id; 2]> {
        let image = arena.arg(combined(arena, arena.ty(id))?, 0);
        let elements = [image, arena.unique_type(Op::TypeSampler, &[])];
        let pair = [0, 1].map(|side| {
            let twin = arena.duplicate(id);
            if arena.pointee(id).is_some() {
                let ty = with_elements(arena, arena.pointee(id), elements[side]);
                edit::set_pointee(arena, twin, ty);
            } else {
                let ty = with_elements(arena, arena.ty(id), elements[side]);
                arena.set_ty(twin, ty);
            }
            arena.map_args(twin, |arg| self.of.get(&arg).map_or(arg, |pair| pair[side]));
            if let Some(name) = arena.name(id) {
                edit::set_name(arena, twin, &(name + SUFFIXES[side]));
            }
            twin
        });
        self.of.insert(id, pair);
        Some(pair)
    }

    fn split_parameters(&mut self, arena: &mut Arena, function: &mut Function) {
        let before = function.params.len();
        for param in std::mem::take(&mut function.params) {
            match self.make(arena, param) {
                Some(pair) => function.params.extend(pair),
                None => function.params.push(param),
            }
        }
        if function.params.len() > before {
            function.update_signature(arena);
        }
    }

    fn rewrite(&mut self, code: &mut Builder<'_>, id: Id) -> bool {
        let first = self.of.get(&code.arena.arg(id, 0)).copied();
        match (code.arena.op(id), first) {
            _ if code.arena.debug_op(id).is_some() => {}
            (Op::SampledImage, _) => {
                _ = self.of.insert(id, [0, 1].map(|position| code.arena.arg(id, position)))
            }
            (
                Op::AccessChain | Op::InBoundsAccessChain | Op::Load | Op::CopyObject | Op::CompositeExtract,
                Some(_),
            ) if code.arena.op(code.arena.arg(id, 0)) != Op::SampledImage => {
                code.body.extend(self.make(code.arena, id).into_iter().flatten());
                return false;
            }
            (Op::Image, Some([image, _])) if code.arena.ty(image) == code.arena.ty(id) => {
                return !edit::replace(code.arena, id, image);
            }
            (Op::FunctionCall, _) => {
                let mut operands = Operands::from_slice(&[code.arena.arg(id, 0).into()]);
                for arg in code.arena.args(id).skip(1) {
                    match self.of.get(&arg) {
                        Some(pair) => operands.extend(pair.map(Into::into)),
                        None if combined(code.arena, code.arena.ty(arg)).is_some() => self.stuck = Some(arg),
                        None => operands.push(arg.into()),
                    }
                }
                code.arena.rewrite(id, Op::FunctionCall, &operands);
            }
            _ => self.recombine(code, id),
        }
        true
    }

    fn recombine(&self, code: &mut Builder<'_>, user: Id) {
        for position in 0..code.arena.operands(user).len() {
            let (arg, arena) = (code.arena.arg(user, position), &*code.arena);
            let is_split_value =
                arena.op(arena.ty(arg)) == Op::TypeSampledImage && arena.op(arg) != Op::SampledImage;
            if let Some(pair) = self.of.get(&arg).filter(|_| is_split_value) {
                let joined = code.op(Op::SampledImage, code.arena.ty(arg), pair);
                code.arena.share_annotations(arg, joined);
                code.arena.operands_mut(user)[position] = joined.into();
            }
        }
    }
}
