//! A small expression, and the rows of edge values that it is tried on.

use std::f64::consts::PI;

use spirel_core::grammar::{Glsl, Op};
use spirel_core::scalar::number::{decode_float, encode_float, float_format, power_of_two, smallest_normal};
use spirel_core::scalar::{Operation, ScalarType, Shape, Value};
use spirel_rules::Operand;

/// How many edge values a type has.
const EDGES: usize = 28;
/// Every pair of them has a row.
pub const ROWS: usize = EDGES * EDGES;

#[derive(Clone)]
pub enum Node {
    Input(Shape),
    Constant(Value),
    /// Its ids are the positions of earlier nodes.
    Inst(Operation, Shape, Vec<Operand<usize>>),
    /// One member of what an operation on the first node gives.
    Member(Operation, [Shape; 2], usize),
}

impl Node {
    pub fn shape(&self) -> Shape {
        match *self {
            Node::Input(shape) | Node::Constant(Value { shape, .. }) | Node::Inst(_, shape, _) => shape,
            Node::Member(_, shapes, member) => shapes[member],
        }
    }

    pub fn operation(&self) -> Option<Operation> {
        match *self {
            Node::Inst(operation, ..) | Node::Member(operation, ..) => Some(operation),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Expression {
    pub name: String,
    /// The last is the result.
    pub nodes: Vec<Node>,
}

impl Expression {
    pub fn result(&self) -> Shape {
        self.nodes[self.nodes.len() - 1].shape()
    }

    pub fn scalars(&self) -> impl Iterator<Item = ScalarType> {
        self.nodes.iter().map(|node| node.shape().scalar)
    }

    /// The width of its narrowest float, which limits its precision.
    pub fn float_width(&self) -> Option<u8> {
        self.scalars().filter(|scalar| matches!(scalar, ScalarType::Float(_))).map(ScalarType::width).min()
    }

    /// The same with the inputs of one row as constants.
    pub fn at(&self, row: usize) -> Vec<Node> {
        let mut column = 0;
        let fix = |node: &Node| match *node {
            Node::Input(shape) => {
                column += shape.lanes();
                Node::Constant(Value::from_fn(shape, |at| {
                    edge(shape.scalar, column - shape.lanes() + at, row)
                }))
            }
            _ => node.clone(),
        };
        self.nodes.iter().map(fix).collect()
    }

    /// How many rows differ from each other.
    pub fn rows(&self) -> usize {
        let inputs = self.nodes.iter().filter(|node| matches!(node, Node::Input(_)));
        if inputs.map(|node| node.shape().lanes()).sum::<usize>() > 1 { ROWS } else { EDGES }
    }

    /// Whether two lanes of its result differ only by rounding, which is in proportion to `scale` at the least.
    pub fn are_near(&self, a: u64, b: u64, scale: f64) -> bool {
        let ScalarType::Float(width) = self.result().scalar else { return a == b };
        let has = |test: fn(Operation) -> bool| self.nodes.iter().filter_map(Node::operation).any(test);
        // Vulkan bounds the error of these absolutely, and far more loosely.
        let is_transcendental = has(
            |operation| matches!(operation, Operation::Glsl(inst) if (Glsl::Sin..=Glsl::Log2).contains(&inst)),
        );
        let is_half = self.float_width() == Some(16)
            || has(|operation| operation == Operation::Core(Op::QuantizeToF16));
        let bits = match (is_half, is_transcendental) {
            (true, _) => 6,
            (false, true) => 10,
            (false, false) => 16,
        };
        let (a, b) = (decode_float(a, width), decode_float(b, width));
        let scale = a.abs().min(b.abs()).max(scale).max(if is_transcendental { 1.0 } else { 0.0 });
        a == b || (a - b).abs() <= scale * power_of_two(-bits)
    }

    pub fn describe(&self, row: usize, [first, second]: [u64; 2]) -> String {
        let constants = self.at(row).into_iter().filter_map(|node| match node {
            Node::Constant(value) => {
                Some(value.used().map(|bits| show(value.shape.scalar, bits)).collect::<Vec<_>>())
            }
            _ => None,
        });
        let operands: Vec<String> = constants.map(|lanes| lanes.join(" ")).collect();
        let [first, second] = [first, second].map(|bits| show(self.result().scalar, bits));
        format!("{} of ({}) is {first} as written, and {second} optimised", self.name, operands.join(", "))
    }
}

fn show(scalar: ScalarType, bits: u64) -> String {
    match scalar {
        ScalarType::Float(64) => format!("{:?}", decode_float(bits, 64)),
        ScalarType::Float(width) => format!("{:?}", decode_float(bits, width) as f32),
        _ => format!("{bits:#x}"),
    }
}

/// The first two columns run through every pair of edge values, and the rest through mixtures.
pub fn edge(scalar: ScalarType, column: usize, row: usize) -> u64 {
    let (low, high) = (row % EDGES, row / EDGES);
    let at = if column == 0 { low } else { (high + (column - 1) * (low * 3 + column * 5)) % EDGES };
    match scalar {
        ScalarType::Bool => edge(ScalarType::Int(32), column, row) & 1,
        ScalarType::Int(_) => {
            const SMALL: [i32; 16] =
                [0, 1, 2, 3, 10, 100, 127, 128, 2049, 65520, -1, -2, -14, -126, -140, -2049];
            // As halves, these are denormal, normal, infinite and NaN.
            const LARGE: [u32; EDGES - 16] = [
                0x3ff,
                0x8001_0000,
                0x400,
                0x3c00_c000,
                0x7c00,
                0x7e00,
                0x100_0001,
                0x100_0003,
                0x7fff_ffff,
                0x8000_0000,
                0x8000_8000,
                0x3f80_0000,
            ];
            SMALL.get(at).map_or_else(|| LARGE[at - 16], |&small| small as u32).into()
        }
        ScalarType::Float(width) => {
            let (least, gap) = (smallest_normal(width), power_of_two(-float_format(width).1));
            let edges: [f64; EDGES] = [
                0.0,
                -0.0,
                1.0,
                -1.0,
                0.5,
                2.0,
                3.0,
                6.0,
                41.0,
                2.5,
                -1.5,
                0.1,
                0.3,
                -0.7,
                PI,
                255.5,
                65519.0,
                65520.0,
                1.0 - gap / 2.0,
                -gap / 8.0,
                1.0 / gap + 1.0,
                4.0 / least.sqrt(),
                least.sqrt() / 4.0,
                least,
                -least / 4.0,
                2.0 / least * (2.0 - gap),
                f64::INFINITY,
                f64::NAN,
            ];
            encode_float(edges[at], width)
        }
    }
}
