//! Where an id is defined and used.

use spirel_core::Result;
use spirel_core::binary::{Binary, Inst, decode_string};
use spirel_core::grammar::{Decoration, Op};

/// What to look for.
#[derive(Clone, Debug)]
pub enum Query {
    /// The definitions and uses of these ids.
    Ids(Vec<u32>),
    /// Every instruction with this opcode.
    Opcode(Op),
}

/// Where the id lives, or with an opcode the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is a function, or outside any.
    Global,
    /// It is inside a function.
    Local,
    /// It is a function's parameter.
    Argument,
}

impl Role {
    /// As a word.
    pub fn name(self) -> &'static str {
        match self {
            Role::Global => "global",
            Role::Local => "local",
            Role::Argument => "argument",
        }
    }
}

/// One instruction that was found.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    /// The instruction.
    pub inst: Inst<'a>,
    /// Whether it defines the id, or with an opcode any id.
    pub is_definition: bool,
    /// The function around it.
    pub function: Option<u32>,
    /// See [`Role`].
    pub role: Role,
}

/// The ids that have this name, as their `OpName`, as an entry point or for linking.
pub fn named(binary: &Binary<'_>, name: &str) -> Vec<u32> {
    let id_named = |inst: Inst<'_>| {
        let (id, text) = match (inst.op(), inst.operands()) {
            (Op::Name, [id, text @ ..]) | (Op::EntryPoint, [_, id, text @ ..]) => (*id, text),
            (Op::Decorate, [id, kind, text @ ..]) if *kind == Decoration::LinkageAttributes.0 => (*id, text),
            _ => return None,
        };
        // glslang calls a function `shade(vf3;`.
        let text = decode_string(text);
        (text == name || text.split_once('(').is_some_and(|(plain, _)| plain == name)).then_some(id)
    };
    binary.insts().filter_map(id_named).collect()
}

/// All that `query` finds, in the order of the module.
pub fn find<'a>(binary: &Binary<'a>, query: &Query) -> Result<Vec<Reference<'a>>> {
    crate::check_decodable(binary)?;
    let (mut functions, mut current) = (Vec::new(), None);
    for inst in binary.insts() {
        functions.push(current);
        match inst.op() {
            Op::Function => current = inst.result(),
            Op::FunctionEnd => current = None,
            _ => {}
        }
    }
    let role = |inst: Inst<'_>| match functions[inst.index as usize] {
        None => Role::Global,
        Some(_) if inst.op() == Op::FunctionParameter => Role::Argument,
        Some(_) => Role::Local,
    };
    let reference = |inst: Inst<'a>| {
        let (is_definition, subject) = match query {
            Query::Opcode(op) if inst.op() == *op => (inst.result().is_some(), inst),
            Query::Opcode(_) => return None,
            Query::Ids(ids) => {
                let mut found = None;
                binary
                    .id_positions(inst, |at| found = found.or(ids.iter().find(|&&id| id == inst.words[at])))
                    .ok()?;
                let id = inst.result().filter(|id| ids.contains(id)).unwrap_or(*found?);
                (inst.result() == Some(id), binary.definition(id).unwrap_or(inst))
            }
        };
        Some(Reference { inst, is_definition, function: functions[inst.index as usize], role: role(subject) })
    };
    Ok(binary.insts().filter_map(reference).collect())
}
