//! Imports a function's parameters, blocks, phis and terminators.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{Decoration, FunctionParameterAttribute, Op, StorageClass};
use spirel_core::graph::Adjacency;
use spirel_ir::{Block, BlockData, Id, Operand, Operands};

use super::loops::loop_control;
use super::{Importer, allocas};
use crate::builder::Memory;
use crate::model::{
    Attribute, Attributes, Function, Linkage, Node, Opcode, TypeData, Value, invalid, unsupported,
};

/// The blocks of the function being imported.
struct Graph<'a> {
    function: &'a Function,
    successors: Adjacency,
    /// The operands that each phi has so far.
    incoming: FxHashMap<Value, Operands>,
}

impl<'a> Importer<'a, '_> {
    pub(super) fn function(&mut self, function: &'a Function) -> Result<()> {
        let source = self.source;
        let id = self.values[function.value.index()];
        let blocks = vec![BlockData::default(); function.blocks.len()];
        self.b.function = spirel_ir::Function { id, blocks, ..Default::default() };
        self.b.block = Block::ENTRY;
        self.leave_position();
        self.copies.clear();
        self.attributes = function.attributes;
        for (position, &(param, attributes)) in function.params.iter().enumerate() {
            if source.types[source[param].ty] == TypeData::Metadata && function.blocks.is_empty() {
                continue;
            }
            let imported = self.parameter(function, position, attributes);
            self.values[param.index()] = imported.map_err(|error| source.locate(function.value, error))?;
        }
        if !function.blocks.is_empty() {
            self.body(function)?;
            self.b.normalize();
        }
        let function = std::mem::take(&mut self.b.function);
        self.b.module.functions.push(function);
        Ok(())
    }

    /// Declares a parameter, and gives the value that the body sees.
    fn parameter(&mut self, function: &Function, position: usize, attributes: Attributes) -> Result<Id> {
        let seen = self.ty(self.source[function.params[position].0].ty)?;
        let passed = self.passed_type(function, position, seen)?;
        let param = self.b.create(Op::FunctionParameter, passed, &[]);
        self.b.function.params.push(param);
        self.decorate_parameter(function, param, attributes, seen);
        self.describe_parameter(function, position, param);
        self.decorate_parameter_as_stated(function, position, param)?;
        if function.blocks.is_empty() {
            return Ok(param);
        }
        if self.b.is_pointer(passed) {
            let needs_copy = attributes.has(Attribute::BY_VALUE)
                && match self.b.class(passed) {
                    StorageClass::Function => self.called.contains(&function.value),
                    class => class == StorageClass::Generic && self.origins.is_flat,
                };
            if !needs_copy {
                return Ok(param);
            }
            let copy = self.private_copy(param, attributes)?;
            return Ok(self.widen(copy, seen));
        }
        if self.b.op(passed) == Op::TypeInt {
            return Ok(self.b.resize(param, seen));
        }
        Ok(self.b.fit(param, seen))
    }

    /// The type in which a parameter is passed, whose type in the body is `seen`.
    fn passed_type(&mut self, function: &Function, position: usize, seen: Id) -> Result<Id> {
        let attributes = function.params[position].1;
        if self.b.is_pointer(seen) {
            if !attributes.has(Attribute::BY_VALUE) && !attributes.has(Attribute::STRUCT_RETURN) {
                return Ok(self.handle_parameter(function, position).unwrap_or(seen));
            }
            let content = self.member_type(attributes.pointee)?;
            let class = self.b.class(seen);
            let storage = self.b.storage_type(content);
            return Ok(self.b.pointer_type(class, storage));
        }
        // The host passes whole bytes.
        let is_only_entered = function.is_kernel
            && !function.blocks.is_empty()
            && !self.called.contains(&function.value)
            && !self.is_adapted(function);
        let is_narrow = matches!(self.b.op(seen), Op::TypeBool | Op::TypeInt) && self.b.width(seen) < 64;
        Ok(if is_only_entered && is_narrow { self.b.storage_type(seen) } else { seen })
    }

    fn decorate_parameter(&mut self, function: &Function, param: Id, attributes: Attributes, seen: Id) {
        use FunctionParameterAttribute as Spirv;
        let is_visible = function.is_kernel || function.linkage != Linkage::Internal;
        let is_pointer = self.b.is_pointer(self.b.ty(param));
        let is_flat = is_pointer && self.origins.is_flat && self.b.class_of(param) == StorageClass::Generic;
        let is_native_integer = self.b.op(seen) == Op::TypeInt && self.b.has_native_width(seen);
        for (attribute, spirv, applies) in [
            (Attribute::BY_VALUE, Spirv::ByVal, is_pointer && is_visible && !is_flat),
            (Attribute::STRUCT_RETURN, Spirv::Sret, is_pointer),
            (Attribute::NO_ALIAS, Spirv::NoAlias, is_pointer),
            (Attribute::READ_ONLY, Spirv::NoWrite, is_pointer),
            (Attribute::SIGN_EXTEND, Spirv::Sext, is_native_integer),
            (Attribute::ZERO_EXTEND, Spirv::Zext, is_native_integer),
        ] {
            if applies && attributes.has(attribute) {
                self.b.decorate(param, Decoration::FuncParamAttr, [spirv.0.into()]);
            }
        }
        if is_pointer {
            self.align(param, attributes.align);
        }
    }

    /// The callee copies a `byval` argument itself, so that the code stays right when it is inlined.
    fn private_copy(&mut self, param: Id, attributes: Attributes) -> Result<Id> {
        let content = self.member_type(attributes.pointee)?;
        let layout = self.b.layout(content);
        let storage = self.b.pointee(param);
        let size_type = self.b.size_type();
        let copy = self.b.local(storage);
        let size = self.b.int(size_type, layout.size);
        self.align(copy, attributes.align.max(layout.align as u32));
        self.b.copy_bytes(copy, param, size, Memory::aligned(attributes.align));
        Ok(copy)
    }

    fn body(&mut self, function: &'a Function) -> Result<()> {
        let source = self.source;
        let mut graph = Graph { function, successors: Adjacency::default(), incoming: FxHashMap::default() };
        for block in &function.blocks {
            graph.successors.push(source[block[block.len() - 1]].numbers.iter().copied().map(Block));
        }
        let mut order = Vec::new();
        graph.successors.reverse_postorder(Block::ENTRY, &mut order);
        for block in order {
            self.b.block = block;
            self.computed.clear();
            for &value in &function.blocks[block.index()] {
                source
                    .records
                    .get(&value)
                    .into_iter()
                    .flatten()
                    .for_each(|&record| self.debug_record(record));
                self.move_to(source[value].line);
                let imported = self.b.check_growth().and_then(|()| self.statement(&mut graph, block, value));
                self.values[value.index()] = imported.map_err(|error| source.locate(value, error))?;
            }
        }
        for (phi, operands) in graph.incoming {
            self.b.rewrite(self.values[phi.index()], Op::Phi, &operands);
        }
        Ok(())
    }

    fn statement(&mut self, graph: &mut Graph<'_>, block: Block, value: Value) -> Result<Id> {
        let node = &self.source[value];
        match node.opcode() {
            Some(Opcode::Phi) => {
                let ty = self.ty(node.ty)?;
                let phi = self.b.make(Op::Phi, ty, &[]);
                self.b.function[block].phis.push(phi);
                Ok(phi)
            }
            Some(Opcode::Alloca(_))
                if !allocas::can_share(self.source, graph.function, &graph.successors, block, value) =>
            {
                Err(unsupported("an `alloca` in a loop, whose memory may be used in a later round,"))
            }
            _ if node.is_terminator() => {
                let (op, operands) = self.terminator(node)?;
                self.feed_phis(graph, block)?;
                self.b.terminator(op, &operands);
                if let Some(control) = loop_control(self.source, value) {
                    self.origins
                        .loop_controls
                        .insert(self.b.function[self.b.block].terminator, Some(control));
                }
                Ok(Id::NONE)
            }
            _ => {
                let id = self.instruction(value)?;
                self.decorate_instruction(value, id)?;
                Ok(id)
            }
        }
    }

    /// Gives each phi after `block` its value, once however many edges lead there.
    fn feed_phis(&mut self, graph: &mut Graph<'_>, block: Block) -> Result<()> {
        let source = self.source;
        let mut targets = graph.successors.of(block).to_vec();
        targets.sort_unstable();
        targets.dedup();
        for target in targets {
            let instructions = graph.function.blocks[target.index()].iter().copied();
            for phi in instructions.take_while(|&value| source[value].opcode() == Some(Opcode::Phi)) {
                let position = source[phi].numbers.iter().position(|&from| from == block.0);
                let position = position.ok_or_else(|| invalid("a phi has no value for this edge"))?;
                let value = self.value(source[phi].operands[position])?;
                graph.incoming.entry(phi).or_default().extend([value.into(), self.b.block.into()]);
            }
        }
        Ok(())
    }

    fn terminator(&mut self, node: &Node) -> Result<(Op, Operands)> {
        let mut operands = Operands::new();
        if let Some(&first) = node.operands.first() {
            operands.push(self.value(first)?.into());
        }
        let targets = node.numbers.iter().map(|&number| Operand::Block(Block(number)));
        let op = match (node.opcode(), operands.is_empty()) {
            (Some(Opcode::Switch), _) => return self.switch(node),
            (Some(Opcode::Return), true) => Op::Return,
            (Some(Opcode::Return), false) => Op::ReturnValue,
            (Some(Opcode::Branch), true) => Op::Branch,
            (Some(Opcode::Branch), false) => Op::BranchConditional,
            _ => Op::Unreachable,
        };
        operands.extend(targets);
        Ok((op, operands))
    }

    fn switch(&mut self, node: &Node) -> Result<(Op, Operands)> {
        let selector = self.value(node.operands[0])?;
        let width = self.b.width(self.b.ty(selector));
        // A selector that `OpSwitch` cannot take is replaced by the position of the case that it equals.
        let by_position = width == 1 || width > if self.b.target.vulkan.is_some() { 32 } else { 64 };
        let mut position = self.b.u32_constant(0);
        let mut operands: Operands = [selector.into(), Block(node.numbers[0]).into()][..].into();
        for index in 1..node.operands.len() {
            let case = self.value(node.operands[index])?;
            if by_position {
                let matches = self.b.compare(Op::IEqual, selector, case);
                let here = self.b.u32_constant(index as u32);
                position = self.b.select(matches, here, position);
                operands.push((index as u32).into());
            } else {
                let word = |at: u32| Operand::Literal(self.b.literal(case, at as usize).unwrap_or(0));
                operands.extend((0..width.div_ceil(32)).map(word));
            }
            operands.push(Block(node.numbers[index]).into());
        }
        if by_position {
            operands[0] = position.into();
        }
        Ok((Op::Switch, operands))
    }
}
