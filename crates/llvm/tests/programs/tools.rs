//! Builds programs from LLVM IR, and runs them.

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_device::Selector;
use spirel_llvm::{Options, compile, link};
use spirel_run::{Data, Executor, Interpreter, Job, Key, Program, RunError, Setup};
use spirel_testing::peer;

/// Compiles each input. If there are several, it links the results with the linker's default settings.
pub fn build(inputs: impl IntoIterator<Item = impl AsRef<[u8]>>, options: &Options) -> Result<Vec<u32>> {
    let modules = inputs.into_iter().map(|input| compile(input.as_ref(), options, &mut ()));
    let mut modules = modules.collect::<Result<Vec<_>>>()?;
    if modules.len() == 1 {
        return Ok(modules.remove(0));
    }
    let named: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(modules.iter().map(Vec::as_slice)).collect();
    link(&named, options, &spirel_link::Options::default(), &mut ()).map_err(|mut errors| errors.remove(0))
}

/// The interpreter, and each OpenCL driver. `SPIREL_EXECUTORS` keeps those whose names hold it.
pub fn executors() -> Vec<(&'static str, Box<dyn Executor>)> {
    let wanted = std::env::var("SPIREL_EXECUTORS").unwrap_or_default();
    let open = |selector: &str| -> Option<Box<dyn Executor>> {
        if selector == "interpreter" {
            return Some(Box::new(Interpreter::default()));
        }
        let device = selector.parse::<Selector>().unwrap().open().ok();
        Some(Box::new(peer::driver(selector, device, |device| device.description().to_string())?))
    };
    let all = ["interpreter", "opencl:intel(r) opencl", "opencl:portable"].into_iter();
    all.filter(|name| name.contains(&wanted)).filter_map(|name| Some((name, open(name)?))).collect()
}

pub fn program(words: &[u32], kernel: &str) -> Program {
    let setup = Setup { entry: Some(kernel.into()), ..Setup::default() };
    Program::new(&Binary::parse(words).unwrap(), &setup).unwrap()
}

/// Runs one work-group of `items` work-items. Gives what each argument holds afterwards.
pub fn launch(
    executor: &mut dyn Executor,
    program: &Program,
    items: u32,
    args: &[Vec<u8>],
) -> Result<Vec<Vec<u8>>, RunError> {
    let resources = (0..).map(Key::Argument).zip(args.iter().cloned().map(Data::Bytes)).collect();
    let job = Job { resources, local_size: [items, 1, 1], ..Job::default() };
    let mut outcome = executor.execute(program, &job)?;
    let mut after =
        |index: usize| outcome.resources.remove(&Key::Argument(index as u32)).map(|held| held.bytes);
    Ok((0..args.len()).map(|index| after(index).unwrap_or_else(|| args[index].clone())).collect())
}
