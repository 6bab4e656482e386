//! What each decoration may be applied to, and which exclude each other.

use spirel_core::grammar::{Class, FPFastMathMode, FPRoundingMode, MemoryModel};
use spirel_core::view::Applied;

use crate::module::Mark;
use crate::prelude::*;
use crate::rules::scopes;
use crate::signature::want::I32;

const CODE: &str = "bad-decoration";

/// The kind of target that a decoration allows, when it is not on a member.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    MemberOnly,
    Structure,
    Array,
    ArrayOrPointer,
    SpecConstant,
    Variable,
    /// A variable or a pointer parameter.
    Memory,
    VariableOrConstant,
    Value,
    Anything,
}

const OR_MEMBER: bool = true;
const ONLY: bool = false;

table! {
    /// The target of a decoration, and whether it may also be on a member.
    fn target_of(Decoration) -> (Target, bool) {
        RowMajor ColMajor MatrixStride OffsetIdEXT => (Target::MemberOnly, OR_MEMBER);
        Block BufferBlock GLSLShared GLSLPacked CPacked => (Target::Structure, ONLY);
        ArrayStride ArrayStrideIdEXT => (Target::ArrayOrPointer, ONLY);
        UTFEncodedKHR => (Target::Array, ONLY);
        SpecId => (Target::SpecConstant, ONLY);
        Invariant Location => (Target::Variable, OR_MEMBER);
        Constant Index Binding DescriptorSet InputAttachmentIndex => (Target::Variable, ONLY);
        NoPerspective Flat Patch Centroid Sample Restrict Volatile Coherent NonWritable NonReadable XfbBuffer
        XfbStride Component Stream PerPrimitiveEXT => (Target::Memory, OR_MEMBER);
        Aliased RestrictPointer AliasedPointer => (Target::Memory, ONLY);
        BuiltIn => (Target::VariableOrConstant, OR_MEMBER);
        Uniform UniformId => (Target::Value, ONLY);
        SaturatedConversion FuncParamAttr FPRoundingMode FPFastMathMode LinkageAttributes NoContraction Alignment
        MaxByteOffset AlignmentId MaxByteOffsetId NoSignedWrap NoUnsignedWrap NonUniform CounterBuffer
            => (Target::Anything, ONLY);
    }
}

table! {
    /// The decorations that each excludes.
    fn rivals_of(Decoration) -> [Decoration] {
        ArrayStride => [Decoration::ArrayStrideIdEXT];
        Offset => [Decoration::OffsetIdEXT];
        RowMajor => [Decoration::ColMajor];
        Block => [Decoration::BufferBlock];
        Restrict => [Decoration::Aliased];
        RestrictPointer => [Decoration::AliasedPointer];
        FPFastMathMode => [Decoration::NoContraction];
    }
}

pub fn check(module: &Module<'_>, report: &mut Report) {
    let mut previous = None;
    for applied in module.view.all_decorations() {
        let (target, key) = (module.at(applied.target), (applied.target, applied.member, applied.kind));
        if target.op != Op::DecorationGroup
            && !target.is(Mark::Faulty)
            && !module.at(applied.source).is(Mark::Faulty)
        {
            let source = module.at(applied.source);
            // spirv-val does not check where a group's decorations go.
            let is_direct =
                !matches!(source.op, op!(GroupDecorate | GroupMemberDecorate)) || module.options.strict;
            let is_repeated = is_direct && previous.replace(key) == Some(key);
            let outcome = company(target, applied, is_repeated)
                .and_then(|()| if is_direct { placement(target, applied) } else { Ok(()) })
                .and_then(|()| meaning(target, applied));
            report.record(source, outcome);
        }
    }
}

fn company(target: Node<'_>, applied: &Applied<'_>, is_repeated: bool) -> Check {
    let kind = applied.kind;
    vulkan!(
        target,
        "GLSLShared-04669",
        !matches!(kind, decoration!(GLSLShared | GLSLPacked)),
        "Vulkan has no {kind}"
    );
    let is_single = !matches!(kind, decoration!(UserSemantic | FuncParamAttr));
    ensure!(!is_repeated || !is_single, "{target} is decorated {kind} twice");
    for &rival in rivals_of(kind).unwrap_or_default() {
        ensure!(
            target.member_decoration(applied.member, rival).is_none(),
            "{target} cannot be both {kind} and {rival}"
        );
    }
    Ok(())
}

fn placement(target: Node<'_>, applied: &Applied<'_>) -> Check {
    let kind = applied.kind;
    let Some(&(wanted, suits_members)) = target_of(kind) else { return Ok(()) };
    if applied.is_on_member() {
        ensure!(suits_members, "a member cannot be decorated {kind}");
        return Ok(());
    }
    let (suits, name) = match wanted {
        Target::MemberOnly => (false, "members"),
        Target::Structure => (target.op == Op::TypeStruct, "structure types"),
        Target::Array => (target.is_array(), "array types"),
        Target::ArrayOrPointer => (target.is_array() || target.is_pointer(), "array and pointer types"),
        Target::SpecConstant => (
            matches!(
                target.op,
                op!(SpecConstant | SpecConstantTrue | SpecConstantFalse | SpecConstantDataKHR)
            ),
            "scalar specialisation constants",
        ),
        Target::Variable => (target.is_variable(), "variables"),
        Target::Memory => {
            let is_declared = target.is_variable()
                || matches!(target.op, op!(FunctionParameter | RawAccessChainNV | BufferPointerEXT));
            (is_declared && target.ty().is_pointer(), "variables and pointer parameters")
        }
        Target::VariableOrConstant => {
            (target.is_variable() || target.is_constant(), "variables, members and constants")
        }
        Target::Value => (target.ty().exists() && target.ty().op != Op::TypeVoid, "values"),
        Target::Anything => (true, "anything"),
    };
    ensure!(suits, "{kind} is for {name}, but {target} is an {}", target.op);
    Ok(())
}

pub fn fast_math(flags: FPFastMathMode) -> Check {
    let needed = FPFastMathMode::AllowContract | FPFastMathMode::AllowReassoc;
    ensure!(
        !flags.intersects(FPFastMathMode::AllowTransform) || flags.0 & needed.0 == needed.0,
        "AllowTransform needs {needed}"
    );
    Ok(())
}

fn meaning(target: Node<'_>, applied: &Applied<'_>) -> Check {
    let (module, kind, value) = (target.module, applied.kind, applied.value());
    let has_defaults = || target.reach().with_float_defaults.intersects(Stages::ALL);
    match kind {
        Decoration::RelaxedPrecision => {
            ensure!(!target.is_type() || applied.is_on_member(), "a type cannot be {kind}")
        }
        Decoration::NoContraction => ensure!(!has_defaults(), "FPFastMathDefault excludes {kind}"),
        Decoration::FPFastMathMode => {
            fast_math(FPFastMathMode(value))?;
            ensure!(
                !FPFastMathMode(value).intersects(FPFastMathMode::Fast) || !has_defaults(),
                "FPFastMathDefault excludes Fast"
            );
        }
        Decoration::FPRoundingMode => {
            vulkan!(
                target,
                "FPRoundingMode-04675",
                value <= FPRoundingMode::RTZ.0,
                "Vulkan rounds only by RTE or RTZ"
            );
            let suits = match target.op {
                Op::FConvert => true,
                _ if module.is_shader => false,
                op!(FDiv | ExtInst) => module.has(Capability::RoundedDivideSqrtINTEL),
                op => matches!(op, op!(ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF)),
            };
            ensure!(suits, "an {} cannot have a rounding mode here", target.op);
        }
        decoration!(NoSignedWrap | NoUnsignedWrap) => {
            ensure!(
                matches!(target.op, op!(IAdd | ISub | IMul | ShiftLeftLogical | SNegate | ExtInst)),
                "an {} cannot be {kind}",
                target.op
            );
        }
        decoration!(Coherent | Volatile) => ensure!(
            module.memory_model != MemoryModel::Vulkan,
            "the Vulkan memory model has no {kind} decoration"
        ),
        Decoration::UniformId => scopes::execution(target, module.node(value))?,
        decoration!(NonWritable | NonReadable) if !applied.is_on_member() => access(target, kind)?,
        Decoration::PerVertexKHR if !applied.is_on_member() && !target.ty().is_pointer() => {
            vulkan!(target, "PerVertexKHR-06777", false, "{kind} is only for fragment inputs");
        }
        Decoration::Component => component(target, applied)?,
        Decoration::CooperativeMatrixTransposeEXT => {
            let converts = target.op.class() == Some(Class::Conversion)
                || target.op == Op::CooperativeMatrixConvertUseEXT;
            ensure!(
                converts && target.op != Op::Bitcast && target.ty().is_cooperative(),
                "{kind} is for conversions of cooperative matrices"
            );
        }
        decoration!(ArrayStrideIdEXT | OffsetIdEXT) => {
            I32.require(target, module.node(value), "an offset or stride")?;
            ensure!(
                target.holds(TypeFlags::DESCRIPTOR),
                "{kind} is for arrays and structures that hold descriptors"
            );
            ensure!(
                kind == Decoration::OffsetIdEXT || module.node(value).value() != Some(0),
                "a stride must be above 0"
            );
            ensure!(
                module.node(value).index < target.index,
                "the operand of {kind} must be defined before {target}"
            );
        }
        _ => {}
    }
    if module.is_vulkan && target.ty().is_pointer() { storage(target, kind) } else { Ok(()) }
}

/// Which storage classes Vulkan allows a decoration in.
fn storage(variable: Node<'_>, kind: Decoration) -> Check {
    let class = variable.ty().class();
    let is_interface = matches!(class, class!(Input | Output));
    let (suits, vuid) = match kind {
        decoration!(Location | Component) => {
            ensure!(!variable.has(Decoration::BuiltIn), vuid "Location-04915", "a built-in cannot have a {kind}");
            let is_ray = matches!(
                class,
                class!(
                    RayPayloadKHR
                        | IncomingRayPayloadKHR
                        | HitAttributeKHR
                        | CallableDataKHR
                        | IncomingCallableDataKHR
                )
            ) || matches!(
                class,
                class!(ShaderRecordBufferKHR | HitObjectAttributeNV | HitObjectAttributeEXT)
            );
            (is_interface || is_ray || class == StorageClass::TileImageEXT, "Location-06672")
        }
        Decoration::Index => (class == StorageClass::Output, ""),
        decoration!(Binding | DescriptorSet) => (
            matches!(class, class!(StorageBuffer | Uniform | UniformConstant | TileAttachmentQCOM)),
            "DescriptorSet-06491",
        ),
        Decoration::InputAttachmentIndex => {
            (class == StorageClass::UniformConstant, "InputAttachmentIndex-06678")
        }
        decoration!(Flat | NoPerspective | Centroid | Sample) => (is_interface, "Flat-04670"),
        Decoration::PerVertexKHR => (class == StorageClass::Input, "PerVertexKHR-06777"),
        _ => (true, ""),
    };
    ensure!(suits, vuid vuid, "a {class} variable cannot be decorated {kind}");
    Ok(())
}

fn access(target: Node<'_>, kind: Decoration) -> Check {
    let (class, data) = (target.ty().class(), target.data_type().without_array());
    let suits = match class {
        _ if target.op == Op::BufferPointerEXT => {
            class != StorageClass::Uniform || kind == Decoration::NonReadable
        }
        _ if target.op == Op::RawAccessChainNV || !data.exists() => true,
        _ if data.op == Op::TypeImage => data.word(5) == 2,
        class!(Function | Private) => {
            kind == Decoration::NonWritable && target.is_variable() && target.module.version >= Version::V1_4
        }
        class!(Uniform | StorageBuffer) => data.is_block(),
        _ => data.op == Op::TypeTensorARM,
    };
    ensure!(
        suits,
        "{kind} is for storage images, tensors and buffer blocks, and from SPIR-V 1.4 NonWritable also for private variables"
    );
    Ok(())
}

fn component(target: Node<'_>, applied: &Applied<'_>) -> Check {
    let ty = if applied.is_on_member() { target.member(applied.member as usize) } else { target.data_type() };
    ensure!(!target.is_variable() || matches!(target.class(), class!(Input | Output)), vuid "Location-06672", "only inputs and outputs have a Component");
    let (ty, first) = (ty.without_arrays(), applied.value());
    if !target.module.is_vulkan {
        return Ok(());
    }
    ensure!(ty.is_numeric(), vuid "Component-10583", "only scalars, vectors and arrays of them have a Component, not {ty}");
    ensure!(first < 4, vuid "Component-04920", "Component is at most 3, not {first}");
    if ty.shape().width == 64 {
        ensure!(ty.shape().lanes <= 2, vuid "Component-07703", "{ty} fills more than one location, so it cannot have a Component");
        ensure!(first % 2 == 0, vuid "Component-04923", "{ty} starts at component 0 or 2");
        ensure!(first + 2 * ty.shape().lanes <= 4, vuid "Component-04922", "{ty} does not fit from component {first} on");
    }
    ensure!(ty.shape().lanes <= 4 - first, vuid "Component-04921", "{ty} does not fit from component {first} on");
    Ok(())
}
