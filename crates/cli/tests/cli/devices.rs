//! `spirel devices`, and `--device`.

use spirel_testing::peer;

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
    assert!(folder.error("run untyped job").contains("is not modelled"));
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
    for flag in ["--count", "--max-steps 5", "--max-memory 5", "--subgroup-size 8"] {
        assert!(folder().error(&format!("run sum --device vulkan {flag}")).contains("cannot be used with"));
    }
    assert!(folder().error("run sum --device metal").contains("write `vulkan` or `opencl`"));
}
