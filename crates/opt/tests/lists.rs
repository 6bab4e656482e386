//! How the pass manager runs a list: what it skips, and that skipping changes nothing.

use spirel_core::binary::Binary;
use spirel_ir::Module;
use spirel_opt::{Observer, Options, Pass, Stage, optimize};
use spirel_testing::source::Source;

/// The passes that ran.
struct Log(Vec<String>);

impl Observer for Log {
    fn after(&mut self, _: Stage, _: &Module) {}

    fn after_pass(&mut self, pass: &Pass, _: &Module) -> spirel_core::Result<()> {
        self.0.push(pass.to_string());
        Ok(())
    }
}

fn source() -> Source {
    Source::new(
        "%local = OpVariable %ptr_Function_int Function
        %dead = OpIAdd %int %x %y
        OpStore %local %x
        %kept = OpLoad %int %local
        OpStore %out_int %kept",
    )
}

fn run(flags: &str, max_id_bound: u32, observer: &mut dyn Observer) -> Vec<u32> {
    let passes = flags.split(' ').map(|flag| flag.parse().unwrap()).collect();
    let options = Options { passes, max_id_bound, ..Options::default() };
    optimize(&Binary::parse(&source().words).unwrap(), &options, observer).unwrap().words
}

#[test]
fn an_idle_pass_runs_again_only_after_a_change() {
    for (asked, ran) in [
        ("--ccp --merge-blocks --ccp --merge-blocks", "--ccp --merge-blocks"),
        ("--ccp --ssa-rewrite --ccp", "--ccp --ssa-rewrite --ccp"),
        ("--ssa-rewrite --ssa-rewrite --eliminate-local-single-store", "--ssa-rewrite --ssa-rewrite"),
        ("--loop-fission=1 --loop-fission=2 --loop-fission=1", "--loop-fission=1 --loop-fission=2"),
        ("--compact-ids --vector-dce --compact-ids", "--vector-dce --compact-ids"),
    ] {
        let mut log = Log(Vec::new());
        run(asked, 999, &mut log);
        assert_eq!(log.0.join(" "), ran);
    }
}

#[test]
fn a_constant_that_a_pass_only_tried_counts_as_a_change() {
    // SCCP makes `true` for the first iteration, and then finds that it does not hold for all.
    let source = Source::new(
        "OpBranch %head
        %head = OpLabel
        %i = OpPhi %int %int_0 %entry %next %head
        %next = OpIAdd %int %i %int_1
        %more = OpSLessThan %bool %next %int_16
        OpLoopMerge %done %head None
        OpBranchConditional %more %head %done
        %done = OpLabel
        OpStore %out_int %next",
    );
    let dce = Pass::EliminateDeadCodeAggressive;
    let size = |passes| {
        let options = Options { passes, ..Options::default() };
        optimize(&Binary::parse(&source.words).unwrap(), &options, &mut ()).unwrap().words.len()
    };
    let clean = size(vec![dce.clone()]);
    assert!(size(vec![dce.clone(), Pass::Ccp]) > clean);
    assert_eq!(size(vec![dce.clone(), dce.clone(), Pass::Ccp, dce]), clean);
}

#[test]
fn passes_on_binaries_give_the_same_whether_or_not_their_results_are_loaded() {
    for flags in [
        "-O --compact-ids --trim-capabilities",
        "--canonicalize-ids --ssa-rewrite --strip-debug --fix-opextinst-opcodes",
        "--compact-ids --fix-opextinst-opcodes --vector-dce",
    ] {
        assert_eq!(run(flags, 999, &mut ()), run(flags, 999, &mut Log(Vec::new())), "{flags}");
    }
    let limit = run("-O --compact-ids", 999, &mut ())[3];
    assert_eq!(run("-O --trim-capabilities", limit, &mut ())[3], limit);
}
