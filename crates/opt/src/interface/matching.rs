//! Checks that the varyings of two consecutive stages fit each other, by the rules of "Interface Matching" in Vulkan's specification.
//!
//! An input, or a member of one, matches the output or member at its location if the two have the same type, apart from
//! the array of vertices. An opaque variable cannot be checked, and gets a warning.

use rustc_hash::FxHashMap;
use spirel_core::Diagnostic;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::text::one_line;
use spirel_ir::{Arena, Id, Module};

use super::layout::{Leaf, Number, Qualifiers};
use super::variables::{Interface, Variable};
use crate::edit::EntryPoint;

/// The decorations that both sides must have, or neither.
const MATCHED: Qualifiers = Qualifiers::PATCH.union(Qualifiers::PER_PRIMITIVE);

/// One entry point, as a stage of a pipeline.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub module: &'a Module,
    pub interface: &'a Interface,
    pub entry: &'a EntryPoint,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<String>,
}

impl Findings {
    pub fn mismatch(&mut self, vuid: Option<&str>, message: String) {
        self.errors.push(Diagnostic::new("interface-mismatch", message).with_vuid(vuid.map(Into::into)));
    }
}

/// A leaf of a variable of one side.
#[derive(Clone, Copy)]
struct End<'a> {
    side: Side<'a>,
    variable: &'a Variable,
    leaf: &'a Leaf,
}

impl End<'_> {
    /// The name of its unit.
    fn name(&self) -> Option<String> {
        let (arena, mut ty) = (&self.side.module.arena, self.variable.ty);
        let is_member = |&&index: &&u32| {
            let whole = std::mem::replace(&mut ty, Id::NONE);
            ty = arena.element_type(whole, index);
            arena.op(whole) == Op::TypeStruct
        };
        let depth = self.leaf.path.iter().take_while(is_member).count();
        self.variable.name_of(arena, &self.leaf.path[..depth])
    }

    fn label(&self) -> String {
        let name = match self.name() {
            Some(name) => format!("`{}`", one_line(&name)),
            None => self.side.module.describe(self.variable.id),
        };
        let place = match (self.leaf.unit.1, self.leaf.component) {
            (location, 0) => format!("location {location}"),
            (location, component) => format!("location {location}, component {component}"),
        };
        let noun = if self.variable.class == StorageClass::Input { "input" } else { "output" };
        format!("the {noun} {name} ({place}) of {}", self.side.name)
    }

    fn type_name(&self) -> String {
        let arena = &self.side.module.arena;
        let (unit, leaf) = (type_name(arena, self.leaf.unit.0), type_name(arena, self.leaf.ty));
        if unit.starts_with("struct") {
            format!("{unit} with {leaf} at location {}", self.leaf.location)
        } else {
            unit
        }
    }
}

/// A name such as `f32x4[3]`, which is the same in every module.
fn type_name(arena: &Arena, mut ty: Id) -> String {
    let mut lengths = String::new();
    while arena.op(ty) == Op::TypeArray {
        lengths += &format!("[{}]", arena.element_count(ty).unwrap_or(0));
        ty = arena.arg(ty, 0);
    }
    let base = match Number::of(arena, ty).zip(arena.shape(ty)) {
        Some((number, shape)) if shape.columns > 1 => format!("{number}x{}x{}", shape.rows, shape.columns),
        Some((number, shape)) if shape.rows > 1 => format!("{number}x{}", shape.rows),
        Some((number, _)) => number.to_string(),
        None => "struct".into(),
    };
    base + &lengths
}

/// Adds to `findings` an error for each input of `consumer` that `producer` does not match.
pub(crate) fn check(producer: Side<'_>, consumer: Side<'_>, findings: &mut Findings) {
    let outputs = producer.interface.given_by(producer.entry);
    let inputs = consumer.interface.listed(consumer.entry, StorageClass::Input);
    for (side, variables) in [(producer, &outputs), (consumer, &inputs)] {
        for variable in variables.iter().filter(|variable| variable.is_opaque && !variable.is_built_in) {
            let name = side.module.describe(variable.id);
            findings
                .warnings
                .push(format!("{name} of {} is not matched, as its locations are not fixed", side.name));
        }
    }
    let given = Outputs::new(producer, &outputs);
    for &variable in &inputs {
        // One error is enough for a variable.
        let errors = findings.errors.len();
        for leaf in variable.leaves.iter().filter(|leaf| leaf.built_in.is_none()) {
            if findings.errors.len() == errors {
                given.check(End { side: consumer, variable, leaf }, findings);
            }
        }
    }
}

/// The outputs of the earlier stage.
struct Outputs<'a> {
    name: &'a str,
    /// By whether it is per patch, and by the slot of each lane.
    by_slot: FxHashMap<(bool, (u32, u32)), End<'a>>,
    by_name: FxHashMap<String, End<'a>>,
    /// The first location that an opaque output may take.
    unknown_from: u32,
}

impl<'a> Outputs<'a> {
    fn new(side: Side<'a>, variables: &[&'a Variable]) -> Self {
        let possible = variables.iter().filter_map(|it| it.possible_locations(&side.module.arena).next());
        let leaves = variables
            .iter()
            .flat_map(|&variable| variable.leaves.iter().map(move |leaf| End { side, variable, leaf }));
        let mut outputs = Outputs {
            name: side.name,
            by_slot: FxHashMap::default(),
            by_name: FxHashMap::default(),
            unknown_from: possible.min().unwrap_or(u32::MAX),
        };
        for end in leaves.filter(|end| end.leaf.built_in.is_none()) {
            let is_patch = end.leaf.qualifiers.contains(Qualifiers::PATCH);
            outputs.by_slot.extend((0..end.leaf.lanes).map(|lane| ((is_patch, end.leaf.slot(lane)), end)));
            outputs.by_name.extend(end.name().map(|name| (name, end)));
        }
        outputs
    }

    fn check(&self, input: End<'_>, findings: &mut Findings) {
        let (leaf, is_patch) = (input.leaf, input.leaf.qualifiers.contains(Qualifiers::PATCH));
        let found =
            [is_patch, !is_patch].into_iter().find_map(|space| self.by_slot.get(&(space, leaf.slot(0))));
        let namesake = input.name().and_then(|name| self.by_name.get(&name));
        let Some(output) = found else {
            if leaf.location < self.unknown_from {
                let hint = namesake
                    .map(|output| format!(", though there is {}", output.label()))
                    .unwrap_or_default();
                let message = format!("{} matches no output of {}{hint}", input.label(), self.name);
                findings.mismatch(Some("VUID-RuntimeSpirv-OpEntryPoint-08743"), message);
            }
            return;
        };
        let starts_alike = (leaf.unit.1, leaf.slot(0)) == (output.leaf.unit.1, output.leaf.slot(0));
        let are_vectors =
            [input, *output].iter().all(|end| end.leaf.unit.0 == end.leaf.ty && end.leaf.lanes > 1);
        let is_shorter = are_vectors && leaf.number == output.leaf.number && leaf.lanes < output.leaf.lanes;
        let types = || {
            let [own, other] = [input, *output].map(|end| format!("{} is {}", end.label(), end.type_name()));
            format!("{own}, but {other}")
        };
        if let Some(decoration) = ((leaf.qualifiers ^ output.leaf.qualifiers) & MATCHED).decorations().next()
        {
            let has_it = leaf.qualifiers.decorations().any(|own| own == decoration);
            let [with, without] = if has_it { [input, *output] } else { [*output, input] };
            let message = format!("{} is {decoration}, but {} is not", with.label(), without.label());
            findings.mismatch(Some("VUID-RuntimeSpirv-OpVariable-08746"), message);
        } else if starts_alike && is_shorter {
            findings.warnings.push(format!("{}, which needs the feature maintenance4", types()));
        } else if !starts_alike || input.type_name() != output.type_name() {
            findings.mismatch(Some("VUID-RuntimeSpirv-OpEntryPoint-07754"), types());
        } else if let Some(namesake) = namesake.filter(|_| input.name() != output.name())
            && leaf.location == leaf.unit.1
        {
            findings.warnings.push(format!(
                "{} gets {}, and not {}",
                input.label(),
                output.label(),
                namesake.label()
            ));
        }
    }
}
