//! Where an id is defined and used.

use rustc_hash::FxHashSet;
use spirel_core::binary::{Binary, Inst, decode_string};
use spirel_core::grammar::{Decoration, Op, Table};
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Result};

use spirel_core::text::Listing;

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
    /// The role's name in the output.
    pub fn name(self) -> &'static str {
        match self {
            Role::Global => "global",
            Role::Local => "local",
            Role::Argument => "argument",
        }
    }
}

/// One instruction that was found, in the terms of the listing.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The number of its line.
    pub line: usize,
    /// That line.
    pub instruction: String,
    /// Whether it defines the id, or with an opcode any id.
    pub is_definition: bool,
    /// The function around it.
    pub function: Option<String>,
    /// See [`Role`].
    pub role: Role,
}

enum Query {
    Ids(FxHashSet<u32>),
    Opcode(Op),
}

impl Query {
    fn new(binary: &Binary<'_>, listing: &Listing, subject: &str) -> Result<Query> {
        let name = format!("%{}", subject.strip_prefix('%').unwrap_or(subject));
        let number = name[1..].parse().ok().filter(|_| !listing.is_source);
        let is_meant =
            |&id: &u32| number == Some(id) || listing.name(binary, id).is_some_and(|it| it == name);
        let mut ids: FxHashSet<u32> = binary.insts().filter_map(|inst| named_by(inst, subject)).collect();
        ids.extend(binary.insts().filter_map(|inst| inst.result()).filter(is_meant));
        match subject.strip_prefix("Op").and_then(|name| Table::OPCODES.by_name(name)) {
            _ if !ids.is_empty() => Ok(Query::Ids(ids)),
            Some(entry) => Ok(Query::Opcode(Op(entry.value() as u16))),
            None => {
                let message =
                    format!("`{}` is no name or id of this module, and no opcode", one_line(subject));
                Err(Diagnostic::new("unknown-name", message))
            }
        }
    }
}

/// The id to which `inst` gives this name, as its `OpName`, as an entry point or for linking.
fn named_by(inst: Inst<'_>, name: &str) -> Option<u32> {
    let (id, text) = match (inst.op(), inst.operands()) {
        (Op::Name, [id, text @ ..]) | (Op::EntryPoint, [_, id, text @ ..]) => (*id, text),
        (Op::Decorate, [id, kind, text @ ..]) if *kind == Decoration::LinkageAttributes.0 => (*id, text),
        _ => return None,
    };
    // glslang calls a function `shade(vf3;`.
    let text = decode_string(text);
    (text == name || text.split_once('(').is_some_and(|(plain, _)| plain == name)).then_some(id)
}

/// The definition and the uses of a name or an id, or the instructions with an opcode, in the order of the module.
pub fn find<'a>(binary: &Binary<'a>, listing: &Listing, subject: &str) -> Result<Vec<Reference>> {
    crate::check_decodable(binary)?;
    let query = Query::new(binary, listing, subject)?;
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
        let (is_definition, subject) = match &query {
            Query::Opcode(op) if inst.op() == *op => (inst.result().is_some(), inst),
            Query::Opcode(_) => return None,
            Query::Ids(ids) => {
                let mut found = None;
                binary.id_positions(inst, |at| found = found.or(ids.get(&inst.words[at]))).ok()?;
                let id = inst.result().filter(|id| ids.contains(id)).unwrap_or(*found?);
                (inst.result() == Some(id), binary.definition(id).unwrap_or(inst))
            }
        };
        let range = listing.range(inst.offset as usize).unwrap_or_default();
        Some(Reference {
            line: listing.line(&range),
            instruction: listing.excerpt(range),
            is_definition,
            function: functions[inst.index as usize].and_then(|id| listing.name(binary, id)),
            role: role(subject),
        })
    };
    Ok(binary.insts().filter_map(reference).collect())
}
