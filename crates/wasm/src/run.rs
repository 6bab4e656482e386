//! The interpreter: running, drawing and comparing.

use std::num::NonZeroU16;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use spirel::{Comparer, Comparison, Job, Outputs, Reader, Result, RunOptions, Runner, Source, SubgroupSize};
use wasm_bindgen::prelude::*;

use crate::boundary::{Diagnostic, File, Reply, bad_argument, call};
use crate::host::Host;
use crate::optimize::Flags;

/// The options that running and comparing share.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Execution {
    entry: Option<String>,
    constants: Vec<(String, String)>,
    subgroup_size: Option<u32>,
    skip_validation: bool,
    files: Vec<File>,
}

impl Execution {
    fn split(self) -> Result<(RunOptions, Host)> {
        let mut options = RunOptions::default();
        options.entry = self.entry;
        options.constants = self.constants;
        options.subgroup_size = self.subgroup_size.map(SubgroupSize::new).transpose()?;
        options.skip_validation = self.skip_validation;
        Ok((options, Host { files: self.files, on_stage: None }))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Run {
    module: File,
    execution: Execution,
    job: Option<File>,
    inputs: Vec<File>,
    seed: Option<u64>,
    size: Option<Vec<u32>>,
    max_steps: Option<u64>,
    max_memory: Option<u64>,
}

impl Run {
    fn run(self, draws: bool) -> Result<(Source, Job, Outputs)> {
        let (options, host) = self.execution.split()?;
        let runner = Runner::new().options(options).host(host).draw(draws);
        let runner = self.size.as_deref().into_iter().try_fold(runner, Runner::size)?;
        let runner = self.inputs.into_iter().fold(runner, |all, it| all.input(&it.name, it.data.into_vec()));
        let runner = self.seed.into_iter().fold(runner, Runner::seed);
        let runner = self.max_steps.into_iter().fold(runner, Runner::max_steps);
        let runner = self.max_memory.into_iter().fold(runner, Runner::max_memory);
        let (source, file) = (self.module.module(Reader::new()), self.job.map(File::text).transpose()?);
        let job = source.process(|words| runner.prepare(words, file.as_ref()))?;
        let outputs = job.run().map_err(|error| source.locate(error))?;
        Ok((source, job, outputs))
    }
}

#[derive(Serialize)]
struct Results {
    outputs: Vec<(String, ByteBuf)>,
    printed: Vec<String>,
    text: String,
}

#[wasm_bindgen]
pub fn run(arguments: JsValue) -> Reply {
    call(arguments, |it: Run| {
        let (source, job, outputs) = it.run(false)?;
        job.check(&outputs).map_err(|error| source.locate(error))?;
        let contents = |name: String| {
            let bytes = outputs.bytes(&name).or_else(|| job.input(&name))?;
            Some((name, ByteBuf::from(bytes)))
        };
        Ok(Results {
            outputs: job.result_names().into_iter().filter_map(contents).collect(),
            printed: outputs.printed().map(Into::into).collect(),
            text: job.text(&outputs),
        })
    })
}

#[derive(Serialize)]
struct Drawing {
    png: ByteBuf,
    job: String,
    problems: Vec<Diagnostic>,
}

#[wasm_bindgen]
pub fn draw(arguments: JsValue) -> Reply {
    call(arguments, |it: Run| {
        let (source, job, outputs) = it.run(true)?;
        let png = job.picture(&outputs).map_err(|error| source.locate(error))?.into();
        let problems =
            job.check(&outputs).err().map(|error| Diagnostic::all(source.locate(error).diagnostics()));
        Ok(Drawing { png, job: job.to_text(), problems: problems.unwrap_or_default() })
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Equiv {
    original: File,
    variant: File,
    execution: Execution,
    jobs: Vec<File>,
    seed: u64,
    effort: Option<NonZeroU16>,
    exact: bool,
    fast_math: bool,
    optimized_with: Option<Flags>,
}

#[derive(Serialize)]
struct Verdict {
    same: bool,
    text: String,
    difference: Option<String>,
    job: Option<String>,
}

#[wasm_bindgen]
pub fn equiv(arguments: JsValue) -> Reply {
    call(arguments, |it: Equiv| {
        let (options, mut host) = it.execution.split()?;
        let comparer = Comparer::new().options(options).seed(it.seed).exact(it.exact).fast_math(it.fast_math);
        let comparer = match it.optimized_with {
            Some(_) if it.exact || it.fast_math => {
                return Err(bad_argument("`optimizedWith` takes the place of `exact` and `fastMath`"));
            }
            Some(flags) => comparer.optimized_with(&flags.parse(&mut host)?).host(host),
            None => comparer.host(host),
        };
        let mut comparer = it.effort.into_iter().fold(comparer, Comparer::effort);
        for job in it.jobs {
            comparer = comparer.job(job.text()?, "");
        }
        let [original, variant] = [it.original, it.variant].map(|file| file.module(Reader::new()));
        let verdict = comparer.compare_sources(&original, &variant)?;
        let (same, text) = (verdict.comparison == Comparison::Same, verdict.to_string());
        let (difference, job) = match verdict.comparison {
            Comparison::Different { difference, job, .. } => (Some(difference), Some(job)),
            _ => (None, None),
        };
        Ok(Verdict { same, text, difference, job })
    })
}
