//! Links the binary so that it starts quickly. On a small shader, the dynamic loader takes longer than the job.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux" && target("ENV") == "gnu" && !target("FEATURE").contains("crt-static") {
        // The unwinder is linked in, which saves loading libgcc_s. At a fixed address, no table of
        // pointers has to be copied and relocated. The C library stays shared, as drivers are loaded into it.
        for argument in ["-Wl,--whole-archive", "-lgcc_eh", "-Wl,--no-whole-archive", "-no-pie"] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}
