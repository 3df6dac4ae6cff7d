//! Two-dimensional convolution, with a bias, a residual and a clip.

use crate::bench::{Benchmark, Cost};
use crate::draw::RandomLayer;
use crate::reference::{Expected, Layer, SPECIAL_VALUES};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::conv::{Conv2d, Conv2dOp, conv2d_clip};
use wgsure::internal::{AnyTensor, Clip, Sliding};
use wgsure::{Precision, Result};

pub fn family() -> Family {
    Family::new("conv2d_clip")
        .op::<Conv2dOp>()
        .usual(usual_case)
}

/// How the sum is made, and what follows it.
#[derive(Clone, Copy)]
pub struct Extras {
    pub uses_winograd: bool,
    pub has_bias: bool,
    pub has_residual: bool,
    pub low: f32,
    pub high: f32,
    pub precision: Precision,
}

impl Extras {
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }
}

pub const NO_EXTRAS: Extras = Extras {
    uses_winograd: false,
    has_bias: false,
    has_residual: false,
    low: f32::NEG_INFINITY,
    high: f32::INFINITY,
    precision: Precision::Exact,
};
const BIAS_AND_RELU6: Extras = Extras {
    has_bias: true,
    low: 0.0,
    high: 6.0,
    ..NO_EXTRAS
};
pub const ALL_EXTRAS: Extras = Extras {
    has_residual: true,
    ..BIAS_AND_RELU6
};

pub fn case(layer: Layer, extras: Extras) -> Case {
    // A NaN weight times the padding may count as a NaN, or not at all.
    let mut weights = Input::floats(&layer.weights);
    if layer.padding != [0, 0] {
        weights = weights.without_special_values();
    }
    case_with(layer, extras, Input::floats(&layer.input), weights)
}

fn case_with(layer: Layer, extras: Extras, input: Input, weights: Input) -> Case {
    let Layer {
        stride,
        padding,
        dilation,
        groups,
        ..
    } = layer;
    let Extras {
        uses_winograd,
        has_bias,
        has_residual,
        low,
        high,
        precision,
    } = extras;
    let op = Conv2dOp {
        sliding: Sliding {
            stride,
            padding,
            dilation,
        },
        groups,
        precision,
        uses_winograd,
        has_bias,
        has_residual,
        clip: Clip {
            has_low: low.is_finite(),
            has_high: high.is_finite(),
        },
    };
    let mut inputs = vec![input, weights];
    if has_bias {
        inputs.push(Input::floats(&layer.weights[..1]));
    }
    if has_residual {
        inputs.push(Input::floats(&layer.output()));
    }
    Case::new(op, inputs)
        .scalar("low", low)
        .scalar("high", high)
        .giving(&layer.output())
}

impl Conformance for Conv2dOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        [
            verified(),
            scaled(),
            with_nans(),
            in_pieces(),
            tuned(),
            only_planned(),
            benchmarks(),
        ]
        .concat()
    }

    fn random_case(draw: &mut Draw) -> Case {
        let layer = RandomLayer::draw(draw, |_| {});
        let mut extras = draw.one_of(&[NO_EXTRAS, BIAS_AND_RELU6]);
        extras.has_bias = draw.flag();
        extras.has_residual = draw.flag();
        case(layer, extras)
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let Sliding {
            stride,
            padding,
            dilation,
        } = self.sliding;
        let layer = Layer {
            input: operands.shape(0),
            weights: operands.shape(1),
            stride,
            padding,
            dilation,
            groups: self.groups,
        };
        let bias = self.has_bias.then(|| operands.floats(2));
        let residual = self
            .has_residual
            .then(|| operands.floats(operands.inputs.len() - 1));
        let low = operands.scalar("low");
        let high = operands.scalar("high");
        move |index| {
            let mut sum = layer.sum(operands.floats(0), operands.floats(1), index);
            if let Some(bias) = bias {
                sum.add(bias[layer.filter_of(index)].into());
            }
            if let Some(residual) = residual {
                sum.add(residual[index].into());
            }
            let mut expected = sum.expected_in(self.precision);
            // Whole numbers stay exact, and the bound on the RMS error stays as it is.
            if self.uses_winograd && expected.tolerance > 0.0 {
                let [input, weights] = [0, 1].map(|number| operands.floats(number));
                expected.tolerance += layer.winograd_error(input, weights, index);
            }
            expected.clipped(low, high)
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let third = call.optional_input(2)?;
        let fourth = call.optional_input(3)?;
        let mut options = Conv2d::new()
            .stride(self.sliding.stride)
            .padding(self.sliding.padding)
            .dilation(self.sliding.dilation)
            .groups(self.groups)
            .precision(self.precision)
            .winograd(self.uses_winograd)
            .clip(call.operands.scalar("low"), call.operands.scalar("high"));
        if let Some(third) = &third {
            options = if self.has_bias {
                options.bias(third)
            } else {
                options.residual(third)
            };
        }
        if let Some(residual) = &fourth {
            options = options.residual(residual);
        }
        let output = conv2d_clip(&call.input(0)?, &call.input(1)?, &options)?;
        Ok(vec![output.into()])
    }
}

fn verified() -> Vec<Case> {
    let mobilenet_layer = Layer::plain([1, 24, 56, 56], [144, 24, 1, 1]);
    let layers = [
        // These are pointwise: enough to fill a GPU, odd sizes, and deep ones.
        Layer::plain([9, 3, 64, 64], [130, 3, 1, 1]),
        Layer::plain([3, 5, 7, 9], [11, 5, 1, 1]),
        Layer::plain([2, 200, 7, 7], [70, 200, 1, 1]),
        Layer::plain([1, 1, 1, 1], [1, 1, 1, 1]),
        // These are depthwise.
        Layer::same([2, 17, 14, 15], [17, 1, 3, 3]),
        Layer::plain([2, 3, 23, 20], [6, 1, 5, 2])
            .stride([2, 3])
            .dilation([2, 1])
            .padding([4, 1]),
        Layer::same([8, 32, 56, 56], [32, 1, 3, 3]),
        // These are GEMMs: with large and small tiles, with a split K, and in slices.
        Layer::same([2, 32, 61, 72], [64, 32, 3, 3]),
        Layer::same([4, 5, 64, 65], [128, 5, 3, 3]),
        Layer::same([5, 3, 60, 64], [64, 3, 3, 5]),
        Layer::same([1, 3, 45, 37], [33, 3, 7, 7]).stride([2, 2]),
        Layer::plain([2, 40, 9, 5], [18, 20, 3, 2])
            .dilation([1, 2])
            .padding([0, 3]),
        Layer::same([1, 1_100, 4, 4], [9, 1_100, 3, 3]),
        // These take register tiles: of vec4s, with filters left over, with a short last block,
        // dilated, with many filters, and split.
        Layer::same([1, 3, 90, 160], [3, 3, 5, 5]),
        Layer::same([3, 8, 38, 56], [14, 4, 3, 3]).stride([2, 2]),
        Layer::same([2, 5, 29, 28], [5, 1, 17, 13]),
        Layer::plain([2, 4, 43, 37], [5, 4, 3, 3])
            .dilation([5, 3])
            .padding([5, 1]),
        Layer::same([2, 4, 80, 84], [22, 2, 3, 3]),
        Layer::same([2, 12, 10, 11], [6, 4, 2, 4]).stride([3, 1]),
        Layer::plain([1, 900, 9, 9], [2, 900, 9, 9]),
        // This takes the direct kernel.
        Layer::same([2, 6, 5, 150], [4, 3, 2, 201]),
        // These are empty, have nothing to sum, and are all padding.
        Layer::plain([0, 3, 8, 8], [4, 3, 3, 3]),
        Layer::plain([2, 0, 3, 3], [4, 0, 1, 1]),
        Layer::plain([1, 2, 0, 3], [2, 2, 3, 3]).padding([2, 2]),
    ];
    let mut cases = vec![case(mobilenet_layer, BIAS_AND_RELU6)];
    for (number, layer) in layers.into_iter().enumerate() {
        let extras = Extras {
            has_bias: true,
            has_residual: number % 2 == 0,
            low: -40.0,
            ..NO_EXTRAS
        };
        cases.push(case(layer, extras));
    }

    let row = Layer::plain([1, 1, 1, SPECIAL_VALUES.len()], [1; 4]);
    let clip = Extras {
        low: -5.0,
        high: 7.0,
        ..NO_EXTRAS
    };
    let input = Input::exactly(&row.input, &SPECIAL_VALUES);
    cases.push(case_with(
        row,
        clip,
        input,
        Input::exactly(&row.weights, &[2f32]),
    ));
    cases
}

/// Returns `layer` with a batch of `images`.
fn batched(mut layer: Layer, images: usize) -> Layer {
    layer.input[0] = images;
    layer
}

fn scaled() -> Vec<Case> {
    let layers = [
        Layer::plain([1, 8, 32, 32], [24, 8, 1, 1]),
        Layer::plain([1, 3, 35, 35], [53, 3, 1, 1]),
        Layer::plain([1, 5, 7, 7], [9, 5, 1, 1]),
        Layer::same([1, 6, 14, 14], [6, 1, 3, 3]),
        Layer::plain([1, 3, 19, 10], [6, 1, 5, 3])
            .stride([2, 3])
            .dilation([2, 1])
            .padding([3, 0]),
        Layer::same([1, 8, 8, 8], [64, 8, 3, 3]),
        Layer::same([1, 17, 3, 8], [250, 17, 3, 3]),
        Layer::same([1, 3, 15, 13], [130, 3, 7, 7]).stride([2, 2]),
        Layer::plain([1, 40, 7, 7], [18, 20, 3, 2])
            .dilation([1, 2])
            .padding([1, 1]),
        Layer::plain([1, 300, 1, 1], [10, 300, 1, 1]),
        Layer::plain([1, 70, 6, 5], [3, 70, 3, 3]).padding([2, 0]),
        Layer::plain([1, 0, 4, 4], [3, 0, 1, 1]),
        Layer::same([1, 4, 7, 8], [6, 2, 3, 3]),
        Layer::plain([1, 2, 2, 170], [2, 2, 2, 168]),
    ];
    let mut cases = Vec::new();
    for (number, layer) in layers.into_iter().enumerate() {
        let extras = if number % 2 == 0 {
            BIAS_AND_RELU6
        } else {
            ALL_EXTRAS
        };
        cases.extend(Case::at_scales(|scale| case(batched(layer, scale), extras)));
    }
    cases
}

/// Each kernel gets two images, so that a NaN could stray from one to the other.
fn with_nans() -> Vec<Case> {
    let relu = Extras {
        low: 0.0,
        ..NO_EXTRAS
    };
    let layers = [
        Layer::same([2, 5, 3, 3], [6, 5, 1, 1]),
        Layer::same([2, 3, 9, 5], [3, 1, 3, 3]),
        Layer::same([2, 3, 7, 5], [9, 3, 3, 3]),
        Layer::same([2, 3, 130, 132], [9, 3, 3, 3]),
        Layer::same([2, 3, 7, 5], [2, 3, 3, 3]),
        Layer::same([2, 2, 23, 24], [2, 1, 17, 7]),
        Layer::same([2, 2, 31, 16], [7, 2, 2, 5]).dilation([3, 1]),
        Layer::plain([2, 2, 3, 180], [2, 2, 2, 170]),
    ];
    layers
        .map(|layer| case(layer, relu).sized(Size::Small))
        .into()
}

/// These go by images, by bands of rows, by groups and by filters.
fn in_pieces() -> Vec<Case> {
    let extras = Extras {
        low: -9.0,
        high: 9.0,
        ..ALL_EXTRAS
    };
    let layers = [
        Layer::plain([9, 3, 8, 8], [5, 3, 1, 1]),
        Layer::same([2, 3, 41, 12], [9, 3, 3, 3]),
        Layer::plain([1, 4, 90, 11], [4, 1, 3, 2])
            .stride([2, 1])
            .dilation([2, 1])
            .padding([30, 0]),
        Layer::plain([1, 2, 50, 16], [3, 2, 1, 1]).padding([7, 0]),
        Layer::plain([2, 30, 4, 5], [21, 30, 3, 3]),
        Layer::same([2, 90, 3, 3], [27, 30, 3, 3]),
        Layer::plain([1, 300, 3, 4], [300, 1, 3, 3]),
        Layer::same([1, 3, 70, 12], [3, 3, 5, 5]),
    ];
    layers
        .map(|layer| case(layer, extras).in_pieces_of(4_096))
        .into()
}

fn tuned() -> Vec<Case> {
    let layers = [
        Layer::same([1, 64, 28, 28], [64, 64, 3, 3]),
        Layer::same([1, 96, 14, 14], [96, 1, 3, 3]).stride([2, 2]),
        Layer::plain([1, 32, 64, 64], [64, 32, 7, 7])
            .dilation([1, 2])
            .padding([1, 3]),
        Layer::plain([1, 160, 7, 7], [320, 160, 1, 1]),
        Layer::plain([1, 144, 28, 28], [32, 144, 1, 1]),
        Layer::same([1, 32, 28, 28], [32, 4, 3, 3]),
    ];
    let mut cases = Vec::new();
    for layer in layers {
        cases.extend(Case::tuned(|scale| case(batched(layer, scale), NO_EXTRAS)));
    }
    cases
}

fn only_planned() -> Vec<Case> {
    // These give each kernel its longest code, and so a compiler its most work.
    let longest = [
        Layer::same([64, 96, 56, 56], [96, 1, 3, 3]),
        Layer::same([64, 96, 56, 56], [96, 1, 7, 7]),
        Layer::plain([64, 96, 56, 56], [96, 1, 7, 7])
            .padding([6, 6])
            .dilation([2, 2]),
        Layer::same([1, 3, 1_080, 1_920], [3, 3, 5, 5]),
        Layer::same([64, 96, 56, 56], [96, 1, 31, 31]),
        Layer::same([64, 30, 55, 55], [14, 15, 3, 3]),
        Layer::plain([64, 24, 56, 56], [144, 24, 1, 1]),
        Layer::plain([64, 23, 55, 55], [143, 23, 1, 1]),
        Layer::plain([64, 3, 227, 227], [95, 3, 11, 11]).stride([4, 4]),
    ];
    let mut cases = Vec::from(longest.map(|layer| case(layer, ALL_EXTRAS).sized(Size::PlanOnly)));
    // On lavapipe its slices come within 2% of the limit on loops. Random draws seldom find that.
    let deep = Layer::plain([1, 163_001, 1, 1], [8, 163_001, 1, 1]);
    cases.push(case(deep, NO_EXTRAS).sized(Size::PlanOnly));
    cases
}

fn benchmarks() -> Vec<Case> {
    let row = |benchmark: Benchmark, layer: Layer| {
        let input_floats =
            layer.input.iter().product::<usize>() + layer.weights.iter().product::<usize>();
        let cost = Cost::of_sums(
            input_floats,
            layer.output().iter().product(),
            layer.weights[1..].iter().product(),
        );
        case(layer, BIAS_AND_RELU6).benchmark(benchmark.cost(cost))
    };
    vec![
        row(
            Benchmark::new(
                "conv-pointwise-1",
                "conv2d_clip 1x1, 24 to 144 at 56x56, batch 1",
            )
            .small(),
            Layer::same([1, 24, 56, 56], [144, 24, 1, 1]),
        ),
        row(
            Benchmark::new(
                "conv-pointwise-64",
                "conv2d_clip 1x1, 24 to 144 at 56x56, batch 64",
            ),
            Layer::same([64, 24, 56, 56], [144, 24, 1, 1]),
        ),
        row(
            Benchmark::new(
                "conv-depthwise-64",
                "conv2d_clip 3x3 depthwise, 144 at 56x56, batch 64",
            ),
            Layer::same([64, 144, 56, 56], [144, 1, 3, 3]),
        ),
        row(
            Benchmark::new(
                "conv-3x3-64",
                "conv2d_clip 3x3, 64 to 64 at 56x56, batch 64",
            ),
            Layer::same([64, 64, 56, 56], [64, 64, 3, 3]),
        ),
    ]
}

fn usual_case(draw: &mut Draw) -> Case {
    loop {
        let layer = usual_layer(draw);
        if layer.fits() {
            let has_extras = draw.flag();
            return case(
                layer,
                Extras {
                    has_bias: has_extras,
                    has_residual: has_extras,
                    ..NO_EXTRAS
                },
            );
        }
    }
}

fn usual_layer(draw: &mut Draw) -> Layer {
    let mut groups = 1;
    let mut channels = draw.usual_size(150);
    let mut filters = draw.usual_size(300);
    match draw.rng.u8(..5) {
        0 => groups = 3,
        1 => {
            groups = channels;
            channels = 1;
            filters = 1;
        }
        2 => {
            groups = draw.usual_size(32);
            channels = draw.rng.usize(1..=16);
            filters = draw.rng.usize(1..=16);
        }
        _ => {}
    }
    let input = [
        draw.usual_size(20),
        groups * channels,
        draw.usual_size(100),
        draw.usual_size(100),
    ];
    if draw.flag() {
        return Layer::plain(input, [groups * filters, channels, 1, 1]);
    }
    let mut pair = |range: std::ops::RangeInclusive<usize>| {
        [draw.rng.usize(range.clone()), draw.rng.usize(range)]
    };
    let [height, width] = pair(1..=7);
    Layer::plain(input, [groups * filters, channels, height, width])
        .stride(pair(1..=3))
        .dilation(pair(1..=2))
        .padding(pair(0..=3))
}
