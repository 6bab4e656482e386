//! Changes a function's parameters, and all its calls.

use super::prelude::*;

/// A function that only this module's calls can reach, so that its signature is free to change.
struct Callee {
    index: usize,
    params: Vec<Id>,
    /// Later calls come first, so that an insertion before one does not move the rest.
    calls: Vec<(Id, Point)>,
}

impl Callee {
    fn find(p: &Program, name: Name) -> Option<Callee> {
        let id = p.id(name)?;
        let index = p.function_index(id)?;
        require!(p.linkage(id).is_none() && p.entry_functions().all(|entry| entry != id));
        let mut calls = Vec::new();
        let insts = p
            .module
            .functions
            .iter()
            .flat_map(|function| function.insts())
            .chain(p.globals().iter().copied());
        for user in insts.filter(|&user| p.effect(user) != Effect::Debug && p.args(user).any(|arg| arg == id))
        {
            require!(p.op(user) == Op::FunctionCall);
            calls.push((user, p.site(user)?.0));
        }
        calls.reverse();
        Some(Callee { index, params: p.function(index).params.clone(), calls })
    }

    /// Takes `params` as the parameters, and lets `change` edit the arguments of each call.
    fn rewrite(
        &self,
        p: &mut Program,
        params: Vec<Id>,
        mut change: impl FnMut(&mut Program, &mut Point, &mut Vec<Id>),
    ) {
        for &(call, mut point) in &self.calls {
            let mut args: Vec<Id> = p.args(call).skip(1).collect();
            change(p, &mut point, &mut args);
            args.insert(0, p.arg(call, 0));
            p.recompute(call, Op::FunctionCall, &args);
        }
        let (arena, function) = p.edit(self.index);
        function.params = params;
        function.update_signature(arena);
    }

    fn start(&self) -> Point {
        Point { function: self.index, block: Block::ENTRY, index: 0 }
    }
}

/// Whether a parameter can become an ordinary instruction. Debug information would go on calling it a parameter.
fn may_lower(p: &Program, callee: &Callee, param: Id) -> bool {
    let has_debug = p.members(callee.index).iter().any(|&id| p.effect(id) == Effect::Debug);
    p.is_plain(p.ty(param)) && p.is_undecorated(param) && !has_debug
}

/// Adds a parameter that is irrelevant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddParameter {
    function: Name,
    ty: Name,
}

impl Transform for AddParameter {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(AddParameter { function: p.any_function(rng)?, ty: p.any_type(rng, |_| true)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        const MAX_PARAMETERS: usize = 32;
        let (callee, ty) = (Callee::find(p, self.function)?, p.plain_type(self.ty)?);
        require!(callee.params.len() < MAX_PARAMETERS);

        let (param, zero) = (p.create(Op::FunctionParameter, ty, &[]), p.zero(ty));
        p.facts.irrelevant_values.insert(param);
        callee.rewrite(p, [&callee.params[..], &[param]].concat(), |_, _, args| args.push(zero));
        Some(())
    }
}

/// Makes the first parameter the last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RotateParameters {
    function: Name,
}

impl Transform for RotateParameters {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(RotateParameters { function: p.any_function(rng)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let callee = Callee::find(p, self.function).filter(|callee| callee.params.len() > 1)?;

        let mut params = callee.params.clone();
        params.rotate_left(1);
        callee.rewrite(p, params, |_, _, args| args.rotate_left(1));
        Some(())
    }
}

/// Passes one argument in a private variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ParameterToGlobal {
    function: Name,
    position: usize,
}

impl Transform for ParameterToGlobal {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(ParameterToGlobal { function: p.any_function(rng)?, position: rng.below(2) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let callee = Callee::find(p, self.function)?;
        let param = *callee.params.get(self.position)?;
        require!(p.is_structured && may_lower(p, &callee, param));

        let (variable, mut params) = (p.add_variable(callee.index, p.ty(param), true), callee.params.clone());
        params.remove(self.position);
        callee.rewrite(p, params, |p, point, args| p.store(point, variable, args.remove(self.position)));
        p.recompute(param, Op::Load, &[variable]);
        p.place_at(&mut callee.start(), param);
        Some(())
    }
}

/// Passes the plain arguments in one struct.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ParametersToStruct {
    function: Name,
}

impl Transform for ParametersToStruct {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(ParametersToStruct { function: p.any_function(rng)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let callee = Callee::find(p, self.function)?;
        let is_packed: Vec<bool> = callee.params.iter().map(|&param| may_lower(p, &callee, param)).collect();
        let part = |all: &[Id], wanted: bool| -> Vec<Id> {
            all.iter().zip(&is_packed).filter(|pair| *pair.1 == wanted).map(|pair| *pair.0).collect()
        };
        let packed = part(&callee.params, true);
        let types: Vec<Id> = packed.iter().map(|&param| p.ty(param)).collect();
        require!(p.fit_in_plain(types.iter().copied()));

        let ty = p.struct_type(&types);
        let whole = p.create(Op::FunctionParameter, ty, &[]);
        callee.rewrite(p, [part(&callee.params, false), vec![whole]].concat(), |p, point, args| {
            let whole = p.compute(point, Op::CompositeConstruct, ty, &part(args, true));
            *args = [part(args, false), vec![whole]].concat();
        });
        let mut start = callee.start();
        for (param, index) in packed.into_iter().zip(0u32..) {
            p.rewrite(param, Op::CompositeExtract, &[whole.into(), index.into()]);
            p.place_at(&mut start, param);
        }
        Some(())
    }
}
