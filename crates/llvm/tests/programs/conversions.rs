//! Conversions to floats round to nearest even, which Vulkan does not promise of its own.

use spirel_core::scalar::number::encode_float;
use spirel_llvm::compile;

use crate::random::Random;
use crate::tools::{self, Form};

type Reference = fn(u64) -> u64;

/// Each conversion from the bits of a number, with the bits of its result.
#[rustfmt::skip]
const CONVERSIONS: &[(&str, &str, &str, Reference)] = &[
    ("uitofp", "i32", "float", |x| (x as u32 as f32).to_bits().into()),
    ("sitofp", "i32", "float", |x| (x as i32 as f32).to_bits().into()),
    ("uitofp", "i64", "float", |x| (x as f32).to_bits().into()),
    ("sitofp", "i64", "float", |x| (x as i64 as f32).to_bits().into()),
    ("uitofp", "i64", "double", |x| (x as f64).to_bits()),
    ("sitofp", "i64", "double", |x| (x as i64 as f64).to_bits()),
    ("sitofp", "i32", "half", |x| encode_float((x as i32).into(), 16)),
    ("fptrunc", "double", "float", |x| (f64::from_bits(x) as f32).to_bits().into()),
];

const GRID: [u32; 2] = [16, 64];

/// A number of any length, which is often at or next to a tie.
fn argument(random: &mut Random, ty: &str) -> u64 {
    let last = 1u64 << random.below(48);
    let near_tie =
        ((random.word() >> random.below(48)) & !(last - 1) | last).wrapping_add(random.pick(&[0, 1, !0]));
    let bits = if random.below(2) == 0 { near_tie } else { near_tie.wrapping_neg() };
    // The exponents of doubles go a little past those of floats.
    if ty == "double" {
        bits & !(0x7FF << 52) | u64::from(1023 - 160 + random.below(300)) << 52
    } else {
        bits
    }
}

#[test]
fn random_numbers_convert_to_the_nearest_float() {
    for form in [Form::Addresses, Form::Words] {
        let mut executors = tools::executors(form);
        for &(op, from, to, reference) in CONVERSIONS {
            if form == Form::Words && (from == "double" || to != "float") {
                continue;
            }
            let text = format!(
                "target triple = \"spirv64\"\ndeclare i64 @_Z13get_global_idj(i32)\n\
                 define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {{\n\
                 %id = call i64 @_Z13get_global_idj(i32 0)\n%from = getelementptr i64, ptr addrspace(1) %in, i64 %id\n\
                 %x = load {from}, ptr addrspace(1) %from\n%y = {op} {from} %x to {to}\n\
                 %to = getelementptr i64, ptr addrspace(1) %out, i64 %id\nstore {to} %y, ptr addrspace(1) %to\nret void\n}}\n"
            );
            let options = spirel_llvm::Options { level: Some(spirel_opt::Level::Speed), ..form.options() };
            let program = tools::program(&compile(text.as_bytes(), &options, &mut ()).unwrap(), "k");
            let mut random = Random::new(0);
            let arguments: Vec<u64> = (0..GRID[0] * GRID[1]).map(|_| argument(&mut random, from)).collect();
            let buffers =
                [arguments.iter().flat_map(|x| x.to_le_bytes()).collect(), vec![0; 8 * arguments.len()]];
            for (name, executor) in &mut executors {
                let results = tools::launch(&mut **executor, &program, GRID, &buffers).unwrap();
                for (&x, &found) in arguments.iter().zip(results[1].as_chunks().0) {
                    assert_eq!(
                        u64::from_le_bytes(found),
                        reference(x),
                        "{op} {from} {x:#x} to {to}, as {form:?} on {name}"
                    );
                }
            }
        }
    }
}
