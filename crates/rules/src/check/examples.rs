//! Generates code that a rule matches.

use spirel_core::scalar::Value;

use super::circuit::Circuit;
use super::instances::{self, Instance};
use super::samples;
use super::trial::{Outcome, Trial};
use crate::rule::{Binds, NodeKind};
use crate::{Operand, Rule, Sketch};

const MAX_SAMPLES: usize = 2000;

/// Code that the rule matches, with constants that its guards accept if such can be found.
pub(super) fn example(rule: &Rule) -> Option<Sketch> {
    let mut circuits = instances::all(rule).0.filter_map(|instance| Circuit::of(rule, instance)).take(16);
    let witnessed = circuits.find_map(|circuit| {
        let mut trial = Trial::new(&circuit);
        // Small constants would match more specific rules first.
        let mut inputs: Vec<_> = samples::random(&circuit).take(MAX_SAMPLES).collect();
        inputs.sort_by_key(|input| input.iter().any(|&bits| bits < 3 || bits.count_ones() > 7));
        inputs.iter().find(|input| trial.run(input) != Outcome::Excluded)?;
        Some(sketch(rule, &circuit.instance, |node| trial.value(node).ok()))
    });
    witnessed.or_else(|| Some(outline(rule, &instances::all(rule).0.next()?)))
}

/// Code that the rule matches, with the first choice of types that `suits`. There is a sketch for each of up to `count`
/// choices of constants that the guards accept, edge values among them.
pub fn examples(rule: &Rule, count: usize, suits: impl Fn(&Sketch) -> bool) -> Vec<Sketch> {
    let constants: Vec<usize> = (0..rule.matched).filter(|&node| rule.is_constant(node)).collect();
    let of_circuit = |circuit: Circuit<'_>| {
        let (mut trial, mut seen, mut found) = (Trial::new(&circuit), Vec::new(), Vec::new());
        for input in samples::random(&circuit).take(MAX_SAMPLES) {
            if trial.run(&input) == Outcome::Excluded {
                continue;
            }
            let choice: Vec<_> = constants.iter().map(|&node| trial.value(node)).collect();
            if !seen.contains(&choice) {
                seen.push(choice);
                found.push(sketch(rule, &circuit.instance, |node| trial.value(node).ok()));
            }
            if found.len() == count || constants.is_empty() {
                break;
            }
        }
        Some(found).filter(|found| !found.is_empty())
    };
    let circuits = instances::with_every_dimension(rule).filter_map(|instance| Circuit::of(rule, instance));
    circuits
        .filter(|circuit| suits(&outline(rule, &circuit.instance)))
        .find_map(of_circuit)
        .unwrap_or_default()
}

/// Code of the rule's shape, with any constants.
fn outline(rule: &Rule, instance: &Instance) -> Sketch {
    sketch(rule, instance, |node| match rule.nodes[node].kind {
        NodeKind::Number(number) => number.at(instance.shapes[node]),
        _ => Some(Value::from_fn(instance.shapes[node], |_| 5)),
    })
}

fn sketch(rule: &Rule, instance: &Instance, value: impl Fn(usize) -> Option<Value>) -> Sketch {
    let (mut sketch, mut made) = (Sketch::default(), Vec::<Option<Operand<usize>>>::new());
    for (node, data) in rule.nodes[..rule.matched].iter().enumerate() {
        let shape = Some(instance.shapes[node]);
        made.push(match (&data.kind, value(node)) {
            (NodeKind::Variable(_, Binds::Range), _) => None,
            (NodeKind::Variable(_, Binds::Word), _) => Some(Operand::Word(instance.words[node])),
            (&NodeKind::Word(word), _) => Some(Operand::Word(word)),
            (&NodeKind::Inst(opcode), _) => {
                let operands: Vec<_> = data.operands.iter().filter_map(|&operand| made[operand]).collect();
                Some(Operand::Id(sketch.add(opcode, shape, &operands)))
            }
            (_, Some(value)) if rule.is_constant(node) => Some(Operand::Id(sketch.add_constant(value))),
            _ => Some(Operand::Id(sketch.add_unknown(shape))),
        });
    }
    sketch
}
