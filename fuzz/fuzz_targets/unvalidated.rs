#![no_main]

spirel_libfuzzer::fuzzer!();
