//! Runs the case files of `tests/cases/`, whose sources are short ones: see [`spirel_testing::source`].
//!
//! A request is `val` and any flags. The answer is each error on a line, or `valid`. spirv-val must give the
//! same verdict, unless the request has `--strict`.

use spirel_testing::source::Source;
use spirel_testing::{cases, peer};
use spirel_val::{Options, validate};

fn main() {
    cases::run("tests/cases", |short, request| {
        let source = Source::new(short);
        let flags: Vec<&str> = request.split_whitespace().skip(1).collect();
        let mut options = Options::new(source.env);
        for &flag in &flags {
            *match flag {
                "--strict" => &mut options.strict,
                "--scalar-block-layout" => &mut options.scalar_block_layout,
                "--relax-block-layout" => &mut options.relax_block_layout,
                "--uniform-buffer-standard-layout" => &mut options.uniform_buffer_standard_layout,
                "--relax-logical-pointer" => &mut options.relax_logical_pointer,
                "--relax-struct-store" => &mut options.relax_struct_store,
                "--before-hlsl-legalization" => &mut options.before_hlsl_legalization,
                _ => panic!("unknown flag {flag}"),
            } = true;
        }
        let verdict = validate(&source.words, &options);
        if !options.strict
            && let Some(peer) = peer::spirv_val(&source.words, source.env, &flags)
        {
            assert_eq!(
                peer.is_ok(),
                verdict.is_ok(),
                "spirv-val says {peer:?}, and we {verdict:?}, of\n{short}"
            );
        }
        let Err(errors) = verdict else { return "valid\n".into() };
        let lines = errors.iter().map(|error| {
            let vuid = error.vuid().map(|vuid| format!(" [{vuid}]")).unwrap_or_default();
            format!("{}: {}{vuid}\n", error.code(), source.with_names(error.message()))
        });
        lines.collect()
    })
}
