//! The graph as a picture.

use super::layout::{Layout, Rect};
use super::{Block, Graph, Tie};

const FONT_SIZE: usize = 12;
/// The room for ten characters, for a line, and around the text of a box.
const TEN_COLUMNS: usize = 73;
const LINE_HEIGHT: usize = 15;
const PADDING: usize = 8;

/// For each kind of edge, its colour and its dashes.
const LOOKS: [(Tie, &str, &str); 3] =
    [(Tie::Branch, "black", "none"), (Tie::Merge, "darkorange", "6 4"), (Tie::Continue, "steelblue", "2 3")];

impl Graph {
    /// The graph as an SVG picture.
    pub fn svg(&self) -> String {
        let size = |block: &Block| Rect {
            width: block.text().map(|line| line.chars().count()).max().unwrap_or(0) * TEN_COLUMNS / 10
                + 2 * PADDING,
            height: block.text().count() * LINE_HEIGHT + 2 * PADDING,
            ..Rect::default()
        };
        let Layout { width, height, boxes, routes } =
            Layout::of(self, self.blocks.iter().map(size).collect());
        let mut out = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
             font-family='monospace' font-size='{FONT_SIZE}'>\n<rect width='100%' height='100%' fill='white'/>\n"
        );
        for (tie, color, dashes) in LOOKS {
            out += &format!(
                "<marker id='{color}' markerWidth='8' markerHeight='8' refX='8' refY='4' orient='auto'>\
                 <path d='M0 0L8 4L0 8z' fill='{color}'/></marker>\n\
                 <g fill='none' stroke='{color}' stroke-dasharray='{dashes}' marker-end='url(#{color})'>\n"
            );
            for (_, route) in self.edges.iter().zip(&routes).filter(|(edge, _)| edge.tie == tie) {
                let points: Vec<String> = route.iter().map(|(x, y)| format!("{x},{y}")).collect();
                out += &format!("<polyline points='{}'/>\n", points.join(" "));
            }
            out += "</g>\n";
        }
        for (block, Rect { x, y, width, height }) in self.blocks.iter().zip(boxes) {
            let fill = block.color;
            out += &format!(
                "<rect x='{x}' y='{y}' width='{width}' height='{height}' fill='{fill}' stroke='black'/>\n"
            );
            for (row, line) in block.text().enumerate() {
                let (x, y) = (x + PADDING, y + PADDING + row * LINE_HEIGHT + FONT_SIZE);
                let escaped = line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                out += &format!("<text x='{x}' y='{y}'>{escaped}</text>\n");
            }
        }
        out + "</svg>\n"
    }
}
