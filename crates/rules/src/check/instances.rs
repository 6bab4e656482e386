//! The ways in which a rule's types and literal operands can be chosen.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::scalar::ScalarType::{Bool, Float, Int};
use spirel_core::scalar::{self, ScalarType, Shape};

use super::circuit::Circuit;
use crate::Rule;
use crate::parse::Bounds;
use crate::rule::{Binds, Kind};
use crate::tables::{Lanes, Scalar, Type};

/// The most familiar come first, so that a refutation is given in those.
const SCALARS: [ScalarType; 8] = [Int(32), Float(32), Int(8), Int(16), Int(64), Float(16), Float(64), Bool];
const EXTENTS: [(u8, u8); 7] = [(1, 1), (2, 1), (3, 1), (4, 1), (2, 2), (2, 3), (3, 2)];
/// Enough for any lane of a shuffle.
const WORDS: usize = 8;

/// Past this many choices, so many are drawn at random.
const MAX_CHOICES: u64 = 200_000;

/// The shape of each node, and the value of each that is a literal variable.
pub(super) struct Instance {
    pub shapes: Vec<Shape>,
    pub words: Vec<u32>,
}

/// The circuit of each instance that is well-typed, and whether those are all.
pub(super) fn circuits(rule: &Rule) -> (Vec<Circuit<'_>>, bool) {
    let (instances, is_complete) = all(rule);
    (instances.filter_map(|instance| Circuit::of(rule, instance)).collect(), is_complete)
}

pub(super) fn all(rule: &Rule) -> (impl Iterator<Item = Instance>, bool) {
    // What holds of one lane holds of any number, unless something mixes or counts them.
    let is_lanewise = rule.nodes.iter().all(|node| match node.kind {
        Kind::Inst(opcode) => scalar::signature(opcode.operation()).is_some(),
        Kind::Lanes | Kind::Native(_) => false,
        _ => true,
    });
    choose(rule, is_lanewise)
}

/// The same, with vectors and matrices even where scalars would prove as much.
pub(super) fn with_every_extent(rule: &Rule) -> impl Iterator<Item = Instance> {
    choose(rule, false).0
}

fn choose(rule: &Rule, is_lanewise: bool) -> (impl Iterator<Item = Instance>, bool) {
    let is_lone_number = |node: u32| {
        let sharers = rule.types.of.iter().filter(|ty| ty.lanes == Lanes::Of(node));
        let mut users =
            rule.nodes.iter().enumerate().filter(|(_, user)| user.operands.contains(&(node as usize)));
        matches!(rule.nodes[node as usize].kind, Kind::Number(_))
            && sharers.count() == 1
            && users.all(|(user, _)| rule.is_constant(user))
    };
    let choices = |(node, (ty, bounds)): (u32, (&Type, &Bounds))| {
        let scalars: Vec<ScalarType> = match (ty.scalar, bounds.scalar) {
            (Scalar::Of(like), _) if like != node => vec![Bool],
            (Scalar::Is(scalar), _) | (_, Some(scalar)) => vec![scalar],
            _ => SCALARS.into_iter().filter(|&scalar| bounds.sort.admits(scalar)).collect(),
        };
        let extents: Vec<(u8, u8)> = match (ty.lanes, bounds.lanes) {
            (Lanes::Are(lanes), _) | (_, Some(lanes)) => vec![(lanes, 1)],
            (Lanes::Of(like), _) if like != node || is_lanewise || is_lone_number(node) => vec![(1, 1)],
            _ => EXTENTS.into(),
        };
        let is_word = matches!(rule.nodes[node as usize].kind, Kind::Variable(_, Binds::Word));
        (scalars, extents, if is_word { WORDS } else { 1 })
    };
    let choices: Vec<_> = (0..).zip(rule.types.of.iter().zip(&rule.types.bounds)).map(choices).collect();
    let counts =
        choices.iter().map(|(scalars, extents, words)| (scalars.len() * extents.len() * words) as u64);
    let total = counts.fold(1, u64::saturating_mul);

    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let instance = move |mut code: u64| {
        let mut digit = |base: usize| {
            let drawn = if total <= MAX_CHOICES { code } else { random.next_u64() };
            code /= base as u64;
            (drawn % base as u64) as usize
        };
        let (mut own, mut words) = (Vec::new(), Vec::new());
        for (scalars, extents, count) in &choices {
            own.push((scalars[digit(scalars.len())], extents[digit(extents.len())]));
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
