//! The macros in which validation rules are written.
//!
//! A file of rules declares `const CODE`, which is the stable code of its diagnostics. A VUID is written
//! without `VUID-`, and without `StandaloneSpirv-` where it has that.

/// A diagnostic, from an optional `vuid NAME` and a message.
macro_rules! fault {
    (vuid $vuid:expr, $($message:tt)*) => { $crate::message::fault(CODE, &$vuid, format_args!($($message)*)) };
    ($($message:tt)*) => { $crate::message::fault(CODE, "", format_args!($($message)*)) };
}

/// Returns a `fault!`.
macro_rules! fail {
    ($($fault:tt)*) => { return Err(fault!($($fault)*)) };
}

/// Checks a rule that applies in every environment.
macro_rules! ensure {
    ($holds:expr, $($fault:tt)*) => {{
        let holds: bool = $holds;
        if !holds {
            fail!($($fault)*);
        }
    }};
}

/// Checks a rule that applies only in Vulkan.
macro_rules! vulkan {
    ($node:expr, $vuid:expr, $holds:expr, $($message:tt)*) => {
        ensure!(!$node.module.is_vulkan || $holds, vuid $vuid, $($message)*)
    };
}

// Patterns that name their type once: `op!(Load | Store)` is `Op::Load | Op::Store`.
macro_rules! op {
    ($($name:ident)|+) => { $(spirel_core::grammar::Op::$name)|+ };
}

macro_rules! class {
    ($($name:ident)|+) => { $(spirel_core::grammar::StorageClass::$name)|+ };
}

macro_rules! decoration {
    ($($name:ident)|+) => { $(spirel_core::grammar::Decoration::$name)|+ };
}

macro_rules! mode {
    ($($name:ident)|+) => { $(spirel_core::grammar::ExecutionMode::$name)|+ };
}

macro_rules! dim {
    ($($name:ident)|+) => { $(spirel_core::grammar::Dim::$name)|+ };
}

/// A set of execution models.
macro_rules! stages {
    ($($name:ident)|+) => {
        const { $crate::module::Stages::of(&[$(spirel_core::grammar::ExecutionModel::$name),+]) }
    };
}

/// A function that finds the row of an opcode or enumerant. Each row is `Name Name… => value;`.
macro_rules! table {
    ($(#[$doc:meta])* $vis:vis fn $function:ident($key:ident) -> $row:ty { $($($name:ident)+ => $value:expr;)* }) => {
        $(#[$doc])*
        $vis fn $function(key: $key) -> Option<&'static $row> {
            match key {
                $($($key::$name)|+ => Some(const { &$value }),)*
                _ => None,
            }
        }
    };
}
