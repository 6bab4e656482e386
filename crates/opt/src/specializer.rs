//! Loads a module once, and emits many specialisations of it.

use std::collections::BTreeMap;

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_ir::Module;

use crate::options::Options;
use crate::pass_context::PassContext;
use crate::passes::SpecValues;
use crate::stats::Stats;
use crate::{constants, driver};

/// A module that is ready to be specialised. It can be shared between threads.
#[derive(Clone)]
pub struct Specializer {
    module: Module,
    options: Options,
}

impl Specializer {
    /// Loads a module, and runs the passes of `options` on it. With `-O` there, the work that all variants share
    /// is done once, and a variant has only to remove what its constants make dead.
    pub fn new(binary: &Binary<'_>, options: &Options) -> Result<Specializer> {
        // Loading it again leaves behind the nodes that the passes discarded, which each variant would copy.
        let words =
            driver::optimize(binary, &Options { max_id_bound: u32::MAX, ..options.clone() }, &mut ())?.words;
        let module = Module::load(&Binary::parse_with_max_id_bound(&words, u32::MAX)?)?;
        Ok(Specializer { module, options: Options { passes: Vec::new(), ..options.clone() } })
    }

    /// The `SpecId` of each constant that can be set, in ascending order.
    pub fn spec_ids(&self) -> Vec<u32> {
        let ids: std::collections::BTreeSet<u32> =
            constants::settable(&self.module.arena).map(|(_, spec_id)| spec_id).collect();
        ids.into_iter().collect()
    }

    /// The module with these constants frozen, as `--specialize` gives it. Each is a `SpecId` and the bits of its
    /// value; a Boolean is true unless they are 0. As in Vulkan, an id that the module lacks has no effect.
    pub fn variant(&self, values: &[(u32, u64)]) -> Result<Vec<u32>> {
        self.emit(|_| Ok(values.iter().copied().collect()))
    }

    /// The same for values as text, each under its [id](crate::SpecNames::resolve).
    pub fn variant_from_text(&self, values: &SpecValues) -> Result<Vec<u32>> {
        self.emit(|module| constants::read_values(module, values))
    }

    fn emit(&self, values: impl FnOnce(&Module) -> Result<BTreeMap<u32, u64>>) -> Result<Vec<u32>> {
        let (mut module, mut stats, mut observer) = (self.module.clone(), Stats::default(), ());
        let mut pcx = PassContext::new(&mut module, &self.options, &mut stats, &mut observer);
        pcx.prepare();
        let values = values(pcx.module)?;
        constants::specialize_to(&mut pcx, &values);
        module.emit(self.options.max_id_bound)
    }
}
