//! Tells a mistyped key from one that is meant for another module.
//!
//! A job that was saved for a module must also run on its optimised form, which may have lost a resource. Such a job leaves
//! nothing out. A mistyped key does leave out the resource that was meant, which would then be generated in silence.

use std::collections::BTreeSet;
use std::mem::discriminant;

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::binary::Binary;

use super::{JobFile, find, names_nothing, takes_input};
use crate::{Key, Program, Resource, Role};

impl JobFile {
    /// Fails on an input whose key neither `program` nor the `other` module of a comparison declares, and to which no link
    /// leads. The file may have such a key if it leaves nothing out or is of version 1, and the caller's inputs never may.
    pub fn check_keys(&self, program: &Program, other: Option<&Binary<'_>>) -> Result<()> {
        let written = self.inputs.iter().map(|(name, given)| (given.key.as_ref().unwrap_or(name), true));
        let (mut named, mut strays) = (BTreeSet::new(), Vec::new());
        for (name, is_written) in written.chain(self.supplied.keys().map(|name| (name, false))) {
            let found = find(program.interface(), name, takes_input)?;
            strays.extend(name.parse::<Key>().ok().filter(|_| found.is_empty()).map(|key| (key, is_written)));
            named.extend(found.iter().map(|resource| resource.key));
        }
        let inputs = program.interface().resources.iter().filter(|resource| takes_input(resource.role));
        let left_out: Vec<&Resource> =
            inputs.clone().filter(|resource| !named.contains(&resource.key)).collect();
        let needs_more = left_out.iter().any(|resource| !is_optional(resource));
        let kinds: FxHashSet<_> = left_out.iter().map(|resource| discriminant(&resource.key)).collect();
        let may_be_mistyped = |key: Key| needs_more || kinds.contains(&discriminant(&key));
        strays.retain(|&(key, is_written)| !is_written || self.version > 1 && may_be_mistyped(key));
        if strays.is_empty() {
            return Ok(());
        }
        let other = other.and_then(|other| Program::new(other, program.setup()).ok());
        let links = self.inputs.values().flat_map(|given| given.links.values());
        let mut known: BTreeSet<Key> = links.filter_map(|to| to.parse().ok()).collect();
        for program in [program].into_iter().chain(&other) {
            known.extend(program.declared_keys()?.into_iter().filter(|key| !matches!(key, Key::Output(_))));
        }
        match strays.iter().find(|(key, _)| !known.contains(key)) {
            Some((key, _)) => Err(names_nothing(&key.to_string(), inputs)),
            None => Ok(()),
        }
    }
}

/// Whether a job is whole without it.
fn is_optional(resource: &Resource) -> bool {
    matches!(resource.role, Role::Sampler { .. } | Role::Reply) || matches!(resource.key, Key::Addressed(_))
}
