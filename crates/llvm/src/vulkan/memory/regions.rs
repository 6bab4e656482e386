//! The regions of one kernel's memory, with their addresses and the integers that their arrays hold.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::Result;
use spirel_core::grammar::{Class, Op, StorageClass};
use spirel_ir::Id;

use super::accesses::{alignment, is_volatile, pieces};
use super::data::{Data, size_and_alignment};
use super::points_to::Targets;
use crate::builder::Builder;
use crate::vulkan::bindings::{Slot, Specialization};
use crate::vulkan::shader::Scope;

/// The most bytes that all the private and workgroup variables of a kernel may take.
const MAX_VARIABLE_BYTES: u64 = 1 << 26;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// All that the host's addresses reach. Without buffer device addresses, no access may go there.
    Physical,
    Constants,
    Variables,
    Buffer {
        slot: Slot,
        is_restricted: bool,
    },
    /// It has this position among the kernel's records.
    LocalArgument {
        record: usize,
    },
    /// Private or workgroup variables, which can be merged.
    Array,
}

pub type RegionId = u32;

pub struct Region {
    pub kind: Kind,
    pub class: StorageClass,
    /// The region that it has been merged into, or itself.
    parent: RegionId,
    /// Its range of addresses. The host's have none.
    pub base: u64,
    pub extent: u64,
    /// Whether its initial contents point into the program's buffers.
    pub holds_addresses: bool,
    /// The variables in an array, each with its offset.
    pub variables: Vec<(Id, u32)>,
    /// The length of a `local` argument.
    pub length: Id,
    /// The size in bytes of an array's elements.
    pub unit: u32,
    /// The sizes of its stores, and of its atomics, each added up.
    pub stored_sizes: u32,
    atomic_sizes: u32,
    /// The variable for each size of element. A buffer can be seen as several arrays.
    pub views: SmallVec<[(u32, Id); 1]>,
}

impl Region {
    /// Whether a pointer of `class` can lead into it.
    pub fn admits(&self, class: StorageClass) -> bool {
        match class {
            StorageClass::Generic => self.class != StorageClass::UniformConstant,
            StorageClass::UniformConstant => self.class == class || self.kind == Kind::Physical,
            _ => self.class == class,
        }
    }

    pub fn is_buffer(&self) -> bool {
        !matches!(self.kind, Kind::Array | Kind::LocalArgument { .. })
    }
}

/// The address of the program's constants or variables. Those of 64 bits lie where no device has memory.
pub fn fixed_base(b: &Builder, kind: Kind) -> u64 {
    let position = if kind == Kind::Constants { Regions::CONSTANTS } else { Regions::VARIABLES };
    if b.target.pointer_width == 64 { long_base(position) } else { u64::from(position) << 26 }
}

fn long_base(region: RegionId) -> u64 {
    (0x7E00_0000 + u64::from(region)) << 32
}

pub struct Regions {
    all: Vec<Region>,
    /// The region and offset of each variable and pointer argument.
    pub roots: FxHashMap<Id, (RegionId, u32)>,
    /// The buffers of the program that hold anything.
    pub shared: SmallVec<[RegionId; 2]>,
}

impl std::ops::Index<RegionId> for Regions {
    type Output = Region;

    fn index(&self, region: RegionId) -> &Region {
        &self.all[region as usize]
    }
}

impl std::ops::IndexMut<RegionId> for Regions {
    fn index_mut(&mut self, region: RegionId) -> &mut Region {
        &mut self.all[region as usize]
    }
}

impl Regions {
    pub const PHYSICAL: RegionId = 0;
    pub const CONSTANTS: RegionId = 1;
    pub const VARIABLES: RegionId = 2;

    /// Starts with the regions of the program, and one for each variable that the current function uses.
    pub fn new(b: &Builder, scope: &Scope<'_>, data: &Data) -> Regions {
        let mut regions = Regions { all: Vec::new(), roots: FxHashMap::default(), shared: SmallVec::new() };
        regions.add(Kind::Physical, StorageClass::CrossWorkgroup);
        for (kind, class, bytes) in [
            (Kind::Constants, StorageClass::UniformConstant, &data.constants),
            (Kind::Variables, StorageClass::CrossWorkgroup, &data.variables),
        ] {
            let region = regions.add(kind, class);
            (regions[region].base, regions[region].extent) = (fixed_base(b, kind), bytes.len() as u64);
            regions[region].holds_addresses = data.with_addresses.contains(&kind);
            regions.shared.extend((!bytes.is_empty()).then_some(region));
        }
        for variable in b.function.insts().flat_map(|id| b.args(id)).filter(|&id| b.op(id) == Op::Variable) {
            if let Some(&(kind, offset)) = data.places.get(&variable) {
                let region = if kind == Kind::Constants { Self::CONSTANTS } else { Self::VARIABLES };
                regions.roots.insert(variable, (region, offset));
            } else if matches!(b.class_of(variable), StorageClass::Function | StorageClass::Workgroup)
                && !regions.roots.contains_key(&variable)
                && !scope.kernel.native_variables.contains(&variable)
            {
                regions.add_root(b, variable, Kind::Array);
            }
        }
        regions
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    fn add(&mut self, kind: Kind, class: StorageClass) -> RegionId {
        let parent = self.all.len() as RegionId;
        self.all.push(Region {
            kind,
            class,
            parent,
            base: 0,
            extent: 0,
            holds_addresses: false,
            variables: Vec::new(),
            length: Id::NONE,
            unit: 4,
            stored_sizes: 0,
            atomic_sizes: 0,
            views: SmallVec::new(),
        });
        parent
    }

    pub fn add_root(&mut self, b: &Builder, pointer: Id, kind: Kind) {
        let class = Some(b.class_of(pointer)).filter(|&class| class != StorageClass::Generic);
        let region = self.add(kind, class.unwrap_or(StorageClass::CrossWorkgroup));
        self[region].variables.extend((kind == Kind::Array).then_some((pointer, 0)));
        self.roots.insert(pointer, (region, 0));
    }

    /// The representative of a region, with path halving.
    pub fn find(&mut self, mut region: RegionId) -> RegionId {
        while self[region].parent != region {
            self[region].parent = self[self[region].parent].parent;
            region = self[region].parent;
        }
        region
    }

    /// Merges two representatives into the earlier, so that the order of merging does not matter. Gives the other.
    pub fn merge(&mut self, first: RegionId, second: RegionId) -> RegionId {
        let gone = first.max(second);
        self[gone].parent = first.min(second);
        gone
    }

    /// Places the variables in their arrays, and gives each region its addresses and its unit.
    pub fn lay_out(&mut self, b: &mut Builder, scope: &mut Scope<'_>, targets: &Targets) -> Result<()> {
        let mut total = 0u64;
        let variables: Vec<Id> =
            self.all.iter_mut().filter_map(|region| Some(region.variables.pop()?.0)).collect();
        for variable in variables {
            let region = self.find(self.roots[&variable].0);
            let (size, align) = size_and_alignment(b, variable);
            total = total.saturating_add(size).saturating_add(2 * align);
            if total > MAX_VARIABLE_BYTES {
                let what = format!("a kernel with more than {MAX_VARIABLE_BYTES} bytes of variables");
                return Err(scope.origins.refuse(b, what));
            }
            let offset = self[region].extent.next_multiple_of(align);
            self[region].extent = (offset + size.max(1)).next_multiple_of(4);
            self[region].variables.push((variable, offset as u32));
            self.roots.insert(variable, (region, offset as u32));
        }
        self.assign_addresses(b);
        self.survey_accesses(b, scope, targets);
        let mut locals = 0;
        for region in self.all.iter_mut().filter(|region| region.class == StorageClass::Workgroup) {
            let narrowest = 1 << (region.stored_sizes | 4).trailing_zeros();
            region.unit = match region.atomic_sizes {
                0 if scope.device.integer_widths & (8 * narrowest) != 0 => narrowest,
                8.. => 8,
                _ => 4,
            };
            if let Kind::LocalArgument { record } = region.kind {
                let length = Specialization::LocalLength(locals);
                region.length = scope.module.spec_constant(b, length);
                scope.kernel.bindings.records[record]
                    .numbers
                    .extend([scope.module.spec_id(length), region.unit]);
                locals += 1;
            }
        }
        Ok(())
    }

    /// With 32 bits, the arrays come first and the arguments share what is left.
    fn assign_addresses(&mut self, b: &mut Builder) {
        let own = &mut self.all[Self::VARIABLES as usize + 1..];
        let arguments = own.iter().filter(|region| region.kind != Kind::Array).count() as u64;
        let (mut next_array, mut next_argument) = (3u64 << 26, 5u64 << 26);
        let share = ((1 << 32) - next_argument) / arguments.max(1) / 4096 * 4096;
        for (region, number) in own.iter_mut().zip(Self::VARIABLES + 1..) {
            if b.target.pointer_width == 64 {
                region.base = long_base(number);
                region.extent = if region.kind == Kind::Array { region.extent } else { u32::MAX.into() };
            } else if region.kind == Kind::Array {
                let align = region.variables.iter().map(|it| size_and_alignment(b, it.0).1).max();
                region.base = next_array.next_multiple_of(align.unwrap_or(4));
                next_array = region.base + region.extent + 4;
            } else {
                (region.base, region.extent) = (next_argument, share - 4);
                next_argument += share;
            }
        }
    }

    fn survey_accesses(&mut self, b: &mut Builder, scope: &mut Scope<'_>, targets: &Targets) {
        for id in b.function.insts().collect::<Vec<Id>>() {
            let (op, pointer) = (b.op(id), b.arg(id, 0));
            let is_atomic = op.class() == Some(Class::Atomic);
            if !(is_atomic || op == Op::Store || op == Op::Load) || targets.of(pointer).is_empty() {
                continue;
            }
            let ty = if op == Op::Store { b.ty(b.arg(id, 1)) } else { b.pointee(pointer) };
            let sizes = match op {
                Op::Load => 0,
                Op::Store => {
                    let align = alignment(b, id, ty);
                    pieces(b, ty, align).iter().fold(0, |all, it| all | it.size.min(it.align))
                }
                _ => b.layout(ty).size as u32,
            };
            for &region in targets.of(pointer) {
                let region = &mut self[region];
                *(if is_atomic { &mut region.atomic_sizes } else { &mut region.stored_sizes }) |= sizes;
                scope.kernel.is_coherent |= !is_atomic && is_volatile(b, id) && region.is_buffer();
            }
        }
    }
}
