//! Enumerates the instances of a rule: the choices of its types and literal operands.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::scalar::ScalarType::{Bool, Float, Int};
use spirel_core::scalar::{self, ScalarType, Shape};

use crate::Rule;
use crate::rule::{Binds, Bounds, NodeKind};
use crate::tables::{Lanes, Scalar, Type};

/// The most familiar types come first, so that a counterexample is given in those.
const SCALARS: [ScalarType; 8] = [Int(32), Float(32), Int(8), Int(16), Int(64), Float(16), Float(64), Bool];
const DIMENSIONS: [(u8, u8); 7] = [(1, 1), (2, 1), (3, 1), (4, 1), (2, 2), (2, 3), (3, 2)];
/// How many values a literal variable takes: enough for any lane of a shuffle.
const WORDS: usize = 8;

/// A rule with more instances than this is tested on this many random ones.
const MAX_CHOICES: u64 = 200_000;

/// The shape of each node, and the value of each that is a literal variable.
pub(super) struct Instance {
    pub shapes: Vec<Shape>,
    pub words: Vec<u32>,
}

/// The instances that a proof must cover, and whether they are complete rather than a sample.
pub(super) fn all(rule: &Rule) -> (impl Iterator<Item = Instance>, bool) {
    // What holds of one lane holds of any number, unless an operation mixes or counts lanes.
    let is_lanewise = rule.nodes.iter().all(|node| match node.kind {
        NodeKind::Inst(opcode) => scalar::signature(opcode.operation()).is_some(),
        NodeKind::Lanes | NodeKind::Native(_) => false,
        _ => true,
    });
    choose(rule, is_lanewise)
}

/// The instances with vectors and matrices, even where scalars would prove as much.
pub(super) fn with_every_dimension(rule: &Rule) -> impl Iterator<Item = Instance> {
    choose(rule, false).0
}

fn choose(rule: &Rule, is_lanewise: bool) -> (impl Iterator<Item = Instance>, bool) {
    let is_lone_number = |node: u32| {
        let sharers = rule.types.of.iter().filter(|ty| ty.lanes == Lanes::Of(node));
        let mut users =
            rule.nodes.iter().enumerate().filter(|(_, user)| user.operands.contains(&(node as usize)));
        matches!(rule.nodes[node as usize].kind, NodeKind::Number(_))
            && sharers.count() == 1
            && users.all(|(user, _)| rule.is_constant(user))
    };
    let choices = |(node, (ty, bounds)): (u32, (&Type, &Bounds))| {
        let scalars: Vec<ScalarType> = match (ty.scalar, bounds.scalar) {
            (Scalar::Of(like), _) if like != node => vec![Bool],
            (Scalar::Is(scalar), _) | (_, Some(scalar)) => vec![scalar],
            _ => SCALARS.into_iter().filter(|&scalar| bounds.sort.admits(scalar)).collect(),
        };
        let dimensions: Vec<(u8, u8)> = match (ty.lanes, bounds.lanes) {
            (Lanes::Are(lanes), _) | (_, Some(lanes)) => vec![(lanes, 1)],
            (Lanes::Of(like), _) if like != node || is_lanewise || is_lone_number(node) => vec![(1, 1)],
            _ => DIMENSIONS.into(),
        };
        let is_word = matches!(rule.nodes[node as usize].kind, NodeKind::Variable(_, Binds::Word));
        (scalars, dimensions, if is_word { WORDS } else { 1 })
    };
    let choices: Vec<_> = (0..).zip(rule.types.of.iter().zip(&rule.types.bounds)).map(choices).collect();
    let counts =
        choices.iter().map(|(scalars, dimensions, words)| (scalars.len() * dimensions.len() * words) as u64);
    let total = counts.fold(1, u64::saturating_mul);

    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let instance = move |mut code: u64| {
        let mut digit = |base: usize| {
            let drawn = if total <= MAX_CHOICES { code } else { random.next_u64() };
            code /= base as u64;
            (drawn % base as u64) as usize
        };
        let (mut own, mut words) = (Vec::new(), Vec::new());
        for (scalars, dimensions, count) in &choices {
            own.push((scalars[digit(scalars.len())], dimensions[digit(dimensions.len())]));
            words.push(digit(*count) as u32);
        }
        let shape = |(node, ty): (usize, &Type)| {
            let scalar = own[if let Scalar::Of(like) = ty.scalar { like as usize } else { node }].0;
            let (rows, columns) = own[if let Lanes::Of(like) = ty.lanes { like as usize } else { node }].1;
            Shape { scalar, rows, columns }
        };
        Instance { shapes: rule.types.of.iter().enumerate().map(shape).collect(), words }
    };
    ((0..total.min(MAX_CHOICES)).map(instance), total <= MAX_CHOICES)
}
