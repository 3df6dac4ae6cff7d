//! Ruiz's scaling in powers of two.

use super::{BLOCK, draw_blocks};
use crate::reference::Expected;
use crate::{Case, Conformance, Draw, Input, Numbers, Operands, Size};
use wgsure::linalg::{BalanceOp, Method};

const PASSES: usize = 10;
const MAX_ASYMMETRY: f64 = 1e-4;

/// The entries range from the subnormal to the huge, and row 1 and column 1 are zero.
fn case(unknowns: usize, method: Method) -> Case {
    let matrix = Input::made(&[unknowns, unknowns], move |index, rng| {
        let [row, column] = [index / unknowns, index % unknowns];
        let unit = |line: usize| match line {
            1 => 0.0,
            _ => 2f64.powi((line * 37 % 131) as i32 - 70),
        };
        // Column 4 alone is far from its mirror image.
        let fraction = match method {
            Method::Cholesky if [row, column] == [3, 4] => -1.0,
            Method::Cholesky => 1.0 - (row * column % 7) as f32 / 9.0,
            Method::Lu => Numbers::Fractions.draw(rng),
        };
        (f64::from(fraction) * unit(row) * unit(column)) as f32
    });
    Case::new(BalanceOp { method }, [matrix.without_special_values()])
}

/// Returns the exponents of the factors of the rows, and then those of the columns.
fn exponents_of(matrix: &[f32], unknowns: usize) -> Vec<i32> {
    let mut exponents = vec![0; 2 * unknowns];
    for _ in 0..PASSES {
        let mut largest = vec![0f64; 2 * unknowns];
        for (index, &entry) in matrix.iter().enumerate() {
            let lines = [index / unknowns, unknowns + index % unknowns];
            let scaled = f64::from(entry) * 2f64.powi(exponents[lines[0]] + exponents[lines[1]]);
            for line in lines {
                largest[line] = largest[line].max(scaled.abs());
            }
        }
        for (exponent, largest) in exponents.iter_mut().zip(largest) {
            if largest > 0.0 {
                *exponent += (-largest.log2() / 2.0).floor() as i32;
            }
        }
    }
    exponents
}

impl Conformance for BalanceOp {
    fn cases() -> Vec<Case> {
        vec![
            case(3, Method::Lu).sized(Size::Tiny),
            case(1, Method::Lu),
            case(150, Method::Lu),
            case(64, Method::Cholesky),
            case(5_000, Method::Lu).sized(Size::Large),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let unknowns = BLOCK * draw_blocks(draw) - draw.rng.usize(..BLOCK);
        case(unknowns, draw.one_of(&[Method::Lu, Method::Cholesky]))
    }

    fn reference(&self, operands: &Operands, output: usize) -> impl Fn(usize) -> Expected {
        let matrix = operands.floats(0);
        let [unknowns, _] = operands.shape(0);
        let size = unknowns.next_multiple_of(BLOCK);
        let exponents = exponents_of(matrix, unknowns);
        let is_symmetric = self.method == Method::Cholesky;
        move |index| {
            let scaled = |row: usize, column: usize| {
                let scale = 2f64.powi(exponents[row] + exponents[unknowns + column]);
                let value = f64::from(matrix[row * unknowns + column]) * scale;
                if (value as f32).is_normal() {
                    value
                } else {
                    0.0
                }
            };
            let balanced = |row: usize, column: usize| {
                if row.max(column) >= unknowns {
                    f64::from(row == column)
                } else if is_symmetric && row < column {
                    scaled(column, row)
                } else {
                    scaled(row, column)
                }
            };
            if output == 0 {
                return Expected::exactly(balanced(index / size, index % size));
            }
            let line = index / 3;
            let is_flawed = |row| (scaled(row, line) - balanced(row, line)).abs() > MAX_ASYMMETRY;
            match index % 3 {
                0 => Expected::exactly(exponents[line]),
                1 => Expected::exactly(exponents[unknowns + line]),
                _ if (0..unknowns).any(is_flawed) => Expected::exactly(-1.0),
                _ => Expected::sum((0..unknowns).map(|row| balanced(row, line).abs())),
            }
        }
    }
}
