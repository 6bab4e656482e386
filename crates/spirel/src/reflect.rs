//! Reflection: the bindings, blocks, interfaces and constants of shaders.
//!
//! A [`Reflector`] gives a [`Reflection`], and all else here is its parts. The members of a block are in its
//! [`types`](Reflection::types):
//!
//! ```
//! let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
//! let reflection = spirel::Reflector::new().reflect(&words)?;
//! for binding in &reflection.bindings {
//!     for member in reflection.types.members(binding.ty) {
//!         assert_eq!((member.offset, &reflection.types.name(member.ty)[..]), (0, "float[]"));
//!     }
//! }
//! assert!(reflection.emit(spirel::Language::C, "scale").contains("_BINDING 0u"));
//! # Ok::<(), spirel::Error>(())
//! ```

use spirel_core::binary::Binary;
pub use spirel_core::grammar::{BuiltIn, Dim, ExecutionModel, FPEncoding, ImageFormat, StorageClass};
use spirel_core::view;
pub use spirel_reflect::{
    Access, Binding, Block, DescriptorType, EntryPoint, Image, InterfaceVariable, Interpolation, KernelInput,
    Language, LayoutBinding, Length, MatrixLayout, Member, Reflection, Sampling, Scalar, SpecConstant, Stage,
    Stages, Struct, TransformFeedback, Type, TypeId, Types, Variable, VertexFormat, WorkgroupSize,
};

use crate::diagnostic::{Error, Result};
use crate::source::Source;
use crate::words::parse;

/// Reflects shaders, as `spirel reflect` does. It does not validate them.
///
/// ```
/// use spirel::reflect::{DescriptorType, Reflector, Stage};
///
/// let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
/// let layout = Reflector::new().entry_point("main").reflect(&words)?.layout();
/// assert_eq!(layout[0].descriptor_type, Some(DescriptorType::StorageBuffer));
/// assert!(layout[0].stages.contains(Stage::Compute));
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reflector {
    entry_points: Vec<String>,
}

impl Reflector {
    /// A reflector of every entry point.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the entry points of this name. Once this is called, no others are taken, and what only they use is unused.
    #[must_use]
    pub fn entry_point(mut self, name: &str) -> Self {
        self.entry_points.push(name.into());
        self
    }

    /// Reflects one module.
    pub fn reflect(&self, words: &[u32]) -> Result<Reflection> {
        self.check_names(self.module(&parse(words)?)?)
    }

    /// Reflects the stages of a pipeline, and merges them. It fails if two of the modules use one binding, or the same
    /// bytes of push constants, for different things.
    pub fn reflect_pipeline(&self, stages: &[Source]) -> Result<Reflection> {
        if let [source] = stages {
            return source.process(|words| self.reflect(words));
        }
        let each = stages
            .iter()
            .map(|source| Ok((source.name(), source.process(|words| self.module(&parse(words)?))?)));
        self.check_names(Reflector::merge(each.collect::<Result<Vec<_>>>()?)?)
    }

    /// Merges reflections that were made before, as [`reflect_pipeline`](Self::reflect_pipeline) does. Each comes with
    /// the name by which errors call it.
    pub fn merge<'a>(stages: impl IntoIterator<Item = (&'a str, Reflection)>) -> Result<Reflection> {
        spirel_reflect::merge(stages.into_iter().collect()).map_err(Error::all)
    }

    fn module(&self, binary: &Binary<'_>) -> Result<Reflection> {
        let is_chosen = |entry: &view::EntryPoint<'_>| {
            self.entry_points.is_empty() || self.entry_points.contains(&entry.name())
        };
        Ok(spirel_reflect::reflect(binary, is_chosen)?)
    }

    fn check_names(&self, reflection: Reflection) -> Result<Reflection> {
        let is_missing = |name: &&String| reflection.entry_points.iter().all(|entry| entry.name != **name);
        match self.entry_points.iter().find(is_missing) {
            Some(name) => Err(Error::new("bad-argument", format!("there is no entry point `{name}`"))
                .with_help("a reflection of all entry points lists their names")),
            None => Ok(reflection),
        }
    }
}
