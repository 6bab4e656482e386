//! Random control-flow graphs, irreducible ones included, must compute what a direct walk of them does.
//!
//! A graph has two levels. All work-items of a group take the same path through its *stages*, which is itself a random
//! graph. Within a stage they part ways, and at its end they meet at a barrier and swap their states. So barriers lie in
//! loops of any shape, whose headers and latches are shared with loops that only some work-items take.

use std::fmt::Write;
use std::time::{Duration, Instant};

use spirel_llvm::{Options, compile};

use crate::random::Random;
use crate::tools::{self, Form};

const ITEMS: u32 = 8;
const FUEL: i32 = 40;
const MULTIPLIER: u32 = 0x9E37_79B1;
const RARELY: u32 = 20_000_000;

/// How a node chooses its successor, from the hash of all the nodes so far.
enum Branch {
    /// The first target is an earlier node, which is taken only while there is fuel.
    Back([u32; 2]),
    Either([u32; 2]),
    Rare([u32; 2]),
    Switch([u32; 4]),
}

/// The node after the last is the exit.
struct Graph(Vec<Branch>);

/// What a walk carries along.
#[derive(Clone, Copy)]
struct State {
    hash: u32,
    fuel: i32,
}

impl Graph {
    fn random(random: &mut Random, most: u32) -> Graph {
        let count = 1 + random.below(most);
        let branch = |at: u32| {
            let mut forward = || at + 1 + random.below((count - at).min(6));
            let [first, second, next] = [forward(), forward(), at + 1];
            let back = random.below(at + 1);
            match random.below(6) {
                0 => Branch::Back([0, next]),
                1 | 2 => Branch::Back([back, next]),
                3 => Branch::Switch([first, second, first, next]),
                4 => Branch::Either([first, second]),
                _ => Branch::Either([next, first]),
            }
        };
        Graph((0..count).map(branch).collect())
    }

    /// A long run of rare exits, which would nest too deep.
    fn long(random: &mut Random) -> Graph {
        const COUNT: u32 = 150;
        let mut exit = |at: u32| if at % 10 == 9 { at + 1 + random.below(COUNT - at) } else { COUNT };
        Graph((0..COUNT).map(|at| Branch::Rare([exit(at), at + 1])).collect())
    }

    /// Walks to the exit, and calls `visit` at each node before it branches.
    fn walk(&self, state: &mut State, mut visit: impl FnMut(usize)) {
        let mut at = 0;
        while let Some(branch) = self.0.get(at as usize) {
            visit(at as usize);
            state.hash = state.hash.wrapping_add(at + 1).wrapping_mul(MULTIPLIER);
            state.fuel -= 1;
            let is_odd = state.hash >> 31 == 1;
            at = match *branch {
                Branch::Back(targets) => targets[usize::from(!(is_odd && state.fuel > 0))],
                Branch::Either(targets) => targets[usize::from(!is_odd)],
                Branch::Rare(targets) => targets[usize::from(state.hash >= RARELY)],
                Branch::Switch(targets) => targets[state.hash as usize >> 30],
            };
        }
    }

    /// The code that ends the node `at`, on the state in `%{owner}.hash` and `%{owner}.fuel`. Its values start with `n`.
    /// `label` names a target, given whether the edge leads back.
    fn code(&self, at: u32, owner: &str, n: &str, label: impl Fn(u32, bool) -> String) -> String {
        let either = |test: &str, [yes, no]: [u32; 2]| {
            format!("br i1 %{n}.{test}, label %{}, label %{}", label(yes, yes <= at), label(no, false))
        };
        let branch = match self.0[at as usize] {
            Branch::Back(targets) => either("again", targets),
            Branch::Either(targets) => either("odd", targets),
            Branch::Rare(targets) => either("rare", targets),
            Branch::Switch(targets) => {
                let [a, b, c, d] = targets.map(|to| label(to, false));
                format!(
                    "switch i32 %{n}.pick, label %{d} [i32 0, label %{a} i32 1, label %{b} i32 2, label %{c}]"
                )
            }
        };
        format!(
            "%{n}.old = load i32, ptr %{owner}.hash\n%{n}.mixed = add i32 %{n}.old, {}\n\
             %{n}.new = mul i32 %{n}.mixed, {}\nstore i32 %{n}.new, ptr %{owner}.hash\n\
             %{n}.pick = lshr i32 %{n}.new, 30\n%{n}.odd = icmp slt i32 %{n}.new, 0\n\
             %{n}.rare = icmp ult i32 %{n}.new, {RARELY}\n%{n}.had = load i32, ptr %{owner}.fuel\n\
             %{n}.left = sub i32 %{n}.had, 1\nstore i32 %{n}.left, ptr %{owner}.fuel\n\
             %{n}.has = icmp sgt i32 %{n}.left, 0\n%{n}.again = and i1 %{n}.has, %{n}.odd\n{branch}\n",
            at + 1,
            MULTIPLIER as i32,
        )
    }
}

struct Stage {
    graph: Graph,
    has_barrier: bool,
    /// The block through which the edges of both levels lead back to its start, if there is one. It is a plain `latch`,
    /// or a `test` with an exit that is never taken.
    latch: Option<&'static str>,
}

struct Kernel {
    graph: Graph,
    stages: Vec<Stage>,
}

impl Kernel {
    fn random(seed: u64) -> Kernel {
        let mut random = Random::new(seed);
        let graph = Graph::random(&mut random, 6);
        let (count, is_long) = (graph.0.len() as u32, seed % 8 == 3);
        let stage = |at| Stage {
            graph: if is_long && at == 0 {
                Graph::long(&mut random)
            } else {
                Graph::random(&mut random, 24 / count)
            },
            has_barrier: random.below(4) > 0,
            latch: random.pick(&[None, Some("latch"), Some("test")]),
        };
        Kernel { stages: (0..count).map(stage).collect(), graph }
    }

    /// The hash of each work-item. Each visit to a stage brings new fuel.
    fn results(&self) -> Vec<u8> {
        let mut items: Vec<State> = (0..ITEMS).map(|hash| State { hash, fuel: FUEL }).collect();
        self.graph.walk(&mut State { hash: 1, fuel: FUEL }, |at| {
            for item in &mut items {
                self.stages[at].graph.walk(item, |_| {});
                item.fuel = FUEL;
            }
            if self.stages[at].has_barrier {
                items.reverse();
            }
        });
        items.iter().flat_map(|item| item.hash.to_le_bytes()).collect()
    }

    fn text(&self) -> String {
        let mut text = format!(
            "target triple = \"spirv64\"\n@shared = internal addrspace(3) global [{ITEMS} x i32] undef\n\
             declare i64 @_Z12get_local_idj(i32)\ndeclare void @_Z7barrierj(i32)\n\
             define spir_kernel void @k(ptr addrspace(1) %out) {{\n\
             %item.hash = alloca i32\n%item.fuel = alloca i32\n%group.hash = alloca i32\n%group.fuel = alloca i32\n\
             %id = call i64 @_Z12get_local_idj(i32 0)\n%seed = trunc i64 %id to i32\nstore i32 %seed, ptr %item.hash\n\
             store i32 1, ptr %group.hash\nstore i32 {FUEL}, ptr %item.fuel\nstore i32 {FUEL}, ptr %group.fuel\n\
             %own = getelementptr i32, ptr addrspace(3) @shared, i64 %id\n%mirror = sub i64 {}, %id\n\
             %other = getelementptr i32, ptr addrspace(3) @shared, i64 %mirror\n%never = icmp eq i32 %seed, {ITEMS}\nbr label %s0.0\n",
            ITEMS - 1
        );
        let label = |stage: u32, node: u32, is_back: bool| match self.stages.get(stage as usize) {
            Some(Stage { latch: Some(latch), .. }) if is_back && node == 0 => format!("s{stage}.{latch}"),
            _ => format!("s{stage}.{node}"),
        };
        for (stage, at) in self.stages.iter().zip(0..) {
            let count = stage.graph.0.len() as u32;
            for node in 0..count {
                let name = label(at, node, false);
                let code = stage.graph.code(node, "item", &name, |to, is_back| label(at, to, is_back));
                write!(text, "{name}:\n{code}").unwrap();
            }
            let n = label(at, count, false);
            writeln!(
                text,
                "s{at}.latch:\nbr label %s{at}.0\ns{at}.test:\nbr i1 %never, label %s{}.0, label %s{at}.0\n\
                 {n}:\nstore i32 {FUEL}, ptr %item.fuel",
                self.stages.len()
            )
            .unwrap();
            if stage.has_barrier {
                writeln!(
                    text,
                    "%{n}.given = load i32, ptr %item.hash\nstore i32 %{n}.given, ptr addrspace(3) %own\n\
                     call void @_Z7barrierj(i32 1)\n%{n}.taken = load i32, ptr addrspace(3) %other\n\
                     call void @_Z7barrierj(i32 1)\nstore i32 %{n}.taken, ptr %item.hash"
                )
                .unwrap();
            }
            text += &self.graph.code(at, "group", &n, |to, is_back| label(to, 0, is_back));
        }
        format!(
            "{text}s{}.0:\n%result = load i32, ptr %item.hash\n%place = getelementptr i32, ptr addrspace(1) %out, i64 %id\n\
             store i32 %result, ptr addrspace(1) %place\nret void\n}}\n",
            self.stages.len()
        )
    }
}

#[test]
fn random_graphs_keep_their_meaning() {
    /// Graphs cost far less than other programs.
    const GRAPHS_PER_SEED: u64 = 4;
    let mut forms = [Form::Addresses, Form::Words].map(|form| (form, tools::executors(form)));
    let mut failures = Vec::new();
    for seed in crate::batches().flat_map(|seeds| GRAPHS_PER_SEED * seeds.start..GRAPHS_PER_SEED * seeds.end)
    {
        let (kernel, (form, executors)) = (Kernel::random(seed), &mut forms[seed as usize / 2 % 2]);
        let options =
            Options { level: (seed % 3 == 0).then_some(spirel_opt::Level::Speed), ..form.options() };
        let shader = tools::program(&compile(kernel.text().as_bytes(), &options, &mut ()).unwrap(), "k");
        for (name, executor) in executors {
            let problem =
                match tools::launch(&mut **executor, &shader, [1, ITEMS], &[vec![0; 4 * ITEMS as usize]]) {
                    Ok(found) if found[0] == kernel.results() => continue,
                    Ok(_) => "the result is wrong".into(),
                    Err(stop) => stop.to_string(),
                };
            let path = format!("{}/graph-{seed}.ll", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, kernel.text()).unwrap();
            failures.push(format!("{path}: on {name}, {problem}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Each turn of the loop moves `%b` one phi back, against the order of the code. An analysis that sweeps the code until
/// nothing changes would take minutes.
#[test]
fn a_long_chain_of_pointer_phis_takes_linear_time() {
    const COUNT: usize = 10_000;
    let mut text = "target triple = \"spirv64\"\n\
        define spir_kernel void @k(ptr addrspace(1) %a, ptr addrspace(1) %b) {\nentry:\nbr label %loop\nloop:\n"
        .to_owned();
    for at in 0..COUNT {
        let next = if at + 1 == COUNT { "b".into() } else { format!("p{}", at + 1) };
        writeln!(text, "%p{at} = phi ptr addrspace(1) [%a, %entry], [%{next}, %loop]").unwrap();
    }
    text += "%seen = load i32, ptr addrspace(1) %p0\n%again = icmp eq i32 %seen, 0\n\
        br i1 %again, label %loop, label %end\nend:\nret void\n}\n";
    let start = Instant::now();
    let words = compile(text.as_bytes(), &Form::Words.options(), &mut ()).unwrap();
    assert!(start.elapsed() < Duration::from_secs(40));
    let program = tools::program(&words, "k");
    assert_eq!(program.interface().resources.len(), 2, "the load may read either buffer");
}
