macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!($name))),*] };
}

/// The name and the text of each file of built-in rules, in the order in which they are tried.
pub const FILES: &[(&str, &str)] = files! {
    "integer.rules" "bitwise.rules" "comparison.rules" "boolean.rules" "select.rules" "float.rules"
    "conversion.rules" "vector.rules" "glsl.rules" "opencl.rules"
};
