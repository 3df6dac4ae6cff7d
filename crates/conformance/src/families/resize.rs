//! Weighted sums of a few samples of each line, and the interpolations that are made of them.

use crate::reference::{Expected, coordinates};
use crate::verify::Runner;
use crate::{Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::resize::{Interpolation, ResampleOp, resize};

pub fn family() -> Family {
    Family::new("resize")
        .op::<ResampleOp>()
        .end_to_end(interpolations)
}

fn case(shape: [usize; 3], count: usize, taps: usize) -> Case {
    let indices = Input::made(&[count, taps], move |_, rng| rng.u32(..shape[1] as u32));
    Case::new(
        ResampleOp,
        [
            Input::floats(&shape),
            indices,
            Input::floats(&[count, taps]),
        ],
    )
}

impl Conformance for ResampleOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        vec![
            case([3, 50, 7], 301, 4),
            case([2, 5, 3], 7, 2).sized(Size::Tiny),
            case([3, 40, 9], 200, 2).in_pieces_of(4_096),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let [outer, inner] = draw.sizes(draw.max_elements);
        let longest = (draw.max_elements / (outer * inner)).min(1 << 23);
        case(
            [outer, draw.size(longest), inner],
            draw.size(longest),
            draw.one_of(&[1, 2, 4]),
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [outer_size, size, inner_size] = operands.shape(0);
        let [count, taps] = operands.shape(1);
        move |index| {
            let [outer, along, inner] = coordinates(index, [outer_size, count, inner_size]);
            Expected::sum((along * taps..(along + 1) * taps).map(|entry| {
                let row = outer * size + operands.number(1, entry) as usize;
                operands.number(2, entry) * operands.number(0, row * inner_size + inner)
            }))
        }
    }
}

/// The expected values follow from the definitions, for the samples 0, 8 and 4 stretched to six.
fn interpolations(runner: &mut Runner) {
    runner.case("a NaN of no weight", |attempt| {
        let samples = attempt.gpu.tensor(&[1.0, f32::NAN, 3.0], [3])?;
        let ends = resize(&samples, [2], Interpolation::LinearAlignedCorners)?;
        attempt.compare(&ends, &[2], |index| Expected::exactly([1, 3][index]))
    });
    for (interpolation, expected) in [
        (Interpolation::Nearest, [0.0, 0.0, 8.0, 8.0, 4.0, 4.0]),
        (Interpolation::Linear, [0.0, 2.0, 6.0, 7.0, 5.0, 4.0]),
        (
            Interpolation::LinearAlignedCorners,
            [0.0, 3.2, 6.4, 7.2, 5.6, 4.0],
        ),
        (
            Interpolation::Cubic,
            [-0.843_75, 1.953_125, 6.609_375, 7.937_5, 5.187_5, 3.578_125],
        ),
    ] {
        runner.case(interpolation, |attempt| {
            let samples = attempt.gpu.tensor(&[0.0, 8.0, 4.0], [3])?;
            let image = (&samples * samples.unsqueeze(1)?).eval()?;
            attempt.compare(&resize(&image, [6, 6], interpolation)?, &[6, 6], |index| {
                Expected::within(expected[index / 6] * expected[index % 6], 2e-5)
            })
        });
    }
}
