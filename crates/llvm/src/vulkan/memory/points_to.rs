//! A flow-insensitive points-to analysis, by inclusion (Andersen) for buffers and by unification (Steensgaard) for
//! variables. A set thus holds at most one private and one workgroup array, and stays small.
//!
//! Provenance also flows through integers, aggregates and memory, so a pointer can be recovered from any of them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::grammar::{Class, Decoration, Op, StorageClass};
use spirel_ir::Id;

use super::addresses::is_chain;
use super::regions::{Kind, RegionId, Regions};
use crate::builder::Builder;
use crate::vulkan::shader::Scope;

type Set = SmallVec<[RegionId; 4]>;

/// The regions that each value may point into.
#[derive(Default)]
pub struct Targets(FxHashMap<Id, Set>);

impl Targets {
    /// In descending order, so that the host's memory, which has no range to test, is the last.
    pub fn of(&self, value: Id) -> &[RegionId] {
        self.0.get(&value).map_or(&[], |set| set)
    }

    fn entry(&mut self, value: Id) -> &mut Set {
        self.0.entry(value).or_default()
    }
}

struct Analysis<'a> {
    regions: &'a mut Regions,
    has_addresses: bool,
    targets: Targets,
    /// For each representative, what the values stored in it may point into.
    contents: Vec<Set>,
    /// The merged regions whose contents are yet to be joined with those of their representatives.
    merged: Vec<RegionId>,
    has_changed: bool,
    /// Whether a pointer that still has no provenance is taken to come from the host.
    is_concluding: bool,
}

pub fn analyze(b: &Builder, scope: &Scope<'_>, regions: &mut Regions) -> Targets {
    let mut targets = Targets::default();
    regions.roots.iter().for_each(|(&root, &(region, _))| targets.entry(root).push(region));
    let mut analysis = Analysis {
        contents: vec![Set::new(); regions.count()],
        regions,
        has_addresses: scope.device.has_addresses,
        targets,
        merged: Vec::new(),
        has_changed: false,
        is_concluding: scope.device.has_addresses,
    };
    loop {
        for block in &b.function.blocks {
            block.phis.iter().chain(&block.body).for_each(|&id| analysis.transfer(b, id));
        }
        if !std::mem::take(&mut analysis.has_changed) && std::mem::replace(&mut analysis.is_concluding, true)
        {
            break;
        }
    }
    let mut targets = analysis.targets;
    for set in targets.0.values_mut() {
        set.iter_mut().for_each(|region| *region = regions.find(*region));
        set.sort_unstable_by(|a, b| b.cmp(a));
    }
    targets
}

impl Analysis<'_> {
    fn transfer(&mut self, b: &Builder, id: Id) {
        let (op, ty) = (b.op(id), b.ty(id));
        let is_access = matches!(op, Op::Load | Op::Store) || op.class() == Some(Class::Atomic);
        let mut found = Set::new();
        if is_access {
            let stored: Set = b.args(id).skip(1).flat_map(|value| self.targets.of(value)).copied().collect();
            for region in Set::from(self.targets.of(b.arg(id, 0))) {
                self.store(region, &stored);
                let region = self.regions.find(region);
                found.extend(self.contents[region as usize].iter().copied());
                match self.regions[region].kind {
                    _ if !b.is_pointer(ty) => {}
                    // Another launch may have left a pointer there, to a buffer that is not bound now.
                    Kind::Variables if !self.is_constant(b, b.arg(id, 0)) => found.push(Regions::PHYSICAL),
                    Kind::Constants | Kind::Variables => found.extend(self.regions.shared.iter().copied()),
                    Kind::Buffer { .. } => found.push(Regions::PHYSICAL),
                    _ => {}
                }
            }
        } else {
            let sources = b.args(id).filter(|&arg| !is_chain(op) || b.is_pointer(b.ty(arg)));
            sources.for_each(|arg| found.extend(self.targets.of(arg).iter().copied()));
        }
        if b.is_pointer(ty) {
            self.restrict(b, id, is_access, &mut found);
        }
        if !found.is_empty() && ty.is_some() && !b.is_bool(ty) {
            let mut own = std::mem::take(self.targets.entry(id));
            self.join(&mut own, &found);
            *self.targets.entry(id) = own;
        }
        while let Some(gone) = self.merged.pop() {
            let contents = std::mem::take(&mut self.contents[gone as usize]);
            self.store(gone, &contents);
        }
    }

    /// Keeps the regions that suit the class of the pointer `id`. One that is made from bits may also be the host's.
    fn restrict(&self, b: &Builder, id: Id, is_loaded: bool, found: &mut Set) {
        let class = b.class_of(id);
        found.retain(|&mut region| self.regions[region].admits(class));
        let is_made = is_loaded || !b.args(id).any(|arg| b.is_pointer(b.ty(arg)));
        // The program's constants hold only its own addresses.
        let is_own = is_loaded && self.is_constant(b, b.arg(id, 0));
        let may_be_foreign = !is_own && (self.has_addresses || self.is_concluding && found.is_empty());
        if is_made && may_be_foreign && !matches!(class, StorageClass::Function | StorageClass::Workgroup) {
            let foreign = self.regions.shared.iter().copied().chain([Regions::PHYSICAL]);
            found.extend(foreign.filter(|&region| self.regions[region].admits(class)));
        }
    }

    /// Whether `pointer` leads into constant memory, or plainly into a global that never changes.
    fn is_constant(&self, b: &Builder, pointer: Id) -> bool {
        let is_step = |op| is_chain(op) || matches!(op, Op::Bitcast | Op::PtrCastToGeneric);
        let mut bases = std::iter::successors(Some(pointer), |&id| is_step(b.op(id)).then(|| b.arg(id, 0)));
        self.targets.of(pointer).iter().all(|&region| region == Regions::CONSTANTS)
            || bases.any(|base| b.op(base) == Op::Variable && b.has_decoration(base, Decoration::Constant))
    }

    fn store(&mut self, region: RegionId, stored: &[RegionId]) {
        let region = self.regions.find(region) as usize;
        let mut contents = std::mem::take(&mut self.contents[region]);
        self.join(&mut contents, stored);
        self.contents[region] = contents;
    }

    fn join(&mut self, set: &mut Set, more: &[RegionId]) {
        for &region in more {
            let region = self.regions.find(region);
            let (kind, class) = (self.regions[region].kind, self.regions[region].class);
            let is_alike = |&&known: &&RegionId| {
                known == region
                    || kind == Kind::Array
                        && self.regions[known].kind == kind
                        && self.regions[known].class == class
            };
            match set.iter().find(is_alike).map(|&known| self.regions.find(known)) {
                Some(known) if known == region => continue,
                Some(known) => {
                    self.regions.merge(known, region);
                    self.merged.push(region);
                }
                None => set.push(region),
            }
            self.has_changed = true;
        }
    }
}
