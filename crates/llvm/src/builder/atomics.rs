//! Atomic accesses, for LLVM's instructions and OpenCL's functions alike.
//!
//! What OpenCL has no instruction for becomes a loop around a compare-and-swap. Values of 8 and 16 bits
//! are changed through the 32-bit word that holds them.

use spirel_core::grammar::{MemorySemantics, Op, OpenCl, Scope};
use spirel_ir::Id;

use super::Builder;
use crate::model::{Modify, Ordering};

/// An atomic object, and how it is accessed.
#[derive(Clone, Copy)]
pub struct Atomic {
    pub pointer: Id,
    pub scope: Scope,
    pub ordering: Ordering,
}

/// The semantics that order accesses to the `memory` of some storage classes.
pub fn semantics(ordering: Ordering, memory: u32) -> u32 {
    let order = match ordering {
        Ordering::Relaxed => return 0,
        Ordering::Acquire => MemorySemantics::Acquire,
        Ordering::Release => MemorySemantics::Release,
        Ordering::AcquireRelease => MemorySemantics::AcquireRelease,
        Ordering::Sequential => MemorySemantics::SequentiallyConsistent,
    };
    order.0 | memory
}

impl Builder {
    pub const SHARED_MEMORY: u32 =
        MemorySemantics::WorkgroupMemory.0 | MemorySemantics::CrossWorkgroupMemory.0;

    pub fn fence(&mut self, scope: Scope, semantics: u32) -> Id {
        let args = [self.u32_constant(scope.0), self.u32_constant(semantics)];
        self.apply(Op::MemoryBarrier, Id::NONE, &args)
    }

    /// Emits one atomic instruction on an object of type `ty`.
    pub fn atomic_instruction(&mut self, op: Op, atomic: Atomic, ty: Id, rest: &[Id]) -> Id {
        // Intel's runtime has atomics on generic pointers only if the host asks for OpenCL C 2.0.
        let is_cast = self.op(atomic.pointer) == Op::PtrCastToGeneric;
        let pointer = if is_cast { self.arg(atomic.pointer, 0) } else { atomic.pointer };
        let pointer = self.point_to(pointer, ty);
        let scope = self.u32_constant(atomic.scope.0);
        let semantics = self.u32_constant(semantics(atomic.ordering, Self::SHARED_MEMORY));
        let result = match op {
            Op::AtomicStore | Op::AtomicFlagClear => Id::NONE,
            Op::AtomicFlagTestAndSet => self.bool_type(),
            _ => ty,
        };
        self.apply(op, result, &[&[pointer, scope, semantics], rest].concat())
    }

    /// The integer type as which a value of `ty` is accessed.
    fn atomic_type(&mut self, ty: Id) -> Id {
        let bits = 8 * self.layout(ty).size;
        self.int_type(bits as u32)
    }

    fn atomic_bits(&mut self, value: Id) -> Id {
        let ty = self.atomic_type(self.ty(value));
        if self.is_pointer(self.ty(value)) { self.address(value) } else { self.reinterpret(value, ty) }
    }

    fn atomic_value(&mut self, bits: Id, ty: Id) -> Id {
        if self.is_pointer(ty) {
            self.apply(Op::ConvertUToPtr, ty, &[bits])
        } else {
            self.reinterpret(bits, ty)
        }
    }

    fn is_within_word(&mut self, ty: Id) -> bool {
        self.layout(ty).size < 4
    }

    /// The word that holds a smaller object, and how many bits lie below the object.
    fn containing_word(&mut self, atomic: Atomic) -> (Atomic, Id) {
        let address = self.address(atomic.pointer);
        let word = self.int_type(32);
        let offset = self.and(address, 3);
        let back = self.negate(offset);
        let pointer = self.advance(atomic.pointer, back, false);
        let offset = self.resize(offset, word);
        (Atomic { pointer, ..atomic }, self.shl(offset, 3))
    }

    pub fn atomic_load(&mut self, atomic: Atomic, ty: Id) -> Id {
        let bits_type = self.atomic_type(ty);
        let bits = if self.is_within_word(ty) {
            let (atomic, shift) = self.containing_word(atomic);
            let word = self.atomic_instruction(Op::AtomicLoad, atomic, self.ty(shift), &[]);
            let word = self.lshr(word, shift);
            self.resize(word, bits_type)
        } else {
            self.atomic_instruction(Op::AtomicLoad, atomic, bits_type, &[])
        };
        self.atomic_value(bits, ty)
    }

    pub fn atomic_store(&mut self, atomic: Atomic, value: Id) {
        let bits = self.atomic_bits(value);
        if self.is_within_word(self.ty(bits)) {
            self.atomic_update(atomic, self.ty(bits), |_, _| bits);
        } else {
            self.atomic_instruction(Op::AtomicStore, atomic, self.ty(bits), &[bits]);
        }
    }

    /// Emits a compare-and-swap. Returns the old value, and whether it was the expected one.
    pub fn compare_exchange(&mut self, atomic: Atomic, failure: Ordering, expected: Id, new: Id) -> [Id; 2] {
        use Ordering::*;
        // SPIR-V requires a failure ordering that releases nothing and is no stronger than the success ordering.
        let (ordering, failure) = match (atomic.ordering, failure) {
            (_, Sequential) => (Sequential, Sequential),
            (ordering, Relaxed | Release) => (ordering, Relaxed),
            (Relaxed, _) => (Acquire, Acquire),
            (Release, _) => (AcquireRelease, Acquire),
            (ordering, _) => (ordering, Acquire),
        };
        let atomic = Atomic { ordering, ..atomic };
        let ty = self.ty(expected);
        let expected = self.atomic_bits(expected);
        let new = self.atomic_bits(new);
        let old = if self.is_within_word(ty) {
            self.atomic_update(atomic, self.ty(new), |b, old| {
                let matches = b.compare(Op::IEqual, old, expected);
                b.select(matches, new, old)
            })
        } else {
            let failure = self.u32_constant(semantics(failure, Self::SHARED_MEMORY));
            self.atomic_instruction(
                Op::AtomicCompareExchange,
                atomic,
                self.ty(new),
                &[failure, new, expected],
            )
        };
        [self.atomic_value(old, ty), self.compare(Op::IEqual, old, expected)]
    }

    /// Emits an atomic read-modify-write, and returns the old value.
    pub fn atomic_modify(&mut self, atomic: Atomic, modify: Modify, value: Id) -> Id {
        let ty = self.ty(value);
        match modify {
            _ if self.is_within_word(ty) => {}
            Modify::Atomic(op) if op == Op::AtomicExchange || !self.is_float(ty) => {
                let bits = self.atomic_bits(value);
                let old = self.atomic_instruction(op, atomic, self.ty(bits), &[bits]);
                return self.atomic_value(old, ty);
            }
            Modify::Atomic(op)
                if self.target.has_float_atomic(op, self.width(ty)) && self.lane_count(ty).is_none() =>
            {
                return self.atomic_instruction(op, atomic, ty, &[value]);
            }
            _ => {}
        }
        self.atomic_update(atomic, ty, |b, old| b.modified(modify, old, value))
    }

    fn atomic_update(
        &mut self,
        mut atomic: Atomic,
        ty: Id,
        change: impl FnOnce(&mut Builder, Id) -> Id,
    ) -> Id {
        let bits_type = self.atomic_type(ty);
        let mut shift = self.int(bits_type, 0);
        if self.is_within_word(ty) {
            (atomic, shift) = self.containing_word(atomic);
        }
        let word_type = self.ty(shift);
        let first = self.atomic_load(Atomic { ordering: Ordering::Relaxed, ..atomic }, word_type);
        let mut old = Id::NONE;
        self.repeat([first], |b, [word]| {
            let bits = b.lshr(word, shift);
            let bits = b.resize(bits, bits_type);
            old = b.atomic_value(bits, ty);
            let new = change(b, old);
            let mut new = b.atomic_bits(new);
            if word_type != bits_type {
                let flipped = b.xor(new, bits);
                let flipped = b.resize(flipped, word_type);
                let flipped = b.shl(flipped, shift);
                new = b.xor(word, flipped);
            }
            let [seen, succeeded] = b.compare_exchange(atomic, Ordering::Relaxed, word, new);
            (b.not(succeeded), [seen])
        });
        old
    }

    /// What a read-modify-write leaves in place of `old`.
    pub fn modified(&mut self, modify: Modify, old: Id, value: Id) -> Id {
        let mut library = |inst: OpenCl| self.library(inst, self.ty(old), &[old, value]);
        let op = match modify {
            Modify::Atomic(Op::AtomicSMax) => return library(OpenCl::s_max),
            Modify::Atomic(Op::AtomicSMin) => return library(OpenCl::s_min),
            Modify::Atomic(Op::AtomicUMax) => return library(OpenCl::u_max),
            Modify::Atomic(Op::AtomicUMin) => return library(OpenCl::u_min),
            Modify::Atomic(Op::AtomicFMaxEXT) => return library(OpenCl::fmax),
            Modify::Atomic(Op::AtomicFMinEXT) => return library(OpenCl::fmin),
            Modify::SubtractSaturating => return library(OpenCl::u_sub_sat),
            Modify::FloatMaximum => return self.float_extremum(OpenCl::fmax, true, old, value),
            Modify::FloatMinimum => return self.float_extremum(OpenCl::fmin, true, old, value),
            Modify::Atomic(Op::AtomicIAdd) => Op::IAdd,
            Modify::Atomic(Op::AtomicISub) => Op::ISub,
            Modify::Atomic(Op::AtomicAnd) => Op::BitwiseAnd,
            Modify::Atomic(Op::AtomicOr) => Op::BitwiseOr,
            Modify::Atomic(Op::AtomicXor) => Op::BitwiseXor,
            Modify::Atomic(Op::AtomicFAddEXT) => Op::FAdd,
            Modify::FloatSubtract => Op::FSub,
            Modify::Atomic(_) => return value,
            Modify::Nand => {
                let both = self.and(old, value);
                return self.not(both);
            }
            Modify::IncrementWrapping => {
                let fits = self.compare(Op::ULessThan, old, value);
                let next = self.add(old, 1);
                return self.select(fits, next, 0);
            }
            Modify::DecrementWrapping => {
                let next = self.sub(old, 1);
                return self.library(OpenCl::u_min, self.ty(old), &[next, value]);
            }
            Modify::SubtractIfPossible => {
                let fits = self.compare(Op::UGreaterThanEqual, old, value);
                let next = self.sub(old, value);
                return self.select(fits, next, old);
            }
        };
        self.binary(op, old, value)
    }
}
