//! Optimises random shaders. `SPIREL_SEEDS=1000..5000` tries others than the usual ones.

mod checks;

use std::panic::catch_unwind;

use spirel_opt::{Level, Options};
use spirel_testing::generate;
use spirel_testing::source::Source;

#[test]
fn random_shaders_pass_the_checks() {
    let range = std::env::var("SPIREL_SEEDS").unwrap_or("0..200".into());
    let (first, end) = range.split_once("..").expect("SPIREL_SEEDS is a range such as 0..200");
    let fails = |&seed: &u64| {
        let short = generate::shader(seed);
        let source = Source::new(&short);
        let passes = vec![if seed % 3 == 0 { Level::Size } else { Level::Speed }.into()];
        let options = Options { passes, target_env: source.env, ..Options::default() };
        catch_unwind(|| checks::optimize_checked(&short, &source, &options)).is_err()
    };
    let failed: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).filter(fails).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
