//! What an invocation hands to the rest of a pipeline, and which instructions do that.

use spirel_core::grammar::Op;

use crate::Cell;
use crate::types::Scalar;

const SCENE: &str = "scene";
const RAY: [&str; 11] =
    [SCENE, "flags", "mask", "offset", "stride", "miss", "origin", "tmin", "direction", "tmax", "time"];
const QUERY: [&str; 7] = [SCENE, "flags", "mask", "origin", "tmin", "direction", "tmax"];

/// Something that an invocation hands to the rest of the pipeline: a vertex, a count of tasks, a ray or a hit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Emission {
    /// The number of the invocation, within the job.
    pub invocation: u64,
    /// The instruction. A vendor's form is given as the standard one.
    pub op: Op,
    /// Each scalar of each operand, in order.
    pub operands: Vec<EmittedScalar>,
}

/// One scalar of an [`Emission`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EmittedScalar {
    /// The name of its operand, such as `origin`.
    pub name: &'static str,
    /// Its type.
    pub scalar: Scalar,
    /// Its value.
    pub cell: Cell,
}

/// How an instruction is recorded as an [`Emission`].
#[derive(Clone, Copy, Debug)]
pub struct EmissionForm {
    /// The standard opcode.
    pub op: Op,
    /// The position of the first operand that is recorded.
    pub first: usize,
    /// The names of that operand and of those after it that are recorded too.
    pub names: &'static [&'static str],
    /// Whether a workgroup makes only one.
    pub is_collective: bool,
}

impl EmissionForm {
    /// The name of the contents of the variable that a trace or a call passes on.
    pub const PAYLOAD: &'static str = "payload";
    /// The name of the attributes that go with a reported hit.
    pub const ATTRIBUTES: &'static str = "attributes";

    /// The form of `op`, if it emits anything.
    pub fn of(op: Op) -> Option<EmissionForm> {
        let (op, first, names): (_, _, &[_]) = match op {
            Op::EmitVertex | Op::EndPrimitive => (op, 0, &[]),
            Op::EmitStreamVertex | Op::EndStreamPrimitive => (op, 0, &["stream"]),
            Op::SetMeshOutputsEXT => (op, 0, &["vertices", "primitives"]),
            Op::EmitMeshTasksEXT => (op, 0, &["x", "y", "z"]),
            Op::TraceRayKHR | Op::TraceNV => (Op::TraceRayKHR, 0, &RAY[..10]),
            Op::TraceRayMotionNV | Op::TraceMotionNV => (Op::TraceRayMotionNV, 0, &RAY),
            Op::ExecuteCallableKHR | Op::ExecuteCallableNV => (Op::ExecuteCallableKHR, 0, &["index"]),
            Op::ReportIntersectionKHR => (op, 0, &["t", "kind"]),
            Op::IgnoreIntersectionKHR | Op::IgnoreIntersectionNV => (Op::IgnoreIntersectionKHR, 0, &[]),
            Op::TerminateRayKHR | Op::TerminateRayNV => (Op::TerminateRayKHR, 0, &[]),
            Op::RayQueryInitializeKHR => (op, 1, &QUERY),
            Op::RayQueryGenerateIntersectionKHR => (op, 1, &["t"]),
            _ => return None,
        };
        let is_collective = matches!(op, Op::SetMeshOutputsEXT | Op::EmitMeshTasksEXT);
        Some(EmissionForm { op, first, names, is_collective })
    }

    /// Every name that a scalar of such an emission may have.
    pub fn all_names(self) -> impl Iterator<Item = &'static str> {
        self.names.iter().copied().chain([Self::PAYLOAD, Self::ATTRIBUTES])
    }
}

impl Emission {
    /// Gives a driver's emission the error bounds of the interpreter's, and its scene, which no driver can show.
    pub(crate) fn take_errors_of(&mut self, interpreted: &Emission) {
        if (self.invocation, self.op) == (interpreted.invocation, interpreted.op) {
            self.operands.splice(..0, interpreted.operands.iter().copied().take_while(|it| it.name == SCENE));
            for (own, known) in self.operands.iter_mut().zip(&interpreted.operands) {
                own.cell = Cell { bits: own.cell.bits, ..known.cell };
            }
        }
    }
}
