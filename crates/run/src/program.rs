//! One entry point of a module, ready to be executed any number of times.

use spirel_core::Result;
use spirel_core::binary::{Binary, decode_string};

use crate::arithmetic::mixed::SumOfProducts;
use crate::code::{Action, Code, Cooperative, Line};
use crate::module::{EntryPoint, Module};
use crate::types::MatrixProduct;
use crate::{GivenConstant, Interface, Interpreter, Key, Setup, decode};

/// One entry point of a module, specialised and decoded.
pub struct Program {
    words: Vec<u32>,
    setup: Setup,
    interface: Interface,
    /// The bytecode, or why there is none. A driver may still be able to run what the interpreter cannot.
    pub(crate) code: Result<Code>,
}

impl Setup {
    /// Sets specialisation constants of `binary`.
    pub fn with_constants(
        mut self,
        binary: &Binary<'_>,
        constants: impl Iterator<Item = GivenConstant>,
    ) -> Result<Setup> {
        let mut constants = constants.peekable();
        if constants.peek().is_some() {
            let program = Program::new(binary, &self)?;
            let values = constants.filter_map(|given| program.interface().constant(&given).transpose());
            self.constants = values.collect::<Result<_>>()?;
        }
        Ok(self)
    }
}

impl Program {
    /// Fails if the entry point is not there, or if a job cannot express its interface. An instruction that the
    /// interpreter does not model stops only a job that reaches it.
    pub fn new(binary: &Binary<'_>, setup: &Setup) -> Result<Program> {
        Program::decode(binary, setup, Interpreter::default().subgroup_size, false)
    }

    /// The module, which has been parsed before.
    pub(crate) fn binary(&self) -> Result<Binary<'_>> {
        Binary::parse_with_max_id_bound(&self.words, u32::MAX)
    }

    /// Cooperative matrices are laid out for `subgroup_size`. `traces` keeps what debug information says of variables.
    pub(crate) fn decode(
        binary: &Binary<'_>,
        setup: &Setup,
        subgroup_size: u32,
        traces: bool,
    ) -> Result<Program> {
        let entry = EntryPoint::choose(binary, setup)?;
        let mut module = Module::read(binary, setup, &entry, subgroup_size);
        let reflection = module.reflect(&entry)?;
        let code = decode::decode(&module, &entry, &reflection, traces);
        let interface = Interface { types: module.types, ..reflection.interface };
        Ok(Program { words: binary.words().to_vec(), setup: setup.clone(), interface, code })
    }

    /// Each product of cooperative matrices in its code, if the interpreter can run that.
    pub fn matrix_products(&self) -> impl Iterator<Item = MatrixProduct> {
        self.code.iter().flat_map(|code| &code.actions).filter_map(|action| {
            let Action::Cooperative(tile, work) = action else { return None };
            let Cooperative::Product { depth, types, .. } = **work else { return None };
            let SumOfProducts { operands: [a, b, c], result, saturates } = types;
            Some(MatrixProduct {
                size: [tile.rows, tile.columns, depth],
                scalars: [a, b, c, result],
                saturates,
            })
        })
    }

    /// The key of each of its resources, and of each variable of the module that it does not use.
    pub fn declared_keys(&self) -> Result<Vec<Key>> {
        let binary = self.binary()?;
        let entry = EntryPoint::choose(&binary, &self.setup)?;
        let module = Module::read(&binary, &self.setup, &entry, Interpreter::default().subgroup_size);
        let globals = module.describe_all(self.interface.stage);
        Ok(globals.iter().chain(&self.interface.resources).map(|resource| resource.key).collect())
    }

    /// The whole module, as it was given.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// What was chosen for it.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// What it takes and gives.
    pub fn interface(&self) -> &Interface {
        &self.interface
    }

    /// A source line as `file:line`.
    pub fn show_line(&self, Line { file, line }: Line) -> String {
        let name = self
            .binary()
            .map(|binary| binary.definition(file).map(|string| decode_string(string.operands())));
        format!("{}:{line}", name.ok().flatten().unwrap_or_default())
    }
}
