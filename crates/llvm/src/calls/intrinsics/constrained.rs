//! `llvm.experimental.constrained.*`: floats that respect the rounding mode and exceptions.
//!
//! A kernel can neither see exceptions nor change the rounding mode, which is "to nearest". So most of these are the
//! plain operations with no fast-math flags. Only a conversion can round in another direction.

use spirel_core::Result;
use spirel_core::grammar::{Decoration, FPRoundingMode, Op};
use spirel_core::text::one_line;
use spirel_ir::Id;

use super::floats;
use crate::builder::Builder;
use crate::calls::Call;
use crate::model::{CASTS, FLOAT_OPS, FLOAT_PREDICATES, ValueKind, by_keyword, unsupported};

const ROUNDINGS: [(&str, FPRoundingMode); 3] =
    [("upward", FPRoundingMode::RTP), ("downward", FPRoundingMode::RTN), ("towardzero", FPRoundingMode::RTZ)];

pub fn expand(b: &mut Builder, name: &str, call: &Call<'_>) -> Result<Option<Id>> {
    let source = call.source;
    let mut strings = call.node.operands.iter().filter_map(|&operand| match source[operand].kind {
        ValueKind::Metadata(md) => Some(source.string(md)),
        _ => None,
    });
    let first = strings.next().unwrap_or_default();
    let direction = first.strip_prefix("round.").filter(|&mode| !matches!(mode, "tonearest" | "dynamic"));
    let Some(direction) = direction else { return Ok(plain(b, name, first, call)) };

    // `rint` in a direction is the function that always rounds so.
    let fixed =
        [("upward", "ceil"), ("downward", "floor"), ("towardzero", "trunc"), ("tonearestaway", "round")];
    if matches!(name, "rint" | "nearbyint")
        && let Some((_, name)) = fixed.iter().find(|row| row.0 == direction)
    {
        return Ok(plain(b, name, first, call));
    }
    let is_native = |ty: Id| b.has_native_width(ty) && b.has_native_length(ty);
    let can_round = matches!(name, "fptrunc" | "sitofp" | "uitofp")
        && is_native(call.ty)
        && call.args.iter().all(|&arg| is_native(b.ty(arg)));
    let Some(&(_, mode)) = ROUNDINGS.iter().find(|row| row.0 == direction && can_round) else {
        let error =
            unsupported(format!("`{}` with the rounding mode `{}`", one_line(name), one_line(direction)));
        return Err(error.with_help("OpenCL has other modes than \"to nearest\" only for conversions"));
    };
    let result = plain(b, name, first, call);
    result.into_iter().for_each(|result| b.decorate(result, Decoration::FPRoundingMode, [mode.0.into()]));
    Ok(result)
}

/// `predicate` is the first metadata argument, which for a comparison is its predicate.
fn plain(b: &mut Builder, name: &str, predicate: &str, call: &Call<'_>) -> Option<Id> {
    match (name, &call.args[..]) {
        ("fcmp" | "fcmps", &[x, y]) => {
            let op = by_keyword(FLOAT_PREDICATES, predicate)?;
            (!matches!(op, Op::ConstantTrue | Op::ConstantFalse)).then(|| b.compare(op, x, y))
        }
        (_, &[x, y]) if by_keyword(FLOAT_OPS, name).is_some() => {
            Some(b.binary(by_keyword(FLOAT_OPS, name)?, x, y))
        }
        (_, &[x]) if name.contains("fp") => Some(b.apply(by_keyword(CASTS, name)?, call.ty, &[x])),
        (_, &[x, ..]) if b.is_float(b.ty(x)) => floats::expand(b, name, &call.args, call.ty),
        _ => None,
    }
}
