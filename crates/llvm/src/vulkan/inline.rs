//! `inline`: makes each kernel one function, top-down, and promotes its variables to values before and after.
//!
//! The graph is not structured yet, so a return is simply a branch. Sizes are added up first, so that a call tree that
//! doubles at each level is refused before it is copied.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{Decoration, ExecutionModel, FunctionControl, FunctionParameterAttribute, Op};
use spirel_core::text::one_line;
use spirel_ir::{Block, BlockData, Function, Id, IdMap, Module, Operands};

use super::reflection::has_attribute;
use super::shader::{Origins, Shader};
use crate::builder::{Builder, Ids, Memory, string};
use crate::calls::demangle;

/// The most instructions that all kernels may have once they are inlined.
const MAX_SIZE: usize = 1 << 20;

type Functions = FxHashMap<Id, Function>;

pub fn run(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    promote(&mut b.module);
    let functions = std::mem::take(&mut b.module.functions);
    record_origins(b, shader, &functions);
    let has_calls = functions.iter().any(|function| calls(b, function).next().is_some());
    let functions: Functions = functions.into_iter().map(|function| (function.id, function)).collect();
    check_calls(b, shader, &functions)?;

    let Module { preamble, arena, .. } = &mut b.module;
    preamble.retain(|&id| !matches!(arena.op(id), Op::EntryPoint | Op::ExecutionMode));
    let mut copies = IdMap::default();
    for kernel in &mut shader.kernels {
        let original = &functions[&kernel.function];
        let signature = [FunctionControl::None.0.into(), b.arg(original.id, 1).into()];
        let void = b.void();
        kernel.function = b.create(Op::Function, void, &signature);
        b.set_name(kernel.function, &kernel.name);
        let head = [ExecutionModel::Kernel.0.into(), kernel.function.into()];
        b.push_preamble(Op::EntryPoint, head.into_iter().chain(string(&kernel.name)));
        let params: Vec<Id> = original.params.iter().map(|&param| b.duplicate(param)).collect();
        b.function = Function { id: kernel.function, params: params.clone(), ..Function::default() };
        let mut sites = Vec::new();
        copy(b, original, &params, &mut copies, &mut sites);
        while let Some(site) = sites.pop() {
            let callee = &functions[&b.arg(site.call, 0)];
            let args = arguments(b, site, callee);
            let start = Block(b.function.blocks.len() as u32);
            let returns = copy(b, callee, &args, &mut copies, &mut sites);
            connect(b, site, start, &returns);
        }
        b.normalize();
        expand_constant_casts(b);
        b.module.functions.push(std::mem::take(&mut b.function));
    }
    if has_calls {
        promote(&mut b.module);
    }
    Ok(())
}

/// The linker casts a variable that two modules give different types with an `OpSpecConstantOp`. This makes it code.
fn expand_constant_casts(b: &mut Builder) {
    let (mut casts, mut code) = (FxHashMap::default(), Vec::new());
    for id in b.function.insts().collect::<Vec<Id>>() {
        for position in 0..b.operands(id).len() {
            let arg = b.arg(id, position);
            if b.op(arg) == Op::SpecConstantOp && b.literal(arg, 0) == Some(Op::Bitcast.0.into()) {
                let cast = *casts.entry(arg).or_insert_with(|| {
                    let (ty, variable) = (b.ty(arg), b.arg(arg, 1));
                    code.push(b.create_at(id, Op::Bitcast, ty, &[variable.into()]));
                    code[code.len() - 1]
                });
                b.operands_mut(id)[position] = cast.into();
            }
        }
    }
    b.function[Block::ENTRY].body.splice(..0, code);
}

fn promote(module: &mut Module) {
    if module.functions.iter().any(|function| !function.locals.is_empty()) {
        spirel_opt::promote_variables(module);
    }
}

fn calls(b: &Builder, function: &Function) -> impl Iterator<Item = Id> {
    function.insts().filter(|&id| b.op(id) == Op::FunctionCall)
}

/// Gives each function debug locations of its own, by which its instructions are known wherever they go.
fn record_origins(b: &mut Builder, shader: &mut Shader, functions: &[Function]) {
    let kernels: FxHashMap<Id, &str> = shader.kernels.iter().map(|it| (it.function, &*it.name)).collect();
    for (index, function) in functions.iter().enumerate() {
        let name = kernels.get(&function.id).map(|&name| name.into()).or_else(|| b.name(function.id));
        shader.origins.names.push(name.unwrap_or_default().replace("__clang_ocl_kern_imp_", ""));
        let mut own = FxHashMap::default();
        for id in function.insts() {
            let shared = b.debug_loc(id);
            let debug_loc = *own.entry(shared).or_insert_with(|| {
                let data = b.debug_loc_data(shared);
                let debug_loc = b.add_debug_loc(data);
                shader.origins.functions.insert(debug_loc, index);
                debug_loc
            });
            b.set_debug_loc(id, debug_loc);
        }
    }
}

/// Refuses recursion, calls of imports, and kernels that would grow too large.
fn check_calls(b: &mut Builder, shader: &Shader, functions: &Functions) -> Result<()> {
    // The size of each function that has been entered, once it is known.
    let mut sizes = FxHashMap::<Id, Option<usize>>::default();
    let mut total = 0usize;
    for kernel in &shader.kernels {
        let mut stack = vec![(kernel.function, Id::NONE, false)];
        while let Some((id, call, is_leaving)) = stack.pop() {
            let function = &functions[&id];
            b.debug_loc = b.debug_loc(call);
            match sizes.get(&id) {
                _ if is_leaving => {
                    let callees = calls(b, function).filter_map(|call| sizes[&b.arg(call, 0)]);
                    sizes.insert(id, Some(callees.fold(function.insts().count(), usize::saturating_add)));
                }
                Some(Some(_)) => {}
                Some(None) => return Err(shader.origins.refuse(b, "recursion")),
                None if function.blocks.is_empty() => return Err(undefined(b, &shader.origins, id)),
                None => {
                    sizes.insert(id, None);
                    stack.push((id, call, true));
                    stack.extend(calls(b, function).map(|call| (b.arg(call, 0), call, false)));
                }
            }
        }
        total = total.saturating_add(sizes[&kernel.function].unwrap_or(0));
        if total > MAX_SIZE {
            b.debug_loc = b.debug_loc(functions[&kernel.function][Block::ENTRY].terminator);
            let what = format!("code of more than {MAX_SIZE} instructions, once its calls are inlined,");
            return Err(shader.origins.refuse(b, what));
        }
    }
    Ok(())
}

/// OpenCL's functions that stay imports, by the starts of their names, with what each needs. No file could define them.
#[rustfmt::skip]
const UNTRANSLATED: &[(&str, &[&str])] = &[
    ("a pipe", &[
        "__read_pipe", "__write_pipe", "__get_pipe_", "__reserve_read_pipe", "__reserve_write_pipe", "__commit_read_pipe",
        "__commit_write_pipe", "__work_group_reserve_", "__work_group_commit_", "__sub_group_reserve_",
        "__sub_group_commit_", "is_valid_reserve_id",
    ]),
    ("enqueuing from a kernel", &[
        "__enqueue_kernel", "__get_kernel_", "enqueue_marker", "get_default_queue", "ndrange_", "create_user_event",
        "retain_event", "release_event", "is_valid_event", "set_user_event_status", "capture_event_profiling_info",
    ]),
    ("reading a clock", &["clock_read_"]),
    ("a write to a level of a mipmap", &["write_image"]),
    ("a vendor's built-in function", &["amd_", "arm_", "intel_"]),
];

fn undefined(b: &Builder, origins: &Origins, function: Id) -> spirel_core::Diagnostic {
    let symbol = b.name(function).unwrap_or_default();
    // Each of those is mangled, or has a reserved name.
    let name = demangle(&symbol).map(|it| it.name).or(symbol.starts_with("__").then_some(&*symbol));
    let row = |name: &str| UNTRANSLATED.iter().find(|row| row.1.iter().any(|start| name.starts_with(start)));
    match name.and_then(|name| Some((name, row(name)?.0))) {
        Some((name, what)) => origins.refuse(b, format!("{what} (`{}`)", one_line(name))),
        None => origins.refuse(b, format!("a call of `{}`, which has no body,", one_line(&symbol))).with_help(
            "Vulkan links nothing, so compile the file that defines it too; if it is `inline` in C, make it `static` or give clang `-fgnu89-inline`",
        ),
    }
}

/// A call that is yet to be inlined. The block before it has no terminator, and the next block continues it.
#[derive(Clone, Copy)]
struct Site {
    call: Id,
    before: Block,
}

/// The arguments of a call, with a copy of what is passed by value.
fn arguments(b: &mut Builder, site: Site, callee: &Function) -> Ids {
    let mut args: Ids = b.args(site.call).skip(1).collect();
    (b.block, b.debug_loc) = (site.before, b.debug_loc(site.call));
    for (arg, &param) in args.iter_mut().zip(&callee.params) {
        if has_attribute(b, param, FunctionParameterAttribute::ByVal) {
            let (ty, size_type) = (b.pointee(param), b.size_type());
            let (layout, copy) = (b.layout(ty), b.local(ty));
            let align = b.decoration_value(param, Decoration::Alignment).unwrap_or(1);
            b.decorate(copy, Decoration::Alignment, [align.max(layout.align as u32).into()]);
            let size = b.int(size_type, layout.size);
            b.copy_bytes(copy, *arg, size, Memory::aligned(align));
            *arg = copy;
        }
    }
    args
}

/// Appends a copy of `function` to the current one, with its blocks split at calls. Gives the blocks that return.
fn copy(
    b: &mut Builder,
    function: &Function,
    args: &[Id],
    copies: &mut IdMap<Id>,
    sites: &mut Vec<Site>,
) -> Vec<Block> {
    copies.clear();
    function.params.iter().zip(args).for_each(|(&param, &arg)| copies.insert(param, arg));
    let copied = || function.insts().skip(function.params.len());
    copied().for_each(|id| copies.insert(id, b.duplicate(id)));
    let copy_of = |id: Id| copies.get(id).unwrap_or(id);
    b.function.locals.extend(function.locals.iter().map(|&id| copy_of(id)));
    // The first and the last piece of each block.
    let mut pieces = Vec::new();
    for block in &function.blocks {
        let phis = block.phis.iter().map(|&id| copy_of(id)).collect();
        let first =
            b.function.push_block(BlockData { phis, merge: copy_of(block.merge), ..BlockData::default() });
        let mut last = first;
        for id in block.body.iter().map(|&id| copy_of(id)) {
            if b.op(id) == Op::FunctionCall {
                sites.push(Site { call: id, before: last });
                last = b.new_block();
            } else {
                b.function[last].body.push(id);
            }
        }
        b.function[last].terminator = copy_of(block.terminator);
        pieces.push([first, last]);
    }
    for id in copied().map(copy_of) {
        b.map_args(id, copy_of);
        let end = usize::from(b.op(id) == Op::Phi);
        b.map_targets(id, |block| pieces[block.index()][end]);
    }
    let returns = |&last: &Block| matches!(b.op(b.function[last].terminator), Op::Return | Op::ReturnValue);
    pieces.into_iter().map(|[_, last]| last).filter(returns).collect()
}

fn connect(b: &mut Builder, Site { call, before }: Site, start: Block, returns: &[Block]) {
    let after = Block(before.0 + 1);
    b.function[before].terminator = b.create_at(call, Op::Branch, Id::NONE, &[start.into()]);
    let mut incoming = Operands::new();
    for &block in returns {
        incoming.extend([b.arg(b.function[block].terminator, 0).into(), block.into()]);
        b.function.jump(&mut b.module.arena, block, after);
    }
    match incoming[..] {
        _ if b.op(b.ty(call)) == Op::TypeVoid => {}
        [value, _] => b.replace_all_uses(call, value.id().unwrap_or_default()),
        _ => {
            b.rewrite(call, Op::Phi, &incoming);
            b.function[after].phis.push(call);
        }
    }
}
