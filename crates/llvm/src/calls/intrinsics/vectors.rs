//! `llvm.vector.*`: reductions, and moves of lanes.

use spirel_ir::Id;

use super::{floats, integers};
use crate::builder::Builder;
use crate::model::{FLOAT_OPS, INTEGER_OPS, by_keyword};

pub fn expand(b: &mut Builder, name: &str, args: &[Id], result: Id) -> Option<Id> {
    if let Some(operation) = name.strip_prefix("reduce.") {
        return reduce(b, operation, args);
    }
    let count = b.lane_count(result)? as usize;
    let mut lanes = b.lanes(*args.first()?).to_vec();
    match (name, args) {
        ("reverse", [_]) => lanes.reverse(),
        ("extract", &[_, start]) => {
            let start = b.constant_index(start)? as usize;
            lanes = lanes.get(start..start + count)?.to_vec();
        }
        ("insert", &[_, part, start]) => {
            let start = b.constant_index(start)? as usize;
            let part = b.lanes(part);
            lanes.get_mut(start..start + part.len())?.copy_from_slice(&part);
        }
        _ => return None,
    }
    (lanes.len() == count).then(|| b.construct(result, &lanes))
}

/// Combines the lanes in order, after the starting value if there is one.
fn reduce(b: &mut Builder, operation: &str, args: &[Id]) -> Option<Id> {
    let (&vector, start) = args.split_last()?;
    let lanes = [start, &b.lanes(vector)].concat();
    lanes[1..].iter().try_fold(lanes[0], |so_far, &lane| combine(b, operation, so_far, lane))
}

fn combine(b: &mut Builder, operation: &str, x: Id, y: Id) -> Option<Id> {
    if let Some(op) = by_keyword(INTEGER_OPS, operation).or_else(|| by_keyword(FLOAT_OPS, operation)) {
        return Some(b.binary(op, x, y));
    }
    let ty = b.ty(x);
    let float_intrinsic = match operation {
        "fmax" => "maxnum",
        "fmin" => "minnum",
        "fmaximum" => "maximum",
        "fminimum" => "minimum",
        _ => return integers::expand(b, operation, &[x, y], ty),
    };
    floats::expand(b, float_intrinsic, &[x, y], ty)
}
