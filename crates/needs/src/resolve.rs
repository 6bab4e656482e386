//! Chooses the capabilities, extensions and versions that meet a module's needs on a target.
//!
//! The choice is a greedy set cover. Needs with the fewest alternatives go first, so that later needs can reuse their
//! choices. All choices follow the order of the subjects, never that of the instructions. A need that the target
//! cannot meet is reported and then met anyway, so that one run finds every violation.

use std::collections::BTreeMap;

use spirel_core::grammar::{Capability, Extension};
use spirel_core::{Diagnostic, Version};

use crate::feature::any_of;
use crate::target::oldest_version;
use crate::{CapabilitySet, Declarations, Force, Need, Needs, Offer, Requirement, Target, offer};

/// What to declare, each with its cause.
#[derive(Clone, Debug, Default)]
pub struct Resolution {
    /// The capabilities to declare. None implies another.
    pub capabilities: BTreeMap<Capability, Need>,
    /// Those that are needed too, but that the others imply.
    pub implied: BTreeMap<Capability, Need>,
    /// The extensions to declare.
    pub extensions: BTreeMap<Extension, Need>,
    /// The oldest version that will do with those extensions, unless that is 1.0.
    pub oldest: Option<(Version, Need)>,
    /// The newest version that will do, unless all will.
    pub newest: Option<(Version, Need)>,
    /// All that the target cannot give.
    pub violations: Vec<Diagnostic>,
}

impl Resolution {
    /// The least version that the module can have.
    pub fn least_version(&self) -> Version {
        self.oldest.map_or(Version::V1_0, |(version, _)| version)
    }

    /// The capabilities to declare, and all that they imply.
    pub fn covered(&self) -> CapabilitySet {
        self.capabilities.keys().copied().collect::<CapabilitySet>().covered()
    }
}

impl Needs {
    /// Meets every need. What the module has `declared` breaks ties, and is kept where a need is possible.
    pub fn resolve(&self, target: &Target, declared: &Declarations) -> Resolution {
        Resolver::run(self, target, declared, false)
    }

    /// Meets the needs that can be met with what the module has `declared`, and passes over the others.
    pub(crate) fn resolve_within(&self, target: &Target, declared: &Declarations) -> Resolution {
        Resolver::run(self, target, declared, true)
    }
}

struct Resolver<'a> {
    target: &'a Target,
    declared: &'a Declarations,
    only_declared: bool,
    /// The newest version that both the target and the module's contents allow.
    ceiling: Version,
    chosen: BTreeMap<Capability, Need>,
    covered: CapabilitySet,
    out: Resolution,
}

impl Resolver<'_> {
    fn run(needs: &Needs, target: &Target, declared: &Declarations, only_declared: bool) -> Resolution {
        let newest = needs.iter().filter_map(|need| Some((need.requirement.last?, *need))).min();
        let ceiling = match (target.version, newest) {
            (None, Some((last, _))) => last.min(target.newest()),
            _ => target.newest(),
        };
        let out = Resolution { newest, ..Resolution::default() };
        let (chosen, covered) = Default::default();
        let mut resolver = Resolver { target, declared, only_declared, ceiling, chosen, covered, out };
        let mut needs = resolver.definite(needs);
        needs.sort_by_key(|need| need.requirement.capabilities.len());
        resolver.choose_capabilities(&needs);
        resolver.choose_extensions(&needs);
        resolver.check_versions(&needs);
        resolver.out
    }

    /// The needs, with each that is possible or waived turned into a need for what is declared.
    fn definite(&self, needs: &Needs) -> Vec<Need> {
        let enabled = &self.declared.enabled;
        let has_extension =
            |extension| enabled.extensions.contains(extension) && self.target.allowed.contains(extension);
        let (mut certain, mut possible) = (Vec::new(), Vec::new());
        for &need in needs.iter() {
            let Requirement { capabilities, extensions, .. } = need.requirement;
            let with =
                |capabilities| Need { requirement: Requirement { capabilities, ..need.requirement }, ..need };
            let is_met = enabled.capabilities.contains_any(capabilities);
            let is_waived = need.waivers().iter().any(|&waiver| {
                let is_needed =
                    |other: &Need| other.force != Force::Possible && other.requirement.extensions == [waiver];
                if self.only_declared { has_extension(waiver) } else { needs.iter().any(is_needed) }
            });
            let declared_of =
                |list: &'static [Capability]| list.chunks(1).filter(|one| enabled.has(one[0])).map(with);
            if need.force == Force::Possible {
                possible.extend(declared_of(capabilities));
                possible.extend(extensions.iter().any(|&extension| has_extension(extension)).then_some(need));
            } else if is_waived && !is_met {
                let requirement =
                    Requirement { extensions: need.waivers(), first: None, ..Requirement::NONE };
                certain.push(Need { requirement, ..need });
            } else if self.only_declared && !is_met && !capabilities.is_empty() {
                certain.extend(declared_of(need.tolerated()));
            } else {
                certain.push(need);
            }
        }
        certain.append(&mut possible);
        certain
    }

    fn is_usable(&self, capability: Capability) -> bool {
        let (declared, requirement) = (self.declared, self.target.requirement(capability));
        if self.only_declared {
            let is_provided = declared.enabled.lack(&requirement).is_none()
                && offer(self.target.env, capability) != Offer::Never;
            return declared.names(capability) || declared.enabled.has(capability) && is_provided;
        }
        self.target.offers(capability, self.ceiling)
    }

    fn choose_capabilities(&mut self, needs: &[Need]) {
        for need in needs {
            let alternatives = need.requirement.capabilities;
            if alternatives.is_empty()
                || alternatives.iter().any(|&one| self.covered.contains(one) && self.is_usable(one))
            {
                continue;
            }
            let choice = self.choose(need);
            self.chosen.entry(choice).or_insert(*need);
            self.covered.cover(choice);
        }

        // A later choice may have made an earlier one needless, by implying it or by meeting its need.
        let mut kept: CapabilitySet = self.chosen.keys().copied().collect();
        for &capability in self.chosen.keys().rev() {
            kept.remove(capability);
            let rest = kept.covered();
            let is_met = |need: &Need| {
                need.requirement.capabilities.is_empty() || rest.contains_any(need.requirement.capabilities)
            };
            if !needs.iter().all(is_met) {
                kept.insert(capability);
            }
        }
        self.covered = kept.covered();
        self.out
            .capabilities
            .extend(self.chosen.iter().filter(|&(&capability, _)| kept.contains(capability)));
        for need in needs.iter().filter(|need| !kept.contains_any(need.requirement.capabilities)) {
            let met_by = need.requirement.capabilities.iter().find(|&&one| self.covered.contains(one));
            if let Some(&capability) = met_by {
                self.out.implied.entry(capability).or_insert(*need);
            }
        }
    }

    fn choose(&mut self, need: &Need) -> Capability {
        let alternatives = need.requirement.capabilities;
        let rank = |&capability: &Capability| self.rank(capability);
        if let Some(best) = alternatives.iter().copied().filter(|&one| self.is_usable(one)).min_by_key(rank) {
            return best;
        }
        // A capability that cannot be declared itself may still be implied by one that is.
        let implies = |&stronger: &Capability| {
            CapabilitySet::from_iter([stronger]).covered().contains_any(alternatives)
        };
        let declared = self.declared.capabilities.iter().map(|&(capability, _)| capability);
        if let Some(stronger) = declared.filter(implies).filter(|&one| self.is_usable(one)).min_by_key(rank) {
            return stronger;
        }
        let best = alternatives
            .iter()
            .copied()
            .min_by_key(|one| (offer(self.target.env, *one) == Offer::Never, rank(one)));
        let best = best.unwrap_or(alternatives[0]);
        if offer(self.target.env, best) == Offer::Never {
            let (names, env) = (any_of(alternatives), self.target.env);
            self.violation(
                "unavailable-capability",
                need,
                format!("needs the capability {names}, which {env} lacks"),
            );
        }
        best
    }

    /// The rank of a candidate capability. Lower is better.
    fn rank(&self, capability: Capability) -> impl Ord + use<> {
        let implied = CapabilitySet::from_iter([capability]).covered();
        let crosses =
            |from, to| self.covered.contains(from) && !self.covered.contains(to) && implied.contains(to);
        let requirement = self.target.requirement(capability);
        let is_core = requirement.is_core_in(self.ceiling);
        let shares_extension = |&other: &Capability| match self.target.requirement(other).extensions {
            [only] => !is_core && requirement.extensions.contains(only),
            _ => false,
        };
        (
            crosses(Capability::Shader, Capability::Kernel)
                || crosses(Capability::Kernel, Capability::Shader),
            self.target.avoided.contains(capability),
            !self.declared.enabled.has(capability),
            !is_core,
            !is_core && requirement.extensions.iter().all(|&extension| self.is_too_new(extension)),
            !self.chosen.keys().any(shares_extension),
            requirement.extensions.iter().filter(|_| !is_core).map(|&extension| vendor_rank(extension)).min(),
        )
    }

    /// Whether the specification of `extension` asks for a later version than the module can have.
    fn is_too_new(&self, extension: Extension) -> bool {
        oldest_version(extension).0 > self.ceiling
    }

    fn choose_extensions(&mut self, needs: &[Need]) {
        let of_capability =
            |(&capability, &need): (&Capability, &Need)| (self.target.requirement(capability), need);
        let mut wanted: Vec<(Requirement, Need)> =
            needs.iter().map(|&need| (need.requirement, need)).collect();
        wanted.extend(self.out.capabilities.iter().map(of_capability));
        // A capability that is only implied needs no extension itself, but the instructions that it enables do.
        let implied = self.out.implied.iter().filter(|&(&capability, _)| self.is_usable(capability));
        wanted.extend(implied.map(of_capability));
        wanted.sort_by_key(|(requirement, _)| requirement.extensions.len());
        for (requirement, need) in wanted {
            match requirement.first {
                Some(first) if first <= self.ceiling || requirement.extensions.is_empty() => {
                    self.raise(first, &need)
                }
                _ => self.choose_extension(&requirement, &need),
            }
        }
    }

    fn choose_extension(&mut self, requirement: &Requirement, need: &Need) {
        let declared = self.declared.enabled.extensions;
        let allowed = if self.only_declared { declared } else { self.target.allowed };
        let rank = |&extension: &Extension| {
            let is_new = !self.out.extensions.contains_key(&extension);
            let preference =
                (!declared.contains(extension), self.is_too_new(extension), vendor_rank(extension));
            (!allowed.contains(extension), is_new, preference)
        };
        let Some(best) = requirement.extensions.iter().copied().min_by_key(rank) else { return };
        if !allowed.contains(best) {
            if self.only_declared {
                return;
            }
            if !self.out.extensions.contains_key(&best) {
                let or_version =
                    requirement.first.map(|first| format!("SPIR-V {first}, or ")).unwrap_or_default();
                let names = any_of(requirement.extensions);
                self.violation(
                    "forbidden-extension",
                    need,
                    format!("needs {or_version}{names}, which is not allowed"),
                );
            }
        }
        self.out.extensions.entry(best).or_insert(*need);
        // Compilers use some extensions with older versions than they should, and drivers take that.
        let (first, is_enforced) = oldest_version(best);
        self.raise(if is_enforced { first } else { first.min(self.declared.enabled.version) }, need);
    }

    fn raise(&mut self, first: Version, need: &Need) {
        if first > self.out.least_version() {
            self.out.oldest = Some((first, *need));
        }
        let newest = self.target.newest();
        if first > newest {
            self.violation(
                "wrong-version",
                need,
                format!("needs SPIR-V {first}, but the target is SPIR-V {newest}"),
            );
        }
    }

    fn check_versions(&mut self, needs: &[Need]) {
        for need in needs {
            if let (Some(last), Some(version)) = (need.requirement.last, self.target.version)
                && last < version
            {
                let problem = format!("needs SPIR-V {last} or earlier, but the target is SPIR-V {version}");
                self.violation("wrong-version", need, problem);
            }
        }
        if let (Some((first, new)), Some((last, old))) = (self.out.oldest, self.out.newest)
            && last < first
        {
            let at = old.site.offset;
            let problem =
                format!("needs SPIR-V {first}, but {old} at word {at} needs SPIR-V {last} or earlier");
            self.violation("version-conflict", &new, problem);
        }
    }

    fn violation(&mut self, code: &'static str, need: &Need, problem: String) {
        let error = Diagnostic::new(code, format!("{need} {problem}")).at(need.site.location());
        if !self.out.violations.contains(&error) {
            self.out.violations.push(error);
        }
    }
}

/// Khronos' extensions come first, then those of several vendors.
fn vendor_rank(extension: Extension) -> usize {
    ["SPV_KHR_", "SPV_EXT_"].iter().position(|prefix| extension.name().starts_with(prefix)).unwrap_or(2)
}
