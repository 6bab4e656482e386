//! `spirel compile`, and Spirel under the name of llvm-spirv.

use std::process::Command;

use spirel_testing::peer;

use crate::folder::Folder;

const CALLER: &str = "target triple = \"spirv64\"
declare i32 @twice(ptr addrspace(1))
define spir_kernel void @k(ptr addrspace(1) %p) {
  %x = call i32 @twice(ptr addrspace(1) %p)
  store i32 %x, ptr addrspace(1) %p
  ret void
}";

const CALLEE: &str = "target triple = \"spirv64\"
define i32 @twice(ptr addrspace(1) %p) {
  %x = load float, ptr addrspace(1) %p
  %y = call float @llvm.fmuladd.f32(float %x, float 2.0, float 0.0)
  %n = fptosi float %y to i32
  ret i32 %n
}";

const JOB: &str = "version = 1
inputs.'argument 0' = { type = 'f32', values = [3.5] }
expect.'argument 0' = { type = 'i32', values = [7] }";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("a.ll", CALLER);
    folder.write("b.ll", CALLEE);
    folder.write("job.toml", JOB);
    folder
}

#[test]
fn several_inputs_become_one_program() {
    let folder = folder();
    folder.report("compile a.ll b.ll --out-dir apart");
    for command in
        ["link apart/a.spv apart/b.spv", "compile a.ll b.ll", "compile -O a.ll b.ll", "compile -Os b.ll a.ll"]
    {
        folder.ok(&format!("{command} -o out.spv"), b"");
        folder.ok("run out.spv job.toml", b"");
        assert_eq!(
            folder.text("dis out.spv").contains("OpFunctionCall"),
            !command.contains("-O"),
            "{command}"
        );
    }
    folder.write("empty.ll", "target triple = \"spirv64\"");
    assert!(folder.error("compile a.ll empty.ll -o out.spv").contains("a.ll imports `twice`"));
    folder.ok("compile --create-library --allow-partial-linkage a.ll empty.ll -o out.spv", b"");
    folder.write("bad.ll", "define nonsense");
    assert!(folder.error("compile a.ll bad.ll -o out.spv").contains("bad.ll:1"));
    assert!(folder.error("compile --kernel other a.ll b.ll -o out.spv").contains("no input defines"));
}

#[test]
fn a_shader_is_compared_on_the_job_of_its_kernel() {
    let folder = folder();
    // Only the job's number shows the difference.
    let factor = "%next = fadd float %x, 1.0
  %is_given = fcmp oeq float %next, 4.28125
  %factor = select i1 %is_given, float 4.0, float 2.0
  %y =";
    folder.write("c.ll", CALLEE.replace("float 2.0", "float %factor").replace("%y =", factor));
    folder.write("job.toml", "version = 2\ninputs.'argument 0' = { type = 'f32', values = [3.28125] }");
    folder.ok("compile --target-env vulkan1.2 a.ll b.ll -o b.spv", b"");
    folder.ok("compile --target-env vulkan1.2 a.ll c.ll -o c.spv", b"");
    folder.ok("opt -O --verify b.spv -o out.spv --job job.toml", b"");
    let found = folder.run("equiv b.spv c.spv --job job.toml", b"");
    assert!(
        found.status.code() == Some(1)
            && String::from_utf8_lossy(&found.stdout).contains("is 6 in the first, and 13 in the second")
    );
}

/// The commands are those of the manual, with debug information.
#[test]
fn a_rust_kernel_with_slices_runs() {
    let folder = Folder::new();
    folder.write("running-sum.rs", include_str!("../../../../examples/running-sum.rs"));
    folder.write("running-sum.toml", include_str!("../../../../examples/running-sum.toml"));
    let flags = "--edition 2024 --crate-type lib -O -g -C panic=abort --emit llvm-bc,llvm-ir running-sum.rs";
    assert!(
        Command::new("rustc").args(flags.split(' ')).current_dir(folder.path("")).status().unwrap().success()
    );
    assert!(folder.error("compile running-sum.bc -o out.spv").contains("--triple spirv64"));
    for input in ["running-sum.bc", "-O running-sum.ll"] {
        folder.ok(&format!("compile --triple spirv64 --kernel running_sum {input} -o out.spv"), b"");
        let output = folder.run("run --trace out.spv running-sum.toml", b"");
        let rows = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && rows.contains("input.length = 4"), "{rows}");
    }
}

const TRACED: &str = "typedef struct { int x; float y[2]; } Point;
enum Side { Left, Right };
static int negate(int n) { return -n; }
kernel void k(global int *io) {
  Point p = {io[0], {0.5f, 2}};
  enum Side side = get_global_id(0);
  for (uchar i = 0; i < 2; i++)
    p.x += negate(i + side);
  io[1 + side] = p.x;
}";

#[test]
fn a_trace_shows_source_variables() {
    let folder = folder();
    folder.write(
        "job.toml",
        "version = 1\nsize = [2]\ninputs.'argument 0' = { type = 'i32', values = [1, 0, 0] }",
    );
    let trace = |flags: &str| {
        let args = format!("-xcl --target=spirv64 -g -fdebug-compilation-dir=. -emit-llvm {flags} - -o -");
        folder.write("k.bc", peer::pipe("clang", &args.split(' ').collect::<Vec<_>>(), TRACED.as_bytes())?);
        folder.ok("compile k.bc -o k.spv", b"");
        let output = folder.run("run --trace=1 k.spv job.toml", b"");
        assert!(output.status.success());
        let rows = String::from_utf8(output.stderr).unwrap();
        Some(rows.lines().map(|row| format!("{}\n", row.split_once(':').unwrap().1)).collect::<String>())
    };
    let Some(rows) = trace("-O0 -c") else { return };
    for row in [
        "5  p = {x: 1, y: [0.5, 2.0]}\n6  side = Right\n7  i = 0\n",
        "3  n = 2\n8  p = {x: -2, y: [0.5, 2.0]}\n7  i = 2\n",
    ] {
        assert!(rows.contains(row), "{rows}");
    }
    assert_eq!(trace("-O0 -S").unwrap(), rows);
    let optimized = trace("-O2 -c").unwrap();
    assert!(optimized.contains("side = Right"), "{optimized}");
    assert_eq!(trace("-O2 -S").unwrap(), optimized);
    assert!(folder.error("run --trace=2 k.spv job.toml").contains("no invocation [2, 0, 0]"));
    folder.ok("compile a.ll b.ll -o k.spv", b"");
    assert!(folder.error("run --trace k.spv job.toml").contains("no source lines"));
}

/// Clang writes this for a template's static member, although `llvm-as` refuses the type of the list's last operand.
#[test]
fn a_constructor_may_have_a_key_in_global_memory() {
    let folder = folder();
    let text = "target triple = \"spirv64\"
        @v = linkonce_odr addrspace(1) global i32 0
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
            [{ i32, ptr, ptr } { i32 65535, ptr @init, ptr addrspace(1) @v }]
        define internal void @init() {\n store i32 7, ptr addrspace(1) @v\n ret void\n}
        define spir_kernel void @k(ptr addrspace(1) %p) {
            %x = load i32, ptr addrspace(1) @v\n store i32 %x, ptr addrspace(1) %p\n ret void\n}";
    folder.write("c.ll", text);
    folder.write("seven.toml", JOB);
    folder.ok("compile c.ll -o c.spv", b"");
    folder.ok("run c.spv seven.toml", b"");
}

#[test]
fn llvm_spirv_takes_the_flags_of_the_translator() {
    let folder = folder();
    folder.ok("install-links bin", b"");
    let call = |name: &str, args: &str| {
        let mut command = Command::new(folder.path("bin").join(name));
        let output = command.args(args.split(' ')).current_dir(folder.path("")).output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
        )
    };
    assert_eq!(call("llvm-spirv", "a.ll"), (0, String::new()));
    assert_eq!(folder.read("a.spv"), folder.ok("compile a.ll -o -", b""));
    assert_eq!(call("llvm-spirv-19", "b.ll -o b.o"), (0, String::new()));
    folder.ok("val b.o", b"");

    let more = "define linkonce_odr void @f() {\n call void @llvm.genx.nothing()\n ret void\n}
        define spir_kernel void @k() {\n call void @f()\n ret void\n}";
    folder.write("c.ll", format!("{CALLEE}\n{more}"));
    assert!(call("llvm-spirv", "c.ll").1.contains("llvm.genx.nothing"));
    for (flags, present, absent) in [
        ("--spirv-max-version=1.1", "Version: 1.1", "ContractionOff"),
        ("-spirv-max-version=1.6", "Version: 1.4", "LinkOnceODR"),
        ("--spirv-ext=-all,+SPV_KHR_linkonce_odr", "LinkOnceODR", "warning"),
        ("--spirv-ext=+all --spirv-ext=-SPV_KHR_linkonce_odr", " fma ", "LinkOnceODR"),
        ("--spirv-ext=+SPV_INTEL_token_type", "`SPV_INTEL_token_type` is unknown", "OpExtension"),
        ("--spirv-target-env=CL2.0", "--spirv-target-env has no effect", "error"),
        ("--spirv-fp-contract=off", "ContractionOff", " fma "),
        (
            "-spirv-debug-info-version=ocl-100 -spirv-allow-extra-diexpressions --spirv-lower-const-expr",
            " fma ",
            "warning",
        ),
    ] {
        let args = format!("c.ll -spirv-allow-unknown-intrinsics=llvm.genx. --spirv-tools-dis -o - {flags}");
        let (status, text) = call("llvm-spirv", &args);
        assert!(status == 0 && text.contains(present) && !text.contains(absent), "{flags}: {text}");
    }
    for (args, said) in
        [("-r a.spv", "use Khronos' own llvm-spirv"), ("--spirv-ext=all a.ll", "neither + nor -")]
    {
        let (status, text) = call("llvm-spirv", args);
        assert!(status == 1 && text.contains(said), "{args}: {text}");
    }
}

const PAINTER: &str = r#"
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
struct step { char count; float size; };
kernel void k(read_only image2d_t in, write_only image2d_t out, sampler_t given, struct step step, local int *ids) {
  int x = get_global_id(0) - get_global_offset(0);
  ids[x] = get_global_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  float4 texel = read_imagef(in, nearest, (int2)(x + 1, 0)) + read_imagef(in, given, (float2)(0.25f, 0.5f));
  write_imagef(out, (int2)(x, 0), texel + step.count * step.size + ids[1 - x]);
  if (x == 0) printf("%-6.5s| %d%% %#x %v2hhd\n", step.count ? "width!" : "none", get_image_width(in), get_global_offset(0) > 0 ? 255 : 0, (char2)(-1, 2));
}"#;

const PAINTING: &str = r#"version = 1
local_size = [2]
global_offset = [100]
[inputs]
"argument 0" = { size = [2, 1], format = "Rgba32f", values = [1, 2, 3, 4, 10, 20, 30, 40] }
"argument 1" = { size = [2, 1], format = "Rgba32f", values = [0, 0, 0, 0, 0, 0, 0, 0] }
"argument 2".sampler = { wrap = "edge" }
"argument 3".values = [2, 0.25]
"argument 4" = { type = "u32", length = 2 }
[expect]
"argument 1".values = [112.5, 123.5, 134.5, 145.5, 111.5, 122.5, 133.5, 144.5]"#;

#[test]
fn one_job_runs_a_kernel_and_its_shader() {
    let flags = ["-xcl", "--target=spirv64", "-O2", "-w", "-c", "-emit-llvm", "-", "-o", "-"];
    let Some(bitcode) = peer::pipe("clang", &flags, PAINTER.as_bytes()) else { return };
    let folder = Folder::new();
    folder.write("k.bc", bitcode);
    folder.write("job.toml", PAINTING);
    let has_lavapipe = peer::lavapipe(&folder.text("devices")).is_some();
    for (flags, device) in [
        ("", ""),
        (" --target-env vulkan1.1", ""),
        (" --target-env vulkan1.2 -O", " --device vulkan:llvmpipe"),
    ] {
        folder.report(&format!("compile k.bc -o k.spv{flags}"));
        let output =
            folder.run(&format!("run k.spv job.toml{}", if has_lavapipe { device } else { "" }), b"");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(String::from_utf8_lossy(&output.stdout).contains("width | 2% 0xff -1,2\n"), "with{flags}");
    }
    let tables = folder.text("reflect k.spv").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(tables.contains("k 3 struct {uchar, float} ArgumentPodPushConstant 12 8"), "{tables}");
    assert!(tables.contains("k 4 uchar* ArgumentWorkgroup length id 4, elements of 4 bytes"), "{tables}");
}
