//! What a module declares outside its functions, with specialisation constants applied.
//!
//! The module need not be valid. A declaration that is malformed or not modelled is skipped, and a use of it is
//! an error. Decorations, names and execution modes come from the shared [`View`]. `layout` builds types,
//! `constants` evaluates constants, and `reflect` finds an entry point's interface, with `ports`, `modes`
//! and `declarations`.

mod constants;
mod declarations;
mod entry_point;
mod errors;
mod layout;
mod modes;
mod ports;
mod reflect;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::Result;
use spirel_core::binary::{Binary, Inst};
use spirel_core::grammar::{AddressingModel, Class, Op, StorageClass};
use spirel_core::view::{Names, View};

pub(crate) use declarations::{Declaration, Force, Qualifiers};
pub use entry_point::EntryPoint;
pub(crate) use errors::{cause_of, malformed, unsupported};
pub(crate) use reflect::{RUNTIME_DESCRIPTORS, Reflection};

use crate::address::Addressing;
use crate::interface::Constant;
use crate::types::{Kind, TypeId, Types};
use crate::{Cell, Setup};

/// The most cells in one value, and in all the registers of one invocation.
pub(crate) const MAX_CELLS: u32 = 1 << 22;

/// A variable outside any function.
#[derive(Clone, Copy)]
pub(crate) struct Global {
    pub id: u32,
    pub class: StorageClass,
    pub pointee: TypeId,
    pub initializer: Option<u32>,
}

pub(crate) struct Module<'a> {
    pub binary: &'a Binary<'a>,
    pub view: View<'a, 'a>,
    pub names: Names<'a>,
    pub addressing: Addressing,
    /// Whether pointers may leave the array that they point into.
    pub is_physical: bool,
    pub types: Types,
    type_ids: FxHashMap<u32, TypeId>,
    /// A variable's value is its address.
    values: FxHashMap<u32, SmallVec<[Cell; 1]>>,
    /// How many cells `values` holds.
    value_cells: u32,
    pub globals: Vec<Global>,
    pub constants: Vec<Constant>,
    /// The size of the smallest number, up to 4 bytes.
    pub granule: u32,
    holders: Holders,
    /// Whether it has cooperative matrices, whose types depend on `holders`.
    has_tiles: bool,
}

/// How many invocations share a cooperative matrix of each scope.
#[derive(Clone, Copy)]
struct Holders {
    subgroup: u32,
    workgroup: u32,
}

impl<'a> Module<'a> {
    pub fn read(binary: &'a Binary<'a>, setup: &Setup, entry: &EntryPoint, subgroup: u32) -> Module<'a> {
        let module = Module::read_for(binary, setup, Holders { subgroup, workgroup: subgroup });
        // The size of a workgroup may be a constant that is declared after the types that need it.
        match module.has_tiles.then(|| module.local_size(entry)).flatten() {
            Some(size) => {
                let workgroup = size.into_iter().fold(1, u32::saturating_mul).min(1 << 16);
                Module::read_for(binary, setup, Holders { subgroup, workgroup })
            }
            None => module,
        }
    }

    fn read_for(binary: &'a Binary<'a>, setup: &Setup, holders: Holders) -> Module<'a> {
        let mut module = Module {
            binary,
            view: View::new(binary),
            names: Names::new(binary),
            addressing: Addressing::WIDE,
            is_physical: false,
            types: Types::default(),
            type_ids: FxHashMap::default(),
            values: FxHashMap::default(),
            value_cells: 0,
            globals: Vec::new(),
            constants: Vec::new(),
            granule: 4,
            holders,
            has_tiles: false,
        };
        for inst in binary.preamble() {
            match (inst.op(), inst.op().class()) {
                (Op::MemoryModel, _) => module.read_memory_model(inst),
                (Op::Variable | Op::UntypedVariableKHR, _) => _ = module.declare_variable(inst),
                (Op::Undef | Op::PoisonKHR, _) | (_, Some(Class::ConstantCreation)) => {
                    _ = module.declare_constant(inst, setup)
                }
                (_, Some(Class::TypeDeclaration)) => module.declare_type(inst),
                _ => {}
            }
        }
        module
    }

    fn read_memory_model(&mut self, inst: Inst<'_>) {
        let model = inst.operands().first().map(|&word| AddressingModel(word));
        self.is_physical = matches!(model, Some(AddressingModel::Physical32 | AddressingModel::Physical64));
        if model == Some(AddressingModel::Physical32) {
            self.addressing = Addressing::NARROW;
        }
    }

    fn declare_variable(&mut self, inst: Inst<'_>) -> Option<()> {
        let id = inst.result()?;
        let (class, pointee, initializer) = match (inst.op(), inst.operands()) {
            (Op::UntypedVariableKHR, &[class, data, ref rest @ ..]) => {
                (StorageClass(class), self.ty(data).ok()?, rest.first())
            }
            (_, operands) => match self.types[self.type_of(id).ok()?].kind {
                Kind::Pointer { class, pointee, .. } => (class, pointee, operands.get(1)),
                _ => return None,
            },
        };
        let address = self.addressing.start_of(Addressing::variable_region(self.globals.len()));
        self.values.insert(id, [Cell::exact(address)].into());
        self.globals.push(Global { id, class, pointee, initializer: initializer.copied() });
        Some(())
    }

    /// The size of the subgroups for which its cooperative matrices are laid out, if it has any.
    pub fn tile_subgroup_size(&self) -> Option<u32> {
        self.has_tiles.then_some(self.holders.subgroup)
    }

    /// The type that `id` declares.
    pub fn ty(&self, id: u32) -> Result<TypeId> {
        self.type_ids.get(&id).copied().ok_or_else(|| match self.binary.definition(id) {
            Some(inst) => unsupported(inst.op()),
            None => malformed(format!("%{id} is not a type")),
        })
    }

    /// The type of the value `id`.
    pub fn type_of(&self, id: u32) -> Result<TypeId> {
        let ty = self.binary.definition(id).and_then(Inst::result_type);
        self.ty(ty.ok_or_else(|| malformed(format!("%{id} is not a value")))?)
    }

    /// The cells of a constant, or the address of a global variable.
    pub fn value(&self, id: u32) -> Option<&[Cell]> {
        self.values.get(&id).map(|cells| &cells[..])
    }

    /// The bits of a scalar constant that is defined.
    pub fn number(&self, id: u32) -> Option<u64> {
        match self.value(id)? {
            &[cell] if !cell.error_bound.is_undefined() => Some(cell.bits),
            _ => None,
        }
    }

    /// The position in `globals` of the variable `id`.
    pub fn global_index(&self, id: u32) -> Option<usize> {
        let index = (self.addressing.split(self.number(id)?).0 / 2).checked_sub(1)?;
        self.globals.get(index).filter(|global| global.id == id).map(|_| index)
    }

    /// The instructions of a function, from its `OpFunction` to just before its end.
    pub fn function(&self, id: u32) -> Result<impl Iterator<Item = Inst<'a>> + Clone + use<'a>> {
        let start = self.binary.definition(id).filter(|inst| inst.op() == Op::Function);
        let start = start.ok_or_else(|| malformed(format!("%{id} is not a function")))?;
        let binary = self.binary;
        let rest = (start.index..binary.insts().len() as u32).map(move |index| binary.inst(index));
        Ok(rest.take_while(|inst| inst.op() != Op::FunctionEnd))
    }
}
