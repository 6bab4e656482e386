//! Shows the value of a source variable, for a trace.
//!
//! A kernel's debug types say exactly where each member lies, and are all that tells signed from unsigned, so they are
//! followed. A shader's do not give the layout, so its variables are shown by their SPIR-V types.

use spirel_core::binary::{Binary, decode_string};
use spirel_core::grammar::{ExtSet, Op, OpenClDebugInfo as Debug};

use crate::code::Description;
use crate::types::{Kind, Scalar, TypeId, Types, Visit};

/// Each is `None` if it is undefined.
pub(crate) type Bytes = [Option<u8>];

/// The most elements of an array that are shown, the deepest nesting, and the length after which a text is cut short.
const MAX_ELEMENTS: u64 = 16;
const MAX_DEPTH: u32 = 16;
const MAX_TEXT: usize = 400;

const FRAGMENT: u32 = 9;

pub(crate) struct Variables<'a> {
    binary: &'a Binary<'a>,
    types: &'a Types,
    pointer_width: u64,
}

/// A range of bits within a value, and its debug type.
#[derive(Clone, Copy)]
struct Part {
    ty: u32,
    offset: u64,
    size: u64,
}

/// The number in `size` bits at `offset`, if they are all defined.
fn read(bytes: &Bytes, offset: u64, size: u64) -> Option<u128> {
    let bit = |at: u64| Some(u128::from((*bytes.get(usize::try_from(at / 8).ok()?)?)? >> (at % 8) & 1));
    (0..size.min(128)).try_fold(0, |number, at| Some(number | bit(offset.checked_add(at)?)? << at))
}

impl<'a> Variables<'a> {
    pub fn new(binary: &'a Binary<'a>, types: &'a Types, pointer_width: u8) -> Self {
        Variables { binary, types, pointer_width: pointer_width.into() }
    }

    pub fn string(&self, id: u32) -> String {
        self.binary.definition(id).map(|string| decode_string(string.operands())).unwrap_or_default()
    }

    /// Each `DebugGlobalVariable`, with the id of its variable.
    pub fn globals(&self) -> Vec<(u32, u32)> {
        let global = |id: u32| match self.node(id)? {
            (Debug::DebugGlobalVariable, operands) => Some((id, *operands.get(7)?)),
            _ => None,
        };
        self.binary.preamble().filter_map(|inst| global(inst.result()?)).collect()
    }

    /// A debug instruction and its operands. The sets agree on the numbers of those that they share.
    fn node(&self, id: u32) -> Option<(Debug, &'a [u32])> {
        let inst = self.binary.definition(id).filter(|inst| inst.op() == Op::ExtInst)?;
        let &[set, number, ref operands @ ..] = inst.operands() else { return None };
        self.binary.import(set)?.set?.is_debug_info().then_some((Debug(number), operands))
    }

    fn constant(&self, id: u32) -> u64 {
        let constant = self.binary.definition(id).filter(|inst| inst.op() == Op::Constant);
        constant
            .map_or(0, |inst| inst.operands().iter().rev().fold(0, |high, &low| high << 32 | u64::from(low)))
    }

    /// `name = value`, unless nothing of the variable is defined.
    pub fn show(&self, description: &Description, bytes: &Bytes) -> Option<String> {
        if let Some(name) = &description.name {
            return Some(format!("{name} = {}", self.scalars(description.ty, bytes)?));
        }
        let &[name, ty, ..] = self.node(description.variable)?.1 else { return None };
        let mut text = self.string(name);
        text.extend(description.indexes.iter().map(|index| format!("[{index}]")));
        let set = self.binary.import(*self.binary.definition(description.variable)?.operands().first()?)?.set;
        let operations = self.node(description.expression).map_or(&[][..], |expression| expression.1);
        let mut value = String::new();
        if set == Some(ExtSet::OpenClDebugInfo) && description.indexes.is_empty() {
            let whole = Part { ty, offset: 0, size: self.size(ty, 0) };
            let part = match *operations {
                [] => whole,
                [only] => match *self.node(only)?.1 {
                    [FRAGMENT, offset, size] => self.fragment(whole, offset.into(), size.into(), &mut text),
                    _ => return None,
                },
                _ => return None,
            };
            bytes.iter().take(part.size.div_ceil(8) as usize).flatten().next()?;
            self.write(&mut value, part, bytes, 0);
        } else {
            value = self.scalars(description.ty, bytes).filter(|_| operations.is_empty())?;
        }
        Some(format!("{text} = {value}"))
    }

    /// A value, by its SPIR-V type.
    fn scalars(&self, ty: TypeId, bytes: &Bytes) -> Option<String> {
        bytes.iter().take(self.types[ty].size as usize).flatten().next()?;
        // How many composites are open, and the depth of the one whose remaining parts are left out.
        let (mut text, mut depth, mut cut) = (String::new(), 0, None);
        self.types.walk(ty, 0, |visit| {
            match visit {
                Visit::Enter(_) => depth += 1,
                Visit::Leave(_) => (cut, depth) = (cut.filter(|&cut| cut != depth), depth - 1),
                _ => {}
            }
            match visit {
                _ if cut.is_some() => {}
                Visit::Enter(ty) => text.push(if matches!(ty.kind, Kind::Struct(_)) { '{' } else { '[' }),
                Visit::Leave(ty) => text.push(if matches!(ty.kind, Kind::Struct(_)) { '}' } else { ']' }),
                Visit::Part(position, name) => {
                    text += if position > 0 { ", " } else { "" };
                    if text.len() > MAX_TEXT || name.is_none() && u64::from(position) == MAX_ELEMENTS {
                        cut = Some(depth);
                        text += "...";
                    } else {
                        text.extend(name.map(|name| format!("{name}: ")));
                    }
                }
                Visit::Leaf(leaf) => {
                    let bits = read(bytes, 8 * u64::from(leaf.offset), 8 * u64::from(leaf.size));
                    text += &bits
                        .zip(self.types.scalar(leaf.ty))
                        .map_or("?".into(), |(bits, scalar)| scalar.show(bits as u64));
                }
            }
        });
        Some(text)
    }

    /// A type without its qualifiers and names.
    fn plain(&self, mut ty: u32) -> Option<(Debug, &'a [u32])> {
        for _ in 0..MAX_DEPTH {
            match self.node(ty)? {
                (Debug::DebugTypeQualifier, &[base, ..]) | (Debug::DebugTypedef, &[_, base, ..]) => ty = base,
                node => return Some(node),
            }
        }
        None
    }

    /// The type and number of the elements of an array or a vector, in all its dimensions.
    fn elements(&self, ty: u32) -> Option<(u32, u64)> {
        match self.plain(ty)? {
            (Debug::DebugTypeVector, &[element, count]) => Some((element, count.into())),
            (Debug::DebugTypeArray, &[element, ref counts @ ..]) => Some((
                element,
                counts.iter().fold(1, |all: u64, &count| all.saturating_mul(self.constant(count))),
            )),
            _ => None,
        }
    }

    /// In bits.
    fn size(&self, ty: u32, depth: u32) -> u64 {
        match (self.plain(ty), self.elements(ty)) {
            (Some((Debug::DebugTypeVector, _)), Some((element, 3))) if depth < MAX_DEPTH => {
                self.size(element, depth + 1).saturating_mul(4)
            }
            (_, Some((element, count))) if depth < MAX_DEPTH => {
                self.size(element, depth + 1).saturating_mul(count)
            }
            (Some((Debug::DebugTypeBasic, &[_, size, ..])), _)
            | (Some((Debug::DebugTypeEnum, &[_, _, _, _, _, _, size, ..])), _)
            | (Some((Debug::DebugTypeComposite, &[_, _, _, _, _, _, _, size, ..])), _) => self.constant(size),
            (Some((Debug::DebugTypePointer, _)), _) => self.pointer_width,
            _ => 0,
        }
    }

    /// The members or the first elements of `whole`, each with its name or its index.
    fn parts(&self, whole: Part) -> Vec<(String, Part)> {
        if let Some((ty, count)) = self.elements(whole.ty) {
            let size = self.size(ty, 0);
            let offset = |index: u64| whole.offset.saturating_add(index.saturating_mul(size));
            let element = |index| (format!("[{index}]"), Part { ty, offset: offset(index), size });
            return (0..count.min(MAX_ELEMENTS + 1)).map(element).collect();
        }
        let Some((Debug::DebugTypeComposite, operands)) = self.plain(whole.ty) else { return Vec::new() };
        let member = |&member: &u32| match self.node(member)? {
            (Debug::DebugTypeMember, &[name, ty, _, _, _, _, offset, size, ..]) => {
                let offset = whole.offset.saturating_add(self.constant(offset));
                Some((self.string(name), Part { ty, offset, size: self.constant(size) }))
            }
            _ => None,
        };
        operands.iter().skip(9).filter_map(member).collect()
    }

    /// The part of `whole` that is exactly these bits, whose path is added to `name`. Its offset is then 0.
    fn fragment(&self, mut whole: Part, offset: u64, size: u64, name: &mut String) -> Part {
        for _ in 0..MAX_DEPTH {
            if (whole.offset, whole.size) == (offset, size) {
                return Part { offset: 0, ..whole };
            }
            let holds = |(_, part): &(String, Part)| {
                part.offset <= offset && offset + size <= part.offset.saturating_add(part.size)
            };
            let Some((step, part)) = self.parts(whole).into_iter().find(holds) else { break };
            *name += &if step.starts_with('[') || step.is_empty() { step } else { format!(".{step}") };
            whole = part;
        }
        *name += &format!(" (from bit {})", offset - whole.offset);
        Part { ty: 0, offset: 0, size }
    }

    fn write(&self, text: &mut String, part: Part, bytes: &Bytes, depth: u32) {
        let is_array = self.elements(part.ty).is_some();
        if !is_array && !matches!(self.plain(part.ty), Some((Debug::DebugTypeComposite, _))) {
            return *text += &self.number(part, bytes).unwrap_or("?".into());
        }
        text.push(if is_array { '[' } else { '{' });
        for (index, (name, part)) in self.parts(part).into_iter().enumerate() {
            *text += if index > 0 { ", " } else { "" };
            if text.len() > MAX_TEXT || depth == MAX_DEPTH || is_array && index as u64 == MAX_ELEMENTS {
                *text += "...";
                break;
            }
            if !is_array && !name.is_empty() {
                *text += &format!("{name}: ");
            }
            self.write(text, part, bytes, depth + 1);
        }
        text.push(if is_array { ']' } else { '}' });
    }

    fn number(&self, Part { ty, offset, size }: Part, bytes: &Bytes) -> Option<String> {
        const BOOLEAN: u32 = 2;
        const FLOAT: u32 = 3;
        const SIGNED: std::ops::RangeInclusive<u32> = 4..=5;
        // An optimiser may keep a value in fewer bits than its type has.
        let size = size.min((8 * bytes.len() as u64).checked_sub(offset)?).min(128);
        let bits = read(bytes, offset, size).filter(|_| size > 0)?;
        Some(match self.plain(ty) {
            Some((Debug::DebugTypeBasic, &[_, _, BOOLEAN])) => (bits != 0).to_string(),
            Some((Debug::DebugTypeBasic, &[_, _, FLOAT])) if matches!(size, 16 | 32 | 64) => {
                Scalar::Float(size as u8).show(bits as u64)
            }
            Some((Debug::DebugTypeBasic, &[_, _, encoding])) if SIGNED.contains(&encoding) => {
                ((bits << (128 - size)) as i128 >> (128 - size)).to_string()
            }
            Some((Debug::DebugTypeBasic, _)) => bits.to_string(),
            Some((Debug::DebugTypeEnum, operands)) => {
                let mut enumerators = operands.get(8..)?.chunks_exact(2);
                let found = enumerators.find(|pair| u128::from(self.constant(pair[0])) == bits);
                found.map_or(bits.to_string(), |pair| self.string(pair[1]))
            }
            _ => format!("{bits:#x}"),
        })
    }
}
