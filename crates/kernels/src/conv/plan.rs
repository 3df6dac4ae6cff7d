//! Which kernel runs a convolution. Input 0 is the images, and input 1 the weights.

use crate::epilogue::{Epilogue, split_length};
use crate::iterations::{most_trips, of_loop};
use crate::product::Product;
use crate::shaders::{self, OUTER, chunk_width, wgsl};
use crate::tune::{Tunable, grid};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::Tuning;
use wgsure_runtime::plan::{Plan, Slot, Step};

/// A valid convolution. Channels are counted within one group, and pairs are `[down, across]`.
#[derive(Clone, Copy, Debug, Hash)]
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
        [
            self.images,
            self.groups * self.out_channels,
            self.out_size[0],
            self.out_size[1],
        ]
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

    fn is_pointwise(&self) -> bool {
        (self.kernel, self.stride, self.padding, self.size)
            == ([1, 1], [1, 1], [0, 0], self.out_size)
    }

    fn product(&self) -> Product {
        let (pixels, depth) = (
            self.out_size[0] * self.out_size[1],
            self.in_channels * self.kernel[0] * self.kernel[1],
        );
        // In a deep product, it matters more that neighbours gather neighbouring pixels than how they store.
        let in_chunks = self.is_pointwise() || depth < 256;
        Product {
            matrices: self.groups,
            rows: self.out_channels,
            columns: self.images * pixels,
            depth,
            left: Slot::Input(1),
            left_step: self.out_channels * depth,
            left_along_depth: true,
            floats: self.lengths().iter().sum(),
            width: if in_chunks { chunk_width(&[pixels]) } else { 1 },
        }
    }
}

impl Tunable for Geometry {
    fn lengths(&self) -> [usize; 3] {
        let (planes, area) = (
            self.groups * self.in_channels,
            |[height, width]: [usize; 2]| height * width,
        );
        [
            self.images * planes * area(self.size),
            self.out_channels * planes * area(self.kernel),
            self.outputs(),
        ]
    }

    fn terms(&self, at: usize) -> impl Iterator<Item = [usize; 2]> {
        let ([height, width], [rows, columns]) = (self.out_size, self.kernel);
        let (plane, taps) = (at / width / height, self.in_channels * rows * columns);
        let input = |axis: usize, output: usize, tap: usize| {
            let padded = output * self.stride[axis] + tap * self.dilation[axis];
            padded
                .checked_sub(self.padding[axis])
                .filter(|&inside| inside < self.size[axis])
        };
        (0..taps).filter_map(move |tap| {
            let (y, x) = (
                input(0, at / width % height, tap / columns % rows)?,
                input(1, at % width, tap % columns)?,
            );
            let source = plane / self.out_channels * self.in_channels + tap / columns / rows;
            let filter = plane % (self.groups * self.out_channels);
            Some([
                (source * self.size[0] + y) * self.size[1] + x,
                filter * taps + tap,
            ])
        })
    }

    fn candidates(&self, profile: &Profile) -> Vec<Tuning> {
        let as_product = |tuning: Tuning| [tuning, vec![("conv.product", 1)]].concat();
        let mut all = Vec::from_iter(
            self.product()
                .candidates(profile)
                .into_iter()
                .map(as_product),
        );
        all.extend(grid(&[("pointwise.quads", &[1, 2, 4, 6])]));
        all.extend(grid(&[("depthwise.rows", &[1, 2, 4, 7, 14])]));
        all
    }

    fn plan(&self, profile: &Profile, epilogue: &Epilogue) -> Plan {
        conv2d(profile, self, epilogue)
    }
}

pub fn conv2d(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    let is_small =
        |axis: usize| conv.kernel[axis] <= 7 && conv.stride[axis] <= 2 && conv.dilation[axis] <= 2;
    if conv.outputs() == 0 || conv.in_channels == 0 || conv.size.contains(&0) {
        epilogue.plan_empty(conv.outputs())
    } else if profile.tuned("conv.product", 0) == 1 && conv.out_channels >= 8 {
        tiled(profile, conv, epilogue)
    } else if let Some(plan) = pointwise(profile, conv, epilogue) {
        plan
    } else if conv.in_channels == 1 && conv.out_channels < 8 && is_small(0) && conv.kernel[1] <= 7 {
        depthwise(profile, conv, epilogue)
    } else if conv.out_channels >= 8 {
        tiled(profile, conv, epilogue)
    } else {
        direct(profile, conv, epilogue)
    }
}

/// `None` unless there are few channels, in or out, and enough pixels to fill the device.
fn pointwise(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Option<Plan> {
    const THREADS: usize = 64;
    const DEPTH: usize = 8;
    let pixels = conv.size[0] * conv.size[1];
    let pixel_groups = (conv.images * pixels.div_ceil(4)).div_ceil(THREADS);
    let fills_device = |&quads: &usize| {
        let wastes_little =
            8 * conv.out_channels >= 7 * conv.out_channels.next_multiple_of(4 * quads);
        let workgroups = pixel_groups * conv.out_channels.div_ceil(4 * quads);
        (wastes_little || quads == 2) && 2 * workgroups >= quads.min(3) * profile.busy_workgroups()
    };
    let has_few_channels = conv.in_channels <= 64 || conv.out_channels <= 24;
    let fits_registers = |&quads: &usize| 16 * quads <= profile.max_sums();
    let quads = [6, 4, 2]
        .into_iter()
        .filter(fits_registers)
        .find(fills_device)
        .filter(|_| has_few_channels);
    let quads = profile.tuned("pointwise.quads", quads.unwrap_or(0));
    if quads == 0 || !conv.is_pointwise() || conv.groups > 1 || pixels < 4 || conv.in_channels > 256
    {
        return None;
    }
    let step = shaders::step(
        wgsl!("conv/pointwise.wgsl"),
        [conv.out_channels.div_ceil(4 * quads), pixel_groups, 1],
    )
    .with(OUTER)
    .constant("THREADS", THREADS)
    .constant("QUADS", quads)
    .constant("DEPTH", DEPTH)
    .flag(
        "IS_WHOLE",
        conv.in_channels.is_multiple_of(DEPTH) && conv.out_channels.is_multiple_of(4 * quads),
    )
    .size("images", conv.images)
    .size("in_channels", conv.in_channels)
    .size("out_channels", conv.out_channels)
    .size("pixels", pixels)
    .bind("input", Slot::Input(0))
    .bind("weights", Slot::Input(1));
    Some(epilogue.plan(step, chunk_width(&[pixels]), 1, conv.outputs()))
}

fn depthwise(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    const THREADS: usize = 128;
    let height = conv.out_size[0];
    let strips = |rows: usize| conv.outputs() / height * height.div_ceil(rows);
    // Image networks halve 224 down to 7. With a stride, a long strip shares few loads and holds many.
    let lengths: &[usize] = if conv.stride[0] == 1 { &[14, 4] } else { &[] };
    let suits = |&rows: &usize| {
        8 * height >= 7 * height.next_multiple_of(rows)
            && strips(rows) >= profile.busy_workgroups() * THREADS * rows / 4
    };
    let rows = profile.tuned(
        "depthwise.rows",
        lengths.iter().copied().find(suits).unwrap_or(2),
    );
    let step = shaders::step(
        wgsl!("conv/depthwise.wgsl"),
        [strips(rows).div_ceil(THREADS), 1, 1],
    )
    .constant("KERNEL_HEIGHT", conv.kernel[0])
    .constant("KERNEL_WIDTH", conv.kernel[1])
    .constant("STRIDE_Y", conv.stride[0])
    .constant("DILATION_Y", conv.dilation[0])
    .constant("ROWS", rows);
    epilogue.plan(conv.attach(step), 1, 1, conv.outputs())
}

fn tiled(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    conv.product().plan(profile, epilogue, |step| {
        conv.attach(step.with(wgsl!("conv/patches.wgsl")))
            .constant("KERNEL_HEIGHT", conv.kernel[0])
            .constant("KERNEL_WIDTH", conv.kernel[1])
            .flag("IS_POINTWISE", conv.is_pointwise())
            .bind(
                "input_chunks",
                if conv.is_pointwise() {
                    Slot::Input(0)
                } else {
                    Slot::Unused
                },
            )
    })
}

fn direct(profile: &Profile, conv: &Geometry, epilogue: &Epilogue) -> Plan {
    const THREADS: usize = 128;
    let (lines, workgroups) = (
        conv.in_channels * conv.kernel[0],
        conv.outputs().div_ceil(THREADS),
    );
    // The loop over lines counts twice, even if it has one trip.
    let split_width = conv.kernel[1].min(most_trips(profile, 1));
    let line_parts = conv.kernel[1].div_ceil(split_width);
    let most = most_trips(profile, of_loop(split_width, 0));
    let split_lines = split_length(
        lines,
        profile.busy_workgroups() / workgroups,
        1,
        256usize.div_ceil(conv.kernel[1]),
        most,
    );
    let splits = lines.div_ceil(split_lines);
    let step = shaders::step(wgsl!("conv/direct.wgsl"), [workgroups, splits, line_parts])
        .flag("CUTS_LINES", line_parts > 1)
        .size("kernel_height", conv.kernel[0])
        .size("kernel_width", conv.kernel[1])
        .size("split_lines", split_lines)
        .size("split_width", split_width)
        .size("line_parts", line_parts);
    epilogue.plan(conv.attach(step), 1, splits * line_parts, conv.outputs())
}
