//! Generated originals are valid, run cleanly, and so can show a miscompile.

use spirel_core::binary::Binary;
use spirel_core::target::Api;
use spirel_fuzz::originals::{Generated, generate};
use spirel_fuzz::{Donors, Original};
use spirel_opt::{Options, optimize};
use spirel_run::equiv::{Effort, Reference, Settings, Verdict};
use spirel_testing::peer;

#[test]
fn every_stage_and_theme_survives_mutation_and_optimisation() {
    for number in 0..44 {
        let Generated { name, words } = generate(number);
        let binary = Binary::parse(&words).unwrap();
        let original =
            Original::new(&binary, None).unwrap_or_else(|error| panic!("{number}.{name}: {error}"));
        let target_env = original.rules().target_env;
        assert_eq!(
            target_env.api,
            if name == "kernel" { Api::OpenCl } else { Api::Vulkan },
            "{number}.{name}"
        );
        peer::assert_valid(&words, if name == "kernel" { Default::default() } else { target_env }, &name);

        let effort = Effort { jobs: 3, attempts: 20, ..Effort::default() };
        let settings = Settings { effort, least_share: 0.0, ..Settings::default() };
        let reference = Reference::new(&binary, &settings).unwrap();
        let variant = original.mutate(number, 40, &Donors::default()).unwrap().words;
        let options = Options { passes: vec!["-O".parse().unwrap()], target_env, ..Options::default() };
        let optimized = optimize(&Binary::parse(&variant).unwrap(), &options, &mut ()).unwrap().words;
        for words in [variant, optimized] {
            let verdict = reference.check(&Binary::parse(&words).unwrap());
            assert!(matches!(verdict, Verdict::Same(_)), "{number}.{name}: {verdict:?}");
        }
    }
}
