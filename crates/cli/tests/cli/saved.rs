//! Text files as people save them give the same result as clean ones.

use crate::folder::{Folder, LIGHTING, SOURCE};

/// A file name that no shell and no code page would like.
const NAME: &str = "d\u{e9}j\u{e0}/\u{5f71};$(x)";

/// Each way to save `text`. Spaces are replaced up to the first quote of each line.
fn forms(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let spaced = |space: &str| -> String {
        let line = |line: &str| {
            let (bare, quoted) = line.split_at(line.find('"').unwrap_or(line.len()));
            format!("{space}{}{quoted}\n", bare.replace(' ', space))
        };
        text.lines().map(line).collect()
    };
    vec![
        spaced("\u{a0}").into(),
        spaced("\t").trim_end().into(),
        text.lines().map(|line| format!("\x1b[1;32m{line}\x1b[0m\n")).collect::<String>().into(),
        text.replace('\n', "\r").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

/// Runs `args`, in which `{}` is the file, on each form of `text`. Gives what all of them wrote.
#[track_caller]
fn same_for_all(folder: &Folder, text: &str, args: &str) -> Vec<u8> {
    folder.write("clean", text);
    let expected = folder.ok(&args.replace("{}", "clean"), b"");
    for form in forms(text) {
        folder.write(NAME, &form);
        assert!(
            folder.ok(&args.replace("{}", NAME), b"") == expected,
            "{:?}",
            String::from_utf8_lossy(&form)
        );
    }
    expected
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("lighting", LIGHTING);
    folder
}

#[test]
fn assembly() {
    let folder = folder();
    assert_eq!(same_for_all(&folder, SOURCE, "as {} -o -"), folder.read("in.spv"));
    assert_eq!(folder.ok("as -o -", &folder.ok("dis in.spv --color", b"")), folder.read("in.spv"));
}

#[test]
fn llvm_ir() {
    let text = "; caf\u{e9}\ntarget triple = \"spirv64\"\n%pair = type { i32, i32 }\n\
        define spir_kernel void @\"caf\u{e9}\u{a0}\"(ptr addrspace(1) %p) {\n\
        store %pair zeroinitializer, ptr addrspace(1) %p ; all\nret void\n}\n";
    let folder = folder();
    let module = same_for_all(&folder, text, "compile {} -o -");
    assert!(String::from_utf8(folder.ok("dis", &module)).unwrap().contains("\"caf\u{e9}\u{a0}\""));
    folder.write("wrong.ll", &forms(&text.replace("ret void", "rte void"))[4]);
    assert!(folder.error("compile wrong.ll -o -").contains("6 | rte void"));
}

#[test]
fn rules_and_flags() {
    let (folder, rules) = (folder(), include_str!("../../../../examples/lighting.rules"));
    let usual = folder.ok("opt -O lighting -o -", b"");
    assert_eq!(same_for_all(&folder, "# caf\u{e9}\n-O\n", "opt -Oconfig={} lighting -o -"), usual);
    assert_ne!(same_for_all(&folder, rules, "opt -O --rules {} lighting -o -"), usual);
}

#[test]
fn jobs_and_steps() {
    let folder = folder();
    let shown = folder.ok("run lighting --save-job job", b"");
    let job = String::from_utf8(folder.read("job")).unwrap();
    assert_eq!(same_for_all(&folder, &format!("# caf\u{e9}\n{job}"), "run lighting {}"), shown);

    assert!(folder.run("fuzz mutate lighting -o variant --steps steps", b"").status.success());
    let steps = String::from_utf8(folder.read("steps")).unwrap();
    assert_eq!(same_for_all(&folder, &steps, "fuzz replay lighting --steps {} -o -"), folder.read("variant"));
}

#[test]
fn profiles() {
    let profile = "{\n\"capabilities\": {},\n\"profiles\": {\n\
        \"caf\u{e9}\": { \"api-version\": \"1.3.0\", \"capabilities\": [] } } }\n";
    same_for_all(&folder(), profile, "needs lighting --profile {} --profile-name caf\u{e9}");
}

#[test]
fn a_code_page_is_named_as_the_cause() {
    let folder = folder();
    folder.write("latin", b"\n; caf\xe9\n");
    for args in [
        "compile latin -o -",
        "rules tree latin",
        "run lighting latin",
        "needs lighting --profile latin",
        "opt -Oconfig=latin lighting -o -",
        "fuzz replay lighting --steps latin -o -",
    ] {
        assert!(folder.error(args).contains("line 2 has the byte 0xe9"), "{args}");
    }
}

#[test]
fn utf_32_and_unmarked_utf_16_are_named_as_the_cause() {
    let folder = folder();
    let marked = format!("\u{feff}{SOURCE}");
    let forms: [Vec<u8>; 4] = [
        SOURCE.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        SOURCE.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        marked.chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
    ];
    for form in forms {
        folder.write("wide", form);
        for args in ["as wide -o -", "val wide", "compile wide -o -", "rules tree wide", "run lighting wide"]
        {
            assert!(folder.error(args).contains("UTF-16 is read only with a byte-order mark"), "{args}");
        }
    }
}

#[test]
fn bytes_in_a_string_of_assembly_survive_a_byte_order_mark() {
    let folder = folder();
    folder.write("marked", b"\xef\xbb\xbf%1 = OpString \"caf\xe9\"");
    assert!(folder.ok("as marked -o -", b"").windows(4).any(|word| word == b"caf\xe9"));
}
