//! Vulkan's assignment of locations and components to inputs and outputs.

use rustc_hash::FxHashMap;

use super::Shader;
use crate::module::{Form, NONE};
use crate::prelude::*;

const CODE: &str = "bad-location";

/// No device has this many. Later locations are not tracked, which bounds the work on huge arrays.
const LOCATIONS: u64 = 4096;

/// The components that are taken, by space and location.
#[derive(Default)]
struct Taken {
    components: FxHashMap<(Space, u64), u8>,
    /// Types left to visit for this variable. Empty structures take no location, however many there are.
    fuel: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Space {
    class: StorageClass,
    is_patch: bool,
    index: u32,
    stream: u32,
}

pub fn check(shader: &Shader<'_>, report: &mut Report) {
    if !shader.is(stages!(Vertex | Geometry | Fragment).and(Stages::TESSELLATION)) {
        return;
    }
    let mut variables: Vec<Node<'_>> =
        shader.interface().filter(|it| matches!(it.class(), class!(Input | Output))).collect();
    variables.sort_by_key(|variable| variable.index);
    variables.dedup();
    let mut taken = Taken::default();
    for variable in variables {
        report.record(variable, assign(shader, variable, &mut taken));
    }
}

/// Whether the outermost array of a variable counts vertices or primitives.
pub fn is_arrayed(shader: &Shader<'_>, variable: Node<'_>) -> bool {
    let is_patch = variable.has(Decoration::Patch)
        || variable.data_type().without_arrays().has_anywhere(Decoration::Patch);
    match variable.class() {
        _ if is_patch => false,
        StorageClass::Input => {
            shader.is(Stages::TESSELLATION.and(stages!(Geometry))) || variable.has(Decoration::PerVertexKHR)
        }
        _ => shader.is(stages!(TessellationControl).and(Stages::MESH)),
    }
}

fn assign(shader: &Shader<'_>, variable: Node<'_>, taken: &mut Taken) -> Check {
    let mut data = variable.data_type();
    if is_arrayed(shader, variable) {
        data = data.without_array();
    }
    let (inner, location) = (data.without_arrays(), variable.decoration(Decoration::Location));
    if variable.has(Decoration::BuiltIn) || inner.has_anywhere(Decoration::BuiltIn) {
        return Ok(());
    }
    let index = u32::from(variable.decoration(Decoration::Index) == Some(1));
    let stream = variable.decoration(Decoration::Stream).unwrap_or(0);
    let space = Space { class: variable.class(), is_patch: variable.has(Decoration::Patch), index, stream };
    taken.fuel = 8 * LOCATIONS as u32;
    if let Some(location) = location {
        ensure!(!inner.holds(TypeFlags::LOCATION), vuid "Location-04918", "{variable} has a Location, so its members cannot");
        return taken.claim(space, data, location, variable.decoration(Decoration::Component));
    }
    let vuid = if data.op == Op::TypeStruct { "Location-04917" } else { "Location-04916" };
    ensure!(data.has(Decoration::Block), vuid vuid, "{variable} is neither a built-in nor a block, so it needs a Location");
    for (member, at) in data.members().zip(0..NONE) {
        let of = |kind| data.member_decoration(at, kind).map(|applied| applied.value());
        let Some(location) = of(Decoration::Location) else {
            fail!(vuid "Location-04919", "member {at} of {variable} needs a Location, as the block has none")
        };
        ensure!(!member.holds(TypeFlags::LOCATION), vuid "Location-04918", "only the outermost members of {variable} can have a Location");
        taken.claim(space, member, location, of(Decoration::Component))?;
    }
    Ok(())
}

impl Taken {
    fn claim(&mut self, space: Space, ty: Node<'_>, location: u32, component: Option<u32>) -> Check {
        let (mut location, component) = (u64::from(location), component.unwrap_or(0).min(3));
        let mut work = vec![(ty, 1)];
        while let Some((ty, times)) = work.pop() {
            if location >= LOCATIONS || self.fuel == 0 {
                break;
            }
            self.fuel -= 1;
            if times > 1 {
                work.push((ty, times - 1));
            }
            match ty.op {
                op!(TypeArray | TypeMatrix) => work.push((ty.element(), ty.count().unwrap_or(1))),
                Op::TypeStruct => work.extend(ty.members().rev().map(|member| (member, 1))),
                _ if ty.shape().form & (Form::SCALAR | Form::VECTOR) != 0 || ty.is_pointer() => {
                    let count = ty.shape().lanes.min(4) * if ty.shape().width == 64 { 2 } else { 1 };
                    let mut wanted = ((1u32 << count) - 1) << component;
                    while wanted != 0 {
                        self.take(space, location, wanted as u8 & 0xF)?;
                        (wanted, location) = (wanted >> 4, location + 1);
                    }
                }
                _ => fail!("{ty} cannot have a location"),
            }
        }
        Ok(())
    }

    fn take(&mut self, space: Space, location: u64, wanted: u8) -> Check {
        let taken = self.components.entry((space, location)).or_default();
        let (both, class) = (*taken & wanted, space.class);
        let vuid = if class == StorageClass::Input { "OpEntryPoint-08721" } else { "OpEntryPoint-08722" };
        ensure!(both == 0, vuid vuid, "another {class} variable has component {} of location {location}", both.trailing_zeros());
        *taken |= wanted;
        Ok(())
    }
}
