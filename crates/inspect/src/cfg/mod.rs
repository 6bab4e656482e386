//! Draws the control flow of a module. This file reads the graph, and `dot` and `svg` write it. `layout`
//! arranges it for the latter.

mod dot;
mod layout;
mod svg;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::binary::{Binary, Inst};
use spirel_core::grammar::Op;
use spirel_core::text::{escaped, quoter};

/// A longer line is cut, since a box is as wide as its longest.
const MAX_COLUMNS: usize = 120;

/// The blocks of all functions, and the edges between them.
#[derive(Clone, Debug)]
pub struct Graph {
    blocks: Vec<Block>,
    edges: Vec<Edge>,
}

#[derive(Clone, Debug)]
struct Block {
    /// The text of its `OpFunction`, if it is the entry block.
    function: Option<String>,
    /// Its label, and its instructions. They hold no control characters.
    lines: Vec<String>,
    /// The block's roles in the structured constructs around it.
    marks: Vec<String>,
    color: &'static str,
}

impl Block {
    fn text(&self) -> impl Iterator<Item = &String> {
        self.function.iter().chain(&self.marks).chain(&self.lines)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Tie {
    Branch,
    Merge,
    Continue,
}

#[derive(Clone, Debug)]
struct Edge {
    from: usize,
    to: usize,
    tie: Tie,
}

impl Graph {
    /// Reads the graph of a module. A branch to something that is no block of its function is left out.
    pub fn of(binary: &Binary<'_>) -> Result<Graph> {
        crate::check_decodable(binary)?;
        let mut quote = quoter(binary);
        let (mut blocks, mut positions, mut ties) = (Vec::<Block>::new(), FxHashMap::default(), Vec::new());
        let (mut function, mut owner, mut is_open) = (None, 0, false);
        for inst in binary.insts() {
            match inst.op() {
                Op::Function => {
                    (function, owner, is_open) = (Some(printable(&quote(inst))), inst.index, false)
                }
                Op::FunctionEnd => is_open = false,
                Op::Label => {
                    positions.insert((owner, inst.words[1]), blocks.len());
                    blocks.push(Block {
                        function: function.take(),
                        lines: Vec::new(),
                        marks: Vec::new(),
                        color: "white",
                    });
                    is_open = true;
                }
                _ => {}
            }
            let from = blocks.len().wrapping_sub(1);
            if let Some(block) = blocks.last_mut().filter(|_| is_open) {
                block.lines.push(printable(&quote(inst)));
                block.read_ties(binary, inst, |label, tie| ties.push((from, (owner, label), tie)));
            }
        }

        let (mut edges, mut seen) = (Vec::new(), FxHashSet::default());
        for (from, label, tie) in ties.into_iter().filter(|&tie| seen.insert(tie)) {
            let Some(&to) = positions.get(&label) else { continue };
            let header = blocks[from].lines[0].split(' ').next().unwrap_or_default().to_owned();
            match tie {
                Tie::Branch => {}
                Tie::Merge => blocks[to].marks.push(format!("; merge block of {header}")),
                Tie::Continue => blocks[to].marks.push(format!("; continue target of {header}")),
            }
            edges.push(Edge { from, to, tie });
        }
        Ok(Graph { blocks, edges })
    }
}

impl Block {
    fn read_ties<'a>(&mut self, binary: &Binary<'a>, inst: Inst<'a>, mut tie: impl FnMut(u32, Tie)) {
        let (kind, color) = match (inst.op(), inst.operands()) {
            (Op::SelectionMerge, &[merge, ..]) => {
                tie(merge, Tie::Merge);
                ("selection", "lightyellow")
            }
            (Op::LoopMerge, &[merge, target, ..]) => {
                tie(merge, Tie::Merge);
                tie(target, Tie::Continue);
                ("loop", "lightcyan")
            }
            _ => return binary.for_each_target(inst, |label| tie(label, Tie::Branch)),
        };
        self.marks.push(format!("; {kind} header"));
        self.color = color;
    }
}

fn printable(line: &str) -> String {
    let line = escaped(line, &[]);
    line.chars().take(MAX_COLUMNS).chain(line.chars().nth(MAX_COLUMNS).map(|_| '…')).collect()
}
