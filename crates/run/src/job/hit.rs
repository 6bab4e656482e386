//! Scripted hits, which stand in for the geometry of every acceleration structure.

/// One intersection that every ray meets, whatever its origin and direction.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "files",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
pub struct Hit {
    /// The distance along the ray.
    pub t: f32,
    /// Whether the primitive is a bounding box, and not a triangle.
    pub procedural: bool,
    /// Whether the geometry is opaque.
    pub opaque: bool,
    /// Whether the ray meets a triangle's front.
    pub front_face: bool,
    /// Whether an intersection shader's report is accepted.
    pub accepted: bool,
    /// The weights of a triangle's second and third vertices.
    pub barycentrics: [f32; 2],
    /// The index of the instance.
    pub instance: u32,
    /// The instance's custom index.
    pub custom_index: u32,
    /// The instance's offset in the shader binding table.
    pub record_offset: u32,
    /// The instance's mask, which is tested against a ray's cull mask.
    pub mask: u8,
    /// The index of the geometry.
    pub geometry: u32,
    /// The index of the primitive.
    pub primitive: u32,
    /// The instance's transform, as four columns.
    pub object_to_world: [[f32; 3]; 4],
    /// A triangle's vertices, in object space.
    pub vertices: [[f32; 3]; 3],
}

impl Default for Hit {
    fn default() -> Hit {
        let [x, y, z] = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        Hit {
            t: 1.0,
            procedural: false,
            opaque: true,
            front_face: true,
            accepted: true,
            barycentrics: [0.0; 2],
            instance: 0,
            custom_index: 0,
            record_offset: 0,
            mask: u8::MAX,
            geometry: 0,
            primitive: 0,
            object_to_world: [x, y, z, [0.0; 3]],
            vertices: [x, y, z],
        }
    }
}
