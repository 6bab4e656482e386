//! The modules of `passes/` are of kinds that broke spirv-opt. Each names its flags, and states the right result.

use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_core::text::{AssembleOptions, assemble};
use spirel_opt::{Options, optimize};
use spirel_run::job::file::JobFile;
use spirel_run::{Executor, Interpreter, Program, Setup};
use spirel_testing::peer;
use spirel_testing::source::setting;

const BUFFER: [&str; 2] = ["buffer 0.0"; 2];
const COLOR: [&str; 2] = ["input 0", "output 0"];

/// A module, an opcode that must be gone from it, what it reads and writes, and their values.
type Case = (&'static str, Option<Op>, [&'static str; 2], [&'static str; 2]);

const CASES: &[Case] = &[
    ("extension-disables-dce", Some(Op::IMul), BUFFER, ["7, 0", "7, 7"]),
    ("select-widened-before-1.4", None, COLOR, ["0, 0", "3, 5"]),
    ("select-widened-before-1.4", None, COLOR, ["2, 0", "6, 10"]),
    ("spec-select-whole-vector", Some(Op::SpecConstantOp), BUFFER, ["0, 0", "40, 0"]),
    ("unroll-carried-phi", Some(Op::LoopMerge), BUFFER, ["2, 3", "8, 13"]),
    ("unroll-duplicate-decoration", Some(Op::LoopMerge), BUFFER, ["1.5, 0", "1.5, 6"]),
    ("unroll-previous-index", Some(Op::LoopMerge), BUFFER, ["9, 9", "2, 9"]),
];

#[test]
fn each_gives_its_right_result() {
    for (name, gone, [input, output], [before, after]) in CASES {
        let text = std::fs::read_to_string(format!("tests/passes/{name}.spvasm")).unwrap();
        let target_env = setting(&text, "ENV").unwrap().parse().unwrap();
        let flags = setting(&text, "RUN").unwrap().split(' ').skip(1);
        let passes = flags.map(|flag| flag.parse().unwrap()).collect();
        let words = assemble(&text, &AssembleOptions { target_env, ..Default::default() }).unwrap();
        let options = Options { passes, target_env, ..Options::default() };
        let words = optimize(&Binary::parse(&words).unwrap(), &options, &mut ()).unwrap().words;
        peer::assert_valid(&words, target_env, name);
        let binary = Binary::parse(&words).unwrap();
        assert!(binary.insts().all(|inst| Some(inst.op()) != *gone), "{name} has {gone:?}");

        let program = Program::new(&binary, &Setup::default()).unwrap();
        let file = format!(
            "version = 1\ninputs.'{input}'.values = [{before}]\nexpect.'{output}'.values = [{after}]"
        );
        let file = JobFile::parse(&file, Default::default()).unwrap();
        let job = file.job(program.interface()).unwrap();
        let outcome = Interpreter::default().execute(&program, &job).unwrap();
        assert_eq!(file.unmet(program.interface(), &job, &outcome).unwrap(), [""; 0], "{name}");
    }
}
