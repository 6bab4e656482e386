//! A constant that `-O` folds must be within rounding of what the driver computes at run time. One that
//! `--strict-float` folds must have the very same bits.

use spirel_core::grammar::{Glsl, Op};
use spirel_core::scalar::Operation::{self, Core, Glsl as G};
use spirel_core::scalar::{ScalarType, Shape};
use spirel_opt::Options;
use spirel_rules::Operand;
use spirel_run::Stage;

use crate::expression::{Expression, Node};
use crate::shader::{Shader, precise};
use crate::{Driver, conclude, forms};

/// The rows and columns of a float.
type Extent = (u8, u8);

const SCALAR: Extent = (1, 1);
const VECTOR: Extent = (2, 1);
const MATRIX: Extent = (2, 2);

/// What `forms` lacks, or has only at 32 bits: the result, and then the operands.
const LINEAR: [(Operation, &[Extent]); 13] = [
    (Core(Op::VectorTimesScalar), &[VECTOR, VECTOR, SCALAR]),
    (Core(Op::MatrixTimesScalar), &[MATRIX, MATRIX, SCALAR]),
    (Core(Op::MatrixTimesVector), &[VECTOR, MATRIX, VECTOR]),
    (Core(Op::VectorTimesMatrix), &[VECTOR, VECTOR, MATRIX]),
    (Core(Op::MatrixTimesMatrix), &[MATRIX, MATRIX, MATRIX]),
    (Core(Op::OuterProduct), &[MATRIX, VECTOR, VECTOR]),
    (Core(Op::Transpose), &[MATRIX, MATRIX]),
    (Core(Op::Dot), &[SCALAR, (3, 1), (3, 1)]),
    (G(Glsl::Determinant), &[SCALAR, MATRIX]),
    (G(Glsl::MatrixInverse), &[MATRIX, MATRIX]),
    (G(Glsl::Length), &[SCALAR, (3, 1)]),
    (G(Glsl::Normalize), &[(3, 1), (3, 1)]),
    (G(Glsl::Reflect), &[VECTOR, VECTOR, VECTOR]),
];

fn expression(operation: Operation, operands: &[Shape], result: Node) -> Expression {
    let types: Vec<String> =
        operands.iter().chain([&result.shape()]).map(|shape| shape.scalar.to_string()).collect();
    let nodes = operands.iter().map(|&shape| Node::Input(shape)).chain([result]).collect();
    Expression { name: format!("{operation} {}", types.join(" ")), nodes }
}

fn single(operation: Operation, shapes: &[Shape]) -> Expression {
    expression(
        operation,
        &shapes[1..],
        Node::Inst(operation, shapes[0], (0..shapes.len() - 1).map(Operand::Id).collect()),
    )
}

fn expressions(driver: &Driver) -> Vec<Expression> {
    let shape = |ty: &str| Shape::vector(forms::lanes(ty)[0].lane(), forms::lanes(ty).len() as u8);
    let mut all = Vec::new();
    for forms::Form { operation, types } in forms::all(Stage::Compute) {
        let shapes: Vec<Shape> = types.iter().map(|ty| shape(ty)).collect();
        match types[0].split_once('+') {
            Some((first, second)) => all.extend([0, 1].map(|member| {
                expression(
                    operation,
                    &shapes[1..],
                    Node::Member(operation, [shape(first), shape(second)], member),
                )
            })),
            None => all.push(single(operation, &shapes)),
        }
    }
    for (operation, extents) in LINEAR {
        all.extend([16, 32, 64].map(ScalarType::Float).map(|scalar| {
            single(
                operation,
                &extents.iter().map(|&(rows, columns)| Shape { scalar, rows, columns }).collect::<Vec<_>>(),
            )
        }));
    }
    all.retain(|one| {
        one.float_width().is_some() && one.scalars().all(|scalar| driver.types.contains(&scalar))
    });
    all
}

pub fn check(driver: &Driver) {
    let Some(mut device) = driver.open() else { return };
    let modes = [Options::default(), Options { strict_float: true, ..Options::default() }];
    let (all, mut faults, mut counts) = (expressions(driver), Vec::new(), [0; 2]);
    for chunk in all.chunks(64) {
        let shader = Shader::of(driver, chunk);
        for (expression, lanes) in chunk.iter().zip(shader.run(&mut device, &precise(&shader.words()))) {
            let lists: Vec<Vec<Node>> = (0..expression.rows()).map(|row| expression.at(row)).collect();
            let before = counts[0];
            for (mode, folded) in Shader::folded(driver, &lists, &modes).into_iter().enumerate() {
                let places = (0..lists.len()).flat_map(|row| lanes.iter().map(move |lane| (row, lane[row])));
                let pairs =
                    places.zip(folded).filter_map(|((row, theirs), ours)| Some((row, [theirs, ours?])));
                let wrong: Vec<_> = pairs
                    .inspect(|_| counts[mode] += 1)
                    .filter(|&(_, [theirs, ours])| {
                        theirs != ours && (mode == 1 || !expression.are_near(theirs, ours, 0.0))
                    })
                    .collect();
                let flag = ["-O", "--strict-float"][mode];
                faults.extend(
                    wrong
                        .iter()
                        .take(3)
                        .map(|&(row, pair)| format!("{flag}: {}", expression.describe(row, pair))),
                );
            }
            faults.extend((counts[0] == before).then(|| format!("{} is never folded", expression.name)));
        }
    }
    conclude(
        driver,
        &faults,
        format!("{} forms, {} values folded, {} of them strictly", all.len(), counts[0], counts[1]),
    );
}
