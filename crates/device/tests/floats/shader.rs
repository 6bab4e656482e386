//! Compute shaders that evaluate expressions.
//!
//! There are two buffers for each type of number: one with columns of edge values, and one with a column for each lane
//! of a result. Each invocation takes a row. Every access is volatile, so that expressions share nothing.

use spirel_core::binary::Binary;
use spirel_core::grammar::{Class, Decoration, ExtSet, MemoryAccess, Op, StorageClass};
use spirel_core::scalar::{Operation, ScalarType, Shape};
use spirel_device::Device;
use spirel_ir::{Block, Id, Module, Operand};
use spirel_opt::{Level, Optimized, Options};
use spirel_run::{Binding, Data, Executor, Job, Key, Program, Setup};
use spirel_testing::source::Source;

use crate::Driver;
use crate::expression::{Expression, Node, ROWS, edge};

/// The most lanes that the inputs of an expression have together.
const INPUT_COLUMNS: usize = 16;
const LOCAL_SIZE: usize = 8;

/// A truth value is stored as an integer.
fn stored(scalar: ScalarType) -> ScalarType {
    if scalar == ScalarType::Bool { ScalarType::Int(32) } else { scalar }
}

struct Buffer {
    scalar: ScalarType,
    variable: Id,
    columns: usize,
}

pub struct Shader {
    module: Module,
    buffers: Vec<Buffer>,
    row: Id,
    /// The buffer and the column of each lane of each result.
    results: Vec<Vec<(usize, usize)>>,
}

impl Shader {
    pub fn new(driver: &Driver) -> Shader {
        let numbers = driver.types.iter().copied().filter(|&scalar| scalar != ScalarType::Bool);
        let scalars = || numbers.clone().flat_map(|scalar| [scalar; 2]);
        let mut text = String::new();
        for (at, scalar) in scalars().enumerate() {
            let (ty, capability) = match scalar {
                ScalarType::Float(16) => ("half", "OpCapability StorageBuffer16BitAccess"),
                ScalarType::Float(32) => ("float", ""),
                ScalarType::Float(_) => ("double", ""),
                _ => ("uint", ""),
            };
            text += &format!(
                "{capability}
                %all{at} = OpTypeRuntimeArray %{ty}
                %B{at} = OpTypeStruct %all{at}
                %b{at} = OpVariable %ptr_StorageBuffer_B{at} StorageBuffer
                OpDecorate %all{at} ArrayStride {}
                OpDecorate %B{at} Block
                OpMemberDecorate %B{at} 0 Offset 0
                OpDecorate %b{at} DescriptorSet 0
                OpDecorate %b{at} Binding {at}\n",
                scalar.width() / 8
            );
        }
        let interface: String = (0..scalars().count()).map(|at| format!(" %b{at}")).collect();
        let source = Source::new(&format!(
            "OpEntryPoint GLCompute %main \"main\" %ids{interface}
            OpExecutionMode %main LocalSize {LOCAL_SIZE} 1 1
            OpDecorate %ids BuiltIn GlobalInvocationId
            %ids = OpVariable %ptr_Input_v3uint Input
            {text}
            %id = OpLoad %v3uint %ids
            %row = OpCompositeExtract %uint %id 0"
        ));
        let module = load(&source.words);
        let variables = module.arena.globals().iter().filter(|&&id| module.arena.binding_of(id).is_some());
        let buffers = scalars()
            .zip(variables)
            .zip([INPUT_COLUMNS, 1].into_iter().cycle())
            .map(|((scalar, &variable), columns)| Buffer { scalar, variable, columns });
        let (buffers, row) = (buffers.collect(), module.functions[0][Block::ENTRY].body[1]);
        Shader { module, buffers, row, results: Vec::new() }
    }

    /// One that evaluates each expression on every row.
    pub fn of<'a>(driver: &Driver, expressions: impl IntoIterator<Item = &'a Expression>) -> Shader {
        let mut shader = Shader::new(driver);
        for expression in expressions {
            let (value, shape) = (shader.evaluate(&expression.nodes), expression.result());
            let buffer = shader.output_of(shape.scalar);
            let first = shader.buffers[buffer].columns;
            shader.buffers[buffer].columns += shape.lanes();
            shader.results.push((first..first + shape.lanes()).map(|column| (buffer, column)).collect());
            shader.store(value, shape, |shader, lane| shader.pointer(buffer, first + lane));
        }
        shader
    }

    /// What `-O` folds each lane of each list of nodes to, if anything.
    pub fn folded(driver: &Driver, lists: &[Vec<Node>], options: &[Options; 2]) -> [Vec<Option<u64>>; 2] {
        let mut shader = Shader::new(driver);
        let pointers: Vec<Id> = (0..shader.buffers.len()).map(|at| shader.pointer(at, 0)).collect();
        for nodes in lists {
            let (value, shape) = (shader.evaluate(nodes), nodes[nodes.len() - 1].shape());
            shader.store(value, shape, |shader, _| pointers[shader.output_of(shape.scalar)]);
        }
        let words = shader.words();
        options.each_ref().map(|options| {
            let Module { arena, functions, .. } = load(&optimize(&words, options).words);
            let stores = functions[0].insts().filter(|&id| arena.op(id) == Op::Store);
            stores.map(|store| Some(arena.constant_value(arena.arg(store, 1))?.lanes[0])).collect()
        })
    }

    pub fn words(&self) -> Vec<u32> {
        let mut module = self.module.clone();
        module.list_imports();
        module.emit(u32::MAX).unwrap()
    }

    /// Runs `words`, which were made from this shader. Gives the rows of each lane of each result.
    pub fn run(&self, device: &mut Device, words: &[u32]) -> Vec<Vec<Vec<u64>>> {
        let key = |at: usize| Key::Buffer(Binding { set: 0, binding: at as u32, element: 0 });
        let size = |at: usize| usize::from(self.buffers[at].scalar.width() / 8);
        let mut job = Job { size: [(ROWS / LOCAL_SIZE) as u32, 1, 1], ..Job::default() };
        for (at, buffer) in self.buffers.iter().enumerate() {
            let bits = |cell: usize| {
                if at == self.input_of(buffer.scalar) {
                    edge(buffer.scalar, cell / ROWS, cell % ROWS)
                } else {
                    0x5a
                }
            };
            let bytes = (0..buffer.columns * ROWS)
                .flat_map(|cell| bits(cell).to_le_bytes().into_iter().take(size(at)));
            job.resources.insert(key(at), Data::Bytes(bytes.collect()));
        }
        let program = Program::new(&Binary::parse(words).unwrap(), &Setup::default()).unwrap();
        let outcome = device.execute(&program, &job).unwrap_or_else(|stop| panic!("{stop}"));
        let column = |&(at, column): &(usize, usize)| {
            let (contents, size) = (&outcome.resources[&key(at)], size(at));
            (0..ROWS).map(|row| contents.cell((column * ROWS + row) * size, size).unwrap().bits).collect()
        };
        self.results.iter().map(|lanes| lanes.iter().map(column).collect()).collect()
    }

    fn output_of(&self, scalar: ScalarType) -> usize {
        self.input_of(scalar) + 1
    }

    fn input_of(&self, scalar: ScalarType) -> usize {
        self.buffers.iter().position(|buffer| buffer.scalar == stored(scalar)).unwrap()
    }

    fn ty(&mut self, shape: Shape) -> Id {
        let arena = &mut self.module.arena;
        let lane = arena.scalar_type(shape.scalar);
        let column = arena.shaped_type(lane, shape);
        match shape.columns {
            1 => column,
            count => arena.unique_type(Op::TypeMatrix, &[column.into(), u32::from(count).into()]),
        }
    }

    fn add(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let id = self.module.arena.create(op, ty, operands);
        self.module.functions[0][Block::ENTRY].body.push(id);
        id
    }

    fn apply(&mut self, operation: Operation, ty: Id, mut operands: Vec<Operand>) -> Id {
        match operation {
            Operation::Core(op) => self.add(op, ty, &operands),
            Operation::Glsl(inst) => {
                operands.splice(0..0, [self.module.arena.import_of(ExtSet::Glsl).into(), inst.0.into()]);
                self.add(Op::ExtInst, ty, &operands)
            }
            Operation::OpenCl(inst) => panic!("no shader has {inst}"),
        }
    }

    /// The pointer to an invocation's place in a column.
    fn pointer(&mut self, buffer: usize, column: usize) -> Id {
        let Buffer { scalar, variable, .. } = self.buffers[buffer];
        let ty = self.ty(Shape::vector(scalar, 1));
        let arena = &mut self.module.arena;
        let [zero, start] = [0, column * ROWS].map(|number| arena.u32_constant(number as u32));
        let (uint, pointer) = (arena.ty(zero), arena.pointer_type(StorageClass::StorageBuffer, ty));
        let index = self.add(Op::IAdd, uint, &[self.row.into(), start.into()]);
        self.add(Op::AccessChain, pointer, &[variable.into(), zero.into(), index.into()])
    }

    fn input(&mut self, shape: Shape, first: usize) -> Id {
        let ty = self.ty(shape);
        if shape.lanes() > 1 {
            let part = Shape::vector(shape.scalar, if shape.columns > 1 { shape.rows } else { 1 });
            let starts = (first..first + shape.lanes()).step_by(part.lanes());
            let parts: Vec<Operand> = starts.map(|start| self.input(part, start).into()).collect();
            return self.add(Op::CompositeConstruct, ty, &parts);
        }
        assert!(first < INPUT_COLUMNS);
        let pointer = self.pointer(self.input_of(shape.scalar), first);
        let value = self.add(
            Op::Load,
            self.module.arena.pointee(pointer),
            &[pointer.into(), MemoryAccess::Volatile.0.into()],
        );
        if shape.scalar != ScalarType::Bool {
            return value;
        }
        let one = self.module.arena.u32_constant(1);
        let bit = self.add(Op::BitwiseAnd, self.module.arena.ty(one), &[value.into(), one.into()]);
        self.add(Op::IEqual, ty, &[bit.into(), one.into()])
    }

    fn evaluate(&mut self, nodes: &[Node]) -> Id {
        let (mut ids, mut column) = (Vec::<Id>::new(), 0);
        for node in nodes {
            let ty = self.ty(node.shape());
            ids.push(match *node {
                Node::Input(shape) => {
                    column += shape.lanes();
                    self.input(shape, column - shape.lanes())
                }
                Node::Constant(ref value) => self.module.arena.constant(ty, value),
                Node::Inst(operation, _, ref operands) => {
                    let operand = |operand: &spirel_rules::Operand<usize>| match *operand {
                        spirel_rules::Operand::Id(at) => ids[at].into(),
                        spirel_rules::Operand::Word(word) => word.into(),
                    };
                    self.apply(operation, ty, operands.iter().map(operand).collect())
                }
                Node::Member(operation, shapes, member) => {
                    let members = shapes.map(|shape| self.ty(shape));
                    let pair = self.module.arena.struct_type(&members);
                    let both = self.apply(operation, pair, vec![ids[0].into()]);
                    self.add(Op::CompositeExtract, ty, &[both.into(), (member as u32).into()])
                }
            });
        }
        ids[ids.len() - 1]
    }

    fn store(&mut self, value: Id, shape: Shape, mut pointer: impl FnMut(&mut Shader, usize) -> Id) {
        let (ty, rows) = (self.ty(Shape::vector(shape.scalar, 1)), u32::from(shape.rows));
        for lane in 0..shape.lanes() as u32 {
            let mut part = match (shape.lanes(), shape.columns) {
                (1, _) => value,
                (_, 1) => self.add(Op::CompositeExtract, ty, &[value.into(), lane.into()]),
                _ => self.add(
                    Op::CompositeExtract,
                    ty,
                    &[value.into(), (lane / rows).into(), (lane % rows).into()],
                ),
            };
            if shape.scalar == ScalarType::Bool {
                let [one, zero] = [1, 0].map(|number| self.module.arena.u32_constant(number));
                part =
                    self.add(Op::Select, self.module.arena.ty(one), &[part.into(), one.into(), zero.into()]);
            }
            let pointer = pointer(self, lane as usize);
            self.add(Op::Store, Id::NONE, &[pointer.into(), part.into(), MemoryAccess::Volatile.0.into()]);
        }
    }
}

fn load(words: &[u32]) -> Module {
    let mut module = Module::load(&Binary::parse(words).unwrap()).unwrap();
    module.debug_locs_as_loaded = false;
    module
}

pub fn optimize(words: &[u32], options: &Options) -> Optimized {
    let options = Options { passes: vec![Level::Speed.into()], preserve_bindings: true, ..options.clone() };
    spirel_opt::optimize(&Binary::parse(words).unwrap(), &options, &mut ()).unwrap()
}

/// The module with `NoContraction` on all its float arithmetic, so that the driver takes no liberties of its own.
pub fn precise(words: &[u32]) -> Vec<u32> {
    let mut module = load(words);
    let arena = &mut module.arena;
    for id in module.functions[0].insts() {
        let is_arithmetic = arena.op(id).class() == Some(Class::Arithmetic) || arena.op(id) == Op::ExtInst;
        let is_float = arena.op(arena.lane_type(arena.ty(id))) == Op::TypeFloat;
        if is_arithmetic && is_float && !arena.has_decoration(id, Decoration::NoContraction) {
            arena.decorate(id, Decoration::NoContraction, &[]);
        }
    }
    module.emit(u32::MAX).unwrap()
}
