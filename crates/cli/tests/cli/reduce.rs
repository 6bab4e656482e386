//! `spirel reduce`

use spirel_testing::generate;
use spirel_testing::source::Source;

use crate::folder::{Folder, bytes};

const SPIREL: &str = env!("CARGO_BIN_EXE_spirel");

fn folder_with(short: &str) -> Folder {
    let folder = Folder::new();
    folder.write("big.spv", bytes(&Source::new(short).words));
    folder
}

/// The opcodes of what `args` and then `last` reduce `big.spv` to.
#[track_caller]
fn reduced(folder: &Folder, args: &str, last: &str) -> Vec<String> {
    let output = folder.command(&format!("reduce big.spv -o small.spv {args}")).arg(last).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = folder.text("dis small.spv");
    text.split_whitespace().filter_map(|word| word.strip_prefix("Op")).map(String::from).collect()
}

fn count(opcodes: &[String], wanted: &str) -> usize {
    opcodes.iter().filter(|opcode| *opcode == wanted).count()
}

fn disassembler() -> String {
    format!("'{SPIREL}' dis {{in}}")
}

#[test]
fn the_result_is_small_and_the_same_on_any_number_of_threads() {
    let folder = folder_with(&(generate::shader(4) + "%square = OpIMul %int %result %result\n"));
    let alone = reduced(&folder, "-j 1 --prints OpIMul --command", &disassembler());
    assert!(alone.len() <= 18 && count(&alone, "IMul") == 1, "{alone:?}");
    let first = folder.read("small.spv");
    reduced(&folder, "-j 4 --prints OpIMul --command", &disassembler());
    assert_eq!(folder.read("small.spv"), first);
}

#[test]
fn unused_members_and_parameters_go() {
    let folder = folder_with(
        "%r = OpFunctionCall %int %f %x %y\nOpStore %out_int %r
        %f = OpFunction %int None %fn_int_int_int\n%a = OpFunctionParameter %int\n%b = OpFunctionParameter %int
        %l = OpLabel\n%s = OpISub %int %a %b\nOpReturnValue %s\nOpFunctionEnd",
    );
    let opcodes = reduced(&folder, "--prints OpISub --command", &disassembler());
    assert_eq!((count(&opcodes, "ISub"), count(&opcodes, "FunctionParameter")), (1, 0));
    reduced(&folder, "--prints OpAccessChain --command", &disassembler());
    let text = folder.text("dis small.spv");
    let members = text.lines().find_map(|line| line.split_once("OpTypeStruct")).map(|(_, members)| members);
    assert_eq!(members.map(|members| members.matches('%').count()), Some(1), "{text}");
}

#[cfg(unix)]
#[test]
fn a_script_sees_only_valid_modules_and_no_file_is_left() {
    let folder = folder_with(&generate::shader(2));
    let script = format!("'{SPIREL}' val \"$2\" || touch invalid\n'{SPIREL}' dis \"$2\" | grep -q \"$1\"\n");
    folder.write("test.sh", script);
    let opcodes = reduced(&folder, "--temp-file-prefix=temp_ --step-limit=30 -- sh test.sh", "OpStore");
    assert!(count(&opcodes, "Store") > 0);
    assert_eq!(folder.files(""), ["big.spv", "in.spv", "in.spvasm", "small.spv", "test.sh"]);
    assert!(folder.error("reduce big.spv -o other.spv sh test.sh OpKill").contains("not interesting"));
}

#[test]
fn an_invalid_module_keeps_its_error() {
    let folder = folder_with(&(generate::shader(2) + "%wrong = OpFAdd %int %result %x\n"));
    let opcodes = reduced(&folder, "--invalid", "OpFAdd");
    assert!(opcodes.len() <= 14 && count(&opcodes, "FAdd") == 1, "{opcodes:?}");
    assert!(
        folder
            .error("reduce big.spv -o other.spv --fail-on-validation-error --invalid OpFAdd")
            .contains("OpFAdd")
    );
}

#[test]
fn a_wrong_result_is_kept_without_undefined_values() {
    let folder = folder_with(
        "%a = OpIMul %int %x %y\n%b = OpBitwiseXor %int %a %x\n%n = OpNot %int %b\nOpStore %out_int %n",
    );
    folder.write("fault.rules", "wrong: (BitwiseXor x y) => (Not x)");
    let opcodes =
        reduced(&folder, "--miscompiles", &format!("'{SPIREL}' opt --rules fault.rules {{in}} -o {{out}}"));
    assert_eq!(
        ["BitwiseXor", "IMul", "Undef"].map(|opcode| count(&opcodes, opcode)),
        [1, 0, 0],
        "{opcodes:?}"
    );
}

#[test]
fn only_the_target_function_changes() {
    let folder = folder_with(
        "%r = OpFunctionCall %int %f\n%p = OpIMul %int %r %x\nOpStore %out_int %p
        %f = OpFunction %int None %fn_int\n%l = OpLabel\n%s = OpISub %int %int_1 %int_2\nOpReturnValue %s\nOpFunctionEnd",
    );
    let text = folder.text("dis --raw-id big.spv");
    let id = text
        .lines()
        .find(|line| line.contains("OpFunction "))
        .unwrap()
        .split(['%', ' '])
        .find(|word| !word.is_empty());
    let opcodes = reduced(
        &folder,
        &format!("--target-function={} --prints OpReturn --command", id.unwrap()),
        &disassembler(),
    );
    assert_eq!((count(&opcodes, "ISub"), count(&opcodes, "IMul")), (0, 1));
}
