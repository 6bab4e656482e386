//! A whole module: the arena, and the lists that order it.

use spirel_core::Version;
use spirel_core::binary::Header;
use spirel_core::grammar::{Capability, Op};
use spirel_core::text::{GENERATOR, one_line};

use crate::{Arena, DebugLocKind, Function, Id};

/// A module that can be changed. [`Module::load`] makes one, and [`Module::emit`] writes it.
#[derive(Clone)]
pub struct Module {
    /// The header that the module was loaded with.
    pub header: Header,
    /// The instructions, and the list of global declarations.
    pub arena: Arena,
    /// What precedes the names: capabilities, extensions, imports, the memory model, entry points,
    /// execution modes, strings and sources.
    pub preamble: Vec<Id>,
    /// The `OpModuleProcessed` instructions.
    pub processes: Vec<Id>,
    /// The decoration groups, and the instructions that apply them.
    pub groups: Vec<Id>,
    /// The functions, in order.
    pub functions: Vec<Function>,
    /// The instructions that the grammar could not fully decode.
    pub undecoded: Vec<Id>,
    /// Whether to write each location instruction exactly where it was, redundant or not. This makes an unchanged
    /// module come out as it went in, and must be turned off by whoever edits the module.
    pub debug_locs_as_loaded: bool,
    /// The number that each loaded node had in the binary, or 0.
    pub(crate) numbers: Vec<u32>,
    /// The node after the last instruction, which follows any location instructions that end the module.
    pub(crate) end: Id,
}

impl Module {
    /// An empty module to build into.
    pub fn new(version: Version) -> Module {
        Module {
            header: Header { version, generator: GENERATOR, bound: 1, schema: 0 },
            arena: Arena::with_capacity(0, 0),
            preamble: Vec::new(),
            processes: Vec::new(),
            groups: Vec::new(),
            functions: Vec::new(),
            undecoded: Vec::new(),
            debug_locs_as_loaded: false,
            numbers: Vec::new(),
            end: Id::NONE,
        }
    }

    /// The instructions of the preamble that have this opcode.
    pub fn preamble_of(&self, op: Op) -> impl Iterator<Item = Id> + Clone {
        self.preamble.iter().copied().filter(move |&id| self.arena.op(id) == op)
    }

    /// Puts the imports that [`Arena::import_of`] made into the preamble.
    pub fn list_imports(&mut self) {
        while let Some(import) = self.arena.new_imports.pop() {
            let at = self.preamble.iter().position(|&id| self.arena.op(id) == Op::MemoryModel);
            self.preamble.insert(at.unwrap_or(self.preamble.len()), import);
        }
    }

    /// The capabilities that the module declares, and all that those imply.
    pub fn capabilities(&self) -> Vec<Capability> {
        let declared = self.preamble_of(Op::Capability).filter_map(|id| self.arena.literal(id, 0));
        let mut pending: Vec<Capability> = declared.map(Capability).collect();
        let mut all = Vec::new();
        while let Some(capability) = pending.pop() {
            if let Err(at) = all.binary_search(&capability) {
                all.insert(at, capability);
                pending.extend(capability.entry().map_or(&[][..], |entry| entry.capabilities()));
            }
        }
        all
    }

    /// Declares `capability`, unless it is declared or implied.
    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities().contains(&capability) {
            let at = self.preamble.iter().take_while(|&&id| self.arena.op(id) == Op::Capability).count();
            self.preamble.insert(at, self.arena.create(Op::Capability, Id::NONE, &[capability.0.into()]));
        }
    }

    /// Finds or adds the `OpExtension` or `OpExtInstImport` of this name. An import that is added this way is not
    /// registered with the arena.
    pub fn declare_named(&mut self, op: Op, name: &str) -> Id {
        if let Some(id) = self.preamble_of(op).find(|&id| self.arena.string(id) == name) {
            return id;
        }
        let words: Vec<_> = spirel_core::binary::encode_string(name.as_bytes()).map(Into::into).collect();
        let id = self.arena.create(op, Id::NONE, &words);
        let is_earlier = |&&id: &&Id| [Op::Capability, Op::Extension, op].contains(&self.arena.op(id));
        self.preamble.insert(self.preamble.iter().take_while(is_earlier).count(), id);
        id
    }

    /// Whether the module's control flow must be structured, as a shader's must.
    pub fn is_structured(&self) -> bool {
        self.capabilities().contains(&Capability::Shader)
    }

    /// How a message refers to `id`: by its name, or else by its number in the input.
    pub fn describe(&self, id: Id) -> String {
        match (self.arena.name(id), self.numbers.get(id.index())) {
            (Some(name), _) if !name.is_empty() => format!("`{}`", one_line(&name)),
            (_, Some(&number)) if number != 0 => format!("%{number}"),
            _ => format!("an {}", self.arena.op(id)),
        }
    }

    /// Where in the source `id` comes from, as `file:line`.
    pub fn source_line(&self, id: Id) -> Option<String> {
        let (arena, position) = (&self.arena, self.arena.debug_loc_data(self.arena.debug_loc(id)));
        let (file, line) =
            match (position[DebugLocKind::Line as usize], position[DebugLocKind::DebugLine as usize]) {
                (Id::NONE, loc_inst) => {
                    (arena.arg(arena.arg(loc_inst, 2), 2), arena.constant_bits(arena.arg(loc_inst, 3))?)
                }
                (loc_inst, _) => (arena.arg(loc_inst, 0), arena.literal(loc_inst, 1)?.into()),
            };
        Some(format!("{}:{line}", one_line(&arena.string(file))))
    }

    /// The position of `id` among the instructions of the binary, if it came from there.
    pub fn loaded_index(&self, id: Id) -> Option<u32> {
        (id.is_some() && id < self.end).then(|| id.0 - 1)
    }
}
