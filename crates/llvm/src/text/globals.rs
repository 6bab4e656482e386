//! The top level of a module: its target, variables, aliases and functions.

use spirel_core::{Location, Result};

use super::lexer::{Name, Token, unescape_text};
use super::values::{Sigil, narrow};
use super::{Parser, Scope, error_at};
use crate::model::{
    Alias, Attachments, Attributes, Function, Linkage, MetadataId, Node, Type, TypeData, Value, ValueKind,
    Variable, unsupported,
};

impl<'a> Parser<'a> {
    pub(super) fn entity(&mut self) -> Result<()> {
        let span = self.lexer.span.clone();
        match self.token() {
            Token::Word("source_filename" | "uselistorder" | "uselistorder_bb")
            | Token::Punctuation(b'^') => {
                return self.skip_line();
            }
            // A comdat.
            Token::Word(word) if word.starts_with('$') => return self.skip_line(),
            Token::Word("module") => return Err(unsupported("inline assembly").at(self.here())),
            _ => {}
        }
        match self.next() {
            Token::Word("target") => self.target(),
            Token::Word("attributes") => self.attribute_group(),
            Token::Word("declare") => self.function(false),
            Token::Word("define") => self.function(true),
            Token::Global(name) => self.variable(name, span),
            Token::Bang(name) => self.metadata_definition(name),
            // A named type is read where it is used, and here only so that its errors are found.
            Token::Local(_) => {
                self.expect(b'=')?;
                self.expect_word("type")?;
                self.ty().map(drop)
            }
            _ => Err(error_at(span, "expected a definition or a declaration of LLVM IR")),
        }
    }

    fn target(&mut self) -> Result<()> {
        if self.eat_word("triple") {
            self.expect(b'=')?;
            self.module.triple_location = self.here();
            self.module.triple = unescape_text(self.string()?);
        } else {
            self.expect_word("datalayout")?;
            self.expect(b'=')?;
            self.module.layout_location = self.here();
            self.module.layout = unescape_text(self.string()?);
        }
        Ok(())
    }

    fn variable(&mut self, name: Name<'a>, span: std::ops::Range<usize>) -> Result<()> {
        self.expect(b'=')?;
        let prefix = self.prefix()?;
        if self.eat_word("alias") {
            self.ty()?;
            self.expect(b',')?;
            // An expression may stand here without its type.
            let target = if self.word() == "ptr" { self.operand()? } else { self.untyped_expression()? };
            let node = Node::new(ValueKind::Alias, self.module[target].ty, &[target]);
            let value = self.define(Sigil::Global, name, node, span)?;
            self.module.aliases.push(Alias { value, name: name.symbol(), linkage: prefix.linkage });
            return Ok(());
        }
        let is_constant = self.eat_word("constant");
        if !is_constant {
            self.expect_word("global")?;
        }
        let content = self.ty()?;
        let initializer = if prefix.is_declaration { None } else { Some(self.value(content)?) };
        let mut align = 0;
        let mut attachments = Attachments::new();
        while !self.at_end_of_line() {
            match self.token() {
                Token::Word("align") => align = self.alignment()?,
                Token::Bang(_) => attachments.push(self.attachment()?),
                _ => self.skip()?,
            }
        }
        let ty = self.intern(span.start, TypeData::Pointer(prefix.space))?;
        let node = Node::new(ValueKind::Variable(self.module.variables.len()), ty, &[]);
        let value = self.define(Sigil::Global, name, node, span)?;
        self.module.attach(value, attachments);
        let name = name.symbol();
        let linkage = prefix.linkage;
        self.module.variables.push(Variable {
            value,
            name,
            linkage,
            content,
            initializer,
            is_constant,
            is_thread_local: prefix.is_thread_local,
            is_set_outside: prefix.is_set_outside,
            align,
        });
        Ok(())
    }

    fn untyped_expression(&mut self) -> Result<Value> {
        let mut node = self.expression()?;
        self.module.infer_type(&mut node)?;
        Ok(self.module.add(node))
    }

    fn function(&mut self, has_body: bool) -> Result<()> {
        let index = self.module.functions.len();
        let mut attachments = Attachments::new();
        while let Token::Bang(_) = self.token() {
            attachments.push(self.attachment()?);
        }
        let prefix = self.prefix()?;
        let result = self.ty()?;
        let span = self.lexer.span.clone();
        let Token::Global(name) = self.token() else { return Err(self.expected("the function's name")) };
        self.next();
        self.expect(b'(')?;
        let params = self.list(b')', Self::parameter)?;
        let variadic = params.iter().any(Option::is_none);
        let params: Vec<(Value, Attributes)> = params.into_iter().flatten().collect();
        let types = params.iter().map(|param| self.module[param.0].ty).collect();
        let signature = self.intern(span.start, TypeData::Function { result, params: types, variadic })?;

        let mut attributes = Attributes::default();
        let mut space = 0;
        loop {
            let header_ends = if has_body { self.eat(b'{') } else { self.at_end_of_line() };
            if header_ends {
                break;
            }
            match self.token() {
                Token::Bang(_) => attachments.push(self.attachment()?),
                Token::Word("addrspace") => space = self.address_space()?,
                Token::Hash(group) => {
                    self.next();
                    self.group_uses.push((index, group));
                }
                _ => self.function_attribute(&mut attributes)?,
            }
        }
        let ty = self.intern(span.start, TypeData::Pointer(space))?;
        let value = self.define(Sigil::Global, name, Node::new(ValueKind::Function(index), ty, &[]), span)?;
        self.module.attach(value, attachments);
        let blocks = if has_body { self.body()? } else { Vec::new() };
        self.scope = Scope::default();
        self.module.functions.push(Function {
            value,
            name: name.symbol(),
            linkage: prefix.linkage,
            signature,
            is_kernel: prefix.is_kernel,
            attributes,
            params,
            blocks,
        });
        Ok(())
    }

    /// The callee of a call of an intrinsic, which `mentioned` names. An intrinsic needs no declaration, and may then leave
    /// the types out of its name, so each signature gets a function of its own.
    pub(super) fn intrinsic(&mut self, name: &'a str, signature: Type, mentioned: Value) -> Value {
        *self.intrinsics.entry((name, signature)).or_insert_with(|| {
            let value = self.module.add(self.module[mentioned].clone());
            self.intrinsic_order.push((name, signature, value));
            value
        })
    }

    /// Declares the intrinsics that are called.
    pub(super) fn declare_intrinsics(&mut self) -> Result<()> {
        for (name, signature, value) in std::mem::take(&mut self.intrinsic_order) {
            let kind = ValueKind::Function(self.module.functions.len());
            self.module[value].kind = kind;
            let mentioned = &mut self.module[self.globals[&Name::Text(name)]];
            if mentioned.kind == ValueKind::Reserved {
                mentioned.kind = kind;
            }
            let types = self.module.types.signature(signature)?.1.to_vec();
            let param =
                |ty| (self.module.add(Node::new(ValueKind::Parameter, ty, &[])), Attributes::default());
            let params = types.into_iter().map(param).collect();
            self.module.functions.push(Function {
                value,
                name: unescape_text(name),
                linkage: Linkage::External,
                signature,
                is_kernel: false,
                attributes: Attributes::default(),
                params,
                blocks: Vec::new(),
            });
        }
        Ok(())
    }

    fn attachment(&mut self) -> Result<(String, MetadataId)> {
        let Token::Bang(kind) = self.token() else { return Err(self.expected("metadata")) };
        self.next();
        Ok((unescape_text(kind), self.metadata_operand()?))
    }

    /// Parses a parameter, or returns `None` for `...`.
    fn parameter(&mut self) -> Result<Option<(Value, Attributes)>> {
        if self.eat_word("...") {
            return Ok(None);
        }
        let start = self.lexer.span.start;
        let ty = self.ty()?;
        let attributes = self.parameter_attributes()?;
        let name = self.local_name();
        let name = self.scope.name_or_next(name);
        let value =
            self.define(Sigil::Local, name, Node::new(ValueKind::Parameter, ty, &[]), self.since(start))?;
        Ok(Some((value, attributes)))
    }

    fn local_name(&mut self) -> Option<Name<'a>> {
        let Token::Local(name) = self.token() else { return None };
        self.next();
        Some(name)
    }

    fn body(&mut self) -> Result<Vec<Vec<Value>>> {
        let mut blocks: Vec<Vec<Value>> = Vec::new();
        while blocks.is_empty() || !self.eat(b'}') {
            if self.word() == "uselistorder" {
                self.skip_line()?;
                continue;
            }
            let span = self.lexer.span.clone();
            let label = if let Token::Label(name) = self.token() { Some(name) } else { None };
            let name = self.scope.name_or_next(label);
            let number = self.block_named(name) as usize;
            if label.is_some() {
                self.next();
            }
            blocks.resize(blocks.len().max(number + 1), Vec::new());
            if !blocks[number].is_empty() {
                return Err(error_at(span, "this label is defined twice"));
            }
            while !blocks[number].last().is_some_and(|&last| self.module[last].is_terminator()) {
                blocks[number].push(self.statement()?);
                blocks[number]
                    .extend(self.continuation.take().map(|to| self.module.add(Node::continuation(to))));
            }
        }
        let is_missing = |number: u32| blocks.get(number as usize).is_none_or(Vec::is_empty);
        let missing = self.scope.blocks.values().filter(|block| is_missing(block.0));
        if let Some((_, span)) = missing.min_by_key(|block| block.0) {
            return Err(error_at(span.clone(), "this label is never defined"));
        }
        self.check_defined(self.scope.values.values().copied())?;
        Ok(blocks)
    }

    /// The number of the block that the current token mentions as `name`.
    pub(super) fn block_named(&mut self, name: Name<'a>) -> u32 {
        let next = self.scope.blocks.len() as u32;
        self.scope.blocks.entry(name).or_insert((next, self.lexer.span.clone())).0
    }

    /// An instruction, with the name of its result.
    fn statement(&mut self) -> Result<Value> {
        let records = self.debug_records()?;
        let start = self.lexer.span.start;
        let name = self.local_name();
        if name.is_some() {
            self.expect(b'=')?;
        }
        let (mut node, attachments) = self.instruction()?;
        let span = self.since(start);
        self.module.infer_type(&mut node).map_err(|error| error.at(Location::Text(span.clone())))?;
        let value = if node.ty != Type::VOID {
            let name = self.scope.name_or_next(name);
            self.define(Sigil::Local, name, node, span)?
        } else if name.is_some() {
            return Err(error_at(span, "this instruction has no result to name"));
        } else {
            self.module.add(Node { span: narrow(span), ..node })
        };
        self.module.attach(value, attachments);
        if !records.is_empty() {
            self.module.records.insert(value, records);
        }
        Ok(value)
    }
}
