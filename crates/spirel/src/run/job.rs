//! One dispatch or draw with all its inputs, and what it leaves behind.

use std::collections::BTreeMap;
use std::fmt;

use spirel_core::Diagnostic;
use spirel_run::job::array::{self, Member};
use spirel_run::job::file::{JobFile, find_result};
use spirel_run::job::png::Picture;
use spirel_run::report::{Counts, Report};
use spirel_run::{Hosted, Interface, Interpreter, Key, Outcome, Program, Resource, Role, Stage};

use super::Runner;
use crate::diagnostic::{Error, Result};
use crate::source::TextFile;

/// A job file, with the text into which its errors point.
#[derive(Default)]
pub(super) struct Written {
    pub file: JobFile,
    pub text: Option<TextFile>,
}

impl Written {
    pub fn locate(&self, error: impl Into<Error>) -> Error {
        match &self.text {
            Some(text) => text.locate(error),
            None => error.into(),
        }
    }
}

/// An entry point with all its inputs, from [`Runner::prepare`].
///
/// ```
/// let shader = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
/// let job = spirel::Runner::new().seed(1).prepare(&shader, None)?;
/// let outputs = job.run()?;
/// assert_eq!(job.input("data").map(<[u8]>::len), outputs.bytes("data").map(<[u8]>::len));
/// # Ok::<(), spirel::Error>(())
/// ```
pub struct Job {
    pub(super) program: Program,
    pub(super) inputs: spirel_run::Job,
    pub(super) interpreter: Interpreter,
    pub(super) written: Option<Written>,
    pub(super) runner: Runner,
    /// If `program` was compiled from a kernel: that kernel, and its own inputs, from which `inputs` were made.
    pub(super) kernel: Option<(Hosted, spirel_run::Job)>,
}

/// What a run left behind.
#[derive(Clone, Debug)]
pub struct Outputs {
    outcome: Outcome,
    counts: Option<Counts>,
    /// The name of each result's variable.
    names: BTreeMap<Key, String>,
}

impl Outputs {
    /// The bytes of an output, or of a buffer or image that was written. `name` is as in a job file: that of its
    /// variable, or a key such as `buffer 0.1`.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        let (key, _) = self.names.iter().find(|(key, own)| *own == name || key.to_string() == name)?;
        Some(&self.outcome.resources.get(key)?.bytes)
    }

    /// What each call of `printf` or `DebugPrintf` printed, by invocation and then in order.
    pub fn printed(&self) -> impl Iterator<Item = &str> {
        self.outcome.printed.iter().map(|printed| &printed.text[..])
    }
}

impl Job {
    /// The bytes of an input, given or generated. `name` is as for [`Outputs::bytes`].
    pub fn input(&self, name: &str) -> Option<&[u8]> {
        let is_named = |key: Key| {
            key.to_string() == name || self.interface().resource(key).is_some_and(|it| it.name == name)
        };
        self.given().resources.iter().find(|&(&key, _)| is_named(key)).map(|(_, data)| data.bytes())
    }

    /// The text of a job file that has all the inputs.
    pub fn to_text(&self) -> String {
        JobFile::text_of(self.interface(), self.shown().setup(), self.given(), self.interpreter.subgroup_size)
    }

    /// Runs it in the interpreter. Use [`check`](Self::check) for what the job expects.
    pub fn run(&self) -> Result<Outputs> {
        let outcome = self.interpreter.watch(&self.program, &self.inputs, &mut self.runner.cancel());
        Ok(self.outputs(outcome.map_err(Diagnostic::from)?, None))
    }

    /// The same, and counts the executed instructions by opcode, for the reports.
    pub fn run_and_count(&self) -> Result<Outputs> {
        let mut watcher = (Counts::default(), self.runner.cancel());
        let outcome =
            self.interpreter.watch(&self.program, &self.inputs, &mut watcher).map_err(Diagnostic::from)?;
        Ok(self.outputs(outcome, Some(watcher.0)))
    }

    /// Runs it in the interpreter, and follows one invocation: `id` is its global id, its pixel or its vertex's number.
    /// `show` gets a row for each source line that it passes through, with the source variables that the line changed.
    pub fn run_and_trace(&self, id: [u64; 3], mut show: impl FnMut(&str)) -> Result<Outputs> {
        let outcome =
            self.interpreter.trace(&self.program, &self.inputs, id, &mut show, &self.runner.cancel());
        Ok(self.outputs(outcome.map_err(Diagnostic::from)?, None))
    }

    /// Fails with each expectation of the job file that `outputs` do not meet, and if one of them is undefined.
    pub fn check(&self, outputs: &Outputs) -> Result<()> {
        let mut problems = Vec::new();
        if let Some(written) = &self.written {
            let unmet = written.file.unmet(self.interface(), self.given(), &outputs.outcome);
            for sentence in unmet.map_err(|error| written.locate(error))? {
                problems.extend(written.locate(Diagnostic::new("unexpected-result", sentence)).0);
            }
        }
        problems.extend(outputs.outcome.undefined.clone().map(crate::Diagnostic::new));
        if problems.is_empty() { Ok(()) } else { Err(Error(problems)) }
    }

    /// The name of each output, and of each buffer and image that a run could write. Where several share a name, it
    /// gives their keys.
    pub fn result_names(&self) -> Vec<String> {
        let is_result = |resource: &&Resource| match resource.role {
            Role::Output => true,
            Role::Storage => self.given().resources.contains_key(&resource.key),
            Role::Image { ty, .. } => ty.storage || self.interface().stage == Stage::Kernel,
            _ => false,
        };
        let mut results: Vec<_> = self.interface().resources.iter().filter(is_result).collect();
        results.dedup_by_key(|resource| resource.key);
        let name = |resource: &Resource| match find_result(self.interface(), &resource.name) {
            Ok(found) if found.key == resource.key => resource.name.clone(),
            _ => resource.key.to_string(),
        };
        results.into_iter().map(name).collect()
    }

    /// Each member of an output, a buffer or an image as an [array](crate::array), whether or not the run changed it.
    /// `name` is as for [`Outputs::bytes`].
    pub fn arrays(&self, outputs: &Outputs, name: &str) -> Result<Vec<Member>> {
        let resource = find_result(self.interface(), name)?;
        let members = array::gather(self.interface(), resource, self.given(), &outputs.outcome);
        members
            .map_err(|error| Error::new("unsupported", format!("the result `{name}`: {}", error.message())))
    }

    /// The results as text for people. A drawn frame is left out.
    pub fn text(&self, outputs: &Outputs) -> String {
        self.report(outputs).text()
    }

    /// The same as JSON.
    pub fn json(&self, outputs: &Outputs) -> String {
        self.report(outputs).json()
    }

    /// The frame that a fragment shader drew, as a PNG file.
    pub fn picture(&self, outputs: &Outputs) -> Result<Vec<u8>> {
        Ok(Picture::of_frame(self.interface(), &self.inputs, &outputs.outcome)?.encode()?)
    }

    /// The entry point as the job file sees it.
    fn shown(&self) -> &Program {
        self.kernel.as_ref().map_or(&self.program, |kernel| kernel.0.signature())
    }

    fn given(&self) -> &spirel_run::Job {
        self.kernel.as_ref().map_or(&self.inputs, |kernel| &kernel.1)
    }

    fn interface(&self) -> &Interface {
        self.shown().interface()
    }

    pub(super) fn outputs(&self, outcome: Outcome, counts: Option<Counts>) -> Outputs {
        let outcome = match &self.kernel {
            Some((hosted, job)) => hosted.outcome(job, outcome),
            None => outcome,
        };
        let named = |&key: &Key| Some((key, self.interface().resource(key)?.name.clone()));
        Outputs { names: outcome.resources.keys().filter_map(named).collect(), outcome, counts }
    }

    fn report<'a>(&'a self, outputs: &'a Outputs) -> Report<'a> {
        Report {
            interface: self.interface(),
            job: self.given(),
            outcome: &outputs.outcome,
            counts: outputs.counts.as_ref(),
            with_outputs: !self.runner.draws,
        }
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("entry", &self.interface().name).finish_non_exhaustive()
    }
}
