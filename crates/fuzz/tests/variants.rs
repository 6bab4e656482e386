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
        let settings = Settings { effort: Effort { jobs: 3, ..Effort::default() }, ..Settings::default() };
        let reference = Reference::new(&binary(words), &settings).unwrap();
        Subject { original: Original::new(&binary(words), None).unwrap(), reference }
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
    let idle: Vec<&str> = spirel_fuzz::kinds().filter(|kind| !fired.contains(kind)).collect();
    assert_eq!(idle, ["UseUniform"], "that one needs a fact");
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

/// The file was written in format 1, and must never be rewritten.
#[test]
fn stored_steps_still_apply() {
    let file = StepsFile::parse(include_bytes!("modules/shader.steps.json")).unwrap();
    let mut original = Original::new(&binary(&words_of(SHADER)), None).unwrap();
    original.adopt(&file).unwrap();
    assert_eq!(original.replay(&file.steps).unwrap().steps.len(), file.steps.len());
}

#[test]
fn steps_of_another_module_or_a_newer_format_are_refused() {
    let file = StepsFile::parse(include_bytes!("modules/shader.steps.json")).unwrap();
    let mut other = Original::new(&binary(&words_of(KERNEL)), None).unwrap();
    assert_eq!(other.adopt(&file).unwrap_err().code(), "wrong-module");
    assert_eq!(StepsFile::parse(br#"{"format": 2, "other": []}"#).unwrap_err().code(), "newer-format");
}
