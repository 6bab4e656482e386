//! Simplifies the extracts, inserts and constructs of structs, arrays and matrices.

use smallvec::SmallVec;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id, Operand, Operands};

use super::lanes::{Lane, is_transparent, trace};
use super::simpler::Simpler;
use crate::info::{ModuleInfo, TypeFlags};

/// How many instructions are looked through in search of an element.
const MAX_STEPS: usize = 64;

type Path = SmallVec<[u32; 6]>;

fn extraction(composite: Id, path: &[u32]) -> Simpler {
    match path {
        [] => Simpler::Value(composite),
        _ => Simpler::Inst(
            Op::CompositeExtract,
            [composite.into()].into_iter().chain(path.iter().map(|&index| Operand::Literal(index))).collect(),
        ),
    }
}

/// Forwards an extract to the value that was inserted or constructed there.
pub(super) fn extract(arena: &mut Arena, info: &ModuleInfo, id: Id) -> Option<Simpler> {
    let (ty, mut composite) = (arena.ty(id), arena.arg(id, 0));
    let mut path: Path = arena.literals(id).collect();
    let is_plain = info.is_plain(arena, ty);
    for _ in 0..MAX_STEPS {
        let Some(&index) = path.first().filter(|_| is_transparent(arena, composite)) else { break };
        let kind = arena.op(arena.ty(composite));
        match arena.op(composite) {
            Op::Undef if is_plain => return Some(Simpler::Value(arena.undef(ty))),
            Op::ConstantNull if is_plain => return Some(Simpler::Value(arena.zero(ty))),
            _ if kind == Op::TypeVector => match trace(arena, Lane::Of(composite, index)) {
                Lane::Scalar(scalar) => return Some(Simpler::Value(scalar)),
                Lane::Undefined if is_plain => return Some(Simpler::Value(arena.undef(ty))),
                Lane::Of(vector, lane) if vector != composite => (composite, path[0]) = (vector, lane),
                _ => break,
            },
            _ if !matches!(kind, Op::TypeStruct | Op::TypeArray | Op::TypeMatrix) => break,
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite
                if arena.arg(composite, index as usize).is_some() =>
            {
                composite = arena.arg(composite, path.remove(0) as usize);
            }
            Op::CompositeInsert => {
                let written: Path = arena.literals(composite).collect();
                if path.starts_with(&written) {
                    path.drain(..written.len());
                    composite = arena.arg(composite, 0);
                } else if written.starts_with(&path) {
                    break;
                } else {
                    composite = arena.arg(composite, 1);
                }
            }
            Op::CompositeExtract => {
                path.insert_many(0, arena.literals(composite));
                composite = arena.arg(composite, 0);
            }
            // Only structs and arrays differ between the two sides of a logical copy.
            Op::CopyLogical if !matches!(arena.op(ty), Op::TypeStruct | Op::TypeArray) => {
                composite = arena.arg(composite, 0)
            }
            _ => break,
        }
    }
    Some(extraction(composite, &path))
}

/// The constant made of `elements`, if each is constant or undefined.
pub(super) fn constant_of(arena: &mut Arena, info: &ModuleInfo, ty: Id, elements: &[Id]) -> Option<Id> {
    let is_known = |&element: &Id| arena.is_constant(element) || arena.is_undef(element);
    let is_complete = || arena.element_count(ty) == Some(elements.len() as u32);
    let can_declare = || {
        !info
            .type_flags(arena, ty)
            .intersects(TypeFlags::HANDLE | TypeFlags::STORAGE_ONLY | TypeFlags::COOPERATIVE)
    };
    if !(elements.iter().all(is_known) && is_complete() && can_declare()) {
        return None;
    } else if elements.iter().all(|&element| arena.is_undef(element)) {
        return Some(arena.undef(ty));
    }
    let mut operands = Operands::new();
    for &element in elements {
        // Not every type has a null: a physical pointer has none.
        let has_zero = arena.shape(arena.ty(element)).is_some();
        operands.push(
            if arena.is_undef(element) { has_zero.then(|| arena.zero(arena.ty(element)))? } else { element }
                .into(),
        );
    }
    Some(arena.intern(Op::ConstantComposite, ty, &operands))
}

/// A construct of constants is a constant, and one of all the elements of a composite is that composite.
pub(super) fn construct(arena: &mut Arena, info: &ModuleInfo, id: Id) -> Option<Simpler> {
    let (ty, elements) = (arena.ty(id), arena.args(id).collect::<SmallVec<[Id; 8]>>());
    if let Some(constant) = constant_of(arena, info, ty, &elements) {
        return Some(Simpler::Value(constant));
    }
    // Extraction looks through a logical copy for some members, and not for others.
    let copy = elements
        .iter()
        .map(|&element| arena.arg(element, 0))
        .find(|&whole| arena.op(whole) == Op::CopyLogical && arena.ty(whole) == ty);
    if let Some(copy) = copy {
        let is_copied = |(&element, index): (&Id, u32)| {
            [copy, arena.arg(copy, 0)]
                .iter()
                .any(|&whole| is_extracted(arena, element, &[whole.into()], index))
        };
        return elements.iter().zip(0..).all(is_copied).then_some(Simpler::Value(copy));
    }
    let first = *elements.first()?;
    let (_, shared) = arena.operands(first).split_last()?;
    if !elements.iter().zip(0..).all(|(&element, index)| is_extracted(arena, element, shared, index)) {
        return None;
    }
    let (source, path) =
        (arena.arg(first, 0), shared.iter().filter_map(|index| index.literal()).collect::<Path>());
    let source_type = path.iter().fold(arena.ty(source), |ty, &index| arena.element_type(ty, index));
    (source_type == ty && arena.element_count(ty).is_some()).then(|| extraction(source, &path))
}

/// Whether `element` is taken from `index` of what `whole`, a composite and a path, leads to.
fn is_extracted(arena: &Arena, element: Id, whole: &[Operand], index: u32) -> bool {
    arena.op(element) == Op::CompositeExtract
        && is_transparent(arena, element)
        && arena.operands(element).split_last() == Some((&Operand::Literal(index), whole))
}

/// A logical copy of a logical copy is one, or none.
pub(super) fn copy_logical(arena: &Arena, id: Id) -> Option<Simpler> {
    let inner = Some(arena.arg(id, 0))
        .filter(|&inner| arena.op(inner) == Op::CopyLogical && is_transparent(arena, inner))?;
    let source = arena.arg(inner, 0);
    Some(match arena.ty(source) == arena.ty(id) {
        true => Simpler::Value(source),
        false => Simpler::Inst(Op::CopyLogical, Operands::from_slice(&[source.into()])),
    })
}

/// Inserts that between them set every element are a construct. One that changes nothing is its base.
pub(super) fn insert(arena: &mut Arena, id: Id) -> Option<Simpler> {
    let (object, base) = (arena.arg(id, 0), arena.arg(id, 1));
    let is_put_back = arena.op(object) == Op::CompositeExtract
        && arena.arg(object, 0) == base
        && arena.literals(object).eq(arena.literals(id));
    if is_put_back || arena.is_undef(object) {
        return Some(Simpler::Value(base));
    }
    let count = arena.element_count(arena.ty(id)).filter(|&count| count as usize <= MAX_STEPS)?;
    let mut elements: SmallVec<[Id; 8]> = smallvec::smallvec![Id::NONE; count as usize];
    let mut composite = id;
    for _ in 0..MAX_STEPS {
        let (Op::CompositeInsert, &[_, _, Operand::Literal(index)]) =
            (arena.op(composite), arena.operands(composite))
        else {
            break;
        };
        let element = elements
            .get_mut(index as usize)
            .filter(|_| composite == id || is_transparent(arena, composite))?;
        if !element.is_some() {
            *element = arena.arg(composite, 0);
        }
        composite = arena.arg(composite, 1);
    }
    // Taking elements from a long list would make each of a run of inserts as long as the list.
    let is_listed = matches!(arena.op(composite), Op::CompositeConstruct | Op::ConstantComposite)
        && count <= 4
        && composite != id;
    let element = |(position, &element): (usize, &Id)| match element {
        Id::NONE if is_listed && is_transparent(arena, composite) => {
            Some(arena.arg(composite, position).into())
        }
        Id::NONE => None,
        _ => Some(element.into()),
    };
    Some(Simpler::Inst(
        Op::CompositeConstruct,
        elements.iter().enumerate().map(element).collect::<Option<_>>()?,
    ))
}
