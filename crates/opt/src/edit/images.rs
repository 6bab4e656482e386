//! The properties of an image type.

use spirel_core::grammar::Dim;
use spirel_ir::{Arena, Id};

pub(crate) struct ImageType {
    pub dim: Dim,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    /// An image may leave it open whether it is sampled or a storage image.
    pub is_sampled: bool,
    pub is_storage: bool,
}

impl ImageType {
    pub fn of(arena: &Arena, ty: Id) -> ImageType {
        let [dim, arrayed, multisampled, sampled] = [1, 3, 4, 5].map(|at| arena.literal(ty, at).unwrap_or(0));
        ImageType {
            dim: Dim(dim),
            is_arrayed: arrayed == 1,
            is_multisampled: multisampled == 1,
            is_sampled: sampled == 1,
            is_storage: sampled == 2,
        }
    }
}
