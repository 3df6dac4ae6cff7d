//! The weighted sum of the window around each pixel.

use crate::bench::{Benchmark, Cost};
use crate::draw::RandomLayer;
use crate::reference::{Expected, Layer};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::Result;
use wgsure::contrast::{AverageOp, average};
use wgsure::internal::AnyTensor;

/// Half of a longer side would be past the limit on padding.
const MAX_WINDOW_SIDE: usize = 1 << 17;

pub fn family() -> Family {
    // The second set of draws stands for the averages within a normalisation.
    Family::new("contrast")
        .op::<AverageOp>()
        .random(AverageOp::random_case)
}

fn case(images: &[usize], window: [usize; 2]) -> Case {
    // A NaN weight times the zeros beyond the border may count as a NaN, or not at all.
    let weights = Input::floats(&window).without_special_values();
    Case::new(AverageOp::default(), [Input::floats(images), weights]).giving(images)
}

impl Conformance for AverageOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        const TIMED_PIXELS: usize = 4_096 * 96 * 96;
        let row = Benchmark::new("contrast", "local-contrast average 13x13, 4096 x 96x96")
            .cost(Cost::of_sums(TIMED_PIXELS, TIMED_PIXELS, 13 * 13));
        let mut cases = vec![
            case(&[6, 96, 96], [13, 13]),
            case(&[1, 301, 451], [3, 5]),
            case(&[2, 1, 1], [1, 1]),
            case(&[3, 5, 4], [9, 11]),
            case(&[1, 40, 50], [27, 31]),
            case(&[1, 20, 30], [5, 71]),
            case(&[0, 8, 8], [3, 3]),
            case(&[70_000, 1, 4], [1, 3]),
            case(&[2, 19, 21], [5, 7]).sized(Size::Small),
            case(&[30, 9, 12], [5, 3]).in_pieces_of(4_096),
            case(&[2, 100, 24], [9, 9]).in_pieces_of(4_096),
            case(&[4_096, 1, 96, 96], [13, 13]).benchmark(row),
        ];
        cases.extend(Case::at_scales(|scale| case(&[scale, 40, 96], [13, 13])));
        cases.extend(Case::at_scales(|scale| case(&[scale, 5, 101], [3, 1])));
        cases.extend(Case::at_scales(|scale| case(&[scale, 17, 9], [21, 33])));
        cases.extend(Case::at_scales(|scale| case(&[scale, 6, 7], [5, 41])));
        cases.extend(Case::tuned(|scale| case(&[scale, 96, 96], [13, 13])));
        // These have the longest code.
        for window in [[15, 15], [63, 15], [15, 33], [63, 33]] {
            cases.push(case(&[64, 97, 97], window).sized(Size::PlanOnly));
        }
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        // A normalisation with a Gaussian window averages along one axis at a time.
        let flat_axis = draw.one_of(&[None, None, Some(0), Some(1)]);
        let layer = RandomLayer::draw(draw, |layer| {
            layer.make_plain();
            layer.make_depthwise();
            layer.kernel = layer.kernel.map(|side| side.min(MAX_WINDOW_SIDE) | 1);
            if let Some(axis) = flat_axis {
                layer.kernel[axis] = 1;
            }
            layer.padding = layer.kernel.map(|side| side / 2);
        });
        case(&layer.input, layer.kernel())
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [batch @ .., height, width] = operands.descs[0].shape() else {
            unreachable!("images have a height and a width");
        };
        let [rows, columns] = operands.shape(1);
        let layer = Layer::same(
            [batch.iter().product(), 1, *height, *width],
            [1, 1, rows, columns],
        );
        move |index| {
            layer
                .sum(operands.floats(0), operands.floats(1), index)
                .expected()
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let output = average(&call.input(0)?, &call.input(1)?)?;
        Ok(vec![output.into()])
    }
}
