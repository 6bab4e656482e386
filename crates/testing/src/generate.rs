//! Random valid shaders with structured control flow, in the style of a front end: all state is in variables.
//!
//! Conditions are often constant and loops often short, so that an optimiser has constructs to take apart.
//! Every loop ends, and every value is defined. The nesting is at most [`MAX_DEPTH`] deep.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

/// How deeply constructs nest in one function.
pub const MAX_DEPTH: u32 = 4;

const VARIABLES: u32 = 3;

/// The [short source](crate::source) that belongs to `seed`. With an odd seed it has debug information.
pub fn shader(seed: u64) -> String {
    let mut writer = Writer {
        random: Xoshiro256PlusPlus::seed_from_u64(seed),
        has_debug: seed % 2 == 1,
        text: "%private = OpVariable %ptr_Private_int Private %int_1\n".into(),
        ids: 0,
        function: 0,
    };
    for _ in 0..=writer.below(3) {
        writer.function();
    }
    let last = writer.function - 1;
    writer.text + &format!("%result = OpFunctionCall %int %f{last} %x\nOpStore %out_int %result\n")
}

/// Where a statement stands, and so where it may jump.
#[derive(Clone, Copy, Default)]
struct Around {
    depth: u32,
    loop_merge: Option<u32>,
    continue_target: Option<u32>,
    switch_merge: Option<u32>,
}

struct Writer {
    random: Xoshiro256PlusPlus,
    has_debug: bool,
    text: String,
    ids: u32,
    /// The number of the function that is being written. It may call those before it.
    function: u32,
}

macro_rules! put {
    ($writer:ident, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.text.extend([line.as_str(), "\n"]);
    }};
}

/// Writes an instruction with a fresh result, and gives that.
macro_rules! value {
    ($writer:ident, $($format:tt)*) => {{
        let id = format!("%n{}", $writer.id());
        put!($writer, "{id} = {}", format!($($format)*));
        id
    }};
}

impl Writer {
    fn below(&mut self, limit: u32) -> u32 {
        self.random.next_u32() % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    fn id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    fn label(&mut self, label: u32) {
        put!(self, "%n{label} = OpLabel");
    }

    fn function(&mut self) {
        let (f, control) = (self.function, if self.below(8) == 0 { "DontInline" } else { "None" });
        put!(self, "%f{f} = OpFunction %int {control} %fn_int_int\n%arg{f} = OpFunctionParameter %int");
        value!(self, "OpLabel");
        put!(self, "%array{f} = OpVariable %ptr_Function_arr4_int Function %null_arr4_int");
        // Those after the first few are the counters of the loops at each depth.
        for index in 0..VARIABLES + MAX_DEPTH {
            put!(self, "%var{f}_{index} = OpVariable %ptr_Function_int Function %int_{index}");
        }
        if self.has_debug {
            value!(self, "OpExtInst %void %dbg DebugScope %dbg_main");
            value!(self, "OpExtInst %void %dbg DebugDeclare %dbg_var %var{f}_1 %dbg_expr");
        }
        put!(self, "OpStore %var{f}_0 %arg{f}");
        for _ in 0..=self.below(4) {
            self.statement(Around::default());
        }
        let result = self.expression();
        put!(self, "OpReturnValue {result}\nOpFunctionEnd");
        self.function += 1;
    }

    /// Statements, and then a jump, which is most often to `next`.
    fn block(&mut self, label: u32, around: Around, next: u32) {
        self.label(label);
        for _ in 0..self.below(3) {
            self.statement(around);
        }
        match (self.below(12), self.exit(around)) {
            (0, _) => {
                let result = self.expression();
                put!(self, "OpReturnValue {result}");
            }
            (1, _) if self.below(3) == 0 => put!(self, "OpKill"),
            (2..5, Some(exit)) => put!(self, "OpBranch %n{exit}"),
            _ => put!(self, "OpBranch %n{next}"),
        }
    }

    /// The target of a break or a continue.
    fn exit(&mut self, around: Around) -> Option<u32> {
        self.pick(&[around.loop_merge, around.continue_target, around.switch_merge])
    }

    fn statement(&mut self, around: Around) {
        let inside = Around { depth: around.depth + 1, ..around };
        match (self.below(if around.depth < MAX_DEPTH { 10 } else { 5 }), self.exit(around)) {
            (0, Some(exit)) => {
                let (condition, rest) = (self.condition(), self.id());
                put!(self, "OpBranchConditional {condition} %n{exit} %n{rest}");
                self.label(rest);
            }
            (0..5, _) => self.assignment(),
            (5 | 6, _) => self.selection(inside),
            (7, _) => self.switch(inside),
            _ => self.repetition(inside),
        }
    }

    fn assignment(&mut self) {
        let (value, target) = (self.expression(), self.pointer());
        if self.has_debug {
            let number = self.ids;
            put!(self, "OpLine %file {number} 0");
            value!(self, "OpExtInst %void %dbg DebugValue %dbg_var {value} %dbg_expr");
        }
        put!(self, "OpStore {target} {value}");
    }

    fn selection(&mut self, inside: Around) {
        let (condition, then, merge) = (self.condition(), self.id(), self.id());
        let otherwise = if self.below(2) == 0 { self.id() } else { merge };
        put!(self, "OpSelectionMerge %n{merge} None\nOpBranchConditional {condition} %n{then} %n{otherwise}");
        for arm in [then, otherwise].into_iter().filter(|&arm| arm != merge) {
            self.block(arm, inside, merge);
        }
        self.label(merge);
    }

    fn switch(&mut self, inside: Around) {
        let (selector, [first, second, merge]) = (self.expression(), [(); 3].map(|()| self.id()));
        let default = if self.below(2) == 0 { self.id() } else { merge };
        put!(
            self,
            "OpSelectionMerge %n{merge} None\nOpSwitch {selector} %n{default} 0 %n{first} 1 %n{second}"
        );
        let (inside, after_first) =
            (Around { switch_merge: Some(merge), ..inside }, self.pick(&[second, merge]));
        for (case, next) in [(default, merge), (first, after_first), (second, merge)] {
            if case != merge {
                self.block(case, inside, next);
            }
        }
        self.label(merge);
    }

    /// A loop that tests its counter at the top or at the bottom.
    fn repetition(&mut self, inside: Around) {
        let [header, test, body, latch, merge] = [(); 5].map(|()| self.id());
        let counter = format!("%var{}_{}", self.function, VARIABLES + inside.depth - 1);
        let (control, tests_first) = (self.pick(&["None", "Unroll"]), self.below(2) == 0);
        let bound = if self.below(3) == 0 { self.index() } else { format!("%int_{}", self.below(4)) };
        put!(self, "OpStore {counter} %int_0\nOpBranch %n{header}");
        self.label(header);
        put!(
            self,
            "OpLoopMerge %n{merge} %n{latch} {control}\nOpBranch %n{}",
            if tests_first { test } else { body }
        );
        if tests_first {
            self.label(test);
            let count = value!(self, "OpLoad %int {counter}");
            let stays = value!(self, "OpSLessThan %bool {count} {bound}");
            put!(self, "OpBranchConditional {stays} %n{body} %n{merge}");
        }
        let inside =
            Around { loop_merge: Some(merge), continue_target: Some(latch), switch_merge: None, ..inside };
        self.block(body, inside, latch);

        self.label(latch);
        if self.below(3) == 0 {
            self.assignment();
        }
        let count = value!(self, "OpLoad %int {counter}");
        let next = value!(self, "OpIAdd %int {count} %int_1");
        put!(self, "OpStore {counter} {next}");
        if tests_first {
            put!(self, "OpBranch %n{header}");
        } else {
            let stays = if self.below(3) == 0 {
                "%false".into()
            } else {
                value!(self, "OpSLessThan %bool {next} {bound}")
            };
            put!(self, "OpBranchConditional {stays} %n{header} %n{merge}");
        }
        self.label(merge);
    }

    fn condition(&mut self) -> String {
        if self.below(5) == 0 {
            return self.pick(&["%true", "%false"]).into();
        }
        let (op, a, b) =
            (self.pick(&["SLessThan", "IEqual", "UGreaterThan"]), self.expression(), self.operand());
        value!(self, "Op{op} %bool {a} {b}")
    }

    fn expression(&mut self) -> String {
        let a = self.operand();
        match self.below(6) {
            0 | 1 => a,
            2 if self.function > 0 => {
                let callee = self.below(self.function);
                value!(self, "OpFunctionCall %int %f{callee} {a}")
            }
            _ => {
                let (op, b) = (self.pick(&["IAdd", "ISub", "IMul", "BitwiseXor"]), self.operand());
                value!(self, "Op{op} %int {a} {b}")
            }
        }
    }

    fn operand(&mut self) -> String {
        let pointer = match self.below(5) {
            0 => return format!("%int_{}", self.below(4)),
            1 => self.variable(VARIABLES + MAX_DEPTH),
            _ => self.pointer(),
        };
        value!(self, "OpLoad %int {pointer}")
    }

    /// Something that may be written, which a loop's counter is not.
    fn pointer(&mut self) -> String {
        let (f, kind) = (self.function, self.below(8));
        if kind > 2 {
            return if kind == 3 { "%private".into() } else { self.variable(VARIABLES) };
        }
        let index = if self.below(3) == 0 { self.index() } else { format!("%int_{}", self.below(4)) };
        match kind {
            0 => value!(self, "OpAccessChain %ptr_Function_int %array{f} {index}"),
            _ => value!(self, "OpAccessChain %ptr_StorageBuffer_int %buf %int_0 {index}"),
        }
    }

    fn variable(&mut self, count: u32) -> String {
        let index = self.below(count);
        format!("%var{}_{index}", self.function)
    }

    /// A value from 0 to 3.
    fn index(&mut self) -> String {
        let variable = self.variable(VARIABLES + MAX_DEPTH);
        let value = value!(self, "OpLoad %int {variable}");
        value!(self, "OpBitwiseAnd %int {value} %int_3")
    }
}
