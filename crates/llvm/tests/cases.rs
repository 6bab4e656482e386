//! Case files, whose sources are LLVM IR, or OpenCL C after a first line of `// clang FLAGS`. A line `; next module`
//! starts another module, and the results are then linked.
//!
//! | Request | Answer |
//! |---|---|
//! | `run [1 2] 3` | What the buffers of the kernel `k` hold afterwards. Numbers have 32 bits, or 64 with an `L`, and `{1 2}` is one value of those bytes. `run*4` runs four work-items. |
//! | `show WORDS` | The instructions that hold one of these words. A word that is a version, an environment or an extension is a setting. |
//! | `refused` | The refusal. `error` is the same for text that has no bitcode. |
//!
//! Each request is answered for the text and for its bitcode, and each run is made with and without the
//! optimiser, for SPIR-V 1.0 and 1.4, on the interpreter and on every driver but those after `not on` in a comment.
//! It is also made in both forms for Vulkan, but for those after `not as`. All must agree.

#[path = "programs/tools.rs"]
mod tools;

use spirel_core::Version;
use spirel_core::binary::Binary;
use spirel_core::grammar::Extension;
use spirel_core::target::Api;
use spirel_core::text::{DisassembleOptions, disassemble};
use spirel_llvm::{Options, compile};
use spirel_opt::Level;
use spirel_run::Cause;
use spirel_testing::{cases, llvm, peer};
use tools::Form;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

fn main() {
    if std::env::var_os("SNAPSHOTS").is_none() {
        tools::rerun_on(tools::LAVAPIPE, std::env::args().skip(1));
    }
    cases::run(FOLDER, answer)
}

/// The answer that stands in the file, for a case that was skipped as clang or the drivers are absent.
fn recorded(source: &str, request: &str) -> String {
    let files =
        std::fs::read_dir(FOLDER).unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let all: String = files.map(|text| text + "\n").collect();
    let rest = all.split_once(source).unwrap().1.split_once(&format!("--- {request}\n")).unwrap().1;
    let answer = rest.lines().take_while(|line| !line.is_empty() && !line.starts_with("--- "));
    answer.map(|line| format!("{line}\n")).collect()
}

fn answer(source: &str, request: &str) -> String {
    let Some(texts) = llvm::modules(source) else {
        return recorded(source, request);
    };
    let text = &texts[0];
    let (verb, rest) = request.split_once(' ').unwrap_or((request, ""));
    let refusal = |input: &[u8]| compile(input, &settings(source, rest), &mut ()).unwrap_err();
    match verb {
        "error" => cases::show_error(text, &refusal(text.as_bytes())),
        "refused" => {
            let error = refusal(text.as_bytes());
            assert_eq!(refusal(&bitcode(text)).code(), error.code());
            cases::show_error(text, &error)
        }
        "show" => show(&texts, &settings(source, rest), rest),
        _ => {
            let items = verb.strip_prefix("run*").map_or(1, |items| items.parse().unwrap());
            run(source, &texts, items, rest).unwrap_or_else(|| recorded(source, request))
        }
    }
}

/// The options that the words of a request name, and those of a line `spirel WORDS` in a comment of the source.
fn settings(source: &str, request: &str) -> Options {
    let line =
        source.lines().find_map(|line| line.strip_prefix("; spirel ").or(line.strip_prefix("// spirel ")));
    let mut options = Options::default();
    for word in request.split(' ').chain(line.unwrap_or_default().split(' ')) {
        options.allowed_extensions.extend(Extension::named(word));
        options.triple = options.triple.or(word.strip_prefix("--triple=").map(String::from));
        options.kernels.extend(word.strip_prefix("--kernel=").map(String::from));
        for name in word.strip_prefix("--avoid=").into_iter().flat_map(|names| names.split(',')) {
            options.avoided_capabilities.insert(spirel_needs::parse_capability(name).unwrap());
        }
        options.fast_math |= word == "--fast-math";
        if let Some(minor) = word.strip_prefix("1.") {
            options.version = Some(Version::new(1, minor.parse().unwrap()));
        } else if word.starts_with("opencl") || word.starts_with("vulkan") {
            options.target_env = word.parse().ok();
        } else if word == "-O" {
            options.level = Some(Level::Speed);
        }
    }
    options
}

/// What follows `optimised with` in a comment: more settings, for the second of the two runs.
fn optimized_with(source: &str) -> &str {
    source.lines().find_map(|line| Some(line.split_once("optimised with ")?.1)).unwrap_or_default()
}

/// The bitcode of a text, or the text again if there is no assembler.
fn bitcode(text: &str) -> Vec<u8> {
    peer::pipe("llvm-as", &["-", "-o", "-"], text.as_bytes()).unwrap_or(text.into())
}

fn compiled(inputs: impl IntoIterator<Item = impl AsRef<[u8]>>, options: &Options) -> Vec<u32> {
    let words = tools::build(inputs, options).unwrap_or_else(|error| panic!("{error}"));
    peer::assert_valid(
        &words,
        options.target_env.filter(|env| env.api == Api::Vulkan).unwrap_or_default(),
        "the result",
    );
    words
}

fn show(texts: &[String], options: &Options, words: &str) -> String {
    let shown = |module: Vec<u32>| -> String {
        let text = disassemble(&Binary::parse(&module).unwrap(), &DisassembleOptions::default()).unwrap();
        let is_wanted =
            |line: &&str| !line.starts_with(';') && words.split(' ').any(|word| line.contains(word));
        // The numbers in a shader depend on the optimiser's, so they are left out.
        let is_shader = options.target_env.is_some_and(|env| env.api == Api::Vulkan);
        let is_numbered = |word: &str| word.strip_prefix('%').is_some_and(|id| id.parse::<u32>().is_ok());
        let words = |line: &str| {
            line.trim()
                .split(' ')
                .map(|it| if is_shader && is_numbered(it) { "%_" } else { it })
                .collect::<Vec<_>>()
                .join(" ")
        };
        text.lines().filter(is_wanted).map(|line| words(line) + "\n").collect()
    };
    let answer = shown(compiled(texts, options));
    assert_eq!(shown(compiled(texts.iter().map(|text| bitcode(text)), options)), answer, "in bitcode");
    answer
}

/// The bytes of a number.
fn number(word: &str) -> Vec<u8> {
    let digits = word.trim_end_matches('L');
    let value = match digits.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16).unwrap(),
        None if digits.contains('.') => digits.parse::<f32>().unwrap().to_bits().into(),
        None => digits.parse().unwrap(),
    };
    value.to_le_bytes()[..if word == digits { 4 } else { 8 }].to_vec()
}

/// A kernel's argument, with the text in which it was given if it is a buffer.
struct Argument<'a> {
    bytes: Vec<u8>,
    buffer: Option<&'a str>,
}

/// The pieces between brackets are scalars and buffers in turn.
fn arguments(request: &str) -> Vec<Argument<'_>> {
    let mut arguments = Vec::new();
    for (index, piece) in request.split(['[', ']']).enumerate() {
        if index % 2 == 1 {
            let bytes = piece.split_whitespace().flat_map(repeated_number).collect();
            arguments.push(Argument { bytes, buffer: Some(piece) });
            continue;
        }
        for (index, piece) in piece.split(['{', '}']).enumerate() {
            let words = piece.split_whitespace();
            let values: Vec<Vec<u8>> = match index % 2 {
                0 => words.map(repeated_number).collect(),
                _ => vec![words.map(|byte| byte.parse().unwrap()).collect()],
            };
            arguments.extend(values.into_iter().map(|bytes| Argument { bytes, buffer: None }));
        }
    }
    arguments
}

/// `0*3` is three zeros.
fn repeated_number(word: &str) -> Vec<u8> {
    let (word, count) = word.split_once('*').unwrap_or((word, "1"));
    number(word).repeat(count.parse().unwrap())
}

/// Writes a buffer in the notation in which it was `given`.
fn describe(bytes: &[u8], given: &str) -> String {
    let is_long = given.contains('L');
    let number = |bytes: &[u8]| {
        let bits = bytes.iter().rfold(0u64, |bits, &byte| bits << 8 | u64::from(byte));
        if given.contains('x') {
            format!("{bits:#x}")
        } else if given.contains('.') {
            format!("{:?}", f32::from_bits(bits as u32))
        } else if is_long {
            (bits as i64).to_string()
        } else {
            (bits as i32).to_string()
        }
    };
    let numbers: Vec<String> = bytes.chunks(if is_long { 8 } else { 4 }).map(number).collect();
    format!("[{}]\n", numbers.join(" "))
}

/// Gives none if nothing here can run the kernel.
fn run(source: &str, texts: &[String], items: u32, request: &str) -> Option<String> {
    let options = settings(source, "");
    let arguments = arguments(request);
    let before: Vec<Vec<u8>> = arguments.iter().map(|argument| argument.bytes.clone()).collect();
    let buffer = |(bytes, argument): (&Vec<u8>, &Argument<'_>)| Some(describe(bytes, argument.buffer?));
    let version = options.version.or(Some(Version::V1_0));
    let other = Options { level: Some(Level::Speed), version, ..settings(source, optimized_with(source)) };
    let bitcodes: Vec<Vec<u8>> = texts.iter().map(|text| bitcode(text)).collect();
    let mut answers: Vec<(Form, &str, String)> = Vec::new();
    for form in Form::ALL.into_iter().filter(|form| !source.contains(&format!("not as {form:?}"))) {
        let executors = tools::executors(form);
        if executors.is_empty() {
            continue;
        }
        let of_form = |options: &Options| match form.options() {
            Options { target_env: None, .. } => options.clone(),
            Options { target_env, avoided_capabilities, .. } => {
                Options { target_env, avoided_capabilities, version: None, ..options.clone() }
            }
        };
        let modules = [compiled(texts, &of_form(&options)), compiled(&bitcodes, &of_form(&other))];
        for (name, mut executor) in executors {
            for module in modules.iter().filter(|_| !source.contains(&format!("not on {name}"))) {
                let answer =
                    match tools::launch(&mut *executor, &tools::program(module, "k"), [1, items], &before) {
                        Ok(after) => after.iter().zip(&arguments).filter_map(buffer).collect(),
                        Err(stop) if name == "interpreter" && stop.cause == Cause::Unsupported => continue,
                        Err(stop) => format!("{stop}\n"),
                    };
                answers.push((form, name, answer));
            }
        }
    }
    assert!(answers.iter().all(|answer| answer.2 == answers[0].2), "the runs differ: {answers:#?}");
    answers.pop().map(|answer| answer.2)
}
