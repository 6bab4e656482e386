//! Describes the interface in `NonSemantic.ClspvReflection`. The instructions follow the functions, which they name.

use spirel_core::grammar::{
    ClspvReflection, ClspvReflectionKernelPropertyFlags as KernelFlags, Decoration,
    FunctionParameterAttribute as Attribute, Op, StorageClass,
};
use spirel_ir::{Id, Operands};

use super::images;
use super::shader::Shader;
use crate::builder::{Builder, string};

/// The longest text that an `OpString` holds.
pub const MAX_TEXT: usize = 4 * (u16::MAX as usize - 2) - 1;

/// One instruction, without the kernel that it may be about.
pub struct Record {
    pub inst: ClspvReflection,
    pub numbers: Vec<u32>,
    /// A format, or data in hexadecimal.
    pub text: Option<String>,
    pub info: Option<ArgumentInfo>,
}

/// What `clGetKernelArgInfo` says of an argument.
pub struct ArgumentInfo {
    names: [String; 2],
    qualifiers: [u32; 3],
}

impl ArgumentInfo {
    /// `content` is the type of the value that `param` passes, or points to.
    pub fn new(b: &mut Builder, param: Id, content: Id, is_pointer: bool) -> ArgumentInfo {
        let ty = b.ty(param);
        // OpenCL's numbers for global, local, constant and private memory, and for each access and none.
        let space = match b.storage_class(param).filter(|_| is_pointer) {
            Some(StorageClass::Workgroup) => 0x119C,
            Some(StorageClass::UniformConstant) => 0x119D,
            None if b.op(ty) != Op::TypeImage => 0x119E,
            _ => 0x119B,
        };
        let access = 0x11A0 + b.literal(ty, 7).filter(|_| b.op(ty) == Op::TypeImage).unwrap_or(3);
        let has = |attribute| is_pointer && has_attribute(b, param, attribute);
        let flags =
            [has(Attribute::NoWrite), has(Attribute::NoAlias), b.has_decoration(param, Decoration::Volatile)];
        let flags = flags.into_iter().rfold(0, |all, flag| all << 1 | u32::from(flag));
        let mut name = String::new();
        if write_type(b, content, &mut name).is_none() {
            name = format!("uchar[{}]", b.layout(content).size);
        }
        name.extend(is_pointer.then_some('*'));
        ArgumentInfo { names: [b.name(param).unwrap_or_default(), name], qualifiers: [space, access, flags] }
    }
}

pub fn has_attribute(b: &Builder, param: Id, attribute: Attribute) -> bool {
    b.decorations(param)
        .any(|it| it.0 == Decoration::FuncParamAttr && b.literal(it.1, 1) == Some(attribute.0))
}

/// Spells a type by its structure, as the IR has no signs and no names. Fails if that gets too long.
fn write_type(b: &Builder, ty: Id, name: &mut String) -> Option<()> {
    const MAX_LENGTH: usize = 4096;
    match b.op(ty) {
        Op::TypeStruct => {
            *name += if b.is_packed(ty) { "packed struct {" } else { "struct {" };
            for (position, member) in b.args(ty).enumerate() {
                *name += if position > 0 { ", " } else { "" };
                write_type(b, member, name)?;
            }
            name.push('}');
        }
        Op::TypeArray | Op::TypeVector => {
            write_type(b, b.arg(ty, 0), name)?;
            *name += &b
                .lane_count(ty)
                .map_or_else(|| format!("[{}]", b.array_length(ty)), |lanes| lanes.to_string());
        }
        Op::TypeInt => *name += ["uchar", "ushort", "uint", "ulong"][b.width(ty).ilog2() as usize - 3],
        Op::TypeFloat => *name += ["half", "float", "double"][b.width(ty).ilog2() as usize - 4],
        Op::TypeSampler => *name += "sampler_t",
        Op::TypeImage => *name += &images::type_name(b, ty),
        _ => *name += if b.target.pointer_width == 64 { "ulong" } else { "uint" },
    }
    (name.len() <= MAX_LENGTH).then_some(())
}

impl Record {
    pub fn new(inst: ClspvReflection, numbers: &[u32]) -> Record {
        Record { inst, numbers: numbers.to_vec(), text: None, info: None }
    }

    pub fn with_text(self, text: String) -> Record {
        Record { text: Some(text), ..self }
    }
}

pub fn write(b: &mut Builder, shader: &Shader) {
    let all = shader.kernels.iter().flat_map(|kernel| &kernel.bindings.records);
    let has_masks = all.into_iter().any(|it| it.inst == ClspvReflection::NormalizedSamplerMaskPushConstant);
    let name = format!("NonSemantic.ClspvReflection.{}", if has_masks { 6 } else { 5 });
    let (set, void) = (b.module.declare_named(Op::ExtInstImport, &name), b.void());
    let mut written = Vec::new();
    let mut emit = |b: &mut Builder, inst: ClspvReflection, args: &[Id]| {
        let head = [set.into(), inst.0.into()];
        let operands: Operands = head.into_iter().chain(args.iter().map(|&arg| arg.into())).collect();
        written.push(b.create(Op::ExtInst, void, &operands));
        written[written.len() - 1]
    };
    let text = |b: &mut Builder, text: &str| b.push_preamble(Op::String, string(text));
    let numbers =
        |b: &mut Builder, all: &[u32]| all.iter().map(|&it| b.u32_constant(it)).collect::<Vec<Id>>();

    let no_attributes = text(b, "");
    for kernel in &shader.kernels {
        let flags = if kernel.prints { KernelFlags::MayUsePrintf.0 } else { 0 };
        let mut args = vec![kernel.function, text(b, &kernel.name)];
        args.extend(numbers(b, &[kernel.bindings.argument_count, flags]));
        args.push(no_attributes);
        let declaration = emit(b, ClspvReflection::Kernel, &args);
        let size =
            kernel.required_size.map(|it| Record::new(ClspvReflection::PropertyRequiredWorkgroupSize, &it));
        for record in kernel.bindings.records.iter().chain(&size) {
            let mut args = vec![declaration];
            args.extend(numbers(b, &record.numbers));
            if let Some(ArgumentInfo { names, qualifiers }) = &record.info {
                let mut info = names.each_ref().map(|name| text(b, name)).to_vec();
                info.extend(numbers(b, qualifiers));
                args.push(emit(b, ClspvReflection::ArgumentInfo, &info));
            }
            emit(b, record.inst, &args);
        }
    }
    for record in &shader.bindings.records {
        let mut args = numbers(b, &record.numbers);
        if let Some(content) = &record.text {
            let position = if record.inst == ClspvReflection::PrintfInfo { 1 } else { args.len() };
            args.insert(position, text(b, content));
        }
        emit(b, record.inst, &args);
    }
    if let Some(last) = b.module.functions.last_mut() {
        last.trailer = written;
    }
}
