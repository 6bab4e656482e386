//! Each case of the optimiser's single passes goes through `--verify`, which must find no difference.

use spirel_check::verify::{self, Verified};
use spirel_core::binary::Binary;
use spirel_opt::{Behavior, Options, Pass, optimize};
use spirel_run::equiv::Settings;
use spirel_testing::cases;
use spirel_testing::source::{Source, setting};

fn verdict(source: &Source, passes: Vec<Pass>) -> spirel_core::Result<Verified> {
    let options = Options { passes, target_env: source.env, ..Options::default() };
    let input = Binary::parse(&source.words).unwrap();
    verify::optimized(
        &input,
        &options,
        &optimize(&input, &options, &mut ()).unwrap().words,
        &Settings::default(),
    )
}

fn passes(request: &str) -> Vec<Pass> {
    request.split_whitespace().filter_map(|flag| flag.parse().ok()).collect()
}

#[test]
fn single_passes_keep_behavior() {
    let mut same = 0;
    for case in
        cases::read("../opt/tests/cases").iter().filter(|case| setting(&case.source, "ILLEGAL").is_none())
    {
        for request in case.requests.iter().filter(|request| {
            !request.contains("-O") && !request.contains("half") && !request.ends_with("refused")
        }) {
            let passes = passes(request);
            if !passes.is_empty()
                && passes.iter().all(|pass| !matches!(pass.info().behavior, Behavior::Changes(_)))
            {
                let verdict = verdict(&Source::new(&case.source), passes);
                let verdict =
                    verdict.unwrap_or_else(|error| panic!("`{}` with {request}: {error}", case.title));
                same += usize::from(matches!(verdict, Verified::Same(_)));
            }
        }
    }
    assert!(same >= 60, "only {same} could be run");
}

const SPECIALISABLE: &str =
    "OpDecorate %n SpecId 0\n%n = OpSpecConstant %int 2\n%r = OpIMul %int %x %n\nOpStore %p0 %r";

#[test]
fn frozen_constants_are_not_varied() {
    for request in ["--freeze-spec-const -O", "-O --specialize=0=-7 -O"] {
        assert!(
            matches!(verdict(&Source::new(SPECIALISABLE), passes(request)), Ok(Verified::Same(_))),
            "{request}"
        );
    }
}

#[test]
fn a_wrong_frozen_value_is_found() {
    let source = Source::new(SPECIALISABLE);
    let input = Binary::parse(&source.words).unwrap();
    let [asked, other] = ["--specialize=0=3", "--specialize=0=2"]
        .map(|flag| Options { passes: passes(flag), ..Options::default() });
    let wrong = optimize(&input, &other, &mut ()).unwrap().words;
    assert_eq!(
        verify::optimized(&input, &asked, &wrong, &Settings::default()).unwrap_err().code(),
        "changed-behaviour"
    );
}

#[test]
fn a_change_on_purpose_cannot_be_verified() {
    let Ok(Verified::Unknown(reason)) =
        verdict(&Source::new(SPECIALISABLE), passes("-O --switch-descriptorset=0:1 -O"))
    else {
        panic!("it was verified, or found to differ");
    };
    assert_eq!(reason.message(), "--switch-descriptorset changes the bindings on purpose");
}
