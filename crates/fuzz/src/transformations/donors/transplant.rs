//! Copies functions into another module, keeping only what is defined for all inputs and has no effect.
//!
//! All memory becomes the function's own, and starts as zero. A value that cannot be copied becomes zero, and a
//! pointer a new variable. Whatever has a type that cannot be copied is dropped, with all that uses it. A call
//! stays if its callee was copied before.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{Class, Op, StorageClass};
use spirel_ir::{Arena, BlockData, Function, Id, Operand, Operands};

/// The length that a runtime array is given.
const RUNTIME_LENGTH: u32 = 4;
const MAX_LENGTH: u32 = 16;

pub(super) fn is_possible(arena: &Arena, function: &Function) -> bool {
    let has_narrow_selector = |terminator| {
        arena.op(terminator) != Op::Switch || arena.literal(arena.ty(arena.arg(terminator, 0)), 0) == Some(32)
    };
    !function.blocks.is_empty() && function.blocks.iter().all(|block| has_narrow_selector(block.terminator))
}

/// The total operation that replaces `op`, if there is one. It has the same signature.
fn safe_form(op: Op) -> Option<Op> {
    Some(match op {
        Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem => Op::ISub,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => Op::BitwiseXor,
        Op::FDiv | Op::FMod | Op::FRem => Op::FSub,
        Op::InBoundsAccessChain => Op::AccessChain,
        Op::IAdd | Op::ISub | Op::IMul | Op::SNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FNegate => op,
        Op::Not | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor | Op::ConvertSToF | Op::ConvertUToF => op,
        Op::Dot | Op::VectorTimesScalar | Op::MatrixTimesVector | Op::VectorTimesMatrix | Op::Transpose => op,
        Op::CompositeConstruct | Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle => op,
        Op::CopyObject | Op::Phi | Op::Load | Op::Store | Op::AccessChain => op,
        // Some of this class belong to kernels alone.
        _ if op.class()? == Class::RelationalAndLogical && op.entry()?.capabilities().is_empty() => op,
        _ => return None,
    })
}

struct Copier<'a> {
    from: &'a Arena,
    to: &'a mut Arena,
    is_shader: bool,
    /// What stands for each type and value.
    copies: FxHashMap<Id, Id>,
    function: Function,
    /// The copied instructions, whose operands are still those of the source.
    unfinished: Vec<Id>,
}

pub(super) fn transplant(
    from: &Arena,
    sources: &[&Function],
    to: &mut Arena,
    is_shader: bool,
) -> Vec<Function> {
    let (copies, function) = (FxHashMap::default(), Function::default());
    let mut copier = Copier { from, to, is_shader, copies, function, unfinished: Vec::new() };
    let copy = |source: &&Function| {
        // The functions share their types, and each has its own stand-ins for global variables.
        for global in needed_globals(from, source) {
            let copy = match from.ty(global) {
                Id::NONE => copier.copy_of(global).or_else(|| copier.ty(global)),
                _ => copier.global_value(global),
            };
            copier.copies.extend(copy.map(|copy| (global, copy)));
        }
        copier.function(source);
        std::mem::take(&mut copier.function)
    };
    sources.iter().map(copy).collect()
}

/// The declarations that the copy will need, in order.
fn needed_globals(arena: &Arena, function: &Function) -> Vec<Id> {
    let is_read =
        |op| safe_form(op).is_some() || op == Op::FunctionCall || spirel_core::effects::is_terminator(op);
    let args = function.insts().filter(|&id| is_read(arena.op(id))).flat_map(|id| arena.args(id));
    let mut needed: FxHashSet<Id> =
        function.insts().chain([function.id]).map(|id| arena.ty(id)).chain(args).collect();
    for &global in arena.globals().iter().rev() {
        if needed.contains(&global) {
            needed.extend(arena.args(global).chain([arena.ty(global)]));
        }
    }
    arena.globals().iter().copied().filter(|global| needed.contains(global)).collect()
}

impl Copier<'_> {
    fn copy_of(&self, id: Id) -> Option<Id> {
        self.copies.get(&id).copied()
    }

    /// The copy of a type that is no pointer.
    fn data_type(&self, ty: Id) -> Option<Id> {
        self.copy_of(ty).filter(|&copy| self.to.op(copy) != Op::TypePointer)
    }

    fn ty(&mut self, ty: Id) -> Option<Id> {
        let (from, mut op) = (self.from, self.from.op(ty));
        let operands: Operands = match (op, from.operands(ty)) {
            (Op::TypeBool, _) | (Op::TypeFloat, [Operand::Literal(32)]) => from.operands(ty).into(),
            (Op::TypeInt, &[Operand::Literal(32), Operand::Literal(signed)]) => {
                [32.into(), (signed & u32::from(self.is_shader)).into()][..].into()
            }
            (Op::TypeVector | Op::TypeMatrix, &[_, count @ Operand::Literal(2..=4)]) => {
                require!(self.is_shader || op == Op::TypeVector);
                [self.data_type(from.arg(ty, 0))?.into(), count][..].into()
            }
            (Op::TypeArray | Op::TypeRuntimeArray, _) => {
                let length = if op == Op::TypeArray { from.element_count(ty)? } else { RUNTIME_LENGTH };
                let element = self.data_type(from.arg(ty, 0)).filter(|_| length <= MAX_LENGTH)?;
                op = Op::TypeArray;
                [element.into(), self.to.u32_constant(length).into()][..].into()
            }
            (Op::TypeStruct, [_, ..]) => {
                from.args(ty).map(|member| Some(self.data_type(member)?.into())).collect::<Option<_>>()?
            }
            (Op::TypePointer, _) => {
                [StorageClass::Function.0.into(), self.data_type(from.arg(ty, 1))?.into()][..].into()
            }
            _ => return None,
        };
        Some(self.to.intern(op, Id::NONE, &operands))
    }

    fn global_value(&mut self, id: Id) -> Option<Id> {
        let ty = self.copy_of(self.from.ty(id))?;
        // Only numbers of ordinary size are kept, since a shader may do anything with an infinity.
        Some(match self.from.constant_value(id).filter(|value| !value.has_nan() && !value.has_infinity()) {
            Some(value) => self.to.constant(ty, &value),
            None => self.stand_in(ty),
        })
    }

    /// Zero, or a variable that holds zero.
    fn stand_in(&mut self, ty: Id) -> Id {
        if self.to.op(ty) != Op::TypePointer {
            return self.to.zero(ty);
        }
        let zero = self.to.zero(self.to.arg(ty, 1));
        let variable = self.to.create(Op::Variable, ty, &[StorageClass::Function.0.into(), zero.into()]);
        self.function.locals.push(variable);
        variable
    }

    fn may_keep(&self, id: Id, op: Op) -> bool {
        let from = self.from;
        let has_copy = |arg| self.copies.contains_key(&from.ty(arg));
        let result_is_data = self.data_type(from.ty(id)).is_some();
        from.args(id).all(has_copy)
            && match op {
                Op::Store => true,
                Op::AccessChain => has_copy(id),
                // Older versions select only scalars and vectors, by as many conditions.
                Op::Select => {
                    let shapes = from.shape(from.ty(id)).zip(from.shape(from.ty(from.arg(id, 0))));
                    result_is_data && shapes.is_some_and(|(a, b)| a.columns == 1 && a.rows == b.rows)
                }
                Op::VectorShuffle => result_is_data && from.literals(id).all(|lane| lane != u32::MAX),
                _ => result_is_data,
            }
    }

    fn keep(&mut self, id: Id, op: Op, operands: &[Operand]) -> Id {
        let copy = self.to.create(op, self.copy_of(self.from.ty(id)).unwrap_or_default(), operands);
        self.copies.insert(id, copy);
        self.unfinished.push(copy);
        copy
    }

    /// The copy of a call, with the arguments whose parameters were kept.
    fn call(&mut self, id: Id) -> Option<Id> {
        let (from, source) = (self.from, self.from.arg(id, 0));
        let callee = self.copy_of(source).filter(|_| from.op(id) == Op::FunctionCall)?;
        require!(from.op(from.ty(id)) != Op::TypePointer);
        let args = from.args(id).skip(1).filter(|&arg| self.copies.contains_key(&from.ty(arg)));
        let operands: Operands = [source].into_iter().chain(args).map(Into::into).collect();
        let call = self.keep(id, Op::FunctionCall, &operands);
        self.to.set_ty(call, self.to.ty(callee));
        Some(call)
    }

    /// The copy of an instruction, if it is kept.
    fn inst(&mut self, id: Id) -> Option<Id> {
        if let Some(call) = self.call(id) {
            return Some(call);
        }
        let operands = self.from.operands(id);
        match safe_form(self.from.op(id)).filter(|&op| self.may_keep(id, op)) {
            Some(Op::Load) => return Some(self.keep(id, Op::Load, &operands[..1])),
            Some(Op::Store) => return Some(self.keep(id, Op::Store, &operands[..2])),
            Some(op) => return Some(self.keep(id, op, operands)),
            None => {}
        }
        let stand_in = self.stand_in(self.copy_of(self.from.ty(id))?);
        self.copies.insert(id, stand_in);
        None
    }

    fn terminator(&mut self, terminator: Id, result_type: Option<Id>) -> Id {
        match (self.from.op(terminator), result_type) {
            (op @ (Op::Branch | Op::BranchConditional | Op::Switch), _) | (op @ Op::ReturnValue, Some(_)) => {
                self.keep(terminator, op, self.from.operands(terminator))
            }
            (_, Some(ty)) => {
                let zero = self.to.zero(ty);
                self.to.create(Op::ReturnValue, Id::NONE, &[zero.into()])
            }
            (_, None) => self.to.create(Op::Return, Id::NONE, &[]),
        }
    }

    fn function(&mut self, source: &Function) {
        let result_type = self.data_type(self.from.ty(source.id));
        let declared_result = result_type.unwrap_or_else(|| self.to.void_type());
        for &id in &source.params {
            if self.copies.contains_key(&self.from.ty(id)) {
                let param = self.keep(id, Op::FunctionParameter, &[]);
                self.function.params.push(param);
            }
        }
        source.locals.iter().for_each(|&id| _ = self.inst(id));
        for block in &source.blocks {
            let mut data = BlockData {
                phis: block.phis.iter().filter_map(|&id| self.inst(id)).collect(),
                body: block.body.iter().filter_map(|&id| self.inst(id)).collect(),
                terminator: self.terminator(block.terminator, result_type),
                ..BlockData::default()
            };
            if self.is_shader && block.merge.is_some() {
                let operands: Operands =
                    self.from.targets(block.merge).map(Into::into).chain([0.into()]).collect();
                data.merge = self.to.create(self.from.op(block.merge), Id::NONE, &operands);
            }
            self.function.blocks.push(data);
        }
        for copy in self.unfinished.drain(..) {
            for operand in self.to.operands_mut(copy) {
                if let Operand::Id(id) = operand {
                    *id = self.copies[&*id];
                }
            }
        }
        self.function.id = self.to.create(Op::Function, declared_result, &[0.into(), Id::NONE.into()]);
        self.function.update_signature(self.to);
        self.copies.insert(source.id, self.function.id);
    }
}
