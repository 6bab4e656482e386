//! Reflection: what a host program must know of a shader to use it.
//!
//! [`reflect`] reads a module through `core::view`, in time linear in its size, and [`merge()`] joins the stages of a
//! pipeline. The result is a [`Reflection`]: plain data, which the crate `spirel` re-exports. Unlike the functions of
//! this crate, those types are therefore public API.
//!
//! The module is not validated, so nothing here may trust it. Types form a graph with sharing and, through pointers,
//! cycles. They are kept in a table and never expanded, as a few lines can describe a tree of any size.
//!
//! | File | Holds |
//! |---|---|
//! | `model`, `interface`, `kernels`, `types`, `vulkan` | The data. |
//! | `read` | Its extraction from a module. |
//! | `contents`, `printf` | The texts in a kernel's reflection: the contents of buffers, and formats. |
//! | `merge` | The merging of stages, and the check that they agree. |
//! | `text`, `json`, `emit` | Tables for people, JSON, and source in C and Rust. |
//!
//! This crate is internal to Spirel: its API may change in any release.

pub mod contents;
mod emit;
mod interface;
#[cfg(feature = "json")]
mod json;
mod kernels;
mod merge;
mod model;
pub mod printf;
mod read;
mod text;
mod types;
mod vulkan;

pub use emit::Language;
pub use interface::{InterfaceVariable, Interpolation, Sampling, TransformFeedback};
pub use kernels::KernelInput;
pub use merge::merge;
pub use model::{
    Access, Binding, Block, EntryPoint, LayoutBinding, Reflection, SpecConstant, Variable, WorkgroupSize,
};
pub use read::{Constants, kernel_inputs, reflect};
pub use types::{Image, Length, MatrixLayout, Member, Scalar, Struct, Type, TypeId, Types};
pub use vulkan::{DescriptorType, Stage, Stages, VertexFormat};
