//! Transitive closure over a call graph: what each function reaches, such as an entry point's global variables.
//!
//! A walk for each entry point is quadratic where many share their callees, and a set for each function is quadratic
//! where one long chain keeps adding to it. So sets are built bottom-up, and shared where a function adds nothing,
//! for as long as a linear budget lasts. A query walks only the functions that have no complete set.

use std::rc::Rc;

use rustc_hash::FxHashSet;

/// The budget for building sets, in steps for each function, call and item.
const BUDGET_FACTOR: usize = 16;

/// A node of the call graph: usually a function.
#[derive(Clone, Default)]
pub struct Caller {
    /// The positions of its callees in the graph.
    pub callees: Vec<u32>,
    /// The items that it uses directly, in any numbering.
    pub items: Vec<u32>,
}

struct Summary {
    /// The callees whose items have not yet been merged into `items`.
    callees: Vec<u32>,
    /// Sorted.
    items: Rc<[u32]>,
    recursion: Option<u32>,
}

/// A call graph, which may have cycles.
pub struct CallGraph(Vec<Summary>);

impl CallGraph {
    /// Builds the graph, to be queried for about `roots` roots.
    pub fn new(callers: impl IntoIterator<Item = Caller>, roots: usize) -> CallGraph {
        let summary = |Caller { callees, mut items }| {
            items.sort_unstable();
            items.dedup();
            Summary { callees, items: items.into(), recursion: None }
        };
        let mut graph = CallGraph(callers.into_iter().map(summary).collect());
        let size: usize = graph.0.iter().map(|it| 1 + it.callees.len() + it.items.len()).sum();
        let mut budget = size * BUDGET_FACTOR.min(roots.saturating_sub(1));
        for function in graph.postorder() {
            graph.absorb_callees(function, &mut budget);
        }
        graph
    }

    /// Orders callees before their callers, as far as recursion allows, and records any recursion.
    fn postorder(&mut self) -> Vec<usize> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            New,
            Open,
            Done,
        }
        let (mut visits, mut order, mut stack) = (vec![Visit::New; self.0.len()], Vec::new(), Vec::new());
        for root in 0..self.0.len() {
            stack.extend((visits[root] == Visit::New).then_some((root, 0)));
            while let Some((function, next)) = stack.pop() {
                visits[function] = Visit::Open;
                let Some(&callee) = self.0[function].callees.get(next) else {
                    visits[function] = Visit::Done;
                    order.push(function);
                    continue;
                };
                let recursion = match visits[callee as usize] {
                    Visit::New => {
                        stack.extend([(function, next), (callee as usize, 0)]);
                        continue;
                    }
                    Visit::Open => Some(callee),
                    Visit::Done => self.0[callee as usize].recursion,
                };
                self.0[function].recursion = self.0[function].recursion.or(recursion);
                stack.push((function, next + 1));
            }
        }
        order
    }

    /// Gives `function` the items of its callees in place of the callees, if those have none left themselves.
    fn absorb_callees(&mut self, function: usize, budget: &mut usize) {
        let own = &self.0[function];
        let callees = own.callees.iter().map(|&callee| &self.0[callee as usize]);
        if *budget == 0 || callees.clone().any(|callee| !callee.callees.is_empty()) {
            return;
        }
        let sets = callees.map(|callee| &callee.items).chain([&own.items]);
        let largest = sets.clone().max_by_key(|set| set.len()).unwrap_or(&own.items);
        let others = sets.filter(|set| !Rc::ptr_eq(set, largest));
        let Some(left) = budget.checked_sub(others.clone().map(|set| set.len()).sum()) else { return };
        let mut items: Vec<u32> = others.flat_map(|set| set.iter().copied()).collect();
        items.retain(|item| largest.binary_search(item).is_err());
        *budget = left.saturating_sub(if items.is_empty() { 0 } else { largest.len() });
        self.0[function].items = if items.is_empty() {
            largest.clone()
        } else {
            items.extend(largest.iter());
            items.sort_unstable();
            items.dedup();
            items.into()
        };
        self.0[function].callees = Vec::new();
    }

    /// The items of `root` and of all that it calls, sorted.
    pub fn items(&self, root: u32) -> Vec<u32> {
        let (mut items, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![root]);
        while let Some(summary) = pending.pop().and_then(|function| self.0.get(function as usize)) {
            items.extend(summary.items.iter());
            pending.extend(summary.callees.iter().filter(|&&callee| seen.insert(callee)));
        }
        items.sort_unstable();
        items.dedup();
        items
    }

    /// A directly or indirectly recursive function that is reachable from `root`.
    pub fn recursion(&self, root: u32) -> Option<u32> {
        self.0.get(root as usize)?.recursion
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answers_do_not_depend_on_the_budget() {
        let rows: [(&[u32], &[u32]); 6] =
            [(&[1, 2], &[9]), (&[2], &[7]), (&[], &[8, 7]), (&[4], &[]), (&[5, 1], &[1]), (&[4], &[2])];
        for roots in 1..5 {
            let callers =
                rows.map(|(callees, items)| Caller { callees: callees.into(), items: items.into() });
            let graph = CallGraph::new(callers, roots);
            assert_eq!([0, 1, 5].map(|root| graph.items(root)), [&[7, 8, 9][..], &[7, 8], &[1, 2, 7, 8]]);
            assert_eq!([0, 3, 5].map(|root| graph.recursion(root)), [None, Some(4), Some(4)]);
        }
    }
}
