//! A kernel in plain Rust. docs/llvm.md says how to compile and run it.
#![no_std]

unsafe extern "C" {
    #[link_name = "__spirv_BuiltInGlobalInvocationId"]
    safe fn global_id(dimension: u32) -> usize;
}

/// Each invocation sums the input up to its own position.
#[unsafe(no_mangle)]
pub fn running_sum(input: &[u32], output: &mut [u32]) {
    let position = global_id(0);
    output[position] = input[..=position].iter().sum();
}
