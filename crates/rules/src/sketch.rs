//! A minimal IR in which rules can be matched and applied. The checker tries rules out on it.

use spirel_core::grammar::{Decoration, Op};
use spirel_core::scalar::{Shape, Value};

use crate::{FastMathFlags, Input, NewType, Opcode, Operand, Plan, PlanStep, RuleSet, Subject};

/// Instructions that are named by their position. They have no blocks or decorations, and grant every fast-math flag.
#[derive(Clone, Debug, Default)]
pub struct Sketch {
    insts: Vec<Inst>,
    constants: Vec<Value>,
}

#[derive(Clone, Debug)]
struct Inst {
    opcode: Opcode,
    shape: Option<Shape>,
    operands: Vec<Operand<usize>>,
    users: Vec<usize>,
    constant: Option<usize>,
    is_replaced: bool,
}

impl Sketch {
    /// Adds an instruction, after its operands.
    pub fn add(&mut self, opcode: Opcode, shape: Option<Shape>, operands: &[Operand<usize>]) -> usize {
        let id = self.insts.len();
        for &operand in operands {
            if let Operand::Id(used) = operand
                && self.insts[used].users.last() != Some(&id)
            {
                self.insts[used].users.push(id);
            }
        }
        self.insts.push(Inst {
            opcode,
            shape,
            operands: operands.into(),
            users: Vec::new(),
            constant: None,
            is_replaced: false,
        });
        id
    }

    /// Adds a value of which only the type is known.
    pub fn add_unknown(&mut self, shape: Option<Shape>) -> usize {
        self.add(Opcode::core(Op::FunctionParameter), shape, &[])
    }

    /// Adds a constant.
    pub fn add_constant(&mut self, value: Value) -> usize {
        let id = self.add(Opcode::core(Op::Constant), Some(value.shape), &[]);
        self.insts[id].constant = Some(self.constants.len());
        self.constants.push(value);
        id
    }

    /// Every value, each after its operands.
    pub fn ids(&self) -> std::ops::Range<usize> {
        0..self.insts.len()
    }

    /// Rewrites until no rule fires, or at most `fuel` times. Gives the names of the rules that fired.
    pub(crate) fn rewrite<'a>(&mut self, sets: &[&'a RuleSet], fuel: usize) -> Vec<&'a str> {
        let mut fired = Vec::new();
        while fired.len() < fuel {
            let first_plan = |id: usize, &set: &&'a RuleSet| {
                set.matches(self, id).iter().find_map(|found| set.plan(self, found)).map(|plan| (set, plan))
            };
            let mut live = (0..self.insts.len()).filter(|&id| !self.insts[id].is_replaced);
            let Some((set, plan)) = live.find_map(|id| sets.iter().find_map(|set| first_plan(id, set)))
            else {
                break;
            };
            fired.push(set.name(plan.rule));
            self.apply(plan);
        }
        fired
    }

    fn apply(&mut self, plan: Plan<usize>) {
        let first = self.insts.len();
        let operand = |input: Input<usize>| match input {
            Input::Old(operand) => operand,
            Input::New(step) => Operand::Id(first + step),
        };
        for step in plan.steps {
            match step {
                PlanStep::Constant(_, value) => self.add_constant(*value),
                PlanStep::Inst(ty, opcode, inputs) => {
                    let shape = match ty {
                        NewType::Of(id) => self.insts[id].shape,
                        NewType::Shaped(shape, _) => Some(shape),
                    };
                    self.add(opcode, shape, &inputs.into_iter().map(operand).collect::<Vec<_>>())
                }
            };
        }
        for (root, result) in plan.replacements {
            let Operand::Id(new) = operand(result) else { continue };
            if new == root {
                continue;
            }
            self.insts[root].is_replaced = true;
            self.insts.iter_mut().for_each(|inst| inst.users.retain(|&user| user != root));
            for user in std::mem::take(&mut self.insts[root].users) {
                let uses =
                    self.insts[user].operands.iter_mut().filter(|operand| **operand == Operand::Id(root));
                uses.for_each(|operand| *operand = Operand::Id(new));
                self.insts[new].users.push(user);
            }
        }
    }
}

impl Subject for Sketch {
    type Id = usize;

    fn opcode(&self, id: usize) -> Opcode {
        self.insts[id].opcode
    }

    fn operand_count(&self, id: usize) -> usize {
        self.insts[id].operands.len()
    }

    fn operand(&self, id: usize, position: usize) -> Option<Operand<usize>> {
        self.insts[id].operands.get(position).copied()
    }

    fn shape(&self, id: usize) -> Option<Shape> {
        self.insts[id].shape
    }

    fn same_type(&self, a: usize, b: usize) -> bool {
        self.insts[a].shape == self.insts[b].shape
    }

    fn is_constant(&self, id: usize) -> bool {
        self.insts[id].constant.is_some()
    }

    fn constant(&self, id: usize) -> Option<Value> {
        self.insts[id].constant.map(|at| self.constants[at])
    }

    fn has_decoration(&self, _: usize, _: Decoration) -> bool {
        false
    }

    fn grants(&self, _: usize, _: FastMathFlags) -> bool {
        true
    }

    fn is_used_once(&self, id: usize) -> bool {
        self.insts[id].users.len() == 1
    }

    fn users(&self, id: usize) -> &[usize] {
        &self.insts[id].users
    }
}
