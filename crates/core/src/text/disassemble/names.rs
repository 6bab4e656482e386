//! Friendly names: `%v4float` and `%main` in place of `%7` and `%4`.
//!
//! The first instruction that suggests a name for an id decides it. A name that is taken gets the lowest
//! free suffix of `_0`, `_1` and so on. Each name remembers where that search stopped, so many equal names
//! cost no more than many different ones.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::binary::{Binary, IdTable, Inst, NumberType, string_bytes};
use crate::grammar::{BuiltIn, Decoration, Kind, Op};
use crate::text::literal::{self, write_decimal};

/// A type's name includes those of its parts, so unchecked it could double with each instruction.
const MAX_DERIVED_LEN: usize = 1 << 14;
/// Once all names together are this long, only a short one is still derived.
const MAX_TOTAL_LEN: usize = 1 << 24;
const SHORT_LEN: usize = 64;

/// In place of a name's index: the id has claimed its own number as its name.
const NUMBER: u32 = u32::MAX - 1;

struct Name {
    text: Range<usize>,
    next_suffix: u32,
}

pub(super) struct Names {
    /// The names, end to end.
    text: Vec<u8>,
    names: Vec<Name>,
    by_id: IdTable,
    by_text: HashTable<u32>,
    /// Whether some name is a number, which the id of that number must then avoid.
    any_numeric: bool,
}

impl Names {
    /// Every id goes by its number.
    pub fn raw() -> Self {
        Self::with_table(IdTable::new(0, 0))
    }

    pub fn friendly(binary: &Binary<'_>) -> Self {
        let mut names = Self::with_table(IdTable::new(binary.header().bound, binary.words().len()));
        let mut name = Vec::new();
        for inst in binary.insts() {
            let target = match (inst.op(), inst.operands()) {
                (Op::Name | Op::Decorate, &[target, ..]) => Some(target),
                _ => inst.result(),
            };
            let Some(id) = target.filter(|&id| names.by_id.get(id).is_none()) else { continue };
            name.clear();
            let suggested = names.suggest(binary, inst, &mut name).is_some();
            let room = if names.text.len() < MAX_TOTAL_LEN { MAX_DERIVED_LEN } else { SHORT_LEN };
            if suggested && (name.len() <= room || inst.op() == Op::Name) {
                names.claim(id, &mut name);
            } else if inst.result().is_some() {
                names.claim_number(id, &mut name);
            }
        }
        names
    }

    fn with_table(by_id: IdTable) -> Self {
        Names { text: Vec::new(), names: Vec::new(), by_id, by_text: HashTable::new(), any_numeric: false }
    }

    /// The name of `id`, without the `%`. A number is written to `buffer`.
    #[inline]
    pub fn get<'a>(&'a self, id: u32, buffer: &'a mut itoa::Buffer) -> &'a [u8] {
        match self.by_id.get(id).and_then(|index| self.names.get(index as usize)) {
            Some(name) => &self.text[name.text.clone()],
            None => buffer.format(id).as_bytes(),
        }
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, id: u32) {
        out.extend_from_slice(self.get(id, &mut itoa::Buffer::new()));
    }

    /// Writes the name that `inst` suggests for its target or result, if it suggests one.
    fn suggest(&self, binary: &Binary<'_>, inst: Inst<'_>, out: &mut Vec<u8>) -> Option<()> {
        use Part::{Enumerant, Id, Number, String, Text};
        let parts: &[Part<'_>] = match (inst.op(), inst.operands()) {
            (Op::Name, [_, name @ ..]) => &[String(name)],
            (Op::Decorate, &[_, decoration, value]) if Decoration(decoration) == Decoration::BuiltIn => {
                &built_in_name(BuiltIn(value))?.map(Text)
            }
            (Op::TypeVoid, _) => &[Text("void")],
            (Op::TypeBool, _) => &[Text("bool")],
            (Op::TypeInt, &[width, signed]) => {
                let sign = |prefix| Text(if signed == 0 { "u" } else { prefix });
                &match width {
                    8 => [sign(""), Text("char")],
                    16 => [sign(""), Text("short")],
                    32 => [sign(""), Text("int")],
                    64 => [sign(""), Text("long")],
                    _ => [sign("i"), Number(width)],
                }
            }
            (Op::TypeFloat, operands) => {
                let ty = NumberType::declared_by(Op::TypeFloat, operands)?;
                match literal::float_name(ty) {
                    Some(name) => &[Text(name)],
                    None => &[Text("fp"), Number(ty.width())],
                }
            }
            (Op::TypeVector, &[component, count]) => &[Text("v"), Number(count), Id(component)],
            (Op::TypeMatrix, &[column, count]) => &[Text("mat"), Number(count), Id(column)],
            (Op::TypeArray, &[element, length]) => &[Text("_arr_"), Id(element), Text("_"), Id(length)],
            (Op::TypeRuntimeArray, &[element]) => &[Text("_runtimearr_"), Id(element)],
            (Op::TypeNodePayloadArrayAMDX, &[element]) => &[Text("_payloadarr_"), Id(element)],
            (Op::TypePointer, &[class, pointee]) => {
                &[Text("_ptr_"), Enumerant(Kind::StorageClass, class), Text("_"), Id(pointee)]
            }
            (Op::TypeUntypedPointerKHR, &[class]) => &[Text("_ptr_"), Enumerant(Kind::StorageClass, class)],
            (Op::TypePipe, &[access]) => &[Text("Pipe"), Enumerant(Kind::AccessQualifier, access)],
            (Op::TypeEvent, _) => &[Text("Event")],
            (Op::TypeDeviceEvent, _) => &[Text("DeviceEvent")],
            (Op::TypeReserveId, _) => &[Text("ReserveId")],
            (Op::TypeQueue, _) => &[Text("Queue")],
            (Op::TypePipeStorage, _) => &[Text("PipeStorage")],
            (Op::TypeNamedBarrier, _) => &[Text("NamedBarrier")],
            (Op::TypeOpaque, name) => &[Text("Opaque_"), String(name)],
            (Op::TypeStruct, _) => &[Text("_struct_"), Number(inst.result()?)],
            (Op::ConstantTrue, _) => &[Text("true")],
            (Op::ConstantFalse, _) => &[Text("false")],
            (Op::Constant, value) => {
                &[Id(inst.result_type()?), Text("_"), Part::Literal(value, binary.literal_type(inst).ok()?)]
            }
            _ => return None,
        };
        parts.iter().try_for_each(|part| self.write_part(out, part))
    }

    fn write_part(&self, out: &mut Vec<u8>, part: &Part<'_>) -> Option<()> {
        let identifier = |byte: u8| if byte.is_ascii_alphanumeric() { byte } else { b'_' };
        let start = out.len();
        match *part {
            Part::Text(text) => out.extend_from_slice(text.as_bytes()),
            Part::Number(number) => write_decimal(out, number),
            Part::Id(id) => self.write(out, id),
            Part::Enumerant(kind, value) => {
                out.extend_from_slice(kind.table().by_value(value)?.name().as_bytes())
            }
            Part::String(words) => {
                out.extend(string_bytes(words).map(identifier));
                out.extend((out.len() == start).then_some(b'_'));
            }
            Part::Literal(words, ty) => {
                literal::write(out, words, ty).then_some(())?;
                for byte in &mut out[start..] {
                    *byte = if *byte == b'-' { b'n' } else { identifier(*byte) };
                }
            }
        }
        Some(())
    }

    fn find(&self, name: &[u8]) -> Option<usize> {
        let is_it = |&index: &u32| self.text[self.names[index as usize].text.clone()] == *name;
        self.by_text.find(FxBuildHasher.hash_one(name), is_it).map(|&index| index as usize)
    }

    fn claim_number(&mut self, id: u32, name: &mut Vec<u8>) {
        if self.any_numeric {
            name.clear();
            write_decimal(name, id);
            self.claim(id, name);
        } else {
            self.by_id.insert_new(id, NUMBER);
        }
    }

    fn claim(&mut self, id: u32, name: &mut Vec<u8>) {
        let number = literal::plain_number(name);
        self.any_numeric |= number.is_some();
        let mut rival = self.find(name);
        if rival.is_none() && number.is_some_and(|number| self.by_id.get(number) == Some(NUMBER)) {
            rival = Some(self.add(name) as usize);
        }
        if let Some(rival) = rival {
            name.push(b'_');
            let stem = name.len();
            while name.len() == stem || self.find(name).is_some() {
                name.truncate(stem);
                write_decimal(name, self.names[rival].next_suffix);
                self.names[rival].next_suffix += 1;
            }
        }
        let index = self.add(name);
        self.by_id.insert_new(id, index);
    }

    fn add(&mut self, name: &[u8]) -> u32 {
        let index = self.names.len() as u32;
        self.names.push(Name { text: self.text.len()..self.text.len() + name.len(), next_suffix: 0 });
        self.text.extend_from_slice(name);
        let hash = |&index: &u32| FxBuildHasher.hash_one(&self.text[self.names[index as usize].text.clone()]);
        self.by_text.insert_unique(hash(&index), index, hash);
        index
    }
}

/// A piece of a name.
enum Part<'a> {
    Text(&'static str),
    Number(u32),
    Id(u32),
    Enumerant(Kind, u32),
    String(&'a [u32]),
    Literal(&'a [u32], NumberType),
}

/// The two halves of a built-in's name. Only the oldest built-ins have one: GLSL's, or else OpenCL's.
fn built_in_name(built_in: BuiltIn) -> Option<[&'static str; 2]> {
    let name = built_in.entry()?.name();
    let within = |first: BuiltIn, last: BuiltIn| (first..=last).contains(&built_in);
    Some(match built_in {
        BuiltIn::NumWorkgroups => ["gl_", "NumWorkGroups"],
        BuiltIn::WorkgroupSize => ["gl_", "WorkGroupSize"],
        BuiltIn::WorkgroupId => ["gl_", "WorkGroupID"],
        BuiltIn::VertexId => ["gl_", "VertexID"],
        BuiltIn::InstanceId => ["gl_", "InstanceID"],
        BuiltIn::PrimitiveId => ["gl_", "PrimitiveID"],
        BuiltIn::InvocationId => ["gl_", "InvocationID"],
        BuiltIn::SampleId => ["gl_", "SampleID"],
        BuiltIn::LocalInvocationId => ["gl_", "LocalInvocationID"],
        BuiltIn::GlobalInvocationId => ["gl_", "GlobalInvocationID"],
        BuiltIn::VertexIndex | BuiltIn::InstanceIndex | BuiltIn::BaseInstance => ["gl_", name],
        _ if within(BuiltIn::Position, BuiltIn::LocalInvocationIndex) => ["gl_", name],
        _ if within(BuiltIn::WorkDim, BuiltIn::SubgroupLocalInvocationId) => [name, ""],
        _ if within(BuiltIn::SubgroupEqMask, BuiltIn::SubgroupLtMask) => [name, "KHR"],
        _ => return None,
    })
}
