//! Layered graph drawing with orthogonal edges, in time that is about linear in the graph's size.
//!
//! A block lies below all its predecessors, back edges aside, and each function below the one before. An edge leaves
//! the bottom of its box, and turns in the gap under that row. Unless it is for the next row, it goes along a lane
//! beside the function: down on the right, or up on the left. So no edge crosses a box.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Graph;

/// The space between boxes, and between parallel edges.
const SPACE: usize = 24;
const TRACK: usize = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Rect {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

pub(super) struct Layout {
    pub width: usize,
    pub height: usize,
    /// For each block.
    pub boxes: Vec<Rect>,
    /// For each edge, the points that it passes through.
    pub routes: Vec<Vec<(usize, usize)>>,
}

/// The blocks of one height, and the gap above them.
#[derive(Clone, Default)]
struct Rank {
    blocks: Vec<usize>,
    /// The same for all rows of a function.
    group: usize,
    /// How many edges turn in the gap, and where it starts.
    tracks: usize,
    top: usize,
}

/// The rows of one function.
#[derive(Clone, Default)]
struct Group {
    width: usize,
    /// On the left, and on the right.
    lanes: [Lanes; 2],
}

/// Gives each edge the lane that has been free for longest. They must come in the order of their upper gaps.
#[derive(Clone, Default)]
struct Lanes(BinaryHeap<Reverse<(usize, usize)>>);

impl Lanes {
    fn take(&mut self, upper: usize, lower: usize) -> usize {
        let is_free = self.0.peek().is_some_and(|&Reverse((end, _))| end < upper);
        let lane = if is_free { self.0.pop().map_or(0, |Reverse((_, lane))| lane) } else { self.0.len() };
        self.0.push(Reverse((lower, lane)));
        lane
    }
}

impl Layout {
    /// Positions the `boxes`, which have their sizes already, and routes the edges.
    pub fn of(graph: &Graph, mut boxes: Vec<Rect>) -> Layout {
        let (mut rows, row_of) = rows(graph);
        let mut groups = vec![Group::default(); rows.last().map_or(0, |row| row.group + 1)];
        let width_of =
            |row: &Rank, boxes: &[Rect]| row.blocks.iter().map(|&at| boxes[at].width + SPACE).sum::<usize>();
        rows.iter()
            .for_each(|row| groups[row.group].width = groups[row.group].width.max(width_of(row, &boxes)));

        // The gap in which each edge starts, and that in which it ends.
        let gaps: Vec<[usize; 2]> =
            graph.edges.iter().map(|edge| [row_of[edge.from] + 1, row_of[edge.to]]).collect();
        let (mut long, mut lanes) = (Vec::from_iter(0..gaps.len()), vec![None; gaps.len()]);
        long.retain(|&at| gaps[at][0] != gaps[at][1]);
        long.sort_by_key(|&at| gaps[at][0].min(gaps[at][1]));
        for at in long {
            let ([start, end], group) = (gaps[at], rows[gaps[at][1]].group);
            lanes[at] = Some((
                group,
                groups[group].lanes[usize::from(start < end)].take(start.min(end), start.max(end)),
            ));
        }
        let mut track = |gap: usize| {
            rows[gap].tracks += 1;
            rows[gap].tracks
        };
        let tracks: Vec<[usize; 2]> = gaps
            .iter()
            .map(|&[start, end]| if start == end { [track(start); 2] } else { [start, end].map(&mut track) })
            .collect();

        let left = |group: &Group| SPACE + TRACK * group.lanes[0].0.len();
        let mut height = 0;
        for row in &mut rows {
            let (group, y) = (&groups[row.group], height + SPACE + TRACK * row.tracks);
            let mut x = left(group) + (SPACE + group.width - width_of(row, &boxes)) / 2;
            (row.top, height) = (height, y);
            for &at in &row.blocks {
                (boxes[at].x, boxes[at].y) = (x, y);
                (x, height) = (x + boxes[at].width + SPACE, height.max(y + boxes[at].height));
            }
        }

        let [leaving, entering] = [ports(graph, &boxes, false), ports(graph, &boxes, true)];
        let route = |at: usize| {
            let (from, to) = (boxes[graph.edges[at].from], boxes[graph.edges[at].to]);
            let [first, last] = [0, 1].map(|end| rows[gaps[at][end]].top + TRACK * tracks[at][end]);
            let lane = lanes[at].map(|(group, lane)| match first < last {
                true => left(&groups[group]) + groups[group].width + TRACK * lane,
                false => left(&groups[group]) - TRACK * lane,
            });
            let start = [(leaving[at], from.y + from.height), (leaving[at], first)];
            let middle = lane.into_iter().flat_map(|x| [(x, first), (x, last)]);
            start.into_iter().chain(middle).chain([(entering[at], last), (entering[at], to.y)]).collect()
        };
        let routes = (0..gaps.len()).map(route).collect();
        let widths = groups.iter().map(|group| left(group) + group.width + TRACK * group.lanes[1].0.len());
        Layout { width: widths.max().unwrap_or(0) + SPACE, height, boxes, routes }
    }
}

/// Where each edge attaches to the top or bottom of its box. The edges on one side are spread along it.
fn ports(graph: &Graph, boxes: &[Rect], is_top: bool) -> Vec<usize> {
    let ends = || graph.edges.iter().map(|edge| if is_top { edge.to } else { edge.from });
    let (mut counts, mut placed) = (vec![0; boxes.len()], vec![0; boxes.len()]);
    ends().for_each(|block| counts[block] += 1);
    let place = |block: usize| {
        placed[block] += 1;
        boxes[block].x + boxes[block].width * placed[block] / (counts[block] + 1)
    };
    ends().map(place).collect()
}

/// The rows, with an empty one at the end, and the row of each block.
fn rows(graph: &Graph) -> (Vec<Rank>, Vec<usize>) {
    let mut successors = vec![Vec::new(); graph.blocks.len()];
    graph.edges.iter().for_each(|edge| successors[edge.from].push(edge.to));
    let (mut rows, mut row_of) = (Vec::<Rank>::new(), vec![0; successors.len()]);
    let (mut is_seen, mut is_placed) = (vec![false; successors.len()], vec![false; successors.len()]);
    let mut start = 0;
    for (group, function) in graph.blocks.chunk_by(|_, next| next.function.is_none()).enumerate() {
        let (blocks, first_row) = (start..start + function.len(), rows.len());
        // Depth-first post-order: a block is finished after all its successors, back edges aside.
        let (mut finished, mut stack) =
            (Vec::new(), Vec::from_iter(blocks.clone().rev().map(|at| (at, false))));
        while let Some((at, is_finished)) = stack.pop() {
            if is_finished {
                finished.push(at);
            } else if blocks.contains(&at) && !std::mem::replace(&mut is_seen[at], true) {
                stack.push((at, true));
                stack.extend(successors[at].iter().map(|&next| (next, false)));
            }
        }
        for at in finished.into_iter().rev() {
            let row = row_of[at].max(first_row);
            (row_of[at], is_placed[at]) = (row, true);
            rows.resize(rows.len().max(row + 1), Rank { group, ..Rank::default() });
            rows[row].blocks.push(at);
            successors[at]
                .iter()
                .filter(|&&next| !is_placed[next])
                .for_each(|&next| row_of[next] = row_of[next].max(row + 1));
        }
        start = blocks.end;
    }
    rows.push(Rank { group: rows.last().map_or(0, |row| row.group), ..Rank::default() });
    (rows, row_of)
}

#[cfg(test)]
mod tests {
    use super::super::{Block, Edge, Tie};
    use super::*;

    /// Edges of every kind: forwards, backwards, and to the block itself.
    #[test]
    fn no_box_meets_another_or_an_edge() {
        let block = |at: usize| Block {
            function: at.is_multiple_of(20).then(String::new),
            lines: Vec::new(),
            marks: Vec::new(),
            color: "",
        };
        let edges = (0..40).flat_map(|from| {
            [from / 20 * 20 + from * 7 % 20, from / 20 * 20 + (from + 3) % 20].map(|to| Edge {
                from,
                to,
                tie: Tie::Branch,
            })
        });
        let graph = Graph { blocks: (0..40).map(block).collect(), edges: edges.collect() };
        let sizes =
            (0..40).map(|at| Rect { width: 30 + at * 37 % 90, height: 20 + at * 11 % 50, ..Rect::default() });
        let Layout { width, height, boxes, routes } = Layout::of(&graph, sizes.collect());
        let meets = |rect: &Rect, (x0, y0): (usize, usize), (x1, y1): (usize, usize)| {
            x0.min(x1) < rect.x + rect.width
                && rect.x < x0.max(x1)
                && y0.min(y1) < rect.y + rect.height
                && rect.y < y0.max(y1)
        };
        for rect in &boxes {
            let corner = (rect.x + rect.width, rect.y + rect.height);
            assert!(corner.0 < width && corner.1 < height);
            assert_eq!(boxes.iter().filter(|other| meets(other, (rect.x, rect.y), corner)).count(), 1);
            assert!(routes.iter().flat_map(|route| route.windows(2)).all(|leg| !meets(rect, leg[0], leg[1])));
        }
        for (edge, route) in graph.edges.iter().zip(&routes) {
            let (from, to) = (boxes[edge.from], boxes[edge.to]);
            assert_eq!((route[0].1, route[route.len() - 1].1), (from.y + from.height, to.y));
        }
    }
}
