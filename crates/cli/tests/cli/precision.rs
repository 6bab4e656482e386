//! `spirel precision`, on the worked example of the manual.

use serde_json::Value;
use spirel_run::job::png::Picture;
use spirel_testing::peer;

use crate::folder::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("lamp", include_str!("../../../../examples/lamp.spvasm"));
    folder
}

fn report(folder: &Folder, flags: &str) -> Value {
    let args = format!("precision lamp --image out.png --size 24x24 --json {flags}");
    serde_json::from_str(&folder.text(&args)).unwrap()
}

#[test]
fn the_report_finds_the_overflow_and_its_line() {
    let folder = folder();
    let report = report(&folder, "");
    assert_eq!(report["outputs"][0]["worst"], "inf", "{report}");
    for culprit in [&report["extremes"][0], &report["contributors"][0]] {
        assert_eq!([&culprit["operation"], &culprit["line"]], ["OpDot", "lamp.frag:11"], "{report}");
    }
    let inside = &report["contributors"][2];
    assert_eq!([&inside["operation"], &inside["line"]], ["Normalize", "lamp.frag:12"], "{report}");
    assert_eq!(Picture::decode(&folder.read("out.png")).unwrap().size, [72, 24]);
}

#[test]
fn tuning_narrows_what_the_bound_allows() {
    let folder = folder();
    let [none, tight, loose] = [0.0, 0.002, 0.02].map(|bound| {
        let report = report(&folder, &format!("--max-error {bound} -o tuned"));
        for error in [&report["outputs"][0]["worst"], &report["fresh_error"]] {
            assert!(error.as_f64().unwrap() <= bound, "{report}");
        }
        folder.ok("val --target-env vulkan1.0 tuned", b"");
        report["narrowed"].as_u64().unwrap()
    });
    assert!(none == 0 && tight < loose, "{none} {tight} {loose}");
}

#[test]
fn lavapipe_agrees_with_the_interpreter_on_halves() {
    let folder = folder();
    report(&folder, "--max-error 0.02 -o tuned");
    if peer::lavapipe(&folder.text("devices")).is_some() {
        assert!(folder.run("equiv tuned tuned --device vulkan:llvmpipe", b"").status.success());
    }
}

#[test]
fn a_bad_bound_is_refused() {
    assert!(folder().error("precision lamp --max-error=-1").contains("not negative"));
}
