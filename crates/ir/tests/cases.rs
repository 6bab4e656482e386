//! Runs the case files of `tests/cases/`, whose sources are short ones: see [`spirel_testing::source`].
//!
//! The requests are:
//!
//! - `verify`: why the module does not load or verify, or else `accepted`;
//! - `edges`, `dominators`, `constructs` and `loops`: that analysis of the last function, once it is
//!   normalised, with a line for each block of which there is something to say;
//! - `normalize`: the code of the normalised module.
//!
//! Whatever loads must be written back as the same words, and `spirv-val` must agree on what is valid.

use spirel_core::Result;
use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND};
use spirel_core::graph::Adjacency;
use spirel_ir::{Block, Cfg, Module, Verifier};
use spirel_testing::source::Source;
use spirel_testing::{cases, peer};

fn main() {
    cases::run("tests/cases", |short, request| {
        let source = Source::new(short);
        let loaded = load(&source.words);
        if let Some(verdict) = peer::spirv_val(&source.words, source.env, &[]) {
            assert_eq!(verdict.is_ok(), loaded.is_ok(), "spirv-val disagrees: {verdict:?}");
        }
        match (request, loaded) {
            ("verify", Ok(_)) => "accepted\n".into(),
            ("verify", Err(error)) => source.show_error(error),
            (_, module) => analyze(&source, module.unwrap(), request),
        }
    })
}

fn load(words: &[u32]) -> Result<Module> {
    let binary = Binary::parse(words)?;
    let module = Module::load(&binary)?;
    assert!(module.emit(DEFAULT_MAX_ID_BOUND)? == words, "the module changes on being loaded");
    let verdict = Verifier::new(&module).module(&module);
    verdict.map_err(|(id, error)| error.at(binary.inst(module.loaded_index(id).unwrap()).location()))?;
    Ok(module)
}

fn analyze(source: &Source, mut module: Module, request: &str) -> String {
    let mut cfg = Cfg::new(module.is_structured());
    module.debug_locs_as_loaded = false;
    cfg.normalize(&mut module.arena, module.functions.last_mut().unwrap());
    let words = module.emit(DEFAULT_MAX_ID_BOUND).unwrap();
    peer::assert_valid(&words, source.env, "the normalised module");
    if request == "normalise" {
        return source.show(&words);
    }

    let function = module.functions.last().unwrap();
    let name = |block: Block| source.with_names(&module.describe(function[block].label));
    let list = |what: &str, blocks: &[Block]| {
        let names: Vec<String> = blocks.iter().copied().map(name).collect();
        (!names.is_empty()).then(|| format!("{what} {}", names.join(" ")))
    };
    let one = |what: &str, block: Option<Block>| list(what, block.as_slice());
    let mut frontiers = Adjacency::default();
    cfg.dominance_frontiers(&mut frontiers);

    let facts = |block: Block| match request {
        "edges" => vec![list("from", cfg.predecessors(block)), list("to", cfg.successors(block))],
        "dominators" => vec![
            (!cfg.is_reachable(block)).then(|| "unreachable".into()),
            one("parent", cfg.dominators().parent(block)),
            list("frontier", frontiers.of(block)),
        ],
        "constructs" => vec![
            function.construct(&module.arena, block).map(|kind| format!("opens {kind:?}")),
            one("in", cfg.parent(block)),
            one("loop", cfg.innermost_loop(block)),
            one("breaks", cfg.innermost_breakable(block)),
            one("merge of", cfg.merge_of(block)),
            one("continue of", cfg.continue_of(block)),
            cfg.in_continue(block).then(|| "in a continue construct".into()),
        ],
        "loops" => cfg.loop_end(block).map_or_else(Vec::new, |end| {
            let (entries, latches) = cfg.entries_and_latches(block);
            let range: Vec<Block> = (block.0..end.0).map(Block).collect();
            vec![list("entries", entries), list("latches", latches), list("spans", &range)]
        }),
        _ => panic!("unknown request: {request}"),
    };
    let line = |block: Block| {
        let facts: Vec<String> = facts(block).into_iter().flatten().collect();
        (!facts.is_empty()).then(|| format!("{}: {}\n", name(block), facts.join(", ")))
    };
    function.block_ids().filter_map(line).collect()
}
