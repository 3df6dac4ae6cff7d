//! Tensors that are joined, padded or written in part, and products of views.

use crate::reference::{Expected, coordinates, dot_terms};
use crate::verify::Runner;
use crate::{Case, Conformance, Draw, Family, Input, Operands};
use wgsure::array::{SideBySideOp, concat, pad, stack};
use wgsure::linalg::{Matmul, matmul};
use wgsure::s;

pub fn family() -> Family {
    Family::new("movement")
        .op::<SideBySideOp>()
        .end_to_end(joins)
        .end_to_end(writes_in_place)
        .end_to_end(batches)
}

fn side_by_side(rows: usize, left_width: usize, right_width: usize) -> Case {
    let inputs = [left_width, right_width].map(|width| Input::floats(&[rows, width]));
    Case::new(SideBySideOp, inputs).giving(&[rows, left_width + right_width])
}

impl Conformance for SideBySideOp {
    fn cases() -> Vec<Case> {
        let mut cases = vec![
            side_by_side(1, 1, 1),
            side_by_side(50, 31, 9).in_pieces_of(4_096),
        ];
        cases.extend(Case::at_scales(|scale| side_by_side(3, 8 * scale, 4)));
        cases.extend(Case::at_scales(|scale| side_by_side(3 * scale, 5, 2)));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        // A row is never cut, so it must fit the bindings of every device.
        const LONGEST_PART: usize = 1 << 20;
        let left_width = draw.size(LONGEST_PART.min(draw.max_elements / 2));
        let right_width = draw.size(LONGEST_PART.min(draw.max_elements / 2));
        side_by_side(
            draw.size(draw.max_elements / (left_width + right_width)),
            left_width,
            right_width,
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [rows, left_width] = operands.shape(0);
        let [_, right_width] = operands.shape(1);
        move |index| {
            let [row, column] = coordinates(index, [rows, left_width + right_width]);
            Expected::exactly(match column.checked_sub(left_width) {
                None => operands.number(0, row * left_width + column),
                Some(right_column) => operands.number(1, row * right_width + right_column),
            })
        }
    }
}

fn joins(runner: &mut Runner) {
    runner.case("concat, stack and pad", |attempt| {
        let a = attempt.floats(&[7, 5])?;
        let b = attempt.floats(&[5, 7])?;
        let both = [&a.tensor, &b.tensor.t()?];
        let element = |which: usize, row: usize, column: usize| match which {
            0 => Expected::exactly(a.values[row * 5 + column]),
            _ => Expected::exactly(b.values[column * 7 + row]),
        };
        attempt.compare(&concat(&both, 1)?, &[7, 10], |index| {
            element(index % 10 / 5, index / 10, index % 5)
        })?;
        attempt.compare(
            &concat(&[both[0], &both[1].copy()?], 1)?,
            &[7, 10],
            |index| element(index % 10 / 5, index / 10, index % 5),
        )?;
        attempt.compare(&stack(&both, 2)?, &[7, 5, 2], |index| {
            element(index % 2, index / 10, index / 2 % 5)
        })?;
        attempt.compare(
            &pad(&a.tensor, &[[1, 0], [2, 3]], 9.0)?,
            &[8, 10],
            |index| match coordinates(index, [8, 10]) {
                [row @ 1..8, column @ 2..7] => element(0, row - 1, column - 2),
                _ => Expected::exactly(9),
            },
        )
    });
}

fn writes_in_place(runner: &mut Runner) {
    runner.case("a cache that is filled step by step", |attempt| {
        let cache = attempt.gpu.full(-1.0, [3, 9, 8])?;
        for step in 0..7 {
            let entry = attempt.gpu.arange(0.0, 8.0, 1.0)? * step as f32;
            cache.slice(s![.., step])?.assign(entry)?;
        }
        attempt.compare(&cache, &[3, 9, 8], |index| {
            match coordinates(index, [3, 9, 8]) {
                [_, step @ 0..7, column] => Expected::exactly((step * column) as u32),
                _ => Expected::exactly(-1),
            }
        })
    });
}

fn batches(runner: &mut Runner) {
    // The longer sum makes a copy of the broadcast operands too large.
    for k in [3, 200] {
        runner.sum_case(("a broadcast batch of products", k), |attempt| {
            let a = attempt.floats(&[4, 1, 5, k])?;
            let b = attempt.floats(&[3, 6, k])?;
            let product = matmul(&a.tensor, &b.tensor.t()?, &Matmul::new())?;
            attempt.compare(&product, &[4, 3, 5, 6], |index| {
                let [of_a, of_b, row, column] = coordinates(index, [4, 3, 5, 6]);
                let left = &a.values[(of_a * 5 + row) * k..][..k];
                Expected::sum(dot_terms(left, &b.values[(of_b * 6 + column) * k..][..k]))
            })
        });
    }
}
