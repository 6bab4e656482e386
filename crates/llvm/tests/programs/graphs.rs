//! Random control-flow graphs, irreducible ones included, in which the work-items of a group part ways. After them each
//! meets the others at a barrier. As shaders they must give what they give as kernels.

use std::fmt::Write;

use spirel_llvm::{Options, compile};
use spirel_run::Interpreter;

use crate::random::Random;
use crate::tools::{self, Form};

const ITEMS: u32 = 8;

const HEAD: &str = "target triple = \"spirv64\"
@shared = internal addrspace(3) global [8 x i32] undef
declare i64 @_Z12get_local_idj(i32)
declare void @_Z7barrierj(i32)
define spir_kernel void @k(ptr addrspace(1) %out) {
  %state = alloca i32
  %fuel = alloca i32
  %id = call i64 @_Z12get_local_idj(i32 0)
  %seed = trunc i64 %id to i32
  store i32 %seed, ptr %state
  store i32 40, ptr %fuel
  br label %b0
";

const TAIL: &str = "
  %last = load i32, ptr %state
  %own = getelementptr i32, ptr addrspace(3) @shared, i64 %id
  store i32 %last, ptr addrspace(3) %own
  call void @_Z7barrierj(i32 1)
  %mirror = xor i64 %id, 7
  %other = getelementptr i32, ptr addrspace(3) @shared, i64 %mirror
  %result = load i32, ptr addrspace(3) %other
  %place = getelementptr i32, ptr addrspace(1) %out, i64 %id
  store i32 %result, ptr addrspace(1) %place
  ret void
}
";

/// Each block hashes its number into the state, and branches on that. One that jumps back burns fuel. Every fourth
/// graph is instead a long run of rare exits, which would nest too deep.
fn graph(seed: u64) -> String {
    let (mut random, mut text) = (Random::new(seed), HEAD.to_owned());
    let is_long = seed % 4 == 3;
    let count = if is_long { 150 } else { 2 + random.below(30) };
    for at in 0..count {
        let mut forward = || at + 1 + random.below((count - at).min(if is_long { count } else { 6 }));
        let [first, second, next] = [forward(), forward(), at + 1];
        let (back, kind) = (random.below(at + 1), if is_long { 4 } else { random.below(4) });
        let branch = match kind {
            0 => format!("br i1 %again{at}, label %b{back}, label %b{next}"),
            1 => format!(
                "switch i32 %pick{at}, label %b{next} [i32 0, label %b{first} i32 1, label %b{second} i32 2, label %b{first}]"
            ),
            2 => format!("br i1 %odd{at}, label %b{first}, label %b{second}"),
            3 => format!("br i1 %odd{at}, label %b{next}, label %b{first}"),
            _ => format!(
                "br i1 %rare{at}, label %b{}, label %b{next}",
                if at % 10 == 9 { first } else { count }
            ),
        };
        writeln!(
            text,
            "b{at}:\n%old{at} = load i32, ptr %state\n%mixed{at} = add i32 %old{at}, {}\n%new{at} = mul i32 %mixed{at}, -1640531535\n\
             store i32 %new{at}, ptr %state\n%pick{at} = lshr i32 %new{at}, 30\n%odd{at} = icmp slt i32 %new{at}, 0\n\
             %rare{at} = icmp ult i32 %new{at}, 20000000\n%had{at} = load i32, ptr %fuel\n%left{at} = sub i32 %had{at}, 1\n\
             store i32 %left{at}, ptr %fuel\n%has{at} = icmp sgt i32 %left{at}, 0\n%again{at} = and i1 %has{at}, %odd{at}\n{branch}",
            at + 1
        )
        .unwrap();
    }
    format!("{text}b{count}:{TAIL}")
}

#[test]
fn random_graphs_keep_their_meaning() {
    let mut forms = [Form::Addresses, Form::Words].map(|form| (form, tools::executors(form)));
    for seed in crate::batches().flatten() {
        let (text, buffers) = (graph(seed), [vec![0; 4 * ITEMS as usize]]);
        let program =
            |options: &Options| tools::program(&compile(text.as_bytes(), options, &mut ()).unwrap(), "k");
        let expected =
            tools::launch(&mut Interpreter::default(), &program(&Options::default()), [1, ITEMS], &buffers)
                .unwrap();
        for (form, executors) in &mut forms {
            let level = (seed % 3 == 0).then_some(spirel_opt::Level::Speed);
            let shader = program(&Options { level, ..form.options() });
            for (name, executor) in executors {
                let found = tools::launch(&mut **executor, &shader, [1, ITEMS], &buffers);
                assert_eq!(
                    found.map_err(|error| error.to_string()),
                    Ok(expected.clone()),
                    "seed {seed} on {name}"
                );
            }
        }
    }
}
