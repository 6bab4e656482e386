//! Joins a target of `spirel-fuzz-targets` to libFuzzer.

use std::fs;
use std::path::Path;

use spirel_fuzz_targets::{Mutator, Target};

/// Makes this program the fuzzer of the target whose name it bears.
#[macro_export]
macro_rules! fuzzer {
    () => {
        fn target() -> &'static spirel_fuzz_targets::Target {
            spirel_fuzz_targets::Target::named(env!("CARGO_BIN_NAME"))
        }
        libfuzzer_sys::fuzz_target!(init: $crate::seed(target()), |input: &[u8]| {
            (target().body)(input);
        });
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, room: usize, seed: u32| {
            $crate::mutate(target(), buffer, size, room, seed)
        });
    };
}

/// Writes the seeds into the folder from which `cargo fuzz` starts, unless they are there.
pub fn seed(target: &Target) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target.name);
    if !folder.join("seed-0").exists() {
        fs::create_dir_all(&folder).unwrap();
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
        }
    }
}

/// Damages the first `size` bytes of `buffer`, and gives their new number. libFuzzer's own blind damage gets
/// one turn in three.
pub fn mutate(target: &Target, buffer: &mut [u8], size: usize, room: usize, seed: u32) -> usize {
    if seed.is_multiple_of(3) {
        return libfuzzer_sys::fuzzer_mutate(buffer, size, room);
    }
    let damaged = (target.mutate)(&mut Mutator::new(seed.into()), &buffer[..size]);
    let size = damaged.len().min(room);
    buffer[..size].copy_from_slice(&damaged[..size]);
    size
}
