//! Writes a header for C11 and C++11.

use std::fmt::{Result, Write};

use super::constants::Group;
use super::records::{Base, HostType, Record, Records};
use crate::types::Scalar;

pub(super) fn blocks(out: &mut String, records: &Records<'_>, constants: &[Group]) -> Result {
    writeln!(out, "#pragma once\n\n#include <assert.h>\n#include <stddef.h>\n#include <stdint.h>")?;
    records.records.iter().try_for_each(|it| record(out, it))?;
    for tail in &records.tails {
        writeln!(out, "\ntypedef {};", declaration(&tail.element, &tail.alias))?;
        check(out, &format!("sizeof({})", tail.alias), tail.element.size)?;
    }
    for group in constants {
        writeln!(out, "\n// {}.", group.comment)?;
        group.values.iter().try_for_each(|(name, value)| writeln!(out, "#define {name} {value}u"))?;
    }
    Ok(())
}

pub(super) fn words(out: &mut String, name: &str, lines: &str, count: usize) -> Result {
    writeln!(
        out,
        "#pragma once\n\n#include <stdint.h>\n\nstatic const uint32_t {name}[{count}] = {{\n{lines}}};"
    )
}

fn record(out: &mut String, Record { name, comment, fields, size, packing }: &Record) -> Result {
    let pragmas = packing.map(|bytes| (format!("#pragma pack(push, {bytes})\n"), "#pragma pack(pop)\n"));
    let (push, pop) = pragmas.unwrap_or_default();
    writeln!(out, "\n// {comment}\n{push}typedef struct {name} {{")?;
    for field in fields {
        let comment = field.comment.as_ref().map(|comment| format!(" // {comment}")).unwrap_or_default();
        writeln!(out, "    {};{comment}", declaration(&field.ty, &field.name))?;
    }
    write!(out, "}} {name};\n{pop}")?;
    for field in fields.iter().filter(|field| field.comment.is_some()) {
        check(out, &format!("offsetof({name}, {})", field.name), field.offset)?;
    }
    check(out, &format!("sizeof({name})"), *size)
}

fn check(out: &mut String, expression: &str, value: u64) -> Result {
    writeln!(out, "static_assert({expression} == {value}, \"the shader's layout\");")
}

fn declaration(ty: &HostType, name: &str) -> String {
    let base = match &ty.base {
        // With the keyword, C++ lets a field have the name of a type.
        Base::Record(name) => format!("struct {name}"),
        Base::Number(Scalar::Float(32)) => "float".into(),
        Base::Number(Scalar::Float(_)) => "double".into(),
        Base::Number(Scalar::Signed(width)) => format!("int{width}_t"),
        Base::Number(scalar) => format!("uint{}_t", 8 * scalar.size()),
    };
    ty.lengths.iter().fold(format!("{base} {name}"), |inner, length| format!("{inner}[{length}]"))
}
