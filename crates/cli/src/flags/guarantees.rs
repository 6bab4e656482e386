//! What the optimiser must keep, and what it may give up, for `opt` and `pipeline`.

#[derive(Clone, Copy, clap::Args)]
pub struct Guarantees {
    /// Keep unused variables that have a descriptor set or binding
    #[arg(long)]
    pub preserve_bindings: bool,
    /// Keep unused specialisation constants
    #[arg(long)]
    pub preserve_spec_constants: bool,
    /// Change no bit of any floating-point result
    #[arg(long)]
    pub strict_float: bool,
    /// Reassociate and cancel floats wherever the module permits, at a cost in accuracy and range
    #[arg(long, conflicts_with = "strict_float")]
    pub fast_math: bool,
}
