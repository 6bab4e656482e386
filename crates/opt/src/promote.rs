//! Promotion of variables to SSA values, for a compiler that holds its module in the IR.

use spirel_ir::Module;

use crate::options::Options;
use crate::pass_context::PassContext;
use crate::sroa;
use crate::stats::Stats;

/// Runs SROA on each function of a valid module, as `--ssa-rewrite` does.
pub fn promote_variables(module: &mut Module) {
    let (options, mut stats, mut observer) = (Options::default(), Stats::default(), ());
    let mut pcx = PassContext::new(module, &options, &mut stats, &mut observer);
    pcx.prepare();
    pcx.each_function("promote", sroa::run_to_fixed_point);
}
