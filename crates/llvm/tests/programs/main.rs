//! Random programs must give the host's results, and damaged ones must get an error.
//!
//! `SPIREL_PROGRAMS` sets how many of each kind are run, and `SPIREL_SEED` the first seed. A failure leaves
//! its modules in Cargo's temporary folder.

mod built_ins;
mod c;
mod conversions;
mod graphs;
mod ir;
mod precision;
mod random;
mod tools;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

use random::{INPUTS, Random, WORDS};
use spirel_llvm::{Options, compile};
use spirel_opt::Level;
use spirel_run::Executor;
use spirel_testing::peer;
use spirel_testing::peer::pipe;
use tools::Form;

/// How many programs the host compiles and runs at once.
const BATCH: u64 = 20;

fn batches() -> impl Iterator<Item = Range<u64>> {
    let setting = |name: &str, default: u64| env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("SPIREL_SEED", 0);
    let end = first + setting("SPIREL_PROGRAMS", 4);
    (first..end).step_by(BATCH as usize).map(move |start| start..end.min(start + BATCH))
}

/// What the buffer of a program holds at first.
fn buffer(seed: u64) -> Vec<u8> {
    let mut random = Random::new(!seed);
    (0..WORDS).flat_map(|index| if index < INPUTS { random.word() } else { 0 }.to_le_bytes()).collect()
}

/// Runs the kernels in `module`, which is for the host, and gives their buffers one after another.
fn on_host(module: &str, seeds: Range<u64>) -> Option<Vec<u8>> {
    let size = 8 * WORDS;
    let mut data = String::new();
    let mut calls = String::new();
    for seed in seeds {
        let bytes: String = buffer(seed).iter().map(|byte| format!("\\{byte:02X}")).collect();
        data += &format!("@io{seed} = global [{size} x i8] c\"{bytes}\", align 8\n");
        calls += &format!(
            "call void @k{seed}(ptr @io{seed})\ncall i64 @write(i32 1, ptr @io{seed}, i64 {size})\n"
        );
    }
    let main =
        format!("declare i64 @write(i32, ptr, i64)\n{data}define i32 @main() {{\n{calls}ret i32 0\n}}\n");
    pipe("lli", &["-O0"], format!("{module}\n{main}").as_bytes())
}

/// Collects what goes wrong, so that one run tells of every program.
struct Judge {
    /// Those of each of [`Form::ALL`].
    executors: [Vec<(&'static str, Box<dyn Executor>)>; 3],
    failures: Vec<String>,
}

impl Judge {
    fn new() -> Judge {
        Judge { executors: Form::ALL.map(tools::executors), failures: Vec::new() }
    }

    fn check(&mut self, what: &str, modules: &[Vec<u8>], seed: u64, expected: &[u8]) {
        let of_form = |form| {
            self.problems(form, modules, seed, expected).into_iter().map(move |it| format!("{form:?}: {it}"))
        };
        let problems: Vec<String> = Form::ALL.into_iter().flat_map(of_form).collect();
        if !problems.is_empty() {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{what}-{seed}"));
            for (module, number) in modules.iter().zip(1..) {
                fs::write(path.with_extension(number.to_string()), module).unwrap();
            }
            self.failures.push(format!("{}: {}", path.display(), problems.join("; ")));
        }
    }

    fn problems(&mut self, form: Form, modules: &[Vec<u8>], seed: u64, expected: &[u8]) -> Vec<String> {
        let executors = &mut self.executors[form as usize];
        if executors.is_empty() {
            return Vec::new();
        }
        // Every other program also goes through the optimiser.
        let level = (seed % 2 == 1).then_some(Level::Speed);
        let options = Options { level, ..form.options() };
        let words = match tools::build(modules, &options) {
            Ok(words) => words,
            Err(error) => return vec![error.to_string()],
        };
        if let Some(Err(complaint)) = peer::spirv_val(&words, options.target_env.unwrap_or_default(), &[]) {
            return vec![complaint];
        }
        let program = tools::program(&words, &format!("k{seed}"));
        let mut problems = Vec::new();
        for (name, executor) in executors {
            match tools::launch(&mut **executor, &program, [1, 1], &[buffer(seed)]) {
                Ok(found) => {
                    let wrong = found[0].iter().zip(expected).position(|(found, expected)| found != expected);
                    problems.extend(wrong.map(|at| format!("on {name}, word {} is wrong", at / 8)));
                }
                Err(stop) => problems.push(format!("on {name}, {stop}")),
            }
        }
        problems
    }

    fn conclude(self) {
        assert!(self.failures.is_empty(), "{} failures:\n{}", self.failures.len(), self.failures.join("\n"));
    }
}

fn clang(source: &str, args: &[&str]) -> Option<Vec<u8>> {
    pipe("clang", &[args, &["-w", "-emit-llvm", "-", "-o", "-"]].concat(), source.as_bytes())
}

fn c_source(seeds: Range<u64>) -> String {
    c::PRELUDE.to_owned() + &seeds.flat_map(|seed| c::program(seed, 1)).collect::<String>()
}

#[test]
fn random_c_gives_the_results_of_the_host() {
    let mut judge = Judge::new();
    for seeds in batches() {
        let source = c_source(seeds.clone());
        let Some(host) = clang(&source, &["-xc", "-S"]) else { return };
        let Some(expected) = on_host(&String::from_utf8(host).unwrap(), seeds.clone()) else { return };
        for (seed, expected) in seeds.zip(expected.chunks(8 * WORDS)) {
            for level in ["-O0", "-O2"] {
                let flags = ["-xcl", "--target=spirv64", "-cl-no-stdinc", "-c", level];
                let module = clang(&c_source(seed..seed + 1), &flags).unwrap();
                judge.check(&format!("c{level}"), &[module], seed, expected);
            }
        }
    }
    judge.conclude();
}

/// Each module is compiled apart, at a level of its own and perhaps with debug information, and the results are linked.
#[test]
fn random_c_in_several_modules_gives_the_results_of_the_host() {
    let mut judge = Judge::new();
    let program = |seed: u64| c::program(seed, 2 + (seed % 3) as usize);
    for seeds in batches() {
        let source = c::PRELUDE.to_owned() + &seeds.clone().flat_map(program).collect::<String>();
        let Some(host) = clang(&source, &["-xc", "-S"]) else { return };
        let Some(expected) = on_host(&String::from_utf8(host).unwrap(), seeds.clone()) else { return };
        for (seed, expected) in seeds.zip(expected.chunks(8 * WORDS)) {
            let mut random = Random::new(seed);
            let compile = |module: &String| {
                let [level, debug, form] = [&["-O0", "-O2", "-Os"][..], &["-g0", "-g0", "-g"], &["-c", "-S"]];
                let [level, debug, form] = [level, debug, form].map(|choices| random.pick(choices));
                let flags = ["-xcl", "--target=spirv64", "-cl-no-stdinc", level, debug, form];
                clang(&(c::PRELUDE.to_owned() + module), &flags).unwrap()
            };
            judge.check("split", &program(seed).iter().map(compile).collect::<Vec<_>>(), seed, expected);
        }
    }
    judge.conclude();
}

fn ir_source(seeds: Range<u64>) -> String {
    let (kernels, declarations): (String, Vec<Vec<String>>) = seeds.map(ir::program).unzip();
    let declarations: std::collections::BTreeSet<String> = declarations.into_iter().flatten().collect();
    kernels + &declarations.into_iter().collect::<String>()
}

const TRIPLE: &str = "target triple = \"spirv64\"\n";

#[test]
fn random_ir_gives_the_results_of_the_host() {
    let mut judge = Judge::new();
    for seeds in batches() {
        let source = ir_source(seeds.clone());
        let host = source.replace(" spir_kernel", "").replace(" addrspace(1)", "");
        let Some(expected) = on_host(&host, seeds.clone()) else { return };
        for (seed, expected) in seeds.zip(expected.chunks(8 * WORDS)) {
            judge.check("ir", &[format!("{TRIPLE}{}", ir_source(seed..seed + 1)).into()], seed, expected);
        }
    }
    judge.conclude();
}

#[test]
fn lavapipe_agrees() {
    tools::rerun_on(tools::LAVAPIPE, ["random_".into(), "precision".into()]);
}

#[test]
fn swiftshader_agrees() {
    tools::rerun_on(tools::SWIFTSHADER, ["random_".into()]);
}

/// Changes a few bytes of a module at a time. Any result will do but a panic or an invalid module.
#[test]
fn damaged_input_is_refused_or_compiled() {
    for seeds in batches() {
        let first = seeds.start..seeds.start + 1;
        let mut random = Random::new(seeds.start);
        let mut modules = vec![format!("{TRIPLE}{}", ir_source(first.clone())).into_bytes()];
        for form in ["-c", "-S"] {
            let flags = ["-xcl", "--target=spir", "-cl-no-stdinc", "-O2", "-g", form];
            modules.extend(clang(&c_source(first.clone()), &flags));
        }
        for module in &modules {
            compile(module, &Options::default(), &mut ()).unwrap();
            for _ in 0..25 * seeds.clone().count() {
                let mut damaged = module.clone();
                let at = random.below(module.len() as u32) as usize;
                match random.below(8) {
                    0 => damaged.truncate(at),
                    1 | 2 => damaged[at] = random.pick(module),
                    _ => damaged[at] ^= 1 << random.below(8),
                }
                let options = random.pick(&Form::ALL).options();
                if let Ok(words) = compile(&damaged, &options, &mut ())
                    && random.below(16) == 0
                {
                    peer::assert_valid(
                        &words,
                        options.target_env.unwrap_or_default(),
                        "what was made of a damaged module",
                    );
                }
            }
        }
    }
}
