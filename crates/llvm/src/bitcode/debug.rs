//! Reads debug information.

use spirel_core::Result;

use super::{Reader, signed};
use crate::model::{DebugKind, DebugNode, DebugRecord, Field, Metadata};

const LOCATION: u64 = 7;
const EXPRESSION: u64 = 29;

/// How a record holds a field.
#[derive(Clone, Copy)]
enum Form {
    Node,
    Number,
    Signed,
    /// A node if the record's first field has this bit, as since LLVM 21, and otherwise a number.
    Sized(u64),
}

/// The code of a record, the node that it is, and the position and form of each field.
type Shape = (u64, DebugKind, &'static [(usize, Field, Form)]);

#[rustfmt::skip]
const SHAPES: &[Shape] = {
    use Field::*;
    use Form::{Node, Number, Signed, Sized};
    &[
        (13, DebugKind::Subrange, &[(1, Value, Node)]),
        (14, DebugKind::Enumerator, &[(2, Name, Node), (3, Value, Signed)]),
        (15, DebugKind::BasicType, &[(2, Name, Node), (3, Size, Sized(2)), (5, Value, Number)]),
        (16, DebugKind::File, &[(1, Name, Node), (2, LongName, Node)]),
        (17, DebugKind::DerivedType, &[
            (1, Tag, Number), (2, Name, Node), (3, File, Node), (4, Line, Number), (6, Type, Node),
            (7, Size, Sized(2)), (9, Offset, Sized(2)), (10, Flags, Number),
        ]),
        (18, DebugKind::CompositeType, &[
            (1, Tag, Number), (2, Name, Node), (3, File, Node), (4, Line, Number), (6, Type, Node),
            (7, Size, Sized(4)), (10, Flags, Number), (11, Elements, Node),
        ]),
        (19, DebugKind::SubroutineType, &[(2, Elements, Node)]),
        (20, DebugKind::Unit, &[(1, Value, Number), (2, File, Node)]),
        (21, DebugKind::Subprogram, &[(2, Name, Node), (3, LongName, Node), (4, File, Node), (5, Line, Number), (6, Type, Node)]),
        (22, DebugKind::Block, &[(1, Scope, Node), (2, File, Node), (3, Line, Number), (4, Column, Number)]),
        (23, DebugKind::Block, &[(1, Scope, Node), (2, File, Node)]),
        (27, DebugKind::GlobalVariable, &[(2, Name, Node), (3, LongName, Node), (4, File, Node), (5, Line, Number), (6, Type, Node)]),
        (28, DebugKind::LocalVariable, &[
            (1, Scope, Node), (2, Name, Node), (3, File, Node), (4, Line, Number), (5, Type, Node), (6, Value, Number),
        ]),
        (37, DebugKind::GlobalExpression, &[(1, Value, Node)]),
    ]
};

/// The codes of the debug records in a function.
mod record {
    pub const VALUE: u64 = 61;
    pub const DECLARE: u64 = 62;
    pub const ASSIGN: u64 = 63;
    pub const SIMPLE_VALUE: u64 = 64;
}

impl Reader<'_> {
    /// Reads a record of the metadata block. One that nothing reads gives [`Metadata::Other`].
    pub(super) fn debug_node(&mut self) -> Result<Metadata> {
        if self.record.code == LOCATION {
            let [_distinct, line, column, scope, inlined_at] = self.record.take_array()?;
            return Ok(self.location([line, column, scope.wrapping_add(1), inlined_at]));
        }
        if self.record.code == EXPRESSION {
            self.record.take()?;
            return Ok(Metadata::Expression(self.record.rest().to_vec()));
        }
        let Some(&(_, kind, fields)) = SHAPES.iter().find(|shape| shape.0 == self.record.code) else {
            return Ok(Metadata::Other);
        };
        let mut node = DebugNode::new(kind);
        for &(position, field, form) in fields {
            let number = self.later_field(position);
            node.fields[field as usize] = match form {
                Form::Node => self.optional_metadata(number),
                Form::Sized(bit) if self.later_field(0) & bit != 0 => self.optional_metadata(number),
                Form::Signed => self.module.add_metadata(Metadata::Number(signed(number))),
                Form::Number | Form::Sized(_) => self.module.add_metadata(Metadata::Number(number)),
            };
        }
        Ok(Metadata::Debug(node))
    }

    pub(super) fn location(&mut self, [line, column, scope, inlined_at]: [u64; 4]) -> Metadata {
        let [scope, inlined_at] = [scope, inlined_at].map(|field| self.optional_metadata(field));
        Metadata::Location { line: line as u32, column: column as u32, scope, inlined_at }
    }

    /// Reads a debug record in a function, unless it is of a kind that nothing reads.
    pub(super) fn debug_record(&mut self) -> Result<Option<DebugRecord>> {
        let code = self.record.code;
        if !matches!(code, record::VALUE | record::DECLARE | record::ASSIGN | record::SIMPLE_VALUE) {
            return Ok(None);
        }
        let [location, variable, expression] =
            self.record.take_array()?.map(|position| self.metadata_at(position));
        let value = if code == record::SIMPLE_VALUE {
            let value = self.relative()?;
            self.module.add_metadata(Metadata::Value(value))
        } else {
            let position = self.record.take()?;
            self.metadata_at(position)
        };
        Ok(Some(DebugRecord { is_declare: code == record::DECLARE, value, variable, expression, location }))
    }
}
