#![no_main]

spirel_fuzz_targets::fuzzer!();
