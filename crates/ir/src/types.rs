//! Queries on types, and the hash-consing (interning) of global declarations.
//!
//! Loading merges nothing, since equal aggregates are distinct types. Only declarations that are interchangeable
//! whenever they are structurally equal are interned.

use hashbrown::HashTable;
use rustc_hash::FxHashSet;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::scalar::{ScalarType, Shape};
use spirel_core::section::type_may_repeat;

use crate::{Arena, Id, Operand};

impl Arena {
    /// Types, constants, global variables and global debug information, in order.
    pub fn globals(&self) -> &[Id] {
        &self.globals
    }

    /// Adds a declaration after all others.
    pub fn push_global(&mut self, id: Id) {
        self.globals.push(id);
    }

    /// Removes or reorders declarations.
    pub fn edit_globals(&mut self, edit: impl FnOnce(&mut Arena, &mut Vec<Id>)) {
        let mut globals = std::mem::take(&mut self.globals);
        edit(self, &mut globals);
        debug_assert!(self.globals.is_empty(), "nothing is declared during an edit");
        self.globals = globals;
        self.interned.clear();
        self.interned_up_to = 0;
    }

    /// Finds or creates a global declaration, which is undecorated unless it is a type that may not repeat.
    /// Its operands must not be stale.
    pub fn intern(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        while let Some(&id) = self.globals.get(self.interned_up_to) {
            self.register(id);
            self.interned_up_to += 1;
        }
        self.find(op, ty, operands).unwrap_or_else(|| {
            let id = self.create(op, ty, operands);
            self.globals.push(id);
            id
        })
    }

    /// Like [`intern`](Self::intern), by a linear search, for a type that the table does not hold, such as an image or
    /// an array.
    pub fn unique_type(&mut self, op: Op, operands: &[Operand]) -> Id {
        let is_same = |&id: &Id| self.op(id) == op && self.operands(id) == operands && !self.stands_apart(id);
        self.globals.iter().copied().find(is_same).unwrap_or_else(|| self.intern(op, Id::NONE, operands))
    }

    /// Replaces each constant by the first that equals it, so that equal values have equal ids.
    pub fn merge_equal_constants(&mut self) {
        self.interned = HashTable::with_capacity(self.globals.len());
        let mut globals = std::mem::take(&mut self.globals);
        // Two types that differ only in such a constant would become duplicates, which only arrays may be.
        let is_unique_type = |&&id: &&Id| !self.ty(id).is_some() && self.op(id) != Op::TypeArray;
        let parameters = globals.iter().filter(is_unique_type).flat_map(|&ty| self.args(ty));
        let parameters: FxHashSet<Id> = parameters.filter(|&arg| self.ty(arg).is_some()).collect();
        globals.retain(|&id| {
            let first = self.register(id);
            let merge = first != id && self.ty(id).is_some() && !parameters.contains(&id);
            if merge {
                self.replace_all_uses(id, first);
            }
            !merge
        });
        self.interned_up_to = globals.len();
        self.globals = globals;
    }

    fn find(&self, op: Op, ty: Id, operands: &[Operand]) -> Option<Id> {
        let same = |&id: &Id| self.op(id) == op && self.ty(id) == ty && self.operands(id) == operands;
        self.interned.find(Arena::hash_of(op, ty, operands), same).copied()
    }

    /// Whether a declaration cannot serve for another that looks alike. A type that may not repeat always has to.
    fn stands_apart(&self, id: Id) -> bool {
        let is_decorated = || self.decorations(id).next().is_some();
        match self.ty(id).is_some() {
            true => is_decorated() || self.is_pinned(id),
            false => type_may_repeat(self.op(id)) && is_decorated(),
        }
    }

    /// Enters a declaration in the table if it can be shared. Returns the table's representative for it.
    fn register(&mut self, id: Id) -> Id {
        let op = self.op(id);
        let shareable = matches!(
            op,
            Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeMatrix
        ) || self.is_constant(id)
            || op == Op::Undef
            || op == Op::TypeFunction
            || op == Op::TypePointer;
        if !shareable || self.stands_apart(id) {
            return id;
        }
        self.refresh(id);
        let (nodes, pool) = (&self.nodes, &self.pool);
        let parts = |id: Id| (nodes[id.index()].op, nodes[id.index()].ty, &pool[nodes[id.index()].range()]);
        let hash = |&id: &Id| {
            let (op, ty, operands) = parts(id);
            Arena::hash_of(op, ty, operands)
        };
        *self.interned.entry(hash(&id), |&other| parts(other) == parts(id), hash).or_insert(id).get()
    }

    /// The boolean type.
    pub fn bool_type(&mut self) -> Id {
        self.intern(Op::TypeBool, Id::NONE, &[])
    }

    /// The type of vectors of `count` components.
    pub fn vector_type(&mut self, component: Id, count: u32) -> Id {
        self.intern(Op::TypeVector, Id::NONE, &[component.into(), count.into()])
    }

    /// The type of one lane, which is unsigned if it is an integer.
    pub fn scalar_type(&mut self, scalar: ScalarType) -> Id {
        match scalar {
            ScalarType::Bool => self.bool_type(),
            ScalarType::Int(width) => {
                self.intern(Op::TypeInt, Id::NONE, &[u32::from(width).into(), 0.into()])
            }
            ScalarType::Float(width) => self.intern(Op::TypeFloat, Id::NONE, &[u32::from(width).into()]),
        }
    }

    /// The scalar or vector type that has lanes of type `lane`, as many as a column of `shape`.
    pub fn shaped_type(&mut self, lane: Id, shape: Shape) -> Id {
        if shape.rows == 1 { lane } else { self.vector_type(lane, shape.rows.into()) }
    }

    /// The type of the lanes of a vector or matrix type. Any other type is its own.
    #[inline]
    pub fn lane_type(&self, mut ty: Id) -> Id {
        while matches!(self.op(ty), Op::TypeVector | Op::TypeMatrix) {
            ty = self.arg(ty, 0);
        }
        ty
    }

    /// The type of pointers to `pointee`.
    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.intern(Op::TypePointer, Id::NONE, &[class.0.into(), pointee.into()])
    }

    /// The storage class of a pointer value.
    #[inline]
    pub fn storage_class(&self, pointer: Id) -> Option<StorageClass> {
        let ty = self.ty(pointer);
        matches!(self.op(ty), Op::TypePointer | Op::TypeUntypedPointerKHR)
            .then(|| self.literal(ty, 0).map(StorageClass))
            .flatten()
    }

    /// The type that a pointer value points to, unless it is untyped.
    #[inline]
    pub fn pointee(&self, pointer: Id) -> Id {
        let ty = self.ty(pointer);
        if self.op(ty) == Op::TypePointer { self.arg(ty, 1) } else { Id::NONE }
    }

    /// How many components, columns, elements or members a type has, if that is fixed.
    #[inline]
    pub fn element_count(&self, ty: Id) -> Option<u32> {
        match self.op(ty) {
            Op::TypeVector | Op::TypeMatrix => self.literal(ty, 1),
            Op::TypeArray => self.constant_index(self.arg(ty, 1)),
            // More members of a pinned struct may follow in an instruction of their own.
            Op::TypeStruct if !self.is_pinned(ty) => Some(self.operands(ty).len() as u32),
            _ => None,
        }
    }

    /// The type of one component, column, element or member.
    #[inline]
    pub fn element_type(&self, ty: Id, index: u32) -> Id {
        match self.op(ty) {
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => self.arg(ty, 0),
            Op::TypeStruct => self.arg(ty, index as usize),
            _ => Id::NONE,
        }
    }

    /// The number of components, if `ty` is a vector.
    #[inline]
    pub fn lane_count(&self, ty: Id) -> Option<u32> {
        if self.op(ty) == Op::TypeVector { self.literal(ty, 1) } else { None }
    }

    /// The type in the terms of the scalar semantics, if it is a scalar, vector or matrix that they model.
    #[inline]
    pub fn shape(&self, ty: Id) -> Option<Shape> {
        match self.as_scalar(ty) {
            Some(scalar) => Some(Shape::vector(scalar, 1)),
            None => self.composite_shape(ty),
        }
    }

    fn composite_shape(&self, ty: Id) -> Option<Shape> {
        let peel = |ty: Id, op: Op| match self.op(ty) == op {
            true => Some((self.arg(ty, 0), self.literal(ty, 1)?)),
            false => Some((ty, 1)),
        };
        let (ty, columns) = peel(ty, Op::TypeMatrix)?;
        let (ty, rows) = peel(ty, Op::TypeVector)?;
        let shape = Shape { scalar: self.as_scalar(ty)?, rows: rows as u8, columns: columns as u8 };
        (1..=16).contains(&rows.checked_mul(columns)?).then_some(shape)
    }

    #[inline(always)]
    fn as_scalar(&self, ty: Id) -> Option<ScalarType> {
        match self.op(ty) {
            Op::TypeBool => Some(ScalarType::Bool),
            Op::TypeInt => match *self.operands(ty) {
                [Operand::Literal(width @ (8 | 16 | 32 | 64)), _] => Some(ScalarType::Int(width as u8)),
                _ => None,
            },
            Op::TypeFloat => match *self.operands(ty) {
                [Operand::Literal(width @ (16 | 32 | 64))] => Some(ScalarType::Float(width as u8)),
                _ => None,
            },
            _ => None,
        }
    }
}
