//! Which kernel runs a convolution. Input 0 is the images, and input 1 the weights.

use crate::epilogue::{Epilogue, split_length};
use crate::shaders::{self, OUTER, chunk_width, wgsl};
use crate::tiling::Product;
use wgsure_runtime::Profile;
use wgsure_runtime::plan::{Plan, Slot, Step};

/// A valid convolution. Channels are counted within one group, and pairs are `[down, across]`.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    pub images: usize,
    pub groups: usize,
    pub in_channels: usize,
    pub out_channels: usize,
    pub size: [usize; 2],
    pub out_size: [usize; 2],
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
}

impl Geometry {
    pub fn output_shape(&self) -> [usize; 4] {
        [self.images, self.groups * self.out_channels, self.out_size[0], self.out_size[1]]
    }

    pub fn outputs(&self) -> usize {
        self.output_shape().iter().product()
    }

    /// Joins `conv/geometry.wgsl`.
    pub fn attach(&self, step: Step) -> Step {
        step.with(wgsl!("conv/geometry.wgsl"))
            .size("images", self.images)
            .size("groups", self.groups)
            .size("in_channels", self.in_channels)
            .size("out_channels", self.out_channels)
            .size("in_height", self.size[0])
            .size("in_width", self.size[1])
            .size("out_height", self.out_size[0])
            .size("out_width", self.out_size[1])
            .size("stride_y", self.stride[0])
            .size("stride_x", self.stride[1])
            .size("padding_y", self.padding[0])
            .size("padding_x", self.padding[1])
            .size("dilation_y", self.dilation[0])
            .size("dilation_x", self.dilation[1])
            .bind("input", Slot::Input(0))
            .bind("weights", Slot::Input(1))
    }
}

pub fn conv2d(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    let is_pointwise =
        (conv.kernel, conv.stride, conv.padding, conv.groups, conv.size) == ([1, 1], [1, 1], [0, 0], 1, conv.out_size);
    let is_small = |axis: usize| conv.kernel[axis] <= 7 && conv.stride[axis] <= 2 && conv.dilation[axis] <= 2;
    if conv.outputs() == 0 || conv.in_channels == 0 || conv.size.contains(&0) {
        epilogue.plan_empty(conv.outputs())
    } else if is_pointwise && conv.in_channels <= profile.tuned("pointwise.max_channels", 64) && conv.out_size != [1, 1]
    {
        pointwise(profile, conv, epilogue)
    } else if conv.in_channels == 1 && conv.out_channels < 8 && is_small(0) && conv.kernel[1] <= 7 {
        depthwise(profile, conv, epilogue)
    } else if let Some(plan) = three_by_three(profile, conv, epilogue) {
        plan
    } else if conv.out_channels >= 8 {
        tiled(profile, conv, epilogue)
    } else {
        direct(profile, conv, epilogue)
    }
}

fn pointwise(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    let pixels = conv.size[0] * conv.size[1];
    let threads = profile.tuned("pointwise.threads", 64);
    let pixel_groups = (conv.images * pixels.div_ceil(4)).div_ceil(threads);
    let fills_device =
        |quads: usize| pixel_groups * conv.out_channels.div_ceil(4 * quads) >= 2 * profile.busy_workgroups;
    let quads = profile.tuned("pointwise.quads", [4, 2].into_iter().find(|&quads| fills_device(quads)).unwrap_or(1));
    let step = shaders::step(wgsl!("conv/pointwise.wgsl"), [conv.out_channels.div_ceil(4 * quads), pixel_groups, 1])
        .with(OUTER)
        .constant("THREADS", threads)
        .constant("QUADS", quads)
        .constant("DEPTH", profile.tuned("pointwise.depth", 8))
        .size("images", conv.images)
        .size("in_channels", conv.in_channels)
        .size("out_channels", conv.out_channels)
        .size("pixels", pixels)
        .bind("input", Slot::Input(0))
        .bind("weights", Slot::Input(1));
    epilogue.plan(step, chunk_width(&[pixels]), 1, conv.outputs())
}

fn depthwise(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    const THREADS: usize = 128;
    let height = conv.out_size[0];
    // Image networks halve 224 down to 7.
    let rows = profile.tuned(
        "depthwise.rows",
        [14, 7].into_iter().find(|&rows| height.is_multiple_of(rows) && rows * conv.stride[0] <= 14).unwrap_or(8),
    );
    let strips = conv.outputs() / height * height.div_ceil(rows);
    let step = shaders::step(wgsl!("conv/depthwise.wgsl"), [strips.div_ceil(THREADS), 1, 1])
        .constant("KERNEL_HEIGHT", conv.kernel[0])
        .constant("KERNEL_WIDTH", conv.kernel[1])
        .constant("STRIDE_Y", conv.stride[0])
        .constant("DILATION_Y", conv.dilation[0])
        .constant("ROWS", rows);
    epilogue.plan(conv.attach(step), 1, 1, conv.outputs())
}

/// `None` unless the shape suits the kernel and fills the device, since this one cannot split its sums.
fn three_by_three(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Option<Plan> {
    let (threads, quads) = (profile.tuned("3x3.threads", 128), profile.tuned("3x3.quads", 4));
    let ([height, width], is_plain) =
        (conv.size, (conv.stride, conv.padding, conv.dilation, conv.groups) == ([1, 1], [1, 1], [1, 1], 1));
    let workgroups = [conv.out_channels.div_ceil(4 * quads), (conv.images * height * width / 4).div_ceil(threads), 1];
    let suits =
        is_plain && conv.size == conv.out_size && conv.kernel == [3, 3] && width % 4 == 0 && conv.out_channels >= 8;
    if !suits
        || workgroups[0] * workgroups[1] < profile.busy_workgroups / 2
        || conv.in_channels > profile.repeats_within_turns(9 * (quads + 4))
    {
        return None;
    }
    let step = shaders::step(wgsl!("conv/three_by_three.wgsl"), workgroups)
        .with(OUTER)
        .constant("THREADS", threads)
        .constant("QUADS", quads)
        .constant("DEPTH", profile.tuned("3x3.depth", 16))
        .size("images", conv.images)
        .size("in_channels", conv.in_channels)
        .size("out_channels", conv.out_channels)
        .size("height", height)
        .size("row_quads", width / 4)
        .bind("input", Slot::Input(0))
        .bind("input_quads", Slot::Input(0))
        .bind("weights", Slot::Input(1));
    Some(epilogue.plan(step, 4, 1, conv.outputs()))
}

fn tiled(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    let pixels = conv.out_size[0] * conv.out_size[1];
    let product = Product {
        matrices: conv.groups,
        rows: conv.out_channels,
        columns: conv.images * pixels,
        depth: conv.in_channels * conv.kernel[0] * conv.kernel[1],
        left_along_depth: true,
        right_along_depth: false,
        width: chunk_width(&[pixels]),
    };
    product.plan(profile, epilogue, |step| {
        conv.attach(step.with(wgsl!("conv/patches.wgsl")))
            .constant("KERNEL_HEIGHT", conv.kernel[0])
            .constant("KERNEL_WIDTH", conv.kernel[1])
    })
}

fn direct(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    const THREADS: usize = 128;
    let (lines, workgroups) = (conv.in_channels * conv.kernel[0], conv.outputs().div_ceil(THREADS));
    let most = profile.repeats_within_turns(conv.kernel[1] + 2);
    let split_lines =
        split_length(lines, profile.busy_workgroups / workgroups, 1, 256usize.div_ceil(conv.kernel[1]), most);
    let splits = lines.div_ceil(split_lines);
    let step = shaders::step(wgsl!("conv/direct.wgsl"), [workgroups, splits, 1])
        .size("kernel_height", conv.kernel[0])
        .size("kernel_width", conv.kernel[1])
        .size("split_lines", split_lines);
    epilogue.plan(conv.attach(step), 1, splits, conv.outputs())
}
