//! Code that each built-in rule on floats matches is run before and after `-O`.
//!
//! - If it is `precise`, no bit may change.
//! - By default, finite numbers must stay the same, or within rounding where an instruction is approximate.
//! - With `--fast-math` the rule must fire, and moderate numbers must stay close.

use std::collections::BTreeSet;

use spirel_core::grammar::Op;
use spirel_core::scalar::number::decode_float;
use spirel_core::scalar::{self, Agreement, Operation, ScalarType, Value};
use spirel_opt::{BUILT_IN_RULE_FILES, Options};
use spirel_rules::{FastMathFlags, Natives, Rule, Sketch, Subject, check, parse};

use crate::expression::{Expression, Node};
use crate::shader::{Shader, optimize, precise};
use crate::{Driver, conclude};

/// How many choices of its constants a rule is tried with, at each width.
const CHOICES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// The code is `precise`, which even `--fast-math` must respect.
    Precise,
    Default,
    FastMath,
}

fn expression(rule: &Rule, sketch: &Sketch) -> Expression {
    let mut nodes = Vec::new();
    for id in sketch.ids() {
        let shape = sketch.shape(id).unwrap();
        let operands: Vec<_> =
            (0..sketch.operand_count(id)).filter_map(|at| sketch.operand(id, at)).collect();
        let constant_at = |at: usize| if let Node::Constant(value) = nodes[at] { value.lanes[0] } else { 0 };
        nodes.push(match (sketch.constant(id), sketch.opcode(id).operation()) {
            (Some(value), _) => Node::Constant(value),
            (_, Operation::Core(Op::FunctionParameter)) => Node::Input(shape),
            (_, Operation::Core(Op::ConstantComposite)) => {
                Node::Constant(Value::from_fn(shape, |lane| constant_at(operands[lane].id().unwrap())))
            }
            (_, operation) => Node::Inst(operation, shape, operands),
        });
    }
    let mut expression = Expression { name: String::new(), nodes };
    expression.name = format!("{} f{}", rule.name(), expression.float_width().unwrap_or(0));
    expression
}

fn expressions(driver: &Driver, rule: &Rule, width: u8) -> Vec<Expression> {
    // An edge value is no index.
    let is_foreign = |node: &Node| {
        matches!(node.operation(), Some(Operation::OpenCl(_) | Operation::Core(Op::VectorInsertDynamic)))
    };
    let suits = |sketch: &Sketch| {
        let one = expression(rule, sketch);
        let is_at_hand =
            one.scalars().all(|scalar| driver.types.contains(&scalar)) && !one.nodes.iter().any(is_foreign);
        let is_valid =
            || spirel_val::validate(&Shader::of(driver, [&one]).words(), &Default::default()).is_ok();
        one.float_width() == Some(width) && is_at_hand && is_valid()
    };
    check::examples(rule, CHOICES, suits).iter().map(|sketch| expression(rule, sketch)).collect()
}

/// The magnitude of every float on the way to the result of a row, if all are finite and devices agree on them.
fn magnitudes(expression: &Expression, row: usize) -> Option<Vec<f64>> {
    let mut values = Vec::<Value>::new();
    for node in expression.at(row) {
        let value = match node {
            Node::Constant(value) => value,
            Node::Inst(operation, shape, operands) => {
                let operands: Vec<Value> =
                    operands.iter().filter_map(|operand| Some(values[operand.id()?])).collect();
                match operation {
                    Operation::Core(Op::CompositeConstruct) => {
                        Value::from_fn(shape, |at| operands[at % operands.len()].lanes[0])
                    }
                    _ => scalar::evaluate(operation, shape, &operands).ok().filter(|result| {
                        scalar::agreement(operation, &operands, result) != Agreement::Divergent
                    })?,
                }
            }
            _ => return None,
        };
        (!value.has_nan() && !value.has_infinity() && !value.has_denormal()).then(|| values.push(value))?;
    }
    let floats = values.iter().filter(|value| matches!(value.shape.scalar, ScalarType::Float(_)));
    Some(
        floats
            .flat_map(|value| value.used().map(|bits| decode_float(bits, value.shape.scalar.width()).abs()))
            .collect(),
    )
}

/// Whether `mode` may turn the lane `old` into `new`.
fn judge(rule: &Rule, expression: &Expression, row: usize, mode: Mode, [old, new]: [u64; 2]) -> bool {
    let number = |bits| match expression.result().scalar {
        ScalarType::Float(width) => decode_float(bits, width),
        _ => bits as f64,
    };
    let is_same = old == new || number(old).is_nan() && number(new).is_nan();
    // A comparison that assumes nothing must treat NaNs and infinities as it did.
    let is_test = expression.result().scalar == ScalarType::Bool && rule.fast_math_flags().is_empty();
    if is_same || is_test || mode == Mode::Precise {
        return is_same;
    }
    let Some(magnitudes) = magnitudes(expression, row) else { return true };
    if mode == Mode::FastMath {
        let is_moderate = magnitudes.iter().all(|&x| x == 0.0 || (0.05..50.0).contains(&x));
        return !is_moderate || expression.are_near(old, new, magnitudes.into_iter().fold(0.0, f64::max));
    }
    let approximates = rule.fast_math_flags() & FastMathFlags::ROUNDING == FastMathFlags::APPROXIMATE
        || !expression.nodes.iter().filter_map(Node::operation).all(scalar::is_exact);
    number(old) == number(new) || approximates && expression.are_near(old, new, 0.0)
}

pub fn check(driver: &Driver) {
    let Some(mut device) = driver.open() else { return };
    let rules: Vec<Rule> =
        BUILT_IN_RULE_FILES.iter().flat_map(|(_, text)| parse(text, &Natives::default()).unwrap()).collect();
    let widths = driver
        .types
        .iter()
        .filter(|scalar| matches!(scalar, ScalarType::Float(_)))
        .map(|scalar| scalar.width());
    let of_rule = |(rule, width)| expressions(driver, rule, width).into_iter().map(move |one| (rule, one));
    let all: Vec<(&Rule, Expression)> =
        widths.flat_map(|width| rules.iter().map(move |rule| (rule, width))).flat_map(of_rule).collect();

    let (mut faults, mut fired) = (Vec::new(), [const { BTreeSet::new() }; 3]);
    for chunk in all.chunks(96) {
        let shader = Shader::of(driver, chunk.iter().map(|pair| &pair.1));
        let (plain, marked) = (shader.words(), precise(&shader.words()));
        let before = shader.run(&mut device, &marked);
        for (mode, words) in [(Mode::Precise, &marked), (Mode::Default, &plain), (Mode::FastMath, &plain)] {
            let optimized =
                optimize(words, &Options { fast_math: mode != Mode::Default, ..Options::default() });
            fired[mode as usize].extend(optimized.stats.rules.into_keys());
            let after = shader.run(&mut device, &precise(&optimized.words));
            for ((rule, expression), (old, new)) in chunk.iter().zip(before.iter().zip(&after)) {
                let lanes = old.iter().zip(new);
                let mut pairs = lanes
                    .flat_map(|(old, new)| (0..expression.rows()).map(|row| (row, [old[row], new[row]])));
                let wrong = pairs.find(|&(row, pair)| !judge(rule, expression, row, mode, pair));
                faults
                    .extend(wrong.map(|(row, pair)| format!("{mode:?}: {}", expression.describe(row, pair))));
            }
        }
    }

    let [_, by_default, with_fast_math] = fired;
    let tried: BTreeSet<&str> = all.iter().map(|(rule, _)| rule.name()).collect();
    for rule in &rules {
        let (name, fast_math_flags) = (rule.name(), rule.fast_math_flags());
        let is_for_shaders = !fast_math_flags.is_empty() && !name.starts_with("cl_");
        if is_for_shaders && !with_fast_math.contains(name) {
            faults.push(format!("{name} never fired"));
        } else if fast_math_flags.intersects(FastMathFlags::LOSSY) && by_default.contains(name) {
            faults.push(format!("{name} fired without --fast-math"));
        }
    }
    let count = with_fast_math.iter().filter(|name| tried.contains(name.as_str())).count();
    conclude(driver, &faults, format!("{count} rules in {} expressions", all.len()));
}
