//! Finds specialisation constants by their names.
//!
//! Names are read from the input of a run, as a pass may strip them or remove the constant.

use std::collections::BTreeSet;

use spirel_core::binary::Binary;
use spirel_core::grammar::Decoration;
use spirel_core::view::{Names, View};
use spirel_core::{Diagnostic, Result, suggest};

use crate::passes::{Pass, SpecValues};

/// The `SpecId` of each specialisation constant of a module, with its name.
#[derive(Clone, Debug)]
pub struct SpecNames(Vec<(u32, Option<String>)>);

impl SpecNames {
    /// Reads those of `binary`.
    pub fn of(binary: &Binary<'_>) -> SpecNames {
        let (view, names) = (View::new(binary), Names::new(binary));
        let ids = view.all_decorations().iter().filter(|applied| applied.kind == Decoration::SpecId);
        SpecNames(
            ids.map(|it| (it.value(), binary.inst(it.target).result().and_then(|id| names.get(id))))
                .collect(),
        )
    }

    /// A warning for each value of a `--specialize` among `passes` whose constant the module lacks, or an earlier pass
    /// has frozen. A constant that was only removed as unused gets none.
    pub fn warnings<'a>(&self, passes: impl IntoIterator<Item = &'a Pass>) -> Result<Vec<String>> {
        let all: BTreeSet<u32> = self.0.iter().map(|&(id, _)| id).collect();
        let (mut settable, mut warnings) = (all.clone(), Vec::new());
        for pass in passes {
            match pass {
                Pass::FreezeSpecConst => settable.clear(),
                Pass::Specialize(values) => {
                    for key in values.keys() {
                        let id = self.id(key)?;
                        if !all.contains(&id) {
                            warnings.push(format!("there is no specialisation constant {id}"));
                        } else if !settable.remove(&id) {
                            warnings.push(format!("the specialisation constant {id} is already frozen"));
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(warnings)
    }

    /// The `SpecId` that `key` is, or that the constant of that name has.
    pub fn id(&self, key: &str) -> Result<u32> {
        if let Ok(id) = key.parse() {
            return Ok(id);
        }
        let named = || self.0.iter().filter_map(|(id, name)| Some((*id, name.as_deref()?)));
        let ids: BTreeSet<u32> = named().filter(|&(_, name)| name == key).map(|(id, _)| id).collect();
        match Vec::from_iter(ids)[..] {
            [id] => Ok(id),
            [first, second, ..] => {
                let message =
                    format!("the specialisation constants {first} and {second} are both called `{key}`");
                Err(Diagnostic::new("bad-argument", message).with_help("give the id instead"))
            }
            [] => {
                let help = match named().next() {
                    None if !self.0.is_empty() => "the module's constants have no names: give the id instead",
                    _ => "`spirel reflect` lists the module's constants",
                };
                let error =
                    Diagnostic::new("bad-argument", format!("there is no specialisation constant `{key}`"));
                Err(suggest(error.with_help(help), "", key.as_bytes(), named().map(|(_, name)| name)))
            }
        }
    }

    /// The same values, each under its id.
    pub fn resolve(&self, values: &SpecValues) -> Result<SpecValues> {
        let mut resolved = SpecValues::new();
        for (key, value) in values {
            let id = self.id(key)?;
            if resolved.insert(id.to_string(), value.clone()).is_some() {
                return Err(Diagnostic::new(
                    "bad-argument",
                    format!("the constant {id} is given two values"),
                ));
            }
        }
        Ok(resolved)
    }
}

impl Pass {
    /// The same pass, with the id in the module `input` in place of the name of each specialisation constant.
    #[doc(hidden)]
    pub fn with_spec_ids(&self, input: &[u32]) -> Result<Pass> {
        let resolve =
            |values| SpecNames::of(&Binary::parse_with_max_id_bound(input, u32::MAX)?).resolve(values);
        Ok(match self {
            Pass::Specialize(values) => Pass::Specialize(resolve(values)?),
            Pass::SetSpecConstDefaultValue(values) => Pass::SetSpecConstDefaultValue(resolve(values)?),
            _ => self.clone(),
        })
    }
}
