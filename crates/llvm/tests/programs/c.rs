//! Random programs that mean the same, and are fully defined, as OpenCL C and as the host's C.
//!
//! Every expression is unsigned and is cast to its width, and signed operations work on casts of such
//! expressions, so nothing overflows. Shifts and indices are reduced, and every backward jump burns fuel.
//!
//! A program can also be split over several modules, which then share functions, a kernel, a table and traps.
//!
//! Where clang itself evaluates a shift in OpenCL C, it masks the count with the width less one, which is
//! wrong for an odd width. So counts pass through the function `by`, and case labels hold no such shift.

use std::fmt::Write;

use crate::random::{INPUTS, Random, WORDS};

pub const PRELUDE: &str = "
#ifdef __OPENCL_C_VERSION__
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
#define CAUGHT 0
#define TRAP __builtin_trap()
#else
#define __kernel
#define __global
#define __constant const
static long handler[64];
int _setjmp(long *) __attribute__((returns_twice));
void _longjmp(long *, int);
#define CAUGHT _setjmp(handler)
#define TRAP _longjmp(handler, 1)
#endif
#define U(n) unsigned _BitInt(n)
#define S(n) signed _BitInt(n)
typedef unsigned long u64;
typedef unsigned u32;
typedef unsigned short u16;
typedef unsigned char u8;
typedef u32 quad __attribute__((ext_vector_type(4)));
typedef union { u64 l[2]; u32 i[4]; u16 s[8]; u8 c[16]; quad v; } pun;
typedef struct { u8 c; u32 i; u16 s[3]; u64 l; int low : 11; u32 mid : 20; u64 high : 41; } record;
static u32 by(u32 count) { return count; }
";

const VARIABLES: usize = 8;
const LABELS: u32 = 3;

struct Writer {
    random: Random,
    seed: u64,
    widths: [u32; VARIABLES],
    /// The definitions in each module, the kernel's first.
    modules: Vec<String>,
    /// What every module declares.
    header: String,
    /// How many functions deep the present statement is, below the kernel.
    nesting: u32,
    functions: u32,
}

/// The kernel `kSEED` and the functions that it calls, in `count` modules. Joined, they are one module too.
pub fn program(seed: u64, count: usize) -> Vec<String> {
    let mut random = Random::new(seed);
    let widths = [(); VARIABLES].map(|()| random.width(2, 128));
    let (modules, header) = (vec![String::new(); count], String::new());
    let mut writer = Writer { random, seed, widths, modules, header, nesting: 0, functions: 0 };
    let inline = writer.random.pick(&["", "__attribute__((noinline))"]);
    let linkage = if count == 1 { "static" } else { "" };
    writer.define(
        &format!("{linkage} {inline} record f{seed}(record r, U({}) x, u32 *p)", widths[0]),
        "{ r.l += (u64)(x >> 1); r.s[*p % 3] ^= (u16)x; r.low = (int)(*p & 1023) - 512; *p += r.mid; return r; }",
    );
    let mut text = format!(
        "__kernel void k{seed}(__global u64 *io) {{
  if (CAUGHT) return;
  int fuel = 6; u32 a[6] = {{1, 2, 3}}, *p = a; pun u = {{{{io[1], io[2]}}}}; record r = {{0}}; r.high = io[3];\n"
    );
    if count > 1 {
        writer.define_shared();
    }
    for (index, width) in widths.into_iter().enumerate() {
        let other = writer.random.below(INPUTS as u32);
        writeln!(text, "  U({width}) v{index} = (U({width}))((U(128))io[{other}] << 64 | io[{index}]);")
            .unwrap();
    }
    for label in 0..LABELS {
        writeln!(text, "l{label}:;\n{}", writer.statements(3, 2)).unwrap();
    }
    let variables = (0..VARIABLES).flat_map(|index| [format!("v{index}"), format!("(U(128))v{index} >> 64")]);
    let memory = [
        "u.l[0]",
        "u.l[1]",
        "r.l ^ r.c",
        "r.i ^ (u64)r.s[0] << 32 ^ (u64)r.s[1] << 48",
        "r.high ^ (u64)r.s[2] << 48",
    ];
    let rest = [
        "(u64)r.low << 32 ^ r.mid",
        "a[0] ^ (u64)a[1] << 32 ^ (u64)a[2] << 16",
        "a[3] ^ (u64)a[4] << 32 ^ (u64)a[5] << 16",
    ];
    for (result, index) in
        variables.chain(memory.into_iter().chain(rest).map(String::from)).zip(INPUTS..WORDS)
    {
        writeln!(text, "  io[{index}] = (u64)({result});").unwrap();
    }
    if count > 1 {
        writeln!(text, "  last{seed}(io + {INPUTS}, (u32)v1); io[{INPUTS}] ^= 1;").unwrap();
    }
    writer.modules[0] += &(text + "}\n");
    writer.modules.iter().map(|module| writer.header.clone() + module).collect()
}

impl Writer {
    /// Declares something everywhere, and defines it in some module.
    fn define(&mut self, declaration: &str, body: &str) {
        let count = self.modules.len() as u32;
        let module = if count == 1 { 0 } else { self.random.below(count) as usize };
        writeln!(self.header, "{declaration};").unwrap();
        writeln!(self.modules[module], "{declaration} {body}").unwrap();
    }

    /// A table of which most modules do not know the length, a function that returns a pointer, one that may trap, and
    /// a kernel that is called.
    fn define_shared(&mut self) {
        let (seed, [x, y]) = (self.seed, [(); 2].map(|()| self.random.below(1 << 16)));
        self.define(
            &format!("extern __constant u16 table{seed}[]"),
            &format!("= {{{x}, {y}, 7, [39] = 0}};"),
        );
        self.define(&format!("void *word{seed}(void *base, u32 i)"), "{ return (u8 *)base + 4 * i; }");
        self.define(&format!("u32 check{seed}(u32 x)"), "{ if (x % 4 == 1) TRAP; return x / 4; }");
        self.define(
            &format!("__kernel void last{seed}(__global u64 *io, u32 x)"),
            &format!("{{ io[1] += 3; io[2] += check{seed}(x); }}"),
        );
    }

    /// A statement that uses what some module defines.
    fn shared_statement(&mut self, variable: &str, width: u32) -> String {
        let seed = self.seed;
        match self.random.below(4) {
            0 => return format!("r.i += table{seed}[{}];", self.index(5)),
            1 => return format!("p = word{seed}(a, {});", self.index(6)),
            _ => {}
        }
        self.nesting += 1;
        let (body, result) = (self.statements(2, 1), self.expression(width, 2));
        self.nesting -= 1;
        self.functions += 1;
        let name = format!("g{seed}_{}", self.functions);
        let params: String =
            self.widths.iter().zip(0..).map(|(width, at)| format!(", U({width}) v{at}")).collect();
        self.define(
            &format!("U({width}) {name}(pun *shared, u32 *a, u32 *p, record r{params})"),
            &format!("{{\n  pun u = *shared;\n{body}  *shared = u; return {result};\n}}"),
        );
        let args: String = (0..VARIABLES).map(|at| format!(", v{at}")).collect();
        format!("{variable} = {name}(&u, a, p, r{args});")
    }

    fn variable(&mut self) -> (String, u32) {
        let index = self.random.below(VARIABLES as u32) as usize;
        (format!("v{index}"), self.widths[index])
    }

    fn index(&mut self, count: u32) -> String {
        if self.random.below(2) == 0 {
            self.random.below(count).to_string()
        } else {
            format!("(u32){} % {count}", self.variable().0)
        }
    }

    /// Something in memory that can be read and assigned.
    fn place(&mut self) -> String {
        match self.random.below(8) {
            0 => format!("u.l[{}]", self.index(2)),
            1 => format!("u.i[{}]", self.index(4)),
            2 => format!("u.s[{}]", self.index(8)),
            3 => format!("u.c[{}]", self.index(16)),
            4 => format!("a[{}]", self.index(6)),
            5 => format!("((u8 *)p)[{}]", self.index(4)),
            6 => "*p".into(),
            _ => self.random.pick(&["r.c", "r.i", "r.s[1]", "r.l", "r.low", "r.mid", "r.high"]).into(),
        }
    }

    fn expression(&mut self, width: u32, depth: u32) -> String {
        let u = format!("U({width})");
        let s = format!("S({width})");
        if depth == 0 {
            return match self.random.below(6) {
                0 => format!("({u}){}L", self.random.word() as i64 | 1),
                1 => format!("({u}){}", self.place()),
                _ => format!("({u}){}", self.variable().0),
            };
        }
        let [a, b] = [0, 1].map(|less| self.expression(width, depth.saturating_sub(1 + less)));
        let sign = self.random.pick(&[&u, &s]);
        let other = self.random.width(2, 128);
        let text = match self.random.below(13) {
            0..=2 => format!("{a} {} {b}", self.random.pick(&["+", "-", "*", "&", "|", "^"])),
            3 => format!("{a} << by((u32){b} % {width})"),
            4 => format!("({sign}){a} >> by((u32){b} % {width})"),
            5 => format!("({sign}){a} >> by({})", self.random.below(width)),
            6 => {
                let shift = self.random.below(width);
                format!(
                    "({sign}){a} {} ({sign})(({b} >> by({shift}) | ({u})2) & ~({u})1)",
                    self.random.pick(&["/", "%"])
                )
            }
            7 => format!("{} ? {a} : {b}", self.condition(depth - 1)),
            8 => format!("({}({other})){}", self.random.pick(&["S", "U"]), self.expression(other, depth - 1)),
            9 => {
                let name = self.random.pick(&["min", "max", "add_sat", "sub_sat"]);
                let ty = self.random.pick(&["int", "u32", "long", "u64"]);
                format!("__builtin_elementwise_{name}(({ty}){a}, ({ty}){b})")
            }
            10 => self.builtin(&a, &b),
            11 => format!("({sign}){a} < ({sign}){b} ? -1 : ({sign}){a} != ({sign}){b}"),
            _ => format!("{a} << by(1) | {b} >> by({})", width - 1),
        };
        format!("({u})({text})")
    }

    fn builtin(&mut self, a: &str, b: &str) -> String {
        let bits = self.random.pick(&[16, 32, 64]);
        match self.random.below(6) {
            0 => format!("__builtin_{}{bits}((u{bits}){a})", self.random.pick(&["bswap", "bitreverse"])),
            1 => format!(
                "__builtin_rotate{}{bits}((u{bits}){a}, (u{bits}){b})",
                self.random.pick(&["left", "right"])
            ),
            2 => format!("__builtin_{}l((u64){a} | 256)", self.random.pick(&["clz", "ctz"])),
            3 => format!("__builtin_popcountg({a})"),
            4 => format!("(long)((float)(int)(S(12)){a} * (float)(u8){b})"),
            _ => format!("(U(128))(u64){a} * (u64){b} >> 64"),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let width = self.random.width(2, 128);
        let a = self.expression(width, depth);
        let b = self.expression(width, 0);
        let sign = self.random.pick(&["S", "U"]);
        match self.random.below(4) {
            0 => format!("(u8){a} % 7 == 1 || (u8){a} % 7 == 4 || (u8){a} % 7 == 5"),
            1 => format!("(((u32){a} & 4) != 0) ^ (((u32){b} & 1) != 0)"),
            _ => format!(
                "({sign}({width})){a} {} ({sign}({width})){b}",
                self.random.pick(&["<", "<=", ">", ">=", "!="])
            ),
        }
    }

    fn statements(&mut self, most: u32, depth: u32) -> String {
        (0..=self.random.below(most)).map(|_| format!("  {}\n", self.statement(depth))).collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        let (variable, width) = self.variable();
        if self.modules.len() > 1 && self.nesting < 2 && self.random.below(4) == 0 {
            return self.shared_statement(&variable, width);
        }
        match self.random.below(if depth == 0 { 10 } else { 14 }) {
            0..=2 => format!("{variable} = {};", self.expression(width, 2)),
            3 => format!("{} = (u64){};", self.place(), self.expression(width, 1)),
            4 => format!("p = {} ? &a[{}] : &r.i;", self.condition(0), self.index(6)),
            5 if self.nesting > 0 => format!("{variable} = ~{variable};"),
            5 => format!("if (({}) && fuel-- > 0) goto l{};", self.condition(0), self.random.below(LABELS)),
            6 => {
                let [a, b] = [0; 2].map(|depth| self.expression(width, depth));
                let operation = self.random.pick(&["add", "sub", "mul"]);
                let [ty, other] = [0; 2].map(|_| format!("{}({width})", self.random.pick(&["S", "U"])));
                // Mixed signs need one more bit, and clang multiplies no more than 128.
                let other = if width < 128 { &other } else { &ty };
                format!(
                    "{{ {ty} t; int o = __builtin_{operation}_overflow(({ty}){a}, ({other}){b}, &t); a[5] += o; {variable} = t; }}"
                )
            }
            7 => format!("{{ u32 t = *p; r = f{}(r, v0, &t); a[0] ^= t; }}", self.seed),
            8 => format!(
                "u.v = u.v.{} {} (quad)(u32){variable};",
                self.random.pick(&["wzyx", "yxxw"]),
                self.random.pick(&["+", "*", "^"])
            ),
            9 => {
                let body = self.random.pick(&[
                    "u.c[i] = (u8)r.i",
                    "u.c[i] = u.c[i + 3]",
                    "u.c[i] = ((u8 *)a)[i]",
                    "r.i += u.c[i]",
                ]);
                format!("for (u32 i = 0, n = {}; i < n; i++) {body};", self.index(13))
            }
            10 | 11 => {
                let condition = self.condition(1);
                let [then, otherwise] = [0; 2].map(|_| self.statements(2, depth - 1));
                format!("if ({condition}) {{\n{then}  }} else {{\n{otherwise}  }}")
            }
            12 => format!(
                "for (u32 i = 0, n = {}; i < n; i++) {{\n{}  {variable} += (U({width}))i; }}",
                self.index(4),
                self.statements(2, depth - 1)
            ),
            _ => self.switch(&variable, depth),
        }
    }

    /// The selector is one of eight values, which are spread over its width and half of them negative.
    fn switch(&mut self, variable: &str, depth: u32) -> String {
        let width = self.random.width(4, 128);
        let scale = self.random.pick(&[0, 0, width - 4]);
        let value = |number: &str| format!("(S({width}))((U(128)){number} << {scale})");
        let mut text = format!("switch ({}) {{\n", value(&format!("(S(3)){variable}")));
        for case in -4..4 {
            match self.random.below(5) {
                0 => write!(text, "  case {}:;", value(&case.to_string())).unwrap(),
                1 | 2 => {
                    let body = self.statement(depth - 1);
                    let end = self.random.pick(&["break;", "break;", ""]);
                    writeln!(text, "  case {}:; {body} {end}", value(&case.to_string())).unwrap();
                }
                _ => {}
            }
        }
        format!("{text}  default: r.c++; }}")
    }
}
