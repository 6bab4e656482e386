//! Inlining.
//!
//! Structured control flow cannot jump from the middle of a callee to the code after the call. So a body
//! is first given one exit (`returns`), once for all its calls, and is then copied in (`splice`).
//!
//! Functions are taken bottom-up, so one with several calls is complete, and can be simplified, before it is copied.
//! One with a single call is *deferred* instead: its own calls are inlined only where it lands. A chain of such
//! functions is so copied once, and not once for each level.
//!
//! Two limits hold. A call tree can double at each level, so the copies have a budget that follows the size of the
//! input. And a call stays where its callee's constructs would nest too deep.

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
