//! Vulkan's rules for each built-in: its type, and its storage class in each stage.
//!
//! The numbers are those of the VUIDs, whose names repeat that of the built-in.

use spirel_core::grammar::BuiltIn;

use crate::prelude::*;
use crate::signature::want::Want::{Array, Matrix};
use crate::signature::want::{BOOL, F32, I32, INT, VEC3, Want};

/// Whether a built-in is an input or an output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    In,
    Out,
    Either,
    /// It is a descriptor heap, in UniformConstant.
    Heap,
}

pub struct BuiltInInfo {
    pub ty: Want,
    pub type_vuid: u16,
    /// The VUID of the rule that the built-in is used only in the stages of `ways`.
    pub stage_vuid: u16,
    /// Unused elements have no stages.
    pub ways: [(Stages, Way, u16); 3],
}

const NO_WAY: (Stages, Way, u16) = (Stages::ALL.without(Stages::ALL), Way::Either, 0);

/// Most built-ins have one direction, and have three VUIDs in a row: for stages, storage class and type.
const fn regular(stages: Stages, way: Way, ty: Want, first: u16) -> BuiltInInfo {
    BuiltInInfo {
        ty,
        type_vuid: first + 2,
        stage_vuid: first,
        ways: [(stages, way, first + 1), NO_WAY, NO_WAY],
    }
}

const fn input(stages: Stages, ty: Want, first: u16) -> BuiltInInfo {
    regular(stages, Way::In, ty, first)
}

const fn output(stages: Stages, ty: Want, first: u16) -> BuiltInInfo {
    regular(stages, Way::Out, ty, first)
}

/// An input of every stage, which has no VUID for stages.
const fn everywhere(ty: Want, first: u16) -> BuiltInInfo {
    input(Stages::ALL, ty, first - 1)
}

const fn row(ty: Want, stage_vuid: u16, type_vuid: u16, ways: [(Stages, Way, u16); 3]) -> BuiltInInfo {
    BuiltInInfo { ty, type_vuid, stage_vuid, ways }
}

const VERTEX: Stages = stages!(Vertex);
const FRAGMENT: Stages = Stages::FRAGMENT;
const CONTROL: Stages = stages!(TessellationControl);
const EVALUATION: Stages = stages!(TessellationEvaluation);
const COMPUTE: Stages = Stages::WORKGROUP;
const TILED: Stages = stages!(Fragment | GLCompute);
/// The stages that start a pipeline's vertices, and those that pass them on.
const FIRST: Stages = VERTEX.and(Stages::MESH);
const MIDDLE: Stages = Stages::TESSELLATION.and(stages!(Geometry));
const LAST: Stages = FIRST.and(MIDDLE).without(CONTROL);
const HIT: Stages = stages!(AnyHitKHR | ClosestHitKHR);
const OBJECT: Stages = HIT.and(stages!(IntersectionKHR));
const TRACED: Stages = OBJECT.and(stages!(MissKHR));
const MESH: Stages = stages!(MeshEXT);
const IVEC2: Want = I32.times(&[2]);
const IVEC3: Want = I32.times(&[3]);
const VEC2: Want = F32.times(&[2]);
const VEC4: Want = F32.times(&[4]);
const MASK: Want = I32.times(&[4]);

use Way::{Either, Heap, In, Out};

table! {
    pub fn row_of(BuiltIn) -> BuiltInInfo {
        Position => row(VEC4, 4318, 4321, [(FIRST, Out, 4319), (MIDDLE, Either, 4320), NO_WAY]);
        PointSize => row(F32, 4314, 4317, [(FIRST, Out, 4315), (MIDDLE, Either, 4316), NO_WAY]);
        ClipDistance => row(Array(0, &F32), 4187, 4191, [(FIRST, Out, 4188), (FRAGMENT, In, 4189), (MIDDLE, Either, 4190)]);
        CullDistance => row(Array(0, &F32), 4196, 4200, [(FIRST, Out, 4197), (FRAGMENT, In, 4198), (MIDDLE, Either, 4199)]);
        Layer => row(I32, 4272, 4276, [(LAST, Out, 4274), (FRAGMENT, In, 4275), NO_WAY]);
        ViewportIndex => row(I32, 4404, 4408, [(LAST, Out, 4406), (FRAGMENT, In, 4407), NO_WAY]);
        PrimitiveId => row(I32, 4330, 4337, [
            (Stages::TESSELLATION.and(FRAGMENT).and(OBJECT), In, 4334), (stages!(Geometry), Either, 4335), (Stages::MESH, Out, 4336),
        ]);
        PrimitiveShadingRateKHR => output(FIRST.and(stages!(Geometry)), I32, 4484);
        ViewIndex => input(FIRST.and(MIDDLE).and(FRAGMENT).and(stages!(TaskNV | TaskEXT)), I32, 4401);
        DeviceIndex => everywhere(I32, 4205);

        BaseInstance => input(VERTEX, I32, 4181);
        BaseVertex => input(VERTEX, I32, 4184);
        DrawIndex => input(FIRST.and(stages!(TaskNV | TaskEXT)), I32, 4207);
        InstanceIndex => input(VERTEX, I32, 4263);
        VertexIndex => input(VERTEX, I32, 4398);

        InvocationId => input(CONTROL.and(stages!(Geometry)), I32, 4257);
        PatchVertices => input(Stages::TESSELLATION, I32, 4308);
        TessCoord => input(EVALUATION, VEC3, 4387);
        TessLevelOuter => row(Array(4, &F32), 4390, 4393, [(CONTROL, Out, 4391), (EVALUATION, In, 4392), NO_WAY]);
        TessLevelInner => row(Array(2, &F32), 4394, 4397, [(CONTROL, Out, 4395), (EVALUATION, In, 4396), NO_WAY]);

        BaryCoordKHR => input(FRAGMENT, VEC3, 4154);
        BaryCoordNoPerspKHR => input(FRAGMENT, VEC3, 4160);
        FragCoord => input(FRAGMENT, VEC4, 4210);
        FragDepth => output(FRAGMENT, F32, 4213);
        FragInvocationCountEXT => input(FRAGMENT, I32, 4217);
        FragSizeEXT => input(FRAGMENT, IVEC2, 4220);
        FragStencilRefEXT => output(FRAGMENT, INT, 4223);
        FrontFacing => input(FRAGMENT, BOOL, 4229);
        FullyCoveredEXT => input(FRAGMENT, BOOL, 4232);
        HelperInvocation => input(FRAGMENT, BOOL, 4239);
        PointCoord => input(FRAGMENT, VEC2, 4311);
        SampleId => input(FRAGMENT, I32, 4354);
        SampleMask => regular(FRAGMENT, Either, Array(0, &I32), 4357);
        SamplePosition => input(FRAGMENT, VEC2, 4360);
        ShadingRateKHR => input(FRAGMENT, I32, 4490);
        TileOffsetQCOM => input(TILED, IVEC2, 10626);
        TileDimensionQCOM => input(TILED, IVEC3, 10629);
        TileApronSizeQCOM => input(TILED, IVEC2, 10632);

        GlobalInvocationId => input(COMPUTE, IVEC3, 4236);
        LocalInvocationId => input(COMPUTE, IVEC3, 4281);
        LocalInvocationIndex => input(COMPUTE, I32, 4284);
        NumSubgroups => input(COMPUTE, I32, 4293);
        NumWorkgroups => input(COMPUTE, IVEC3, 4296);
        SubgroupId => input(COMPUTE, I32, 4367);
        WorkgroupId => input(COMPUTE, IVEC3, 4422);
        WorkgroupSize => input(COMPUTE, IVEC3, 4425);

        SubgroupEqMask => everywhere(MASK, 4370);
        SubgroupGeMask => everywhere(MASK, 4372);
        SubgroupGtMask => everywhere(MASK, 4374);
        SubgroupLeMask => everywhere(MASK, 4376);
        SubgroupLtMask => everywhere(MASK, 4378);
        SubgroupLocalInvocationId => everywhere(I32, 4380);
        SubgroupSize => everywhere(I32, 4382);
        SMCountNV => everywhere(I32, 4363);
        SMIDNV => everywhere(I32, 4365);
        WarpsPerSMNV => everywhere(I32, 4418);
        WarpIDNV => everywhere(I32, 4420);
        CoreCountARM => everywhere(I32, 7595);
        CoreMaxIDARM => everywhere(I32, 7597);
        CoreIDARM => everywhere(I32, 7599);
        WarpMaxIDARM => everywhere(I32, 7601);
        WarpIDARM => everywhere(I32, 7603);
        SamplerHeapEXT => regular(Stages::ALL, Heap, Want::Any, 11238);
        ResourceHeapEXT => regular(Stages::ALL, Heap, Want::Any, 11240);

        CullPrimitiveEXT => output(MESH, BOOL, 7034);
        PrimitivePointIndicesEXT => row(Array(0, &I32), 7041, 7044, [(MESH, Out, 7043), NO_WAY, NO_WAY]);
        PrimitiveLineIndicesEXT => row(Array(0, &IVEC2), 7047, 7050, [(MESH, Out, 7049), NO_WAY, NO_WAY]);
        PrimitiveTriangleIndicesEXT => row(Array(0, &IVEC3), 7053, 7056, [(MESH, Out, 7055), NO_WAY, NO_WAY]);

        CullMaskKHR => input(TRACED, I32, 6735);
        HitKindKHR => input(HIT, I32, 4242);
        HitTNV => input(HIT, F32, 4245);
        HitTriangleVertexPositionsKHR => input(HIT, Array(3, &VEC3), 8747);
        IncomingRayFlagsKHR => input(TRACED, I32, 4248);
        InstanceCustomIndexKHR => input(OBJECT, I32, 4251);
        InstanceId => input(OBJECT, I32, 4254);
        LaunchIdKHR => input(Stages::RAY, IVEC3, 4266);
        LaunchSizeKHR => input(Stages::RAY, IVEC3, 4269);
        ObjectRayDirectionKHR => input(OBJECT, VEC3, 4299);
        ObjectRayOriginKHR => input(OBJECT, VEC3, 4302);
        ObjectToWorldKHR => input(OBJECT, Matrix(4, &VEC3), 4305);
        RayGeometryIndexKHR => input(OBJECT, I32, 4345);
        RayTmaxKHR => input(TRACED, F32, 4348);
        RayTminKHR => input(TRACED, F32, 4351);
        WorldRayDirectionKHR => input(TRACED, VEC3, 4428);
        WorldRayOriginKHR => input(TRACED, VEC3, 4431);
        WorldToObjectKHR => input(OBJECT, Matrix(4, &VEC3), 4434);
    }
}

table! {
    /// Built-ins whose rules spirv-val does not check.
    pub fn strict_row_of(BuiltIn) -> BuiltInInfo {
        BaryCoordNoPerspAMD => input(FRAGMENT, VEC2, 4157);
        BaryCoordNoPerspSampleAMD => input(FRAGMENT, VEC2, 4166);
        BaryCoordPullModelAMD => input(FRAGMENT, VEC3, 4169);
        BaryCoordSmoothAMD => input(FRAGMENT, VEC2, 4172);
        BaryCoordSmoothCentroidAMD => input(FRAGMENT, VEC2, 4175);
        BaryCoordSmoothSampleAMD => input(FRAGMENT, VEC2, 4178);
        CurrentRayTimeNV => input(TRACED, F32, 4942);
        MeshViewCountNV => input(stages!(MeshNV | TaskNV), I32, 4287);
        MeshViewIndicesNV => input(stages!(MeshNV | TaskNV), Array(0, &I32), 4290);
        PrimitiveCountNV => output(stages!(MeshNV), I32, 4327);
        PrimitiveIndicesNV => output(stages!(MeshNV), Array(0, &I32), 4338);
        TaskCountNV => output(stages!(TaskNV), I32, 4384);
        HitIsSphereNV => input(HIT, BOOL, 10513);
        HitIsLSSNV => input(HIT, BOOL, 10516);
        HitSpherePositionNV => input(HIT, VEC3, 10519);
        HitSphereRadiusNV => input(HIT, F32, 10522);
        HitLSSPositionsNV => input(HIT, Array(2, &VEC3), 10525);
        HitLSSRadiiNV => input(HIT, Array(2, &F32), 10528);
        ClusterIDNV => input(HIT, I32, 10531);
        ShaderIndexAMDX => everywhere(I32, 9175);
    }
}

/// The VUIDs of a built-in of which a mesh shader writes one for each primitive.
pub struct PerPrimitive {
    pub decoration: u16,
    pub ty: u16,
    pub array_size: u16,
    pub block_size: u16,
}

const fn per_primitive(decoration: u16, ty: u16, array_size: u16) -> PerPrimitive {
    PerPrimitive { decoration, ty, array_size, block_size: array_size + 1 }
}

table! {
    pub fn per_primitive_of(BuiltIn) -> PerPrimitive {
        CullPrimitiveEXT => per_primitive(7038, 7036, 10589);
        Layer => per_primitive(7039, 10592, 10593);
        PrimitiveId => per_primitive(7040, 10595, 10596);
        PrimitiveShadingRateKHR => per_primitive(7059, 10598, 10599);
        ViewportIndex => per_primitive(7060, 10601, 10602);
    }
}

table! {
    /// The mode that an array of indices needs, and the VUIDs of that and of its size.
    pub fn indices_of(BuiltIn) -> (ExecutionMode, u16, u16) {
        PrimitivePointIndicesEXT => (ExecutionMode::OutputPoints, 7042, 7046);
        PrimitiveLineIndicesEXT => (ExecutionMode::OutputLinesEXT, 7048, 7052);
        PrimitiveTriangleIndicesEXT => (ExecutionMode::OutputTrianglesEXT, 7054, 7058);
    }
}
