//! Each fuzz target, on damage from fixed seeds. `SPIREL_ROUNDS` asks for more of it.

use std::panic::catch_unwind;

use libtest_mimic::{Arguments, Failed, Trial};
use spirel_fuzz_targets::{Mutator, TARGETS, Target};

fn main() {
    let trials = TARGETS.iter().map(|target| Trial::test(target.name, || damage(target)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

fn damage(target: &Target) -> Result<(), Failed> {
    let rounds = std::env::var("SPIREL_ROUNDS").map_or(Ok(1000), |rounds| rounds.parse())?;
    let seeds = (target.seeds)();
    let (mut passed, mut refused) = (0, 0);
    for (round, seed) in (0..rounds).zip(seeds.iter().cycle()) {
        let mut mutator = Mutator::new(round);
        let input = (0..=round % 3).fold(seed.clone(), |input, _| (target.mutate)(&mut mutator, &input));
        match catch_unwind(|| (target.body)(&input)) {
            Ok(true) => passed += 1,
            Ok(false) => refused += 1,
            Err(_) => {
                let path = format!("{}/{}-{round}", env!("CARGO_TARGET_TMPDIR"), target.name);
                std::fs::write(&path, input)?;
                return Err(format!("it panicked on {path}").into());
            }
        }
    }
    // Damage that the first check always catches, or never does, would test little.
    assert!(
        seeds.is_empty() || passed.min(refused) * 100 >= rounds,
        "{passed} passed, {refused} were refused"
    );
    Ok(())
}
