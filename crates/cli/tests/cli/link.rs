//! `spirel link`. The linker's own cases are in its crate.

use crate::folder::Folder;

const LIBRARY: &str = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450
OpDecorate %v LinkageAttributes \"seed\" Export
%int = OpTypeInt 32 1\n%pointer = OpTypePointer Private %int\n%v = OpVariable %pointer Private";

#[test]
fn it_writes_a_library_or_names_the_files_at_fault() {
    let folder = Folder::new();
    folder.write("a", LIBRARY);
    folder.write("b", LIBRARY.replace("Export", "Import"));
    folder.ok("link a b --create-library --verify-ids", b"");
    assert_eq!(folder.text("dis out.spv").matches("OpVariable").count(), 1);
    assert!(folder.error("link a out.spv -o twice").contains("both a and out.spv export `seed`"));
    assert!(folder.error("link a in.spv -o invalid").contains("in.spv"));
    assert!(!folder.path("twice").exists() && !folder.path("invalid").exists());
}

#[test]
fn a_table_of_devices_is_read_as_people_save_it() {
    let folder = Folder::new();
    folder.write("a", LIBRARY);
    folder.write("b", LIBRARY.replace("seed", "other"));
    folder.write("targets", "\u{feff}module,target,features\r\nb, 4, 9/10\r\n,,\r\n");
    folder.ok("link a b --fnvar-targets targets", b"");
    assert!(folder.text("dis out.spv").contains("OpSpecConstantTargetINTEL %bool 4 9 10"));
    folder.write("b,c", LIBRARY.replace("seed", "other"));
    folder.write("quoted", "module,target,features\n\"b,c\",7,9\n");
    folder.ok("link a b,c --fnvar-targets quoted", b"");
    assert!(folder.text("dis out.spv").contains("OpSpecConstantTargetINTEL %bool 7 9"));
    assert!(folder.error("link a b --fnvar-architectures targets").contains("the columns must be"));
}
