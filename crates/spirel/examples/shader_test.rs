//! A unit test of a shader, which needs no GPU. It takes the feature `run`.

use spirel::{Assembler, Result, Runner};

const JOB: &str = "
version = 1
size = [3]
constants.SCALE = 5
inputs.data.values = [1, 2, -4]
expect.data.values = [2.5, 5, -10]
";

fn main() -> Result<()> {
    let shader = Assembler::new().assemble(include_str!("scale.spvasm"))?;
    let outputs = Runner::new().run(&shader, JOB)?;
    assert!(outputs.bytes("data").is_some_and(|bytes| bytes.starts_with(&2.5_f32.to_le_bytes())));

    // One invocation too many is found, and not merely survived.
    let error = Runner::new().run(&shader, &JOB.replace("[3]", "[4]")).unwrap_err();
    assert_eq!(error.diagnostics()[0].code(), "undefined-behaviour");
    Ok(())
}

#[test]
fn the_shader_scales() -> Result<()> {
    main()
}
