//! Proofs by the SMT solver z3, which is run as a program.
//!
//! Its budget is counted in steps and not in time, so that what is proved does not depend on the machine.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use spirel_core::grammar::Op;
use spirel_core::scalar::{Operation, ScalarType};

use super::circuit::{Circuit, Gate, GateId, GateKind, Role};
use super::formulas::{Bits, Formula, constant, float, formula};
use super::samples::Input;
use crate::FastMathFlags;

/// About a second.
const BUDGET: u32 = 3_000_000;

/// A z3 that is known to start.
#[derive(Debug)]
pub struct Solver(());

#[derive(PartialEq)]
pub(super) enum Answer {
    Proved,
    /// This input may refute the rule. Only running it can tell, as the solver may choose the bits of a NaN.
    Suspect(Input),
    /// A gate has no formula.
    Inexpressible,
    GaveUp,
}

impl Solver {
    /// Looks for `z3` on `PATH`.
    pub fn find() -> Option<Solver> {
        Command::new("z3")
            .arg("--version")
            .output()
            .ok()
            .filter(|output| output.status.success())
            .map(|_| Solver(()))
    }

    pub(super) fn session(&self) -> Session {
        Session(None)
    }
}

/// One process, which is started when it is first needed.
pub(super) struct Session(Option<(Child, ChildStdin, BufReader<ChildStdout>)>);

impl Session {
    pub fn refute(&mut self, circuit: &Circuit<'_>) -> Answer {
        let Some(query) = query(circuit) else { return Answer::Inexpressible };
        match self.ask(&query).as_deref() {
            Some("unsat") => Answer::Proved,
            Some("sat") => {
                let inputs =
                    circuit.gates.iter().enumerate().filter(|(_, gate)| matches!(gate.kind, GateKind::Input));
                let value =
                    |(at, _)| self.send(&format!("(eval (bv2nat g{at}) :completion true)\n"))?.parse().ok();
                inputs.map(value).collect::<Option<Input>>().map_or(Answer::GaveUp, Answer::Suspect)
            }
            _ => Answer::GaveUp,
        }
    }

    /// Starts afresh with a script that has one line for its answer.
    pub fn ask(&mut self, script: &str) -> Option<String> {
        self.send(&format!("(reset)\n(set-option :rlimit {BUDGET})\n{script}"))
    }

    fn send(&mut self, script: &str) -> Option<String> {
        if self.0.is_none() {
            let mut child =
                Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
            let (input, output) = (child.stdin.take()?, child.stdout.take()?);
            self.0 = Some((child, input, BufReader::new(output)));
        }
        let ((_, input, output), mut line) = (self.0.as_mut()?, String::new());
        input.write_all(script.as_bytes()).and_then(|()| output.read_line(&mut line)).ok()?;
        Some(line.trim().into())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some((child, ..)) = &mut self.0 {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// A script that is satisfiable if the rule can go wrong. `gN` is a gate's value, and `uN` says that it has none.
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
        for (freedom, class) in [(FastMathFlags::NO_NAN, "isNaN"), (FastMathFlags::NO_INF, "isInfinite")] {
            if gate.role == Role::Matched
                && matches!(gate.ty, ScalarType::Float(_))
                && fast_math_flags.contains(freedom)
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
