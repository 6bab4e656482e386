//! Builds a multi-target module, as `SPV_INTEL_function_variants` defines it.
//!
//! The first input is the fallback. Each other input gets a condition from `devices`, which guards all that only this
//! input contributes. Its functions are variants of those with the same name in the first, and each call selects among
//! them.

mod devices;

use std::collections::BTreeMap;

use spirel_core::binary::encode_string;
use spirel_core::grammar::{Capability, Decoration, Op};
use spirel_core::section::Section;
use spirel_core::{Diagnostic, Result};

use self::devices::DeviceRecord;
pub use self::devices::Devices;
use crate::linkage;
use crate::pool::{Id, Pool, Word};

const FALLBACK: usize = 0;

pub(crate) fn apply(pool: &mut Pool<'_>, devices: &Devices) -> Result<()> {
    let mut rows = devices.targets.iter().chain(&devices.architectures);
    if let Some(row) = rows.find(|row| !pool.names[1..].contains(&&*row.input)) {
        let message = format!("a table names `{}`, which is not among the inputs after the first", row.input);
        return Err(Diagnostic::new("bad-table", message));
    }
    let loaded = pool.items.len();
    let mut builder = Builder::new(pool);
    let mut conditions = vec![None];
    for input in 1..builder.pool.names.len() {
        conditions.push(Some(builder.condition(devices, input)?));
    }
    builder.guard_declarations(loaded, &conditions);
    builder.choose_functions();
    Ok(())
}

struct Builder<'a, 'b> {
    pool: &'b mut Pool<'a>,
    boolean: Id,
}

impl<'a, 'b> Builder<'a, 'b> {
    fn new(pool: &'b mut Pool<'a>) -> Self {
        let mut add = |section, op, words: Vec<u32>| {
            pool.push(op, None, words.into_iter().map(Word::Literal).collect(), section, FALLBACK)
        };
        for capability in [Capability::SpecConditionalINTEL, Capability::FunctionVariantsINTEL] {
            add(Section::Capabilities, Op::Capability, vec![capability.0]);
        }
        add(Section::Extensions, Op::Extension, encode_string(b"SPV_INTEL_function_variants").collect());
        let found = pool.live().find(|(_, item)| item.op == Op::TypeBool).map(|(id, _)| id);
        let boolean =
            found.unwrap_or_else(|| pool.push(Op::TypeBool, None, Vec::new(), Section::Globals, FALLBACK));
        Builder { pool, boolean }
    }

    fn constant(&mut self, op: Op, literals: &[u32], ids: &[Id]) -> Id {
        let operands =
            literals.iter().map(|&word| Word::Literal(word)).chain(ids.iter().map(|&id| Word::Id(id)));
        self.pool.push(op, Some(self.boolean), operands.collect(), Section::Globals, FALLBACK)
    }

    fn join(&mut self, op: Op, terms: impl IntoIterator<Item = Id>) -> Option<Id> {
        terms.into_iter().reduce(|a, b| self.constant(Op::SpecConstantOp, &[op.0.into()], &[a, b]))
    }

    fn condition(&mut self, devices: &Devices, input: usize) -> Result<Id> {
        let name = self.pool.names[input];
        let is_own = |row: &&DeviceRecord| row.input == name;
        let rows = devices.targets.iter().filter(is_own);
        let targets: Vec<Id> =
            rows.map(|row| self.constant(Op::SpecConstantTargetINTEL, &row.numbers, &[])).collect();

        let mut families = BTreeMap::<&[u32], Vec<Id>>::new();
        for row in devices.architectures.iter().filter(is_own) {
            let test = self.constant(Op::SpecConstantArchitectureINTEL, &row.numbers, &[]);
            families.entry(&row.numbers[..2]).or_default().push(test);
        }
        let families: Vec<Id> =
            families.into_values().filter_map(|tests| self.join(Op::LogicalAnd, tests)).collect();

        let declared = self.pool.live().filter(|(_, item)| item.op == Op::Capability && item.input == input);
        let mut capabilities: Vec<u32> = declared.flat_map(|(_, item)| item.literals(0)).collect();
        capabilities.retain(|&capability| capability != Capability::Linkage.0);
        let terms = [
            self.join(Op::LogicalOr, targets),
            self.join(Op::LogicalOr, families),
            devices
                .by_capabilities
                .then(|| self.constant(Op::SpecConstantCapabilitiesINTEL, &capabilities, &[])),
        ];
        self.join(Op::LogicalAnd, terms.into_iter().flatten())
            .ok_or_else(|| Diagnostic::new("bad-table", format!("no table says which devices {name} is for")))
    }

    fn guard(&mut self, id: Id, condition: Id) {
        let operands = vec![Word::Id(id), Word::Literal(Decoration::ConditionalINTEL.0), Word::Id(condition)];
        let annotation = self.pool.push(Op::Decorate, None, operands, Section::Annotations, FALLBACK);
        self.pool.items[id].annotations.push(annotation);
        self.pool.items[id].condition = Some(condition);
    }

    /// Guards each declaration by its input's condition. A type that was merged is needed if any input that had it is.
    fn guard_declarations(&mut self, loaded: usize, conditions: &[Option<Id>]) {
        let mut wanted = BTreeMap::<Id, Vec<Id>>::new();
        for id in 0..loaded {
            let item = self.pool[id].clone();
            let Some(condition) = conditions[item.input] else { continue };
            let is_shared = self.pool[item.replacement].input == FALLBACK || item.replacement == self.boolean;
            match item.op {
                Op::Capability => self.declare_if(id, Op::ConditionalCapabilityINTEL, condition),
                Op::Extension => self.declare_if(id, Op::ConditionalExtensionINTEL, condition),
                _ if is_shared || !item.has_result() || linkage::is_import(self.pool, id) => {}
                _ if item.op == Op::Function || item.section == Section::Globals => {
                    wanted.entry(item.replacement).or_default().push(condition);
                }
                _ => {}
            }
        }
        for (id, mut conditions) in wanted {
            conditions.dedup();
            self.join(Op::LogicalOr, conditions).into_iter().for_each(|condition| self.guard(id, condition));
        }
    }

    fn declare_if(&mut self, id: Id, op: Op, condition: Id) {
        let item = &self.pool[id];
        let preamble = self.pool.items.iter().take_while(|other| other.section <= Section::Extensions);
        let is_declared =
            preamble.into_iter().any(|other| other.op == item.op && other.operands == item.operands);
        if !is_declared && item.literals(0) != [Capability::Linkage.0] {
            self.pool.create(id, op, None, [&[Word::Id(condition)], &item.operands[..]].concat());
            self.pool.items[id].is_removed = true;
        }
    }

    fn choose_functions(&mut self) {
        let mut namesakes = BTreeMap::<String, Vec<Id>>::new();
        for (id, _) in self
            .pool
            .live()
            .filter(|&(id, item)| item.op == Op::Function && !linkage::is_import(self.pool, id))
        {
            linkage::name(self.pool, id)
                .into_iter()
                .for_each(|name| namesakes.entry(name).or_default().push(id));
        }
        let mut choices = BTreeMap::new();
        for mut functions in namesakes.into_values() {
            let fallback = functions[0];
            let fits = |&id: &Id| {
                self.pool[id].input != FALLBACK && self.pool[id].id(1) == self.pool[fallback].id(1)
            };
            functions.retain(|id| *id == fallback || fits(id));
            let conditions: Vec<Id> =
                functions[1..].iter().filter_map(|&id| self.pool[id].condition).collect();
            if self.pool[fallback].input == FALLBACK
                && let Some(any) = self.join(Op::LogicalOr, conditions)
            {
                let none = self.constant(Op::SpecConstantOp, &[Op::LogicalNot.0.into()], &[any]);
                self.guard(fallback, none);
                choices.insert(fallback, functions);
            }
        }
        for call in 0..self.pool.items.len() {
            if let Some(functions) = self.pool[call].id(0).and_then(|callee| choices.get(&callee))
                && self.pool[call].op == Op::FunctionCall
            {
                self.call_each(call, functions);
            }
        }
    }

    /// The old call has the users, so it becomes the choice among the results.
    fn call_each(&mut self, call: Id, functions: &[Id]) {
        let (ty, mut choice) = (self.pool[call].ty, Vec::new());
        for &function in functions {
            let operands = [&[Word::Id(function)], &self.pool[call].operands[1..]].concat();
            let copy = self.pool.create(call, Op::FunctionCall, ty, operands);
            self.pool.precede(call, copy);
            if let Some(condition) = self.pool[function].condition {
                self.guard(copy, condition);
                choice.extend([condition, copy].map(Word::Id));
            }
        }
        let is_void = ty.is_some_and(|ty| self.pool[ty].op == Op::TypeVoid);
        let item = &mut self.pool.items[call];
        (item.op, item.ty, item.operands) =
            if is_void { (Op::Nop, None, Vec::new()) } else { (Op::ConditionalCopyObjectINTEL, ty, choice) };
    }
}
