//! LLVM's types. They are interned by structure, so a named struct equals any other with its members.

use std::ops::Index;

use rustc_hash::FxHashMap;
use spirel_core::Result;

use super::{MAX_DEPTH, invalid, unsupported};

/// Multiplication of wide integers and the splitting of long vectors take time that grows with these.
const MAX_INTEGER_BITS: u32 = 1 << 14;
const MAX_LANES: u32 = 1 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    pub const VOID: Type = Type(0);
    pub const BOOL: Type = Type(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeData {
    Void,
    Int(u32),
    Float(u32),
    /// Holds the address space.
    Pointer(u32),
    Vector(Type, u32),
    Array(Type, u64),
    Struct {
        members: Vec<Type>,
        packed: bool,
    },
    Function {
        result: Type,
        params: Vec<Type>,
        variadic: bool,
    },
    Target {
        name: String,
        types: Vec<Type>,
        numbers: Vec<u32>,
    },
    Metadata,
    /// A type that is refused if a value of it is compiled.
    Other(&'static str),
}

/// Every type of a module, each after its parts.
#[derive(Debug)]
pub struct Types {
    /// Each type, with its nesting depth and whether it is or holds a pointer.
    all: Vec<(TypeData, u32, bool)>,
    known: FxHashMap<TypeData, Type>,
}

impl Default for Types {
    fn default() -> Types {
        let first = [TypeData::Void, TypeData::Int(1)];
        let known = first.iter().cloned().zip([Type::VOID, Type::BOOL]).collect();
        Types { all: first.map(|data| (data, 0, false)).into(), known }
    }
}

impl Index<Type> for Types {
    type Output = TypeData;

    fn index(&self, ty: Type) -> &TypeData {
        &self.all[ty.index()].0
    }
}

impl Types {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn intern(&mut self, data: TypeData) -> Result<Type> {
        if let Some(&ty) = self.known.get(&data) {
            return Ok(ty);
        }
        let parts = match &data {
            TypeData::Int(0) | TypeData::Vector(_, 0) => return Err(invalid("a type has a size of zero")),
            TypeData::Int(width) if *width > MAX_INTEGER_BITS => {
                return Err(unsupported(format!("an integer of more than {MAX_INTEGER_BITS} bits")));
            }
            TypeData::Vector(_, lanes) if *lanes > MAX_LANES => {
                return Err(unsupported(format!("a vector of more than {MAX_LANES} elements")));
            }
            TypeData::Vector(element, _) => match self[*element] {
                TypeData::Int(_) | TypeData::Float(_) | TypeData::Pointer(_) | TypeData::Other(_) => &[][..],
                _ => return Err(invalid("a vector's elements must be numbers or pointers")),
            },
            TypeData::Array(element, _) => std::slice::from_ref(element),
            TypeData::Struct { members: parts, .. } | TypeData::Target { types: parts, .. } => parts,
            _ => &[],
        };
        let depth = parts.iter().map(|part| self.all[part.index()].1 + 1).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(unsupported(format!("a type that nests more than {MAX_DEPTH} deep")));
        }
        let ty = Type(self.all.len() as u32);
        let has_pointer = match data {
            TypeData::Pointer(_) => true,
            TypeData::Vector(element, _) => self.has_pointer(element),
            _ => parts.iter().any(|&part| self.has_pointer(part)),
        };
        self.known.insert(data.clone(), ty);
        self.all.push((data, depth, has_pointer));
        Ok(ty)
    }

    pub fn has_pointer(&self, ty: Type) -> bool {
        self.all[ty.index()].2
    }

    /// The element of a vector, and any other type itself.
    pub fn scalar(&self, ty: Type) -> Type {
        if let TypeData::Vector(element, _) = self[ty] { element } else { ty }
    }

    pub fn lanes(&self, ty: Type) -> Option<u32> {
        if let TypeData::Vector(_, lanes) = self[ty] { Some(lanes) } else { None }
    }

    /// `scalar`, or a vector of it if there are `lanes`.
    pub fn with_lanes(&mut self, scalar: Type, lanes: Option<u32>) -> Result<Type> {
        lanes.map_or(Ok(scalar), |lanes| self.intern(TypeData::Vector(scalar, lanes)))
    }

    /// How many elements or members a vector, array or struct has.
    pub fn count(&self, ty: Type) -> Option<u64> {
        match &self[ty] {
            TypeData::Vector(_, lanes) => Some(u64::from(*lanes)),
            TypeData::Array(_, length) => Some(*length),
            TypeData::Struct { members, .. } => Some(members.len() as u64),
            _ => None,
        }
    }

    /// The type of an element or member. Only a struct checks the index.
    pub fn part(&self, ty: Type, index: u64) -> Option<Type> {
        match &self[ty] {
            TypeData::Vector(element, _) | TypeData::Array(element, _) => Some(*element),
            TypeData::Struct { members, .. } => members.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The type that the indices of an `extractvalue` lead to.
    pub fn nested_part(&self, ty: Type, indices: &[u32]) -> Option<Type> {
        indices.iter().try_fold(ty, |ty, &index| {
            let exists = self.lanes(ty).is_none() && u64::from(index) < self.count(ty)?;
            self.part(ty, index.into()).filter(|_| exists)
        })
    }

    /// The result, the parameters, and whether more arguments may follow.
    pub fn signature(&self, ty: Type) -> Result<(Type, &[Type], bool)> {
        match &self[ty] {
            TypeData::Function { result, params, variadic } => Ok((*result, params, *variadic)),
            _ => Err(invalid("a function's type is not a function type")),
        }
    }

    /// The address space of a pointer, or of a vector of them.
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        if let TypeData::Pointer(space) = self[self.scalar(ty)] { Some(space) } else { None }
    }
}
