//! Vulkan's assignment of locations and components: flattens the type of an input or output into its leaves.

use std::fmt;

use bitflags::bitflags;
use smallvec::SmallVec;
use spirel_core::grammar::{BuiltIn, Decoration, Op};
use spirel_ir::{Arena, Id};

/// No device has this many locations. A variable that reaches past them is opaque.
pub(crate) const MAX_LOCATIONS: u32 = 256;

/// The most leaves of a variable: one for each component of each location.
const MAX_LEAVES: usize = 4 * MAX_LOCATIONS as usize;

/// The deepest nesting of aggregates that is flattened.
const MAX_DEPTH: usize = 16;

/// A bit for each lane of a vector.
pub(crate) type Mask = u8;

macro_rules! qualifiers {
    ($($flag:ident = $bit:literal: $decoration:ident,)*) => {
        bitflags! {
            /// The decorations without an operand that a leaf has, or inherits from what contains it.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub(crate) struct Qualifiers: u16 {
                $(const $flag = 1 << $bit;)*
                /// Transform feedback captures the leaf, as it has an `Offset`.
                const CAPTURED = 1 << 15;
            }
        }

        const DECORATIONS: &[(Qualifiers, Decoration)] = &[$((Qualifiers::$flag, Decoration::$decoration)),*];
    };
}

qualifiers! {
    FLAT = 0: Flat,
    NO_PERSPECTIVE = 1: NoPerspective,
    CENTROID = 2: Centroid,
    SAMPLE = 3: Sample,
    EXPLICIT = 4: ExplicitInterpAMD,
    PER_VERTEX = 5: PerVertexKHR,
    PATCH = 6: Patch,
    PER_PRIMITIVE = 7: PerPrimitiveEXT,
    INVARIANT = 8: Invariant,
    RELAXED = 9: RelaxedPrecision,
    PASSTHROUGH = 10: PassthroughNV,
    PER_VIEW = 11: PerViewNV,
    PER_TASK = 12: PerTaskNV,
    VOLATILE = 13: Volatile,
}

impl Qualifiers {
    fn of(decoration: Decoration) -> Qualifiers {
        match decoration {
            Decoration::Offset => Qualifiers::CAPTURED,
            _ => DECORATIONS.iter().find(|row| row.1 == decoration).map(|row| row.0).unwrap_or_default(),
        }
    }

    /// Those of `target` and of any of its members.
    pub fn anywhere_on(arena: &Arena, target: Id) -> Qualifiers {
        arena.decorations(target).map(|(decoration, _)| Qualifiers::of(decoration)).collect()
    }

    pub fn decorations(self) -> impl Iterator<Item = Decoration> {
        DECORATIONS.iter().filter(move |row| self.contains(row.0)).map(|row| row.1)
    }
}

/// The type of a lane, in terms that are the same in every module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Number {
    pub is_float: bool,
    pub width: u32,
    is_signed: bool,
}

impl Number {
    /// That of a scalar, a vector or a matrix.
    pub fn of(arena: &Arena, ty: Id) -> Option<Number> {
        let lane = arena.lane_type(ty);
        arena.shape(lane)?;
        let (is_float, is_signed) = (arena.op(lane) == Op::TypeFloat, arena.literal(lane, 1) == Some(1));
        Some(Number { is_float, width: arena.literal(lane, 0)?, is_signed })
    }

    /// How many components of a location one lane takes.
    pub fn components(self) -> u32 {
        self.width.div_ceil(32)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = match self {
            Number { is_float: true, .. } => 'f',
            Number { is_signed: true, .. } => 'i',
            _ => 'u',
        };
        write!(f, "{letter}{}", self.width)
    }
}

/// A scalar or a vector within a variable, or a built-in of any type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Leaf {
    /// The indices that lead to it, after that of the vertex.
    pub path: SmallVec<[u32; 4]>,
    pub ty: Id,
    pub built_in: Option<BuiltIn>,
    pub qualifiers: Qualifiers,
    pub number: Number,
    /// A built-in counts as one lane.
    pub lanes: u32,
    pub location: u32,
    pub component: u32,
    /// The type and first location of what Vulkan matches as a whole: the variable, or a member of its structs.
    pub unit: (Id, u32),
}

impl Leaf {
    pub fn all_lanes(&self) -> Mask {
        (1 << self.lanes) - 1
    }

    /// The location and component at which a lane starts.
    pub fn slot(&self, lane: u32) -> (u32, u32) {
        let component = self.component + lane * self.number.components();
        (self.location + component / 4, component % 4)
    }

    pub fn last_location(&self) -> u32 {
        self.slot(self.lanes - 1).0
    }
}

/// A set of the components of locations.
#[derive(Clone)]
pub(crate) struct Slots([u8; MAX_LOCATIONS as usize]);

impl Default for Slots {
    fn default() -> Slots {
        Slots([0; MAX_LOCATIONS as usize])
    }
}

impl Slots {
    fn components(leaf: &Leaf, lane: u32) -> (usize, u8) {
        let (location, component) = leaf.slot(lane);
        (location as usize, ((1 << leaf.number.components()) - 1) << component)
    }

    pub fn insert(&mut self, leaf: &Leaf, lanes: Mask) {
        for lane in (0..leaf.lanes).filter(|lane| lanes >> lane & 1 == 1 && leaf.built_in.is_none()) {
            let (location, components) = Slots::components(leaf, lane);
            self.0[location] |= components;
        }
    }

    pub fn insert_locations(&mut self, locations: impl IntoIterator<Item = u32>) {
        for location in locations.into_iter().filter(|&location| location < MAX_LOCATIONS) {
            self.0[location as usize] = 0xF;
        }
    }

    pub fn extend(&mut self, other: &Slots) {
        self.0.iter_mut().zip(other.0).for_each(|(own, more)| *own |= more);
    }

    /// The lanes of `leaf`, which is no built-in, that lie in the set.
    pub fn lanes_of(&self, leaf: &Leaf) -> Mask {
        let holds = |&lane: &u32| {
            let (location, components) = Slots::components(leaf, lane);
            self.0[location] & components != 0
        };
        (0..leaf.lanes).filter(holds).map(|lane| 1 << lane).sum()
    }

    pub fn locations(&self) -> impl Iterator<Item = u32> {
        (0..MAX_LOCATIONS).filter(|&location| self.0[location as usize] != 0)
    }
}

/// A part of the type that has yet to be flattened.
#[derive(Clone, Default)]
struct Pending {
    leaf: Leaf,
    /// Its own `Location`. Without one, it follows the previous leaf.
    location: Option<u32>,
    /// Whether an array or a matrix contains it, which is then its unit.
    is_element: bool,
}

impl Pending {
    /// Applies a decoration, whose operand is `value`.
    fn decorate(&mut self, decoration: Decoration, value: Option<u32>) {
        match decoration {
            Decoration::Location => self.location = value,
            Decoration::Component => self.leaf.component = value.unwrap_or(0),
            Decoration::BuiltIn => self.leaf.built_in = value.map(BuiltIn),
            _ => self.leaf.qualifiers |= Qualifiers::of(decoration),
        }
    }

    fn parts(&self, arena: &Arena, count: u32) -> Vec<Pending> {
        let ty = self.leaf.ty;
        let is_element = self.is_element || arena.op(ty) != Op::TypeStruct;
        let part = |index: u32| {
            let mut leaf = Leaf { ty: arena.element_type(ty, index), ..self.leaf.clone() };
            leaf.path.push(index);
            Pending { leaf, location: None, is_element }
        };
        let mut parts: Vec<Pending> = (0..count).map(part).collect();
        for (decoration, annotation) in arena.decorations(ty) {
            if let Some(part) = arena.member_of(annotation).and_then(|at| parts.get_mut(at as usize)) {
                part.decorate(decoration, arena.literal(annotation, 2));
            }
        }
        parts
    }
}

/// The leaves of `variable`, whose type is `ty` for one vertex, in the order of their paths.
///
/// There are none if a location is missing or too high, if a length is a specialisation constant, if a type is not
/// numeric, or once `fuel` runs out. Each part of the type costs one unit of that.
pub(super) fn leaves(arena: &Arena, variable: Id, ty: Id, fuel: &mut u32) -> Option<Vec<Leaf>> {
    let mut whole = Pending { leaf: Leaf { ty, lanes: 1, ..Leaf::default() }, ..Pending::default() };
    for (decoration, annotation) in arena.decorations(variable) {
        whole.decorate(decoration, arena.literal(annotation, 1));
    }
    let (mut leaves, mut stack, mut next) = (Vec::new(), vec![whole], None);
    while let Some(mut part) = stack.pop() {
        let ty = part.leaf.ty;
        next = part.location.or(next);
        if !part.is_element {
            part.leaf.unit = (ty, next.unwrap_or(0));
        }
        if part.leaf.built_in.is_some() {
            leaves.push(part.leaf);
        } else if matches!(arena.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix) {
            let count = arena.element_count(ty).filter(|_| part.leaf.path.len() < MAX_DEPTH)?;
            (leaves.len() + stack.len() + count as usize <= MAX_LEAVES).then_some(())?;
            *fuel = fuel.checked_sub(count)?;
            stack.extend(part.parts(arena, count).into_iter().rev());
        } else {
            let (number, lanes) = (Number::of(arena, ty)?, arena.lane_count(ty).unwrap_or(1));
            let location = next.filter(|&location| location < MAX_LOCATIONS - 1)?;
            let (size, component) = (lanes.checked_mul(number.components())?, part.leaf.component);
            let fits = component == 0 || component < 4 && size <= 4 - component;
            (fits && (1..=4).contains(&lanes) && number.width <= 64).then_some(())?;
            let leaf = Leaf { number, lanes, location, ..part.leaf };
            next = Some(leaf.last_location() + 1);
            leaves.push(leaf);
        }
    }
    Some(leaves)
}
