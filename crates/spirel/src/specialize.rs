//! Specialisation at run time.

use std::fmt;

use spirel_opt::{Pass, SpecNames};

use crate::diagnostic::{Error, Result, Warning};
use crate::optimize::{Optimized, Optimizer};
use crate::words::parse;

/// A module that is loaded once, and gives a variant for each choice of its specialisation constants.
///
/// ```
/// let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
/// let specializer = spirel::Specializer::new(&words, &spirel::Optimizer::new().flag("-O")?)?;
/// let checked = specializer.specialize("SCALE=2")?;
/// let quick = specializer.variant(&[(specializer.spec_id("SCALE")?, 2_f32.to_bits().into())])?;
/// assert_eq!(checked.words, quick);
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone)]
pub struct Specializer {
    loaded: spirel_opt::Specializer,
    /// Those of the input, as the passes may have stripped them.
    names: SpecNames,
    optimizer: Optimizer,
    /// The input, by whose names the jobs of `verify` are read.
    original: Vec<u32>,
    shared: Optimized,
}

impl Specializer {
    /// Runs `optimizer` on the module, and keeps its settings. With `-O` there, the work that all variants share
    /// is done once.
    pub fn new(words: &[u32], optimizer: &Optimizer) -> Result<Specializer> {
        let shared = optimizer.optimize(words)?;
        let loaded = spirel_opt::Specializer::new(&parse(&shared.words)?, &optimizer.settings_for_result())?;
        Ok(Specializer {
            loaded,
            names: SpecNames::of(&parse(words)?),
            optimizer: optimizer.clone(),
            original: words.into(),
            shared,
        })
    }

    /// The module from which the variants are made, with the optimiser's report on it.
    pub fn shared(&self) -> &Optimized {
        &self.shared
    }

    /// What the optimiser had to say of the module.
    pub fn warnings(&self) -> &[Warning] {
        &self.shared.warnings
    }

    /// The `SpecId` of each constant that can be set, in ascending order.
    pub fn spec_ids(&self) -> Vec<u32> {
        self.loaded.spec_ids()
    }

    /// The `SpecId` of the constant that had this name in the input.
    pub fn spec_id(&self, name: &str) -> Result<u32> {
        Ok(self.names.id(name)?)
    }

    /// The module with these constants frozen, and without what that makes dead. For speed it is not validated.
    ///
    /// Each value is a `SpecId` and its bits, and a Boolean is true unless they are 0. As in Vulkan, an id that the
    /// module lacks has no effect.
    pub fn variant(&self, values: &[(u32, u64)]) -> Result<Vec<u32>> {
        Ok(self.loaded.variant(values)?)
    }

    /// A variant, from constants by name or id as `--specialize` takes them: `QUALITY=2,FOG=false,7=0.5`.
    ///
    /// The result is validated and verified if the optimiser's own results are. It has no statistics or timings. A constant
    /// that the optimiser has frozen is an error.
    pub fn specialize(&self, values: &str) -> Result<Optimized> {
        let Pass::Specialize(values) = format!("--specialize={values},").parse()? else {
            unreachable!("the flag names the pass")
        };
        let values = self.names.resolve(&values)?;
        let is_set = |key: &String| self.names.id(key).is_ok_and(|id| values.contains_key(&id.to_string()));
        let freezes = |pass: &&Pass| match pass {
            Pass::Specialize(frozen) => frozen.keys().any(is_set),
            Pass::FreezeSpecConst => !values.is_empty(),
            _ => false,
        };
        if let Some(pass) = self.optimizer.built_in_passes().find(freezes) {
            let error =
                Error::new("bad-argument", format!("`{pass}` has already frozen a constant that it sets"));
            return Err(error.with_help("give each constant either to the shared passes or to the variants"));
        }
        let (words, pass) = (self.loaded.variant_from_text(&values)?, Pass::Specialize(values));
        let warnings = self.names.warnings([&pass])?.into_iter().map(Warning).collect();
        let mut result = Optimized { words, warnings, ..Optimized::default() };
        self.optimizer.check_variant([&self.original, &self.shared.words], pass, &mut result)?;
        Ok(result)
    }
}

impl fmt::Debug for Specializer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Specializer").field("spec_ids", &self.spec_ids()).finish_non_exhaustive()
    }
}
