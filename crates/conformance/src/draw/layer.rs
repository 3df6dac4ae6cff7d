//! Random windows that slide over images, within the limits that docs/kernels.md states.

use super::Draw;
use crate::reference::Layer;

/// No stride, padding or dilation may be greater.
const MAX_STEP: usize = 1 << 16;

/// Returns the product of `sizes`, in which 0 counts as 1.
pub fn extent(sizes: &[usize]) -> usize {
    let mut product: usize = 1;
    for &size in sizes {
        product = product.saturating_mul(size.max(1));
    }
    product
}

/// A [`Layer`] whose sizes can be changed one at a time. Channels and filters are counted within
/// one group.
pub struct RandomLayer {
    pub images: usize,
    pub groups: usize,
    pub channels: usize,
    pub filters: usize,
    pub size: [usize; 2],
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
}

impl RandomLayer {
    /// Draws until a layer is valid, once `restrict` has taken away what its operation lacks.
    pub fn draw(draw: &mut Draw, restrict: impl Fn(&mut Self)) -> Layer {
        loop {
            let mut random = Self::draw_any(draw);
            restrict(&mut random);
            if random.is_valid(draw.max_elements) {
                return random.layer();
            }
        }
    }

    fn draw_any(draw: &mut Draw) -> Self {
        let [images, groups, channels, height, width] = draw.sizes(draw.max_elements);
        let kernel = match draw.rng.u8(..5) {
            0 => [1, 1],
            1 => [draw.size(7); 2],
            2 => [draw.size(height + 8), draw.size(width + 8)],
            3 => [height, width],
            _ => [draw.size(70), draw.size(40)],
        };
        let mut padding = [0; 2];
        if draw.flag() {
            padding = kernel.map(|side| (side / 2 + draw.step(999) - 1).min(MAX_STEP));
        }
        let most_filters = if draw.one_in(4) { 8 } else { 1 << 14 };
        Self {
            images: draw.or_empty(images),
            groups: if draw.flag() { groups } else { 1 },
            channels: if draw.one_in(4) {
                1
            } else {
                draw.or_empty(channels)
            },
            filters: draw.size(most_filters),
            size: [height, width],
            kernel,
            stride: [draw.step(MAX_STEP), draw.step(MAX_STEP)],
            padding,
            dilation: [draw.step(MAX_STEP), draw.step(MAX_STEP)],
        }
    }

    fn layer(&self) -> Layer {
        Layer {
            input: [
                self.images,
                self.groups * self.channels,
                self.size[0],
                self.size[1],
            ],
            weights: [
                self.groups * self.filters,
                self.channels,
                self.kernel[0],
                self.kernel[1],
            ],
            stride: self.stride,
            padding: self.padding,
            dilation: self.dilation,
            groups: self.groups,
        }
    }

    /// A filter must fit in a binding, and so must the input rows behind one output row.
    fn is_valid(&self, max_elements: usize) -> bool {
        let layer = self.layer();
        if !layer.fits() || self.padding.iter().any(|&padding| padding > MAX_STEP) {
            return false;
        }
        let output = layer.output();
        let taps = extent(&layer.weights[1..]);
        let input_rows = self.size[0].min(layer.span(0) + self.stride[0]);
        let tensors = [layer.input, layer.weights, output];
        tensors.iter().all(|shape| extent(shape) <= max_elements)
            && extent(&[self.channels, input_rows, self.size[1]]) <= Draw::BINDING_FLOATS
            && taps.max(output[3]) <= Draw::BINDING_FLOATS
            && extent(&output).saturating_mul(taps) <= Draw::MAX_WORK
    }

    /// Leaves one group, with no stride, padding or dilation.
    pub fn make_plain(&mut self) {
        self.groups = 1;
        self.stride = [1; 2];
        self.padding = [0; 2];
        self.dilation = [1; 2];
    }

    /// Leaves one channel and one filter to a group.
    pub fn make_depthwise(&mut self) {
        self.channels = 1;
        self.filters = 1;
    }
}
