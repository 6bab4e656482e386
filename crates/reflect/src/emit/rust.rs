//! Writes Rust, as items that suit both a module's file and `include!`. It needs no `std` and no `unsafe`.

use std::fmt::{Result, Write};

use super::constants::Group;
use super::records::{Base, HostType, Record, Records};
use crate::types::Scalar;

const ALLOW: &str = "#[allow(dead_code, non_camel_case_types, non_snake_case, clippy::all)]";

pub(super) fn blocks(out: &mut String, records: &Records<'_>, constants: &[Group]) -> Result {
    records.records.iter().try_for_each(|it| record(out, it))?;
    for tail in &records.tails {
        writeln!(out, "\n/// An element of an unbounded array.\n{ALLOW}")?;
        writeln!(out, "pub type {} = {};", tail.alias, type_name(&tail.element))?;
        check(out, &format!("size_of::<{}>()", tail.alias), tail.element.size)?;
    }
    for group in constants {
        out.push('\n');
        let ty = if group.are_sizes { "usize" } else { "u32" };
        for (name, value) in &group.values {
            writeln!(
                out,
                "/// `{}`.\n#[allow(dead_code)]\npub const {name}: {ty} = {value};",
                group.comment
            )?;
        }
    }
    Ok(())
}

pub(super) fn words(out: &mut String, name: &str, lines: &str, count: usize) -> Result {
    writeln!(out, "\n/// The words of a SPIR-V module.\npub static {name}: [u32; {count}] = [\n{lines}];")
}

fn record(out: &mut String, Record { name, comment, fields, size, packing }: &Record) -> Result {
    let packed = packing.map(|bytes| format!(", packed({bytes})")).unwrap_or_default();
    writeln!(
        out,
        "\n/// {comment}\n#[repr(C{packed})]\n#[derive(Clone, Copy, Debug)]\n{ALLOW}\npub struct {name} {{"
    )?;
    for field in fields {
        let comment = field.comment.as_ref().map_or("Padding.".into(), |comment| format!("`{comment}`."));
        writeln!(out, "    /// {comment}\n    pub {}: {},", field.name, type_name(&field.ty))?;
    }
    // Only arrays of up to 32 elements have a default of their own.
    writeln!(out, "}}\n\n#[allow(clippy::all)]\nimpl ::core::default::Default for {name} {{")?;
    writeln!(out, "    fn default() -> Self {{\n        Self {{")?;
    fields.iter().try_for_each(|field| writeln!(out, "            {}: {},", field.name, zero(&field.ty)))?;
    writeln!(out, "        }}\n    }}\n}}\n")?;
    for field in fields.iter().filter(|field| field.comment.is_some()) {
        check(out, &format!("offset_of!({name}, {})", field.name), field.offset)?;
    }
    check(out, &format!("size_of::<{name}>()"), *size)
}

fn check(out: &mut String, expression: &str, value: u64) -> Result {
    writeln!(out, "const _: () = assert!(::core::mem::{expression} == {value});")
}

fn in_arrays(ty: &HostType, base: String) -> String {
    ty.lengths.iter().rev().fold(base, |inner, length| format!("[{inner}; {length}]"))
}

fn type_name(ty: &HostType) -> String {
    let base = match &ty.base {
        Base::Record(name) => name.clone(),
        Base::Number(Scalar::Float(width)) => format!("f{width}"),
        Base::Number(Scalar::Signed(width)) => format!("i{width}"),
        Base::Number(scalar) => format!("u{}", 8 * scalar.size()),
    };
    in_arrays(ty, base)
}

fn zero(ty: &HostType) -> String {
    let base = match ty.base {
        Base::Record(_) => "::core::default::Default::default()",
        Base::Number(Scalar::Float(_)) => "0.0",
        Base::Number(_) => "0",
    };
    in_arrays(ty, base.into())
}
