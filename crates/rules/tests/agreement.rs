//! The tree finds what trying the rules one by one finds, on random rules and random code.
//!
//! There are two references: each rule compiled alone, and a plain recursive matcher that shares no code
//! with the compiler.

use std::fmt;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::grammar::Op;
use spirel_core::scalar::{ScalarType, Shape, Value};
use spirel_rules::{Natives, Opcode, Operand, RuleSet, Sketch, Subject, parse};

const INT: Shape = Shape::vector(ScalarType::Int(32), 1);
/// Each with its number of operands, and whether they commute.
const OPS: [(Op, usize, bool); 4] =
    [(Op::IAdd, 2, true), (Op::IMul, 2, true), (Op::ISub, 2, false), (Op::Not, 1, false)];

struct Random(Xoshiro256PlusPlus);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }
}

/// Variables 0 to 2 match anything, and 3 and 4 only constants.
enum Pattern {
    Variable(usize),
    Number(u64),
    Inst(usize, Vec<Pattern>),
}

type Bindings = [Option<usize>; 5];

impl Pattern {
    fn random(random: &mut Random, depth: usize, is_inst: bool) -> Pattern {
        match random.below(8) {
            kind if is_inst || depth > 0 && kind < 3 => {
                let op = random.below(OPS.len());
                Pattern::Inst(op, (0..OPS[op].1).map(|_| Pattern::random(random, depth - 1, false)).collect())
            }
            7 => Pattern::Number(random.below(3) as u64),
            _ => Pattern::Variable(random.below(5)),
        }
    }

    fn has(&self, variable: usize) -> bool {
        match self {
            Pattern::Inst(_, operands) => operands.iter().any(|operand| operand.has(variable)),
            _ => matches!(self, Pattern::Variable(own) if *own == variable),
        }
    }

    /// Every way in which it matches `id`.
    fn matches(&self, code: &Sketch, id: usize, mut bindings: Bindings) -> Vec<Bindings> {
        let fits = match self {
            Pattern::Number(number) => code.constant(id).is_some_and(|value| value.lanes[0] == *number),
            Pattern::Variable(variable) => {
                *bindings[*variable].get_or_insert(id) == id && (*variable < 3 || code.is_constant(id))
            }
            Pattern::Inst(op, operands) if code.opcode(id) == Opcode::core(OPS[*op].0) => {
                let in_order = |swap: usize| {
                    operands.iter().enumerate().fold(vec![bindings], |ways, (position, pattern)| {
                        let Some(Operand::Id(operand)) = code.operand(id, position ^ swap) else { panic!() };
                        ways.into_iter().flat_map(|way| pattern.matches(code, operand, way)).collect()
                    })
                };
                return (0..=usize::from(OPS[*op].2)).flat_map(in_order).collect();
            }
            Pattern::Inst(..) => false,
        };
        Vec::from_iter(fits.then_some(bindings))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Pattern::Variable(variable) => f.write_str(["x", "y", "z", "#a", "#b"][*variable]),
            Pattern::Number(number) => write!(f, "{number}"),
            Pattern::Inst(op, operands) => {
                write!(
                    f,
                    "({}{})",
                    OPS[*op].0,
                    operands.iter().map(|operand| format!(" {operand}")).collect::<String>()
                )
            }
        }
    }
}

struct Rule {
    roots: Vec<Pattern>,
    benefit: usize,
    /// Whether `a` must be odd, or must not.
    guard: Option<bool>,
}

impl Rule {
    fn random(random: &mut Random) -> Rule {
        let mut roots = vec![Pattern::random(random, 3, true)];
        let second = Pattern::random(random, 2, true);
        roots.extend(
            (random.below(3) == 0 && (0..3).any(|shared| roots[0].has(shared) && second.has(shared)))
                .then_some(second),
        );
        let guard = (roots[0].has(3) && random.below(2) == 0).then(|| random.below(2) == 0);
        Rule { roots, benefit: random.below(3), guard }
    }

    fn text(&self, number: usize) -> String {
        let roots: Vec<String> = self.roots.iter().map(Pattern::to_string).collect();
        let guard = self
            .guard
            .map_or("", |odd| if odd { "if (IEqual (UMod a 2) 1)" } else { "if !(IEqual (UMod a 2) 1)" });
        format!(
            "r{number} [benefit={}]: {} {guard} => {}\n",
            self.benefit,
            roots.join(", "),
            vec!["0"; roots.len()].join(", ")
        )
    }

    fn matches(&self, code: &Sketch, size: usize, id: usize) -> bool {
        let mut ways = self.roots[0].matches(code, id, [None; 5]);
        for root in &self.roots[1..] {
            ways = ways
                .iter()
                .flat_map(|&way| (0..size).flat_map(move |other| root.matches(code, other, way)))
                .collect();
        }
        ways.iter().any(|way| {
            self.guard.is_none_or(|odd| (code.constant(way[3].unwrap()).unwrap().lanes[0] % 2 == 1) == odd)
        })
    }
}

fn random_code(random: &mut Random, size: usize) -> Sketch {
    let mut code = Sketch::default();
    (0..4).for_each(|number| _ = code.add_constant(Value::from_fn(INT, |_| number)));
    (4..6).for_each(|_| _ = code.add_unknown(Some(INT)));
    for id in 6..size {
        let (op, count, _) = OPS[random.below(OPS.len())];
        let mut operand =
            |_| Operand::Id(if random.below(2) == 0 { random.below(6) } else { random.below(id) });
        code.add(Opcode::core(op), Some(INT), &(0..count).map(&mut operand).collect::<Vec<_>>());
    }
    code
}

#[test]
fn the_tree_agrees_with_trying_rules_one_by_one() {
    const SIZE: usize = 60;
    let (mut single, mut joint) = (0, 0);
    for seed in 0..40 {
        let mut random = Random(Xoshiro256PlusPlus::seed_from_u64(seed));
        let rules: Vec<Rule> = (0..60).map(|_| Rule::random(&mut random)).collect();
        let text: String = rules.iter().enumerate().map(|(number, rule)| rule.text(number)).collect();
        let parsed = parse(&text, &Natives::default()).unwrap();
        let (tree, alone): (_, Vec<RuleSet>) =
            (RuleSet::compile(&parsed), parsed.chunks(1).map(RuleSet::compile).collect());
        let mut order: Vec<usize> = (0..rules.len()).collect();
        order.sort_by_key(|&number| std::cmp::Reverse(rules[number].benefit));

        let code = random_code(&mut random, SIZE);
        let found: Vec<Vec<usize>> = (0..SIZE)
            .map(|id| tree.matches(&code, id).iter().map(|found| tree.rule_of(found)).collect())
            .collect();
        for (id, found) in found.iter().enumerate() {
            let expected =
                order.iter().flat_map(|&number| vec![number; alone[number].matches(&code, id).len()]);
            assert_eq!(*found, expected.collect::<Vec<_>>(), "seed {seed}, instruction {id}");
        }
        for (number, rule) in rules.iter().enumerate() {
            let actual: Vec<usize> = (0..SIZE).filter(|&id| found[id].contains(&number)).collect();
            let expected: Vec<usize> = (0..SIZE).filter(|&id| rule.matches(&code, SIZE, id)).collect();
            if rule.roots.len() == 1 {
                assert_eq!(actual, expected, "seed {seed}: {}", rule.text(number));
                single += actual.len();
            } else {
                // The compiler chooses at which root a match starts.
                assert_eq!(actual.is_empty(), expected.is_empty(), "seed {seed}: {}", rule.text(number));
                joint += actual.len();
            }
        }
    }
    assert!(single > 1000 && joint > 100, "{single} {joint}");
}
