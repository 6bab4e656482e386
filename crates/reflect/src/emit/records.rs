//! Lays out blocks as structs of the host, in terms that C and Rust share.
//!
//! Every gap becomes a field of padding, so that the host's compiler adds none. Three things in SPIR-V's layouts have
//! no direct counterpart:
//!
//! - A stride may exceed its element. A vector is then widened, a struct padded, and anything else wrapped in a struct.
//! - A member may lie in the padding at the end of the one before. The last element of that is then a field of its own.
//! - An unbounded array is no field. It has a type for its element, and constants for its offset and stride.

use rustc_hash::FxHashMap;
use spirel_core::view::layout::align_up;

use super::Language;
use super::names::{Scope, UNNAMED_PUSH_CONSTANTS, Wanted, sanitize, unnamed_resource};
use crate::model::Reflection;
use crate::text::strides;
use crate::types::{Member, Scalar, Struct, Type, TypeId, Types};

/// The largest struct, in bytes. Compilers for 64-bit hosts take far more.
const MAX_SIZE: u64 = 1 << 40;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Base {
    /// An integer of 8 to 64 bits, or a float of 32 or 64.
    Number(Scalar),
    Record(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct HostType {
    pub base: Base,
    /// The lengths of the arrays around the base, outermost first.
    pub lengths: Vec<u64>,
    pub size: u64,
    alignment: u64,
}

impl HostType {
    /// A number that the host lacks, such as a half, is held as its bits.
    fn number(scalar: Scalar) -> Option<HostType> {
        let size = Some(scalar.size()).filter(|size| matches!(size, 1 | 2 | 4 | 8))?;
        let scalar = match scalar {
            Scalar::Float(32 | 64) | Scalar::Signed(8 | 16 | 32 | 64) => scalar,
            _ => Scalar::Unsigned(8 * size as u32),
        };
        Some(HostType { base: Base::Number(scalar), lengths: Vec::new(), size, alignment: size })
    }

    fn bytes(size: u64) -> HostType {
        HostType { base: Base::Number(Scalar::Unsigned(8)), lengths: vec![size], size, alignment: 1 }
    }

    fn array(mut self, length: u64) -> HostType {
        self.lengths.insert(0, length);
        HostType { size: self.size.saturating_mul(length), ..self }
    }
}

pub(super) struct Field {
    pub name: String,
    pub offset: u64,
    pub ty: HostType,
    /// What it is in the shader. Padding has no comment.
    pub comment: Option<String>,
}

/// A field before it has its identifier.
struct Placed {
    name: Wanted,
    offset: u64,
    ty: HostType,
    comment: String,
}

pub(super) struct Record {
    pub name: String,
    pub comment: String,
    pub fields: Vec<Field>,
    pub size: u64,
    /// The alignment to which its fields are held down, if their offsets or its size defy their own.
    pub packing: Option<u64>,
}

/// An unbounded array at the end of a struct.
pub(super) struct Tail {
    /// The names of the struct and the member.
    pub name: String,
    /// The name of the element's type.
    pub alias: String,
    pub element: HostType,
    pub offset: u64,
}

/// A member's type as arrays around a leaf. A matrix is an array of vectors.
struct Nest {
    /// The length and the stride of each array, outermost first. An unbounded one has the length 0.
    levels: Vec<(u64, u64)>,
    leaf: HostType,
    leaf_name: String,
}

/// The structs of a reflection, each after those that it holds.
pub(super) struct Records<'a> {
    types: &'a Types,
    language: Language,
    prefix: &'a str,
    pub scope: Scope,
    pub records: Vec<Record>,
    pub tails: Vec<Tail>,
    /// The name of each struct in memory. A pointer may need it before the struct is laid out.
    names: FxHashMap<TypeId, String>,
    structs: FxHashMap<TypeId, HostType>,
    wrappers: FxHashMap<(HostType, u64), HostType>,
}

/// The sizes that a type's uses allow and favour.
#[derive(Clone, Copy)]
struct Room {
    most: u64,
    /// The least stride of an array of it, or the end of its range of push constants.
    stride: Option<u64>,
}

/// Finds each type's room, from the blocks down.
fn rooms(reflection: &Reflection, is_shared: &[bool]) -> Vec<Room> {
    let types = &reflection.types;
    let mut rooms = vec![Room { most: MAX_SIZE, stride: None }; is_shared.len()];
    let narrow = |room: &mut Room, most: u64, stride: Option<u64>| {
        *room = Room { most: room.most.min(most), stride: room.stride.into_iter().chain(stride).min() }
    };
    // Hosts push either the size of the struct or that of the range, so both must end at the same byte.
    for block in &reflection.push_constants {
        let end = block.offset.saturating_add(block.size);
        narrow(&mut rooms[block.ty.index()], end, Some(end));
    }
    for (_, ty) in types.iter() {
        if let Type::Pointer { pointee: Some(pointee), stride: Some(stride) } = *ty {
            narrow(&mut rooms[pointee.index()], MAX_SIZE, Some(stride));
        }
    }
    for (id, ty) in types.iter().rev().filter(|(id, _)| is_shared[id.index()]) {
        let most = rooms[id.index()].most;
        match ty {
            Type::Array { element, length, stride } => {
                let before_last = stride.saturating_mul(length.get().unwrap_or(0).saturating_sub(1));
                let last = most.checked_sub(before_last).filter(|&last| last > 0 && length.get().is_some());
                narrow(&mut rooms[element.index()], last.unwrap_or(MAX_SIZE).min(*stride), Some(*stride));
            }
            Type::Struct(it) => {
                for (_, member, room) in with_rooms(it, most) {
                    narrow(&mut rooms[member.ty.index()], room.max(member.unpadded_size), None);
                }
            }
            _ => {}
        }
    }
    rooms
}

/// The members by offset, each with its index and the bytes up to the next, or up to `most`.
fn with_rooms(it: &Struct, most: u64) -> Vec<(usize, &Member, u64)> {
    let members = it.by_offset();
    let ends = members.iter().skip(1).map(|(_, next)| next.offset.min(most)).chain([most]);
    members.iter().zip(ends).map(|(&(index, it), end)| (index, it, end.saturating_sub(it.offset))).collect()
}

impl<'a> Records<'a> {
    /// Each name starts with `prefix`, which is sanitised.
    pub fn new(reflection: &'a Reflection, language: Language, prefix: &'a str) -> Records<'a> {
        let (types, is_shared) = (&reflection.types, reflection.host_types());
        let (records, tails, names, structs, wrappers) = Default::default();
        let scope = Scope::new(language);
        let mut all = Records { types, language, prefix, scope, records, tails, names, structs, wrappers };
        let shared = types.iter().filter(|(id, _)| is_shared[id.index()]);
        let shared: Vec<_> = shared.filter_map(|(id, _)| Some((id, types.as_struct(id)?))).collect();
        let bindings = reflection.bindings.iter().map(|it| (it.ty, unnamed_resource(it)));
        let pushed = reflection.push_constants.iter().map(|it| (it.ty, UNNAMED_PUSH_CONSTANTS.into()));
        // Of a block's several uses, the first names it.
        let mut blocks: FxHashMap<TypeId, String> = bindings.chain(pushed).rev().collect();
        let wanted = |&(id, it): &(TypeId, &Struct)| {
            let fallback = || blocks.remove(&id).unwrap_or_else(|| format!("Struct{}", id.index()));
            Wanted::new(it.name.as_deref(), fallback).prefixed(prefix)
        };
        let names = all.scope.claim_all(&shared.iter().map(wanted).collect::<Vec<_>>());
        all.names = shared.iter().map(|&(id, _)| id).zip(names).collect();
        let rooms = rooms(reflection, &is_shared);
        shared.into_iter().for_each(|(id, it)| all.structure(id, it, rooms[id.index()]));
        all
    }

    /// The name of `ty`, with nothing in it that could end a comment.
    pub fn describe(&self, ty: TypeId) -> String {
        self.types.name_with(ty, |id, _| self.names.get(&id).cloned().unwrap_or_default())
    }

    fn structure(&mut self, id: TypeId, it: &Struct, room: Room) {
        let (name, mut fields, mut end) = (self.names[&id].clone(), Vec::new(), None);
        for (index, member, room) in with_rooms(it, room.most) {
            let field_name = Wanted::new(member.name.as_deref(), || format!("member{index}"));
            match self.nest(member) {
                Some(nest) if nest.levels.first().is_some_and(|&(length, _)| length == 0) => {
                    self.tail(format!("{name}_{}", field_name.stem), member.offset, &nest);
                    end = Some(member.offset);
                }
                nest => self.place(&mut fields, field_name, member, nest, room),
            }
        }
        let alignment = fields.iter().map(|field| field.ty.alignment).max().unwrap_or(1);
        let used = fields.last().map_or(0, |last| last.offset + last.ty.size);
        let wanted = end.or(room.stride).unwrap_or(align_up(used, alignment));
        let size = wanted.min(room.most).max(used);
        if size > 0 {
            let host = self.record(name, "A struct of the shader.".into(), fields, size);
            self.structs.insert(id, host);
        }
    }

    /// Adds the fields for `member`, within `room` bytes. What has no exact form there becomes bytes.
    fn place(
        &mut self,
        fields: &mut Vec<Placed>,
        mut name: Wanted,
        member: &Member,
        nest: Option<Nest>,
        room: u64,
    ) {
        let notes = [self.describe(member.ty), strides(self.types, member)];
        let comment = notes.join(", ").trim_end_matches(", ").to_owned();
        let (mut offset, end) = (member.offset, member.offset.saturating_add(room));
        let mut push = |name: Wanted, offset, ty: HostType| {
            if ty.size > 0 {
                fields.push(Placed { name, offset, ty, comment: comment.clone() });
            }
        };
        let depths = nest.iter().flat_map(|nest| (0..=nest.levels.len()).map(move |depth| (nest, depth)));
        for (nest, depth) in depths {
            let Some(host) = self.host_type(nest, depth) else { break };
            if host.size <= end - offset {
                return push(name, offset, host);
            }
            let Some(&(length, stride)) = nest.levels.get(depth) else { break };
            let before_last = stride.saturating_mul(length - 1);
            let Some(element) = self.element(nest, depth).filter(|_| before_last < end - offset) else {
                break;
            };
            let last = Wanted::generated(format!("{}_last", name.stem));
            push(std::mem::replace(&mut name, last), offset, element.array(length - 1));
            offset += before_last;
        }
        let end = end.min(member.offset.saturating_add(member.size));
        push(name, offset, HostType::bytes(end.saturating_sub(offset)));
    }

    fn tail(&mut self, name: String, offset: u64, nest: &Nest) {
        let element = self.element(nest, 0).filter(|element| (1..=MAX_SIZE).contains(&element.size));
        if let Some(element) = element {
            let alias = self.scope.claim(&format!("{}_Element", sanitize(&name)));
            self.tails.push(Tail { name: sanitize(&name), alias, element, offset });
        }
    }

    fn nest(&self, member: &Member) -> Option<Nest> {
        let (mut levels, mut ty) = (Vec::new(), member.ty);
        while let Type::Array { element, length, stride } = self.types[ty] {
            levels.push((length.get().unwrap_or(0), stride));
            ty = element;
        }
        let leaf = match self.types[ty] {
            Type::Scalar(scalar) => HostType::number(scalar)?,
            Type::Vector { scalar, components } => HostType::number(scalar)?.array(components.into()),
            Type::Matrix { scalar, columns, rows } => {
                let (vectors, components) = member.matrix?.vectors(columns, rows);
                levels.push((vectors, member.matrix?.stride));
                HostType::number(scalar)?.array(components)
            }
            Type::Pointer { .. } => HostType::number(Scalar::Unsigned(64))?,
            _ => self.structs.get(&ty)?.clone(),
        };
        let leaf_name = match &leaf.base {
            Base::Record(name) => sanitize(name),
            Base::Number(_) => format!("{}{}", self.prefix, sanitize(&self.describe(ty))),
        };
        Some(Nest { levels, leaf, leaf_name })
    }

    /// The type of the arrays from `depth` inwards.
    fn host_type(&mut self, nest: &Nest, depth: usize) -> Option<HostType> {
        let mut levels = nest.levels[depth..].iter().rev();
        levels.try_fold(nest.leaf.clone(), |inner, &(length, stride)| {
            Some(self.padded(nest, inner, stride)?.array(Some(length).filter(|&length| length > 0)?))
        })
    }

    /// The element of the array at `depth`, whose size is the stride.
    fn element(&mut self, nest: &Nest, depth: usize) -> Option<HostType> {
        let inner = self.host_type(nest, depth + 1)?;
        self.padded(nest, inner, nest.levels[depth].1)
    }

    fn padded(&mut self, nest: &Nest, inner: HostType, stride: u64) -> Option<HostType> {
        if inner.size == 0 || inner.size >= stride || stride > MAX_SIZE {
            return (inner.size == stride && stride > 0).then_some(inner);
        }
        if inner == nest.leaf && inner.lengths.len() == 1 && stride.is_multiple_of(inner.alignment) {
            return Some(HostType { lengths: vec![stride / inner.alignment], size: stride, ..inner });
        }
        let key = (inner, stride);
        if !self.wrappers.contains_key(&key) {
            let name = self.scope.claim(&format!("{}_Stride{stride}", nest.leaf_name));
            let (value, ty) = (Wanted::generated("value".into()), key.0.clone());
            let value = Placed { name: value, offset: 0, ty, comment: "the element".into() };
            let host =
                self.record(name, "An element of an array, with its padding.".into(), vec![value], stride);
            self.wrappers.insert(key.clone(), host);
        }
        self.wrappers.get(&key).cloned()
    }

    /// Adds a record of `size` bytes with these fields, and with padding around them.
    fn record(&mut self, name: String, comment: String, members: Vec<Placed>, size: u64) -> HostType {
        let natural = members.iter().map(|field| field.ty.alignment).max().unwrap_or(1);
        let fits = |&alignment: &u64| {
            size.is_multiple_of(alignment)
                && members.iter().all(|field| field.offset.is_multiple_of(field.ty.alignment.min(alignment)))
        };
        let alignment = [8, 4, 2].into_iter().filter(|&it| it <= natural).find(fits).unwrap_or(1);
        let names = Scope::new(self.language).claim_all(members.iter().map(|field| &field.name));
        let (mut fields, mut end) = (Vec::new(), 0);
        // No sanitised name starts with an underscore.
        let padding = |from: u64, to: u64| {
            (to > from).then(|| Field {
                name: format!("_pad{from}"),
                offset: from,
                ty: HostType::bytes(to - from),
                comment: None,
            })
        };
        for (Placed { offset, ty, comment, .. }, name) in members.into_iter().zip(names) {
            fields.extend(padding(end, offset));
            end = offset + ty.size;
            fields.push(Field { name, offset, ty, comment: Some(comment) });
        }
        fields.extend(padding(end, size));
        let packing = (alignment < natural).then_some(alignment);
        self.records.push(Record { name: name.clone(), comment, fields, size, packing });
        HostType { base: Base::Record(name), lengths: Vec::new(), size, alignment }
    }
}
