//! The passes that a user can ask for, as plain data. Nothing here depends on their implementations.
//!
//! `table` declares [`Pass`], `info` the columns of that table, and `arguments` the types of the arguments.
//! `syntax` parses and prints a pass as its flag.

mod arguments;
mod info;
mod syntax;
mod table;

use spirel_core::TargetEnv;

pub use arguments::{
    DescriptorBinding, HalfPolicy, Level, LiveInputs, PackingRule, Reconvergence, SetSwitch, SpecValues,
    StructPacking,
};
pub(crate) use info::Strip;
pub use info::{Argument, Behavior, Family, PassInfo};
pub use table::{FAMILIES, Pass};

impl Pass {
    /// The level, if the pass is `-O` or `-Os`.
    pub fn level(&self) -> Option<Level> {
        if let Pass::Optimize(level) = *self { Some(level) } else { None }
    }

    /// The environment to which the pass moves the module, if it does.
    pub fn new_env(&self) -> Option<TargetEnv> {
        if let Pass::Retarget(env) = *self { Some(env) } else { None }
    }

    /// The file that the pass names as the next stage, if it does.
    pub fn next_stage_file(&self) -> Option<&str> {
        if let Pass::NextStage(file) = self { Some(file) } else { None }
    }

    /// Whether the pass accepts the illegal code of HLSL front ends, so that the input is validated by their rules.
    pub fn accepts_hlsl(&self) -> bool {
        self.info().accepts_hlsl
    }

    /// Whether the pass adds missing capabilities and extensions, so that the input is validated as if it had them.
    pub fn adds_declarations(&self) -> bool {
        self.info().adds_declarations
    }
}

impl From<Level> for Pass {
    fn from(level: Level) -> Pass {
        Pass::Optimize(level)
    }
}
