//! Builds programs from LLVM IR, and runs them.

use std::env;
use std::process::Command;

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_core::grammar::Capability;
use spirel_device::{Audit, Device, Selector};
use spirel_llvm::{Options, compile, link};
use spirel_run::{Cause, Data, Executor, Hosted, Interpreter, Job, Key, Outcome, Program, RunError, Setup};
use spirel_testing::peer;

pub const LAVAPIPE: &str = "vulkan:llvmpipe";
pub const SWIFTSHADER: &str = "vulkan:swiftshader";

/// Compiles each input. If there are several, it links the results with the linker's default settings.
pub fn build(inputs: impl IntoIterator<Item = impl AsRef<[u8]>>, options: &Options) -> Result<Vec<u32>> {
    let inputs: Vec<_> = inputs.into_iter().collect();
    let each = Options { is_part: inputs.len() > 1, ..options.clone() };
    let modules = inputs.iter().map(|input| compile(input.as_ref(), &each, &mut ()));
    let mut modules = modules.collect::<Result<Vec<_>>>()?;
    if modules.len() == 1 {
        return Ok(modules.remove(0));
    }
    let named: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(modules.iter().map(Vec::as_slice)).collect();
    link(&named, options, &spirel_link::Options::default(), &mut ()).map_err(|mut errors| errors.remove(0))
}

/// What a kernel is compiled to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Kernel,
    /// A shader that uses buffer device addresses, and every width of integer.
    Addresses,
    /// A shader for the least of devices, which has storage buffers and 32-bit integers.
    Words,
}

impl Form {
    pub const ALL: [Form; 3] = [Form::Kernel, Form::Addresses, Form::Words];

    pub fn options(self) -> Options {
        let (env, avoided) = match self {
            Form::Kernel => return Options::default(),
            Form::Addresses => ("vulkan1.2", &[][..]),
            Form::Words => ("vulkan1.1", &[Capability::Int8, Capability::Int16, Capability::Int64][..]),
        };
        let mut options = Options { target_env: env.parse().ok(), ..Options::default() };
        avoided.iter().for_each(|&capability| options.avoided_capabilities.insert(capability));
        options
    }
}

/// A device, on which an error of Vulkan's validation layer fails the job.
struct Audited(Device, Audit);

impl Executor for Audited {
    fn execute(&mut self, program: &Program, job: &Job) -> Result<Outcome, RunError> {
        let outcome = self.0.execute(program, job);
        self.1.complaints().pop().map_or(outcome, |complaint| Err(RunError::new(Cause::Device, complaint)))
    }
}

/// Runs this program of tests again, with `args`, on a Vulkan driver. That needs a process of its own, as the drivers of
/// OpenCL and Vulkan bring versions of LLVM that clash, and as the loader finds SwiftShader through the environment.
pub fn rerun_on(driver: &str, args: impl IntoIterator<Item = String>) {
    if env::var_os("SPIREL_EXECUTORS").is_some() {
        return;
    }
    let mut tests = Command::new(env::current_exe().unwrap());
    if driver == SWIFTSHADER {
        let Some(drivers) = peer::optional(driver, peer::swiftshader_variable()) else { return };
        tests.envs([drivers]);
    }
    // With wider vectors, lavapipe rounds doubles wrongly on some processors. Its cache ignores the width.
    tests.envs([("LP_NATIVE_VECTOR_WIDTH", "128"), ("MESA_SHADER_CACHE_DISABLE", "true")]);
    let output = tests.args(args).env("SPIREL_EXECUTORS", driver).env_remove("SNAPSHOTS").output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "on {driver}, {}:\n{stdout}{stderr}", output.status);
}

/// The interpreter, and each OpenCL driver if `form` is a kernel. `SPIREL_EXECUTORS` keeps those whose names hold it,
/// and can name a Vulkan driver instead. `SPIREL_FORMS` keeps the forms that it names.
pub fn executors(form: Form) -> Vec<(&'static str, Box<dyn Executor>)> {
    if env::var("SPIREL_FORMS").is_ok_and(|forms| !forms.contains(&format!("{form:?}"))) {
        return Vec::new();
    }
    let wanted = env::var("SPIREL_EXECUTORS").unwrap_or_default();
    let open = |selector: &str| -> Option<Box<dyn Executor>> {
        if selector == "interpreter" {
            return Some(Box::new(Interpreter::default()));
        }
        let audit = Audit::default();
        let device = selector.parse::<Selector>().unwrap().open_under(Some(&audit)).ok();
        let peer = if selector == LAVAPIPE { "lavapipe with the validation layer" } else { selector };
        let device = match peer {
            SWIFTSHADER => device.expect("SwiftShader does not open"),
            _ => peer::driver(peer, device, |device| device.description().to_string())?,
        };
        Some(Box::new(Audited(device, audit)))
    };
    let drivers = match form {
        Form::Kernel => &["opencl:intel(r) opencl", "opencl:portable"][..],
        _ if wanted.is_empty() => &[],
        Form::Addresses => &[LAVAPIPE],
        Form::Words => &[LAVAPIPE, SWIFTSHADER],
    };
    let all = ["interpreter"].iter().chain(drivers).copied();
    all.filter(|name| name.contains(&wanted)).filter_map(|name| Some((name, open(name)?))).collect()
}

pub fn program(words: &[u32], kernel: &str) -> Program {
    let setup = Setup { entry: Some(kernel.into()), ..Setup::default() };
    Program::new(&Binary::parse(words).unwrap(), &setup).unwrap()
}

/// Runs some work-groups of so many work-items. Gives what each argument holds afterwards.
pub fn launch(
    executor: &mut dyn Executor,
    program: &Program,
    [groups, items]: [u32; 2],
    args: &[Vec<u8>],
) -> Result<Vec<Vec<u8>>, RunError> {
    let resources = (0..).map(Key::Argument).zip(args.iter().cloned().map(Data::Bytes)).collect();
    let job = Job { resources, size: [groups, 1, 1], local_size: [items, 1, 1], ..Job::default() };
    let mut outcome = match Hosted::new(program).unwrap() {
        Some(hosted) => {
            let (shader, launch) = hosted.launch(program, &job, Interpreter::default().subgroup_size)?;
            hosted.outcome(&job, executor.execute(&shader, &launch)?)
        }
        None => executor.execute(program, &job)?,
    };
    let mut after =
        |index: usize| outcome.resources.remove(&Key::Argument(index as u32)).map(|held| held.bytes);
    Ok((0..args.len()).map(|index| after(index).unwrap_or_else(|| args[index].clone())).collect())
}
