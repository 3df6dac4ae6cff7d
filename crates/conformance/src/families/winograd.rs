//! The convolution by Winograd's method. Its operation and its reference are in `conv2d.rs`.

use super::conv2d::{ALL_EXTRAS, Extras, NO_EXTRAS, case};
use crate::draw::RandomLayer;
use crate::reference::{Expected, Layer};
use crate::verify::{Attempt, Runner};
use crate::{Case, Draw, Family, Size};
use anyhow::Result;
use wgsure::conv::{Conv2d, conv2d};

pub fn family() -> Family {
    Family::new("winograd")
        .cases(cases())
        .random(random_case)
        .usual(usual_case)
        .end_to_end(uneven_sizes)
}

const PLAIN: Extras = Extras {
    uses_winograd: true,
    ..NO_EXTRAS
};
/// It has no clip, which would tell an infinity from the NaN that it may become.
const ADDING: Extras = Extras {
    has_bias: true,
    has_residual: true,
    ..PLAIN
};
const CLIPPING: Extras = Extras {
    uses_winograd: true,
    ..ALL_EXTRAS
};

fn cases() -> Vec<Case> {
    let dilated = Layer::plain([2, 66, 13, 17], [70, 33, 3, 3])
        .dilation([3, 3])
        .padding([1, 4]);
    let mut cases = vec![
        case(Layer::same([2, 32, 14, 14], [64, 32, 3, 3]), CLIPPING),
        case(dilated, ADDING),
        // Its channels are split.
        case(Layer::plain([1, 150, 15, 16], [32, 150, 3, 3]), PLAIN),
        case(Layer::same([2, 33, 9, 7], [34, 33, 3, 3]), ADDING).sized(Size::Small),
        case(Layer::plain([2, 32, 10, 11], [32, 32, 3, 3]), PLAIN).sized(Size::Small),
        case(Layer::same([1, 32, 45, 16], [32, 32, 3, 3]), ADDING).in_pieces_of(65_536),
    ];
    cases.extend(Case::at_scales(|scale| {
        case(Layer::same([scale, 32, 11, 11], [32, 32, 3, 3]), ADDING)
    }));
    cases.extend(Case::tuned(|scale| {
        case(Layer::same([scale, 66, 28, 28], [64, 66, 3, 3]), CLIPPING)
    }));
    cases
}

fn random_case(draw: &mut Draw) -> Case {
    let layer = RandomLayer::draw(draw, |layer| {
        layer.kernel = [3, 3];
        layer.stride = [1, 1];
        layer.channels += 31;
        layer.filters += 31;
    });
    case(layer, draw.one_of(&[PLAIN, CLIPPING]))
}

fn usual_case(draw: &mut Draw) -> Case {
    let [channels, filters] = [(); 2].map(|()| 31 + draw.usual_size(500));
    let [height, width] = [(); 2].map(|()| draw.usual_size(100));
    let dilation = [draw.one_of(&[1, 1, 2, 6]); 2];
    let input = [draw.usual_size(20), channels, height, width];
    let layer = Layer::plain(input, [filters, channels, 3, 3]);
    case(layer.dilation(dilation).padding(dilation), CLIPPING)
}

/// Values that the usual bound does not hold for, and this method's must.
#[derive(Clone, Copy, Debug)]
enum Sizes {
    /// A few pixels are 2^40 times the others, and most weights are 0.
    HugePixels,
    /// The first weight of each kernel is 2^40 times the others, and lies over the padding at two
    /// borders.
    HugeWeights,
}

fn uneven_sizes(runner: &mut Runner) {
    for sizes in [Sizes::HugePixels, Sizes::HugeWeights] {
        runner.case(sizes, |attempt| compare_uneven(attempt, sizes));
    }
}

fn compare_uneven(attempt: &mut Attempt, sizes: Sizes) -> Result<()> {
    const HUGE: f32 = (1u64 << 40) as f32;
    let layer = Layer::same([1, 32, 15, 14], [32, 32, 3, 3]);
    let mut pixels = attempt.values(layer.input.iter().product());
    let mut weights = attempt.values(layer.weights.iter().product());
    match sizes {
        Sizes::HugePixels => {
            for pixel in pixels.iter_mut().step_by(401) {
                *pixel *= HUGE;
            }
            for weight in weights.iter_mut().filter(|weight| weight.abs() < 0.8) {
                *weight = 0.0;
            }
        }
        Sizes::HugeWeights => {
            for weight in weights.iter_mut().step_by(9) {
                *weight *= HUGE;
            }
        }
    }
    let output = conv2d(
        &attempt.gpu.tensor(&pixels, layer.input)?,
        &attempt.gpu.tensor(&weights, layer.weights)?,
        &Conv2d::new().padding(layer.padding).winograd(true),
    )?;
    attempt.compare(&output, &layer.output(), |index| {
        let sum = layer.sum(&pixels, &weights, index).expected();
        let tolerance = sum.tolerance + layer.winograd_error(&pixels, &weights, index);
        Expected::within(sum.value, tolerance)
    })
}
