//! The members of a structure by name, as in `material.roughness = 0`.

use std::collections::BTreeSet;

use spirel_core::Result;
use toml::{Table, Value};

use super::given::{ScalarLocation, Typed, flat_values, locations};
use super::refuse;
use crate::types::{Kind, TypeId, Types};

fn has_table(value: &Value) -> bool {
    let mut inner = value;
    while let Some(first) = inner.as_array().and_then(|parts| parts.first()) {
        inner = first;
    }
    inner.is_table()
}

/// The structure that `ty` only wraps, as compilers wrap the contents of a buffer in a block, and its offset.
fn unwrapped(types: &Types, ty: TypeId) -> Option<(TypeId, u32)> {
    match &types[ty].kind {
        Kind::Struct(members) if members.len() == 1 => {
            types.part(ty, 0).filter(|&(inner, _)| matches!(types[inner].kind, Kind::Struct(_)))
        }
        _ => None,
    }
}

/// The type and the offset of the member called `name`, or of the part whose position it spells.
fn part(types: &Types, mut ty: TypeId, name: &str) -> Result<(TypeId, usize)> {
    let mut start = 0;
    while let Kind::Struct(members) = &types[ty].kind {
        let by_position = || members.get(name.parse::<usize>().ok()?);
        if let Some(member) = members.iter().find(|member| member.name == name).or_else(by_position) {
            return Ok((member.ty, start + member.offset as usize));
        }
        let Some((inner, offset)) = unwrapped(types, ty) else {
            let names: Vec<_> = members.iter().map(|member| format!("`{}`", member.name)).collect();
            return Err(refuse(format!(
                "`{name}` is neither a field nor one of the members {}",
                names.join(", ")
            )));
        };
        (ty, start) = (inner, start + offset as usize);
    }
    let found = name.parse().ok().and_then(|index| types.part(ty, index));
    found
        .map(|(ty, offset)| (ty, offset as usize))
        .ok_or_else(|| refuse(format!("`{name}` is neither a field nor a part of {}", types.name(ty))))
}

/// The place of each scalar that `members` give, and its text.
pub(super) fn assignments((types, ty): Typed<'_>, members: &Table) -> Result<Vec<(ScalarLocation, String)>> {
    let mut pending: Vec<_> = members.iter().map(|(name, value)| (ty, 0, name.clone(), value)).collect();
    let mut found = Vec::new();
    while let Some((whole, start, name, value)) = pending.pop() {
        let (ty, offset) = part(types, whole, &name)?;
        let start = offset.saturating_add(start);
        match value {
            Value::Table(table) => {
                pending.extend(table.iter().map(|(name, value)| (ty, start, name.clone(), value)))
            }
            Value::Array(parts) if has_table(value) => {
                pending
                    .extend(parts.iter().enumerate().map(|(at, value)| (ty, start, at.to_string(), value)));
            }
            _ => {
                let (texts, cells) = (flat_values(value), types[ty].cells as usize);
                // The elements of an array that are left out keep their values.
                let is_array = matches!(types[ty].kind, Kind::Array(_));
                if types.runtime_array(ty).is_none()
                    && (texts.len() > cells || texts.len() < cells && !is_array)
                {
                    return Err(refuse(format!(
                        "`{name}` has {cells} scalars, and {} are given",
                        texts.len()
                    )));
                }
                let places = locations((types, ty), texts.len())?;
                found.extend(
                    places
                        .into_iter()
                        .map(|(offset, scalar)| (offset.saturating_add(start), scalar))
                        .zip(texts),
                );
            }
        }
    }
    found.sort_by_key(|&((offset, _), _)| offset);
    Ok(found)
}

/// Deals a resource's scalars out to its members, and lists their paths in order. It is `None` unless the resource is a
/// structure whose members have names that a path can hold.
pub(super) fn by_name((types, mut ty): Typed<'_>, scalars: &[Value]) -> Option<(Table, Vec<String>)> {
    /// A deeper structure is written as a list of its scalars.
    const MAX_DEPTH: usize = 8;
    while let Some((inner, _)) = unwrapped(types, ty) {
        ty = inner;
    }
    let (mut table, mut order, mut rest) = (Table::new(), Vec::new(), scalars);
    let mut pending = vec![(Vec::<&str>::new(), ty)];
    while let Some((path, ty)) = pending.pop() {
        if let Kind::Struct(members) = &types[ty].kind {
            let mut seen = BTreeSet::new();
            let is_fit = |name: &str| name.parse::<u32>().is_err() && !name.contains('.');
            if path.len() < MAX_DEPTH
                && members.iter().all(|member| is_fit(&member.name) && seen.insert(&member.name))
            {
                pending.extend(
                    members.iter().rev().map(|member| ([&path[..], &[&member.name]].concat(), member.ty)),
                );
                continue;
            }
        }
        let count = if types.runtime_array(ty).is_some() { rest.len() } else { types[ty].cells as usize };
        let ((own, others), (name, outer)) = (rest.split_at_checked(count)?, path.split_last()?);
        let value = if types[ty].is_composite() { Value::Array(own.into()) } else { own.first()?.clone() };
        let holder = outer.iter().try_fold(&mut table, |table, &name| {
            table.entry(name).or_insert(Table::new().into()).as_table_mut()
        })?;
        holder.insert(name.to_string(), value);
        order.push(path.join("."));
        rest = others;
    }
    rest.is_empty().then_some((table, order))
}

/// Whether a resource's members have no names, and so go by their positions.
pub(super) fn are_unnamed((types, ty): Typed<'_>) -> bool {
    matches!(&types[ty].kind, Kind::Struct(members) if members.first().is_some_and(|first| first.name == "0"))
}

/// The scalars of the members with these paths, one after the other, for a module that has lost its names.
pub(super) fn in_order(members: &Table, order: &[String]) -> Option<Vec<String>> {
    let member = |path: &String| {
        let mut names = path.split('.');
        let first = members.get(names.next()?)?;
        names.try_fold(first, |value, name| value.get(name)).map(flat_values)
    };
    Some(order.iter().map(member).collect::<Option<Vec<_>>>()?.concat())
}
