//! The mutable form of a module, on which passes work.
//!
//! Every instruction is a node in one [`Arena`], named by an [`Id`]. A [`Module`] and its [`Function`]s
//! are lists of ids that give the nodes an order; a node that no list holds is dead.
//!
//! Three things that SPIR-V writes as instructions are attributes here, so that a pass cannot be
//! swayed by them or forget them: names and decorations hang off their target, source positions are
//! a [`Place`] on each node, and a block's phis, merge instruction and terminator have slots of their own.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod arena;
mod cfg;
mod constants;
mod emit;
mod function;
mod id_map;
mod load;
mod module;
mod notes;
mod place;
mod types;
mod verify;

pub use arena::{Arena, Id, Operand, Operands};
pub use cfg::{Cfg, Construct};
pub use function::{BlockData, Function};
pub use id_map::IdMap;
pub use module::Module;
pub use place::{Marker, Place, Position};
pub use spirel_core::graph::Block;
pub use verify::Verifier;
