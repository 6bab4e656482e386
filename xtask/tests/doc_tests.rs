//! Crates with no doc-tests set `doctest = false`, so that their empty runs do not bury the list of what was skipped.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

#[test]
fn no_example_in_the_docs_goes_untested() {
    for folder in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates")).unwrap() {
        let folder = folder.unwrap().path();
        if !fs::read_to_string(folder.join("Cargo.toml"))
            .is_ok_and(|manifest| manifest.contains("doctest = false"))
        {
            continue;
        }
        let files = WalkDir::new(folder.join("src")).into_iter().map(|entry| entry.unwrap().into_path());
        for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")) {
            let source = fs::read_to_string(&file).unwrap();
            let docs = source
                .lines()
                .map(str::trim)
                .filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!")));
            for language in docs.filter_map(|line| line.trim().strip_prefix("```")).step_by(2) {
                assert_eq!(language, "text", "{} has an example: remove `doctest = false`", file.display());
            }
        }
    }
}
