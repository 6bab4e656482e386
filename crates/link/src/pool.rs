//! The instructions of all inputs. An id is the position of the instruction that defines it.

use rustc_hash::FxHashMap;
use spirel_core::binary::{Binary, decode_string};
use spirel_core::grammar::{Decoration, Op, Results};
use spirel_core::section::Section;
use spirel_core::{Diagnostic, Result};

pub(crate) type Id = usize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Word {
    Literal(u32),
    Id(Id),
}

impl Word {
    pub fn literal(&self) -> Option<u32> {
        if let &Word::Literal(literal) = self { Some(literal) } else { None }
    }
}

#[derive(Clone)]
pub(crate) struct Item {
    pub op: Op,
    pub ty: Option<Id>,
    /// The operands after the result id.
    pub operands: Vec<Word>,
    pub section: Section,
    /// The position of the input that the instruction came from.
    pub input: usize,
    /// The id that replaces this one: itself, unless it was merged with another.
    pub replacement: Id,
    pub is_removed: bool,
    /// The instruction's names and decorations.
    pub annotations: Vec<Id>,
    /// New instructions to write just before it. They count as removed, so that they are written only there.
    pub prelude: Vec<Id>,
    /// In a multi-target module, the constant on which it depends.
    pub condition: Option<Id>,
}

impl Item {
    pub fn has_result(&self) -> bool {
        self.op.results() != Results::None
    }

    /// The operand at `position`, if it is an id.
    pub fn id(&self, position: usize) -> Option<Id> {
        match self.operands.get(position) {
            Some(&Word::Id(id)) => Some(id),
            _ => None,
        }
    }

    /// The instruction's result type, and those of its operands that are ids.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> {
        self.ty.into_iter().chain((0..self.operands.len()).filter_map(|position| self.id(position)))
    }

    /// The instruction's literals from `position` on.
    pub fn literals(&self, position: usize) -> Vec<u32> {
        self.operands.iter().skip(position).map_while(Word::literal).collect()
    }

    pub fn string(&self, position: usize) -> String {
        decode_string(&self.literals(position))
    }
}

#[derive(Default)]
pub(crate) struct Pool<'a> {
    pub items: Vec<Item>,
    /// What each input is called.
    pub names: Vec<&'a str>,
}

impl std::ops::Index<Id> for Pool<'_> {
    type Output = Item;

    fn index(&self, id: Id) -> &Item {
        &self.items[id]
    }
}

impl<'a> Pool<'a> {
    pub fn add(&mut self, name: &'a str, binary: &Binary<'_>) -> Result<()> {
        let (base, input, mut section) = (self.items.len(), self.names.len(), Section::Capabilities);
        self.names.push(name);
        let mut positions = Vec::new();
        for inst in binary.insts() {
            let mut words: Vec<Word> = inst.words.iter().map(|&word| Word::Literal(word)).collect();
            positions.clear();
            binary.id_positions(inst, |at| positions.push(at)).map_err(|error| error.diagnose(inst))?;
            for &at in &positions {
                let undefined =
                    || Diagnostic::new("undefined-id", format!("%{} is not defined", inst.words[at]));
                words[at] =
                    Word::Id(base + binary.definition_index(inst.words[at]).ok_or_else(undefined)? as usize);
            }
            section = section.then(inst.op());
            let ty = match (inst.result_type(), words.get(1)) {
                (Some(_), Some(&Word::Id(ty))) => Some(ty),
                _ => None,
            };
            words.drain(..=inst.op().results() as usize);
            self.push(inst.op(), ty, words, section, input);
        }
        self.flatten_groups(base);
        for annotation in base..self.items.len() {
            if let Some(target) = self.target(annotation) {
                self.items[target].annotations.push(annotation);
            }
        }
        Ok(())
    }

    pub fn push(
        &mut self,
        op: Op,
        ty: Option<Id>,
        operands: Vec<Word>,
        section: Section,
        input: usize,
    ) -> Id {
        let replacement = self.items.len();
        let (annotations, prelude) = (Vec::new(), Vec::new());
        self.items.push(Item {
            op,
            ty,
            operands,
            section,
            input,
            replacement,
            is_removed: false,
            annotations,
            prelude,
            condition: None,
        });
        replacement
    }

    /// Makes an instruction in the section and the input of `origin`.
    pub fn create(&mut self, origin: Id, op: Op, ty: Option<Id>, operands: Vec<Word>) -> Id {
        self.push(op, ty, operands, self[origin].section, self[origin].input)
    }

    /// Puts an instruction that was just made before `anchor`.
    pub fn precede(&mut self, anchor: Id, id: Id) {
        self.items[id].is_removed = true;
        self.items[anchor].prelude.push(id);
    }

    /// What `id` names or decorates.
    pub fn target(&self, id: Id) -> Option<Id> {
        let is_annotation = matches!(self[id].section, Section::Names | Section::Annotations);
        self[id].id(0).filter(|_| is_annotation && !self[id].has_result() && !self[id].is_removed)
    }

    /// Gives each target of a decoration group the decorations themselves.
    fn flatten_groups(&mut self, base: Id) {
        let is_of_group =
            |&annotation: &Id| self.target(annotation).is_some_and(|id| self[id].op == Op::DecorationGroup);
        let annotations: Vec<Id> = (base..self.items.len()).filter(is_of_group).collect();
        let (mut uses, mut decorations) = (Vec::new(), FxHashMap::<_, Vec<Id>>::default());
        for &annotation in &annotations {
            match self[annotation].op {
                Op::GroupDecorate | Op::GroupMemberDecorate => uses.push(annotation),
                _ => decorations.entry(self[annotation].id(0)).or_default().push(annotation),
            }
        }
        for user in uses {
            let width = if self[user].op == Op::GroupDecorate { 1 } else { 2 };
            for &annotation in decorations.get(&self[user].id(0)).into_iter().flatten() {
                let op = match (width, self[annotation].op) {
                    (_, Op::Name) => continue,
                    (2, Op::Decorate) => Op::MemberDecorate,
                    (2, Op::DecorateString) => Op::MemberDecorateString,
                    (2, Op::DecorateId) => Op::MemberDecorateIdEXT,
                    (_, op) => op,
                };
                for target in self[user].operands[1..].to_vec().chunks(width) {
                    self.create(annotation, op, None, [target, &self[annotation].operands[1..]].concat());
                }
            }
        }
        annotations.into_iter().for_each(|annotation| self.items[annotation].is_removed = true);
        self.items[base..].iter_mut().for_each(|item| item.is_removed |= item.op == Op::DecorationGroup);
    }

    /// The instructions that are left.
    pub fn live(&self) -> impl Iterator<Item = (Id, &Item)> {
        self.items.iter().enumerate().filter(|(_, item)| !item.is_removed)
    }

    /// The decorations of `target` and its members.
    pub fn decorations(&self, target: Id) -> impl Iterator<Item = Id> {
        self[target]
            .annotations
            .iter()
            .copied()
            .filter(|&annotation| self[annotation].section == Section::Annotations)
    }

    /// The instructions with this opcode that are left.
    pub fn all(&self, op: Op) -> Vec<Id> {
        self.live().filter(|(_, item)| item.op == op).map(|(id, _)| id).collect()
    }

    /// Whether `annotation` is an `OpDecorate` of this kind.
    pub fn is_decoration(&self, annotation: Id, decoration: Decoration) -> bool {
        self[annotation].op == Op::Decorate
            && self[annotation].operands.get(1) == Some(&Word::Literal(decoration.0))
    }

    /// The instruction that gives `target` itself this decoration.
    pub fn decoration(&self, target: Id, decoration: Decoration) -> Option<Id> {
        self.decorations(target).find(|&annotation| self.is_decoration(annotation, decoration))
    }

    /// The first operand of that decoration.
    pub fn decoration_value(&self, target: Id, decoration: Decoration) -> Option<u32> {
        self[self.decoration(target, decoration)?].operands.get(2)?.literal()
    }

    /// The instructions of a function, or else just `id`.
    pub fn span(&self, id: Id) -> std::ops::RangeInclusive<Id> {
        let is_last = |&at: &Id| self[id].op != Op::Function || self[at].op == Op::FunctionEnd;
        id..=(id..self.items.len()).find(is_last).unwrap_or(id)
    }

    /// Records that `replacement` replaces `id`, and removes `id` with its body, names and decorations.
    pub fn merge(&mut self, id: Id, replacement: Id) {
        self.items[id].replacement = replacement;
        for part in self.span(id) {
            for removed in std::mem::take(&mut self.items[part].annotations).into_iter().chain([part]) {
                self.items[removed].is_removed = true;
            }
        }
    }

    /// Replaces all uses of each id that was merged.
    pub fn replace_uses(&mut self) {
        let replacements: Vec<Id> = self.items.iter().map(|item| item.replacement).collect();
        for item in &mut self.items {
            item.ty = item.ty.map(|ty| replacements[ty]);
            for word in &mut item.operands {
                if let Word::Id(id) = word {
                    *id = replacements[*id];
                }
            }
        }
    }

    /// The name of the input that `id` came from.
    pub fn origin(&self, id: Id) -> &'a str {
        self.names[self[id].input]
    }
}
