//! The greatest or the mean of each window.

use crate::draw::RandomLayer;
use crate::reference::{Expected, Layer, SPECIAL_VALUES};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::Result;
use wgsure::internal::{AnyTensor, Sliding};
use wgsure::pool::{Pool2d, PoolOp, average_pool2d, max_pool2d};

pub fn family() -> Family {
    Family::new("pool").op::<PoolOp>()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Max,
    Mean,
}

/// Returns windows with a stride of 1 and no padding, as a depthwise layer.
pub fn windows(input: [usize; 4], [height, width]: [usize; 2]) -> Layer {
    Layer::plain(input, [input[1], 1, height, width])
}

pub fn case(reduction: Reduction, layer: Layer) -> Case {
    case_with(reduction, layer, Input::floats(&layer.input))
}

fn case_with(reduction: Reduction, layer: Layer, input: Input) -> Case {
    let Layer {
        stride,
        padding,
        dilation,
        ..
    } = layer;
    let op = PoolOp {
        window: layer.kernel(),
        sliding: Sliding {
            stride,
            padding,
            dilation,
        },
        is_max: reduction == Reduction::Max,
    };
    Case::new(op, [input]).giving(&layer.output())
}

/// Returns the maxima of `row` taken in twos, by the kernel for rows of whole vectors.
pub fn halved_by_maxima(row: &[f32; 8]) -> Case {
    let layer = windows([1, 1, 1, 8], [1, 2]).stride([1, 2]);
    case_with(Reduction::Max, layer, Input::exactly(&layer.input, row))
}

/// Returns the maxima of each two neighbours in `row`, and of each end alone.
pub fn maxima_of_pairs(row: &[f32]) -> Case {
    let layer = windows([1, 1, 1, row.len()], [1, 2]).padding([0, 1]);
    case_with(Reduction::Max, layer, Input::exactly(&layer.input, row))
}

impl Conformance for PoolOp {
    fn cases() -> Vec<Case> {
        use Reduction::{Max, Mean};
        let halving = |input| windows(input, [3, 3]).stride([2, 2]).padding([1, 1]);
        let mut cases = vec![
            maxima_of_pairs(&SPECIAL_VALUES),
            halved_by_maxima(&SPECIAL_VALUES),
            halved_by_maxima(&[f32::NEG_INFINITY; 8]),
            case(Max, halving([2, 2, 71, 32])).in_pieces_of(4_096),
            // The maximum of the lowest values is one of them.
            maxima_of_pairs(&[f32::NEG_INFINITY, f32::NEG_INFINITY, f32::MIN]),
            case(Max, halving([2, 2, 71, 30])).in_pieces_of(4_096),
            case(
                Mean,
                windows([2, 2, 71, 30], [4, 2])
                    .stride([4, 2])
                    .padding([3, 1]),
            )
            .in_pieces_of(4_096),
            // These give each kernel its longest code.
            case(
                Mean,
                windows([64, 96, 64, 60], [5, 5])
                    .stride([1, 4])
                    .padding([4, 4]),
            )
            .sized(Size::PlanOnly),
            case(Max, windows([64, 96, 14, 14], [7, 7]).stride([7, 7])).sized(Size::PlanOnly),
            // Its loops are just short enough that the checker would write them out to follow a
            // counter.
            case(Max, windows([65, 1, 32, 88], [32, 88]).stride([32, 88])).sized(Size::PlanOnly),
        ];
        for reduction in [Max, Mean] {
            cases.extend([
                case(reduction, halving([2, 5, 57, 56])),
                case(reduction, halving([2, 5, 28, 27])),
                case(reduction, windows([2, 3, 9, 20], [5, 5]).padding([2, 2])),
                case(reduction, windows([2, 3, 9, 16], [2, 2]).stride([2, 2])),
                case(
                    reduction,
                    windows([1, 2, 11, 28], [2, 5])
                        .stride([3, 4])
                        .padding([1, 4]),
                ),
                case(reduction, halving([1, 2, 5, 8])).sized(Size::Small),
                case(reduction, windows([3, 40, 7, 7], [7, 7])),
                case(
                    reduction,
                    windows([1, 1, 1, 9], [2, 4]).stride([1, 3]).padding([1, 2]),
                ),
                // This has more terms than lavapipe lets one invocation take.
                case(
                    reduction,
                    windows([1, 2, 301, 299], [301, 299])
                        .stride([2, 1])
                        .padding([1, 1]),
                ),
                case(reduction, windows([0, 2, 3, 3], [1, 1])),
                case(reduction, windows([1, 2, 5, 5], [3, 3]).padding([1, 1])).sized(Size::Small),
            ]);
        }
        cases.extend(Case::at_scales(|scale| {
            case(Max, halving([scale, 3, 9, 12]))
        }));
        cases.extend(Case::at_scales(|scale| {
            case(Mean, windows([scale, 3, 9, 12], [9, 12]).stride([9, 12]))
        }));
        cases.extend(Case::at_scales(|scale| {
            case(Max, halving([scale, 2, 5, 8]))
        }));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let layer = RandomLayer::draw(draw, |layer| {
            layer.make_depthwise();
            layer.dilation = [1; 2];
            for axis in 0..2 {
                layer.padding[axis] = layer.padding[axis].min(layer.kernel[axis] - 1);
            }
        });
        case(draw.one_of(&[Reduction::Max, Reduction::Mean]), layer)
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let input = operands.floats(0);
        let layer = windows(operands.shape(0), self.window)
            .stride(self.sliding.stride)
            .padding(self.sliding.padding);
        move |index| {
            let mut pixels = Vec::new();
            layer.for_each_tap(index, |tap| pixels.push(f64::from(input[tap.pixel])));
            if !self.is_max {
                let count = pixels.len() as f64;
                Expected::sum(pixels).divided(count)
            } else if pixels.iter().any(|pixel| pixel.is_nan()) {
                Expected::exactly(f64::NAN)
            } else {
                Expected::exactly(pixels.into_iter().fold(f64::NEG_INFINITY, f64::max))
            }
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let windows = Pool2d::new(self.window)
            .stride(self.sliding.stride)
            .padding(self.sliding.padding);
        let pool = if self.is_max {
            max_pool2d
        } else {
            average_pool2d
        };
        Ok(vec![pool(&call.input(0)?, &windows)?.into()])
    }
}
