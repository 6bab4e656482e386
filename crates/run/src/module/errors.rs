//! The diagnostics for a module that is invalid, or that uses what the interpreter does not model.

use spirel_core::Diagnostic;

use crate::types::TypeError;

pub(crate) fn unsupported(what: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new("unsupported", format!("{what} is not modelled"))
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
                Diagnostic::new("unsupported", problem)
            }
        }
    }
}

pub(crate) fn malformed(problem: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new("invalid", format!("the module is invalid: {problem}"))
}
