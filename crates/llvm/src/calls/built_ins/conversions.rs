//! Conversions of numbers and of pointers.

use spirel_core::grammar::{Decoration, FPRoundingMode, Op, StorageClass};
use spirel_ir::Id;

use super::BuiltInCall;
use crate::builder::Builder;

pub fn rounding_named(suffix: &str) -> Option<FPRoundingMode> {
    Some(match suffix {
        "rte" => FPRoundingMode::RTE,
        "rtz" => FPRoundingMode::RTZ,
        "rtp" => FPRoundingMode::RTP,
        "rtn" => FPRoundingMode::RTN,
        _ => return None,
    })
}

/// `convert_TYPE`, then perhaps `_sat`, then perhaps a rounding mode.
pub fn number(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    const TYPES: [&str; 7] = ["char", "short", "int", "long", "half", "float", "double"];
    let &[value] = call.args else { return None };
    let mut words = call.rest.split('_');
    let type_name = words.next()?;
    let target = type_name.trim_end_matches(|character: char| character.is_ascii_digit());
    let position = TYPES.iter().position(|name| *name == target.strip_prefix('u').unwrap_or(target))?;
    let has_that_type = b.lane_count(call.ty) == type_name[target.len()..].parse().ok()
        && b.width(call.ty) == [8, 16, 32, 64, 16, 32, 64][position]
        && b.is_float(call.ty) == (position > 3);
    let is_modifier = |word: &str| word == "sat" || rounding_named(word).is_some();
    if !has_that_type || !words.all(is_modifier) {
        return None;
    }
    let from_signed = call.is_signed();
    let to_signed = !target.starts_with('u');
    let saturates = call.rest.contains("_sat");
    let op = match (b.is_float(b.ty(value)), b.is_float(call.ty)) {
        (true, true) => Op::FConvert,
        (true, false) if to_signed => Op::ConvertFToS,
        (true, false) => Op::ConvertFToU,
        (false, true) if from_signed => Op::ConvertSToF,
        (false, true) => Op::ConvertUToF,
        _ if saturates && from_signed && !to_signed => Op::SatConvertSToU,
        _ if saturates && !from_signed && to_signed => Op::SatConvertUToS,
        _ if from_signed => Op::SConvert,
        _ => Op::UConvert,
    };
    Some(convert(b, op, value, call))
}

/// A conversion with the saturation and rounding that the call's name asks for.
pub fn convert(b: &mut Builder, op: Op, value: Id, call: &BuiltInCall<'_>) -> Id {
    let always_saturates = matches!(op, Op::SatConvertSToU | Op::SatConvertUToS);
    if b.ty(value) == call.ty && !always_saturates {
        return value;
    }
    let result = b.apply(op, call.ty, &[value]);
    let from = b.ty(value);
    if call.rest.contains("_sat") && !always_saturates && !b.is_float(call.ty) {
        b.decorate(result, Decoration::SaturatedConversion, []);
    }
    let can_round = b.is_float(from) || b.is_float(call.ty);
    if can_round && let Some(mode) = call.rest.split('_').find_map(rounding_named) {
        b.decorate(result, Decoration::FPRoundingMode, [mode.0.into()]);
    }
    result
}

/// `to_global`, `to_local` and `to_private`.
pub fn address_space(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let pointer = *call.args.first()?;
    if !b.is_pointer(call.ty) {
        return None;
    }
    let pointer = b.change_class(pointer, StorageClass::Generic)?;
    let class = b.class(call.ty);
    let pointer = b.point_to_bytes(pointer);
    let ty = b.byte_pointer(class);
    Some(b.emit(Op::GenericCastToPtrExplicit, ty, &[pointer.into(), class.0.into()]))
}

/// `get_fence`. OpenCL's flags are SPIR-V's semantics without their lowest byte.
pub fn fence_flags(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let semantics = b.apply(Op::GenericPtrMemSemantics, call.ty, call.args.get(..1)?);
    Some(b.lshr(semantics, 8))
}
