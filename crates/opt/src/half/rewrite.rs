//! Gives the narrow nodes their new types, and converts the values that cross between widths.

use rustc_hash::FxHashMap;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::scalar::number::{decode_float, encode_float};
use spirel_core::scalar::{ScalarType, Shape, Value};
use spirel_ir::{Arena, Block, Cfg, Function, Id, IdMap, Module, Operands};

use super::web::{Use, Web};
use crate::edit::replace;

pub(super) struct Rewritten {
    /// The declarations that have lost a use.
    pub replaced: Vec<Id>,
    /// The operations that now give halves, conversions included.
    pub halves: IdMap<()>,
}

/// Narrows the chosen nodes.
pub(super) fn rewrite(module: &mut Module, web: &Web, narrow: &[bool]) -> Rewritten {
    let mut rewriter = Rewriter { cfg: Cfg::new(module.is_structured()), ..Rewriter::default() };
    for (node, _) in web.nodes.iter().zip(narrow).filter(|&(_, &is_narrow)| is_narrow) {
        for &id in &node.members {
            let wide = module.arena.ty(id);
            let ty = rewriter.narrow_type(&mut module.arena, wide);
            module.arena.set_ty(id, ty);
            rewriter.wide_types.insert(id, wide);
            rewriter.replaced.push(wide);
            if ty != wide && web.is_operation(id) {
                rewriter.halves.insert(id, ());
            }
        }
    }
    for uses in web.uses.chunk_by(|a, b| a.function == b.function) {
        let crosses = |used: &&Use| narrow[used.node] != narrow[web.owner(used.value)];
        let crossing: Vec<Use> = uses.iter().filter(crosses).copied().collect();
        rewriter.convert_all(&mut module.arena, &mut module.functions[uses[0].function], &crossing);
    }
    for function in module.functions.iter_mut().filter(|function| !function.blocks.is_empty()) {
        rewriter.fix_signature(&mut module.arena, function);
        for block in &mut function.blocks {
            block.body.retain(|&id| {
                let (source, arena) = (module.arena.arg(id, 0), &mut module.arena);
                arena.op(id) != Op::FConvert
                    || arena.ty(id) != arena.ty(source)
                    || !replace(arena, id, source)
            });
        }
    }
    Rewritten { replaced: rewriter.replaced, halves: rewriter.halves }
}

#[derive(Default)]
struct Rewriter {
    cfg: Cfg,
    /// The narrow twin of each array type.
    arrays: FxHashMap<Id, Id>,
    /// The type that each narrowed value had.
    wide_types: IdMap<Id>,
    def_blocks: IdMap<Block>,
    replaced: Vec<Id>,
    halves: IdMap<()>,
}

impl Rewriter {
    fn narrow_type(&mut self, arena: &mut Arena, ty: Id) -> Id {
        let op = arena.op(ty);
        let position = match op {
            Op::TypeFloat if arena.literal(ty, 0) == Some(32) => {
                return arena.scalar_type(ScalarType::Float(16));
            }
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray => 0,
            Op::TypePointer if arena.literal(ty, 0) == Some(StorageClass::Function.0) => 1,
            _ => return ty,
        };
        arena.refresh(ty);
        let mut operands = Operands::from_slice(arena.operands(ty));
        operands[position] = self.narrow_type(arena, arena.arg(ty, position)).into();
        match op {
            _ if *operands == *arena.operands(ty) => ty,
            Op::TypeArray => *self.arrays.entry(ty).or_insert_with(|| {
                let array = arena.create(op, Id::NONE, &operands);
                arena.push_global(array);
                array
            }),
            _ => arena.intern(op, Id::NONE, &operands),
        }
    }

    fn fix_signature(&mut self, arena: &mut Arena, function: &Function) {
        if [&function.id].into_iter().chain(&function.params).any(|&id| self.wide_types.contains(id)) {
            self.replaced.push(arena.arg(function.id, 1));
            function.update_signature(arena);
        }
    }

    /// `uses` are sorted by value.
    fn convert_all(&mut self, arena: &mut Arena, function: &mut Function, uses: &[Use]) {
        self.cfg.analyze(arena, function);
        self.def_blocks.clear();
        for block in function.block_ids() {
            function[block].insts().for_each(|id| self.def_blocks.insert(id, block));
        }
        // What goes after an instruction of a block's body, or with none at its start.
        let mut added = FxHashMap::<(Block, Id), Vec<Id>>::default();
        for uses in uses.chunk_by(|a, b| a.value == b.value) {
            let value = uses[0].value;
            let ty = self.wide_types.get(value).unwrap_or_else(|| self.narrow_type(arena, arena.ty(value)));
            let converted = self.fold(arena, value, ty).unwrap_or_else(|| {
                let block = self.place(uses);
                let is_in_body = self.def_blocks.get(value) == Some(block) && arena.op(value) != Op::Phi;
                convert(
                    arena,
                    value,
                    ty,
                    added.entry((block, if is_in_body { value } else { Id::NONE })).or_default(),
                )
            });
            if !self.wide_types.contains(value) {
                self.halves.insert(converted, ());
            }
            uses.iter().for_each(|used| arena.operands_mut(used.user)[used.position] = converted.into());
        }
        for block in function.block_ids() {
            let mut body = added.remove(&(block, Id::NONE)).unwrap_or_default();
            for &id in &function[block].body {
                body.push(id);
                body.extend(added.remove(&(block, id)).into_iter().flatten());
            }
            function[block].body = body;
        }
    }

    fn fold(&mut self, arena: &mut Arena, value: Id, ty: Id) -> Option<Id> {
        if arena.is_undef(value) {
            self.replaced.push(value);
            return Some(arena.undef(ty));
        }
        let wide = arena.constant_value(value)?;
        let shape = Shape { scalar: ScalarType::Float(16), ..wide.shape };
        self.replaced.push(value);
        Some(arena.constant(
            ty,
            &Value::from_fn(shape, |lane| encode_float(decode_float(wide.lanes[lane], 32), 16)),
        ))
    }

    /// The last block that serves all `uses`, outside each loop in which their value does not change.
    fn place(&self, uses: &[Use]) -> Block {
        let (cfg, def_block) = (&self.cfg, self.def_blocks.get(uses[0].value).unwrap_or(Block::ENTRY));
        let blocks = uses.iter().map(|used| used.block).filter(|&block| cfg.is_reachable(block));
        let mut block = blocks.reduce(|a, b| cfg.dominators().common(a, b)).unwrap_or(def_block);
        while let Some(header) = cfg.loop_around(block).filter(|&header| !cfg.dominates(header, def_block))
            && let Some(before) = cfg.dominators().parent(header)
        {
            block = before;
        }
        block
    }
}

/// Appends to `body` what gives `value` as a `ty`. A matrix can only be converted column by column.
fn convert(arena: &mut Arena, value: Id, ty: Id, body: &mut Vec<Id>) -> Id {
    let mut add = |arena: &mut Arena, op, ty, operands: &[_]| {
        let id = if arena.effect(value) == Effect::Declaration {
            arena.create(op, ty, operands)
        } else {
            arena.create_at(value, op, ty, operands)
        };
        body.push(id);
        id
    };
    if arena.op(ty) != Op::TypeMatrix {
        return add(arena, Op::FConvert, ty, &[value.into()]);
    }
    let (from, to) = (arena.element_type(arena.ty(value), 0), arena.element_type(ty, 0));
    let mut columns = Operands::new();
    for index in 0..arena.element_count(ty).unwrap_or(0) {
        let column = add(arena, Op::CompositeExtract, from, &[value.into(), index.into()]);
        columns.push(add(arena, Op::FConvert, to, &[column.into()]).into());
    }
    add(arena, Op::CompositeConstruct, ty, &columns)
}
