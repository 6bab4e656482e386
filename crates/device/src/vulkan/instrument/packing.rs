//! Moves the value of an input, an output or a payload to and from the words of the buffer, scalar by scalar.

use spirel_core::grammar::Op;
use spirel_run::types::{Leaf, Scalar, Visit};
use spirel_run::{Interface, Resource, RunError};

use super::editor::Editor;
use super::scalars::word_count;
use crate::unsupported;

/// The scalars of a resource, or of one element if it has one for each vertex.
pub(super) struct Packing<'a> {
    pub resource: &'a Resource,
    /// The size of a value in a job, in bytes.
    pub size: usize,
    /// Each with the indices that lead to it.
    scalars: Vec<(Scalar, Leaf, Vec<u32>)>,
}

impl<'a> Packing<'a> {
    pub fn new(interface: &Interface, resource: &'a Resource) -> Packing<'a> {
        let (types, mut scalars, mut path) = (&interface.types, Vec::new(), Vec::new());
        types.walk(resource.ty, 0, |visit| match visit {
            Visit::Enter(_) => path.push(0),
            Visit::Part(index, _) => path.last_mut().into_iter().for_each(|last| *last = index),
            Visit::Leave(_) => _ = path.pop(),
            Visit::Leaf(leaf) => {
                scalars.push((types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64)), leaf, path.clone()));
            }
        });
        Packing { resource, size: types[resource.ty].size as usize, scalars }
    }

    /// How many elements the resource has.
    pub fn elements(&self) -> u32 {
        self.resource.arrayed.map_or(1, |arrayed| arrayed.count)
    }

    pub fn types(&self) -> impl Iterator<Item = Scalar> {
        self.scalars.iter().map(|&(scalar, ..)| scalar)
    }

    /// How many words a value takes.
    pub fn length(&self) -> u32 {
        self.types().map(word_count).sum()
    }

    /// Appends the words of the value that `bytes` start with.
    pub fn pack(&self, bytes: &[u8], words: &mut Vec<u32>) {
        for &(scalar, leaf, _) in &self.scalars {
            let (mut bits, size) = ([0; 8], leaf.size as usize);
            bits[..size].copy_from_slice(&bytes[leaf.offset as usize..][..size]);
            let bits = match (scalar, u64::from_le_bytes(bits)) {
                (Scalar::Float(16) | Scalar::Minifloat(_), bits) => {
                    Scalar::Float(32).encode(scalar.decode(bits))
                }
                (_, bits) => bits,
            };
            words.extend((0..word_count(scalar)).map(|half| (bits >> (32 * half)) as u32));
        }
    }

    /// Writes the code that sets the variable, or that `element` of it, from the words of `buffer` at `start`.
    pub fn fill(
        &self,
        editor: &mut Editor<'_, '_>,
        element: Option<u32>,
        buffer: u32,
        start: u32,
    ) -> Result<(), RunError> {
        let mut at = 0;
        for (scalar, _, path) in &self.scalars {
            let (pointer, ty) = self.place(editor, element, path)?;
            let offsets = at..at + word_count(*scalar);
            at = offsets.end;
            let words = Vec::from_iter(offsets.map(|offset| editor.load_word(buffer, start, offset)));
            let value = editor.value_of(&words, *scalar, ty);
            editor.perform(Op::Store, &[pointer, value]);
        }
        Ok(())
    }

    /// Writes the code that reads the variable, or that `element` of it, and gives the ids of its words.
    pub fn load(&self, editor: &mut Editor<'_, '_>, element: Option<u32>) -> Result<Vec<u32>, RunError> {
        let mut words = Vec::new();
        for (scalar, _, path) in &self.scalars {
            let (pointer, ty) = self.place(editor, element, path)?;
            let value = editor.compute(Op::Load, ty, &[pointer]);
            words.extend(editor.words_of(value, *scalar));
        }
        Ok(words)
    }

    /// A pointer to the scalar at `path`, and the scalar's type.
    fn place(
        &self,
        editor: &mut Editor<'_, '_>,
        element: Option<u32>,
        path: &[u32],
    ) -> Result<(u32, u32), RunError> {
        let resource = self.resource;
        let path: Vec<u32> = resource.member.into_iter().chain(path.iter().copied()).collect();
        let place = editor.place(resource.id, resource.arrayed.and(element), &path);
        place.ok_or_else(|| unsupported(format!("a device cannot reach the parts of {}", resource.label())))
    }
}
