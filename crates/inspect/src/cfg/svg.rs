//! The graph as a picture. The `layout` crate places and draws boxes and arrows. It can only centre text, so
//! that is added here.

use layout::backends::svg::SVGWriter;
use layout::core::base::Orientation::TopToBottom;
use layout::core::color::Color;
use layout::core::geometry::Point;
use layout::core::style::{LineStyleKind, StyleAttr};
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use spirel_core::{Diagnostic, Result};

use super::{Graph, Tie};

const FONT_SIZE: usize = 12;
/// The room for one character, and around the text of a box.
const CELL: Point = Point { x: 7.3, y: 15.0 };
const PADDING: f64 = 8.0;

/// The time of the layout grows much faster than the graph.
const MAX_BLOCKS: usize = 1000;

impl Graph {
    /// As an SVG picture.
    pub fn svg(&self) -> Result<String> {
        if self.blocks.is_empty() || self.blocks.len() > MAX_BLOCKS {
            let message =
                format!("a picture holds 1 to {MAX_BLOCKS} blocks, and there are {}", self.blocks.len());
            return Err(Diagnostic::new("cannot-draw", message).with_help("DOT has no such limit"));
        }
        let look = |line, fill| StyleAttr::new(Color::fast(line), 1, Some(Color::fast(fill)), 0, FONT_SIZE);
        let (mut graph, mut nodes) = (VisualGraph::new(TopToBottom), Vec::new());
        for block in &self.blocks {
            let columns = block.text().map(|line| line.chars().count()).max().unwrap_or(0);
            let text = Point::new(columns as f64 * CELL.x, block.text().count() as f64 * CELL.y);
            let size = text.add(Point::splat(2.0 * PADDING));
            let element =
                Element::create(ShapeKind::new_box(""), look("black", block.colour), TopToBottom, size);
            nodes.push(graph.add_node(element));
        }
        for edge in &self.edges {
            let (line_style, colour) = match edge.tie {
                Tie::Branch => (LineStyleKind::Normal, "black"),
                Tie::Merge => (LineStyleKind::Dashed, "darkorange"),
                Tie::Continue => (LineStyleKind::Dashed, "steelblue"),
            };
            let arrow = Arrow { line_style, look: look(colour, "white"), ..Arrow::default() };
            graph.add_edge(arrow, nodes[edge.from], nodes[edge.to]);
        }
        let mut writer = SVGWriter::new();
        graph.do_it(false, false, false, &mut writer);

        let mut out = writer.finalize().trim_end().trim_end_matches("</svg>").to_owned();
        out += &format!("<g font-family=\"monospace\" font-size=\"{FONT_SIZE}\">\n");
        for (block, node) in self.blocks.iter().zip(nodes) {
            let corner = graph.pos(node).bbox(false).0.add(Point::splat(PADDING));
            for (row, line) in block.text().enumerate() {
                let y = corner.y + row as f64 * CELL.y + FONT_SIZE as f64;
                let escaped = line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                out += &format!("<text x=\"{:.0}\" y=\"{y:.0}\">{escaped}</text>\n", corner.x);
            }
        }
        Ok(out + "</g>\n</svg>\n")
    }
}
