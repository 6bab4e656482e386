//! Lends the builder to a routine's values, and writes its functions, branches and loops.

use std::cell::{RefCell, RefMut};

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Decoration, FunctionControl, Op, StorageClass};
use spirel_ir::{Block, BlockData, DebugLoc, Function, Id, Module};

use super::{Body, Value};
use crate::builder::{Builder, Ids};
use crate::vulkan::bindings::element;

pub struct Writer {
    /// The real builder while a routine is written, and otherwise an empty one.
    builder: RefCell<Builder>,
    /// The function for each name and type of first argument.
    functions: RefCell<FxHashMap<(&'static str, Id), Id>>,
    /// A node whose only annotation is `NoContraction`, which all float arithmetic shares.
    exact: Id,
}

impl Writer {
    pub fn new(b: &mut Builder) -> Writer {
        let exact = b.create(Op::Nop, Id::NONE, &[]);
        b.decorate(exact, Decoration::NoContraction, []);
        let builder = RefCell::new(Builder::new(Module::new(b.target.version), b.target));
        Writer { builder, functions: RefCell::default(), exact }
    }

    pub fn forbid_contraction(&self, b: &mut Builder, id: Id) {
        b.share_annotations(self.exact, id);
    }

    /// Runs `routine`, whose instructions go where those of `b` do.
    pub fn write<T>(&mut self, b: &mut Builder, routine: impl FnOnce(&Writer) -> T) -> T {
        std::mem::swap(b, self.builder.get_mut());
        let result = routine(self);
        std::mem::swap(b, self.builder.get_mut());
        result
    }

    pub(super) fn builder(&self) -> RefMut<'_, Builder> {
        self.builder.borrow_mut()
    }

    pub fn value(&self, id: Id) -> Value<'_> {
        Value::new(self, id)
    }

    pub(super) fn make(&self, make: impl FnOnce(&mut Builder) -> Id) -> Value<'_> {
        let id = make(&mut self.builder());
        self.value(id)
    }

    /// Calls the function `name`, which is written from `body` at its first call.
    pub(super) fn call(&self, name: &'static str, body: Body, args: &[Value<'_>]) -> Value<'_> {
        let key = (name, args[0].ty());
        let known = self.functions.borrow().get(&key).copied();
        let function = known.unwrap_or_else(|| self.define(name, body, args));
        self.functions.borrow_mut().insert(key, function);
        let args: Ids = [function].into_iter().chain(args.iter().map(|arg| arg.id())).collect();
        self.make(|b| b.apply(Op::FunctionCall, b.ty(function), &args))
    }

    fn define(&self, name: &str, body: Body, args: &[Value<'_>]) -> Id {
        let param = |arg: &Value<'_>| {
            let ty = arg.ty();
            self.make(|b| b.create(Op::FunctionParameter, ty, &[]))
        };
        let params: Vec<Value<'_>> = args.iter().map(param).collect();
        let caller = {
            let b = &mut *self.builder();
            let params = params.iter().map(|param| param.id()).collect();
            let function = Function { params, blocks: vec![BlockData::default()], ..Function::default() };
            let block = std::mem::replace(&mut b.block, Block::ENTRY);
            (
                std::mem::replace(&mut b.function, function),
                block,
                std::mem::replace(&mut b.debug_loc, DebugLoc::NOWHERE),
            )
        };
        let result = body(&params).id();
        let b = &mut *self.builder();
        b.terminator(Op::ReturnValue, &[result.into()]);
        let ty = b.ty(result);
        let id = b.create(Op::Function, ty, &[FunctionControl::None.0.into(), ty.into()]);
        b.set_name(id, name);
        b.function.id = id;
        b.normalize();
        let function = std::mem::take(&mut b.function);
        b.module.functions.push(function);
        (b.function, b.block, b.debug_loc) = caller;
        id
    }

    fn phi(&self, incoming: [(Value<'_>, Block); 2]) -> Value<'_> {
        let operands = incoming.map(|(value, from)| [value.id().into(), from.into()]);
        self.make(|b| {
            let (ty, block) = (b.ty(incoming[0].0.id()), b.block);
            let phi = b.make(Op::Phi, ty, operands.as_flattened());
            b.function[block].phis.push(phi);
            phi
        })
    }

    /// Ends the current block and continues in `next`. Gives the block that it has ended.
    fn branch(&self, test: Option<(Value<'_>, Block)>, next: Block) -> Block {
        let mut b = self.builder();
        match test {
            Some((test, yes)) => {
                b.terminator(Op::BranchConditional, &[test.id().into(), yes.into(), next.into()])
            }
            None => b.terminator(Op::Branch, &[next.into()]),
        }
        std::mem::replace(&mut b.block, next)
    }
}

/// What `then` gives if `test` holds, and else `otherwise`. Only then does its code run.
pub fn when<'a, const N: usize>(
    test: Value<'a>,
    otherwise: [Value<'a>; N],
    then: impl FnOnce() -> [Value<'a>; N],
) -> [Value<'a>; N] {
    let writer = test.writer();
    let [start, after] = [(); 2].map(|()| writer.builder().new_block());
    let before = writer.branch(Some((!test, after)), start);
    let values = then();
    let last = writer.branch(None, after);
    std::array::from_fn(|index| writer.phi([(otherwise[index], before), (values[index], last)]))
}

/// Applies `step` to the state for as long as `test` holds of it.
pub fn repeat_while<'a, const N: usize>(
    initial: [Value<'a>; N],
    test: impl FnOnce([Value<'a>; N]) -> Value<'a>,
    step: impl FnOnce([Value<'a>; N]) -> [Value<'a>; N],
) -> [Value<'a>; N] {
    let writer = initial[0].writer();
    let [header, body, after] = [(); 3].map(|()| writer.builder().new_block());
    let before = writer.branch(None, header);
    let state = initial.map(|value| writer.phi([(value, before); 2]));
    writer.branch(Some((!test(state), after)), body);
    let next = step(state);
    let latch = writer.branch(None, header);
    let mut b = writer.builder();
    for (phi, next) in state.into_iter().zip(next) {
        b.operands_mut(phi.id())[2..].copy_from_slice(&[next.id().into(), latch.into()]);
    }
    b.block = after;
    state
}

/// `N` neighbouring words of a table, from the position `first` on.
pub fn look_up<'a, const N: usize>(table: &[u32], first: Value<'a>) -> [Value<'a>; N] {
    let (writer, word) = (first.writer(), first.ty());
    let variable = writer.make(|b| {
        let ty = b.array_type(word, table.len() as u64);
        let words: Ids = table.iter().map(|&bits| b.u32_constant(bits)).collect();
        let content = b.construct(ty, &words);
        b.global(StorageClass::Private, ty, Some(content))
    });
    std::array::from_fn(|offset| {
        let index = first + offset as u32;
        writer.make(|b| {
            let pointer = element(b, variable.id(), word, &[index.id()]);
            b.apply(Op::Load, word, &[pointer])
        })
    })
}
