//! A convolution with a table of connections.

use crate::draw::{RandomLayer, extent};
use crate::reference::{Expected, Layer, Sum};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands};
use wgsure::Result;
use wgsure::conv::{ConnectedOp, conv2d_connected};
use wgsure::internal::AnyTensor;

/// The host fills in the table, so it has no more entries than this.
const MAX_OFFSETS: usize = 1 << 21;

pub fn family() -> Family {
    Family::new("conv2d_connected").op::<ConnectedOp>()
}

/// The kernels of `layer` lie anywhere in `weights` floats. About a quarter of the pairs are not
/// connected.
fn case(layer: Layer, weights: usize) -> Case {
    let [out_maps, in_maps, height, width] = layer.weights;
    let last_offset = (weights - height * width) as i32;
    let inputs = [
        Input::floats(&layer.input),
        Input::floats(&[weights]),
        Input::floats(&[out_maps]),
        Input::made(&[out_maps * in_maps], move |_, rng| {
            rng.i32(-(weights as i32) / 3..=last_offset)
        }),
    ];
    Case::new(
        ConnectedOp {
            kernel: layer.kernel(),
        },
        inputs,
    )
    .giving(&layer.output())
}

impl Conformance for ConnectedOp {
    const SUMS_EXACTLY: bool = true;

    fn cases() -> Vec<Case> {
        let mut cases = vec![
            case(Layer::plain([3, 2, 96, 96], [12, 2, 5, 5]), 600),
            case(Layer::plain([1, 7, 3, 6], [5, 7, 3, 2]), 600),
            case(Layer::plain([0, 1, 1, 1], [1, 1, 1, 1]), 600),
            case(Layer::plain([2, 2, 45, 20], [2, 2, 3, 3]), 30).in_pieces_of(4_096),
            // One row of all the output maps is past a binding.
            case(Layer::plain([2, 2, 3, 101], [23, 2, 2, 2]), 30).in_pieces_of(4_096),
        ];
        cases.extend(Case::at_scales(|scale| {
            case(Layer::plain([scale, 3, 9, 12], [4, 3, 5, 3]), 100)
        }));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let layer = RandomLayer::draw(draw, |layer| {
            layer.make_plain();
            layer.channels = layer.channels.min(MAX_OFFSETS);
            layer.filters = layer.filters.min(MAX_OFFSETS / layer.channels.max(1));
        });
        let weights = extent(&layer.kernel()) + draw.size(1 << 20) - 1;
        case(layer, weights.min(Draw::BINDING_FLOATS))
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let input = operands.floats(0);
        let weights = operands.floats(1);
        let biases = operands.floats(2);
        let offsets: &[i32] = operands.inputs[3].values();
        let shape: [usize; 4] = operands.shape(0);
        let [height, width] = self.kernel;
        let layer = Layer::plain(shape, [biases.len(), shape[1], height, width]);
        let taps = height * width;
        move |index| {
            let mut sum = Sum::default();
            layer.for_each_tap(index, |tap| {
                if let Ok(offset) = usize::try_from(offsets[tap.weight / taps]) {
                    sum.add(
                        f64::from(input[tap.pixel])
                            * f64::from(weights[offset + tap.weight % taps]),
                    );
                }
            });
            sum.add(biases[layer.filter_of(index)].into());
            sum.expected()
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let offsets = call.operands.inputs[3].values();
        let output = conv2d_connected(
            &call.input(0)?,
            &call.input(1)?,
            self.kernel,
            offsets,
            &call.input(2)?,
        )?;
        Ok(vec![output.into()])
    }
}
