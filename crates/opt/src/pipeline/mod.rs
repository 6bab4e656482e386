//! The passes that are made of many others: `-O`, `-Os` and `--legalize-hlsl`.

mod hlsl;
mod optimize;

pub(crate) use hlsl::legalize_hlsl;
pub(crate) use optimize::optimize;
