//! A flow-insensitive points-to analysis, by inclusion (Andersen) for buffers and by unification (Steensgaard) for
//! variables. A set thus holds at most one private and one workgroup array, and stays small.
//!
//! Provenance also flows through integers, aggregates and memory, so a pointer can be recovered from any of them.
//!
//! A worklist holds the uses of the values whose sets have grown, and the accesses to the regions whose contents have. So
//! each is visited at most once for each region that a set can gain.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::grammar::{Class, Decoration, Op};
use spirel_ir::Id;

use super::addresses::{Chain, is_chain};
use super::regions::{Kind, RegionId, Regions};
use crate::builder::Builder;

type Set = SmallVec<[RegionId; 4]>;

/// The regions that each value may point into.
#[derive(Default)]
pub struct Targets(FxHashMap<Id, Set>);

impl Targets {
    /// In descending order, so that the host's memory, which has no range to test, is the last.
    pub fn of(&self, value: Id) -> &[RegionId] {
        self.0.get(&value).map_or(&[], |set| set)
    }

    /// Records that `pointer` may also lead into the host's memory.
    pub fn add_physical(&mut self, pointer: Id) {
        self.entry(pointer).push(Regions::PHYSICAL);
    }

    fn entry(&mut self, value: Id) -> &mut Set {
        self.0.entry(value).or_default()
    }
}

pub fn is_access(op: Op) -> bool {
    matches!(op, Op::Load | Op::Store) || op.class() == Some(Class::Atomic)
}

/// The operands whose bits the result of `id`, or the memory that it accesses, may hold. An index is not one.
pub fn sources(b: &Builder, id: Id) -> impl Iterator<Item = Id> {
    let is_indexed = is_chain(b.op(id));
    b.args(id).filter(move |&arg| !is_indexed || b.is_pointer(b.ty(arg)))
}

/// Whether `id` is a pointer that is made from bits, and not from another pointer.
pub fn is_made(b: &Builder, id: Id) -> bool {
    b.is_pointer(b.ty(id)) && (is_access(b.op(id)) || !b.args(id).any(|arg| b.is_pointer(b.ty(arg))))
}

/// Whether `pointer` leads into constant memory, or plainly into a global that never changes.
pub fn is_constant(b: &mut Builder, targets: &Targets, pointer: Id) -> bool {
    targets.of(pointer).iter().all(|&region| region == Regions::CONSTANTS) || {
        let root = Chain::to_root(b, pointer).base;
        b.op(root) == Op::Variable && b.has_decoration(root, Decoration::Constant)
    }
}

/// What is stored in a representative region.
#[derive(Clone, Default)]
struct Contents {
    /// What the values may point into.
    targets: Set,
    /// The accesses that have read that since it last grew.
    readers: Vec<Id>,
}

struct Analysis<'a> {
    regions: &'a mut Regions,
    has_addresses: bool,
    targets: Targets,
    contents: Vec<Contents>,
    users: FxHashMap<Id, SmallVec<[Id; 4]>>,
    /// Instructions, each with the operand whose set has grown. An access looks at all its operands.
    worklist: Vec<(Id, Id)>,
    /// The merged regions whose contents are yet to be joined with those of their representatives.
    merged: Vec<RegionId>,
}

pub fn analyze(b: &mut Builder, has_addresses: bool, regions: &mut Regions) -> Targets {
    let roots: Vec<(Id, RegionId)> = regions.roots.iter().map(|(&root, place)| (root, place.0)).collect();
    let mut analysis = Analysis {
        contents: vec![Contents::default(); regions.count()],
        regions,
        has_addresses,
        targets: Targets::default(),
        users: FxHashMap::default(),
        worklist: Vec::new(),
        merged: Vec::new(),
    };
    roots.into_iter().for_each(|(root, region)| analysis.targets.entry(root).push(region));
    for &id in b.function.blocks.iter().flat_map(|block| block.phis.iter().chain(&block.body)) {
        analysis.worklist.extend(is_made(b, id).then_some((id, Id::NONE)));
        for source in sources(b, id).filter(|&source| !b.is_constant(source)) {
            analysis.users.entry(source).or_default().push(id);
            analysis.worklist.extend(analysis.regions.roots.contains_key(&source).then_some((id, source)));
        }
    }
    while let Some((id, source)) = analysis.worklist.pop() {
        analysis.transfer(b, id, source);
        analysis.join_merged();
    }
    let mut targets = analysis.targets;
    for set in targets.0.values_mut() {
        set.iter_mut().for_each(|region| *region = regions.find(*region));
        set.sort_unstable_by(|a, b| b.cmp(a));
    }
    targets
}

impl Analysis<'_> {
    fn transfer(&mut self, b: &mut Builder, id: Id, source: Id) {
        let (is_access, ty) = (is_access(b.op(id)), b.ty(id));
        let mut found = if is_access { self.access(b, id) } else { Set::from(self.targets.of(source)) };
        if b.is_pointer(ty) {
            // The program's constants hold only its own addresses.
            if self.has_addresses
                && is_made(b, id)
                && !(is_access && is_constant(b, &self.targets, b.arg(id, 0)))
            {
                found.extend(self.regions.shared.iter().copied().chain([Regions::PHYSICAL]));
            }
            let class = b.class_of(id);
            found.retain(|&mut region| self.regions[region].admits(class));
        }
        if !found.is_empty() && ty.is_some() && !b.is_bool(ty) {
            let mut own = std::mem::take(self.targets.entry(id));
            if self.join(&mut own, &found) {
                self.worklist.extend(self.users.get(&id).into_iter().flatten().map(|&user| (user, id)));
            }
            *self.targets.entry(id) = own;
        }
    }

    /// Stores what the access `id` writes, and gives the targets of what it reads.
    fn access(&mut self, b: &Builder, id: Id) -> Set {
        let stored: Set = b.args(id).skip(1).flat_map(|value| self.targets.of(value)).copied().collect();
        let mut found = Set::new();
        for region in Set::from(self.targets.of(b.arg(id, 0))) {
            // Storing may merge the region itself, so its readers are those of whichever represents it afterwards.
            self.store(region, &stored);
            if b.op(id) != Op::Store {
                let contents = &mut self.contents[self.regions.find(region) as usize];
                found.extend_from_slice(&contents.targets);
                contents.readers.push(id);
                if self.regions[region].holds_addresses {
                    found.extend_from_slice(&self.regions.shared);
                }
            }
        }
        found
    }

    fn store(&mut self, region: RegionId, stored: &[RegionId]) {
        let region = self.regions.find(region) as usize;
        let mut contents = std::mem::take(&mut self.contents[region]);
        if self.join(&mut contents.targets, stored) {
            self.worklist.extend(contents.readers.drain(..).map(|reader| (reader, Id::NONE)));
        }
        self.contents[region] = contents;
    }

    fn join_merged(&mut self) {
        while let Some(region) = self.merged.pop() {
            let mut gone = std::mem::take(&mut self.contents[region as usize]);
            self.store(region, &gone.targets);
            let kept = &mut self.contents[self.regions.find(region) as usize];
            if gone.targets.len() != kept.targets.len() {
                self.worklist.extend(gone.readers.drain(..).map(|reader| (reader, Id::NONE)));
            }
            // The shorter list is the one that moves.
            if gone.readers.len() > kept.readers.len() {
                std::mem::swap(&mut gone.readers, &mut kept.readers);
            }
            kept.readers.append(&mut gone.readers);
        }
    }

    /// Whether `set` grows. An array is instead merged with the one of its class that the set has.
    fn join(&mut self, set: &mut Set, more: &[RegionId]) -> bool {
        let length = set.len();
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
                Some(known) if known == region => {}
                Some(known) => self.merged.push(self.regions.merge(known, region)),
                None => set.push(region),
            }
        }
        set.len() > length
    }
}
