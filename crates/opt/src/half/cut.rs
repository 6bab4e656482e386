//! A minimum cut, by Dinic's maximum flow.

pub(super) type Vertex = usize;

/// More than any sum of real capacities, and still safe to add up.
pub(super) const UNLIMITED: u64 = 1 << 48;

const UNREACHED: u32 = u32::MAX;

/// Edges come in pairs: the reverse of an edge is at its position with the lowest bit flipped.
struct Edge {
    to: Vertex,
    room: u64,
}

pub(super) struct Network {
    edges: Vec<Edge>,
    leaving: Vec<Vec<usize>>,
}

impl Network {
    pub const SOURCE: Vertex = 0;
    pub const SINK: Vertex = 1;

    /// A network with `count` vertices besides those two.
    pub fn new(count: usize) -> Network {
        Network { edges: Vec::new(), leaving: vec![Vec::new(); Self::vertex(count)] }
    }

    /// One of the vertices that it was made with.
    pub fn vertex(number: usize) -> Vertex {
        number + 2
    }

    pub fn add_vertex(&mut self) -> Vertex {
        self.leaving.push(Vec::new());
        self.leaving.len() - 1
    }

    pub fn connect(&mut self, from: Vertex, to: Vertex, capacity: u64) {
        for (from, to, room) in [(from, to, capacity), (to, from, 0)] {
            self.leaving[from].push(self.edges.len());
            self.edges.push(Edge { to, room });
        }
    }

    /// For each vertex, whether it is on the source's side of the minimum cut that is nearest to the source.
    pub fn source_side(mut self) -> Vec<bool> {
        loop {
            let levels = self.levels();
            if levels[Self::SINK] == UNREACHED {
                return levels.iter().map(|&level| level != UNREACHED).collect();
            }
            self.saturate(&levels);
        }
    }

    /// How many edges with room lie between the source and each vertex.
    fn levels(&self) -> Vec<u32> {
        let mut levels = vec![UNREACHED; self.leaving.len()];
        levels[Self::SOURCE] = 0;
        let mut queue = std::collections::VecDeque::from([Self::SOURCE]);
        while let Some(from) = queue.pop_front() {
            for &Edge { to, room } in self.leaving[from].iter().map(|&edge| &self.edges[edge]) {
                if room > 0 && levels[to] == UNREACHED {
                    levels[to] = levels[from] + 1;
                    queue.push_back(to);
                }
            }
        }
        levels
    }

    /// Fills every path to the sink on which the level rises by one at each step.
    fn saturate(&mut self, levels: &[u32]) {
        let (mut tried, mut path) = (vec![0; self.leaving.len()], Vec::<usize>::new());
        loop {
            let here = path.last().map_or(Self::SOURCE, |&edge| self.edges[edge].to);
            if here == Self::SINK {
                let flow = path.iter().map(|&edge| self.edges[edge].room).min().unwrap_or(0);
                for &edge in &path {
                    self.edges[edge].room -= flow;
                    self.edges[edge ^ 1].room += flow;
                }
                path.truncate(path.iter().position(|&edge| self.edges[edge].room == 0).unwrap_or(0));
                continue;
            }
            match self.leaving[here].get(tried[here]) {
                Some(&edge)
                    if self.edges[edge].room > 0 && levels[self.edges[edge].to] == levels[here] + 1 =>
                {
                    path.push(edge)
                }
                Some(_) => tried[here] += 1,
                None => match path.pop() {
                    Some(edge) => tried[self.edges[edge ^ 1].to] += 1,
                    None => return,
                },
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_is_the_cheapest_of_all() {
        let mut state = 1u64;
        let mut random = |bound: u64| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) % bound
        };
        for _ in 0..300 {
            let edges: Vec<_> =
                (0..20).map(|_| (random(8) as usize, random(8) as usize, random(9))).collect();
            let cost = |is_near: &dyn Fn(Vertex) -> bool| {
                edges
                    .iter()
                    .filter(|edge| is_near(edge.0) && !is_near(edge.1))
                    .map(|edge| edge.2)
                    .sum::<u64>()
            };
            let least = (0..64).map(|others| cost(&|vertex| (others << 2 | 1) >> vertex & 1 == 1)).min();
            let mut network = Network::new(6);
            edges.iter().for_each(|&(from, to, capacity)| network.connect(from, to, capacity));
            let sides = network.source_side();
            assert_eq!(Some(cost(&|vertex| sides[vertex])), least, "{edges:?}");
        }
    }
}
