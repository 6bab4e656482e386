//! Runs the case files of `tests/cases/`, whose sources are short ones: see [`spirel_testing::source`].
//!
//! Each id that a source writes with a capital, such as `%Light` or `%Sky`, is named so. A line `; NEXT` starts another
//! module, and the modules are merged. A request is a section of the tables by the start of its title, such as
//! `Descriptors`, or else `all`, `layout`, `c` or `rust`.

mod common;

use spirel_reflect::Language;
use spirel_testing::cases;

fn main() {
    cases::run("tests/cases", answer)
}

fn answer(source: &str, request: &str) -> String {
    let reflection = match common::reflect(source) {
        Ok(reflection) => reflection,
        Err(errors) => return errors.iter().map(|error| cases::show_error("", error)).collect(),
    };
    let paragraphs = |text: String, is_wanted: &dyn Fn(&str) -> bool| -> String {
        text.split("\n\n")
            .skip(1)
            .filter(|part| is_wanted(part))
            .map(|part| part.trim_end().to_owned() + "\n")
            .collect()
    };
    match request {
        "c" => paragraphs(reflection.emit(Language::C, ""), &|part| !part.starts_with("#include")),
        "rust" => paragraphs(reflection.emit(Language::Rust, ""), &|_| true),
        "layout" => {
            let line = |it: spirel_reflect::LayoutBinding| {
                format!(
                    "{}.{} {:?} x {} for {}\n",
                    it.set, it.binding, it.descriptor_type, it.count, it.stages
                )
            };
            reflection.layout().into_iter().map(line).collect()
        }
        title => paragraphs(reflection.to_string(), &|part| title == "all" || part.starts_with(title)),
    }
}
