//! The pixels and weights that meet in a window which slides over images.

use super::{ROUNDOFF, Sum, coordinates};

/// The shapes of a convolution. Pairs are `[down, across]`.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    /// The input's `[images, channels, height, width]`.
    pub input: [usize; 4],
    /// The weights' `[filters, channels / groups, height, width]`.
    pub weights: [usize; 4],
    /// The step between the windows of neighbouring outputs.
    pub stride: [usize; 2],
    /// How far the windows hang over each border.
    pub padding: [usize; 2],
    /// The step between the pixels of one window.
    pub dilation: [usize; 2],
    /// The number of groups of channels that do not mix.
    pub groups: usize,
}

/// A pixel and the weight that it meets.
#[derive(Clone, Copy, Debug)]
pub struct Tap {
    /// The index in the input.
    pub pixel: usize,
    /// The index in the weights.
    pub weight: usize,
}

impl Layer {
    /// Describes a layer with no stride, padding or dilation, and as many groups as the shapes
    /// imply.
    pub fn plain(input: [usize; 4], weights: [usize; 4]) -> Self {
        Self {
            input,
            weights,
            stride: [1; 2],
            padding: [0; 2],
            dilation: [1; 2],
            groups: input[1].checked_div(weights[1]).unwrap_or(1),
        }
    }

    /// Describes a layer that is padded so that the output is as large as the input.
    pub fn same(input: [usize; 4], weights: [usize; 4]) -> Self {
        Self::plain(input, weights).padding([weights[2] / 2, weights[3] / 2])
    }

    /// Sets the stride.
    #[must_use]
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// Sets the padding.
    #[must_use]
    pub fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// Sets the dilation.
    #[must_use]
    pub fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// Returns the height and width of the window.
    pub fn kernel(&self) -> [usize; 2] {
        [self.weights[2], self.weights[3]]
    }

    /// Returns the pixels from the first to the last of a window, along `axis`.
    pub fn span(&self, axis: usize) -> usize {
        (self.kernel()[axis] - 1) * self.dilation[axis] + 1
    }

    /// Tells whether a window fits in the padded image.
    pub fn fits(&self) -> bool {
        (0..2).all(|axis| self.span(axis) <= self.padded_size(axis))
    }

    fn padded_size(&self, axis: usize) -> usize {
        self.input[2 + axis] + 2 * self.padding[axis]
    }

    /// Returns the shape of the output.
    pub fn output(&self) -> [usize; 4] {
        let side = |axis: usize| (self.padded_size(axis) - self.span(axis)) / self.stride[axis] + 1;
        [self.input[0], self.weights[0], side(0), side(1)]
    }

    /// Returns the filter that makes the output at `index`.
    pub fn filter_of(&self, index: usize) -> usize {
        let [_, filter, _, _] = coordinates(index, self.output());
        filter
    }

    /// Visits each tap of the output at `index`, and leaves out the padding.
    pub fn for_each_tap(&self, index: usize, mut visit: impl FnMut(Tap)) {
        let [image, filter, out_y, out_x] = coordinates(index, self.output());
        let [_, channels, height, width] = self.input;
        let [filters, group_channels, rows, columns] = self.weights;
        let group = filter / (filters / self.groups);
        for channel in 0..group_channels {
            let plane = image * channels + group * group_channels + channel;
            let kernel = filter * group_channels + channel;
            for row in 0..rows {
                let Some(y) = self.source(0, out_y, row) else {
                    continue;
                };
                for column in 0..columns {
                    let Some(x) = self.source(1, out_x, column) else {
                        continue;
                    };
                    visit(Tap {
                        pixel: (plane * height + y) * width + x,
                        weight: (kernel * rows + row) * columns + column,
                    });
                }
            }
        }
    }

    /// Returns the row or column of the input under one tap of a window, or `None` in the padding.
    #[inline]
    fn source(&self, axis: usize, output: usize, tap: usize) -> Option<usize> {
        let padded = output * self.stride[axis] + tap * self.dilation[axis];
        let position = padded.checked_sub(self.padding[axis])?;
        (position < self.input[2 + axis]).then_some(position)
    }

    /// Returns the bound of `docs/kernels.md` on what Winograd's method adds to the error of the
    /// output at `index`.
    ///
    /// The transforms and the sum over the channels round values that hold the product of any
    /// weight of a kernel with any pixel of the window, at most four times.
    pub fn winograd_error(&self, input: &[f32], weights: &[f32], index: usize) -> f64 {
        const TRANSFORM_ROUNDINGS: f64 = 12.0;
        let taps = self.weights[2] * self.weights[3];
        let mut size = 0.0;
        self.for_each_tap(index, |tap| {
            let kernel = &weights[tap.weight / taps * taps..][..taps];
            let kernel_size: f64 = kernel.iter().map(|weight| f64::from(weight.abs())).sum();
            size += kernel_size * f64::from(input[tap.pixel].abs());
        });
        let channels = self.weights[1] as f64;
        4.0 * (TRANSFORM_ROUNDINGS + channels.min(4.0 * channels.sqrt())) * ROUNDOFF * size
    }

    /// Returns the sum of the pixels times the weights, for the output at `index`.
    pub fn sum(&self, input: &[f32], weights: &[f32], index: usize) -> Sum {
        let mut sum = Sum::default();
        self.for_each_tap(index, |tap| {
            sum.add(f64::from(input[tap.pixel]) * f64::from(weights[tap.weight]))
        });
        sum
    }
}
