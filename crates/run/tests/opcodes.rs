//! Every opcode that Vulkan or OpenCL allows is modelled, or is listed here with the reason why not.
//!
//! An instruction is probed by running it with one constant for each operand that the grammar requires. The decoder may
//! call that ill-typed, but only an opcode that it does not know is said not to be modelled.

use spirel_core::binary::Binary;
use spirel_core::grammar::{Capability, Category, Class, Kind, Op, Quantifier};
use spirel_run::{Executor, Interpreter, Job, Program, Setup};
use spirel_testing::source::Source;

/// Each reason, with the starts of the names of the opcodes that it excuses.
const UNMODELLED: &[(&str, &[&str])] = &[
    (
        "a job is one dispatch, so it cannot enqueue others or share a pipe with them",
        &[
            "ReadPipe",
            "WritePipe",
            "Reserve",
            "Commit",
            "GroupReserve",
            "GroupCommit",
            "IsValidReserveId",
            "GetNumPipePackets",
            "GetMaxPipePackets",
            "TypePipe",
            "TypeReserveId",
            "ConstantPipeStorage",
            "CreatePipeFromPipeStorage",
            "Enqueue",
            "GetKernel",
            "RetainEvent",
            "ReleaseEvent",
            "CreateUserEvent",
            "IsValidEvent",
            "SetUserEventStatus",
            "CaptureEventProfilingInfo",
            "GetDefaultQueue",
            "BuildNDRange",
            "TypeDeviceEvent",
            "TypeQueue",
        ],
    ),
    ("it describes how one device keeps a pointer", &["GenericPtrMemSemantics"]),
    ("it has no contents that could be run", &["TypeOpaque"]),
    (
        "it makes only some subgroups wait, and the interpreter stops all at each barrier",
        &["NamedBarrier", "MemoryNamedBarrier", "TypeNamedBarrier"],
    ),
    (
        "it reads an attachment in place, and a job draws into none",
        &["ColorAttachmentRead", "DepthAttachmentRead", "StencilAttachmentRead"],
    ),
    (
        "a job binds descriptors by set and binding, and has no heap of them",
        &["TypeBufferEXT", "BufferPointerEXT", "UntypedImageTexelPointerEXT", "ConstantSizeOfEXT"],
    ),
    (
        "it runs other shaders of a pipeline, which a job does not script for hit objects",
        &["HitObject", "TypeHitObject", "ReorderThread"],
    ),
    ("its vectors are longer than the scalar semantics take", &["TypeVectorIdEXT", "CooperativeVector"]),
];

/// The opcodes of one vendor, other than those that are modelled, need hardware that nothing here could check against.
const VENDORS: [&str; 7] = ["AMD", "AMDX", "ARM", "INTEL", "ALTERA", "NV", "QCOM"];

/// The capabilities of OpenCL's environment that Vulkan's lacks.
const OPENCL: [Capability; 17] = [
    Capability::Addresses,
    Capability::Kernel,
    Capability::Linkage,
    Capability::Groups,
    Capability::GenericPointer,
    Capability::Pipes,
    Capability::PipeStorage,
    Capability::DeviceEnqueue,
    Capability::SubgroupDispatch,
    Capability::NamedBarrier,
    Capability::LiteralSampler,
    Capability::ImageBasic,
    Capability::ExpectAssumeKHR,
    Capability::GroupUniformArithmeticKHR,
    Capability::BitInstructions,
    Capability::UntypedPointersKHR,
    Capability::ArithmeticFenceEXT,
];

/// The types and constants that are modelled. No probe can make a sensible one, and the case files use each family.
const DECLARATIONS: &str = "TypeVoid TypeBool TypeInt TypeFloat TypeVector TypeMatrix TypeImage TypeSampler TypeSampledImage
    TypeArray TypeRuntimeArray TypeStruct TypePointer TypeFunction TypeEvent TypeForwardPointer TypeUntypedPointerKHR
    TypeCooperativeMatrixKHR TypeCooperativeMatrixNV TypeRayQueryKHR TypeAccelerationStructureKHR TypeTensorLayoutNV
    TypeTensorViewNV ConstantTrue ConstantFalse Constant ConstantComposite ConstantSampler ConstantNull SpecConstantTrue
    SpecConstantFalse SpecConstant SpecConstantComposite SpecConstantOp ConstantCompositeReplicateEXT
    SpecConstantCompositeReplicateEXT";

/// What gives a module its shape, and is not executed.
const STRUCTURE: [Op; 7] = [
    Op::Extension,
    Op::ExtInstImport,
    Op::ExtInstWithForwardRefsKHR,
    Op::Function,
    Op::FunctionParameter,
    Op::FunctionEnd,
    Op::Label,
];

fn is_modelled(op: Op, name: &str) -> bool {
    match op.class() {
        Some(Class::Debug | Class::Annotation | Class::ModeSetting) => return true,
        _ if STRUCTURE.contains(&op) => return true,
        _ if name.starts_with("Type") || op.class() == Some(Class::ConstantCreation) => {
            return DECLARATIONS.split_whitespace().any(|known| known == name);
        }
        _ => {}
    }
    let source = Source::new(
        "; STAGE: GLCompute
%probe = OpCopyObject %uint %uint_3",
    );
    let binary = Binary::parse(&source.words).unwrap();
    let place = binary.insts().find(|inst| inst.op() == Op::CopyObject).unwrap();
    let (ty, result, constant) = (place.words[1], place.words[2], place.words[3]);
    let required =
        op.entry().unwrap().operands().iter().filter(|operand| operand.quantifier == Quantifier::One);
    let mut probe: Vec<u32> = [u32::from(op.0)]
        .into_iter()
        .chain(required.map(|operand| operand.kind).map(|kind| match kind {
            Kind::IdResultType => ty,
            Kind::IdResult => result,
            _ if kind.category() == Category::Id => constant,
            _ => 0,
        }))
        .collect();
    probe[0] |= (probe.len() as u32) << 16;
    let mut words = source.words.clone();
    words.splice(place.offset as usize..place.offset as usize + place.words.len(), probe);
    let error = match Program::new(&Binary::parse(&words).unwrap(), &Setup::default()) {
        Ok(program) => {
            Interpreter::default().execute(&program, &Job::default()).err().map(|stop| stop.diagnostic)
        }
        Err(error) => Some(error),
    };
    !error.is_some_and(|error| error.message().starts_with(&format!("{op} is not modelled,")))
}

#[test]
fn each_opcode_is_modelled_or_excused() {
    let (mut missing, mut unused): (Vec<_>, Vec<_>) =
        (Vec::new(), UNMODELLED.iter().flat_map(|(_, starts)| *starts).collect());
    for op in Op::all() {
        let (name, needs) = (op.to_string(), op.entry().unwrap().capabilities());
        let (name, is_allowed) = (&name[2..], |&needed: &Capability| {
            spirel_needs::vulkan::takes(needed) || OPENCL.contains(&needed)
        });
        if !(needs.is_empty() || needs.iter().any(is_allowed)) || is_modelled(op, name) {
            continue;
        }
        let is_listed =
            UNMODELLED.iter().flat_map(|(_, starts)| *starts).any(|start| name.starts_with(start));
        unused.retain(|start| !name.starts_with(**start));
        if !is_listed && !VENDORS.iter().any(|vendor| name.ends_with(vendor)) {
            missing.push(name.to_owned());
        }
    }
    assert_eq!(
        (missing, unused),
        (Vec::new(), Vec::new()),
        "opcodes with no excuse, and excuses for no opcode"
    );
}
