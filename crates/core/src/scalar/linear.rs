//! Linear algebra and geometry on floats, evaluated in double precision.

use super::number::{decode_float, encode_float, float_format, power_of_two};
use super::{Failure, Operation, ScalarType, Shape, Value, defined_unless, require};
use crate::grammar::{Glsl, Op, OpenCl};

/// A vector is one column, and a scalar one cell.
#[derive(Clone, Copy, Default)]
struct Matrix {
    rows: usize,
    columns: usize,
    cells: [f64; Value::MAX_LANES],
}

pub(super) fn evaluate(operation: Operation, result: Shape, operands: &[Value]) -> Result<Value, Failure> {
    use Operation::{Core, Glsl as G, OpenCl as Cl};

    let ScalarType::Float(width) = result.scalar else { return Err(Failure::Unmodeled) };
    let mut matrices = [Matrix::default(); 3];
    require(operands.len() <= matrices.len())?;
    for (matrix, Value { shape, lanes }) in matrices.iter_mut().zip(operands) {
        require(shape.scalar == result.scalar)?;
        let cells = lanes.map(|bits| decode_float(bits, width));
        *matrix = Matrix { rows: shape.rows.into(), columns: shape.columns.into(), cells };
    }
    let matrix = match (operation, &matrices[..operands.len()]) {
        (Core(Op::Dot), [a, b]) => Matrix::scalar(a.dot(b)?),
        (Core(Op::MatrixTimesVector | Op::MatrixTimesMatrix), [a, b]) => a.times(b)?,
        (Core(Op::VectorTimesMatrix), [a, b]) => b.transposed().times(a)?,
        (Core(Op::OuterProduct), [a, b]) if a.columns == 1 => a.times(&b.transposed())?,
        (G(Glsl::Determinant), [a]) if a.rows == a.columns => Matrix::scalar(a.determinant().0),
        (G(Glsl::MatrixInverse), [a]) if a.rows == a.columns => a.inverse(width)?,
        (G(Glsl::Length), [a]) => Matrix::scalar(a.length()?),
        (G(Glsl::Distance), [a, b]) => Matrix::scalar(a.zip(b, |a, b| a - b)?.length()?),
        (G(Glsl::Normalize), [a]) => {
            let length = a.length()?;
            a.map(|a| a / length)
        }
        (Cl(OpenCl::length | OpenCl::fast_length), [a]) => Matrix::scalar(a.careful_length()?),
        (Cl(OpenCl::distance | OpenCl::fast_distance), [a, b]) => {
            Matrix::scalar(a.zip(b, |a, b| a - b)?.careful_length()?)
        }
        (Cl(OpenCl::normalize | OpenCl::fast_normalize), [a]) => a.direction()?,
        (G(Glsl::Cross) | Cl(OpenCl::cross), [a, b])
            if a.size() == b.size() && matches!(a.size(), (3 | 4, 1)) =>
        {
            Matrix::new(a.rows, 1, |row, _| {
                let (next, last) = ((row + 1) % 3, (row + 2) % 3);
                if row == 3 { 0.0 } else { a.cells[next] * b.cells[last] - b.cells[next] * a.cells[last] }
            })
        }
        (G(Glsl::FaceForward), [normal, incident, reference]) if normal.size() == incident.size() => {
            if reference.dot(incident)? < 0.0 {
                *normal
            } else {
                normal.map(|n| -n)
            }
        }
        (G(Glsl::Reflect), [incident, normal]) => {
            let cosine = normal.dot(incident)?;
            incident.zip(normal, |i, n| i - 2.0 * cosine * n)?
        }
        (G(Glsl::Refract), [incident, normal, eta]) if eta.size() == (1, 1) => {
            let (cosine, eta) = (normal.dot(incident)?, eta.cells[0]);
            let k = 1.0 - eta * eta * (1.0 - cosine * cosine);
            let along = eta * cosine + libm::sqrt(k);
            incident.zip(normal, |i, n| if k < 0.0 { 0.0 } else { eta * i - along * n })?
        }
        _ => return Err(Failure::Unmodeled),
    };
    require(matrix.size() == (result.rows.into(), result.columns.into()))?;
    Ok(Value::from_fn(result, |at| encode_float(matrix.cells[at], width)))
}

impl Matrix {
    fn new(rows: usize, columns: usize, cell: impl Fn(usize, usize) -> f64) -> Matrix {
        let cell = |at| if at < rows * columns { cell(at % rows, at / rows) } else { 0.0 };
        Matrix { rows, columns, cells: std::array::from_fn(cell) }
    }

    fn scalar(x: f64) -> Matrix {
        Matrix::new(1, 1, |_, _| x)
    }

    fn size(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        self.cells[column * self.rows + row]
    }

    fn map(&self, f: impl Fn(f64) -> f64) -> Matrix {
        Matrix { cells: self.cells.map(f), ..*self }
    }

    fn zip(&self, other: &Matrix, f: impl Fn(f64, f64) -> f64) -> Result<Matrix, Failure> {
        require(self.size() == other.size())?;
        Ok(Matrix { cells: std::array::from_fn(|at| f(self.cells[at], other.cells[at])), ..*self })
    }

    fn transposed(&self) -> Matrix {
        Matrix::new(self.columns, self.rows, |row, column| self.at(column, row))
    }

    fn times(&self, other: &Matrix) -> Result<Matrix, Failure> {
        require(self.columns == other.rows && self.rows * other.columns <= Value::MAX_LANES)?;
        let cell = |row, column| (0..self.columns).map(|k| self.at(row, k) * other.at(k, column)).sum();
        Ok(Matrix::new(self.rows, other.columns, cell))
    }

    fn dot(&self, other: &Matrix) -> Result<f64, Failure> {
        require(self.columns == 1 && self.size() == other.size())?;
        Ok((0..self.rows).map(|row| self.cells[row] * other.cells[row]).sum())
    }

    fn length(&self) -> Result<f64, Failure> {
        self.dot(self).map(libm::sqrt)
    }

    /// The length, with no overflow or underflow on the way.
    fn careful_length(&self) -> Result<f64, Failure> {
        require(self.columns == 1)?;
        Ok(self.cells[..self.rows].iter().copied().fold(0.0, libm::hypot))
    }

    /// The unit vector as OpenCL has it: zero stays, and infinite components outweigh all others.
    fn direction(&self) -> Result<Matrix, Failure> {
        let largest = self.cells[..self.rows].iter().fold(0.0, |largest, x| x.abs().max(largest));
        if largest == 0.0 && !self.length()?.is_nan() {
            return Ok(*self);
        }
        let scaled = self.map(|x| if x.is_infinite() { x.signum() } else { x / largest });
        let length = scaled.length()?;
        Ok(scaled.map(|x| x / length))
    }

    /// The determinant of a square matrix, and the sum of the magnitudes of its terms. The recursion is
    /// as deep as the matrix is wide, which is at most four.
    fn determinant(&self) -> (f64, f64) {
        if self.rows == 0 {
            return (1.0, 1.0);
        }
        (0..self.rows).fold((0.0, 0.0), |(sum, size), row| {
            let (cell, (cofactor, cofactor_size)) = (self.at(row, 0), self.cofactor(row, 0));
            (sum + cell * cofactor, size + cell.abs() * cofactor_size)
        })
    }

    fn cofactor(&self, row: usize, column: usize) -> (f64, f64) {
        let skip = |at, gap| at + usize::from(at >= gap);
        let minor =
            Matrix::new(self.rows - 1, self.columns - 1, |r, c| self.at(skip(r, row), skip(c, column)));
        let (determinant, size) = minor.determinant();
        (if (row + column).is_multiple_of(2) { determinant } else { -determinant }, size)
    }

    /// A matrix counts as nearly singular when its determinant is lost in the rounding of its terms.
    fn inverse(&self, width: u8) -> Result<Matrix, Failure> {
        let (determinant, size) = self.determinant();
        let inverse =
            Matrix::new(self.rows, self.rows, |row, column| self.cofactor(column, row).0 / determinant);
        defined_unless(determinant.abs() <= size * power_of_two(-float_format(width).1), inverse)
    }
}
