//! The functions that run modules. `python/spirel/_arrays.py` is their side of NumPy.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyMapping;
use spirel::array::{Array, Element, Member};
use spirel::{Comparer, Comparison, Device, Isolation, Job, Outputs, RunOptions, Runner, SubgroupSize};

use crate::arguments::{File, Object, names, one_or_many, reader, require, spelling};
use crate::call::{Process, call};

/// An array as it crosses to Python: NumPy's letter for its kind, the bytes in an element, its shape and its bytes.
/// The letter `V` stands for bytes that are laid out already.
type Crossing<Bytes> = (char, u8, Vec<usize>, Bytes);

/// The path of a member of a result, and its array.
type CrossingMember = (Vec<String>, Crossing<Vec<u8>>);

/// The keywords that `run` and `equiv` share.
struct Execution {
    options: RunOptions,
    /// Its selector, and the child process for its driver.
    device: Option<(String, Isolation)>,
}

impl Execution {
    fn new(
        py: Python<'_>,
        entry: Option<String>,
        constants: Option<&Bound<'_, PyMapping>>,
        subgroup_size: Option<u32>,
        device: Option<String>,
        timeout: Option<f64>,
        skip_validation: bool,
        max_id_bound: Option<u32>,
    ) -> PyResult<Execution> {
        require(device.is_some() || timeout.is_none(), "timeout needs a device")?;
        let subgroup_size =
            subgroup_size.map(SubgroupSize::new).transpose().map_err(keyword("subgroup_size"))?;
        let mut options = RunOptions::default();
        (options.entry, options.subgroup_size, options.skip_validation) =
            (entry, subgroup_size, skip_validation);
        options.max_id_bound = max_id_bound.unwrap_or(options.max_id_bound);
        for item in constants.map(|all| all.items()).transpose()?.into_iter().flatten() {
            options.constants.push((item.get_item(0)?.str()?.to_string(), spelling(&item.get_item(1)?)?));
        }
        let Some(selector) = device else { return Ok(Execution { options, device: None }) };
        let command: PathBuf = py.import("spirel._command")?.call_method0("command_path")?.extract()?;
        let timeout = timeout.map(Duration::try_from_secs_f64).transpose();
        let timeout = timeout.map_err(|_| PyValueError::new_err("timeout is a number of seconds"))?;
        let isolation = timeout.into_iter().fold(Isolation::spirel(command), Isolation::timeout);
        Ok(Execution { options, device: Some((selector, isolation)) })
    }

    fn open(mut self, process: &Process) -> spirel::Result<(RunOptions, Option<Device>)> {
        let Some((selector, isolation)) = self.device else { return Ok((self.options, None)) };
        let device = Device::open(&selector.parse()?, &isolation.host(process.clone()))?;
        self.options.subgroup_size = self.options.subgroup_size.or(device.subgroup_size());
        Ok((self.options, Some(device)))
    }
}

/// Executes a shader or a kernel, and gives its results as NumPy arrays. `inputs` has an array, a dict of members or
/// bytes for each name. It raises an `Error` for undefined behaviour, and for an expectation of `job` that is not met.
#[pyfunction]
#[pyo3(signature = (
    module, inputs = None, *, size = None, job = None, seed = None, draw = false, break_on = None, max_steps = None,
    max_memory = None, entry = None, constants = None, subgroup_size = None, device = None, timeout = None,
    skip_validation = false, max_id_bound = None
))]
pub fn run<'py>(
    module: Object<'_, 'py>,
    inputs: Option<&Bound<'py, PyMapping>>,
    size: Option<Object<'_, 'py>>,
    job: Option<Object<'_, 'py>>,
    seed: Option<u64>,
    draw: bool,
    break_on: Option<Object<'_, 'py>>,
    max_steps: Option<u64>,
    max_memory: Option<u64>,
    entry: Option<String>,
    constants: Option<&Bound<'py, PyMapping>>,
    subgroup_size: Option<u32>,
    device: Option<String>,
    timeout: Option<f64>,
    skip_validation: bool,
    max_id_bound: Option<u32>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, file) = (module.py(), File::new(module, "module")?);
    let (job, break_on) = (job.map(|job| File::new(job, "job")).transpose()?, names(break_on)?);
    require(break_on.iter().all(|name| name == "nan" || name == "inf"), "break_on takes 'nan' and 'inf'")?;
    let is_interpreted = !break_on.is_empty() || max_steps.or(max_memory).is_some();
    require(!is_interpreted || device.is_none(), "break_on, max_steps and max_memory are not for a device")?;
    let execution =
        Execution::new(py, entry, constants, subgroup_size, device, timeout, skip_validation, max_id_bound)?;
    let runner = Runner::new()
        .draw(draw)
        .break_on_nan(break_on.iter().any(|name| name == "nan"))
        .break_on_infinity(break_on.iter().any(|name| name == "inf"))
        .folder(job.as_ref().map(File::folder).unwrap_or_default());
    let runner = size
        .map(axes)
        .transpose()?
        .as_deref()
        .into_iter()
        .try_fold(runner, Runner::size)
        .map_err(keyword("size"))?;
    let runner = seed.into_iter().fold(runner, Runner::seed);
    let runner = max_steps.into_iter().fold(runner, Runner::max_steps);
    let mut runner = max_memory.into_iter().fold(runner, Runner::max_memory);
    let arrays = py.import("spirel._arrays")?;
    for given in inputs
        .map(|all| arrays.call_method1("flatten", (all,))?.try_iter())
        .transpose()?
        .into_iter()
        .flatten()
    {
        match given?.extract::<(String, Vec<String>, Crossing<PyBackedBytes>)>()? {
            (name, _, ('V', _, _, bytes)) => runner = runner.input(&name, &bytes[..]),
            (name, path, (kind, size, shape, bytes)) => {
                let array = Array { element: element(kind, size), shape, bytes: bytes.to_vec() };
                runner = runner.array(&name, &Vec::from_iter(path.iter().map(String::as_str)), array);
            }
        }
    }
    let finished = call(py, move |process| {
        let (options, mut device) = execution.open(process)?;
        let (source, text) = (file.module(reader(None, max_id_bound))?, job.map(File::text).transpose()?);
        let runner = runner.options(options).host(process.clone());
        let job = source.process(|words| runner.prepare(words, text.as_ref()))?;
        let outputs = match &mut device {
            Some(device) => job.run_on(device, |warning| process.warn(warning)),
            None => job.run(),
        };
        let checked = outputs.and_then(|outputs| job.check(&outputs).map(|()| outputs));
        Ok(Finished(Arc::new((job, checked.map_err(|error| source.locate(error))?))))
    })?;
    arrays.call_method1("Outputs", (finished,))
}

fn axes(size: Object<'_, '_>) -> PyResult<Vec<u32>> {
    let lengths: PyResult<_> = one_or_many(Some(size))?.iter().map(|axis| axis.extract()).collect();
    lengths.map_err(|_| PyValueError::new_err("size takes positive integers"))
}

/// The library refuses the value of the keyword `name`.
fn keyword(name: &str) -> impl FnOnce(spirel::Error) -> PyErr {
    move |error| PyValueError::new_err(format!("{name}: {error}"))
}

fn element(kind: char, size: u8) -> Element {
    match kind {
        'b' => Element::Bool,
        'i' => Element::Signed(8 * size),
        'u' => Element::Unsigned(8 * size),
        _ => Element::Float(8 * size),
    }
}

fn crossing(Array { element, shape, bytes }: Array) -> Crossing<Vec<u8>> {
    let (kind, width) = match element {
        Element::Bool => ('b', 8),
        Element::Signed(width) => ('i', width),
        Element::Unsigned(width) => ('u', width),
        Element::Float(width) => ('f', width),
    };
    (kind, width / 8, shape, bytes)
}

/// A job and what it left behind, which `Outputs` reads on demand.
#[pyclass(frozen, module = "spirel._native")]
struct Finished(Arc<(Job, Outputs)>);

impl Finished {
    fn read<T: Send + 'static>(
        &self,
        py: Python<'_>,
        read: impl FnOnce(&Job, &Outputs) -> spirel::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let finished = self.0.clone();
        call(py, move |_| read(&finished.0, &finished.1))
    }
}

#[pymethods]
impl Finished {
    fn names(&self) -> Vec<String> {
        self.0.0.result_names()
    }

    fn printed(&self) -> Vec<&str> {
        self.0.1.printed().collect()
    }

    /// The path of each member, and its values or else whether they are undefined.
    fn members(&self, py: Python<'_>, name: String, undefined: bool) -> PyResult<Vec<CrossingMember>> {
        let part = move |member: Member| {
            let mut array = member.array;
            if undefined {
                (array.element, array.bytes) =
                    (Element::Bool, member.undefined.into_iter().map(u8::from).collect());
            }
            (member.path, crossing(array))
        };
        self.read(py, move |job, outputs| Ok(job.arrays(outputs, &name)?.into_iter().map(part).collect()))
    }

    fn text(&self, py: Python<'_>) -> PyResult<String> {
        self.read(py, |job, outputs| Ok(job.text(outputs)))
    }

    fn json(&self, py: Python<'_>) -> PyResult<String> {
        self.read(py, |job, outputs| Ok(job.json(outputs)))
    }

    fn job(&self, py: Python<'_>) -> PyResult<String> {
        self.read(py, |job, _| Ok(job.to_text()))
    }
}

/// What `equiv` found. It is true if that is no difference, and as a string it is the whole report.
#[pyclass(frozen, module = "spirel")]
pub struct Verdict {
    /// A sentence that tells how the modules differ, if they do.
    #[pyo3(get)]
    difference: Option<String>,
    /// The text of a job on which they differ, for `run`.
    #[pyo3(get)]
    job: Option<String>,
    report: String,
}

#[pymethods]
impl Verdict {
    fn __bool__(&self) -> bool {
        self.difference.is_none()
    }

    fn __str__(&self) -> &str {
        &self.report
    }

    fn __repr__(&self) -> String {
        format!("<Verdict: {}>", self.report.lines().next().unwrap_or_default())
    }
}

/// Tests on generated inputs whether `variant` does what `original` does. It raises an `Error` if they cannot be compared.
#[pyfunction]
#[pyo3(signature = (
    original, variant, *, exact = false, fast_math = false, job = None, seed = None, effort = None, entry = None,
    constants = None, subgroup_size = None, device = None, timeout = None, skip_validation = false,
    max_id_bound = None
))]
pub fn equiv(
    original: Object<'_, '_>,
    variant: Object<'_, '_>,
    exact: bool,
    fast_math: bool,
    job: Option<Object<'_, '_>>,
    seed: Option<u64>,
    effort: Option<NonZeroU16>,
    entry: Option<String>,
    constants: Option<&Bound<'_, PyMapping>>,
    subgroup_size: Option<u32>,
    device: Option<String>,
    timeout: Option<f64>,
    skip_validation: bool,
    max_id_bound: Option<u32>,
) -> PyResult<Verdict> {
    let (py, jobs) = (original.py(), File::all(job, "job")?);
    let (original, variant) = (File::new(original, "original")?, File::new(variant, "variant")?);
    let execution =
        Execution::new(py, entry, constants, subgroup_size, device, timeout, skip_validation, max_id_bound)?;
    let comparer = seed.into_iter().fold(Comparer::new().exact(exact).fast_math(fast_math), Comparer::seed);
    let comparer = effort.into_iter().fold(comparer, Comparer::effort);
    call(py, move |process| {
        let ((options, device), reader) = (execution.open(process)?, reader(None, max_id_bound));
        let (original, variant) = (original.module(reader)?, variant.module(reader)?);
        let mut comparer = comparer.options(options).host(process.clone());
        for file in jobs {
            let folder = file.folder();
            comparer = comparer.job(file.text()?, folder);
        }
        let verdict = match device {
            Some(mut device) => comparer.compare_on(&original, &variant, &mut device)?,
            None => comparer.compare_sources(&original, &variant)?,
        };
        let report = verdict.to_string();
        Ok(match verdict.comparison {
            Comparison::Different { difference, job, .. } => {
                Verdict { difference: Some(difference), job: Some(job), report }
            }
            _ => Verdict { difference: None, job: None, report },
        })
    })
}
