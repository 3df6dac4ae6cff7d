//! The factors of matrices that have one dominant entry in each row and column. Those are the
//! pivots by any rule, so plain elimination is the reference.

use super::{BLOCK, SPARE_COLUMNS, draw_blocks};
use crate::reference::{Expected, ROUNDOFF, coordinates};
use crate::{Case, Conformance, Draw, Input, Numbers, Operands, Size};
use wgsure::linalg::{FactorOp, Method};

fn case(blocks: usize, method: Method) -> Case {
    /// No size of a case is a multiple of this prime, so its multiples shuffle the rows.
    const SHUFFLE: usize = 101;
    let size = BLOCK * blocks;
    let matrix = Input::made(&[size, size], move |index, rng| {
        let [row, column] = coordinates(index, [size, size]);
        let (dominant_column, fraction) = match method {
            Method::Lu => ((row + 1) * SHUFFLE % size, Numbers::Fractions.draw(rng)),
            Method::Cholesky => (row, ((row + 1) as f64 * (column + 1) as f64).sin() as f32),
        };
        fraction + f32::from(column == dominant_column) * size as f32
    });
    Case::new(FactorOp { method }, [matrix.without_special_values()])
}

/// L and U in one matrix, and the row of the input that each of its rows comes from.
struct Factors {
    rows: Vec<Vec<f64>>,
    order: Vec<usize>,
}

impl Factors {
    fn new(matrix: &[f32], size: usize) -> Self {
        let widened = |row: &[f32]| Vec::from_iter(row.iter().copied().map(f64::from));
        let mut rows = Vec::from_iter(matrix.chunks(size).map(widened));
        let mut order = Vec::from_iter(0..size);
        for k in 0..size {
            let by_size = |&a: &usize, &b: &usize| rows[a][k].abs().total_cmp(&rows[b][k].abs());
            let best = (k..size).max_by(by_size).unwrap_or(k);
            rows.swap(k, best);
            order.swap(k, best);
            let pivots = rows[k].clone();
            for row in &mut rows[k + 1..] {
                row[k] /= pivots[k];
                for column in k + 1..size {
                    row[column] -= row[k] * pivots[column];
                }
            }
        }
        Self { rows, order }
    }

    /// Returns one column of the inverse of the block of L or U that starts at `first`.
    fn inverse_column(&self, is_upper: bool, first: usize, column: usize) -> [f64; BLOCK] {
        let mut inverse = [0.0; BLOCK];
        for step in 0..BLOCK {
            let row = if is_upper { BLOCK - 1 - step } else { step };
            let entries = &self.rows[first + row][first..];
            // What is not yet found is still zero.
            let known: f64 = entries.iter().zip(inverse).map(|(a, x)| a * x).sum();
            let diagonal = if is_upper { entries[row] } else { 1.0 };
            inverse[row] = (f64::from(row == column) - known) / diagonal;
        }
        inverse
    }
}

impl Conformance for FactorOp {
    fn cases() -> Vec<Case> {
        let mut cases = Vec::new();
        for method in [Method::Lu, Method::Cholesky] {
            cases.push(case(1, method).sized(Size::Tiny));
            cases.push(case(5, method));
            cases.push(case(40, method).sized(Size::Large));
        }
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        case(
            draw_blocks(draw),
            draw.one_of(&[Method::Lu, Method::Cholesky]),
        )
    }

    fn reference(&self, operands: &Operands, output: usize) -> impl Fn(usize) -> Expected {
        let [size, _] = operands.shape(0);
        let factors = Factors::new(operands.floats(0), size);
        let mut inverses = Vec::new();
        for is_upper in [false, true] {
            for column in 0..size {
                let within = column % BLOCK;
                inverses.push(factors.inverse_column(is_upper, column - within, within));
            }
        }
        // An entry takes up to one rounding for each step of its own panel and for each panel
        // before it, and a division. The dominant entries are about `size`, and the others about 1,
        // so an entry of a result is usually about a power of `size`.
        let roundings = 40.0 + size as f64 / 32.0;
        let near = move |value: f64, power: i32| {
            let usual = (size as f64).powi(power);
            Expected::within(value, roundings * ROUNDOFF * (value.abs() + usual))
        };
        move |index| match output {
            0 => match coordinates(index, [size, size + SPARE_COLUMNS]) {
                [row, column] if column > size => Expected::exactly(row as f64),
                [row, column] if column == size => Expected::exactly(factors.order[row] as f64),
                [row, column] => near(factors.rows[row][column], -i32::from(row > column)),
            },
            1 => {
                let [factor, block, row, column] =
                    coordinates(index, [2, size / BLOCK, BLOCK, BLOCK]);
                let inverse = inverses[factor * size + block * BLOCK + column];
                near(inverse[row], -1 - factor as i32)
            }
            _ => match coordinates(index, [size, 2]) {
                [row, 0] => Expected::exactly(factors.order[row] as f64),
                [row, _] => near(factors.rows[row][row], 0),
            },
        }
    }
}
