//! Draws pipelines on lavapipe before and after they are optimised across their stages, and compares the pictures.
//!
//! Each pipeline of `pipelines.glsl` starts with a line `//= TITLE: A B ... / C D ...`, which gives the locations of each
//! link after optimising, by default and then with the fewest. Each of its stages starts with `//: STAGE`.

#[path = "support/glsl.rs"]
mod glsl;
#[path = "support/lavapipe.rs"]
mod lavapipe;

use spirel_core::binary::Binary;
use spirel_device::{Audit, Device};
use spirel_opt::cross_stage::{Goal, Pipeline, StageSize};
use spirel_opt::{Level, Options};
use spirel_run::equiv::{SequenceStage, Settings, Verdict, check_sequence};
use spirel_run::generate::Generator;
use spirel_run::{EntryPoint, Job, Outcome, Program, Setup, Stage};
use spirel_testing::peer;

use crate::glsl::{compile_stages, read};
use crate::lavapipe::audited;

const FRAME: [u32; 3] = [32, 32, 1];

fn parse(modules: &[Vec<u32>]) -> Vec<Binary<'_>> {
    modules.iter().map(|words| Binary::parse(words).unwrap()).collect()
}

fn load(modules: &[Vec<u32>]) -> Pipeline {
    let binaries = parse(modules);
    Pipeline::new(&Vec::from_iter(binaries.iter().map(|binary| ("stage", binary))), &[]).unwrap().0
}

fn run_pass(words: &[u32], flag: &str) -> Vec<u32> {
    let options = Options { passes: vec![flag.parse().unwrap()], ..Options::default() };
    spirel_opt::optimize(&Binary::parse(words).unwrap(), &options, &mut ()).unwrap().words
}

/// The locations of each link, and the instructions of all stages.
fn figures(modules: &[Vec<u32>]) -> (Vec<usize>, usize) {
    let sizes: Vec<StageSize> = load(modules).sizes();
    let links = sizes[..sizes.len() - 1].iter().map(|size| size.output_locations);
    (links.collect(), sizes.iter().map(|size| size.instructions).sum())
}

/// The figures after `-O` on each stage alone.
fn figures_alone(modules: &[Vec<u32>]) -> (Vec<usize>, usize) {
    figures(&Vec::from_iter(modules.iter().map(|words| run_pass(words, "-O"))))
}

/// Optimises a pipeline, whose stages are in order. The result must be valid, and pass `--verify`.
fn optimize(title: &str, modules: &[Vec<u32>], fewest_locations: bool) -> Vec<Vec<u32>> {
    let mut pipeline = load(modules);
    let options = Options { target_env: "vulkan1.2".parse().unwrap(), ..Options::default() };
    pipeline.optimize(Goal { level: Level::Speed, fewest_locations }, &options, &mut ()).unwrap();
    let results = pipeline.emit(u32::MAX).unwrap();
    results.iter().for_each(|words| peer::assert_valid(words, options.target_env, title));
    let [(alone, budget), (links, instructions)] = [figures_alone(modules), figures(&results)];
    assert!(links.iter().zip(alone).all(|(&now, before)| now <= before), "{title}");
    assert!(fewest_locations || instructions <= budget, "{title}");
    let (before, after) = (parse(modules), parse(&results));
    let stages = before.iter().zip(&after).map(|(before, after)| SequenceStage {
        modules: [before, after],
        entry: "main",
        stage: EntryPoint::all(before)[0].stage().unwrap(),
    });
    let verdict = check_sequence(&Vec::from_iter(stages), &Settings::default());
    assert!(matches!(verdict, Verdict::Same(_)), "{title}: {verdict:?}");
    results
}

/// Inputs with which the pipeline paints a fair part of the frame, and not all of that alike.
fn scene(device: &mut Device, modules: &[Vec<u32>]) -> (Job, u32, Outcome) {
    let mut programs: Vec<Program> =
        parse(modules).iter().flat_map(|it| Program::new(it, &Setup::default())).collect();
    programs.retain(|program| matches!(program.interface().stage, Stage::Vertex | Stage::Fragment));
    let count = if programs.len() == 2 { 48 } else { 3 };
    let mut generator = Generator::new(1);
    for _ in 0..32 {
        // This draws the next style of numbers.
        generator.job(&programs[0]);
        let mut job = Job { size: [count, 1, 1], ..Job::default() };
        programs.iter().for_each(|program| generator.complete(program, &mut job));
        job.size = FRAME;
        let picture = draw(device, modules, count, &job);
        if picture.discarded.iter().filter(|&&is_empty| !is_empty).count() > 64 {
            return (job, count, picture);
        }
    }
    panic!("no scene is visible");
}

fn draw(device: &mut Device, modules: &[Vec<u32>], count: u32, job: &Job) -> Outcome {
    device.draw(&Vec::from_iter(modules.iter().map(Vec::as_slice)), count, job).unwrap()
}

/// All outputs are floats. Forwarding a constant spares it the rounding of interpolation, so they need only be close.
fn assert_same_picture(title: &str, expected: &Outcome, actual: &Outcome) {
    assert!(expected.discarded == actual.discarded, "{title}: other pixels are covered");
    assert!(
        expected.resources.keys().eq(actual.resources.keys()) && !expected.resources.is_empty(),
        "{title}"
    );
    for (first, second) in expected.resources.values().zip(actual.resources.values()) {
        let floats =
            |bytes: &[u8]| Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| f32::from_le_bytes(word)));
        for (a, b) in floats(&first.bytes).into_iter().zip(floats(&second.bytes)) {
            let is_close = a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= 1e-3 * a.abs().max(0.1);
            assert!(is_close, "{title}: {a} became {b}");
        }
    }
}

fn assert_same_pictures(
    device: &mut Device,
    title: &str,
    modules: &[Vec<u32>],
    results: &[Vec<Vec<u32>>; 2],
) {
    let (job, count, picture) = scene(device, modules);
    for result in &results[..1 + usize::from(results[0] != results[1])] {
        assert_same_picture(title, &picture, &draw(device, result, count, &job));
    }
}

#[test]
fn optimised_pipelines_draw_the_same_pictures() {
    let audit = Audit::default();
    let Some(mut device) = audited(&audit) else { return };
    let mut wrong = Vec::new();
    for text in include_str!("pipelines.glsl").split("//= ").skip(1) {
        let (heading, stages) = text.split_once('\n').unwrap();
        let (title, expected) = heading.split_once(": ").unwrap();
        let Some(modules) = compile_stages(stages) else { return };
        let results = [false, true].map(|fewest| optimize(title, &modules, fewest));
        // lavapipe has no inputs and outputs of 16 bits, so only the interpreter tests those.
        if !title.starts_with("16 bits") {
            assert_same_pictures(&mut device, title, &modules, &results);
        }
        assert_eq!(audit.complaints(), [""; 0], "{title}");
        let links =
            results.map(|result| Vec::from_iter(figures(&result).0.iter().map(usize::to_string)).join(" "));
        wrong.extend((links.join(" / ") != expected).then(|| format!("{title}: {}", links.join(" / "))));
    }
    assert_eq!(wrong, [""; 0]);
}

/// A partner for each shader of glmark2 that has none of its own name: the vertex shader, and the fragment shader.
const OTHER_PAIRS: [[&str; 2]; 17] = [
    ["bump-poly", "light-advanced"],
    ["effect-2d", "desktop"],
    ["ideas-lamp-lit", "ideas-logo"],
    ["ideas-logo-flat", "ideas-logo-shadow"],
    ["ideas-paper", "ideas-lamp-unlit"],
    ["ideas-table", "ideas-lamp-unlit"],
    ["ideas-text", "ideas-lamp-unlit"],
    ["ideas-under-table", "ideas-lamp-unlit"],
    ["light-basic", "light-basic-tex"],
    ["light-basic-texgen", "light-basic-tex"],
    ["light-phong", "light-cel"],
    ["pulsar", "light-basic"],
    ["pulsar-light", "light-basic"],
    ["terrain-texture", "terrain-luminance"],
    ["terrain-texture", "terrain-noise"],
    ["terrain-texture", "terrain-normalmap"],
    ["terrain-texture", "terrain-overlay"],
];

#[test]
#[ignore = "needs the corpus, which CORPUS names"]
#[allow(clippy::print_stdout)]
fn glmark2() {
    let folder = std::path::Path::new(&std::env::var_os("CORPUS").unwrap()).join("shaders/glmark2-es");
    let (audit, path) =
        (Audit::default(), |name: &str, stage: &str| folder.join(format!("{name}.{stage}.spv")));
    let files =
        std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<String> =
        files.filter_map(|file| Some(file.strip_suffix(".vert.spv")?.into())).collect();
    names.retain(|name| path(name, "frag").exists());
    names.sort();
    let (mut device, mut totals) = (audited(&audit).unwrap(), [[0; 2]; 4]);
    for [vertex, fragment] in names.iter().map(|name| [&name[..]; 2]).chain(OTHER_PAIRS) {
        // Each shader was compiled alone, and numbers its bindings from 0.
        let modules = [
            read(&path(vertex, "vert")),
            run_pass(&read(&path(fragment, "frag")), "--switch-descriptorset=0:1"),
        ];
        let title = format!("{vertex} + {fragment}");
        let results = [false, true].map(|fewest| optimize(&title, &modules, fewest));
        assert_same_pictures(&mut device, &title, &modules, &results);
        assert_eq!(audit.complaints(), [""; 0], "{title}");
        let row = [figures(&modules), figures_alone(&modules), figures(&results[0]), figures(&results[1])];
        let row = row.map(|(links, instructions)| [links[0], instructions]);
        totals
            .as_flattened_mut()
            .iter_mut()
            .zip(row.as_flattened())
            .for_each(|(total, figure)| *total += figure);
        println!("{row:?} {title}");
    }
    println!(
        "{totals:?} locations and instructions: as given, after -O, by default, and with the fewest locations"
    );
}
