//! Inlining, bottom-up over the call graph.
//!
//! Structured control flow cannot jump from the middle of a callee to the code after the call. So `returns` first gives
//! the callee a single return, once for all its calls, and `splice` then clones it into the caller.
//!
//! A function with several calls is complete, and can be simplified, before it is cloned. A function with a single call
//! is *deferred* instead: its own calls are inlined only after it has moved into its caller. A chain of such functions
//! is therefore cloned once, and not once for each level.
//!
//! Two limits apply. A call tree can double at each level, so cloning has a budget in proportion to the input. And a
//! call is not inlined where the callee's constructs would nest too deep.

mod cost;
mod inliner;
mod passes;
mod returns;
mod splice;

pub(crate) use inliner::{Inliner, Outcome, Policy};
pub(crate) use passes::{
    inline_all, inline_calls, inline_opaque, merge_returns, remove_dont_inline, wrap_kills,
};
pub(crate) use splice::empty_loop_header;
