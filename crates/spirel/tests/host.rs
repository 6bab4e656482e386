//! Files, clocks and diagnostics, as a program with no file system meets them.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use spirel::passes::{Level, Pass};
use spirel::{
    Assembler, CommandLine, Comparer, Error, Format, Host, OptimizeOptions, Optimizer, Runner, Source, Stage,
    Validator,
};

fn scale() -> Vec<u32> {
    Assembler::new().assemble(include_str!("../examples/scale.spvasm")).unwrap()
}

fn code(error: &Error) -> &str {
    error.diagnostics()[0].code()
}

/// Its clock ticks once for each look, and it cancels once it has been shown `patience` stages.
#[derive(Clone, Default)]
struct Memory {
    ticks: Arc<AtomicU64>,
    shown: Arc<Mutex<Vec<&'static str>>>,
    patience: Option<usize>,
}

impl Host for Memory {
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        match path.to_str() {
            Some("flags") => Ok("\u{feff}-O # for speed\r\n--rules mine.rules".into()),
            Some("mine.rules") => Ok("version 1\nwrong: (FDiv x _) => x".into()),
            Some("broken.rules") => Ok("version 1\nwrong: (FDiv x _) => y".into()),
            Some("data.bin") => Ok(4_f32.to_le_bytes().into()),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn now(&self) -> Option<Duration> {
        Some(Duration::from_millis(self.ticks.fetch_add(1, Ordering::Relaxed)))
    }

    fn is_cancelled(&self) -> bool {
        self.patience.is_some_and(|stages| self.shown.lock().unwrap().len() >= stages)
    }

    fn show(&self, stage: &Stage<'_>) {
        assert!(stage.disassemble().unwrap().contains("OpEntryPoint"));
        self.shown.lock().unwrap().push(stage.name());
    }
}

fn optimizer(args: &str, host: &Memory) -> spirel::Result<Optimizer> {
    Optimizer::with_options(OptimizeOptions::from_args(args.split(' '), host)?, host.clone())
}

#[test]
fn an_argument_list_gives_typed_passes_and_settings() {
    let args = "in.spv -Os --retarget vulkan1.0 --target-env=vulkan1.2 --strict-float -o -";
    let CommandLine { options, input, output, .. } = CommandLine::parse(args.split(' '), &()).unwrap();
    let retarget = Pass::Retarget("vulkan1.0".parse::<spirel::TargetEnv>().unwrap().into());
    assert_eq!(options.passes, [Pass::Optimize(Level::Size), retarget]);
    assert_eq!((options.target_env.unwrap().to_string(), options.strict_float), ("vulkan1.2".into(), true));
    assert_eq!((input, output), (Some("in.spv".into()), Some("-".into())));
    for (bad, expected) in [
        ("--target-env", "bad-argument"),
        ("--max-id-bound=x", "bad-argument"),
        ("-O in.spv", "bad-argument"),
        ("--strip-debugs", "unknown-pass"),
        ("-Oconfig=flags", "io"),
    ] {
        assert_eq!(code(&OptimizeOptions::from_args(bad.split(' '), &()).unwrap_err()), expected, "{bad}");
    }
}

#[test]
fn the_host_supplies_the_files_that_flags_and_jobs_name() {
    let host = Memory::default();
    let optimized = optimizer("-Oconfig=flags", &host).unwrap().optimize(&scale()).unwrap();
    assert_eq!(optimized.statistics.rule_firings().get("wrong"), Some(&1));
    let error = optimizer("--rules broken.rules", &host).unwrap_err();
    assert_eq!(
        (error.diagnostics()[0].file(), error.diagnostics()[0].line()),
        (Some("broken.rules"), Some(2))
    );

    let job = "version = 1\nconstants.SCALE = 5\ninputs.data.file = 'data.bin'\nexpect.data.values = [10]";
    Runner::new().host(host).run(&scale(), job).unwrap();
    assert!(Runner::new().host(()).run(&scale(), job).unwrap_err().to_string().contains("supplies no files"));
}

#[test]
fn the_clock_is_read_only_for_a_time_report() {
    let host = Memory::default();
    assert!(optimizer("-O", &host).unwrap().optimize(&scale()).unwrap().timings.stages().is_empty());
    assert_eq!(host.ticks.load(Ordering::Relaxed), 0);
    let timed = optimizer("-O --time-report", &host).unwrap();
    assert_eq!(timed.optimize(&scale()).unwrap().timings.stages()[1], ("load", Duration::from_millis(1)));
    assert_eq!(code(&timed.host(()).optimize(&scale()).unwrap_err()), "bad-argument");
}

#[test]
fn a_cancelled_run_starts_no_further_pass() {
    let args = "--print-all -O --compact-ids --strip-debug";
    let (patient, hasty) = (Memory::default(), Memory { patience: Some(1), ..Memory::default() });
    optimizer(args, &patient).unwrap().optimize(&scale()).unwrap();
    assert_eq!(code(&optimizer(args, &hasty).unwrap().optimize(&scale()).unwrap_err()), "cancelled");
    assert!(patient.shown.lock().unwrap().contains(&"strip-debug"));
    assert!(!hasty.shown.lock().unwrap().contains(&"strip-debug"));
}

#[test]
fn a_diagnostic_is_data_and_text_in_each_format() {
    let text = include_str!("../examples/scale.spvasm").replace("OpFDiv", "OpSDiv");
    let line = 1 + text.lines().position(|line| line.contains("OpSDiv")).unwrap();
    let error = Validator::new().validate_source(&Source::new("sky", text.into())).unwrap_err();
    let diagnostic = &error.diagnostics()[0];
    assert_eq!((diagnostic.line(), diagnostic.function()), (Some(line), Some("%main")));
    assert!(diagnostic.excerpt().unwrap().contains("OpSDiv") && !error.is_internal());
    for (format, expected) in [
        (Format::Human, "^^^^".into()),
        (Format::Colored, "\x1b[".into()),
        (Format::Short, format!("sky:{line}: error[")),
        (Format::Json, format!("\"line\":{line},")),
        (Format::SpirvTools, "error: line ".into()),
    ] {
        assert!(diagnostic.render(format).contains(&expected), "{}", diagnostic.render(format));
    }
}

#[test]
fn an_error_names_the_text_or_module_that_has_it() {
    let source = Source::new("sky", include_bytes!("../examples/scale.spvasm").into());
    let error = source.process(|words| Runner::new().run(words, "version = 1\nfoo = 3")).unwrap_err();
    assert_eq!((error.diagnostics()[0].file(), error.diagnostics()[0].line()), (Some("the job"), Some(2)));
    let error = spirel::Linker::new().link(&[("good", &scale()), ("cut", &scale()[..9])]).unwrap_err();
    assert!(error.diagnostics()[0].message().starts_with("cut: ") && !error.to_string().contains("cut: cut"));
}

#[test]
fn what_the_command_refuses_by_its_flags_is_an_error_here() {
    let job = Runner::new().prepare(&scale(), None).unwrap();
    assert!(job.tune_precision(f64::NAN).is_err_and(|error| code(&error) == "bad-argument"));
    assert!(job.picture(&job.run().unwrap()).unwrap_err().to_string().contains("only a fragment shader"));
}

#[test]
fn a_run_and_a_comparison_can_be_cancelled() {
    let hasty = Memory { patience: Some(0), ..Memory::default() };
    let job = "version = 1\ninputs.data.values = [1]";
    assert_eq!(code(&Runner::new().host(hasty.clone()).run(&scale(), job).unwrap_err()), "cancelled");
    assert_eq!(code(&Runner::new().host(hasty.clone()).prepare(&scale(), None).unwrap_err()), "cancelled");
    assert_eq!(code(&Comparer::new().host(hasty).compare(&scale(), &scale()).unwrap_err()), "cancelled");
}

#[cfg(unix)]
#[test]
fn a_driver_that_never_answers_is_stopped() {
    let (vulkan, silent) = ("vulkan".parse().unwrap(), spirel::Isolation::command("sleep", ["1000"]));
    let failure = |isolation| spirel::Device::open(&vulkan, &isolation).err().unwrap();
    assert_eq!(code(&failure(silent.clone().timeout(Duration::from_millis(10)))), "device");
    assert_eq!(code(&failure(silent.host(Memory { patience: Some(0), ..Memory::default() }))), "cancelled");
    assert!(failure(spirel::Isolation::spirel("/absent")).to_string().contains("cannot start /absent"));
}
