//! The graph in Graphviz's language.

use super::{Edge, Graph, Tie};

impl Graph {
    /// The graph as input for Graphviz.
    pub fn dot(&self) -> String {
        let mut out = "digraph {\n  node [shape=box, style=filled, fontname=monospace];\n".to_owned();
        for (at, block) in self.blocks.iter().enumerate() {
            let escaped =
                |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l";
            let label: String = block.text().map(escaped).collect();
            out += &format!("  b{at} [fillcolor={}, label=\"{label}\"];\n", block.color);
        }
        for Edge { from, to, tie } in &self.edges {
            let style = match tie {
                Tie::Branch => "",
                Tie::Merge => " [style=dashed, label=merge]",
                Tie::Continue => " [style=dotted, label=continue]",
            };
            out += &format!("  b{from} -> b{to}{style};\n");
        }
        out + "}\n"
    }
}
