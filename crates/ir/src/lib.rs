//! The mutable intermediate representation (IR) of a module, on which passes work. It is in SSA form, as SPIR-V is.
//!
//! Every instruction is a node in one [`Arena`], named by an [`Id`]. A [`Module`] and its [`Function`]s are lists of
//! ids that give the nodes an order; a node that no list holds is dead.
//!
//! Three things that SPIR-V writes as instructions are attributes here, so that a pass can neither be affected by them
//! nor forget them: names and decorations are annotations of their target, source positions are a [`DebugLoc`] on each
//! node, and a block's phis, merge instruction and terminator have fields of their own.
//!
//! There are two hazards. The IR has no use lists, so after [`Arena::replace_all_uses`] the raw [`Arena::operands`] may
//! hold stale ids. And [`Cfg`] needs blocks in structured order, so a pass that changes an edge must call
//! [`Cfg::normalize`].
//!
//! The queries that transformations share are here too: `types`, `constants` and `declare` find or create declarations,
//! [`Sites`] tells which values are available where, `uses` which operands may be replaced, and `regions` where code
//! may be split.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod annotations;
mod arena;
mod cfg;
mod changes;
mod constants;
mod debug_info;
mod debug_loc;
mod declare;
mod emit;
mod function;
mod id;
mod id_map;
mod insts;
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
pub use changes::Revisit;
pub use debug_loc::{DebugLoc, DebugLocData, DebugLocKind};
pub use function::{BlockData, Function};
pub use id::{Id, Operand, Operands};
pub use id_map::{IdMap, IdSet};
pub use map_pool::{MapPool, Packed, PooledMap};
pub use module::Module;
pub use regions::Region;
pub use sites::{Point, Sites, Slot};
pub use spirel_core::graph::Block;
pub use verify::Verifier;
