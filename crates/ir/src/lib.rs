//! The mutable form of a module, on which passes work.
//!
//! Every instruction is a node in one [`Arena`], named by an [`Id`]. A [`Module`] and its [`Function`]s
//! are lists of ids that give the nodes an order; a node that no list holds is dead.
//!
//! Three things that SPIR-V writes as instructions are attributes here, so that a pass cannot be
//! swayed by them or forget them: names and decorations hang off their target, source positions are
//! a [`DebugLoc`] on each node, and a block's phis, merge instruction and terminator have slots of their own.
//!
//! What a transformation needs to ask or declare is shared: `types`, `constants` and `declare` find or create
//! declarations, [`Sites`] says what is available where and which edges keep that so, `uses` which operands may be
//! replaced, and `regions` where code may be cut.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod annotations;
mod arena;
mod cfg;
mod constants;
mod debug_info;
mod debug_loc;
mod declare;
mod emit;
mod function;
mod id;
mod id_map;
mod load;
mod map_pool;
mod module;
mod regions;
mod sites;
mod types;
mod uses;
mod verify;

pub use arena::Arena;
pub use cfg::{Cfg, Construct};
pub use debug_loc::{DebugLoc, DebugLocData, DebugLocKind};
pub use function::{BlockData, Function};
pub use id::{Id, Operand, Operands};
pub use id_map::IdMap;
pub use map_pool::{MapPool, Packed, PooledMap};
pub use module::Module;
pub use regions::Region;
pub use sites::{Point, Sites, Slot};
pub use spirel_core::graph::Block;
pub use verify::Verifier;
