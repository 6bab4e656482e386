//! Valid modules of any size, each large in one way.

use std::fmt::Write;

/// A shape's name, and the function that adds one more unit of it.
pub type Shape = (&'static str, fn(&mut Text));

pub const SHADERS: [Shape; 8] = [
    ("functions", function),
    ("one block", arithmetic),
    ("blocks", diamond),
    ("nesting", nest),
    ("switch", switch),
    ("types", types),
    ("decorations", decorations),
    ("debug", debug),
];

pub const KERNELS: [Shape; 3] =
    [("functions", llvm_function), ("one block", llvm_arithmetic), ("blocks", llvm_diamond)];

/// Just within the limits of the specification.
const DEPTH: usize = 1000;
const CASES: usize = 16_000;

/// The sections that shapes add to. Each unit of code turns the value in `%state` into another.
#[derive(Default)]
pub struct Text {
    names: String,
    decorations: String,
    globals: String,
    functions: String,
    body: String,
    /// A number that no earlier unit had.
    n: usize,
}

macro_rules! put {
    ($section:expr, $($format:tt)*) => { writeln!($section, $($format)*).expect("a string takes any text") };
}

impl Text {
    pub fn of((_, add): Shape, units: usize) -> Text {
        let mut text = Text::default();
        for _ in 0..units {
            text.n += 1;
            add(&mut text);
        }
        text
    }

    pub fn shader(&self) -> String {
        let Text { names, decorations, globals, functions, body, .. } = self;
        format!(
            r#"OpCapability Shader
            %info = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %buffer
            OpExecutionMode %main LocalSize 1 1 1
            %file = OpString "large.comp"
            {names} {decorations}
            OpDecorate %Block Block
            OpMemberDecorate %Block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0
            OpDecorate %buffer Binding 0
            %void = OpTypeVoid
            %bool = OpTypeBool
            %uint = OpTypeInt 32 0
            %float = OpTypeFloat 32
            %0 = OpConstant %uint 0
            %1 = OpConstant %uint 1
            %7 = OpConstant %uint 7
            %32 = OpConstant %uint 32
            %Block = OpTypeStruct %uint
            %BlockPointer = OpTypePointer StorageBuffer %Block
            %Shared = OpTypePointer StorageBuffer %uint
            %Local = OpTypePointer Function %uint
            %Main = OpTypeFunction %void
            %Step = OpTypeFunction %uint %uint
            %buffer = OpVariable %BlockPointer StorageBuffer
            %source = OpExtInst %void %info DebugSource %file
            %unit = OpExtInst %void %info DebugCompilationUnit %1 %1 %source %1
            %basic = OpExtInst %void %info DebugTypeBasic %file %32 %1 %0
            %empty = OpExtInst %void %info DebugExpression
            {globals} {functions}
            %main = OpFunction %void None %Main
            %entry = OpLabel
            %state = OpVariable %Local Function
            %cell = OpAccessChain %Shared %buffer %0
            %first = OpLoad %uint %cell
            OpStore %state %first
            {body}
            %last = OpLoad %uint %state
            OpStore %cell %last
            OpReturn
            OpFunctionEnd"#
        )
    }

    pub fn kernel(&self) -> String {
        let Text { functions, body, n, .. } = self;
        format!(
            "target triple = \"spir64\"\n{functions}define spir_kernel void @main(ptr addrspace(1) %cell) {{\n\
             %v0 = load i32, ptr addrspace(1) %cell\n{body}store i32 %v{n}, ptr addrspace(1) %cell\nret void\n}}\n"
        )
    }
}

/// Code that no optimiser can shorten, from `from` to `%c{n}`.
fn mix(n: usize, from: &str) -> String {
    format!("%b{n} = OpShiftRightLogical %uint {from} %7\n%c{n} = OpBitwiseXor %uint {from} %b{n}")
}

fn step(n: usize) -> String {
    format!("%a{n} = OpLoad %uint %state\n{}\nOpStore %state %c{n}", mix(n, &format!("%a{n}")))
}

/// Opens a selection on the state, whose blocks are `%then{n}` and `%merge{n}`.
fn open(n: usize) -> String {
    let test = format!("%t{n} = OpULessThan %bool %c{n} %first\nOpSelectionMerge %merge{n} None");
    format!("{}\n{test}\nOpBranchConditional %t{n} %then{n} %merge{n}\n%then{n} = OpLabel", step(n))
}

fn close(n: usize) -> String {
    format!("OpStore %cell %c{n}\nOpStore %state %b{n}\nOpBranch %merge{n}\n%merge{n} = OpLabel")
}

fn function(&mut Text { ref mut functions, ref mut body, n, .. }: &mut Text) {
    put!(
        functions,
        "%f{n} = OpFunction %uint None %Step\n%p{n} = OpFunctionParameter %uint\n%l{n} = OpLabel"
    );
    put!(functions, "{}\nOpReturnValue %c{n}\nOpFunctionEnd", mix(n, &format!("%p{n}")));
    put!(body, "%a{n} = OpLoad %uint %state\n%r{n} = OpFunctionCall %uint %f{n} %a{n}\nOpStore %state %r{n}");
}

fn arithmetic(text: &mut Text) {
    put!(text.body, "{}", step(text.n));
}

fn diamond(text: &mut Text) {
    put!(text.body, "{}\n{}", open(text.n), close(text.n));
}

fn nest(text: &mut Text) {
    let levels = text.n * DEPTH..(text.n + 1) * DEPTH;
    levels.clone().for_each(|n| put!(text.body, "{}", open(n)));
    levels.rev().for_each(|n| put!(text.body, "{}", close(n)));
}

fn switch(&mut Text { ref mut body, n, .. }: &mut Text) {
    put!(body, "%s{n} = OpLoad %uint %state\nOpSelectionMerge %merge{n} None\nOpSwitch %s{n} %merge{n}");
    (0..CASES).for_each(|case| put!(body, "{case} %case{n}_{case}"));
    for case in 0..CASES {
        put!(body, "%case{n}_{case} = OpLabel\n{}\nOpBranch %merge{n}", step(n * CASES + case));
    }
    put!(body, "%merge{n} = OpLabel");
}

fn types(&mut Text { ref mut globals, n, .. }: &mut Text) {
    put!(globals, "%k{n} = OpConstant %uint {n}\n%array{n} = OpTypeArray %uint %k{n}");
    put!(
        globals,
        "%struct{n} = OpTypeStruct %array{n} %float\n%pointer{n} = OpTypePointer Function %struct{n}"
    );
}

fn decorations(&mut Text { ref mut names, ref mut decorations, ref mut body, n, .. }: &mut Text) {
    // The floats are small whole numbers, so that `equiv` has a sure result to compare.
    put!(body, "%a{n} = OpLoad %uint %state\n%low{n} = OpBitwiseAnd %uint %a{n} %7");
    put!(body, "%b{n} = OpConvertUToF %float %low{n}\n%c{n} = OpFMul %float %b{n} %b{n}");
    put!(body, "%d{n} = OpConvertFToU %uint %c{n}\n%e{n} = OpIAdd %uint %a{n} %d{n}\nOpStore %state %e{n}");
    put!(names, "OpName %c{n} \"square\"");
    for id in ["a", "b", "c"] {
        put!(decorations, "OpDecorate %{id}{n} RelaxedPrecision");
    }
    put!(decorations, "OpDecorate %c{n} NoContraction");
}

fn debug(&mut Text { ref mut globals, ref mut body, n, .. }: &mut Text) {
    let info = "OpExtInst %void %info";
    put!(
        globals,
        "%k{n} = OpConstant %uint {n}\n%scope{n} = {info} DebugLexicalBlock %source %k{n} %0 %unit"
    );
    put!(globals, "%local{n} = {info} DebugLocalVariable %file %basic %source %k{n} %0 %scope{n} %0");
    put!(body, "%in{n} = {info} DebugScope %scope{n}\n%line{n} = {info} DebugLine %source %k{n} %k{n} %0 %0");
    put!(body, "{}\n%value{n} = {info} DebugValue %local{n} %c{n} %empty", step(n));
}

fn llvm_mix(n: usize, result: &str) -> String {
    format!("%b{n} = lshr i32 %v{0}, 7\n{result} = xor i32 %v{0}, %b{n}", n - 1)
}

fn llvm_function(&mut Text { ref mut functions, ref mut body, n, .. }: &mut Text) {
    put!(functions, "define spir_func i32 @f{n}(i32 %v{}) {{\n{}\nret i32 %c\n}}", n - 1, llvm_mix(n, "%c"));
    put!(body, "%v{n} = call spir_func i32 @f{n}(i32 %v{})", n - 1);
}

fn llvm_arithmetic(text: &mut Text) {
    put!(text.body, "{}", llvm_mix(text.n, &format!("%v{}", text.n)));
}

fn llvm_diamond(&mut Text { ref mut body, n, .. }: &mut Text) {
    put!(body, "br label %head{n}\nhead{n}:\n{}", llvm_mix(n, &format!("%c{n}")));
    put!(body, "%t{n} = icmp ult i32 %c{n}, %v0\nbr i1 %t{n}, label %then{n}, label %merge{n}");
    put!(body, "then{n}:\nstore i32 %c{n}, ptr addrspace(1) %cell\nbr label %merge{n}");
    put!(body, "merge{n}:\n%v{n} = phi i32 [%b{n}, %then{n}], [%c{n}, %head{n}]");
}
