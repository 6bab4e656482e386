//! What must hold whenever a module is optimised:
//!
//! - `spirv-val` accepts the input and the output, unless a line `; SPIRV-VAL: reason` says why it refuses
//!   the input. With `; ILLEGAL: reason` it must refuse the input, and accept the output;
//! - `-Os` gives no more words than it took;
//! - the output loads, passes the verifier, and is written back as the same words;
//! - stripping debug information before optimising gives the same code as stripping it afterwards, unless a
//!   line `; DEBUG: reason` says why not.

use spirel_core::binary::{Binary, Header, Inst};
use spirel_core::grammar::{Import, Op};
use spirel_opt::{Optimized, Options};
use spirel_testing::peer;
use spirel_testing::source::{Source, setting};

/// Optimises `source`, which was made from `short`.
pub fn optimize_checked(short: &str, source: &Source, options: &Options) -> Optimized {
    let is_refused = setting(short, "SPIRV-VAL").is_some();
    if is_refused || setting(short, "ILLEGAL").is_some() {
        assert_ne!(
            peer::spirv_val(&source.words, source.env, &[]),
            Some(Ok(())),
            "spirv-val accepts the input"
        );
    } else {
        peer::assert_valid(&source.words, source.env, &format!("this input:\n{short}"));
    }
    let optimized = optimize(&source.words, options);
    let words = &optimized.words;
    if !is_refused {
        peer::assert_valid(words, source.env, &format!("this output:\n{}", source.show(words)));
    }
    if options.passes == [spirel_opt::Level::Size.into()] {
        assert!(words.len() <= source.words.len(), "-Os grows the module");
    }
    assert!(optimize(words, &Options::default()).words == *words, "the output changes on being loaded");

    let stripped = strip(&source.words);
    if stripped != source.words && setting(short, "DEBUG").is_none() {
        let (first, last) = (source.show(&optimize(&stripped, options).words), source.show(&strip(words)));
        assert!(first == last, "without debug information the code is\n{first}\nand with it\n{last}");
    }
    optimized
}

fn optimize(words: &[u32], options: &Options) -> Optimized {
    spirel_opt::optimize(&Binary::parse(words).unwrap(), options, &mut ()).unwrap()
}

/// The module without its names, lines and DebugInfo sets. Its ids keep their numbers.
fn strip(words: &[u32]) -> Vec<u32> {
    let binary = Binary::parse(words).unwrap();
    let is_debug_info = |import: Import| import.set.is_some_and(|set| set.is_debug_info());
    let is_debug = |inst: &Inst<'_>| match inst.op() {
        Op::Name | Op::MemberName | Op::Line | Op::NoLine => true,
        Op::ExtInstImport => inst.result().and_then(|id| binary.import(id)).is_some_and(is_debug_info),
        Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
            binary.import(inst.operands()[0]).is_some_and(is_debug_info)
        }
        _ => false,
    };
    let kept = binary.insts().filter(|inst| !is_debug(inst)).flat_map(|inst| inst.words);
    words[..Header::LEN].iter().chain(kept).copied().collect()
}
