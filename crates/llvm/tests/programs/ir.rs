//! Random LLVM IR that is fully defined, with the types and intrinsics that C seldom leads to.
//!
//! Each step applies one operation to earlier values, and stores a digest of its result in a word of its
//! own. So the first wrong word names the operation that is at fault.

use std::fmt::{self, Display, Write};

use crate::random::{INPUTS, Random, WORDS};

/// An integer of `width` bits, or a vector of them if `lanes` is not 0.
#[derive(Clone, Copy, PartialEq)]
struct Type {
    width: u32,
    lanes: u32,
}

const fn int(width: u32) -> Type {
    Type { width, lanes: 0 }
}

impl Type {
    fn bits(self) -> u32 {
        self.width * self.lanes.max(1)
    }

    fn of(self, element: impl Display) -> String {
        if self.lanes == 0 { element.to_string() } else { format!("<{} x {element}>", self.lanes) }
    }

    fn splat(self, number: impl Display) -> String {
        if self.lanes == 0 { number.to_string() } else { format!("splat (i{} {number})", self.width) }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.of(format!("i{}", self.width)))
    }
}

struct Writer {
    random: Random,
    text: String,
    names: u32,
    results: Vec<(Type, String)>,
    /// Each intrinsic that is called needs a declaration, and a name for each set of types.
    declarations: Vec<String>,
}

/// The kernel `kSEED`, and the declarations that it needs.
pub fn program(seed: u64) -> (String, Vec<String>) {
    let text = format!(
        "define spir_kernel void @k{seed}(ptr addrspace(1) %io) {{\n  %scratch = alloca [80 x i64], align 8\n"
    );
    let mut writer =
        Writer { random: Random::new(seed), text, names: 0, results: Vec::new(), declarations: Vec::new() };
    for word in (INPUTS..WORDS).step_by(2) {
        writeln!(writer.text, "  ; word {word}").unwrap();
        let (ty, result) = writer.step();
        writer.store_digest(ty, &result, word);
        writer.results.push((ty, result));
    }
    (writer.text + "  ret void\n}\n", writer.declarations)
}

impl Writer {
    fn emit(&mut self, instruction: String) -> String {
        self.names += 1;
        writeln!(self.text, "  %v{} = {instruction}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn call(&mut self, result: impl Display, name: &str, args: &[(&dyn Display, &str)]) -> String {
        let types: Vec<String> = args.iter().map(|arg| arg.0.to_string()).collect();
        let suffix: String = format!("{result}{}", types[0])
            .replace(" x ", "v")
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .collect();
        self.declarations.push(format!("declare {result} @llvm.{name}.x0{suffix}({})\n", types.join(", ")));
        let args: Vec<String> = args.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        self.emit(format!("call {result} @llvm.{name}.x0{suffix}({})", args.join(", ")))
    }

    fn cast(&mut self, value: &str, from: Type, to: Type) -> String {
        let op = match from.width.cmp(&to.width) {
            _ if from.bits() == to.bits() => "bitcast",
            std::cmp::Ordering::Less => self.random.pick(&["zext", "sext"]),
            _ => "trunc",
        };
        self.emit(format!("{op} {from} {value} to {to}"))
    }

    fn ty(&mut self) -> Type {
        let lanes = self.random.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 8, 16, 20]);
        Type { width: self.random.width(1, 260.min(512 / lanes.max(1))), lanes }
    }

    fn operand(&mut self, ty: Type) -> String {
        let (from, value) = match self.random.below(6) {
            0 if ty.width > 1 => {
                let edge = self.random.pick(&["0", "1", "-1", "-2"]);
                let flip = self.random.pick(&[0, ty.width - 1, ty.width / 2]);
                return self.emit(format!("shl {ty} {}, {}", ty.splat(edge), ty.splat(flip)));
            }
            1 | 2 if !self.results.is_empty() => self.random.pick(&self.results),
            _ => {
                let bytes = ty.bits().div_ceil(8);
                let offset = self.random.below(8 * INPUTS as u32 - bytes + 1) / 4 * 4;
                // LLVM's own back ends load some vectors wrongly whose lanes are not whole bytes.
                let from = if ty.width.is_multiple_of(8) { ty } else { int(8 * bytes) };
                let pointer = self.emit(format!("getelementptr i8, ptr addrspace(1) %io, i32 {offset}"));
                (from, self.emit(format!("load {from}, ptr addrspace(1) {pointer}, align 4")))
            }
        };
        if from.lanes == ty.lanes {
            return self.cast(&value, from, ty);
        }
        let value = self.cast(&value, from, int(from.bits()));
        let value = self.cast(&value, int(from.bits()), int(ty.bits()));
        self.cast(&value, int(ty.bits()), ty)
    }

    fn step(&mut self) -> (Type, String) {
        let ty = self.ty();
        let a = self.operand(ty);
        let b = self.operand(ty);
        let bools = Type { width: 1, ..ty };
        let sign = self.random.pick(&["s", "u"]);
        let result = match self.random.below(if ty.lanes == 0 { 14 } else { 18 }) {
            0 | 1 => {
                let op = self.random.pick(&["add", "sub", "mul", "and", "or", "xor"]);
                self.emit(format!("{op} {ty} {a}, {b}"))
            }
            2 | 3 => self.shift(ty, &a, &b),
            4 if ty.width > 1 => {
                let op = self.random.pick(&["div", "rem"]);
                let shift = self.random.below(ty.width);
                let b = self.emit(format!("ashr {ty} {b}, {}", ty.splat(shift)));
                let b = self.emit(format!("and {ty} {b}, {}", ty.splat(-2)));
                let b = self.emit(format!("or {ty} {b}, {}", ty.splat(2)));
                self.emit(format!("{sign}{op} {ty} {a}, {b}"))
            }
            4 | 5 => {
                let predicate =
                    self.random.pick(&["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]);
                let test = self.emit(format!("icmp {predicate} {ty} {a}, {b}"));
                let other = self.operand(ty);
                self.emit(format!("select {bools} {test}, {ty} {a}, {ty} {other}"))
            }
            6 | 7 => {
                let name = self.random.pick(&["min", "max", "add.sat", "sub.sat"]);
                self.call(ty, &format!("{sign}{name}"), &[(&ty, &a), (&ty, &b)])
            }
            8 => {
                let name = self.random.pick(&["add", "sub", "mul"]);
                let pair = format!("{{ {ty}, {bools} }}");
                let both = self.call(&pair, &format!("{sign}{name}.with.overflow"), &[(&ty, &a), (&ty, &b)]);
                let [value, overflows] =
                    [0, 1].map(|index| self.emit(format!("extractvalue {pair} {both}, {index}")));
                let overflows = self.cast(&overflows, bools, ty);
                self.emit(format!("xor {ty} {value}, {overflows}"))
            }
            9 => match self.random.pick(&["abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap"]) {
                name @ ("abs" | "ctlz" | "cttz") => self.call(ty, name, &[(&ty, &a), (&"i1", "false")]),
                "bswap" if !ty.width.is_multiple_of(16) => self.emit(format!("freeze {ty} {a}")),
                name => self.call(ty, name, &[(&ty, &a)]),
            },
            10 => {
                let result = Type { width: self.random.width(2, 16), ..ty };
                return (result, self.call(result, &format!("{sign}cmp"), &[(&ty, &a), (&ty, &b)]));
            }
            11 => return self.through_float(ty, &a, sign),
            12 | 13 if ty.lanes <= 16 => self.through_memory(ty, &a, &b),
            _ => return self.lanes(ty, &a, &b),
        };
        (ty, result)
    }

    fn shift(&mut self, ty: Type, a: &str, b: &str) -> String {
        let op = self.random.pick(&["shl", "lshr", "ashr", "fshl", "fshr"]);
        let fixed = ty.splat(self.random.below(ty.width));
        let mut amount = if self.random.below(2) == 0 || ty.width == 1 { fixed } else { self.operand(ty) };
        if op.starts_with('f') {
            let low = self.random.pick(&[a, b, b]);
            return self.call(ty, op, &[(&ty, a), (&ty, low), (&ty, &amount)]);
        }
        if amount.starts_with('%') {
            amount = self.emit(format!("urem {ty} {amount}, {}", ty.splat(ty.width)));
        }
        self.emit(format!("{op} {ty} {a}, {amount}"))
    }

    fn through_float(&mut self, ty: Type, a: &str, sign: &str) -> (Type, String) {
        let (name, width) =
            if ty.width < 128 { self.random.pick(&[("float", 32), ("double", 64)]) } else { ("double", 64) };
        let float = ty.of(name);
        let bits = Type { width, ..ty };
        let value = self.emit(format!("{sign}itofp {ty} {a} to {float}"));
        if self.random.below(2) == 0 {
            return (bits, self.emit(format!("bitcast {float} {value} to {bits}")));
        }
        let result = Type { width: self.random.width(2, 128.min(512 / ty.lanes.max(1))), ..ty };
        let sign = self.random.pick(&["s", "u"]);
        (result, self.call(result, &format!("fpto{sign}i.sat"), &[(&float, &value)]))
    }

    /// Stores two values side by side in an aggregate, so that one that is too long spoils the other.
    fn through_memory(&mut self, ty: Type, a: &str, b: &str) -> String {
        let pair = self.random.pick(&[
            format!("{{ {ty}, {ty} }}"),
            format!("<{{ {ty}, {ty} }}>"),
            format!("[2 x {ty}]"),
        ]);
        for (index, value) in [(1, a), (0, b)] {
            let pointer = self.emit(format!("getelementptr {pair}, ptr %scratch, i32 0, i32 {index}"));
            writeln!(self.text, "  store {ty} {value}, ptr {pointer}, align 1").unwrap();
        }
        let both = self.emit(format!("load {pair}, ptr %scratch, align 8"));
        let [a, b] = [0, 1].map(|index| self.emit(format!("extractvalue {pair} {both}, {index}")));
        self.emit(format!("sub {ty} {a}, {b}"))
    }

    fn lanes(&mut self, ty: Type, a: &str, b: &str) -> (Type, String) {
        let scalar = int(ty.width);
        let index = self.operand(int(13));
        let index = self.emit(format!("urem i13 {index}, {}", ty.lanes));
        match self.random.below(3) {
            0 => {
                let lane = self.emit(format!("extractelement {ty} {a}, i13 {index}"));
                (ty, self.emit(format!("insertelement {ty} {b}, {scalar} {lane}, i13 {index}")))
            }
            1 => {
                let result = Type { lanes: 1 + self.random.below(ty.lanes), ..ty };
                let mask: Vec<String> =
                    (0..result.lanes).map(|_| format!("i32 {}", self.random.below(2 * ty.lanes))).collect();
                (
                    result,
                    self.emit(format!(
                        "shufflevector {ty} {a}, {ty} {b}, {} <{}>",
                        result.of("i32"),
                        mask.join(", ")
                    )),
                )
            }
            _ => {
                let name =
                    self.random.pick(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
                (scalar, self.call(scalar, &format!("vector.reduce.{name}"), &[(&ty, a)]))
            }
        }
    }

    fn store_digest(&mut self, ty: Type, value: &str, word: usize) {
        let flat = int(ty.bits());
        let padded = int(ty.bits().next_multiple_of(64));
        let value = self.cast(value, ty, flat);
        let value = self.cast(&value, flat, padded);
        let mut digest = "0".to_owned();
        for low in (0..padded.width).step_by(64) {
            let limb = self.emit(format!("lshr {padded} {value}, {low}"));
            let limb = self.cast(&limb, padded, int(64));
            let scaled = self.emit(format!("mul i64 {digest}, 1000003"));
            digest = self.emit(format!("add i64 {scaled}, {limb}"));
        }
        let pointer = self.emit(format!("getelementptr i64, ptr addrspace(1) %io, i32 {word}"));
        writeln!(self.text, "  store i64 {digest}, ptr addrspace(1) {pointer}").unwrap();
    }
}
