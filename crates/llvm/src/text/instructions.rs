//! Instructions, and the constant expressions that mirror them.

use spirel_core::Result;

use super::Parser;
use super::lexer::{Name, Token, unescape_text};
use crate::model::*;

#[rustfmt::skip]
const REFUSED: &[&str] = &[
    "callbr", "indirectbr", "catchswitch", "catchret", "cleanupret",
    "catchpad", "cleanuppad", "va_arg",
];

/// What stands between a keyword and the operands.
struct Head {
    opcode: Opcode,
    flags: Flags,
}

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Result<Node> {
        let Some(Head { mut opcode, flags }) = self.computation_head()? else {
            return Err(self.expected("a value"));
        };
        if self.eat_word("inrange") {
            self.skip_parentheses()?;
        }
        self.expect(b'(')?;
        if let Opcode::Element(stepped) = &mut opcode {
            *stepped = self.ty()?;
            self.expect(b',')?;
        }
        let mut ty = Type::VOID;
        let operands = self.list(b')', |parser| {
            parser.eat_word("inrange");
            let operand = parser.operand()?;
            if parser.eat_word("to") {
                ty = parser.ty()?;
            }
            Ok(operand)
        })?;
        Ok(Node { flags, ..Node::new(ValueKind::Expression(opcode), ty, &operands) })
    }

    /// Takes the keyword, flags and predicate of an operation that a constant expression can have.
    fn computation_head(&mut self) -> Result<Option<Head>> {
        let word = self.word();
        let binary = by_keyword(INTEGER_OPS, word).or_else(|| by_keyword(FLOAT_OPS, word));
        let opcode = match word {
            "getelementptr" => Some(Opcode::Element(Type::VOID)),
            "select" => Some(Opcode::Select),
            "fneg" => Some(Opcode::Negate),
            "freeze" => Some(Opcode::Freeze),
            "extractelement" => Some(Opcode::ExtractElement),
            "insertelement" => Some(Opcode::InsertElement),
            "shufflevector" => Some(Opcode::Shuffle),
            "icmp" | "fcmp" => {
                self.next();
                let flags = self.flags();
                let table = if word == "icmp" { INTEGER_PREDICATES } else { FLOAT_PREDICATES };
                let op = self.keyword("a predicate", |word| by_keyword(table, word))?;
                return Ok(Some(Head { opcode: Opcode::Compare(op), flags }));
            }
            _ => binary.map(Opcode::Binary).or_else(|| by_keyword(CASTS, word).map(Opcode::Cast)),
        };
        let Some(opcode) = opcode else { return Ok(None) };
        self.next();
        Ok(Some(Head { opcode, flags: self.flags() }))
    }

    fn flags(&mut self) -> Flags {
        let mut flags = Flags::default();
        while let Some(flag) = Flags::named(self.word()) {
            flags |= flag;
            self.next();
        }
        flags
    }

    pub(super) fn instruction(&mut self) -> Result<(Node, Attachments)> {
        let mut attachments = Attachments::new();
        let mut node = match self.computation_head()? {
            Some(Head { opcode, flags }) => Node { flags, ..self.computation(opcode)? },
            None => self.other_instruction()?,
        };
        while self.eat(b',') {
            match self.token() {
                Token::Word("align") => node.access.align = self.alignment()?,
                Token::Word("addrspace") if matches!(node.opcode(), Some(Opcode::Alloca(_))) => {
                    let space = self.address_space()?;
                    node.ty = self.module.types.intern(TypeData::Pointer(space))?;
                }
                Token::Bang(kind) => {
                    self.next();
                    let md = self.metadata_operand()?;
                    match kind {
                        "dbg" => node.line = md,
                        DECORATIONS | LOOP => attachments.push((kind.to_owned(), md)),
                        _ => {}
                    }
                }
                _ => return Err(self.expected("`align` or metadata")),
            }
        }
        Ok((node, attachments))
    }

    fn computation(&mut self, mut opcode: Opcode) -> Result<Node> {
        if let Opcode::Element(stepped) = &mut opcode {
            *stepped = self.ty()?;
            self.expect(b',')?;
        }
        let first = self.operand()?;
        let mut node = Node::instruction(opcode, &[first]);
        match opcode {
            Opcode::Binary(_) | Opcode::Compare(_) => {
                self.expect(b',')?;
                node.operands.push(self.value(self.module[first].ty)?);
            }
            Opcode::Cast(_) => {
                self.expect_word("to")?;
                node.ty = self.ty()?;
            }
            _ => {
                while self.more_operands() {
                    node.operands.push(self.operand()?);
                }
            }
        }
        Ok(node)
    }

    /// Takes a comma, unless it starts what may trail an instruction.
    fn more_operands(&mut self) -> bool {
        self.eat_comma_before(|token| !matches!(token, Token::Bang(_) | Token::Word("align" | "addrspace")))
    }

    fn operands<const N: usize>(&mut self, opcode: Opcode) -> Result<Node> {
        let mut node = Node::instruction(opcode, &[]);
        for position in 0..N {
            if position > 0 {
                self.expect(b',')?;
            }
            node.operands.push(self.operand()?);
        }
        Ok(node)
    }

    fn other_instruction(&mut self) -> Result<Node> {
        if matches!(self.word(), "tail" | "musttail" | "notail") {
            self.next();
        }
        let word = self.word();
        let before = self.lexer.clone();
        if REFUSED.contains(&word) {
            return Err(unsupported(format!("the instruction `{word}`")).at(self.here()));
        }
        self.next();
        let flags = self.flags();
        let mut node = match word {
            "call" => self.call()?,
            "invoke" => self.invoke()?,
            "landingpad" => self.landing_pad()?,
            "resume" => Node { operands: Default::default(), ..self.operands::<1>(Opcode::Unreachable)? },
            "phi" => self.phi()?,
            "alloca" => self.alloca()?,
            "br" => self.branch()?,
            "switch" => self.switch()?,
            "ret" if self.eat_word("void") => Node::instruction(Opcode::Return, &[]),
            "ret" => self.operands::<1>(Opcode::Return)?,
            "unreachable" => Node::instruction(Opcode::Unreachable, &[]),
            "extractvalue" => self.operands::<1>(Opcode::ExtractValue)?,
            "insertvalue" => self.operands::<2>(Opcode::InsertValue)?,
            "load" => {
                let ty = self.ty()?;
                self.expect(b',')?;
                Node { ty, ..self.operands::<1>(Opcode::Load)? }
            }
            "store" => {
                let mut node = self.operands::<2>(Opcode::Store)?;
                node.operands.reverse();
                node
            }
            "fence" => Node::instruction(Opcode::Fence, &[]),
            "cmpxchg" => self.operands::<3>(Opcode::CompareExchange)?,
            "atomicrmw" => {
                let modify = self.keyword("an atomic operation", |word| by_keyword(MODIFICATIONS, word))?;
                self.operands::<2>(Opcode::Modify(modify))?
            }
            _ => {
                self.lexer = before;
                return Err(self.expected("an instruction"));
            }
        };
        node.flags |= flags;
        match word {
            "extractvalue" | "insertvalue" => {
                while self.more_operands() {
                    node.numbers.push(self.number()?);
                }
            }
            "load" | "store" | "fence" | "cmpxchg" | "atomicrmw" => self.atomicity(&mut node.access)?,
            _ => {}
        }
        Ok(node)
    }

    fn atomicity(&mut self, access: &mut Access) -> Result<()> {
        if self.eat_word("syncscope") {
            self.expect(b'(')?;
            access.scope = scope_named(&unescape_text(self.string()?));
            self.expect(b')')?;
        }
        for ordering in [&mut access.ordering, &mut access.failure] {
            *ordering = by_keyword(ORDERINGS, self.word());
            if ordering.is_some() {
                self.next();
            }
        }
        Ok(())
    }

    fn alloca(&mut self) -> Result<Node> {
        let content = self.ty()?;
        let count = if self.more_operands() {
            self.operand()?
        } else {
            let ty = self.module.types.intern(TypeData::Int(32))?;
            self.module.add(self.module.scalar(ty, [1]))
        };
        let ty = self.module.types.intern(TypeData::Pointer(0))?;
        Ok(Node { ty, ..Node::instruction(Opcode::Alloca(content), &[count]) })
    }

    fn call(&mut self) -> Result<Node> {
        let space = self.prefix()?.space;
        let stated = self.ty()?;
        let name = self.token();
        let callee = self.callee(space)?;
        self.expect(b'(')?;
        let args = self.list(b')', Self::argument)?;
        let mut flags = Flags::empty();
        while !self.at_end_of_line()
            && !matches!(self.token(), Token::Punctuation(b',' | b'}') | Token::Word("to"))
        {
            if !self.eat(b'[') {
                // An attribute.
                self.skip()?;
            } else if self.list(b']', Self::bundle)?.iter().any(|tag| by_keyword(HINT_BUNDLES, tag).is_none())
            {
                flags = Flags::BUNDLE;
            }
        }
        let signature = if let TypeData::Function { .. } = self.module.types[stated] {
            stated
        } else {
            let params = args.iter().map(|arg| self.module[arg.0].ty).collect();
            self.module.types.intern(TypeData::Function { result: stated, params, variadic: false })?
        };
        let callee = match name {
            Token::Global(Name::Text(name)) if name.starts_with("llvm.") => {
                self.intrinsic(name, signature, callee)
            }
            _ => callee,
        };
        let mut node = Node { flags, ..Node::instruction(Opcode::Call(signature), &[callee]) };
        node.operands.extend(args.iter().map(|arg| arg.0));
        node.numbers.extend(args.iter().map(|arg| arg.1));
        Ok(node)
    }

    /// Nothing on a device unwinds, so this is a call, and the branch that is left in `continuation`.
    fn invoke(&mut self) -> Result<Node> {
        let call = self.call()?;
        self.expect_word("to")?;
        self.continuation = Some(self.label()?);
        self.expect_word("unwind")?;
        self.label().map(|_| call)
    }

    fn landing_pad(&mut self) -> Result<Node> {
        let ty = self.ty()?;
        self.eat_word("cleanup");
        while self.eat_word("catch") || self.eat_word("filter") {
            self.operand()?;
        }
        Ok(Node::landing_pad(ty))
    }

    /// Takes an operand bundle, and gives its tag.
    fn bundle(&mut self) -> Result<&'a str> {
        let tag = self.string()?;
        self.skip_parentheses().map(|()| tag)
    }

    /// Parses an argument of a call, and its alignment.
    fn argument(&mut self) -> Result<(Value, u32)> {
        let ty = self.ty()?;
        let attributes = self.parameter_attributes()?;
        if self.module.types[ty] == TypeData::Metadata {
            let kind = ValueKind::Metadata(self.metadata_operand()?);
            return Ok((self.module.add(Node::new(kind, ty, &[])), 0));
        }
        Ok((self.value(ty)?, attributes.align))
    }

    fn phi(&mut self) -> Result<Node> {
        let mut node = Node { ty: self.ty()?, ..Node::instruction(Opcode::Phi, &[]) };
        while self.eat(b'[') {
            node.operands.push(self.value(node.ty)?);
            self.expect(b',')?;
            node.numbers.push(self.block()?);
            self.expect(b']')?;
            self.more_operands();
        }
        Ok(node)
    }

    fn branch(&mut self) -> Result<Node> {
        let mut node = Node::instruction(Opcode::Branch, &[]);
        if self.word() != "label" {
            node.operands.push(self.operand()?);
            self.expect(b',')?;
            node.numbers.push(self.label()?);
            self.expect(b',')?;
        }
        node.numbers.push(self.label()?);
        Ok(node)
    }

    fn switch(&mut self) -> Result<Node> {
        let mut node = Node::instruction(Opcode::Switch, &[]);
        while node.operands.is_empty() || !self.eat(b']') {
            node.operands.push(self.operand()?);
            self.expect(b',')?;
            node.numbers.push(self.label()?);
            if node.operands.len() == 1 {
                self.expect(b'[')?;
            }
        }
        Ok(node)
    }

    fn label(&mut self) -> Result<u32> {
        self.expect_word("label")?;
        self.block()
    }

    fn block(&mut self) -> Result<u32> {
        let Token::Local(name) = self.token() else { return Err(self.expected("a block")) };
        let number = self.block_named(name);
        self.next();
        Ok(number)
    }
}
