//! What a host must provide to an OpenCL kernel that was compiled for Vulkan, as `NonSemantic.ClspvReflection` says.

use spirel_core::grammar::ClspvReflection;

/// One instruction of `NonSemantic.ClspvReflection`: a kernel, an argument, or something else that the host provides.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInput {
    /// The instruction, such as `ArgumentStorageBuffer`.
    pub kind: ClspvReflection,
    /// The kernel that it is about. Without one, it holds for all.
    pub kernel: Option<String>,
    /// The position of the argument that it is about.
    pub ordinal: Option<u32>,
    /// The name of that argument.
    pub name: Option<String>,
    /// The name of that argument's type.
    pub type_name: Option<String>,
    /// The descriptor set and the binding. Without these, an offset is among the push constants.
    pub binding: Option<(u32, u32)>,
    /// The offset and the size of its bytes in a block.
    pub range: Option<(u32, u32)>,
    /// Its other numbers, in the order of the specification, such as the ids of specialisation constants.
    pub numbers: Vec<u32>,
    /// A format of `printf`, or the contents of a buffer in hexadecimal. From 128 KiB on, the latter is words with
    /// spaces between them, of which `00*N` stands for N bytes of zero.
    pub text: Option<String>,
}

impl KernelInput {
    /// Whether it says how an argument is passed.
    pub fn is_argument(&self) -> bool {
        self.kind.to_string().starts_with("Argument")
    }
}
