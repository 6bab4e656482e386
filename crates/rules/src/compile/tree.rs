//! Merges the predicates of all variants into one tree.
//!
//! At each node, every variant offers its cheapest questions. The one that most of them offer becomes a
//! switch, and the variants that do not ask it go on to the next switch of the list. So no variant is
//! copied, and no question is asked twice on the way to one match.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashMap;

use super::Predicate;
use crate::tables::{Case, Node, Question, Span};

#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub cases: Vec<Case>,
    pub top: Span,
}

/// A variant, and its remaining predicates.
type Pending = (u32, Vec<Predicate>);

pub(super) fn merge(variants: Vec<Vec<Predicate>>) -> Tree {
    let mut tree = Tree::default();
    tree.top = tree.list((0..).zip(variants).collect());
    tree
}

/// The order of predicates: cheap ones first, but none before the loop over users that it depends on.
fn rank(predicate: &Predicate) -> (u8, u8) {
    let cost = match predicate.question {
        Question::EachUser(..) => 0,
        Question::Opcode(_) | Question::IsConstant(_) | Question::Splat(..) => 1,
        Question::OperandCount(_) | Question::HasOperands(..) | Question::Word(_) | Question::Equal(..) => 2,
        Question::HasSort(..) | Question::HasScalar(..) | Question::Lanes(_) => 3,
        Question::SameScalar(..) | Question::SameLanes(..) | Question::Decorated(..) => 3,
        Question::Truth(_) | Question::Defined(_) => 4,
        Question::UsedOnce(_) => 5,
    };
    (predicate.depth, cost)
}

fn offers(predicates: &[Predicate]) -> impl Iterator<Item = Question> {
    let least = predicates.iter().map(rank).min();
    predicates
        .iter()
        .filter(move |predicate| Some(rank(predicate)) == least)
        .map(|predicate| predicate.question)
}

impl Tree {
    fn list(&mut self, variants: Vec<Pending>) -> Span {
        // Each question in order of appearance, which breaks ties, with the variants that offer it.
        let (mut questions, mut positions) = (Vec::<(Question, Vec<usize>)>::new(), FxHashMap::default());
        for (at, (_, predicates)) in variants.iter().enumerate() {
            for question in offers(predicates) {
                let position = *positions
                    .entry(question)
                    .or_insert_with(|| Span::push(&mut questions, [(question, Vec::new())]).0);
                questions[position as usize].1.push(at);
            }
        }
        let finished = variants.iter().filter(|(_, predicates)| predicates.is_empty());
        let mut nodes: Vec<Node> = finished.map(|&(variant, _)| Node::Match(variant)).collect();
        let mut variants: Vec<Option<Pending>> = variants.into_iter().map(Some).collect();

        // A lazy priority queue: counts only fall as variants are taken, so a popped count that is still right is the
        // greatest.
        let mut queue: BinaryHeap<_> =
            questions.iter().enumerate().map(|(at, entry)| (entry.1.len(), Reverse(at))).collect();
        while let Some((count, Reverse(position))) = queue.pop() {
            let (question, askers) = &mut questions[position];
            askers.retain(|&at| variants[at].is_some());
            if askers.len() == count {
                nodes.push(self.switch(*question, askers.iter().filter_map(|&at| variants[at].take())));
            } else if !askers.is_empty() {
                queue.push((askers.len(), Reverse(position)));
            }
        }
        Span::push(&mut self.nodes, nodes)
    }

    fn switch(&mut self, question: Question, variants: impl Iterator<Item = Pending>) -> Node {
        let mut by_answer = BTreeMap::<u64, Vec<Pending>>::new();
        for (variant, mut predicates) in variants {
            let at = predicates
                .iter()
                .position(|predicate| predicate.question == question)
                .expect("it offered this");
            by_answer.entry(predicates.remove(at).answer).or_default().push((variant, predicates));
        }
        let cases: Vec<Case> =
            by_answer.into_iter().map(|(answer, variants)| Case(answer, self.list(variants))).collect();
        Node::Switch(question, Span::push(&mut self.cases, cases))
    }
}
