//! Validation.

use std::num::NonZeroUsize;
use std::str::FromStr;

use crate::diagnostic::{Error, Result};
use crate::source::Source;
use crate::target::TargetEnv;

/// The name of a method of [`Validator`], and the method.
type Setting<T> = (&'static str, fn(Validator, T) -> Validator);

/// Declares a method for each limit, and a field of [`Limits`].
macro_rules! limits {
    ($($method:ident = $field:ident: $what:literal,)*) => {
        /// The limits of the specification, which are the defaults of a [`Validator`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits {
            $(#[doc = concat!("The limit on ", $what, ".")] pub $method: u32,)*
        }

        impl Default for Limits {
            fn default() -> Limits {
                let limits = spirel_val::Limits::default();
                Limits { $($method: limits.$field,)* }
            }
        }

        impl Validator {$(
            #[doc = concat!("Limits ", $what, ". The default is the specification's.")]
            #[must_use]
            pub fn $method(mut self, limit: u32) -> Self {
                self.options.limits.$field = limit;
                self
            }
        )*}

        const LIMITS: &[Setting<u32>] = &[$((stringify!($method), Validator::$method),)*];
    };
}

/// Declares a method for each switch, and the table by which flags find them.
macro_rules! relaxations {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        impl Validator {
            switches! { $($(#[$doc])* $field,)* }

            pub(crate) const RELAXATIONS: &[Setting<bool>] = &[$((stringify!($field), Self::$field),)*];
        }
    };
}

macro_rules! descriptor_layouts {
    ($($field:ident: $what:literal,)*) => {
        impl Validator {$(
            #[doc = concat!("Says how many bytes ", $what, " take in a descriptor heap.")]
            #[must_use]
            pub fn $field(mut self, layout: DescriptorLayout) -> Self {
                self.options.$field = Some(layout.0);
                self
            }
        )*}

        const DESCRIPTOR_LAYOUTS: &[Setting<DescriptorLayout>] = &[$((stringify!($field), Validator::$field),)*];
    };
}

/// Checks modules, as `spirel val` does.
///
/// ```
/// let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
/// spirel::Validator::new().target_env("vulkan1.2".parse()?).validate(&words)?;
/// assert!(spirel::Validator::new().target_env("opencl2.2".parse()?).validate(&words).is_err());
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Validator {
    pub(crate) options: spirel_val::Options,
}

impl Validator {
    /// The rules of SPIR-V itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the rules of an environment.
    #[must_use]
    pub fn target_env(mut self, env: TargetEnv) -> Self {
        self.options.target_env = env.0;
        self
    }

    /// Stops after this many errors in a module.
    #[must_use]
    pub fn max_errors(mut self, limit: NonZeroUsize) -> Self {
        self.options.max_errors = Some(limit);
        self
    }

    switches! {
        /// Also refuses what breaks the specifications although spirv-val accepts it.
        strict,
    }

    /// The names that [`option`](Self::option) takes.
    pub fn option_names() -> impl Iterator<Item = &'static str> {
        let (switches, limits) = (Self::RELAXATIONS.iter().map(|row| row.0), LIMITS.iter().map(|row| row.0));
        switches.chain(limits).chain(DESCRIPTOR_LAYOUTS.iter().map(|row| row.0))
    }

    /// Sets a relaxation, a limit or a descriptor layout by the name of its method, with its value as on a command line.
    ///
    /// ```
    /// let validator = spirel::Validator::new().option("scalar_block_layout", "true")?.option("max_id_bound", "9")?;
    /// let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
    /// assert!(validator.validate(&words).is_err());
    /// # Ok::<(), spirel::Error>(())
    /// ```
    pub fn option(self, name: &str, value: &str) -> Result<Self> {
        fn find<T>(table: &[Setting<T>], name: &str) -> Option<fn(Validator, T) -> Validator> {
            table.iter().find(|row| row.0 == name).map(|row| row.1)
        }
        let refuse =
            |wanted: &str| Error::new("bad-argument", format!("{name} takes {wanted}, and not `{value}`"));
        if let Some(set) = find(Self::RELAXATIONS, name) {
            Ok(set(self, value.parse().map_err(|_| refuse("true or false"))?))
        } else if let Some(set) = find(LIMITS, name) {
            Ok(set(self, value.parse().map_err(|_| refuse("a number of 32 bits"))?))
        } else if let Some(set) = find(DESCRIPTOR_LAYOUTS, name) {
            Ok(set(self, value.parse().map_err(|error: Error| error.in_file(name))?))
        } else {
            Err(Error::new("bad-argument", format!("the validator has no option `{name}`")))
        }
    }

    /// The limit on ids, for a [`Reader`](crate::Reader) that is to keep it too.
    pub fn id_bound(&self) -> u32 {
        self.options.limits.id_bound
    }

    /// The error holds every independent problem, in the order of the module.
    pub fn validate(&self, words: &[u32]) -> Result<()> {
        spirel_val::validate(words, &self.options).map_err(Error::invalid)
    }

    /// The same for a file, into which the problems then point. A file that cannot be read as a module is invalid too.
    pub fn validate_source(&self, source: &Source) -> Result<()> {
        let verdict = source.unchecked_words().and_then(|words| self.validate(&words));
        verdict
            .map_err(|error| source.locate(Error::invalid(error.0.into_iter().map(|it| it.inner).collect())))
    }
}

relaxations! {
    /// Accepts what HLSL front ends write before legalisation.
    before_hlsl_legalization,
    /// Accepts pointers in variables and as results of functions.
    relax_logical_pointer,
    /// Accepts a store between structs that differ but are laid out alike.
    relax_struct_store,
    /// Accepts the relaxed block layout.
    relax_block_layout,
    /// Accepts the layout of storage buffers in uniform buffers.
    uniform_buffer_standard_layout,
    /// Accepts the scalar block layout.
    scalar_block_layout,
    /// Accepts the scalar block layout in workgroup memory.
    workgroup_scalar_block_layout,
    /// Accepts any block layout.
    skip_block_layout,
    /// Accepts `LocalSizeId` in every environment.
    allow_localsizeid,
    /// Accepts the `Offset` image operand in every environment.
    allow_offset_texture_operand,
    /// Accepts bit instructions of any width under Vulkan.
    allow_vulkan_32_bit_bitwise,
}

limits! {
    max_id_bound = id_bound: "the id bound",
    max_struct_members = struct_members: "the members of a struct",
    max_struct_depth = struct_depth: "the nesting of structs",
    max_local_variables = local_variables: "the variables of a function",
    max_global_variables = global_variables: "the global variables",
    max_switch_branches = switch_branches: "the cases of a switch",
    max_function_args = function_args: "the parameters of a function",
    max_control_flow_nesting_depth = control_flow_nesting_depth: "the nesting of control flow",
    max_access_chain_indexes = access_chain_indexes: "the indices of an access chain",
}

descriptor_layouts! {
    buffer_descriptor_layout: "buffers and acceleration structures",
    image_descriptor_layout: "images and sampled images",
    sampler_descriptor_layout: "samplers",
    tensor_descriptor_layout: "tensors",
}

/// The size and alignment of a descriptor in a heap. It is parsed from `SIZE:ALIGN`.
#[derive(Clone, Copy, Debug)]
pub struct DescriptorLayout(spirel_val::DescriptorLayout);

impl DescriptorLayout {
    /// The size must be above 0, and the alignment a power of two.
    pub fn new(size: u32, alignment: u32) -> Result<DescriptorLayout> {
        let problem = "expected a size above 0 and an alignment that is a power of two, as in `32:16`";
        match size > 0 && alignment.is_power_of_two() {
            true => Ok(DescriptorLayout(spirel_val::DescriptorLayout { size, alignment })),
            false => Err(Error::new("bad-argument", problem)),
        }
    }
}

impl FromStr for DescriptorLayout {
    type Err = Error;

    fn from_str(text: &str) -> Result<DescriptorLayout> {
        let (size, alignment) = text.split_once(':').unwrap_or_default();
        DescriptorLayout::new(size.parse().unwrap_or(0), alignment.parse().unwrap_or(0))
    }
}
