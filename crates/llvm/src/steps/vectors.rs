//! `vectors`: scalarisation. A vector with a length or an element type that SPIR-V lacks becomes an array, and is
//! computed lane by lane.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::{Id, Operand, Operands};

use super::retype::{Retyping, Site};
use crate::builder::{Builder, Ids};

pub fn run(b: &mut Builder) -> Result<()> {
    Retyping { ty, constant: |_, constant, _| constant, lower, defines_undef: false }.run(b)
}

fn ty(b: &mut Builder, ty: Id) -> Option<Id> {
    let lanes = b.lane_count(ty)?;
    let is_native = b.has_native_length(ty) && (b.has_native_width(ty) || b.is_bool(ty));
    (!is_native).then(|| b.array_type(b.scalar_of(ty), lanes.into()))
}

fn lower(b: &mut Builder, site: &Site) -> Option<Id> {
    let arg = |position: usize| site.args[position].id;
    let index = b.literal(site.id, site.args.len());
    let lanes: Ids = match site.op {
        Op::CompositeExtract if b.operands(site.id).len() > 2 => return None,
        Op::CompositeExtract => return Some(b.extract(arg(0), index?)),
        Op::CompositeInsert if b.lane_count(site.was).is_some() => {
            let mut lanes = b.parts(arg(1));
            lanes[index? as usize] = arg(0);
            lanes
        }
        Op::VectorShuffle => {
            let count = b.lane_count(site.args[0].was)?;
            let mut lanes = Ids::new();
            for pick in b.literals(site.id).collect::<Vec<u32>>() {
                // Any lane will do for one that is left undefined.
                let source = arg((pick / count % 2) as usize);
                lanes.push(b.extract(source, pick % count));
            }
            lanes
        }
        Op::VectorExtractDynamic => return Some(extract_dynamic(b, arg(0), arg(1))),
        Op::VectorInsertDynamic => insert_dynamic(b, arg(0), arg(1), arg(2)),
        _ => (0..b.lane_count(site.was)?).map(|lane| one_lane(b, site, lane)).collect(),
    };
    Some(b.construct(site.ty, &lanes))
}

fn extract_dynamic(b: &mut Builder, vector: Id, index: Id) -> Id {
    let lanes = b.parts(vector);
    let mut picked = lanes[0];
    for (&lane, position) in lanes[1..].iter().zip(1..) {
        let is_here = b.compare(Op::IEqual, index, position);
        picked = b.select(is_here, lane, picked);
    }
    picked
}

fn insert_dynamic(b: &mut Builder, vector: Id, element: Id, index: Id) -> Ids {
    let mut lanes = b.parts(vector);
    for (lane, position) in lanes.iter_mut().zip(0..) {
        let is_here = b.compare(Op::IEqual, index, position);
        *lane = b.select(is_here, element, *lane);
    }
    lanes
}

/// A copy of the instruction that works on one lane of each vector.
fn one_lane(b: &mut Builder, site: &Site, lane: u32) -> Id {
    let mut operands = Operands::from(b.operands(site.id));
    for (operand, arg) in operands.iter_mut().filter(|operand| operand.id().is_some()).zip(&site.args) {
        *operand =
            Operand::Id(if b.lane_count(arg.was).is_some() { b.extract(arg.id, lane) } else { arg.id });
    }
    let copy = b.emit(site.op, b.scalar_of(site.was), &operands);
    b.share_annotations(site.id, copy);
    copy
}
