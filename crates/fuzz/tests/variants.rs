//! Variants are valid, replay exactly and compute what their original does, and so does any part of their steps.

use std::collections::BTreeSet;

use spirel_core::binary::Binary;
use spirel_core::target::Api;
use spirel_core::text::{AssembleOptions, assemble, declared_env};
use spirel_fuzz::{Donors, KnownUniform, Original, StepsFile, Variant};
use spirel_run::compare::{self, Tolerance};
use spirel_run::equiv::{Effort, Reference, Settings, Verdict};
use spirel_run::generate::Generator;
use spirel_run::{Data, Executor, Key, Program, Setup};
use spirel_testing::source::Source;
use spirel_testing::{generate, peer};

const SHADER: &str = include_str!("modules/shader.spvasm");
const COMPUTE: &str = include_str!("modules/compute.spvasm");
const KERNEL: &str = include_str!("modules/kernel.spvasm");
const SAMPLING: &str = "\
%image = OpLoad %Image %texture
%filter = OpLoad %Sampler %sampler
%both = OpSampledImage %Sampled %image %filter
%at = OpCompositeConstruct %v2float %u %v
%texel = OpImageSampleExplicitLod %v4float %both %at Lod %float_0
OpStore %out_v4float %texel";

fn words_of(text: &str) -> Vec<u32> {
    let options =
        AssembleOptions { target_env: declared_env(text.as_bytes()).unwrap(), preserve_numeric_ids: false };
    assemble(text, &options).unwrap()
}

fn binary(words: &[u32]) -> Binary<'_> {
    Binary::parse(words).unwrap()
}

/// An original, and what its variants must compute.
struct Subject {
    original: Original,
    reference: Reference,
}

impl Subject {
    fn new(words: &[u32]) -> Subject {
        Subject::of(Original::new(&binary(words), None).unwrap())
    }

    fn of(original: Original) -> Subject {
        let effort = Effort { jobs: 3, ..Effort::default() };
        // Much of a random shader's code is dead.
        let settings = Settings { effort, least_share: 0.0, fixed: original.fixed(), ..Settings::default() };
        Subject { reference: Reference::new(&binary(original.words()), &settings).unwrap(), original }
    }

    fn check(&self, variant: &Variant) {
        let steps = || self.original.steps_file(&variant.steps).to_text();
        assert!(variant.refused.is_empty(), "a precondition is too weak: {:?}", variant.refused);
        let verdict = self.reference.check(&binary(&variant.words));
        assert!(matches!(verdict, Verdict::Same(_)), "{verdict:?}\n{}", steps());
    }

    /// Gives the kinds of step that were applied.
    fn fuzz(&self, seeds: std::ops::Range<u64>, donors: &Donors) -> BTreeSet<&'static str> {
        let mut kinds = BTreeSet::new();
        for seed in seeds {
            let variant = self.original.mutate(seed, 80, donors).unwrap();
            self.check(&variant);
            kinds.extend(variant.steps.iter().map(|step| step.kind()));
            if seed % 8 == 0 {
                // The peer does not know OpenCL 3.0.
                let env = Some(self.original.rules().target_env).filter(|env| env.api == Api::Vulkan);
                peer::assert_valid(&variant.words, env.unwrap_or_default(), "a variant");
            }

            let text = self.original.steps_file(&variant.steps).to_text();
            let mut steps = StepsFile::parse(text.as_bytes()).unwrap().steps;
            assert_eq!(self.original.replay(&steps).unwrap().words, variant.words);
            let mut random = seed;
            steps.retain(|_| {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                random >> 62 != 0
            });
            self.check(&self.original.replay(&steps).unwrap());
        }
        kinds
    }
}

#[test]
fn every_kind_keeps_the_results_of_a_shader() {
    let mut fired = Subject::new(&words_of(SHADER)).fuzz(0..60, &Donors::default());
    fired.extend(Subject::new(&Source::new(SAMPLING).words).fuzz(0..10, &Donors::default()));
    for seed in 0..40 {
        let mut original = Original::new(&binary(&words_of(COMPUTE)), None).unwrap();
        original.assume_some(seed);
        fired.extend(Subject::of(original).fuzz(seed..seed + 1, &Donors::default()));
    }
    let idle: Vec<&str> = spirel_fuzz::transformation_names().filter(|kind| !fired.contains(kind)).collect();
    assert!(idle.is_empty(), "{idle:?}");
}

#[test]
fn regions_of_several_blocks_are_outlined_wrapped_and_duplicated() {
    for text in [SHADER, KERNEL] {
        let subject = Subject::new(&words_of(text));
        let variants = (0..150).map(|seed| subject.original.mutate(seed, 10, &Donors::default()).unwrap());
        let files: String = variants
            .inspect(|variant| subject.check(variant))
            .map(|variant| subject.original.steps_file(&variant.steps).to_text())
            .collect();
        for mark in ["Outline", "WrapInConstruct", "\"duplicates\":true"] {
            assert!(files.lines().any(|step| step.contains(mark) && step.contains("\"into\"")), "{mark}");
        }
    }
}

#[test]
fn a_known_uniform_is_found_by_the_layout_of_its_buffer() {
    let mut original = Original::new(&binary(&words_of(COMPUTE)), None).unwrap();
    let cases: [(&[u32], usize); 4] = [(&[0], 0), (&[1, 1, 1], 36), (&[2, 1, 2], 84), (&[3, 1, 1, 0], 144)];
    for (path, offset) in cases {
        original.assume(vec![KnownUniform { set: 0, binding: 0, path: path.into(), bits: 0x102 }]).unwrap();
        let fixed = original.fixed().remove(0);
        assert_eq!((fixed.offset, &fixed.bytes[..]), (offset, &[2, 1, 0, 0][..]), "{path:?}");
    }
}

#[test]
fn a_kernel_keeps_its_results_and_takes_functions_from_a_shader() {
    let mut donors = Donors::default();
    for text in [SHADER, KERNEL] {
        donors.add(&binary(&words_of(text))).unwrap();
    }
    let fired = Subject::new(&words_of(KERNEL)).fuzz(0..30, &donors);
    assert!(["Donate", "AddCall", "AddDeadJump"].iter().all(|kind| fired.contains(kind)), "{fired:?}");
}

#[test]
fn a_donated_function_brings_its_callee() {
    let subject = Subject::new(&words_of(COMPUTE));
    let variants = (0..40).map(|seed| subject.original.mutate(seed, 80, &Donors::default()).unwrap());
    let mut files = variants.map(|variant| subject.original.steps_file(&variant.steps).to_text());
    assert!(files.any(|file| file.contains("OpFunctionCall")));
}

#[test]
fn random_shaders_keep_their_results() {
    for seed in 0..20 {
        let fired = Subject::new(&Source::new(&generate::shader(seed)).words)
            .fuzz(seed..seed + 1, &Donors::default());
        assert!(fired.len() > 10);
    }
}

#[test]
fn a_known_uniform_stands_for_constants_while_it_has_its_value() {
    let words = words_of(SHADER);
    let mut original = Original::new(&binary(&words), None).unwrap();
    let fact = |path| vec![KnownUniform { set: 0, binding: 0, path, bits: 3 }];
    assert_eq!(original.assume(fact(vec![1])).unwrap_err().code(), "bad-fact");
    original.assume(fact(vec![0])).unwrap();

    let program = |words: &[u32]| Program::new(&binary(words), &Setup::default()).unwrap();
    let agrees = |variant: &Variant, value: u32| {
        let programs = [program(&words), program(&variant.words)];
        let mut job = Generator::new(1).job(&programs[0]);
        let buffer = job.resources.iter_mut().find(|(key, _)| matches!(key, Key::Buffer(_))).unwrap().1;
        *buffer = Data::Bytes(value.to_le_bytes().into());
        match programs.each_ref().map(|program| Settings::default().interpreter().execute(program, &job)) {
            [Ok(a), Ok(b)] => compare::outcomes(
                &job,
                programs.each_ref().map(Program::interface),
                [&a, &b],
                Tolerance::Rounding,
            )
            .is_none(),
            _ => false,
        }
    };
    let variants: Vec<Variant> =
        (0..12).map(|seed| original.mutate(seed, 80, &Donors::default()).unwrap()).collect();
    assert!(variants.iter().all(|variant| agrees(variant, 3)));
    assert!(!variants.iter().all(|variant| agrees(variant, 2)));
}

/// These were written in format 1, and must never be rewritten.
const STORED: [(&str, &str); 2] = [
    (SHADER, include_str!("modules/shader.steps.json")),
    (COMPUTE, include_str!("modules/compute.steps.json")),
];

#[test]
fn stored_steps_still_apply() {
    let mut kinds = BTreeSet::new();
    for (module, text) in STORED {
        let file = StepsFile::parse(text.as_bytes()).unwrap();
        let mut original = Original::new(&binary(&words_of(module)), None).unwrap();
        original.adopt(&file).unwrap();
        let variant = original.replay(&file.steps).unwrap();
        assert_eq!(variant.steps.len(), file.steps.len());
        Subject::of(original).check(&variant);
        kinds.extend(variant.steps.iter().map(|step| step.kind()));
    }
    assert_eq!(kinds.len(), 65);
}

/// Changes one in `rarity` of the numbers in a text: to another of its numbers, or to one that is far too large.
fn damage(text: &str, rarity: u64, mut random: u64) -> String {
    let mut next = || {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        random >> 33
    };
    let pieces: Vec<&[u8]> =
        text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect();
    let mut numbers: Vec<&[u8]> = pieces.iter().copied().filter(|piece| piece[0].is_ascii_digit()).collect();
    numbers.extend([&b"127"[..], b"4294967295", b"18446744073709551615"].repeat(numbers.len() / 50 + 1));
    let changed = pieces.iter().flat_map(|&piece| match piece[0].is_ascii_digit() && next() % rarity == 0 {
        true => numbers[next() as usize % numbers.len()],
        false => piece,
    });
    String::from_utf8(changed.copied().collect()).unwrap()
}

#[test]
fn damaged_steps_are_refused_or_skipped() {
    let rounds = 150;
    let (mut refused, mut skipped) = (0, 0);
    for (module, text) in STORED {
        let mut original = Original::new(&binary(&words_of(module)), None).unwrap();
        let file = StepsFile::parse(text.as_bytes()).unwrap();
        original.adopt(&file).unwrap();
        for seed in 0..rounds {
            let mut steps = Vec::new();
            for (line, number) in text.lines().filter(|line| line.contains("\"kind\"")).zip(0..) {
                let rarity = if line.contains("gift") { 200 } else { 10 + seed % 100 };
                let line = damage(line.trim_end_matches(','), rarity, seed << 32 | number << 12);
                match StepsFile::parse(
                    format!(r#"{{"format": 1, "module": "", "steps": [{line}]}}"#).as_bytes(),
                ) {
                    Ok(file) => steps.extend(file.steps),
                    Err(error) => refused += usize::from(error.message().starts_with("step 1 of the list")),
                }
            }
            skipped += steps.len() - original.replay(&steps).unwrap().steps.len();
        }
    }
    assert!(refused > 0 && skipped > 0);
}

#[test]
fn steps_of_another_module_or_a_newer_format_are_refused() {
    let file = StepsFile::parse(include_bytes!("modules/shader.steps.json")).unwrap();
    let mut other = Original::new(&binary(&words_of(KERNEL)), None).unwrap();
    assert_eq!(other.adopt(&file).unwrap_err().code(), "wrong-module");
    assert_eq!(StepsFile::parse(br#"{"format": 2, "other": []}"#).unwrap_err().code(), "newer-format");
}

#[test]
fn the_line_of_any_step_may_be_deleted() {
    let file = StepsFile::parse(include_bytes!("modules/shader.steps.json")).unwrap();
    let text = file.to_text();
    for line in [1, 2, file.steps.len()] {
        let rest: Vec<&str> = text.lines().enumerate().filter(|it| it.0 != line).map(|it| it.1).collect();
        assert_eq!(StepsFile::parse(rest.join("\n").as_bytes()).unwrap().steps.len(), file.steps.len() - 1);
    }
}
