//! Chooses which lanes share a register, by superword-level parallelism (SLP, after Larsen and Amarasinghe).
//!
//! A GPU computes two halves at once if both operands have them in one register. A driver pairs only the neighbouring lanes
//! of a vector, so dot products and the third lane of a `vec3` gain nothing. Here any two independent operations of one
//! kind may be a pair. Each candidate is extended through its operands to a tree, and the trees that save most go first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use spirel_core::grammar::{Glsl, Op};
use spirel_core::scalar::Operation::{self, Core, Glsl as G};
use spirel_ir::{Arena, Id};

use super::kinds::{is_texel, is_wide};
use super::lanes::{Graph, Index, Kind, Node};

/// With how many later operations of the same form each is tried.
const MAX_CANDIDATES: usize = 12;
/// How deep two expressions must have the same form for that.
const FORM_DEPTH: usize = 3;
/// How many more instructions new pairs must save than the driver's own. The count is rough, as the driver also folds
/// and fuses, and smaller gains were seen to turn into losses.
const MIN_GAIN: i32 = 8;
/// The most pairs in one tree.
const MAX_TREE: usize = 512;
const MAX_ROUNDS: usize = 3;
/// Through how many instructions that are not split a tree is followed.
const MAX_BRIDGE: usize = 16;

pub(super) type Pair = [Index; 2];

/// Whether a GPU has an instruction that applies `operation` to two halves.
fn is_packed(operation: Operation) -> bool {
    matches!(
        operation,
        Core(Op::FAdd | Op::FSub | Op::FMul)
            | G(Glsl::Fma
                | Glsl::FMix
                | Glsl::FMin
                | Glsl::FMax
                | Glsl::NMin
                | Glsl::NMax
                | Glsl::FClamp
                | Glsl::NClamp)
    )
}

pub(super) struct Pairing<'a> {
    arena: &'a Arena,
    graph: &'a Graph,
    /// The pair of each node.
    pub pairs: Vec<Option<Pair>>,
    /// Whether the code must be rewritten for these pairs.
    pub is_new: bool,
    /// Whether each node is a product that its one user, a sum, takes in.
    is_fused: Vec<bool>,
    /// The operands that an instruction already puts into one register.
    packed: FxHashSet<Pair>,
    /// How many instructions each pair saves, by its first node.
    savings: Vec<i32>,
}

/// Pairs that feed one another, the first being the last user.
#[derive(Default)]
struct Tree {
    pairs: Vec<(Pair, i32)>,
    packed: Vec<Pair>,
}

impl Tree {
    fn saving(&self) -> i32 {
        self.pairs.iter().map(|pair| pair.1).sum()
    }
}

impl<'a> Pairing<'a> {
    /// The pairs that the code should have.
    pub fn of(arena: &'a Arena, graph: &'a Graph) -> Pairing<'a> {
        let natural = Pairing::natural(arena, graph);
        if graph.nodes.iter().filter(|node| matches!(node.kind, Kind::Scalar(_))).count()
            < 2 * MIN_GAIN as usize
        {
            return natural;
        }
        let best = Pairing::best(arena, graph);
        if best.saving() >= natural.saving() + MIN_GAIN { Pairing { is_new: true, ..best } } else { natural }
    }

    /// The pairs that a driver forms by itself.
    fn natural(arena: &'a Arena, graph: &'a Graph) -> Pairing<'a> {
        let mut pairing = Pairing::empty(arena, graph);
        for pair in pairing.neighbors() {
            if pairing.is_unpaired(pair) {
                let tree = pairing.grow(pair, |_| false);
                pairing.commit(tree);
            }
        }
        pairing
    }

    fn best(arena: &'a Arena, graph: &'a Graph) -> Pairing<'a> {
        let (mut pairing, reach) = (Pairing::empty(arena, graph), Reach::of(graph));
        let is_independent = |[a, b]: Pair| !reach.has(a.max(b), a.min(b));
        let mut seeds: Vec<Pair> = pairing.neighbors().into_iter().chain(pairing.lookalikes()).collect();
        seeds.retain(|&pair| is_independent(pair));
        seeds.sort_by_key(|&[a, b]| Reverse(a.max(b)));
        // Trees that were passed over, or that only use packed values, may pay once others are taken.
        for _ in 0..MAX_ROUNDS {
            let (mut covered, mut queue) = (FxHashSet::default(), BinaryHeap::new());
            for (at, &seed) in seeds.iter().enumerate() {
                if pairing.is_unpaired(seed) && !covered.contains(&seed) {
                    let tree = pairing.grow(seed, is_independent);
                    let saving = tree.saving();
                    covered.extend(
                        tree.pairs
                            .iter()
                            .map(|pair| pair.0)
                            .filter(|_| saving > 0 || tree.pairs.len() == MAX_TREE),
                    );
                    queue.push((saving, Reverse(at)));
                }
            }
            // A tree's saving changes as others are taken, so it is taken only if it still is what the queue says.
            while let Some((expected @ 1.., Reverse(at))) = queue.pop() {
                if pairing.is_unpaired(seeds[at]) {
                    let tree = pairing.grow(seeds[at], is_independent);
                    match tree.saving() {
                        saving if saving < expected => queue.push((saving, Reverse(at))),
                        _ => pairing.commit(tree),
                    }
                }
            }
        }
        pairing
    }

    fn is_unpaired(&self, pair: Pair) -> bool {
        pair.iter().all(|&node| self.pairs[node].is_none())
    }

    /// How many instructions are saved in all.
    fn saving(&self) -> i32 {
        self.savings.iter().sum()
    }

    /// Each pair, with the instructions that it saves.
    pub fn savings(&self) -> impl Iterator<Item = (Pair, i32)> {
        self.pairs
            .iter()
            .zip(&self.savings)
            .enumerate()
            .filter_map(|(at, (pair, &saving))| Some((pair.filter(|pair| pair[0] == at)?, saving)))
    }

    /// The product that the sum `node` takes in.
    pub fn fused_into(&self, node: Index) -> Option<Index> {
        self.graph.nodes[node].args.iter().copied().find(|&arg| self.is_fused[arg])
    }

    fn empty(arena: &'a Arena, graph: &'a Graph) -> Pairing<'a> {
        let nodes = &graph.nodes;
        let (mut uses, mut is_fused) = (vec![0u32; nodes.len()], vec![false; nodes.len()]);
        let live = || nodes.iter().filter(|node| node.is_live);
        live().flat_map(|node| &node.args).for_each(|&arg| uses[arg] += 1);
        for sum in live().filter(|node| matches!(node.kind, Kind::Scalar(Core(Op::FAdd | Op::FSub)))) {
            let product = sum
                .args
                .iter()
                .rfind(|&&arg| nodes[arg].kind == Kind::Scalar(Core(Op::FMul)) && uses[arg] == 1);
            product.into_iter().for_each(|&product| is_fused[product] = true);
        }
        let (pairs, savings) = (vec![None; nodes.len()], vec![0; nodes.len()]);
        Pairing { arena, graph, pairs, is_new: false, is_fused, packed: FxHashSet::default(), savings }
    }

    fn is_alike(&self, [a, b]: Pair) -> bool {
        let [first, second] = [a, b].map(|node| &self.graph.nodes[node]);
        let has_same_inputs =
            || first.args.iter().zip(&second.args).all(|(&x, &y)| self.input_type(x) == self.input_type(y));
        a != b
            && first.kind == second.kind
            && first.is_live
            && second.is_live
            && matches!(first.kind, Kind::Scalar(operation) if is_packed(operation) || has_same_inputs())
    }

    /// The type of a lane. Conversions take lanes of several types.
    fn input_type(&self, node: Index) -> Id {
        let node = &self.graph.nodes[node];
        let value = if let Kind::Input(value, _) = node.kind { value } else { node.origin };
        self.arena.lane_type(self.arena.ty(value))
    }

    /// The operations that compute an even lane of an instruction and the next.
    fn neighbors(&self) -> Vec<Pair> {
        let nodes = &self.graph.nodes;
        let mut found = Vec::new();
        for split in nodes.iter().filter(|node| node.kind == Kind::Split) {
            let pairs = split.args.as_chunks::<2>().0.iter().copied();
            found.extend(pairs.filter(|&pair| self.is_alike(pair) && nodes[pair[0]].origin == split.origin));
        }
        found
    }

    /// Operations whose expressions have the same form.
    fn lookalikes(&self) -> Vec<Pair> {
        let nodes = &self.graph.nodes;
        let mut forms = vec![0; nodes.len()];
        for _ in 0..FORM_DEPTH {
            let form = |node: &Node| match node.kind {
                Kind::Scalar(operation) => {
                    node.args.iter().fold(FxBuildHasher.hash_one(operation), |hash, &arg| {
                        FxBuildHasher.hash_one((hash, forms[arg]))
                    })
                }
                _ => 0,
            };
            forms = nodes.iter().map(form).collect();
        }
        let (mut earlier, mut found) = (FxHashMap::<u64, Vec<Index>>::default(), Vec::new());
        for at in (0..nodes.len()).filter(|&at| nodes[at].is_live && forms[at] != 0 && !self.is_fused[at]) {
            let group = earlier.entry(forms[at]).or_default();
            found.extend(
                group
                    .iter()
                    .rev()
                    .take(MAX_CANDIDATES)
                    .map(|&other| [other, at])
                    .filter(|&pair| self.is_alike(pair)),
            );
            group.push(at);
        }
        found
    }

    /// Extends `seed` through the operands that are alike, unpaired and allowed by `may_pair`.
    fn grow(&self, seed: Pair, may_pair: impl Fn(Pair) -> bool) -> Tree {
        let nodes = &self.graph.nodes;
        let (mut tree, mut next) = (Tree { pairs: vec![(seed, 0)], packed: Vec::new() }, 0);
        let mut partners = FxHashMap::from_iter([(seed[0], seed[1]), (seed[1], seed[0])]);
        while let Some(&([a, b], _)) = tree.pairs.get(next) {
            let is_packed = matches!(nodes[a].kind, Kind::Scalar(operation) if is_packed(operation));
            let mut saving = i32::from(is_packed && !self.is_fused[a] && !self.is_fused[b]);
            let mut extend = |tree: &mut Tree, pair @ [x, y]: Pair| {
                let is_free =
                    self.is_unpaired(pair) && !partners.contains_key(&x) && !partners.contains_key(&y);
                if is_free && tree.pairs.len() < MAX_TREE && self.is_alike(pair) && may_pair(pair) {
                    partners.extend([(x, y), (y, x)]);
                    tree.pairs.push((pair, 0));
                }
                partners.get(&x) == Some(&y)
            };
            for pair in self.operands([a, b]) {
                let needs_one_register = is_packed || nodes[a].kind == Kind::Scalar(Core(Op::FNegate));
                if !self.is_together(pair)
                    && !extend(&mut tree, pair)
                    && needs_one_register
                    && !tree.packed.contains(&pair)
                {
                    tree.packed.push(pair);
                    saving -= 1;
                }
                self.bridge(pair).into_iter().for_each(|pair| _ = extend(&mut tree, pair));
            }
            tree.pairs[next].1 = saving;
            next += 1;
        }
        tree
    }

    fn operands(&self, pair: Pair) -> impl Iterator<Item = Pair> {
        let [first, second] = pair.map(|node| &self.graph.nodes[node].args);
        first.iter().zip(second).map(|(&x, &y)| [x, y])
    }

    /// The lanes that feed two inputs through like instructions that were not split. If those had other partners, they
    /// would tie further code to these two, and all of it would hold registers at once.
    fn bridge(&self, inputs: Pair) -> Vec<Pair> {
        let (nodes, mut found) = (&self.graph.nodes, Vec::new());
        let are_inputs = inputs.iter().all(|&node| matches!(nodes[node].kind, Kind::Input(..)));
        let mut pending: Vec<Pair> = self.operands(inputs).filter(|_| are_inputs).collect();
        for _ in 0..MAX_BRIDGE {
            let Some(pair @ [a, b]) = pending.pop() else { break };
            match pair.map(|node| nodes[node].kind) {
                _ if a == b => {}
                [Kind::Split, Kind::Split] => found.extend(self.operands(pair)),
                [Kind::Whole, Kind::Whole]
                    if self.arena.op(nodes[a].origin) == self.arena.op(nodes[b].origin) =>
                {
                    pending.extend(self.operands(pair))
                }
                _ => {}
            }
        }
        found
    }

    /// Whether two lanes need no instruction to get into one register.
    fn is_together(&self, pair @ [a, b]: Pair) -> bool {
        let arena = self.arena;
        let are_inputs = match pair.map(|node| self.graph.nodes[node].kind) {
            [Kind::Input(x, i), Kind::Input(y, j)] => {
                // A conversion can write either half of a register.
                let is_converted =
                    |value| is_wide(arena, value) && !is_texel(arena, value) && !arena.is_constant(value);
                (x, i / 2) == (y, j / 2)
                    || arena.is_constant(x) && arena.is_constant(y)
                    || is_converted(x) && is_converted(y)
            }
            _ => false,
        };
        a == b
            || are_inputs
            || self.pairs[a].is_some_and(|own| own.contains(&b))
            || self.packed.contains(&pair)
    }

    fn commit(&mut self, tree: Tree) {
        for (pair, saving) in tree.pairs {
            pair.into_iter().for_each(|node| self.pairs[node] = Some(pair));
            self.savings[pair[0]] = saving;
        }
        self.packed.extend(tree.packed);
    }
}

/// For each node, a bit for each node that it depends on.
struct Reach {
    bits: Vec<u64>,
    row: usize,
}

impl Reach {
    fn of(graph: &Graph) -> Reach {
        let row = graph.nodes.len().div_ceil(64);
        let mut bits = vec![0; row * graph.nodes.len()];
        for (at, node) in graph.nodes.iter().enumerate() {
            let (before, own) = bits.split_at_mut(at * row);
            for &arg in &node.args {
                own.iter_mut().zip(&before[arg * row..][..row]).for_each(|(own, more)| *own |= more);
                own[arg / 64] |= 1 << (arg % 64);
            }
        }
        Reach { bits, row }
    }

    fn has(&self, node: Index, earlier: Index) -> bool {
        self.bits[node * self.row + earlier / 64] >> (earlier % 64) & 1 == 1
    }
}
