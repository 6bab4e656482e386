//! What the case files cannot show: the numbers of ids, and the specialiser. Also that no flag is left untested.

use spirel_core::binary::Binary;
use spirel_opt::{Argument, FAMILIES, Options, Pass, Specializer, optimize};
use spirel_testing::source::Source;
use spirel_testing::{cases, peer};

fn options(flags: &str) -> Options {
    Options {
        passes: flags.split_whitespace().map(|flag| flag.parse().unwrap()).collect(),
        ..Options::default()
    }
}

fn run(source: &Source, flags: &str) -> Vec<u32> {
    let words = optimize(&Binary::parse(&source.words).unwrap(), &options(flags), &mut ()).unwrap().words;
    peer::assert_valid(&words, source.env, flags);
    words
}

fn results(words: &[u32]) -> Vec<u32> {
    Binary::parse(words).unwrap().insts().filter_map(|inst| inst.result()).collect()
}

#[test]
fn each_flag_has_a_case() {
    let requests: Vec<String> =
        cases::read("tests/cases").into_iter().flat_map(|case| case.requests).collect();
    let tested_elsewhere =
        ["--compact-ids", "--canonicalize-ids", "--trim-capabilities", "--infer-capabilities"];
    for flag in FAMILIES.iter().flat_map(|family| family.flags) {
        let mut words = requests.iter().flat_map(|request| request.split([' ', '=']));
        assert!(
            tested_elsewhere.contains(&flag.name) || words.any(|word| word == flag.name),
            "{}",
            flag.name
        );
    }
}

#[test]
fn compact_ids_leave_no_gap() {
    let source = Source::new("%dead = OpIAdd %int %x %y\nOpStore %out_int %x");
    let (sparse, words) = (run(&source, "-O"), run(&source, "-O --compact-ids"));
    let mut ids = results(&words);
    ids.sort_unstable();
    assert!(words[3] < sparse[3] && ids.into_iter().eq(1..words[3]));
}

#[test]
fn canonical_ids_depend_on_neither_the_old_ones_nor_other_code() {
    let small = Source::new("OpStore %out_int %x");
    assert_eq!(run(&small, "--canonicalize-ids"), run(&small, "--compact-ids --canonicalize-ids"));
    let [few, many] =
        [&small, &Source::new("%spare = OpTypeFloat 64\nOpCapability Float64\nOpStore %out_int %x")]
            .map(|source| results(&run(source, "--canonicalize-ids")));
    assert!(few.iter().all(|id| many.contains(id)), "{few:?} {many:?}");
}

#[test]
fn a_specializer_gives_what_the_flag_gives() {
    let source = Source::new(
        "OpDecorate %count SpecId 4
        OpDecorate %wanted SpecId 1
        %count = OpSpecConstant %int 2
        %wanted = OpSpecConstantTrue %bool
        %twice = OpIMul %int %count %int_2
        %r = OpSelect %int %wanted %twice %x
        OpStore %out_int %r",
    );
    let specializer = Specializer::new(&Binary::parse(&source.words).unwrap(), &options("")).unwrap();
    assert_eq!(specializer.spec_ids(), [1, 4]);
    let minus_three = -3i32 as u32;
    for (values, flag) in [
        (&[(1, 0)][..], "1=false"),
        (&[(4, minus_three.into()), (1, 7), (9, 0)], "4=-3,1=true"),
        (&[(4, 5)], "4=5"),
    ] {
        assert_eq!(specializer.variant(values).unwrap(), run(&source, &format!("--specialize={flag}")));
    }
    assert_eq!(
        source.show(&specializer.variant(&[(1, 1), (4, 21)]).unwrap()),
        "  OpStore %out_int %int_42\n  OpReturn\n"
    );
}

#[test]
fn a_pass_prints_as_the_flag_that_it_is_parsed_from() {
    let with_arguments = [
        "-Os",
        "--convert-relaxed-to-half=profitable",
        "--scalar-replacement=0",
        "--reduce-load-size=0.25",
        "--loop-unroll-partial=2",
        "--next-stage=a=b.spv",
        "--specialize=1=true,4=-3",
        "--specialize=,",
        "--eliminate-dead-output-stores=0,2,PointSize",
        "--eliminate-dead-output-stores=,",
        "--convert-to-sampled-image=0:1,2:3",
        "--switch-descriptorset=0:1",
        "--struct-packing=a::S:hlslCbufferPackOffset",
        "--retarget=vulkan1.1",
        "--modify-maximal-reconvergence=remove",
    ];
    let rows = FAMILIES.iter().flat_map(|family| family.flags);
    let bare = rows.filter(|row| !matches!(row.argument, Argument::Required(_))).map(|row| row.name);
    for flag in bare.chain(with_arguments) {
        assert_eq!(flag.parse::<Pass>().unwrap().to_string(), flag);
    }
}

#[test]
fn bad_arguments_are_refused_before_any_module_is_read() {
    for flag in [
        "--specialize=1",
        "--specialize=1=2,1=3",
        "--specialize==1",
        "--loop-fission=0",
        "--loop-fusion",
        "--scalar-replacement=-1",
        "--reduce-load-size=nan",
        "--switch-descriptorset=1",
        "--convert-to-sampled-image=0:a",
        "--struct-packing=S:std999",
        "--modify-maximal-reconvergence=toggle",
        "--ccp=1",
        "--eliminate-dead-output-stores=Pointsize",
    ] {
        assert_eq!(flag.parse::<Pass>().unwrap_err().code(), "bad-argument", "{flag}");
    }
}
