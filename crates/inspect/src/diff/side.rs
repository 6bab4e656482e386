//! One of the two modules, with what is known of each instruction that does not depend on numbering.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::FxBuildHasher;
use spirel_core::binary::{Binary, Inst};
use spirel_core::grammar::{Decoration, Op};
use spirel_core::section::Section;

pub(super) fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// One module. Instructions are identified by their positions.
pub(super) struct Side<'a> {
    pub binary: &'a Binary<'a>,
    /// Each from its `OpFunction` to the next.
    pub functions: Vec<Range<usize>>,
    /// A hash of the opcode and the literals.
    pub shapes: Vec<u64>,
    /// A hash of the shape, and of the structure of each earlier instruction that it uses.
    pub structures: Vec<u64>,
    /// The names, decorations and entry points of each.
    annotations: Vec<Vec<usize>>,
    sections: Vec<Section>,
}

impl<'a> Side<'a> {
    pub fn new(binary: &'a Binary<'a>) -> Side<'a> {
        let count = binary.insts().len();
        let (functions, shapes, structures, sections) = Default::default();
        let mut side =
            Side { binary, functions, shapes, structures, annotations: vec![Vec::new(); count], sections };
        let mut section = Section::Capabilities;
        for (index, inst) in binary.insts().enumerate() {
            section = section.then(inst.op());
            side.sections.push(section);
            match side.functions.last_mut() {
                _ if section != Section::Definitions => {}
                Some(function) if inst.op() != Op::Function => function.end += 1,
                _ => side.functions.push(index..index + 1),
            }

            let mut words = inst.words.to_vec();
            let _ = binary.id_positions(inst, |at| words[at] = 0);
            let used = side.used(index);
            let parts: Vec<_> = used.iter().map(|&part| side.structures.get(part?)).collect();
            side.structures.push(hash((&words, parts)));
            side.shapes.push(hash(words));
            if let (Section::Names | Section::Annotations | Section::EntryPoints, Some(&Some(target))) =
                (section, used.first())
            {
                side.annotations[target].push(index);
            }
        }
        side
    }

    pub fn inst(&self, index: usize) -> Inst<'a> {
        self.binary.inst(index as u32)
    }

    pub fn index_of(&self, id: u32) -> Option<usize> {
        self.binary.definition_index(id).map(|index| index as usize)
    }

    /// The definition of each id that an instruction uses.
    pub fn used(&self, index: usize) -> Vec<Option<usize>> {
        let (inst, mut used) = (self.inst(index), Vec::new());
        let _ = self.binary.id_positions(inst, |at| {
            if at != inst.op().results() as usize {
                used.push(self.index_of(inst.words[at]));
            }
        });
        used
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> {
        self.sections.iter().copied()
    }

    pub fn members(&self, section: Section) -> impl Iterator<Item = usize> {
        (0..self.sections.len()).filter(move |&index| self.sections[index] == section)
    }

    /// Whether it defines an id that all functions can use.
    pub fn is_global(&self, index: usize) -> bool {
        let inst = self.inst(index);
        inst.result().is_some() && (self.sections[index] != Section::Definitions || inst.op() == Op::Function)
    }

    pub fn function_at(&self, start: usize) -> Range<usize> {
        let found = self.functions.binary_search_by_key(&start, |function| function.start);
        found.map_or(0..0, |at| self.functions[at].clone())
    }

    /// A hash of an instruction's annotations that have this opcode, if there are any.
    pub fn annotations(&self, index: usize, op: Op) -> Option<u64> {
        self.hash_annotations(index, |annotation| annotation.op() == op)
    }

    /// A hash of those of `decorations` that it has, if any.
    pub fn decorations(&self, index: usize, decorations: &[Decoration]) -> Option<u64> {
        let is_wanted = |&word: &u32| decorations.contains(&Decoration(word));
        self.hash_annotations(index, |annotation| {
            annotation.op() == Op::Decorate && annotation.operands().get(1).is_some_and(is_wanted)
        })
    }

    fn hash_annotations(&self, index: usize, is_wanted: impl Fn(Inst<'a>) -> bool) -> Option<u64> {
        let wanted = self.annotations[index].iter().filter(|&&annotation| is_wanted(self.inst(annotation)));
        // An entry point's word count depends on its interface, so only its model and name are hashed.
        let of_annotation =
            |&annotation: &usize| match (self.inst(annotation).op(), self.inst(annotation).operands()) {
                (Op::EntryPoint, [model, _, name @ ..]) => {
                    hash((model, spirel_core::binary::decode_string(name)))
                }
                _ => self.shapes[annotation],
            };
        wanted.map(of_annotation).reduce(u64::wrapping_add)
    }
}
