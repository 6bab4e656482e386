//! `-O`, `--strip-debug` and `--retarget` give one result in any order, and what is stripped need not be valid.

use spirel_check::validated::{self, OptimizeError};
use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_core::{Diagnostic, Location};
use spirel_opt::Options;
use spirel_testing::source::Source;

const DESCRIBED: &str = "OpName %local \"local\"
    %local = OpVariable %ptr_Function_v4float Function %null_v4float
    %declare = OpExtInst %void %dbg DebugDeclare %dbg_var %local %dbg_expr
    OpLine %file 3 0
    OpSelectionMerge %join None
    OpBranchConditional %c %then %join
    %then = OpLabel
    OpStore %local %vec
    OpBranch %join
    %join = OpLabel
    %r = OpLoad %v4float %local
    OpStore %out_v4float %r";

fn optimize(words: &[u32], flags: &[&str]) -> Result<Vec<u32>, Vec<Diagnostic>> {
    let options =
        Options { passes: flags.iter().map(|flag| flag.parse().unwrap()).collect(), ..Options::default() };
    match validated::optimize(&Binary::parse(words).unwrap(), &options, &Default::default(), &mut ()) {
        Ok(optimized) => Ok(optimized.words),
        Err(OptimizeError::Input(errors)) => Err(errors),
        Err(OptimizeError::Output(_, errors)) => panic!("{errors:?}"),
    }
}

fn count(words: &[u32], op: Op) -> usize {
    Binary::parse(words).unwrap().insts().filter(|inst| inst.op() == op).count()
}

#[test]
fn every_order_gives_the_same_words() {
    let source = Source::new(DESCRIBED);
    for level in ["-O", "-Os"] {
        let flags = [level, "--strip-debug", "--retarget=vulkan1.1"];
        let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        let results = orders.map(|order| optimize(&source.words, &order.map(|at| flags[at])).unwrap());
        assert!(results.iter().all(|words| *words == results[0]), "{level}");
        assert_eq!(count(&results[0], Op::Select), 1);
    }
}

#[test]
fn nothing_is_left_that_only_debug_information_needed() {
    let described = Source::new(DESCRIBED).words;
    let plain =
        Source::new(&DESCRIBED.lines().filter(|line| !line.contains("%dbg")).collect::<Vec<_>>().join("\n"))
            .words;
    for flags in
        [&["-O", "--strip-debug"][..], &["-O", "--compact-ids", "--strip-nonsemantic", "--strip-debug"]]
    {
        let [described, plain] = [&described, &plain].map(|words| optimize(words, flags).unwrap());
        assert_eq!((described.len(), count(&described, Op::Extension)), (plain.len(), 0), "{flags:?}");
    }
    let [described, plain] =
        [&described, &plain].map(|words| optimize(words, &["-O", "--strip-nonsemantic"]).unwrap());
    assert_eq!(count(&described, Op::Constant), count(&plain, Op::Constant));
}

#[test]
fn invalid_debug_information_is_excused_only_if_it_is_stripped() {
    for fault in [
        "%bad = OpExtInst %void %dbg DebugValue %int %x %float",
        "OpLine %int 1 1",
        "OpMemberName %int 3 \"bad\"",
    ] {
        let words = Source::new(&format!("OpStore %p0 %x\n{fault}\nOpStore %p1 %y")).words;
        assert!(optimize(&words, &["-O"]).is_err(), "{fault}");
        assert_eq!(count(&optimize(&words, &["-O", "--strip-debug"]).unwrap(), Op::Store), 2, "{fault}");
    }
}

#[test]
fn another_fault_is_still_reported_at_its_place_in_the_input() {
    let words =
        Source::new("OpStore %p0 %x\nOpLine %int 1 1\n%bad = OpIAdd %int %x %u\nOpStore %p1 %bad").words;
    let place = Binary::parse(&words).unwrap().insts().find(|inst| inst.op() == Op::IAdd).unwrap().location();
    let errors = optimize(&words, &["--strip-debug"]).unwrap_err();
    assert_eq!(errors.iter().map(Diagnostic::location).collect::<Vec<&Location>>(), [&place]);
}
