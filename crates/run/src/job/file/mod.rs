//! Jobs as TOML files, which `docs/running.md` describes.
//!
//! Users keep these files, so every later release must read them whole: add fields, and change none. `given`
//! turns what a file says of one resource into bytes, with `members`, and `expected` checks results against it.
//! `supplied` adds the inputs that a caller gives, and `keys` finds the keys that were mistyped.
//!
//! Version 2 added members by name, scripted hits, `patch_vertices` and `robust`. It also refuses a number that is out of
//! range, a resource that is given twice and a mistyped key, all of which version 1 takes.

mod expected;
mod files;
mod given;
mod keys;
mod members;
mod supplied;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Location, Result};
use toml::Value;

pub use self::files::Files;
use self::given::{Given, flat_values};
use self::supplied::Supplied;
use crate::equiv::GivenJob;
use crate::generate::Generator;
use crate::job::{Hit, Link, MAX_BYTES, Sampler, refuse};
use crate::types::Scalar;
use crate::{
    Data, GivenConstant, Hosted, Interface, Interpreter, Job, Key, Outcome, Program, Resource, Role, Setup,
    Stage,
};

/// The newest version of the format.
const VERSION: u32 = 2;

const GIVEN_TWICE: &str = "it is given under another name too";

/// A job as it is written.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobFile {
    version: u32,
    /// As in [`Setup`].
    pub entry: Option<String>,
    /// As in [`Setup`].
    pub stage: Option<Stage>,
    size: Option<Vec<u32>>,
    local_size: Option<Vec<u32>>,
    global_offset: Option<Vec<u32>>,
    /// The size of a subgroup, if it matters.
    pub subgroup_size: Option<u32>,
    patch_vertices: Option<u32>,
    robust: Option<bool>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    constants: BTreeMap<String, Value>,
    inputs: BTreeMap<String, Given>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hits: Vec<Hit>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    expect: BTreeMap<String, Given>,
    /// What the paths in it are relative to.
    #[serde(skip)]
    files: Files,
    /// Inputs that the caller gave, whose contents win over the file's.
    #[serde(skip)]
    supplied: BTreeMap<String, Supplied>,
}

/// Up to three numbers, padded with `missing`.
fn axes(field: &str, given: &Option<Vec<u32>>, missing: u32) -> Result<[u32; 3]> {
    let given = given.as_deref().unwrap_or_default();
    if given.len() > 3 {
        return Err(refuse(format!("`{field}` has more than three numbers")));
    }
    Ok(std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(missing)))
}

/// A value as [`crate::types::Scalar::parse`] takes it. A string holds what TOML's numbers cannot.
fn spelling(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// Fails on a number of `hits` that has become an infinity.
fn check_range(hits: &Value) -> Result<()> {
    let tables = hits.as_array().into_iter().flatten().filter_map(Value::as_table);
    let mut numbers = tables.flat_map(toml::Table::values).flat_map(flat_values);
    match numbers.find(|text| Scalar::Float(32).overflows(text)) {
        Some(text) => Err(refuse(format!("a hit holds f32, and {text} is out of that range"))),
        None => Ok(()),
    }
}

impl JobFile {
    /// Parses the text of a job file. An error may point into the text.
    pub fn parse(text: &str, files: Files) -> Result<JobFile> {
        #[derive(Deserialize)]
        struct Head {
            version: Option<u32>,
            hits: Option<Value>,
        }
        let malformed = |error: toml::de::Error| {
            refuse(error.message()).at(error.span().map_or(Location::Module, Location::Text))
        };
        let Head { version, hits } = toml::from_str(text).map_err(malformed)?;
        match version {
            Some(version @ 1..=VERSION) => {
                let mut file = JobFile { files, ..toml::from_str(text).map_err(malformed)? };
                let entries = file.inputs.values_mut().chain(file.expect.values_mut());
                entries.for_each(|given| given.saturates = version == 1);
                hits.as_ref().map_or(Ok(()), check_range)?;
                Ok(file)
            }
            Some(version @ 3..) => Err(Diagnostic::newer_format("a job", version, VERSION)),
            _ => Err(refuse("the job has no version")
                .with_help(format!("begin the file with `version = {VERSION}`"))),
        }
    }

    /// A file that holds all of `job`, bit for bit. It has names to be read by people, and keys for a module without them.
    pub fn text_of(interface: &Interface, setup: &Setup, job: &Job, subgroup_size: u32) -> String {
        let is_kernel = interface.stage == Stage::Kernel;
        let dimensions = if is_kernel { job.dimensions.clamp(1, 3) as usize } else { 3 };
        let constants = interface.constants.iter().filter_map(|constant| {
            Some((constant.id.to_string(), constant.scalar.show(*setup.constants.get(&constant.id)?).into()))
        });
        let mut inputs = BTreeMap::new();
        for (&key, data) in &job.resources {
            let mut given = Given::of(interface, key, data, job.links.iter().filter(|link| link.from == key));
            let is_free = |name: &String| name.parse::<Key>().is_err() && !inputs.contains_key(name);
            let name = interface.resource(key).map(|resource| resource.name.clone()).filter(is_free);
            given.key = name.is_some().then(|| key.to_string());
            inputs.insert(name.unwrap_or_else(|| key.to_string()), given);
        }
        let file = JobFile {
            version: VERSION,
            entry: Some(interface.name.clone()),
            stage: Some(interface.stage),
            size: Some(job.size[..dimensions].into()),
            local_size: is_kernel.then(|| job.local_size[..dimensions].into()),
            global_offset: is_kernel.then(|| job.global_offset[..dimensions].into()),
            subgroup_size: Some(subgroup_size),
            patch_vertices: interface.stage.has_patches().then_some(job.patch_vertices),
            robust: job.robust.then_some(true),
            hits: job.hits.clone(),
            constants: constants.collect(),
            inputs,
            ..JobFile::default()
        };
        toml::to_string(&file).expect("a job has only what TOML can hold")
    }

    /// The constants that it sets. See [`Interface::constant`].
    pub fn constants(&self) -> impl Iterator<Item = GivenConstant> {
        let saturates = self.version == 1;
        self.constants.iter().map(move |(name, value)| GivenConstant {
            name: name.clone(),
            value: spelling(value),
            saturates,
        })
    }

    /// The job, which may still lack resources. A sampler that is not given is the default one.
    pub fn job(&self, interface: &Interface) -> Result<Job> {
        let lengths =
            [&self.size, &self.local_size, &self.global_offset].map(|axes| axes.as_ref().map_or(1, Vec::len));
        let mut job = Job {
            size: axes("size", &self.size, 1)?,
            local_size: axes("local_size", &self.local_size, 1)?,
            global_offset: axes("global_offset", &self.global_offset, 0)?,
            dimensions: if interface.stage == Stage::Kernel {
                lengths.into_iter().fold(1, usize::max) as u32
            } else {
                1
            },
            patch_vertices: self.patch_vertices.unwrap_or(Job::default().patch_vertices),
            hits: self.hits.clone(),
            robust: self.robust.unwrap_or(false),
            ..Job::default()
        };
        if self.patch_vertices.is_some() && !interface.stage.has_patches() {
            return Err(refuse("only a tessellation shader takes `patch_vertices`"));
        }
        if interface.stage != Stage::Kernel && (self.local_size.is_some() || self.global_offset.is_some()) {
            return Err(refuse("only a kernel takes `local_size` and `global_offset`"));
        }
        if let Some(fixed) =
            interface.local_size.filter(|&fixed| self.local_size.is_some() && fixed != job.local_size)
        {
            return Err(refuse(format!("the kernel requires a `local_size` of {fixed:?}")));
        }
        let (supplied, mut total) = (self.supplied_contents(interface)?, 0);
        let mut count = |data: &Data| {
            total += data.bytes().len();
            match total {
                ..=MAX_BYTES => Ok(()),
                _ => Err(refuse(format!("the inputs have more than {MAX_BYTES} bytes in all"))),
            }
        };
        supplied.values().try_for_each(&mut count)?;
        for (name, given) in &self.inputs {
            let about = |error: Diagnostic| refuse(format!("the input `{name}`: {}", error.message()));
            let name = given.key.as_ref().unwrap_or(name);
            let resources = find(interface, name, takes_input)?;
            let mut insert = |key, data| {
                count(&data)?;
                // A job of version 1 must still run, with the entry that is last by name.
                match job.resources.insert(key, data).is_some() && self.version > 1 {
                    true => Err(about(refuse(GIVEN_TWICE))),
                    false => Ok(()),
                }
            };
            for resource in resources.iter().filter(|resource| !supplied.contains_key(&resource.key)) {
                let data = match (resource.role, given.sampler) {
                    (Role::Sampler { .. }, Some(sampler)) => Data::Sampler(sampler),
                    (Role::Sampler { .. }, None) => continue,
                    (Role::Image { ty, .. }, _) => {
                        Data::Image(given.image(Some(ty), &self.files).map_err(about)?)
                    }
                    _ => Data::Bytes(
                        given.bytes(Some((&interface.types, resource.ty)), &self.files).map_err(about)?,
                    ),
                };
                insert(resource.key, data)?;
            }
            // Another module that the job was saved for may use what this one does not.
            let Some(key) = resources.first().map(|resource| resource.key).or(name.parse().ok()) else {
                continue;
            };
            if resources.is_empty() {
                insert(key, given.untyped(key, &self.files).map_err(about)?)?;
            }
            given.check_use(&resources).map_err(about)?;
            for (offset, to) in &given.links {
                let link = offset.parse().ok().zip(to.parse().ok()).map(|(offset, to)| Link {
                    from: key,
                    offset,
                    to,
                });
                job.links.push(
                    link.ok_or_else(|| {
                        about(refuse("a link must be written as `OFFSET = \"addressed N\"`"))
                    })?,
                );
            }
        }
        job.resources.extend(supplied);
        for resource in
            interface.resources.iter().filter(|resource| matches!(resource.role, Role::Sampler { .. }))
        {
            job.resources.entry(resource.key).or_insert(Data::Sampler(Sampler::default()));
        }
        Ok(job)
    }

    /// A shader that was a kernel takes a kernel's job, unless the file gives the shader's own resources.
    pub fn hosted(&self, shader: &Program) -> Result<Option<Hosted>> {
        Ok(Hosted::new(shader)?.filter(|hosted| match self.job(shader.interface()) {
            Err(_) => true,
            Ok(job) if job.resources.keys().any(|key| matches!(key, Key::Argument(_))) => true,
            Ok(job) => job.resources.values().all(|data| data.bytes().is_empty()) && hosted.is_typed(),
        }))
    }

    /// The job for a comparison of `original`, with `variant` if that is known. What `chosen` sets wins over the file.
    pub fn given(
        &self,
        original: &Binary<'_>,
        variant: Option<&Binary<'_>>,
        chosen: &Setup,
    ) -> Result<GivenJob> {
        let (entry, stage) = (chosen.entry.clone().or(self.entry.clone()), chosen.stage.or(self.stage));
        let mut setup =
            Setup { entry, stage, ..Setup::default() }.with_constants(original, self.constants())?;
        setup.constants.extend(&chosen.constants);
        let (program, subgroup_size) = (Program::new(original, &setup)?, self.subgroup_size);
        let Some(hosted) = self.hosted(&program)? else {
            self.check_keys(&program, variant)?;
            return Ok(GivenJob { setup, job: self.job(program.interface())?, subgroup_size });
        };
        let (kernel, mut generator) = (hosted.signature(), Generator::new(0));
        self.check_keys(kernel, None)?;
        let mut job = self.job(kernel.interface())?;
        generator.lengthen_for(kernel.interface(), &job);
        generator.complete(kernel, &mut job);
        let size = subgroup_size.unwrap_or(Interpreter::default().subgroup_size);
        let (program, job) = hosted.launch(&program, &job, size).map_err(|error| error.diagnostic)?;
        Ok(GivenJob { setup: program.setup().clone(), job, subgroup_size })
    }

    /// A sentence for each expected result that `outcome` does not match.
    pub fn unmet(&self, interface: &Interface, job: &Job, outcome: &Outcome) -> Result<Vec<String>> {
        let mut unmet = Vec::new();
        for (name, given) in &self.expect {
            let resource = find_result(interface, given.key.as_ref().unwrap_or(name))?;
            let mismatch = given.mismatch(interface, resource, job, outcome, &self.files);
            unmet.extend(
                mismatch.map_err(|error| refuse(format!("the expected `{name}`: {}", error.message())))?,
            );
        }
        Ok(unmet)
    }
}

fn takes_input(role: Role) -> bool {
    !matches!(role, Role::Output | Role::AccelerationStructure)
}

/// The output, buffer or image that has this name or key.
pub fn find_result<'a>(interface: &'a Interface, name: &str) -> Result<&'a Resource> {
    let found =
        find(interface, name, |role| matches!(role, Role::Output | Role::Storage | Role::Image { .. }))?;
    found.first().copied().ok_or_else(|| refuse(format!("the module has no result `{name}`")))
}

fn names_nothing<'a>(name: &str, candidates: impl Iterator<Item = &'a Resource>) -> Diagnostic {
    let labels: Vec<_> = candidates.map(Resource::label).collect();
    let help =
        if labels.is_empty() { "there is none".into() } else { format!("there are {}", labels.join(", ")) };
    refuse(format!("the entry point uses nothing that `{name}` could name here")).with_help(help)
}

/// The resources that have this name or key. There are none only for a key.
fn find<'a>(interface: &'a Interface, name: &str, is_wanted: fn(Role) -> bool) -> Result<Vec<&'a Resource>> {
    let (candidates, key) =
        (interface.resources.iter().filter(|resource| is_wanted(resource.role)), name.parse::<Key>().ok());
    let mut found: Vec<_> =
        candidates.clone().filter(|resource| resource.name == name || Some(resource.key) == key).collect();
    found.dedup_by_key(|resource| resource.key);
    if found.is_empty() && key.is_none() {
        return Err(names_nothing(name, candidates));
    }
    if found.iter().any(|resource| resource.id != found[0].id) {
        let keys: Vec<_> = found.iter().map(|resource| format!("\"{}\"", resource.key)).collect();
        return Err(refuse(format!("several variables are called `{name}`"))
            .with_help(format!("write {}", keys.join(" or "))));
    }
    let shares = |other: &&Resource| {
        other.role == Role::Reply && found.iter().any(|it| it.key == other.key && it.id != other.id)
    };
    if let Some(other) = candidates.clone().find(shares).filter(|_| key.is_none()) {
        let help =
            format!("write \"{}\", with one value for each trace or call that passes either", other.key);
        return Err(refuse(format!("`{name}` shares its values with `{}`", other.name)).with_help(help));
    }
    Ok(found)
}
