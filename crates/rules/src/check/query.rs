//! Encodes a circuit as an SMT-LIB query for a counterexample to its rule.

use std::fmt::Write as _;

use spirel_core::grammar::Op;
use spirel_core::scalar::{Operation, ScalarType};

use super::circuit::{Circuit, Gate, GateId, GateKind, Role};
use super::formulas::{Bits, Formula, constant, float, formula};
use super::solver::{Answer, Session};
use crate::FastMathFlags;

/// Asks the solver for an input that refutes the rule. Returns `None` if a gate has no formula.
pub(super) fn find_counterexample(circuit: &Circuit<'_>, session: &mut dyn Session) -> Option<Answer> {
    let inputs = circuit.gates.iter().enumerate().filter(|(_, gate)| matches!(gate.kind, GateKind::Input));
    let variables: Vec<String> = inputs.map(|(at, _)| format!("g{at}")).collect();
    Some(match session.solve(&query(circuit)?, &variables) {
        Answer::Sat(values) if values.len() != variables.len() => Answer::Unknown,
        answer => answer,
    })
}

/// A script that is satisfiable if the rule has a counterexample. `gN` is the value of gate N, and `uN` says that
/// this value is undefined.
fn query(circuit: &Circuit<'_>) -> Option<String> {
    let (mut script, mut faults, fast_math_flags) =
        (String::new(), String::new(), circuit.rule.fast_math_flags);
    let bits = |gate: GateId| Bits(format!("g{gate}"), circuit.gates[gate].ty.width());
    for (at, gate) in circuit.gates.iter().enumerate() {
        let width = gate.ty.width();
        if let GateKind::Input = gate.kind {
            _ = writeln!(script, "(declare-const g{at} (_ BitVec {width})) (define-const u{at} Bool false)");
        } else {
            let operands: Vec<Bits> = gate.operands.iter().map(|&operand| bits(operand)).collect();
            let Formula { value, undefined, fails } = formula_of(circuit, gate, &operands)?;
            let inherited = match (gate.kind, &gate.operands[..]) {
                (GateKind::Lane(Operation::Core(Op::Select), _), [c, a, b]) => {
                    format!("(or u{c} (ite (= g{c} #b1) u{a} u{b}))")
                }
                (_, operands) => {
                    format!("(or false{})", operands.iter().map(|at| format!(" u{at}")).collect::<String>())
                }
            };
            _ = writeln!(
                script,
                "(define-const g{at} (_ BitVec {width}) {value}) (define-const u{at} Bool (or {inherited} {undefined}))"
            );
            let fails = format!("(and (not {inherited}) {fails})");
            match gate.role {
                Role::Matched => _ = writeln!(script, "(assert (not {fails}))"),
                Role::Computed => _ = writeln!(script, "(assert (not (or u{at} {fails})))"),
                Role::Built => faults += &fails,
            }
        }
        for (flag, class) in [(FastMathFlags::NO_NAN, "isNaN"), (FastMathFlags::NO_INF, "isInfinite")] {
            if gate.role == Role::Matched
                && matches!(gate.ty, ScalarType::Float(_))
                && fast_math_flags.contains(flag)
            {
                _ = writeln!(script, "(assert (or u{at} (not (fp.{class} {}))))", float(&bits(at)));
            }
        }
    }
    for (a, b) in &circuit.conditions {
        _ = writeln!(script, "(assert (= g{a} g{b}))");
    }
    for (old, new) in circuit.replacements() {
        let (a, b) = (float(&bits(old)), float(&bits(new)));
        let alike = match circuit.gates[old].ty {
            ScalarType::Float(_) if fast_math_flags.contains(FastMathFlags::NO_SIGNED_ZERO) => {
                format!("(or (= {a} {b}) (fp.eq {a} {b}))")
            }
            ScalarType::Float(_) => format!("(= {a} {b})"),
            _ => format!("(= g{old} g{new})"),
        };
        _ = write!(faults, "(and (not u{old}) (or u{new} (not {alike})))");
    }
    Some(script + &format!("(assert (or false {faults}))\n(check-sat)\n"))
}

fn formula_of(circuit: &Circuit<'_>, gate: &Gate, operands: &[Bits]) -> Option<Formula> {
    let width = gate.ty.width();
    let joined = |operator: &str| {
        format!(
            "({operator}{})",
            operands.iter().rev().map(|bits| format!(" {}", bits.0)).collect::<String>()
        )
    };
    let value = match gate.kind {
        GateKind::Input => return None,
        GateKind::Lane(operation, _) => return formula(operation, width, operands),
        GateKind::Constant(bits) => constant(bits, width),
        GateKind::Whole(node, lane) => match circuit.rule.opcode(node)?.op() {
            Op::Any => joined("bvor #b0"),
            Op::All => joined("bvand #b1"),
            Op::VectorExtractDynamic => {
                let (Bits(index, bits), lanes) = operands.split_last()?;
                let pick = |rest, (at, lane): (u64, &Bits)| {
                    format!("(ite (= {index} {}) {} {rest})", constant(at, *bits), lane.0)
                };
                return Some(indexed(
                    (0..).zip(lanes).fold(constant(0, width), pick),
                    index,
                    *bits,
                    lanes.len(),
                ));
            }
            Op::VectorInsertDynamic => {
                let [lanes @ .., Bits(new, _), Bits(index, bits)] = operands else { return None };
                let value =
                    format!("(ite (= {index} {}) {new} {})", constant(lane as u64, *bits), lanes[lane].0);
                return Some(indexed(value, index, *bits, lanes.len()));
            }
            Op::Bitcast => {
                let low = lane * usize::from(width);
                format!("((_ extract {} {low}) {})", low + usize::from(width) - 1, joined("concat #b0"))
            }
            _ => return None,
        },
    };
    Some(Formula { value, undefined: "false".into(), fails: "false".into() })
}

/// A value for which `index` must be below `count`.
fn indexed(value: String, index: &str, bits: u8, count: usize) -> Formula {
    Formula {
        value,
        undefined: "false".into(),
        fails: format!("(bvuge {index} {})", constant(count as u64, bits)),
    }
}
