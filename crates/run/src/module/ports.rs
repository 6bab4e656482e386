//! Finds what an entry point exchanges with other stages: inputs, outputs and payloads.

use std::ops::Range;

use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{BuiltIn, Decoration, Op, StorageClass};

use super::{Global, Module, unsupported};
use crate::interface::{Arrayed, Key, Passed, Port, Resource, Role, Stage};
use crate::types::{Kind, TypeId};

impl Module<'_> {
    /// Whether a variable has `decoration`, itself or on the first member of its block.
    fn is_marked(&self, id: u32, decoration: Decoration) -> bool {
        self.view.is_decorated(id, decoration)
            || self
                .block_id(id)
                .is_some_and(|block| self.view.member_decoration(block, 0, decoration).is_some())
    }

    /// The outer array that gives a variable an element for each vertex or primitive, and the type of those.
    fn arrayed(&self, stage: Stage, Global { id, class, pointee, .. }: Global) -> Option<(Arrayed, TypeId)> {
        let Kind::Array(elements) = self.types[pointee].kind else { return None };
        let is_arrayed = match stage {
            Stage::TessellationControl => true,
            Stage::TessellationEvaluation | Stage::Geometry => class == StorageClass::Input,
            Stage::Mesh => class == StorageClass::Output,
            _ => false,
        };
        let built_in = self.view.decoration(id, Decoration::BuiltIn).map(BuiltIn);
        let is_of_patch = self.is_marked(id, Decoration::Patch)
            || matches!(built_in, Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner));
        let per_primitive = self.is_marked(id, Decoration::PerPrimitiveEXT)
            || matches!(
                built_in,
                Some(
                    BuiltIn::PrimitivePointIndicesEXT
                        | BuiltIn::PrimitiveLineIndicesEXT
                        | BuiltIn::PrimitiveTriangleIndicesEXT
                )
            );
        let arrayed = Arrayed { count: elements.count?, stride: elements.stride, per_primitive };
        (is_arrayed && !is_of_patch).then_some((arrayed, elements.ty))
    }

    /// A block whose members have their own locations or built-ins is one resource for each member.
    pub(super) fn describe_ports(
        &self,
        stage: Stage,
        global: Global,
        resources: &mut Vec<Resource>,
    ) -> Result<()> {
        let Global { id, class, pointee, .. } = global;
        if let Kind::Opaque(error) = self.types[pointee].kind {
            return Err(error.into());
        }
        let (arrayed, pointee) =
            self.arrayed(stage, global).map_or((None, pointee), |(arrayed, ty)| (Some(arrayed), ty));
        let describe = |decoration: &dyn Fn(Decoration) -> Option<u32>, ty| {
            let [component, index] =
                [Decoration::Component, Decoration::Index].map(|which| decoration(which).unwrap_or(0));
            let port = match (decoration(Decoration::BuiltIn), decoration(Decoration::Location)) {
                (Some(built_in), _) => Port::BuiltIn(BuiltIn(built_in)),
                _ if self.is_marked(id, Decoration::PerTaskNV) => Port::Payload,
                (_, location) if self.is_marked(id, Decoration::Patch) => {
                    Port::Patch { location: location?, component }
                }
                (_, location) => Port::Location { location: location?, component, index },
            };
            let flat = decoration(Decoration::Flat).is_some() || self.view.is_decorated(id, Decoration::Flat);
            let (key, role) = match class {
                StorageClass::Input => (Key::Input(port), Role::Input { flat }),
                _ => (Key::Output(port), Role::Output),
            };
            Some(Resource { arrayed, ..self.resource(id, key, role, ty) })
        };
        // A block starts where its first member does, whatever its variable says.
        let of_whole =
            |decoration| match (decoration, self.view.decoration(id, decoration), self.block_id(id)) {
                (Decoration::Location, Some(own), Some(block)) => {
                    self.view.member_decoration(block, 0, decoration).or(Some(own))
                }
                (_, own, _) => own,
            };
        if let Some(whole) = describe(&of_whole, pointee) {
            resources.push(Resource { flat_members: self.flat_members(id, pointee), ..whole });
            return Ok(());
        }
        let unplaced = || unsupported(format!("an {class} variable with no location (%{id})"));
        let (Kind::Struct(members), Some(block)) = (&self.types[pointee].kind, self.block_id(id)) else {
            return Err(unplaced());
        };
        for (position, member) in (0..).zip(members) {
            let part =
                describe(&|decoration| self.view.member_decoration(block, position, decoration), member.ty);
            let part = part.ok_or_else(unplaced)?;
            let name = self.names.member(block, position).unwrap_or_else(|| part.key.to_string());
            resources.push(Resource { name, offset: member.offset, member: Some(position), ..part });
        }
        Ok(())
    }

    /// The bytes of each `Flat` member of the variable `id`, whose type is `ty`.
    fn flat_members(&self, id: u32, ty: TypeId) -> Vec<Range<u32>> {
        let (Kind::Struct(members), Some(block)) = (&self.types[ty].kind, self.block_id(id)) else {
            return Vec::new();
        };
        let is_flat = |position| self.view.member_decoration(block, position, Decoration::Flat).is_some();
        let flat = (0..).zip(members).filter(|&(position, _)| is_flat(position));
        flat.map(|(_, member)| member.offset..member.offset.saturating_add(self.types[member.ty].size))
            .collect()
    }

    /// A payload or the attributes of a hit, each of which is one value. An incoming payload is a result too.
    pub(super) fn describe_payload(&self, stage: Stage, global: Global, resources: &mut Vec<Resource>) {
        let (port, is_input, is_output) = match global.class {
            // An intersection shader's attributes go with each hit that it reports.
            StorageClass::HitAttributeKHR => (Port::HitAttributes, stage != Stage::Intersection, false),
            StorageClass::TaskPayloadWorkgroupEXT => {
                (Port::Payload, stage == Stage::Mesh, stage == Stage::Task)
            }
            _ => (Port::Payload, true, true),
        };
        let resource = |key, role| self.resource(global.id, key, role, global.pointee);
        resources.extend(is_input.then(|| resource(Key::Input(port), Role::Input { flat: false })));
        resources.extend(is_output.then(|| resource(Key::Output(port), Role::Output)));
    }

    /// The attributes that an intersection shader reports, among the global variables that it has `used`.
    pub(super) fn reported_attributes(&self, stage: Stage, used: &[usize]) -> Option<Resource> {
        let mut globals = used.iter().map(|&at| self.globals[at]).filter(|_| stage == Stage::Intersection);
        let Global { id, pointee, .. } =
            globals.find(|global| global.class == StorageClass::HitAttributeKHR)?;
        Some(self.resource(id, Key::Output(Port::HitAttributes), Role::Output, pointee))
    }

    /// The variable that `inst` passes to another shader, if it traces a ray or calls one.
    pub fn passed_by(&self, inst: Inst<'_>) -> Option<Global> {
        let classes = match inst.op() {
            Op::TraceRayKHR | Op::TraceRayMotionNV | Op::ExecuteCallableKHR => {
                return Some(self.globals[self.global_index(*inst.operands().last()?)?]);
            }
            Op::TraceNV | Op::TraceMotionNV => {
                [StorageClass::RayPayloadKHR, StorageClass::IncomingRayPayloadKHR]
            }
            Op::ExecuteCallableNV => [StorageClass::CallableDataKHR, StorageClass::IncomingCallableDataKHR],
            _ => return None,
        };
        let location = self.number(*inst.operands().last()?)? as u32;
        let is_there =
            |global: &&Global| self.view.decoration(global.id, Decoration::Location) == Some(location);
        self.globals.iter().filter(|global| classes.contains(&global.class)).find(is_there).copied()
    }

    /// What other shaders leave in a variable that is [passed](Self::passed_by) to them.
    pub fn reply(&self, Global { id, class, pointee, .. }: Global) -> Resource {
        let location = self.view.decoration(id, Decoration::Location);
        let passed = location.map_or(Passed::Size(self.types[pointee].size), Passed::Location);
        let key = match class {
            StorageClass::RayPayloadKHR | StorageClass::IncomingRayPayloadKHR => Key::Payload(passed),
            _ => Key::CallableData(passed),
        };
        let reply = self.resource(id, key, Role::Reply, pointee);
        // The name of an incoming variable stands for its first value.
        let is_incoming =
            matches!(class, StorageClass::IncomingRayPayloadKHR | StorageClass::IncomingCallableDataKHR);
        if is_incoming { Resource { name: key.to_string(), ..reply } } else { reply }
    }
}
