//! What narrowing saves, and what conversions cost, under each policy. `docs/half.md` gives the reasons.

use spirel_core::grammar::Op;
use spirel_ir::{Arena, Id, IdMap, Module};

use super::cut::UNLIMITED;
use super::kinds::{Kind, is_texel, is_wide, lanes};
use super::lanes::Graph;
use super::marks::is_relaxed;
use super::pairs::Pairing;
use super::web::{Node, Role, Use, Web};
use crate::analysis::cost::{lane_count, multiplications};
use crate::dce;
use crate::info::ModuleInfo;
use crate::passes::HalfPolicy;

/// The weight of one machine instruction, such as the conversion of a lane.
const INSTRUCTION: u64 = 64;
/// What a lane of the cheapest arithmetic saves where every half operation runs at twice the rate.
const DOUBLE_RATE_SAVING: u64 = 24;
/// How often a loop is taken to run, and how many levels of loops count.
const TRIPS: u64 = 2;
const MAX_DEPTH: u32 = 3;

fn frequency(depth: u32) -> u64 {
    TRIPS.pow(depth.min(MAX_DEPTH))
}

pub(super) struct Weights<'a> {
    arena: &'a Arena,
    policy: HalfPolicy,
    /// For `Profitable` only: the live lanes of each value, and what each instruction saves by its pairs.
    demanded: IdMap<u32>,
    savings: IdMap<i64>,
}

impl<'a> Weights<'a> {
    pub fn of(
        module: &'a Module,
        info: &ModuleInfo,
        web: &Web,
        permitted: &[bool],
        policy: HalfPolicy,
    ) -> Self {
        let arena = &module.arena;
        let mut weights = Weights { arena, policy, demanded: IdMap::default(), savings: IdMap::default() };
        if policy == HalfPolicy::Profitable {
            weights.demanded = dce::demanded_lanes(module, info);
            for block in module.functions.iter().flat_map(|function| &function.blocks) {
                let may_narrow = |id| permitted[web.owner(id)] && web.is_operation(id) && is_wide(arena, id);
                for graph in Graph::of(arena, &block.body, &weights.demanded, may_narrow) {
                    weights.credit_pairs(&graph);
                }
            }
        }
        weights
    }

    /// Divides each pair's saving between its two lanes, and each lane's between a sum and the product that it takes in.
    fn credit_pairs(&mut self, graph: &Graph) {
        let pairing = Pairing::of(self.arena, graph);
        for (pair, saving) in pairing.savings() {
            for node in pair.into_iter().flat_map(|node| [node, pairing.fused_into(node).unwrap_or(node)]) {
                let id = graph.nodes[node].origin;
                self.savings.insert(
                    id,
                    self.savings.get(id).unwrap_or(0) + i64::from(saving) * INSTRUCTION as i64 / 4,
                );
            }
        }
    }

    pub fn saving(&self, node: &Node) -> u64 {
        let (arena, id) = (self.arena, node.members[0]);
        let work = || u64::from(lanes(arena, id)) * frequency(node.depth);
        let is_comparison = || arena.op(arena.lane_type(arena.ty(id))) == Op::TypeBool;
        let is_marked = || node.members.iter().any(|&id| is_relaxed(arena, id));
        match (node.role, self.policy) {
            (Role::Inst(Kind::Boundary), _) => INSTRUCTION * work(),
            (Role::Inst(Kind::Arithmetic(1..)), HalfPolicy::All) => UNLIMITED,
            (Role::Memory | Role::Signature, HalfPolicy::All) if is_marked() => UNLIMITED,
            (Role::Inst(Kind::Exact), HalfPolicy::All) if is_comparison() && is_marked() => UNLIMITED,
            (Role::Inst(Kind::Arithmetic(cost @ 1..)), HalfPolicy::DoubleRate) => {
                DOUBLE_RATE_SAVING * u64::from(cost) * work()
            }
            (Role::Inst(_), HalfPolicy::Profitable) => self.packed_saving(id) * frequency(node.depth),
            // Where it makes no difference, narrow values take less room.
            _ => 1,
        }
    }

    fn packed_saving(&self, id: Id) -> u64 {
        match (self.arena.op(id), self.arena.shape(self.arena.ty(id))) {
            // These work on whole columns, whose lanes the driver pairs.
            (
                Op::MatrixTimesVector | Op::MatrixTimesMatrix | Op::MatrixTimesScalar | Op::OuterProduct,
                Some(shape),
            ) => {
                let rows = u64::from(shape.rows);
                INSTRUCTION * u64::from(multiplications(self.arena, id)) / rows * (rows / 2)
            }
            _ => self.savings.get(id).unwrap_or(0).try_into().unwrap_or(0),
        }
    }

    /// What it costs to widen and to narrow the value of `uses`, which is defined inside `depth` loops.
    pub fn conversions(&self, uses: &[Use], depth: u32) -> [u64; 2] {
        let (arena, value) = (self.arena, uses[0].value);
        let weight =
            INSTRUCTION * frequency(uses.iter().map(|used| used.depth).max().unwrap_or(0).min(depth));
        if self.policy != HalfPolicy::Profitable {
            return [weight * u64::from(lane_count(arena, value)); 2];
        }
        let live = match arena.lane_count(arena.ty(value)) {
            Some(count @ ..u32::BITS) => {
                (self.demanded.get(value).unwrap_or(0) & ((1 << count) - 1)).count_ones()
            }
            _ => lane_count(arena, value),
        };
        // A multiply-add can convert an operand or its result, though it then fuses with nothing else.
        let is_absorbed = [
            uses.iter().all(|used| is_multiply_add(arena, used.user)),
            uses.len() == 1 && is_multiply_add(arena, value),
        ];
        is_absorbed.map(|is_absorbed| weight * u64::from(live) / if is_absorbed { 2 } else { 1 })
    }

    /// Whether `value` costs the same at either width, as long as all its users want the same one.
    pub fn has_either_width(&self, value: Id) -> bool {
        self.policy == HalfPolicy::Profitable && is_texel(self.arena, value)
    }
}

/// Whether a GPU computes `id` by multiply-adds, or ends it with one.
fn is_multiply_add(arena: &Arena, id: Id) -> bool {
    matches!(
        arena.op(id),
        Op::FAdd | Op::FSub | Op::FMul | Op::FMod | Op::VectorTimesScalar | Op::Dot | Op::MatrixTimesVector
    )
}
