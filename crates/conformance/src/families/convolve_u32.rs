//! A convolution in exact integers.

use crate::draw::RandomLayer;
use crate::reference::{Expected, Layer};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands};
use wgsure::Result;
use wgsure::conv::{IntegerConvOp, convolve_u32};
use wgsure::internal::AnyTensor;

const MAX_MASK_ELEMENTS: usize = 1 << 20;

pub fn family() -> Family {
    Family::new("convolve_u32").op::<IntegerConvOp>()
}

fn layer([height, width]: [usize; 2], [mask_height, mask_width]: [usize; 2]) -> Layer {
    Layer::plain([1, 1, height, width], [1, 1, mask_height, mask_width])
}

/// Sums reach past 2^24, where an f32 would round. With up to 14 terms they fit in a `u32`.
fn case(signal: [usize; 2], mask: [usize; 2]) -> Case {
    let words = |shape: &[usize]| Input::made(shape, |_, rng| rng.u32(..17_000));
    Case::new(IntegerConvOp, [words(&signal), words(&mask)])
        .giving(&layer(signal, mask).output()[2..])
}

impl Conformance for IntegerConvOp {
    fn cases() -> Vec<Case> {
        let one_past_the_greatest = [
            Input::exactly(&[1, 3], &[1, u32::MAX - 1, 2]),
            Input::exactly(&[1, 2], &[1u32, 1]),
        ];
        let mut cases = vec![
            case([8, 8], [3, 3]),
            case([1, 1], [1, 1]),
            case([301, 257], [2, 7]),
            Case::new(IntegerConvOp, one_past_the_greatest).failing_at(1),
            case([100, 30], [3, 2]).in_pieces_of(4_096),
        ];
        cases.extend(Case::at_scales(|scale| case([20 * scale + 2, 10], [3, 2])));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let layer = RandomLayer::draw(draw, |layer| {
            layer.make_plain();
            layer.make_depthwise();
            layer.size[0] *= layer.images.max(1);
            layer.images = 1;
            layer.kernel[1] = layer.kernel[1].min(MAX_MASK_ELEMENTS);
            layer.kernel[0] = layer.kernel[0].min(MAX_MASK_ELEMENTS / layer.kernel[1]);
        });
        let [_, _, height, width] = layer.input;
        case([height, width], layer.kernel())
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let signal: &[u32] = operands.inputs[0].values();
        let mask: &[u32] = operands.inputs[1].values();
        let layer = layer(operands.shape(0), operands.shape(1));
        move |index| {
            let mut sum = 0;
            layer.for_each_tap(index, |tap| sum += signal[tap.pixel] * mask[tap.weight]);
            Expected::exactly(sum)
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let output = convolve_u32(&call.input(0)?, &call.input(1)?)?;
        Ok(vec![output.into()])
    }
}
