//! The diagnostics for a module that is invalid, or that uses what the interpreter does not model.

use spirel_core::Diagnostic;

use crate::Cause;
use crate::types::TypeError;

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new("unsupported", format!("{what} is not modelled"))
}

/// Why a job that meets `error` stops. An array that is empty with one job's constants may not be with another's.
pub(crate) fn cause_of(error: &Diagnostic) -> Cause {
    if error.code() == "bad-job" { Cause::BadJob } else { Cause::Unsupported }
}

impl From<TypeError> for Diagnostic {
    fn from(error: TypeError) -> Diagnostic {
        match error {
            TypeError::Opcode(op) => unsupported(op),
            TypeError::Encoding(encoding) => unsupported(format!("the float encoding {encoding}")),
            TypeError::Crowded => unsupported("a type with far more parts than bytes"),
            TypeError::Length { id, value } => {
                let value = value.map_or("undefined".into(), |value| value.to_string());
                let problem =
                    format!("the length of an array, %{id}, is {value} with these specialisation constants");
                Diagnostic::new("bad-job", problem)
            }
        }
    }
}

pub(crate) fn malformed(problem: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new("invalid", format!("the module is invalid: {problem}"))
}
