//! Tests that need a driver. They are one program, since each must load the drivers anew.

mod kernels;

use spirel_core::binary::Binary;
use spirel_device::{Device, Selector};
use spirel_run::compare::{self, Tolerance};
use spirel_run::equiv::Settings;
use spirel_run::{Executor, Job, Outcome, Program, Setup};
use spirel_testing::peer;

const INTEL: &str = "opencl:intel(r) opencl";

fn open(selector: &str) -> Option<Device> {
    peer::optional(selector, selector.parse::<Selector>().unwrap().open().ok())
}

fn program(words: &[u32], setup: &Setup) -> Program {
    Program::new(&Binary::parse(words).unwrap(), setup).unwrap()
}

/// What the device gives, which must be what the interpreter does.
#[track_caller]
fn agreed(device: &mut Device, program: &Program, job: &Job) -> Outcome {
    let subgroup_size = device.description().subgroup_size.unwrap_or(4);
    let expected =
        Settings { subgroup_size, ..Settings::default() }.interpreter().execute(program, job).unwrap();
    let actual = device.execute(program, job).unwrap().with_slack_of(&expected);
    let difference =
        compare::outcomes(job, [program.interface(); 2], [&expected, &actual], Tolerance::Rounding);
    assert_eq!(difference, None);
    actual
}
