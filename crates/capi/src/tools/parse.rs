//! `spvBinaryParse`, and the queries of the grammar.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use spirel::parse::{ExtendedSet, Instruction, Number, Operand, OperandKind, Parsed, opcode_name};

use super::reply::{INVALID_BINARY, run, spirel_tools_reply};
use crate::boundary::c_string;

/// Runs of `spv_operand_type_t`: the first number, and the kinds that have it and those after it. The gaps hold the optional
/// and repeated forms, which no parsed operand has.
const OPERAND_TYPES: &[(u32, &str)] = &[
    (
        1,
        "IdRef IdResultType IdResult IdMemorySemantics IdScope LiteralInteger LiteralExtInstInteger \
         LiteralSpecConstantOpInteger LiteralContextDependentNumber LiteralFloat LiteralString SourceLanguage \
         ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim SamplerAddressingMode \
         SamplerFilterMode ImageFormat ImageChannelOrder ImageChannelDataType FPRoundingMode LinkageType \
         AccessQualifier FunctionParameterAttribute Decoration BuiltIn GroupOperation KernelEnqueueFlags \
         KernelProfilingInfo Capability FPEncoding ImageOperands FPFastMathMode SelectionControl LoopControl \
         FunctionControl MemoryAccess FragmentShadingRate",
    ),
    (
        56,
        "DebugInfoFlags DebugInfoBaseTypeAttributeEncoding DebugInfoCompositeType DebugInfoTypeQualifier \
         DebugInfoOperation OpenClDebugInfoFlags OpenClDebugInfoBaseTypeAttributeEncoding \
         OpenClDebugInfoCompositeType OpenClDebugInfoTypeQualifier OpenClDebugInfoOperation \
         OpenClDebugInfoImportedEntity FPDenormMode FPOperationMode QuantizationModes OverflowModes RayFlags \
         RayQueryIntersection RayQueryCommittedIntersectionType RayQueryCandidateIntersectionType PackedVectorFormat",
    ),
    (77, "CooperativeMatrixOperands"),
    (
        79,
        "CooperativeMatrixLayout CooperativeMatrixUse InitializationModeQualifier HostAccessQualifier \
         LoadCacheControl StoreCacheControl NamedMaximumNumberOfRegisters RawAccessChainOperands",
    ),
    (88, "TensorClampMode CooperativeMatrixReduce TensorAddressingOperands MatrixMultiplyAccumulateOperands"),
    (
        93,
        "CooperativeVectorMatrixLayout ComponentType ClspvReflectionKernelPropertyFlags \
         ShaderDebugInfoBuildIdentifierFlags ShaderDebugInfoBaseTypeAttributeEncoding ShaderDebugInfoCompositeType \
         ShaderDebugInfoImportedEntity ShaderDebugInfoFlags ShaderDebugInfoOperation ShaderDebugInfoTypeQualifier \
         TensorOperands",
    ),
    (107, "GatherModes"),
];

/// The masks that `libspirv.h` does not count as such: profiling, rays, and the flags of non-semantic sets.
const PLAIN_MASKS: [u32; 5] = [32, 71, 95, 96, 100];

const LITERAL_INTEGER: u32 = 6;
const LITERAL_FLOAT: u32 = 10;

static TYPES: LazyLock<BTreeMap<OperandKind, u32>> = LazyLock::new(|| {
    let numbers: BTreeMap<&str, u32> =
        OPERAND_TYPES.iter().flat_map(|&(first, names)| names.split(' ').zip(first..)).collect();
    OperandKind::all().filter_map(|kind| Some((kind, *numbers.get(kind.name())?))).collect()
});

/// In the order of `spv_ext_inst_type_t`, from 1. Any other non-semantic set comes next.
const EXTENDED_SETS: [&str; 16] = [
    "GLSL.std.450",
    "OpenCL.std",
    "SPV_AMD_shader_explicit_vertex_parameter",
    "SPV_AMD_shader_trinary_minmax",
    "SPV_AMD_gcn_shader",
    "SPV_AMD_shader_ballot",
    "DebugInfo",
    "OpenCL.DebugInfo.100",
    "NonSemantic.ClspvReflection.",
    "NonSemantic.Graph.DebugInfo",
    "NonSemantic.Shader.DebugInfo.",
    "NonSemantic.VkspReflection.",
    "TOSA.001000.1",
    "Arm.MotionEngine.100",
    "Arm.ExperimentalMLOperations",
    "NonSemantic.DebugPrintf",
];

/// The values of `FPEncoding` in the order of `spv_fp_encoding_t`, from 4.
const ENCODINGS: [u32; 8] = [0, 4214, 4215, 4223, 4224, 4225, 4226, 4227];

/// `spv_parsed_operand_t`.
#[repr(C)]
struct ParsedOperand {
    offset: u16,
    num_words: u16,
    operand_type: u32,
    number_kind: u32,
    number_bit_width: u32,
    fp_encoding: u32,
}

/// `spv_parsed_instruction_t`.
#[repr(C)]
struct ParsedInstruction {
    words: *const u32,
    num_words: u16,
    opcode: u16,
    ext_inst_type: u32,
    type_id: u32,
    result_id: u32,
    operands: *const ParsedOperand,
    num_operands: u16,
}

fn operand(operand: &Operand<'_>) -> ParsedOperand {
    let operand_type = TYPES.get(&operand.kind).copied().unwrap_or(LITERAL_INTEGER);
    let (number_kind, number_bit_width, fp_encoding) = match (operand.number, operand_type) {
        (Some(Number::Int { width, signed }), _) => (1 + u32::from(signed), width, 0),
        (Some(Number::Float { width, encoding }), _) => {
            let mut numbers = ENCODINGS.into_iter().zip(4..);
            (3, width, numbers.find(|it| Some(it.0) == encoding).map_or(0, |it| it.1))
        }
        (_, LITERAL_INTEGER) => (1, 32, 0),
        (_, LITERAL_FLOAT) => (3, 32, 0),
        _ => (0, 0, 0),
    };
    let (offset, num_words) = (operand.offset as u16, operand.words.len() as u16);
    ParsedOperand { offset, num_words, operand_type, number_kind, number_bit_width, fp_encoding }
}

fn instruction(instruction: &Instruction<'_>, operands: &[ParsedOperand]) -> ParsedInstruction {
    let number = |set| {
        let known = |name| matches!(set, ExtendedSet::Known(import) if import.starts_with(name));
        1 + EXTENDED_SETS.into_iter().position(known).unwrap_or(EXTENDED_SETS.len()) as u32
    };
    ParsedInstruction {
        words: instruction.words.as_ptr(),
        num_words: instruction.words.len() as u16,
        opcode: instruction.opcode(),
        ext_inst_type: instruction.extended_set.map_or(0, number),
        type_id: instruction.result_type.unwrap_or(0),
        result_id: instruction.result.unwrap_or(0),
        operands: operands.as_ptr(),
        num_operands: operands.len() as u16,
    }
}

/// Gives the `spv_parsed_instruction_t` of each instruction, up to any that cannot be decoded. They may point into `words`.
/// If the header is sound, `header` gets its five words in the host's byte order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_parse(
    words: *const u32,
    count: usize,
    header: &mut [u32; 5],
) -> spirel_tools_reply {
    run(INVALID_BINARY, |draft| {
        // SAFETY: the crate's contract.
        let words = unsafe { super::module(words, count) }?;
        let (module, mut parsed, mut lists) = (Parsed::new(&words)?, Vec::new(), Vec::new());
        header.copy_from_slice(&words[..5]);
        let outcome = module.instructions().try_for_each(|decoded| {
            decoded.map(|decoded| {
                let operands: Vec<_> = decoded.operands.iter().map(operand).collect();
                parsed.push(instruction(&decoded, &operands));
                lists.push(operands);
            })
        });
        draft.position[2] = parsed.len() + 1;
        draft.give(parsed);
        draft.keep((words, lists));
        outcome
    })
}

/// Whether a parsed operand can have this `spv_operand_type_t`.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_is_concrete(operand_type: u32) -> bool {
    TYPES.values().any(|&number| number == operand_type)
}

/// Whether it is also a set of flags.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_is_mask(operand_type: u32) -> bool {
    !PLAIN_MASKS.contains(&operand_type)
        && TYPES.iter().any(|(kind, &number)| number == operand_type && kind.is_mask())
}

/// The name of an opcode without its `Op`, or `unknown`.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_opcode_name(opcode: u32) -> *const c_char {
    static NAMES: LazyLock<Vec<(u32, CString)>> = LazyLock::new(|| {
        (0..=u16::MAX).filter_map(|opcode| Some((opcode.into(), c_string(opcode_name(opcode)?)))).collect()
    });
    NAMES.binary_search_by_key(&opcode, |row| row.0).map_or(c"unknown".as_ptr(), |at| NAMES[at].1.as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_operand_has_a_type() {
        let missing: Vec<_> =
            OperandKind::all().filter(|kind| !TYPES.contains_key(kind)).map(OperandKind::name).collect();
        // A module gives those two by id.
        assert_eq!(missing, ["MemorySemantics", "Scope"]);
    }
}
