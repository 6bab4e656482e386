//! The LLVM IR that the source of a case stands for.

use crate::peer;

/// The text of each module in `source`, unless that needs clang and there is none.
///
/// A line `; next module` starts another module. One whose first line is `// clang FLAGS` is OpenCL C or C++.
pub fn modules(source: &str) -> Option<Vec<String>> {
    source.split("; next module\n").map(module).collect()
}

fn module(source: &str) -> Option<String> {
    Some(match source.strip_prefix("// clang ").and_then(|rest| rest.lines().next()) {
        Some(flags) => {
            let args =
                ["-xcl"].into_iter().chain(flags.split(' ')).chain("-w -S -emit-llvm - -o -".split(' '));
            String::from_utf8(peer::pipe("clang", &args.collect::<Vec<_>>(), source.as_bytes())?).unwrap()
        }
        None if source.contains("target triple") => source.to_owned(),
        None => format!("target triple = \"spirv64\" {source}"),
    })
}
