// Pipelines for `pipelines.rs`. Vertex attributes and uniforms get random numbers.

//= a lit and textured mesh: 3 / 3
//: vert
layout(location = 0) in vec2 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec2 uv;
layout(set = 0, binding = 0) uniform Scene { mat4 model; vec4 eye; float fog; };
layout(location = 0) out Surface { vec3 normal; vec3 tangent; vec3 bitangent; vec4 uv; } surface;
layout(location = 4) out vec4 world;
layout(location = 5) out vec4 tint;
layout(location = 6) out float depth;
layout(location = 7) out vec2 detail_uv;
layout(location = 8) out vec4 shadow;
invariant gl_Position;
void main() {
    world = model * vec4(position, 0, 1);
    surface.normal = mat3(model) * normal;
    surface.tangent = mat3(model) * tangent.xyz;
    surface.bitangent = cross(surface.normal, surface.tangent) * tangent.w;
    surface.uv = vec4(uv, uv * 8.0);
    detail_uv = uv;
    tint = vec4(1, 0.5, 0.25, 1);
    depth = fog * distance(world.xyz, eye.xyz);
    shadow = vec4(0);
    for (int i = 0; i < int(min(fog, 3.0)); i++) shadow += model[i] * world;
    gl_Position = vec4(2.0 * position - 1.0, 0.5, 1) * (1.0 + abs(uv.x));
}
//: frag
layout(set = 0, binding = 0) uniform Scene { mat4 model; vec4 eye; float fog; };
layout(set = 0, binding = 1) uniform sampler2D albedo;
layout(location = 0) in Surface { vec3 normal; vec3 tangent; vec3 bitangent; vec4 uv; } surface;
layout(location = 4) in vec4 world;
layout(location = 5) in vec4 tint;
layout(location = 6) in float depth;
layout(location = 7) in vec2 detail_uv;
layout(location = 0) out vec4 color;
void main() {
    float light = dot(surface.normal, eye.xyz - world.xyz);
    color = textureLod(albedo, surface.uv.xy, 0.0) * tint * light + vec4(detail_uv, depth, 0);
}

//= four vectors of three fit three locations if one is cut: 4 / 3
//: vert
layout(location = 0) in vec2 position;
layout(location = 1) in vec3 given[4];
layout(location = 0) out vec3 a;
layout(location = 1) out mat3 basis;
void main() {
    a = given[0];
    basis = mat3(given[1], given[2], given[3]);
    gl_Position = vec4(2.0 * position - 1.0, 0.5, 1);
}
//: frag
layout(location = 0) in vec3 a;
layout(location = 1) in mat3 basis;
layout(location = 0) out vec3 color;
void main() { color = basis * a; }

//= kinds of interpolation stay apart, and precisions and types mix: 5 / 5
//: vert
layout(location = 0) in vec2 position;
layout(location = 1) in vec4 v;
layout(location = 0) out float smooth_a;
layout(location = 1) flat out float flat_a;
layout(location = 2) noperspective out float linear_a;
layout(location = 3) out vec2 smooth_b;
layout(location = 4) flat out float flat_b;
layout(location = 5) flat out int id;
layout(location = 6) flat out uvec2 bits;
layout(location = 7) centroid out float inside;
layout(location = 8) out float sampled;
layout(location = 9) out mediump float relaxed;
void main() {
    smooth_a = flat_a = linear_a = inside = relaxed = v.x;
    smooth_b = v.yz;
    flat_b = v.w;
    id = gl_VertexIndex;
    bits = uvec2(gl_VertexIndex * 3, 7);
    sampled = 2.0;
    gl_Position = vec4(2.0 * position - 1.0, 0.5, 1) * (1.0 + abs(v.y));
}
//: frag
layout(location = 0) in float smooth_a;
layout(location = 1) flat in float flat_a;
layout(location = 2) noperspective in float linear_a;
layout(location = 3) in vec2 smooth_b;
layout(location = 4) flat in float flat_b;
layout(location = 5) flat in int id;
layout(location = 6) flat in uvec2 bits;
layout(location = 7) centroid in float inside;
layout(location = 8) sample in float sampled;
layout(location = 9) in mediump float relaxed;
layout(location = 0) out vec4 color[3];
void main() {
    color[0] = vec4(smooth_a, flat_a, linear_a, flat_b);
    color[1] = vec4(smooth_b, bits);
    color[2] = vec4(id, inside, sampled, relaxed);
}

//= InterpolateAtOffset, and indices that are not constant: 5 / 5
//: vert
layout(location = 0) in vec2 position;
layout(location = 1) in vec4 v;
layout(location = 2) out vec3 big;
layout(location = 4) out float moved;
layout(location = 6) out vec2 list[3];
layout(location = 10) out Extra { float unread; vec2 lanes; float one; } extra;
void main() {
    big = v.xyz * v.w;
    moved = v.x + position.y;
    for (int i = 0; i < 3; i++) list[i] = v.xy * float(i + 1);
    extra.unread = v.z;
    extra.lanes = v.zw;
    extra.one = 1.0;
    gl_Position = vec4(2.0 * position - 1.0, 0.5, 1);
}
//: frag
layout(location = 2) in vec3 big;
layout(location = 4) in float moved;
layout(location = 6) in vec2 list[3];
layout(location = 10) in Extra { float unread; vec2 lanes; float one; } extra;
layout(location = 0) out vec4 color[2];
void main() {
    color[0] = vec4(big, interpolateAtOffset(moved, vec2(0.25, -0.25)));
    int x = int(gl_FragCoord.x);
    color[1] = vec4(list[x % 3], extra.lanes[x & 1], interpolateAtCentroid(extra.one));
}

//= 64 bits: 3 / 3
//: vert
layout(location = 0) in vec2 position;
layout(location = 1) in vec4 v;
layout(location = 0) flat out dvec4 wide;
layout(location = 2) flat out dvec4 cut;
layout(location = 4) flat out double one;
void main() {
    wide = dvec4(v) * 3.0lf;
    cut = dvec4(position, 0.1lf, v.x);
    one = double(v.y) + 1.0lf;
    gl_Position = vec4(2.0 * position - 1.0, 0.5, 1);
}
//: frag
layout(location = 0) flat in dvec4 wide;
layout(location = 2) flat in dvec4 cut;
layout(location = 4) flat in double one;
layout(location = 0) out vec4 color[2];
void main() {
    color[0] = vec4(wide.xyw, one);
    color[1] = vec4(cut.yz, 0, 0);
}

//= 16 bits with arithmetic: 1 / 1
//: vert
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(location = 1) in vec4 v;
layout(location = 5) out f16vec4 small;
layout(location = 6) out f16vec2 smaller;
void main() {
    small = f16vec4(v.xy, 0.5, v.z) * 2.0hf;
    smaller = f16vec2(v.zw);
}
//: frag
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(location = 5) in f16vec4 small;
layout(location = 6) in f16vec2 smaller;
layout(location = 0) out vec4 color;
void main() { color = vec4(small.yw + 1.0hf, smaller); }

//= outputs that differ on one path, or by a specialisation constant: 1 / 1
//: vert
#extension GL_EXT_control_flow_attributes : require
layout(location = 0) in vec2 position;
layout(location = 1) in vec4 v;
layout(location = 4) out float first;
layout(location = 5) out float second;
layout(location = 6) out float sometimes;
layout(location = 7) out float chosen;
layout(constant_id = 0) const bool fancy = false;
void main() {
    first = second = v.z;
    sometimes = chosen = 1.0;
    [[dont_flatten]] if (v.w > 0.5) { second = v.x; sometimes = 2.0; }
    if (fancy) chosen = 3.0;
    gl_Position = vec4(2.0 * position - 1.0, 0.5, 1);
}
//: frag
layout(location = 4) in float first;
layout(location = 5) in float second;
layout(location = 6) in float sometimes;
layout(location = 7) in float chosen;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(first, second, sometimes, chosen);
}

//= all five stages, where control invocations read each other: 1 2 1 1 / 1 2 1 1
//: vert
layout(location = 0) in vec2 position;
layout(location = 1) in vec4 v;
layout(location = 0) out vec4 color;
layout(location = 1) out float weight;
layout(location = 2) out vec3 normal;
layout(location = 3) out float scale;
void main() {
    color = v;
    weight = v.x * position.y;
    normal = normalize(v.xyz);
    scale = 0.5;
    gl_Position = vec4(2.0 * position - 1.0, 0.5, 1);
}
//: tesc
layout(vertices = 3) out;
layout(location = 0) in vec4 color[];
layout(location = 1) in float weight[];
layout(location = 2) in vec3 normal[];
layout(location = 3) in float scale[];
layout(location = 0) out Corner { vec4 color; vec3 normal; float scale; } corner[];
layout(location = 3) out float scratch[];
layout(location = 4) patch out float total;
layout(location = 5) patch out vec2 more;
void main() {
    corner[gl_InvocationID].color = color[gl_InvocationID];
    corner[gl_InvocationID].normal = normal[gl_InvocationID];
    corner[gl_InvocationID].scale = scale[gl_InvocationID];
    scratch[gl_InvocationID] = 2.0 * weight[gl_InvocationID];
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    barrier();
    if (gl_InvocationID == 0) {
        total = scratch[0] + scratch[1] + scratch[2];
        more.x = corner[1].color.z;
        gl_TessLevelInner[0] = 2.0;
        gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = 2.0;
    }
    if (gl_InvocationID == 1) more.y = scratch[2];
}
//: tese
layout(triangles) in;
layout(location = 0) in Corner { vec4 color; vec3 normal; float scale; } corner[];
layout(location = 4) patch in float total;
layout(location = 5) patch in vec2 more;
layout(location = 0) out vec2 color;
layout(location = 1) out vec3 normal;
layout(location = 2) out float sum;
layout(location = 3) out float scale;
#define MIX(a, member) (gl_TessCoord.x * a[0].member + gl_TessCoord.y * a[1].member + gl_TessCoord.z * a[2].member)
void main() {
    color = MIX(corner, color.xy);
    normal = MIX(corner, normal);
    sum = total + more.x * more.y;
    scale = corner[1].scale;
    gl_Position = MIX(gl_in, gl_Position);
}
//: geom
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec2 color[];
layout(location = 1) in vec3 normal[];
layout(location = 2) in float sum[];
layout(location = 3) in float scale[];
layout(location = 0) out vec2 painted;
layout(location = 1) out vec3 bent;
layout(location = 2) out float summed;
layout(location = 3) out float scaled;
void main() {
    for (int i = 0; i < 3; i++) {
        painted = color[i];
        bent = normal[i] + normal[0];
        summed = sum[i];
        scaled = scale[i];
        gl_Position = gl_in[i].gl_Position;
        EmitVertex();
    }
}
//: frag
layout(location = 0) in vec2 painted;
layout(location = 2) in float summed;
layout(location = 3) in float scaled;
layout(location = 0) out vec4 color;
void main() { color = vec4(painted, summed, scaled); }

//= outputs that get the same values for different vertices are no duplicates: 1 1 / 1 1
//: vert
layout(location = 0) in vec2 position;
layout(location = 0) out vec2 point;
void main() { point = position; }
//: geom
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec2 point[];
layout(location = 0) out float early;
layout(location = 1) out float late;
layout(location = 2) out float twin;
void emit(int i) { gl_Position = vec4(2.0 * point[i] - 1.0, 0.5, 1); EmitVertex(); }
void main() {
    float x = point[0].x, y = point[1].y;
    early = twin = x; late = x; early = twin = y;
    emit(0);
    late = y; early = twin = y;
    emit(1);
    late = y; early = twin = y;
    emit(2);
}
//: frag
layout(location = 0) in float early;
layout(location = 1) in float late;
layout(location = 2) in float twin;
layout(location = 0) out vec3 color;
void main() { color = vec3(early, late, twin); }

//= a second stream, which is captured: 1 3 / 1 3
//: vert
layout(location = 0) in vec2 position;
layout(location = 0) out vec2 point;
layout(location = 1) out float logged;
void main() { point = position; logged = position.x * 3.0; }
//: geom
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec2 point[];
layout(location = 1) in float logged[];
layout(location = 0) out float unread;
layout(location = 1) out float a;
layout(location = 2) out float b;
layout(location = 3, stream = 1, xfb_buffer = 0, xfb_offset = 0) out float record;
void main() {
    for (int i = 0; i < 3; i++) {
        unread = a = point[i].x;
        b = point[i].y;
        record = logged[i];
        gl_Position = vec4(2.0 * point[i] - 1.0, 0.5, 1);
        EmitVertex();
    }
}
//: frag
layout(location = 1) in float a;
layout(location = 2) in float b;
layout(location = 0) out vec2 color;
void main() { color = vec2(a, b); }

//= task and mesh stages, with outputs for primitives: 0 2 / 0 2
//: task
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 1) in;
struct Payload { float shift; };
taskPayloadSharedEXT Payload payload;
void main() { payload.shift = 0.1 * float(gl_WorkGroupID.x); EmitMeshTasksEXT(1, 1, 1); }
//: mesh
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 4) in;
layout(triangles, max_vertices = 4, max_primitives = 2) out;
struct Payload { float shift; };
taskPayloadSharedEXT Payload payload;
layout(location = 0) out Corner { vec4 uv; float height; vec3 unread; float one; } corner[];
layout(location = 4) perprimitiveEXT out vec2 face[];
layout(location = 5) perprimitiveEXT out float number[];
void main() {
    uint i = gl_LocalInvocationIndex;
    vec2 at = vec2(i & 1, i >> 1);
    SetMeshOutputsEXT(4, 2);
    gl_MeshVerticesEXT[i].gl_Position = vec4(at - 0.8 + payload.shift, 0.5, 1);
    corner[i].uv = vec4(at, sin(at));
    corner[i].height = at.x * at.y + payload.shift;
    corner[i].unread = vec3(at, 1);
    corner[i].one = 1.0;
    if (i < 2) {
        gl_PrimitiveTriangleIndicesEXT[i] = uvec3(i, i + 1, i + 2);
        face[i] = at + payload.shift;
        number[i] = float(i + 5);
    }
}
//: frag
#extension GL_EXT_mesh_shader : require
layout(location = 0) in Corner { vec4 uv; float height; vec3 unread; float one; } corner;
layout(location = 4) perprimitiveEXT in vec2 face;
layout(location = 5) perprimitiveEXT in float number;
layout(location = 0) out vec4 color[2];
void main() {
    color[0] = vec4(corner.uv.xy, corner.height, corner.one);
    color[1] = vec4(face, number, 0);
}
