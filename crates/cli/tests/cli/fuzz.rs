//! `spirel fuzz`. Faults are planted in the optimiser as rules that are wrong.

use std::process::{Command, Output};
use std::time::Duration;

use spirel_testing::peer;
use spirel_testing::source::Source;

use crate::folder::{Folder, bytes};

const SPIREL: &str = env!("CARGO_BIN_EXE_spirel");
const SHADER: &str = "\
%less = OpSLessThan %bool %x %y
%least = OpSelect %int %less %x %y
OpStore %out_int %least
%below = OpFOrdLessThan %bool %u %v
%chosen = OpSelect %uint %below %uint_1 %uint_2
OpStore %out_uint %chosen";
/// The shader has neither pattern. `InvertComparison` makes the first, and `SwapBranches` the second.
const FAULTS: &str = "\
ints: (LogicalNot (SGreaterThanEqual x y)) => (SGreaterThanEqual x y)
floats: (LogicalNot (FOrdLessThan x y)) => (FOrdLessThan x y)";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("shader.spv", bytes(&Source::new(SHADER).words));
    folder.write("faults.rules", FAULTS);
    folder
}

fn faulty_optimizer() -> String {
    format!("'{SPIREL}' opt -O --rules faults.rules {{in}} -o {{out}}")
}

/// Runs `args`, and then one argument that has spaces.
fn run_with(folder: &Folder, args: &str, last: &str) -> Output {
    folder.command(args).arg(last).output().unwrap()
}

#[track_caller]
fn printed(output: Output, status: i32) -> String {
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn count_steps(folder: &Folder, name: &str) -> usize {
    String::from_utf8(folder.read(name)).unwrap().matches("\"kind\"").count()
}

#[test]
fn a_variant_replays_from_its_steps() {
    let folder = folder();
    folder.ok("fuzz mutate shader.spv --seed 5 --steps steps.json --donors shader.spv -o a.spv", b"");
    folder.ok("fuzz replay shader.spv --steps steps.json -o b.spv", b"");
    assert_eq!(folder.read("a.spv"), folder.read("b.spv"));
    assert!(folder.read("a.spv").len() > 2 * folder.read("shader.spv").len());
    folder.ok("equiv shader.spv a.spv", b"");
    let error = folder.error("fuzz replay a.spv --steps steps.json -o c.spv");
    assert!(error.contains("steps.json: the steps belong to the module with the fingerprint"), "{error}");
}

#[test]
fn shrinking_leaves_the_few_steps_that_matter_and_shows_them() {
    let folder = folder();
    folder.ok("fuzz mutate shader.spv --count 200 --steps all.json -o big.spv", b"");
    let args = "fuzz shrink shader.spv --steps all.json --shrunk-steps few.json -o small.spv --prints OpBranch --command";
    let diff = printed(run_with(&folder, args, &format!("'{SPIREL}' dis {{in}}")), 0);
    assert!(diff.lines().any(|line| line.starts_with('+') && line.contains("OpBranch")), "{diff}");
    assert!((1..=5).contains(&count_steps(&folder, "few.json")));
}

#[test]
fn two_planted_faults_are_found_shrunk_and_kept_apart() {
    let folder = folder();
    let args = "fuzz campaign shader.spv --out found --variants 100 --count 8 --timeout 60 --target";
    let report = printed(run_with(&folder, args, &faulty_optimizer()), 2);
    for group in ["different-InvertComparison", "different-SwapBranches"] {
        assert!(report.contains(group), "{report}");
        let at = format!("found/groups/{group}");
        assert!((1..=5).contains(&count_steps(&folder, &format!("{at}/steps.json"))));
        folder.ok(&format!("opt -O --rules faults.rules {at}/variant.spv -o out.spv"), b"");
        printed(folder.run(&format!("equiv {at}/original.spv out.spv"), b""), 1);
    }
}

#[cfg(unix)]
#[test]
fn crashes_hangs_and_invalid_output_are_findings() {
    let folder = folder();
    let targets = [
        ("crash", "sh -c 'echo error 12; kill -9 $$' {in}"),
        ("hang", "sh -c 'sleep 60' {in}"),
        ("invalid", "sh -c 'cp in.spv $1' {in} {out}"),
    ];
    for (symptom, target) in targets {
        let timeout = if symptom == "hang" { 0.2 } else { 60.0 };
        let args =
            format!("fuzz campaign shader.spv --out {symptom} --variants 5 --timeout {timeout} --target");
        let report = printed(run_with(&folder, &args, target), 2);
        assert!(report.contains(&format!("groups of findings: 1\n\n{symptom}-")), "{report}");
        assert!(report.contains("as the target fails on their original: 5"), "{report}");
    }
}

#[test]
fn a_killed_campaign_resumes() {
    let folder = folder();
    let args =
        |out| format!("fuzz campaign shader.spv --out {out} --variants 400 --count 8 --timeout 60 -j 1");
    let mut child = folder.command(&args("killed")).spawn().unwrap();
    let journal = "killed/journals/1-of-1.jsonl";
    while folder.path(journal).metadata().map_or(0, |file| file.len()) == 0 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let kept = [folder.read(journal), b"\n{\"batch\":7,\"si".into()].concat();
    folder.write(journal, &kept);

    let report = folder.text(&args("killed"));
    assert!(report.starts_with("variants tested: 400\n"), "{report}");
    assert_eq!(report, folder.text(&args("whole")));
    let journal = String::from_utf8(folder.read(journal)).unwrap();
    assert_eq!((journal.as_bytes().starts_with(&kept), journal.matches("\"tested\"").count()), (true, 8));
    assert!(folder.error(&(args("killed") + " --seed 1")).contains("holds a campaign with another"));
}

#[test]
fn shards_merge_to_the_whole() {
    let Some(mut parallel) = peer::program("parallel") else { return };
    let (folder, args) =
        (folder(), "fuzz campaign shader.spv --variants 100 --count 4 --timeout 60 --target");
    let whole =
        printed(folder.command(args).arg(faulty_optimizer()).args(["--out", "whole"]).output().unwrap(), 2);

    let shard: &mut Command = parallel.args(["--quote", "-I", "@@", SPIREL]).args(args.split(' '));
    shard.arg(faulty_optimizer()).args(["--shard", "@@/2", "--out", "part@@", ":::", "1", "2"]);
    shard.current_dir(folder.path("")).output().unwrap();
    assert_eq!(printed(folder.run("fuzz report part2 part1 part1 --out merged", b""), 2), whole);
    assert_eq!(folder.files("merged/groups"), folder.files("whole/groups"));
    assert_eq!(printed(folder.run("fuzz report merged --out merged", b""), 2), whole);
}

#[cfg(unix)]
#[test]
fn a_reproducer_runs_in_its_folder_whatever_its_words_hold() {
    let folder = folder();
    folder.write("it's $(touch a) b.rules", FAULTS);
    let target = format!("'{SPIREL}' opt -O --rules \"it's \\$(touch a) b.rules\" {{in}} -o {{out}}");
    printed(
        run_with(&folder, "fuzz campaign shader.spv --out found --variants 50 --count 8 --target", &target),
        2,
    );
    let path = format!("{}:/usr/bin:/bin", std::path::Path::new(SPIREL).parent().unwrap().display());
    let first = folder.files("found/groups").into_iter().find(|file| file.ends_with("reproduce.sh")).unwrap();
    let group = folder.path("found/groups").join(first).with_file_name("");
    let output =
        Command::new("sh").arg("reproduce.sh").current_dir(&group).env("PATH", path).output().unwrap();
    assert!(printed(output, 1).starts_with("different: ") && !group.join("a").exists());
}

#[test]
fn a_campaign_hides_constants_behind_uniforms_that_equiv_can_be_told_of() {
    let folder = folder();
    folder.write("c.spvasm", include_str!("../../../fuzz/tests/modules/compute.spvasm"));
    folder.text("fuzz campaign c.spvasm --out clean --variants 100 --count 20");
    let report = folder.text("fuzz report clean --kinds");
    assert!(report.contains("compared and agree: 100\n") && !report.contains(" 0 UseUniform"), "{report}");

    folder.write(
        "facts.json",
        r#"{"format": 1, "uniforms": [{"set": 0, "binding": 0, "path": [0], "bits": 2}]}"#,
    );
    let differs = |seed: &u32| {
        folder.ok(&format!("fuzz mutate c.spvasm --seed {seed} --facts facts.json -o v.spv"), b"");
        folder.text("equiv --facts facts.json c.spvasm v.spv");
        folder.run("equiv c.spvasm v.spv", b"").status.code() == Some(1)
    };
    assert!((0..20).any(|seed| differs(&seed)));
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_child_no_temporary_file_and_no_false_finding() {
    use std::os::unix::process::ExitStatusExt;

    let (campaign, reduce) =
        ("fuzz campaign shader.spv --out found --target", "reduce shader.spv -o small.spv --fails");
    // The tests themselves may run under `nohup`.
    let hangs_up = cfg!(target_os = "linux")
        && !Command::new("sh").args(["-c", "kill -1 $$"]).status().unwrap().success();
    for (args, signal) in [(campaign, 2), (reduce, 15)].into_iter().chain(hangs_up.then_some((reduce, 1))) {
        let folder = folder();
        std::fs::create_dir(folder.path("temporary")).unwrap();
        let mut command = folder.command(args);
        command.args(["sh -c 'echo $$ > id; mv id started; exec sleep 600' {in}", "--timeout=600", "-j1"]);
        let child = command.env("TMPDIR", folder.path("temporary")).spawn().unwrap();
        while !folder.path("started").exists() {
            std::thread::sleep(Duration::from_millis(2));
        }
        let send = |signal: i32, process: &str| {
            Command::new("sh")
                .args(["-c", &format!("kill -{signal} {process}")])
                .output()
                .unwrap()
                .status
                .success()
        };
        assert!(send(signal, &child.id().to_string()));
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal));
        assert!(String::from_utf8(output.stderr).unwrap().contains("interrupted; "));
        assert!(!send(0, &String::from_utf8(folder.read("started")).unwrap()));
        assert_eq!(folder.path("temporary").read_dir().unwrap().count(), 0);
        assert!(folder.files("").iter().all(|file| !file.contains("finding") && file != "small.spv"));
    }
}

#[cfg(unix)]
#[test]
fn a_campaign_that_cannot_write_says_so_and_goes_on_later() {
    let folder = folder();
    let args = "fuzz campaign shader.spv --variants 200 --count 8 -j 1 --out";
    assert!(folder.error(&format!("{args} shader.spv/found")).contains("cannot make shader.spv/found"));

    assert!(folder.error(&format!("{args} found --target=./missing{{in}}")).contains("cannot run ./missing"));

    // No file may grow past one block, as if the disk were full.
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "sh", SPIREL])
        .args(args.split(' '))
        .arg("found");
    let output = limited.current_dir(folder.path("")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write found/journals/"), "{output:?}");
    printed(output, 1);
    assert_eq!(folder.text(&format!("{args} found")), folder.text(&format!("{args} whole")));
}

/// The folder was written in format 1, and must never be rewritten.
#[test]
fn a_stored_campaign_opens_whole_and_is_not_done_again() {
    let (folder, stored) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/campaign"));
    let report = printed(run_with(&folder, "fuzz report --out found", stored), 2);
    assert!(
        report.starts_with("variants tested: 30\n") && report.contains("\ncrash-ThroughLoop\n"),
        "{report}"
    );

    let at = "found/groups/crash-ThroughLoop";
    folder.ok(&format!("fuzz replay {at}/original.spv --steps {at}/steps.json -o again.spv"), b"");
    assert!(folder.text("dis again.spv").contains("OpLoopMerge"));
    let args = format!("fuzz campaign {at}/original.spv --out found --variants 30 --count 2 --target");
    let target = "sh -c '! spirel dis \"$0\" | grep -q OpLoopMerge' {in}";
    // A campaign first makes sure that its target starts.
    if cfg!(unix) {
        assert_eq!(printed(run_with(&folder, &args, target), 2), report);
    }
}

#[test]
fn a_driver_is_tested_only_on_what_it_can_be_given() {
    let folder = folder();
    if peer::lavapipe(&folder.text("devices")).is_none() {
        return;
    }
    folder.write("k.spvasm", include_str!("../../../fuzz/tests/modules/kernel.spvasm"));
    let args = "fuzz campaign --device vulkan:llvmpipe --variants 3 --count 5 --timeout 60 --out";
    let report = printed(folder.run(&format!("{args} shaders shader.spv"), b""), 0);
    assert!(report.contains("compared and agree: 3\n"), "{report}");
    assert!(folder.error(&format!("{args} kernels k.spvasm")).contains("none of the originals"));
}

#[cfg(unix)]
#[test]
fn a_campaign_that_runs_out_of_time_finishes_its_batch_later() {
    let folder = folder();
    let args = "fuzz campaign shader.spv --out found --count 2 -j 1";
    let target = "sh -c 'test -e fast || sleep 0.2' {in}";
    let report = printed(run_with(&folder, &format!("{args} --duration 0.5 --target"), target), 0);
    assert!(
        ["0", "1", "2"].iter().any(|count| report.starts_with(&format!("variants tested: {count}\n"))),
        "{report}"
    );
    folder.write("fast", "");
    let report = printed(run_with(&folder, &format!("{args} --variants 50 --target"), target), 0);
    assert!(report.starts_with("variants tested: 50\n"), "{report}");
}

#[cfg(unix)]
#[test]
fn a_campaign_harms_nothing_that_is_not_its_own() {
    let (folder, stored) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/campaign"));
    printed(run_with(&folder, "fuzz report --out found", stored), 2);
    folder.write("found/groups/mine/notes", "precious");
    printed(folder.run("fuzz report found --out found", b""), 2);
    assert_eq!(folder.read("found/groups/mine/notes"), b"precious");

    let link = folder.path("found/groups/crash-ThroughLoop/reproduce.sh");
    std::fs::remove_file(&link).unwrap();
    folder.write("elsewhere", "precious");
    std::os::unix::fs::symlink(folder.path("elsewhere"), link).unwrap();
    for out in ["found", "other"] {
        assert!(folder.error(&format!("fuzz report found --out {out}")).contains("is a symbolic link"));
    }
    assert_eq!(folder.read("elsewhere"), b"precious");
}

#[test]
fn what_a_campaign_or_a_variant_cannot_use_is_refused() {
    let folder = folder();
    let error = folder.error("fuzz campaign shader.spv --out found --flags=--next-stage=shader.spv");
    assert!(error.contains("--flags reads no file"), "{error}");
    folder.write("facts", r#"{"format": 2}"#);
    folder.write("job", "version = 3");
    for args in ["fuzz mutate shader.spv --facts facts -o out", "run shader.spv job"] {
        assert!(folder.error(args).contains("newer-format"), "{args}");
    }
}
