//! A reflection as JSON. Types are listed once, in `types`, and all else refers to them by `type_id`.

use serde_json::{Value, json};

use crate::interface::InterfaceVariable;
use crate::kernels::KernelInput;
use crate::model::{Binding, Block, EntryPoint, LayoutBinding, Number, Reflection, SpecConstant, Variable};
use crate::types::{Length, Member, Type, TypeId, Types};
use crate::vulkan::{DescriptorType, Stage, Stages};

/// The version of the JSON. Within one, fields are only ever added.
const FORMAT: u32 = 1;

impl Reflection {
    /// What `spirel reflect --json` writes.
    pub fn to_json(&self) -> String {
        let types = &self.types;
        let mut report = json!({
            "format": FORMAT,
            "entry_points": each(&self.entry_points, |it| entry_point(types, it)),
            "bindings": each(&self.bindings, |it| binding(types, it)),
            "layout": each(&self.layout(), layout_binding),
            "push_constants": each(&self.push_constants, |it| block(types, it)),
            "shader_records": each(&self.shader_records, |it| block(types, it)),
            "other_resources": each(&self.other_resources, |it| variable(types, it)),
            "inputs": interface(types, self.inputs()),
            "outputs": interface(types, self.outputs()),
            "specialization_constants": each(&self.specialization_constants, constant),
        });
        if !self.kernel_inputs.is_empty() {
            report["kernel_inputs"] = each(&self.kernel_inputs, kernel_input);
        }
        report["types"] = types.iter().map(|(id, _)| definition(types, id)).collect();
        format!("{report:#}\n")
    }
}

fn each<T>(items: &[T], convert: impl Fn(&T) -> Value) -> Value {
    items.iter().map(convert).collect()
}

/// Adds the fields that say which type something has, and drops those that have no value.
fn typed(types: &Types, ty: TypeId, mut object: Value) -> Value {
    object["type_id"] = ty.index().into();
    object["type_name"] = types.name(ty).into();
    compact(object)
}

fn compact(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}

fn stages(stages: Stages) -> Value {
    stages.iter().map(Stage::vulkan_name).collect()
}

fn members(types: &Types, ty: TypeId) -> Value {
    types.as_struct(ty).map(|it| each(&it.members, |it| member(types, it))).into()
}

fn member(types: &Types, it: &Member) -> Value {
    let fields = json!({
        "name": it.name,
        "offset": it.offset,
        "size": it.size,
        "array_stride": if let Type::Array { stride, .. } = types[it.ty] { Some(stride) } else { None },
        "matrix_stride": it.matrix.map(|layout| layout.stride),
        "row_major": it.matrix.map(|layout| layout.row_major),
    });
    typed(types, it.ty, fields)
}

fn definition(types: &Types, id: TypeId) -> Value {
    let fields = match &types[id] {
        Type::Scalar(scalar) => {
            json!({ "kind": "scalar", "scalar": scalar.to_string(), "size": scalar.size() })
        }
        Type::Vector { scalar, components } => {
            json!({ "kind": "vector", "scalar": scalar.to_string(), "components": components })
        }
        Type::Matrix { scalar, columns, rows } => {
            json!({ "kind": "matrix", "scalar": scalar.to_string(), "columns": columns, "rows": rows })
        }
        Type::Array { element, length, stride } => json!({
            "kind": "array",
            "element": element.index(),
            "length": length.get().unwrap_or(0),
            "specialized": matches!(length, Length::Specialized(_) | Length::Unknown),
            "stride": stride,
        }),
        Type::Struct(it) => {
            json!({ "kind": "struct", "name": it.name, "size": it.size, "members": members(types, id) })
        }
        Type::Pointer { pointee, stride } => {
            json!({ "kind": "pointer", "pointee": pointee.map(TypeId::index), "stride": stride })
        }
        Type::Image(it) => json!({
            "kind": "image",
            "scalar": it.texel.map(|scalar| scalar.to_string()),
            "dim": it.dim.to_string(),
            "depth": it.depth,
            "arrayed": it.arrayed,
            "multisampled": it.multisampled,
            "storage": it.storage,
            "combined": it.combined,
            "format": it.format.to_string(),
        }),
        Type::Sampler => json!({ "kind": "sampler" }),
        Type::AccelerationStructure => json!({ "kind": "acceleration_structure" }),
        Type::Tensor => json!({ "kind": "tensor" }),
        Type::Opaque => json!({ "kind": "opaque" }),
    };
    typed(types, id, fields)
}

fn binding(types: &Types, it: &Binding) -> Value {
    let fields = json!({
        "set": it.set,
        "binding": it.binding,
        "type": it.descriptor_type.vulkan_name(),
        "count": it.count,
        "name": it.name,
        "stages": stages(it.stages),
        "used": it.is_used(),
        "read": it.access.read,
        "written": it.access.written,
        "input_attachment_index": it.input_attachment_index,
        "size": types.as_struct(it.ty).map(|it| it.size),
        "members": members(types, it.ty),
    });
    typed(types, it.ty, fields)
}

fn layout_binding(it: &LayoutBinding) -> Value {
    json!({
        "set": it.set,
        "binding": it.binding,
        "type": it.descriptor_type.map_or("VK_DESCRIPTOR_TYPE_MUTABLE_EXT", DescriptorType::vulkan_name),
        "count": it.count,
        "stages": stages(it.stages),
    })
}

fn block(types: &Types, it: &Block) -> Value {
    let fields = json!({
        "name": it.name,
        "offset": it.offset,
        "size": it.size,
        "bank": (it.bank > 0).then_some(it.bank),
        "stages": stages(it.stages),
        "used": !it.stages.is_empty(),
        "members": members(types, it.ty),
    });
    typed(types, it.ty, fields)
}

fn variable(types: &Types, it: &Variable) -> Value {
    typed(types, it.ty, json!({ "name": it.name, "storage_class": it.class.to_string(), "size": it.size }))
}

fn constant(it: &SpecConstant) -> Value {
    let default = match it.number() {
        Number::Bool(value) => value.into(),
        Number::Bits(_) => Value::Null,
        // JSON has no infinity and no NaN.
        number => serde_json::from_str(&number.to_string()).unwrap_or_default(),
    };
    compact(json!({
        "id": it.id,
        "name": it.name,
        "type_name": it.ty.to_string(),
        "size": it.ty.size(),
        "default": default,
        "default_bits": it.default,
        "stages": stages(it.stages),
    }))
}

fn kernel_input(it: &KernelInput) -> Value {
    let ((set, binding), (offset, size)) = (it.binding.unzip(), it.range.unzip());
    compact(json!({
        "kind": it.kind.to_string(),
        "kernel": it.kernel,
        "ordinal": it.ordinal,
        "name": it.name,
        "type_name": it.type_name,
        "set": set,
        "binding": binding,
        "offset": offset,
        "size": size,
        "numbers": it.numbers,
        "text": it.text,
    }))
}

fn entry_point(types: &Types, it: &EntryPoint) -> Value {
    compact(json!({
        "name": it.name,
        "stage": it.stage.vulkan_name(),
        "execution_model": it.model.to_string(),
        "inputs": interface(types, &it.inputs),
        "outputs": interface(types, &it.outputs),
        "built_in_inputs": interface(types, &it.built_in_inputs),
        "built_in_outputs": interface(types, &it.built_in_outputs),
        "bindings": it.bindings,
        "push_constants": it.push_constants,
        "workgroup_size": it.workgroup_size.map(|it| it.size),
        "workgroup_size_ids": it.workgroup_size.map(|it| it.spec_ids),
        "shared_memory": it.shared_memory,
        "memory": each(&it.memory, |it| variable(types, it)),
    }))
}

fn interface(types: &Types, variables: &[InterfaceVariable]) -> Value {
    each(variables, |it| {
        let mut fields = interface_part(types, it);
        if !it.members.is_empty() {
            fields["members"] = each(&it.members, |it| interface_part(types, it));
        }
        fields
    })
}

fn interface_part(types: &Types, it: &InterfaceVariable) -> Value {
    let captured = it
        .transform_feedback
        .map(|it| json!({ "buffer": it.buffer, "stride": it.stride, "offset": it.offset, "size": it.size }));
    let fields = json!({
        "name": it.name,
        "built_in": it.built_in.map(|it| it.to_string()),
        "location": it.location,
        "locations": it.locations,
        "component": it.component,
        "index": it.index,
        "format": it.format.map(|it| it.to_string()),
        "interpolation": it.interpolation.name(),
        "sampling": it.sampling.name(),
        "arrayed": it.arrayed,
        "patch": it.patch,
        "per_primitive": it.per_primitive,
        "invariant": it.invariant,
        "relaxed_precision": it.relaxed_precision,
        "stream": it.stream,
        "transform_feedback": captured,
        "used": it.used,
    });
    typed(types, it.ty, fields)
}
