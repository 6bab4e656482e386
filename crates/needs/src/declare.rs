//! Reads a module's capabilities and extensions, and replaces them with those that it needs.

use spirel_core::binary::{Binary, Header, decode_string, encode_string, first_word};
use spirel_core::grammar::{Capability, Extension, Op};
use spirel_core::{Diagnostic, Location, Result, TargetEnv, Version};

use crate::{Declared, ExtensionSet, Needs, Resolution, Site, Target};

/// A module's `OpCapability` and `OpExtension` instructions, known to the grammar or not.
#[derive(Clone, Debug)]
pub struct Declarations {
    /// What they enable.
    pub enabled: Declared,
    /// The capabilities, in order.
    pub capabilities: Vec<(Capability, Site)>,
    /// The extensions, in order.
    pub extensions: Vec<(String, Site)>,
}

impl Declarations {
    /// What a module declares before its memory model.
    pub fn of(binary: &Binary<'_>) -> Declarations {
        let (mut capabilities, mut extensions) = (Vec::new(), Vec::new());
        let mut enabled = Declared::new(binary.header().version);
        for inst in binary.insts().take_while(|inst| inst.op() != Op::MemoryModel) {
            match (inst.op(), inst.operands()) {
                (Op::Capability, &[capability]) | (Op::ConditionalCapabilityINTEL, &[_, capability]) => {
                    enabled.capabilities.cover(Capability(capability));
                    capabilities.push((Capability(capability), inst.into()));
                }
                (Op::Extension, name) | (Op::ConditionalExtensionINTEL, [_, name @ ..]) => {
                    let name = decode_string(name);
                    enabled.extensions.extend(Extension::named(&name));
                    extensions.push((name, inst.into()));
                }
                _ => {}
            }
        }
        Declarations { enabled, capabilities, extensions }
    }

    /// Whether `capability` is declared itself, and not only implied.
    pub fn names(&self, capability: Capability) -> bool {
        self.capabilities.iter().any(|&(declared, _)| declared == capability)
    }
}

/// The module without the capabilities and extensions that it does not need. One capability may be replaced by a
/// weaker one that it implies, but nothing new is enabled. Its version stays, whatever `target` says.
/// `needs` are the module's.
pub fn trim(binary: &Binary<'_>, needs: &Needs, target: &Target) -> Vec<u32> {
    let version = binary.header().version;
    let target = Target { version: Some(version), allowed: ExtensionSet::all(), ..*target };
    let resolution = needs.resolve_within(&target, &Declarations::of(binary));
    rewrite(binary, &resolution, version, needs.opaque.is_some())
}

/// The module with just the capabilities and extensions that it needs, whichever it had. It gets the target's
/// version, or else the least that will do.
///
/// Only the header's version changes: [`retarget`](crate::retarget) also rewrites the constructs that differ between
/// versions. A module that is free to have any version must list only inputs and outputs in its entry points.
pub fn infer(binary: &Binary<'_>, target: &Target) -> Result<Vec<u32>, Violations> {
    let needs = Needs::of(binary)?;
    let mut declared = Declarations::of(binary);
    if target.version.is_none() {
        // The module's version is yet to be chosen, so it excuses no extension from the version that it asks for.
        declared.enabled.version = Version::LATEST;
    }
    let resolution = needs.resolve(target, &declared);
    if !resolution.violations.is_empty() {
        return Err(Violations(resolution.violations));
    }
    let version = target.version.unwrap_or(resolution.least_version());
    Ok(rewrite(binary, &resolution, version, needs.opaque.is_some()))
}

/// A module with the declarations that it lacked, so that the rest of it can be validated.
#[derive(Clone, Debug)]
pub struct Completed {
    /// The module, with all that it declared before.
    pub words: Vec<u32>,
    /// How many words were added.
    added: usize,
    /// The position of the first word after the original's declarations.
    body: usize,
}

impl Completed {
    /// Adds what is missing, whether or not `env` offers it.
    pub fn new(binary: &Binary<'_>, env: TargetEnv) -> Result<Completed> {
        let version = binary.header().version;
        let target = Target { version: Some(version), ..Target::new(env) };
        let resolution = Needs::of(binary)?.resolve(&target, &Declarations::of(binary));
        let words = rewrite(binary, &resolution, version, true);
        let first = binary.insts().find(|inst| !matches!(inst.op(), Op::Capability | Op::Extension));
        let body = first.map_or(usize::MAX, |inst| inst.offset as usize);
        Ok(Completed { added: words.len() - binary.words().len(), words, body })
    }

    /// Maps an error's location back to the original module. An error about a declaration gets no location.
    pub fn in_original(&self, error: Diagnostic) -> Diagnostic {
        let Location::Word(word) = *error.location() else { return error };
        let word = word.checked_sub(self.added).filter(|&word| word >= self.body);
        error.at(word.map_or(Location::Module, Location::Word))
    }
}

/// The reasons why a module cannot be made to fit its target. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violations(pub Vec<Diagnostic>);

impl From<Diagnostic> for Violations {
    fn from(error: Diagnostic) -> Violations {
        Violations(vec![error])
    }
}

impl From<Violations> for Diagnostic {
    /// Several violations become one error, with a note for each.
    fn from(Violations(mut errors): Violations) -> Diagnostic {
        if errors.len() == 1 {
            return errors.remove(0);
        }
        Diagnostic::new("unmet-needs", format!("the target cannot meet {} needs", errors.len()))
            .with_notes(errors.iter().map(Diagnostic::message))
    }
}

/// Declarations that stay keep their order. What the grammar lacks always stays.
fn rewrite(binary: &Binary<'_>, resolution: &Resolution, version: Version, keep_all: bool) -> Vec<u32> {
    let declared = Declarations::of(binary);
    let mut words = Vec::with_capacity(binary.words().len() + 32);
    words.extend(Header { version, ..binary.header() }.words());
    let copy = |words: &mut Vec<u32>, site: Site| words.extend(binary.inst(site.index).words);

    let is_there = |capability| declared.names(capability) || keep_all && declared.enabled.has(capability);
    // New capabilities go first, as a conditional declaration may depend on one.
    for capability in resolution.capabilities.keys().filter(|&&capability| !is_there(capability)) {
        words.extend([first_word(Op::Capability, 2), capability.0]);
    }
    let mut capabilities = resolution.capabilities.clone();
    for &(capability, site) in &declared.capabilities {
        if capabilities.remove(&capability).is_some() || keep_all || capability.entry().is_none() {
            copy(&mut words, site);
        }
    }

    let mut extensions = resolution.extensions.clone();
    for (name, site) in &declared.extensions {
        if Extension::named(name).is_none_or(|extension| extensions.remove(&extension).is_some()) || keep_all
        {
            copy(&mut words, *site);
        }
    }
    for extension in extensions.into_keys() {
        let name: Vec<u32> = encode_string(extension.name().as_bytes()).collect();
        words.push(first_word(Op::Extension, 1 + name.len()));
        words.extend(name);
    }

    let sites =
        declared.capabilities.iter().map(|row| row.1).chain(declared.extensions.iter().map(|row| row.1));
    let mut written: Vec<u32> = sites.map(|site| site.index).collect();
    written.sort_unstable();
    for inst in binary.insts().filter(|inst| written.binary_search(&inst.index).is_err()) {
        words.extend(inst.words);
    }
    words
}
