//! Debug information and reflection: which instruction must define each operand.

use std::fmt;

use spirel_core::binary::{decode_string, string_bytes};
use spirel_core::grammar::{
    ClspvReflection, ExtSet, GraphDebugInfo, OpenClDebugInfo, Quantifier, ShaderDebugInfo,
};

use super::State;
use super::preamble::import_version;
use crate::message::any_of;
use crate::prelude::*;
use crate::signature::want::U32;

const CODE: &str = "bad-debug-info";

/// What an operand must be.
#[derive(Clone, Copy)]
enum Is {
    Any,
    Text,
    /// A literal in OpenCL.DebugInfo.100, and an unsigned 32-bit `OpConstant` in the non-semantic sets.
    Number,
    /// Like `Number`, or a specialisation constant.
    Extent,
    Defined(&'static [Op]),
    /// An instruction of the same set. The debug sets number their common instructions alike.
    Own(&'static [u32]),
    Type,
    /// A return type: a debug type, `DebugInfoNone` or `OpTypeVoid`.
    Returned,
    /// A number of elements, or an index.
    Count,
    OrNone(&'static Is),
}

macro_rules! own {
    ($set:ident: $($name:ident)+) => { Is::Own(&[$($set::$name.0),+]) };
    ($($name:ident)+) => { own!(ShaderDebugInfo: $($name)+) };
}

use Is::{Any, Count, Extent, Number, OrNone, Returned, Text, Type};

const SOURCE: Is = own!(DebugSource);
const SCOPE: Is = own!(DebugCompilationUnit DebugFunction DebugLexicalBlock DebugTypeComposite);
const BASIC: Is = own!(DebugTypeBasic);
const SIZE: Is = Is::Defined(&[Op::Constant]);
const LOCAL: Is = own!(DebugLocalVariable);
const EXPRESSION: Is = own!(DebugExpression);
const COMPOSITE: Is = own!(DebugTypeComposite);
const INLINED: Is = own!(DebugInlinedAt);
const SIGNATURE: Is = own!(DebugTypeFunction);
const DECLARATION: Is = own!(DebugFunctionDeclaration);
const GLOBAL: Is = Is::Defined(&[
    Op::Variable,
    Op::UntypedVariableKHR,
    Op::Constant,
    Op::ConstantTrue,
    Op::ConstantFalse,
    Op::ConstantComposite,
    Op::ConstantSampler,
    Op::ConstantNull,
    Op::SpecConstant,
    Op::SpecConstantTrue,
    Op::SpecConstantFalse,
    Op::SpecConstantComposite,
    Op::SpecConstantOp,
]);

table! {
    /// The operands of NonSemantic.Shader.DebugInfo. The last repeats.
    fn shader(ShaderDebugInfo) -> [Is] {
        DebugCompilationUnit => [Number, Number, SOURCE, Number];
        DebugSource DebugSourceContinued DebugStoragePath => [Text];
        DebugBuildIdentifier => [Text, Number];
        DebugEntryPoint => [own!(DebugFunction), own!(DebugCompilationUnit), Text];
        DebugTypeBasic => [Text, SIZE, Number];
        DebugTypePointer DebugTypeQualifier => [OrNone(&Type), Number];
        DebugTypeArray => [Type, Count];
        DebugTypeVector => [BASIC, Number];
        DebugTypeMatrix => [own!(DebugTypeVector), Number, Any];
        DebugTypeVectorIdEXT DebugTypeCooperativeMatrixKHR => [BASIC, Extent];
        DebugTypedef => [Text, BASIC, SOURCE, Number, Number, SCOPE];
        DebugTypeFunction => [Number, Returned, OrNone(&Type)];
        DebugTypeEnum => [Text, OrNone(&Type), SOURCE, Number, Number, SCOPE, SIZE, Number, Any];
        DebugTypeComposite => [
            Text, Number, SOURCE, Number, Number, SCOPE, Text, OrNone(&SIZE), Number,
            own!(DebugTypeMember DebugFunction DebugFunctionDeclaration DebugTypeInheritance),
        ];
        DebugTypeMember => [Text, Type, SOURCE, Number, Number, SIZE, SIZE, Number, SIZE];
        DebugTypeInheritance => [COMPOSITE, SIZE, SIZE, Number];
        DebugTypeTemplate
            => [own!(DebugTypeComposite DebugFunction), own!(DebugTypeTemplateParameter DebugTypeTemplateTemplateParameter)];
        DebugTypeTemplateParameter => [Text, OrNone(&Type), OrNone(&SIZE), SOURCE, Number];
        DebugGlobalVariable => [Text, Type, SOURCE, Number, Number, SCOPE, Text, OrNone(&GLOBAL), Number, own!(DebugTypeMember)];
        DebugFunctionDeclaration DebugFunction
            => [Text, SIGNATURE, SOURCE, Number, Number, SCOPE, Text, Number, Number, DECLARATION];
        DebugFunctionDefinition => [own!(DebugFunction), Is::Defined(&[Op::Function])];
        DebugLexicalBlock => [SOURCE, Number, Number, SCOPE, Text];
        DebugScope => [SCOPE, INLINED];
        DebugInlinedAt => [Number, SCOPE, INLINED];
        DebugLine => [SOURCE, Number];
        DebugLocalVariable => [Text, Type, SOURCE, Number, Number, SCOPE, Number];
        DebugDeclare => [LOCAL, Is::Defined(&[Op::Variable, Op::UntypedVariableKHR, Op::FunctionParameter]), EXPRESSION, Count];
        DebugValue => [LOCAL, Any, EXPRESSION, Count];
        DebugOperation => [Number];
        DebugExpression => [own!(DebugOperation)];
    }
}

table! {
    /// The operands of OpenCL.DebugInfo.100, where they differ from the non-semantic set's.
    fn opencl(OpenClDebugInfo) -> [Is] {
        DebugTypeMember => [Text, Type, SOURCE, Number, Number, COMPOSITE, SIZE, SIZE, Number, SIZE];
        DebugTypeInheritance => [COMPOSITE, COMPOSITE, SIZE, SIZE, Number];
        DebugFunction => [
            Text, SIGNATURE, SOURCE, Number, Number, SCOPE, Text, Number, Number, OrNone(&Is::Defined(&[Op::Function])),
            DECLARATION,
        ];
    }
}

table! {
    fn graph(GraphDebugInfo) -> [Is] {
        DebugGraph => [Is::Defined(&[Op::GraphARM]), Text];
        DebugOperation => [own!(GraphDebugInfo: DebugGraph), Text, Any];
        DebugTensor => [Any, Text, Any];
    }
}

const KERNEL: Is = own!(ClspvReflection: Kernel);
const ARGUMENT: Is = own!(ClspvReflection: ArgumentInfo);

table! {
    fn reflection(ClspvReflection) -> [Is] {
        Kernel => [Is::Defined(&[Op::Function]), Text, Number, Number, Text];
        ArgumentInfo => [Text, Text, Number];
        ArgumentStorageBuffer ArgumentUniform ArgumentPodPushConstant ArgumentSampledImage ArgumentStorageImage
        ArgumentSampler ArgumentWorkgroup ArgumentPointerPushConstant ArgumentStorageTexelBuffer
        ArgumentUniformTexelBuffer => [KERNEL, Number, Number, Number, ARGUMENT];
        ArgumentPodStorageBuffer ArgumentPodUniform ArgumentPointerUniform
            => [KERNEL, Number, Number, Number, Number, Number, ARGUMENT];
        SpecConstantWorkgroupSize SpecConstantGlobalOffset SpecConstantWorkDim SpecConstantSubgroupMaxSize
        PushConstantGlobalOffset PushConstantEnqueuedLocalSize PushConstantGlobalSize PushConstantRegionOffset
        PushConstantNumWorkgroups PushConstantRegionGroupOffset LiteralSampler ProgramScopeVariablePointerRelocation
        PrintfBufferStorageBuffer PrintfBufferPointerPushConstant => [Number];
        ConstantDataStorageBuffer ConstantDataUniform ProgramScopeVariablesStorageBuffer
        ConstantDataPointerPushConstant ProgramScopeVariablePointerPushConstant => [Number, Number, Text];
        PropertyRequiredWorkgroupSize ImageArgumentInfoChannelOrderPushConstant ImageArgumentInfoChannelOrderUniform
        ImageArgumentInfoChannelDataTypePushConstant ImageArgumentInfoChannelDataTypeUniform
        NormalizedSamplerMaskPushConstant => [KERNEL, Number];
        PrintfInfo => [Number, Text, Number];
        WorkgroupVariableSize => [Any, Number];
    }
}

impl Is {
    fn admits(self, inst: Node<'_>, set: ExtSet, operand: Node<'_>) -> bool {
        use ShaderDebugInfo as Debug;
        let is_own =
            operand.word(0) == inst.word(0) && matches!(operand.op, op!(ExtInst | ExtInstWithForwardRefsKHR));
        let own = is_own.then(|| Debug(operand.word(1)));
        match self {
            Any => true,
            Text => operand.op == Op::String,
            Number => set == ExtSet::OpenClDebugInfo || operand.op == Op::Constant && U32.fits(operand.ty()),
            Extent => operand.is_constant() && U32.fits(operand.ty()),
            Is::Defined(ops) => ops.contains(&operand.op),
            Is::Own(numbers) => own.is_some_and(|own| numbers.contains(&own.0)),
            Type => own.is_some_and(|own| {
                (Debug::DebugTypeBasic..=Debug::DebugTypeTemplateTemplateParameter).contains(&own)
                    || own >= Debug::DebugTypeMatrix
            }),
            Returned => operand.op == Op::TypeVoid || OrNone(&Type).admits(inst, set, operand),
            Count => {
                operand.ty().is_int()
                    || matches!(own, Some(Debug::DebugLocalVariable | Debug::DebugGlobalVariable))
            }
            OrNone(is) => own == Some(Debug::DebugInfoNone) || is.admits(inst, set, operand),
        }
    }
}

/// An [`Is`] in words, with the names of a set.
struct Wanted(Is, ExtSet);

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Any => f.write_str("anything"),
            Text => f.write_str("an OpString"),
            Number => f.write_str("an OpConstant of an unsigned 32-bit integer"),
            Extent => f.write_str("a constant unsigned 32-bit integer"),
            Is::Defined(ops) => write!(f, "an {}", any_of(ops)),
            Is::Own(numbers) => write!(
                f,
                "a {}",
                any_of(numbers.iter().filter_map(|&it| self.1.table().by_value(it)).map(|it| it.name()))
            ),
            Type => f.write_str("a debug type"),
            Returned => f.write_str("a debug type or OpTypeVoid"),
            Count => f.write_str("an integer, or the description of an integer variable"),
            OrNone(&is) => write!(f, "{}, or DebugInfoNone", Wanted(is, self.1)),
        }
    }
}

pub fn check(inst: Node<'_>, set: ExtSet, state: &mut State<'_>) -> Check {
    let number = inst.word(1);
    let row = match set {
        ExtSet::ShaderDebugInfo => shader(ShaderDebugInfo(number)),
        ExtSet::OpenClDebugInfo => opencl(OpenClDebugInfo(number)).or(shader(ShaderDebugInfo(number))),
        ExtSet::GraphDebugInfo => graph(GraphDebugInfo(number)),
        ExtSet::ClspvReflection => reflection(ClspvReflection(number)),
        _ => return Ok(()),
    };
    ensure!(
        inst.ty().op == Op::TypeVoid,
        "the result type of {} must be void, not {}",
        inst.name(),
        inst.ty()
    );
    let Some(entry) = set.table().by_value(number) else { return Ok(()) };
    let (operands, given) = (entry.operands(), inst.args_from(2).len());
    let least = operands.iter().filter(|operand| operand.quantifier == Quantifier::One).count();
    ensure!(given >= least, "{} takes at least {least} operands, not {given}", entry.name());
    let Some(row @ [.., last]) = row else { return Ok(()) };
    // A later version of the set may add operands.
    let is_open = operands.last().is_some_and(|operand| operand.quantifier == Quantifier::Any);
    for (at, operand) in inst.args_from(2).enumerate().take(if is_open { given } else { operands.len() }) {
        let is = *row.get(at).unwrap_or(last);
        ensure!(
            is.admits(inst, set, operand),
            "operand {} of {} must be {}, but {operand} is {}",
            at + 1,
            entry.name(),
            Wanted(is, set),
            operand.name()
        );
    }
    match set {
        ExtSet::ClspvReflection if ClspvReflection(number) == ClspvReflection::Kernel => kernel(inst),
        ExtSet::GraphDebugInfo if GraphDebugInfo(number) == GraphDebugInfo::DebugOperation => {
            let graph = inst.arg(2).arg(2);
            ensure!(
                inst.args_from(4).all(|it| it.function == graph.function),
                "the instructions must be in the graph {graph}"
            );
            Ok(())
        }
        ExtSet::ShaderDebugInfo | ExtSet::OpenClDebugInfo => values(inst, set, state),
        _ => Ok(()),
    }
}

fn kernel(inst: Node<'_>) -> Check {
    let (function, name) = (inst.arg(2), decode_string(inst.arg(3).args));
    let mut entries = function.entries().filter(|_| function.op == Op::Function);
    ensure!(
        entries.clone().all(|entry| entry.stage == stages!(GLCompute)),
        "{function} must be only a GLCompute entry point"
    );
    ensure!(
        entries.any(|entry| entry.point.name() == name),
        "{function} is not an entry point named `{name}`"
    );
    ensure!(
        inst.args.len() == 4 || import_version(inst.arg(0)) >= Some(5),
        "before version 5, Kernel takes two operands"
    );
    Ok(())
}

/// Checks the numbers in a debug instruction.
fn values(inst: Node<'_>, set: ExtSet, state: &mut State<'_>) -> Check {
    use ShaderDebugInfo as Debug;
    let is_literal = set == ExtSet::OpenClDebugInfo;
    let number = |at: usize| if is_literal { inst.word(2 + at) } else { inst.arg(2 + at).word(0) };
    let (source, lines, columns) = match Debug(inst.word(1)) {
        Debug::DebugSource if inst.arg(3).word(0) != 0 => {
            let rest = inst.module.nodes_from(inst.index + 1);
            let rest = rest.take_while(|it| {
                it.op == inst.op && it.args.starts_with(&[inst.word(0), Debug::DebugSourceContinued.0])
            });
            let mut lengths = vec![0];
            for byte in [inst.arg(3)]
                .into_iter()
                .chain(rest.map(|it| it.arg(2)))
                .flat_map(|text| string_bytes(text.args))
            {
                match lengths.last_mut() {
                    Some(length) if byte != b'\n' => *length += 1,
                    _ => lengths.push(0),
                }
            }
            state.source_lines.insert(inst.id, lengths);
            return Ok(());
        }
        Debug::DebugTypeVector | Debug::DebugTypeMatrix => {
            ensure!((1..=4).contains(&number(1)), "the count must be 1 to 4, not {}", number(1));
            return Ok(());
        }
        Debug::DebugTypeVectorIdEXT | Debug::DebugTypeCooperativeMatrixKHR => {
            ensure!(import_version(inst.arg(0)) > Some(100), "{} needs version 101 of its set", inst.name());
            return Ok(());
        }
        Debug::DebugTypeArray => {
            return inst.args_from(3).try_for_each(|count| array_length(count, is_literal));
        }
        Debug::DebugTypeInheritance if is_literal => {
            ensure!(
                [inst.arg(2), inst.arg(3)].iter().all(|ty| ty.word(3) < 2),
                "only classes and structures inherit"
            );
            return Ok(());
        }
        Debug::DebugLine => {
            let (lines, columns) = ([number(1), number(2)], [number(3), number(4)]);
            ensure!(lines[0] > 0, "lines are counted from 1");
            ensure!((lines[0], columns[0]) <= (lines[1], columns[1]), "the range ends before it starts");
            (0, lines, columns)
        }
        Debug::DebugTypeEnum => {
            let is_named_value =
                |pair: &[u32]| pair.iter().map(|&id| inst.module.node(id).op).eq([Op::Constant, Op::String]);
            ensure!(
                inst.words_from(10).chunks(2).all(is_named_value),
                "each enumerator is an OpConstant and an OpString"
            );
            (2, [number(3); 2], [number(4); 2])
        }
        Debug::DebugLexicalBlock => (0, [number(1); 2], [number(2); 2]),
        Debug::DebugTypedef
        | Debug::DebugTypeComposite
        | Debug::DebugTypeMember
        | Debug::DebugGlobalVariable
        | Debug::DebugFunctionDeclaration
        | Debug::DebugFunction
        | Debug::DebugLocalVariable => (2, [number(3); 2], [number(4); 2]),
        _ => return Ok(()),
    };
    let Some(lengths) = state.source_lines.get(&inst.word(2 + source)) else { return Ok(()) };
    let [_, line] = lines;
    let Some(at) = (line as usize).checked_sub(1) else { return Ok(()) };
    let Some(&length) = lengths.get(at) else {
        fail!("line {line} is beyond the {} lines of the source", lengths.len())
    };
    ensure!(columns[1] <= length + 1, "column {} is beyond the {length} columns of line {line}", columns[1]);
    Ok(())
}

fn array_length(count: Node<'_>, is_literal: bool) -> Check {
    let fits = if count.ty().is_int() {
        // Only the non-semantic set writes 0 for a runtime array.
        count.is_constant()
            && matches!(count.ty().shape().width, 32 | 64)
            && !(is_literal && count.value().is_none_or(|it| it == 0))
    } else {
        const UNSIGNED: u32 = 6;
        let ty = count.arg(3);
        let encoding = if is_literal { ty.word(4) } else { ty.arg(4).word(0) };
        ty.word(1) == ShaderDebugInfo::DebugTypeBasic.0
            && encoding == UNSIGNED
            && matches!(ty.arg(3).value(), Some(32 | 64))
    };
    ensure!(fits, "the length {count} must be a constant or an unsigned variable, of 32 or 64 bits");
    Ok(())
}
