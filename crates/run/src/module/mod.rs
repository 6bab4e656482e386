//! What a module declares outside its functions, with specialisation constants applied.
//!
//! The module need not be valid. A declaration that is malformed or not modelled is left out, and whatever
//! uses it says so. `annotations` holds names and decorations, `layout` builds types, `constants` evaluates
//! constants, and `reflect` finds an entry point's interface.

mod annotations;
mod constants;
mod layout;
mod reflect;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::binary::{Binary, Inst, decode_string, string_len};
use spirel_core::grammar::{AddressingModel, Class, ExecutionModel, Op, StorageClass};
use spirel_core::{Diagnostic, Result};

use annotations::Annotations;
pub(crate) use reflect::{RUNTIME_DESCRIPTORS, Reflection};

use crate::address::Addressing;
use crate::interface::Constant;
use crate::types::{Kind, TypeError, TypeId, Types};
use crate::{Cell, Setup, Stage};

/// The most cells in one value, and in all the registers of one invocation.
pub(crate) const MAX_CELLS: u32 = 1 << 22;

/// An `OpEntryPoint`.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// What it declares itself to be.
    pub model: ExecutionModel,
    pub(crate) function: u32,
    pub(crate) variables: Vec<u32>,
}

impl EntryPoint {
    /// All that a module has.
    pub fn all(binary: &Binary<'_>) -> Vec<EntryPoint> {
        let preamble = binary.insts().take_while(|inst| inst.op() != Op::Function);
        preamble.filter(|inst| inst.op() == Op::EntryPoint).filter_map(EntryPoint::read).collect()
    }

    fn read(inst: Inst<'_>) -> Option<EntryPoint> {
        let (&[model, function], rest) = inst.operands().split_first_chunk()?;
        let variables = rest[string_len(rest)?..].to_vec();
        Some(EntryPoint { name: decode_string(rest), model: ExecutionModel(model), function, variables })
    }

    /// Its stage, if jobs exist for it.
    pub fn stage(&self) -> Result<Stage> {
        match self.model {
            ExecutionModel::GLCompute => Ok(Stage::Compute),
            ExecutionModel::Vertex => Ok(Stage::Vertex),
            ExecutionModel::Fragment => Ok(Stage::Fragment),
            ExecutionModel::Kernel => Ok(Stage::Kernel),
            model => Err(unsupported(format!("the {model} stage"))),
        }
    }

    /// Whether `setup` could mean it.
    pub fn matches(&self, setup: &Setup) -> bool {
        setup.entry.as_ref().is_none_or(|name| *name == self.name)
            && setup.stage.is_none_or(|stage| self.stage().ok() == Some(stage))
    }

    pub(crate) fn choose(binary: &Binary<'_>, setup: &Setup) -> Result<EntryPoint> {
        let all = EntryPoint::all(binary);
        let mut matching = all.iter().filter(|entry| entry.matches(setup));
        let problem = match (matching.next(), matching.next(), &setup.entry) {
            (Some(entry), None, _) => return Ok(entry.clone()),
            _ if all.is_empty() => {
                return Err(Diagnostic::new("entry-point", "the module has no entry point"));
            }
            (None, _, Some(name)) => format!("there is no entry point `{name}`"),
            (None, _, None) => "there is no entry point of that stage".into(),
            _ => "there are several entry points, so one must be chosen with --entry".into(),
        };
        let names: Vec<_> = all.iter().map(|entry| format!("`{}` ({})", entry.name, entry.model)).collect();
        Err(Diagnostic::new("entry-point", problem).with_help(format!("the module has {}", names.join(", "))))
    }
}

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
    pub annotations: Annotations<'a>,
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
    pub modes: Vec<Inst<'a>>,
    /// The size of the smallest number, up to 4 bytes.
    pub granule: u32,
}

impl<'a> Module<'a> {
    pub fn read(binary: &'a Binary<'a>, setup: &Setup) -> Module<'a> {
        let mut module = Module {
            binary,
            annotations: Annotations::default(),
            addressing: Addressing::WIDE,
            is_physical: false,
            types: Types::default(),
            type_ids: FxHashMap::default(),
            values: FxHashMap::default(),
            value_cells: 0,
            globals: Vec::new(),
            constants: Vec::new(),
            modes: Vec::new(),
            granule: 4,
        };
        for inst in binary.insts().take_while(|inst| inst.op() != Op::Function) {
            match (inst.op(), inst.op().class()) {
                (Op::MemoryModel, _) => module.read_memory_model(inst),
                (Op::ExecutionMode | Op::ExecutionModeId, _) => module.modes.push(inst),
                (Op::Variable | Op::UntypedVariableKHR, _) => _ = module.declare_variable(inst),
                (Op::Undef, _) | (_, Some(Class::ConstantCreation)) => {
                    _ = module.declare_constant(inst, setup)
                }
                (_, Some(Class::TypeDeclaration)) => module.declare_type(inst),
                _ => module.annotations.record(inst),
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
            // The interpreter cannot access it, but a device must be given its resource.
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
            &[cell] if cell != Cell::UNDEFINED => Some(cell.bits),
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

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new("unsupported", format!("{what} is not modelled"))
}

impl From<TypeError> for Diagnostic {
    fn from(obstacle: TypeError) -> Diagnostic {
        match obstacle {
            TypeError::Opcode(op) => unsupported(op),
            TypeError::Encoding(encoding) => unsupported(format!("the float encoding {encoding}")),
            TypeError::Crowded => unsupported("a type with far more parts than bytes"),
            TypeError::Length { id, value } => {
                let value = value.map_or("undefined".into(), |value| value.to_string());
                let problem =
                    format!("the length of an array, %{id}, is {value} with these specialisation constants");
                Diagnostic::new("unsupported", problem)
            }
        }
    }
}

pub(crate) fn malformed(problem: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new("invalid", format!("the module is invalid: {problem}"))
}
