//! `spirel devices`, and `--device`.

use spirel_testing::peer;

use crate::folder::Folder;
use crate::run::folder;

#[test]
fn run_and_equiv_take_a_device() {
    let folder = folder();
    let listed = folder.text("devices");
    let Some(line) = peer::lavapipe(&listed) else {
        return;
    };
    folder.write("job", "version = 1\ninputs.data.values = [2, 0]");
    for device in ["vulkan:LLVMpipe", line.split(' ').next().unwrap()] {
        let results = folder.run(&format!("run sum job --device {device}"), b"").stdout;
        assert_eq!(String::from_utf8_lossy(&results), "data (buffer 0.0): struct = {0: [2, 7]}\n");
    }
    let status = |args| folder.run(&format!("equiv sum {args}"), b"").status.code().unwrap();
    let rows =
        ["sum --device vulkan:llvmpipe", "difference --device vulkan:llvmpipe", "sum --device vulkan:99"];
    assert_eq!(rows.map(status), [0, 1, 3]);
}

#[test]
fn a_device_is_not_given_undefined_behavior() {
    let folder = folder();
    if peer::lavapipe(&folder.text("devices")).is_none() {
        return;
    }
    folder.write("short", "version = 1\ninputs.data.values = [2]");
    assert!(folder.error("run sum short --device vulkan:llvmpipe").contains("out of bounds"));
    // It is not listed, as it has not changed.
    folder.write("done", "version = 1\ninputs.data.values = [2, 7]\nexpect.data.values = [2, 7]");
    assert_eq!(folder.text("run sum done --device vulkan:llvmpipe"), "");
}

#[test]
fn a_device_is_given_the_buffer_of_an_untyped_variable() {
    let folder = folder();
    let shader = "; STAGE: GLCompute
        OpCapability UntypedPointersKHR
        OpExtension \"SPV_KHR_untyped_pointers\"
        OpEntryPoint GLCompute %main \"main\" %raw
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %raw DescriptorSet 0
        OpDecorate %raw Binding 0
        %Untyped = OpTypeUntypedPointerKHR StorageBuffer
        %raw = OpUntypedVariableKHR %Untyped StorageBuffer %Buf
        OpStore %raw %int_9";
    folder.write("untyped", spirel_testing::source::Source::new(shader).text);
    let job = "version = 1\ninputs.'buffer 0.0'.values = [1, 2]\nexpect.'buffer 0.0'.values = [9, 2]";
    folder.write("job", job);
    assert_eq!(folder.text("run untyped job"), "buffer 0.0: struct = {0: [9, 2]}\n");
    if peer::lavapipe(&folder.text("devices")).is_some() {
        let output = folder.run("run untyped job --device vulkan:llvmpipe", b"");
        assert_eq!(String::from_utf8_lossy(&output.stdout), "buffer 0.0: struct = {0: [9, 2]}\n");
    }
}

#[test]
fn with_no_driver_the_message_says_what_to_install() {
    let folder = folder();
    let bare = |args| {
        let mut command = folder.command(args);
        command
            .env("VK_DRIVER_FILES", folder.path("none.json"))
            .env_remove("LD_LIBRARY_PATH")
            .output()
            .unwrap()
    };
    let (listed, refused) = (bare("devices"), bare("run sum --device vulkan"));
    assert_eq!([listed.status.code(), refused.status.code()], [Some(0), Some(1)]);
    for text in [listed.stdout, refused.stderr] {
        assert!(String::from_utf8_lossy(&text).contains("mesa-vulkan-drivers"));
    }
    assert!(bare("run sum").status.success());
}

#[test]
fn flags_that_a_device_would_ignore_are_refused() {
    for flag in ["--count", "--break-on nan", "--max-steps 5", "--max-memory 5", "--subgroup-size 8"] {
        assert!(folder().error(&format!("run sum --device vulkan {flag}")).contains("cannot be used with"));
    }
    assert!(folder().error("run sum --device metal").contains("write `vulkan` or `opencl`"));
}

/// Compiles GLSL into the file `name`, if there are both glslang and lavapipe.
fn compiled(folder: &Folder, name: &str, body: &str) -> Option<()> {
    peer::lavapipe(&folder.text("devices"))?;
    let (_, stage) = name.split_once('.').unwrap();
    let source = format!("{stage}.glsl");
    folder.write(&source, format!("#version 460\n{body}"));
    let mut glslang = peer::program("glslang")?;
    glslang
        .args(["--target-env", "vulkan1.2", "-S", stage, "-o"])
        .arg(folder.path(name))
        .arg(folder.path(&source));
    assert!(glslang.output().unwrap().status.success(), "{body}");
    Some(())
}

#[test]
fn an_access_out_of_bounds_stays_within_its_buffer() {
    let folder = folder();
    let body = "layout(binding = 0) buffer B { uint i, a[]; };
        void main() { a[i + 400000000u] = 1; a[0] = 5 + a[i + 300000000u]; }";
    let Some(()) = compiled(&folder, "wild.comp", body) else { return };
    folder.write("job", "version = 1\ninputs.B.values = [0, 0]\nexpect.B.values = [0, 5]");
    folder.ok("run wild.comp job --device vulkan:llvmpipe --skip-validation", b"");
}

#[test]
fn a_crash_of_the_driver_is_an_error() {
    let folder = folder();
    // Robust access does not cover physical pointers.
    let body = "#extension GL_EXT_buffer_reference_uvec2 : require
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer P { uint x; };
        void main() { P p = P(uvec2(16, 0)); p.x = 1; }";
    let Some(()) = compiled(&folder, "null.comp", body) else { return };
    let error = folder.error("run null.comp --device vulkan:llvmpipe --skip-validation");
    assert!(error.contains("error[device]") && error.contains("the driver crashed"), "{error}");
}

#[test]
fn a_hang_of_the_driver_is_an_error() {
    let folder = folder();
    let body = "layout(binding = 0) buffer B { uint n; };
        void main() { for (uint i = 0; i < 60000; i++) atomicAdd(n, i); }";
    let Some(()) = compiled(&folder, "slow.comp", body) else { return };
    let error = folder
        .error("run slow.comp --size 60000x60000 --device vulkan:llvmpipe --skip-validation --timeout 1");
    assert!(error.contains("the driver did not end within 1s"), "{error}");
}

#[test]
fn a_device_hands_back_what_a_ray_stage_emits() {
    let body = "#extension GL_EXT_ray_tracing : require
        layout(location = 0) callableDataEXT int data;
        void main() { data = -1; for (uint i = 0; i < 3; i++) executeCallableEXT(i + gl_LaunchIDEXT.y, 0); }";
    let folder = folder();
    let Some(()) = compiled(&folder, "calls.rgen", body) else { return };
    folder.write("replies", "version = 2\nsize = [1, 2]\ninputs.data.values = [5, -6]");
    let emitted = folder.text("run calls.rgen replies --device vulkan:llvmpipe");
    assert!(emitted.contains("-6"), "{emitted}");
    assert_eq!(emitted, folder.text("run calls.rgen replies"));
}

#[test]
fn a_device_prints_what_the_interpreter_does() {
    let folder = folder();
    let rows = [
        ("print.comp", "layout(local_size_x = 2, local_size_y = 2) in;", "gl_GlobalInvocationID.xy"),
        ("print.frag", "", "uvec2(gl_FragCoord.xy)"),
    ];
    for (name, layout, id) in rows {
        let body = format!(
            "#extension GL_EXT_debug_printf : require\n{layout}
            void main() {{
                uvec2 id = {id};
                if (id.x != 1) debugPrintfEXT(\"%v2u: %d %.2f\", id, -int(id.y), 0.25 * id.x);
                debugPrintfEXT(\"100%%\");
            }}"
        );
        let Some(()) = compiled(&folder, name, &body) else { return };
        let printed = folder.text(&format!("run {name} --size 3x3 --device vulkan:llvmpipe"));
        assert!(printed.contains("2, 1: -1 0.50\n100%\n"), "{printed}");
        assert_eq!(printed, folder.text(&format!("run {name} --size 3x3")));
    }
}

#[test]
fn a_portability_driver_is_listed() {
    let folder = folder();
    let manifest = std::env::var("VK_DRIVER_FILES").map(std::fs::read_to_string);
    let (Some(_), Ok(Ok(manifest))) = (peer::lavapipe(&folder.text("devices")), manifest) else { return };
    // The loader hides a driver whose manifest says this, as MoltenVK's does.
    let marked = manifest.replace("\"library_path\"", "\"is_portability_driver\": true, \"library_path\"");
    folder.write("portable.json", marked);
    let listed =
        folder.command("devices").env("VK_DRIVER_FILES", folder.path("portable.json")).output().unwrap();
    assert!(String::from_utf8_lossy(&listed.stdout).contains("llvmpipe"));
}

#[test]
fn a_device_compares_what_the_interpreter_cannot_run() {
    let folder = folder();
    let listed = folder.text("devices");
    let intel = listed.lines().find(|line| line.contains("Intel(R) OpenCL"));
    let Some(intel) = peer::driver("opencl:intel(r) opencl", intel, |line| line.to_string()) else { return };
    let device = format!("--device {}", intel.split(' ').next().unwrap());
    let kernel = "; ENV: opencl2.2
        OpCapability Addresses\nOpCapability Kernel\nOpMemoryModel Physical64 OpenCL
        OpCapability BFloat16ConversionINTEL\nOpExtension \"SPV_INTEL_bfloat16_conversion\"
        OpEntryPoint Kernel %k \"k\"
        %signature = OpTypeFunction %void %ptr_CrossWorkgroup_uint
        %k = OpFunction %void None %signature
        %out = OpFunctionParameter %ptr_CrossWorkgroup_uint
        %start = OpLabel
        %narrow = OpConvertFToBF16INTEL %ushort %float_1
        %bits = OpUConvert %uint %narrow
        %result = OpIAdd %uint %bits %uint_500
        OpStore %out %result\nOpReturn\nOpFunctionEnd";
    folder.write("first", spirel_testing::source::Source::new(kernel).text);
    folder.write("second", spirel_testing::source::Source::new(&kernel.replace("IAdd", "ISub")).text);
    let rows = ["first".into(), format!("first {device}"), format!("second {device}")];
    let status = |args: String| folder.run(&format!("equiv first {args}"), b"").status.code().unwrap();
    assert_eq!(rows.map(status), [3, 0, 1]);
}
