//! What a run or a comparison is given: nothing is changed or lost without an error.

use spirel::array::{Array, Element};
use spirel::inspect::Differ;
use spirel::{
    Assembler, Comparer, Comparison, Compiler, InputKind, OptimizeOptions, Optimizer, Reader, Result,
    RunOptions, Runner, Source, SubgroupSize, TextFile, words_to_bytes,
};

const SCALE: &str = include_str!("../examples/scale.spvasm");
const TINT: &str = include_str!("../examples/tint.spvasm");
const LIGHTING: &str = include_str!("../../../examples/lighting.spvasm");
const SAXPY: &str = include_str!("../../../examples/saxpy.ll");

fn module(text: &str) -> Vec<u32> {
    Assembler::new().assemble(text).unwrap()
}

/// With a second buffer, which nothing uses.
fn with_idle_buffer() -> Vec<u32> {
    let decorations = "OpDecorate %idle DescriptorSet 1\nOpDecorate %idle Binding 0\nOpDecorate %Data Block";
    let text = SCALE.replace("OpDecorate %Data Block", decorations);
    module(&text.replace("%zero =", "%idle = OpVariable %to_Data StorageBuffer\n%zero ="))
}

fn job(text: &str) -> TextFile {
    TextFile::new("job", text.as_bytes()).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

/// The first float that `SCALE` leaves in its buffer.
fn scaled(runner: Runner, job: &str) -> Result<f32> {
    let outputs = runner.run(&module(SCALE), job)?;
    Ok(f32::from_le_bytes(outputs.bytes("data").unwrap()[..4].try_into().unwrap()))
}

#[test]
fn a_float_that_is_too_large_is_no_infinity() {
    let run = |lines: &str| scaled(Runner::new(), &format!("version = 2\n{lines}"));
    for value in ["1e39", "-3.5e38", "'1e400'"] {
        assert_refused(
            run(&format!("constants.SCALE = {value}\ninputs.data.values = [1]")),
            "out of that range",
        );
        assert_refused(run(&format!("inputs.data.values = [{value}]")), "out of that range");
    }
    for (ty, value) in
        [("f16", "65520"), ("bf16", "1e39"), ("e4m3", "500"), ("e4m3", "inf"), ("f64", "'1e309'")]
    {
        assert_refused(
            run(&format!("inputs.data = {{ type = '{ty}', values = [{value}] }}")),
            "out of that range",
        );
    }
    let image =
        "inputs.data.values = [1]\ninputs.'image 0.1' = { format = 'R16f', size = [1], values = [7e4] }";
    assert_refused(run(image), "70000.0 is out of the range of its format R16f");
    for (format, value) in [("R8", "255.0"), ("R8Snorm", "-1.5"), ("R8ui", "256"), ("R16i", "-40000")] {
        let image = image.replace("R16f", format).replace("7e4", value);
        assert_refused(run(&image), &format!("{value} is out of the range of its format {format}"));
    }
    assert_refused(run("hits = [{ barycentrics = [0, 1e39] }]"), "a hit holds f32");
    assert_eq!(run(&image.replace("7e4", "inf")).unwrap(), 3.0);
    assert_eq!(run("constants.SCALE = inf\ninputs.data.values = [1]").unwrap(), f32::INFINITY);
    assert_eq!(run("constants.SCALE = 3.4028235e38\ninputs.data.values = [1]").unwrap(), f32::MAX / 2.0);
}

#[test]
fn a_job_of_version_1_still_overflows() {
    let run = |lines: &str| scaled(Runner::new(), &format!("version = 1\n{lines}")).unwrap();
    assert_eq!(
        run("constants.SCALE = 1e39\ninputs.data.values = [1]\nexpect.data.values = [1e39]"),
        f32::INFINITY
    );
    assert_eq!(run("inputs.data.values = [-1e39]"), f32::NEG_INFINITY);
    assert_eq!(
        run("inputs.data.values = [1]\ninputs.'image 0.1' = { format = 'R8', size = [1], values = [9] }"),
        3.0
    );
}

#[test]
fn an_input_is_given_once_and_the_caller_wins() {
    let array = || Array { element: Element::Unsigned(8), shape: vec![1], bytes: vec![1] };
    let bytes = |name| Runner::new().input(name, 4_f32.to_le_bytes());
    for (one, other) in [("data", "buffer 0.0"), ("buffer 0.0", "data")] {
        assert_refused(
            scaled(bytes(one).array(other, &[], array()), "version = 2"),
            "under another name too",
        );
        assert_refused(scaled(bytes(one).input(other, [0; 4]), "version = 2"), "under another name too");
        assert_refused(
            scaled(bytes(one).array(one, &[], array()), "version = 2"),
            "both as bytes and as an array",
        );
        assert_eq!(scaled(bytes(one), &format!("version = 2\ninputs.'{other}'.values = [1]")).unwrap(), 12.0);
    }
    let twice = "inputs.data.values = [1]\ninputs.'buffer 0.0'.values = [2]";
    assert_refused(scaled(Runner::new(), &format!("version = 2\n{twice}")), "under another name too");
    assert_eq!(scaled(Runner::new(), &format!("version = 1\n{twice}")).unwrap(), 3.0);
}

#[test]
fn an_image_does_not_undo_the_sampler_that_is_given_by_its_key() {
    let text = "version = 2\ninputs.texture.size = [1, 1]\ninputs.'sampler 0.1'.sampler.linear = true";
    let shader = module(&LIGHTING.replace("\"albedoMap\"", "\"texture\""));
    let prepared = Runner::new().seed(0).prepare(&shader, Some(&job(text))).unwrap();
    assert!(prepared.to_text().contains("linear = true"));
}

#[test]
fn a_mistyped_key_is_refused_and_one_for_another_module_is_not() {
    let (cause, seeded) = ("nothing that `buffer 1.0` could name", || Runner::new().seed(0));
    let [old, new] =
        [1, 2].map(|version| format!("version = {version}\ninputs.'buffer 1.0'.hex = '00000000'"));
    assert_refused(scaled(seeded(), &new), cause);
    assert_refused(
        scaled(seeded().input("buffer 1.0", [0; 4]), "version = 2\ninputs.data.values = [1]"),
        cause,
    );
    assert_eq!(scaled(seeded(), &old).unwrap(), scaled(seeded(), "version = 1").unwrap());
    assert_eq!(scaled(Runner::new(), &format!("{new}\ninputs.data.values = [1]")).unwrap(), 3.0);
    let (plain, idle) = (module(SCALE), with_idle_buffer());
    seeded().input("buffer 1.0", [0; 4]).run(&idle, &new).unwrap();

    let comparer = Comparer::new().job(job(&new), "");
    assert_refused(comparer.compare(&plain, &plain), cause);
    assert_eq!(comparer.compare(&idle, &plain).unwrap(), Comparison::Same);
    assert_eq!(comparer.compare(&plain, &idle).unwrap(), Comparison::Same);
}

#[test]
fn sizes_are_checked() {
    for size in [0, 3, 128] {
        assert_refused(SubgroupSize::new(size), "not a power of two from 1 to 64");
    }
    for size in [&[][..], &[0], &[1; 4]] {
        assert_refused(Runner::new().size(size), "one to three positive numbers");
    }
    let mut options = RunOptions::default();
    options.subgroup_size = Some("8".parse().unwrap());
    let runner = Runner::new().options(options).size(&[2]).unwrap();
    let text = runner.prepare(&module(SCALE), None).unwrap().to_text();
    assert!(text.contains("size = [2, 1, 1]\nsubgroup_size = 8"), "{text}");
}

#[test]
fn a_shader_that_was_a_kernel_needs_no_job() {
    for env in ["vulkan1.1", "vulkan1.2"] {
        let compile =
            |ir: &str| Compiler::new().target_env(env.parse().unwrap()).compile(ir.as_bytes()).unwrap();
        let (right, wrong) = (compile(SAXPY), compile(&SAXPY.replace("fadd", "fsub")));
        Optimizer::new().flag("-O").unwrap().verify(true).optimize(&right).unwrap();
        let Comparison::Different { job, .. } = Comparer::new().compare(&right, &wrong).unwrap() else {
            panic!("no difference for {env}")
        };
        let [right, wrong] = [right, wrong].map(|shader| {
            let prepared = Runner::new().prepare(&shader, Some(&self::job(&job))).unwrap();
            format!("{:?}", prepared.run().unwrap())
        });
        assert_ne!(right, wrong);
    }
}

#[test]
fn a_comparison_follows_the_flags_of_the_optimiser() {
    let verdict = |flags: &str, follows: bool| {
        let options = OptimizeOptions::from_args(flags.split(' '), &()).unwrap();
        let comparer = if follows { Comparer::new().optimized_with(&options) } else { Comparer::new() };
        let result = Optimizer::with_options(options, ()).unwrap().optimize(&module(SCALE)).unwrap();
        let [before, after] = [module(SCALE), result.words].map(|words| Source::from_words("module", words));
        comparer.compare_sources(&before, &after).unwrap().to_string()
    };
    for flags in
        ["--specialize=SCALE=8 -O", "--freeze-spec-const", "--specialize=SCALE=8 --freeze-spec-const"]
    {
        assert!(verdict(flags, true).starts_with("no difference"), "{flags}");
        assert!(verdict(flags, false).starts_with("different"), "{flags}");
    }
    assert!(verdict("-O --strict-float", true).contains("bit for bit"));
    assert!(verdict("--set-spec-const-default-value=0:8", true).ends_with("on purpose.\n"));
}

#[test]
fn a_file_is_told_by_its_start() {
    let utf16: Vec<u8> = format!("\u{feff}{SAXPY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let kinds: [(&[u8], _); 8] = [
        (&words_to_bytes(&module(SCALE)), InputKind::SpirvBinary),
        (SCALE.as_bytes(), InputKind::SpirvText),
        (b"!0x00020011 !1", InputKind::SpirvText),
        (b"", InputKind::SpirvText),
        (b"BC\xC0\xDE", InputKind::LlvmBitcode),
        (&utf16, InputKind::LlvmText),
        (b"!0 = !{}", InputKind::LlvmText),
        (b"/* mine */ @x = global i32 0", InputKind::LlvmText),
    ];
    for (bytes, kind) in kinds {
        assert_eq!(InputKind::of(bytes), kind);
    }
    assert_eq!([TINT, SCALE].map(|text| Source::new("", text.into()).is_fragment_shader()), [true, false]);
}

#[test]
fn the_version_comment_may_win_over_the_environment() {
    let reader = Reader::new().target_env(Some("vulkan1.2".parse().unwrap())).prefer_version_comment(true);
    let version = |text: &str| reader.read("", text.into()).words().unwrap()[1];
    assert_eq!([SCALE, &SCALE.replace("; Version", ";")].map(version), [0x10300, 0x10500]);
}

#[test]
fn a_difference_keeps_the_names_that_the_second_module_lost() {
    let changed = module(&SCALE.replace("%float 2", "%float 5").replace("OpFMul", "OpFSub"));
    let stripped = Optimizer::new().flag("--strip-debug").unwrap().optimize(&changed).unwrap().words;
    let diff = |differ: Differ| differ.no_indent(true).diff(&module(SCALE), &stripped).unwrap();
    let (named, raw) = (diff(Differ::new().friendly_names(true)), diff(Differ::new()));
    assert!(named.contains("\n %SCALE = OpSpecConstant %float 6\n"), "{named}");
    assert!(
        named
            .lines()
            .any(|line| line.starts_with('+') && line.contains("OpFSub %float") && line.ends_with("%SCALE"))
    );
    let signs = |text: &str| text.lines().map(|line| line.as_bytes()[0]).collect::<Vec<_>>();
    assert_eq!(signs(&named), signs(&raw));
}
