//! The variables of the whole program, which lie in two buffers that the host fills: one of constants, and one that
//! kernels may change. Their addresses are the same in every kernel, so a pointer among them needs no relocation.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{ClspvReflection, Decoration, LinkageType, Op, StorageClass};
use spirel_core::text::one_line;
use spirel_ir::Id;
use spirel_reflect::contents;

use super::addresses::Chain;
use super::regions::{Kind, fixed_base};
use super::values::parts;
use crate::builder::Builder;
use crate::vulkan::bindings::{ModuleBuffer, Slot};
use crate::vulkan::reflection::{MAX_TEXT, Record};
use crate::vulkan::shader::{Origins, Scope};

/// Each buffer is smaller than this, so that its addresses end before the next one's in 32 bits.
const MAX_BYTES: u64 = 1 << 26;
/// The most bytes that the reflection can spell out, with two digits for each.
const MAX_SPELLED_BYTES: u64 = MAX_TEXT as u64 / 8 * 4;

#[derive(Default)]
pub struct Data {
    pub constants: Vec<u8>,
    pub variables: Vec<u8>,
    /// The buffer and the offset of each variable that a kernel may reach.
    pub places: FxHashMap<Id, (Kind, u32)>,
    /// The buffers whose contents include addresses.
    pub with_addresses: Vec<Kind>,
    /// The text that gives the host the contents of the constants, and of the variables.
    texts: [String; 2],
    /// The variables whose initialisers are yet to be written.
    pending: Vec<Id>,
    /// Whether the initialiser that is being written has an address in it.
    has_taken_address: bool,
}

fn kind_of(b: &Builder, id: Id) -> Option<Kind> {
    match b.storage_class(id).filter(|_| b.op(id) == Op::Variable)? {
        StorageClass::UniformConstant if !b.has_decoration(id, Decoration::Binding) => Some(Kind::Constants),
        StorageClass::CrossWorkgroup => Some(Kind::Variables),
        _ => None,
    }
}

impl Data {
    pub fn collect(b: &mut Builder, origins: &Origins) -> Result<Data> {
        let mut data = Data::default();
        let code = b.module.functions.iter().flat_map(|function| function.insts());
        let uses = code.flat_map(|user| b.args(user).map(move |arg| (user, arg)));
        let mut last_grown = [b.debug_loc; 2];
        for (user, variable) in uses.filter(|&(_, arg)| kind_of(b, arg).is_some()).collect::<Vec<_>>() {
            b.debug_loc = b.debug_loc(user);
            let lengths = [data.constants.len(), data.variables.len()];
            data.add(b, variable).map_err(|what| origins.refuse(b, what))?;
            for (index, bytes) in [&data.constants, &data.variables].into_iter().enumerate() {
                if bytes.len() > lengths[index] {
                    last_grown[index] = b.debug_loc;
                }
            }
        }
        for (index, bytes) in [&data.constants, &data.variables].into_iter().enumerate() {
            b.debug_loc = last_grown[index];
            data.texts[index] = contents::encode(bytes, MAX_TEXT).ok_or_else(|| {
                let what = format!(
                    "more than {MAX_SPELLED_BYTES} bytes of program-scope data, not counting runs of zeros,"
                );
                origins
                    .refuse(b, what)
                    .with_help("the reflection can hold no more, so pass a large table as an argument")
            })?;
        }
        Ok(data)
    }

    fn buffer(&mut self, kind: Kind) -> &mut Vec<u8> {
        if kind == Kind::Constants { &mut self.constants } else { &mut self.variables }
    }

    fn add(&mut self, b: &mut Builder, variable: Id) -> Result<(), String> {
        self.address(b, variable)?;
        while let Some(variable) = self.pending.pop() {
            let (kind, offset) = self.places[&variable];
            let bytes = self.bytes(b, variable)?;
            self.buffer(kind)[offset as usize..][..bytes.len()].copy_from_slice(&bytes);
            if std::mem::take(&mut self.has_taken_address) && !self.with_addresses.contains(&kind) {
                self.with_addresses.push(kind);
            }
        }
        Ok(())
    }

    fn address(&mut self, b: &mut Builder, variable: Id) -> Result<u64, String> {
        if !self.places.contains_key(&variable) {
            let name = one_line(&b.name(variable).unwrap_or_default()).to_string();
            let kind = kind_of(b, variable).ok_or("an initialiser that points into local memory")?;
            if b.linkage(variable) == Some(LinkageType::Import) {
                return Err(format!("the variable `{name}`, which has no definition,"));
            }
            let (size, align) = size_and_alignment(b, variable);
            let start = (self.buffer(kind).len() as u64).next_multiple_of(align);
            if start.saturating_add(size) > MAX_BYTES - 4 {
                return Err(format!("`{name}`, which brings the program's data to {MAX_BYTES} bytes,"));
            }
            self.buffer(kind).resize((start + size).next_multiple_of(4) as usize, 0);
            self.places.insert(variable, (kind, start as u32));
            self.pending.push(variable);
        }
        let (kind, offset) = self.places[&variable];
        Ok(fixed_base(b, kind) + u64::from(offset))
    }

    /// What a variable holds at first.
    pub fn bytes(&mut self, b: &mut Builder, variable: Id) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; size_and_alignment(b, variable).0 as usize];
        let mut pending = vec![(b.arg(variable, 1), 0)];
        while let Some((constant, start)) = pending.pop() {
            let ty = b.ty(constant);
            match b.op(constant) {
                Op::Nop | Op::ConstantNull | Op::Undef => {}
                Op::ConstantComposite | Op::SpecConstantComposite => {
                    let offsets = parts(b, ty).into_iter().map(|(_, offset)| start + offset as usize);
                    pending.extend(b.args(constant).zip(offsets));
                }
                _ => {
                    let (bits, size) = (self.evaluate(b, constant)?, b.layout(ty).size.min(8) as usize);
                    bytes[start..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                }
            }
        }
        Ok(bytes)
    }

    /// The bits of a number or a pointer. The importer bounds how deep constants nest.
    fn evaluate(&mut self, b: &mut Builder, constant: Id) -> Result<u64, String> {
        let op = match b.op(constant) {
            Op::Variable => {
                self.has_taken_address = true;
                return self.address(b, constant);
            }
            Op::ConstantNull | Op::Undef => return Ok(0),
            Op::Constant => return Ok(b.constant_bits(constant).unwrap_or(0)),
            Op::SpecConstantOp => Op(b.literal(constant, 0).unwrap_or(0) as u16),
            op => op,
        };
        let args = b.arg_list(constant);
        let values = args.iter().map(|&arg| self.evaluate(b, arg)).collect::<Result<Vec<u64>, String>>()?;
        let bits = match (op, &values[..]) {
            (Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr, &[value]) => value,
            (Op::ConvertPtrToU | Op::ConvertUToPtr | Op::UConvert, &[value]) => value,
            (Op::IAdd, &[x, y]) => x.wrapping_add(y),
            (Op::ISub, &[x, y]) => x.wrapping_sub(y),
            _ => match Chain::of(b, op, &args).filter(|chain| chain.terms.is_empty()) {
                Some(chain) => values[0].wrapping_add_signed(chain.constant),
                None => return Err(format!("an initialiser that computes {op}")),
            },
        };
        let ty = b.ty(constant);
        Ok(bits & u64::MAX >> (64 - 8 * b.layout(ty).size.min(8)))
    }

    /// Has the host provide the buffer of `kind`, and gives its place.
    pub fn describe(&mut self, scope: &mut Scope<'_>, kind: Kind) -> Slot {
        let (buffer, inst) = match kind {
            Kind::Constants => (ModuleBuffer::Constants, ClspvReflection::ConstantDataStorageBuffer),
            _ => (ModuleBuffer::Variables, ClspvReflection::ProgramScopeVariablesStorageBuffer),
        };
        let slot = scope.module.slot(buffer);
        if scope.module.records.iter().all(|record| record.inst != inst) {
            let text = std::mem::take(&mut self.texts[usize::from(kind != Kind::Constants)]);
            scope.module.records.push(Record::new(inst, &slot).with_text(text));
        }
        slot
    }
}

/// Every variable starts a word, so that narrow stores to two of them never meet.
pub fn size_and_alignment(b: &mut Builder, variable: Id) -> (u64, u64) {
    let ty = b.pointee(variable);
    let (layout, stated) = (b.layout(ty), b.decoration_value(variable, Decoration::Alignment));
    (layout.size, stated.map_or(layout.align, u64::from).max(4))
}

/// The variable or selection that `pointer` is derived from, and how many bytes past it, if that is constant.
pub fn constant_offset(b: &mut Builder, pointer: Id) -> Option<(Id, i64)> {
    let Chain { base, terms, constant } = Chain::to_root(b, pointer);
    (terms.is_empty() && matches!(b.op(base), Op::Variable | Op::Select)).then_some((base, constant))
}

/// The text that `pointer` leads to, if it is a constant offset into a constant.
pub fn string_at(b: &mut Builder, pointer: Id) -> Option<String> {
    let (pointer, offset) = constant_offset(b, pointer).filter(|found| b.op(found.0) == Op::Variable)?;
    let is_constant =
        kind_of(b, pointer) == Some(Kind::Constants) || b.has_decoration(pointer, Decoration::Constant);
    (is_constant && b.arg(pointer, 1).is_some() && size_and_alignment(b, pointer).0 <= MAX_SPELLED_BYTES)
        .then_some(())?;
    let bytes = Data::default().bytes(b, pointer).ok()?;
    let text = bytes.get(usize::try_from(offset).ok()?..)?.split(|&byte| byte == 0).next()?;
    Some(String::from_utf8_lossy(text).into_owned())
}
