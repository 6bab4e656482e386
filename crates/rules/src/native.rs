//! Constraints that are written in Rust, for what the language cannot say.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use spirel_core::scalar::{ScalarType, Shape, Value};

/// What a native constraint learns of one argument. It sees no IR, so the checker can call it too.
#[derive(Clone, Copy, Debug)]
pub struct Argument {
    /// The argument's type, if that is a scalar, vector or matrix.
    pub shape: Option<Shape>,
    /// The argument's value, if it is a constant. A literal is a 32-bit integer.
    pub constant: Option<Value>,
}

type Body = dyn Fn(&[Argument]) -> Option<Value> + Send + Sync + RefUnwindSafe;

/// One registered constraint.
#[derive(Clone)]
pub(crate) struct Native {
    pub name: String,
    pub arity: usize,
    /// Whether it gives a truth value. If not, it gives a constant of its first argument's type.
    pub is_test: bool,
    pub body: Arc<Body>,
}

impl fmt::Debug for Native {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// The native constraints that a rule file may call. Each must give the same answer to the same arguments.
#[derive(Clone, Debug, Default)]
pub struct Natives(Vec<Native>);

impl Natives {
    /// Adds a constraint that holds or does not, for use as `if (name x y)`.
    pub fn add_test(
        &mut self,
        name: &str,
        arity: usize,
        test: impl Fn(&[Argument]) -> bool + Send + Sync + RefUnwindSafe + 'static,
    ) {
        let truth = |holds: bool| Value::from_fn(Shape::vector(ScalarType::Bool, 1), |_| holds.into());
        self.add(name, arity, true, Arc::new(move |arguments| Some(truth(test(arguments)))));
    }

    /// Adds a function that gives a constant of its first argument's type, for use as `if k = (name c)`.
    /// Where it gives none, or one of another type, the rule does not fire.
    pub fn add_function(
        &mut self,
        name: &str,
        arity: usize,
        function: impl Fn(&[Argument]) -> Option<Value> + Send + Sync + RefUnwindSafe + 'static,
    ) {
        let checked = move |arguments: &[Argument]| {
            function(arguments)
                .filter(|value| arguments.first().is_some_and(|first| first.shape == Some(value.shape)))
        };
        self.add(name, arity, false, Arc::new(checked));
    }

    fn add(&mut self, name: &str, arity: usize, is_test: bool, body: Arc<Body>) {
        self.0.retain(|native| native.name != name);
        self.0.push(Native { name: name.into(), arity, is_test, body });
    }

    pub(crate) fn all(&self) -> &[Native] {
        &self.0
    }
}
