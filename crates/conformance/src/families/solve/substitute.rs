//! Substitution by blocks. The "inverses" of a case are any small numbers, since the formula holds
//! for those too.

use super::{BLOCK, GROUP, SPARE_COLUMNS, draw_blocks, draw_groups};
use crate::reference::{Expected, ROUNDOFF, coordinates};
use crate::{Case, Conformance, Draw, Input, Numbers, Operands, Size};
use wgsure::linalg::SubstituteOp;

fn case(blocks: usize, groups: usize, is_transposed: bool) -> Case {
    let size = BLOCK * blocks;
    // A product with a row of these keeps a vector about as large as it was.
    let fractions = |shape: &[usize], terms: usize| {
        let scale = (terms as f32).sqrt().recip();
        Input::made(shape, move |_, rng| scale * Numbers::Fractions.draw(rng))
            .without_special_values()
    };
    let inputs = [
        fractions(&[size, size + SPARE_COLUMNS], size),
        fractions(&[2, size, BLOCK], BLOCK),
        fractions(&[groups, size, GROUP], 1),
    ];
    Case::new(SubstituteOp { is_transposed }, inputs)
}

/// Replaces `vector` by its solution.
fn substitute(operands: &Operands, is_transposed: bool, vector: &mut [f64]) {
    let size = vector.len();
    let stored = |row, column| {
        if is_transposed {
            [column, row]
        } else {
            [row, column]
        }
    };
    for is_backward in [false, true] {
        let inverses =
            &operands.floats(1)[usize::from(is_backward != is_transposed) * size * BLOCK..];
        for step in (0..size).step_by(BLOCK) {
            let first = if is_backward {
                size - BLOCK - step
            } else {
                step
            };
            let known = if is_backward {
                first + BLOCK..size
            } else {
                0..first
            };
            let mut rest = vector[first..][..BLOCK].to_vec();
            for (row, value) in rest.iter_mut().enumerate() {
                for k in known.clone() {
                    let [i, j] = stored(first + row, k);
                    *value -=
                        f64::from(operands.floats(0)[i * (size + SPARE_COLUMNS) + j]) * vector[k];
                }
            }
            for row in 0..BLOCK {
                let term = |k| {
                    let [i, j] = stored(row, k);
                    f64::from(inverses[(first + i) * BLOCK + j]) * rest[k]
                };
                vector[first + row] = (0..BLOCK).map(term).sum();
            }
        }
    }
}

impl Conformance for SubstituteOp {
    fn cases() -> Vec<Case> {
        vec![
            case(2, 1, false).sized(Size::Tiny),
            case(1, 1, false),
            case(4, 3, false),
            case(3, 2, true),
            case(40, 100, false).sized(Size::Large),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let blocks = draw_blocks(draw);
        case(blocks, draw_groups(draw, blocks), draw.flag())
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let shape = operands.shape(2);
        let [groups, size, _] = shape;
        let mut solutions = Vec::new();
        for side in 0..groups * GROUP {
            let entries = &operands.floats(2)[side / GROUP * GROUP * size + side % GROUP..];
            let entries = entries.iter().step_by(GROUP).take(size);
            let mut vector = Vec::from_iter(entries.copied().map(f64::from));
            substitute(operands, self.is_transposed, &mut vector);
            solutions.push(vector);
        }
        // The partial sums stay below 1, and no product magnifies an error.
        let tolerance = 4.0 * (size as f64).sqrt() * ROUNDOFF;
        move |index| {
            let [group, row, lane] = coordinates(index, shape);
            Expected::within(solutions[group * GROUP + lane][row], tolerance)
        }
    }
}
