//! The sizes of one piece of a sliding window, as `window/geometry.wgsl` takes them.

use super::{Sliding, plane_size};
use wgsure_plan::{Slot, Step, TensorDesc, TrialData};

/// A valid convolution. Channels are counted within one group.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub images: usize,
    pub groups: usize,
    pub in_channels: usize,
    pub out_channels: usize,
    pub in_size: [usize; 2],
    pub out_size: [usize; 2],
    pub kernel: [usize; 2],
    pub sliding: Sliding,
}

impl Geometry {
    /// Reads the sizes from an input and an output of four dimensions.
    pub fn new(
        input: &TensorDesc,
        output: &TensorDesc,
        groups: usize,
        kernel: [usize; 2],
        sliding: Sliding,
    ) -> Self {
        Self {
            images: input.shape()[0],
            groups,
            in_channels: input.shape()[1] / groups,
            out_channels: output.shape()[1] / groups,
            in_size: plane_size(input),
            out_size: plane_size(output),
            kernel,
            sliding,
        }
    }

    pub fn out_pixels(&self) -> usize {
        self.out_size[0] * self.out_size[1]
    }

    /// Returns the output channels of all groups.
    pub fn filters(&self) -> usize {
        self.groups * self.out_channels
    }

    pub fn outputs(&self) -> usize {
        self.images * self.filters() * self.out_pixels()
    }

    /// Returns the weights of one filter.
    pub fn taps(&self) -> usize {
        self.in_channels * self.kernel[0] * self.kernel[1]
    }

    /// Returns the floats of the input, the weights and the output.
    pub fn operand_floats(&self) -> usize {
        let in_planes = self.images * self.groups * self.in_channels;
        in_planes * self.in_size[0] * self.in_size[1]
            + self.filters() * self.taps()
            + self.outputs()
    }

    /// Tells whether each output reads the one pixel at its own place.
    pub fn is_pointwise(&self) -> bool {
        let Sliding {
            stride, padding, ..
        } = self.sliding;
        self.kernel == [1, 1]
            && stride == [1, 1]
            && padding == [0, 0]
            && self.in_size == self.out_size
    }

    /// Gives `step` the sizes, and binds input 0 as the images.
    pub fn attach(&self, step: Step) -> Step {
        self.attach_sizes(step).bind("input", Slot::Input(0))
    }

    pub fn attach_sizes(&self, step: Step) -> Step {
        let Sliding {
            stride,
            padding,
            dilation,
        } = self.sliding;
        step.size("images", self.images)
            .size("groups", self.groups)
            .size("in_channels", self.in_channels)
            .size("out_channels", self.out_channels)
            .size("in_height", self.in_size[0])
            .size("in_width", self.in_size[1])
            .size("out_height", self.out_size[0])
            .size("out_width", self.out_size[1])
            .size("stride_y", stride[0])
            .size("stride_x", stride[1])
            .size("padding_y", padding[0])
            .size("padding_x", padding[1])
            .size("dilation_y", dilation[0])
            .size("dilation_x", dilation[1])
    }

    /// Returns the sum for the output at `index` in a trial of the autotuner, from the formula.
    pub fn trial_sum(&self, index: usize, data: &TrialData<'_>) -> f64 {
        let plane = index / self.out_pixels();
        let out_y = index % self.out_pixels() / self.out_size[1];
        let out_x = index % self.out_size[1];
        let first_weight = plane % self.filters() * self.taps();
        let first_in_plane = plane / self.out_channels * self.in_channels;
        let [kernel_height, kernel_width] = self.kernel;
        let mut sum = 0.0;
        for tap in 0..self.taps() {
            if let Some(y) = self.input_index(0, out_y, tap / kernel_width % kernel_height)
                && let Some(x) = self.input_index(1, out_x, tap % kernel_width)
            {
                let in_plane = first_in_plane + tap / kernel_width / kernel_height;
                let pixel = (in_plane * self.in_size[0] + y) * self.in_size[1] + x;
                sum += data.input(pixel) * data.input(first_weight + tap);
            }
        }
        sum
    }

    /// Returns the row or column that `tap` of the window at `output` reads, or `None` in the
    /// padding.
    fn input_index(&self, axis: usize, output: usize, tap: usize) -> Option<usize> {
        let Sliding {
            stride,
            padding,
            dilation,
        } = self.sliding;
        let index = (output * stride[axis] + tap * dilation[axis]).checked_sub(padding[axis])?;
        (index < self.in_size[axis]).then_some(index)
    }
}
