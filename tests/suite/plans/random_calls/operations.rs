//! One random call of each public operation, within the limits that docs/kernels.md states.

use super::draw::Draw;
use wgsure::contrast::{self, Window};
use wgsure::conv::{self, Conv2d};
use wgsure::internal::output;
use wgsure::linalg::{self, Gemv, Matmul};
use wgsure::pool::{self, Pool2d};
use wgsure::spectrum::{self, Line};
use wgsure::{Error, Gpu, Result, Tensor, collatz, elementwise, random};

type Operation = fn(&Gpu, &mut Draw) -> Result<()>;

pub const OPERATIONS: [(&str, Operation); 17] = [
    ("conv2d_clip", conv2d_clip),
    ("conv2d_connected", conv2d_connected),
    ("convolve_u32", convolve_u32),
    ("pool", pool),
    ("average", average),
    ("normalise", normalise),
    ("gemv", gemv),
    ("matmul", matmul),
    ("split_f16", split_f16),
    ("dense", dense),
    ("normal_equations", normal_equations),
    ("lstsq", lstsq),
    ("line_sum", line_sum),
    ("collatz", collatz),
    ("affine", affine),
    ("gather", gather),
    ("random", random),
];

/// The floats of the smallest binding. A filter must fit, and so must the rows behind one output row.
const BINDING: usize = 1 << 25;
/// The multiply-adds of one call. More only makes more launches of the same kinds.
const MAX_WORK: usize = 1 << 38;
/// The elements of what the host must fill in.
const MAX_ON_HOST: usize = 1 << 21;

fn tensor(gpu: &Gpu, shape: &[usize]) -> Result<Tensor> {
    output(gpu, shape)
}

/// The product, in which 0 counts as 1.
fn extent(sizes: &[usize]) -> usize {
    sizes
        .iter()
        .fold(1, |product, &size| product.saturating_mul(size.max(1)))
}

/// A window that slides over images. Channels are counted within one group.
#[derive(Debug)]
struct Layer {
    images: usize,
    groups: usize,
    channels: usize,
    filters: usize,
    size: [usize; 2],
    kernel: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
}

impl Layer {
    /// Draws until a layer is valid, once `restrict` has taken away what its operation lacks.
    fn draw(draw: &mut Draw, restrict: impl Fn(&mut Self)) -> Self {
        loop {
            let [images, groups, channels, height, width] = draw.sizes(draw.max_elements);
            let kernel = match draw.rng.u8(..5) {
                0 => [1, 1],
                1 => [draw.size(7); 2],
                2 => [draw.size(height + 8), draw.size(width + 8)],
                3 => [height, width],
                _ => [draw.size(70), draw.size(40)],
            };
            let is_padded = draw.rng.bool();
            let mut layer = Self {
                images: draw.or_empty(images),
                groups: if draw.rng.bool() { groups } else { 1 },
                channels: if draw.rng.u8(..4) == 0 {
                    1
                } else {
                    draw.or_empty(channels)
                },
                filters: if draw.rng.u8(..4) == 0 {
                    draw.size(8)
                } else {
                    draw.size(1 << 14)
                },
                size: [height, width],
                kernel,
                stride: [draw.step(1 << 16), draw.step(1 << 16)],
                padding: kernel.map(|side| {
                    if is_padded {
                        (side / 2 + draw.step(999) - 1).min(1 << 16)
                    } else {
                        0
                    }
                }),
                dilation: [draw.step(1 << 16), draw.step(1 << 16)],
            };
            restrict(&mut layer);
            if layer.is_valid(draw.max_elements) {
                draw.describe(&layer);
                return layer;
            }
        }
    }

    fn span(&self, axis: usize) -> usize {
        (self.kernel[axis] - 1) * self.dilation[axis] + 1
    }

    fn is_valid(&self, max_elements: usize) -> bool {
        let fits = (0..2).all(|axis| self.span(axis) <= self.size[axis] + 2 * self.padding[axis]);
        if !fits || self.padding.iter().any(|&padding| padding > 1 << 16) {
            return false;
        }
        let taps = extent(&self.weights()[1..]);
        let input_rows = self.size[0].min(self.span(0) + self.stride[0]);
        [self.input(), self.weights(), self.output()]
            .iter()
            .all(|shape| extent(shape) <= max_elements)
            && extent(&[self.channels, input_rows, self.size[1]]) <= BINDING
            && taps.max(self.output()[3]) <= BINDING
            && extent(&self.output()).saturating_mul(taps) <= MAX_WORK
    }

    fn input(&self) -> [usize; 4] {
        [
            self.images,
            self.groups * self.channels,
            self.size[0],
            self.size[1],
        ]
    }

    fn weights(&self) -> [usize; 4] {
        [
            self.groups * self.filters,
            self.channels,
            self.kernel[0],
            self.kernel[1],
        ]
    }

    fn output(&self) -> [usize; 4] {
        let side = |axis: usize| {
            (self.size[axis] + 2 * self.padding[axis] - self.span(axis)) / self.stride[axis] + 1
        };
        [self.images, self.groups * self.filters, side(0), side(1)]
    }

    /// One group, with no stride, padding or dilation.
    fn make_plain(&mut self) {
        self.groups = 1;
        self.stride = [1; 2];
        self.padding = [0; 2];
        self.dilation = [1; 2];
    }

    /// Planes that stay apart and keep their size, under an odd window of up to `most` by `most`.
    fn make_centred(&mut self, most: usize) {
        self.make_plain();
        self.channels = 1;
        self.filters = 1;
        self.kernel = self.kernel.map(|side| side.min(most) | 1);
        self.padding = self.kernel.map(|side| side / 2);
    }
}

fn conv2d_clip(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let layer = Layer::draw(draw, |_| {});
    let bias = tensor(gpu, &layer.weights()[..1])?;
    let residual = tensor(gpu, &layer.output())?;
    let mut options = Conv2d::new()
        .groups(layer.groups)
        .stride(layer.stride)
        .padding(layer.padding)
        .dilation(layer.dilation);
    if draw.flag("bias") {
        options = options.bias(&bias);
    }
    if draw.flag("residual") {
        options = options.residual(&residual);
    }
    if draw.flag("clip") {
        options = options.clip(0.0, 6.0);
    }
    conv::conv2d_clip(
        &tensor(gpu, &layer.input())?,
        &tensor(gpu, &layer.weights())?,
        &options,
    )
    .map(drop)
}

fn conv2d_connected(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let layer = Layer::draw(draw, |layer| {
        layer.make_plain();
        layer.channels = layer.channels.min(MAX_ON_HOST);
        layer.filters = layer.filters.min(MAX_ON_HOST / layer.channels.max(1));
    });
    let weights = tensor(
        gpu,
        &[(extent(&layer.kernel) + draw.size(1 << 20) - 1).min(BINDING)],
    )?;
    let offsets = vec![0; layer.filters * layer.channels];
    let biases = tensor(gpu, &[layer.filters])?;
    conv::conv2d_connected(
        &tensor(gpu, &layer.input())?,
        &weights,
        layer.kernel,
        &offsets,
        &biases,
    )
    .map(drop)
}

fn convolve_u32(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let layer = Layer::draw(draw, |layer| {
        layer.make_plain();
        layer.size[0] *= layer.images.max(1);
        [layer.images, layer.channels, layer.filters] = [1; 3];
        layer.kernel[1] = layer.kernel[1].min(1 << 20);
        layer.kernel[0] = layer.kernel[0].min((1 << 20) / layer.kernel[1]);
    });
    conv::convolve_u32(&output(gpu, &layer.size)?, &output(gpu, &layer.kernel)?).map(drop)
}

fn pool(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let layer = Layer::draw(draw, |layer| {
        [layer.channels, layer.filters] = [1; 2];
        layer.dilation = [1; 2];
        layer.padding = [0, 1].map(|axis| layer.padding[axis].min(layer.kernel[axis] - 1));
    });
    let windows = Pool2d::new(layer.kernel)
        .stride(layer.stride)
        .padding(layer.padding);
    let reduce = if draw.flag("max") {
        pool::max_pool2d
    } else {
        pool::average_pool2d
    };
    reduce(&tensor(gpu, &layer.input())?, &windows).map(drop)
}

fn average(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let layer = Layer::draw(draw, |layer| layer.make_centred(1 << 17));
    contrast::average(&tensor(gpu, &layer.input())?, &tensor(gpu, &layer.kernel)?).map(drop)
}

fn normalise(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let layer = Layer::draw(draw, |layer| {
        layer.make_centred(1_001);
        layer.size[1] = layer.size[1].min(MAX_ON_HOST);
        layer.size[0] = layer.size[0].min(MAX_ON_HOST / layer.size[1]);
    });
    let mut shape = layer.input();
    shape[1] = draw.size((draw.max_elements / extent(&shape)).min(BINDING));
    draw.describe(shape);
    let window = if draw.flag("gaussian") {
        Window::gaussian(layer.kernel[0], 2.0)?
    } else {
        Window::new(&vec![1.0; extent(&layer.kernel)], layer.kernel)?
    };
    let maps = tensor(gpu, &shape)?;
    if draw.flag("divisive") {
        contrast::divide_by_deviation(&maps, &window, 0.1).map(drop)
    } else {
        contrast::subtract_mean(&maps, &window).map(drop)
    }
}

fn gemv(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let [rows, stride] = draw.shape(draw.max_elements);
    let columns = if draw.rng.bool() {
        stride
    } else {
        draw.size(stride).min(stride)
    };
    draw.describe(columns);
    let is_transposed = draw.flag("transposed");
    let beta = f32::from(draw.flag("beta"));
    let options = Gemv::new()
        .strided([rows, columns], stride)
        .transpose(is_transposed)
        .beta(beta);
    let x = tensor(gpu, &[if is_transposed { rows } else { columns }])?;
    let mut y = tensor(gpu, &[if is_transposed { columns } else { rows }])?;
    linalg::gemv_into(&tensor(gpu, &[rows, stride])?, &x, &options, &mut y)
}

/// The matrices, rows, depth and columns of a product.
fn product_sizes(draw: &mut Draw) -> [usize; 4] {
    loop {
        let [rows, depth, columns] = draw.sizes(MAX_WORK);
        let matrices = draw.step(MAX_WORK / (rows * depth * columns));
        let largest = (rows * depth).max(depth * columns).max(rows * columns);
        if matrices * largest <= draw.max_elements {
            return [matrices, rows, depth, columns].map(|size| draw.or_empty(size));
        }
    }
}

fn matmul(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let sizes = product_sizes(draw);
    multiply(gpu, draw, sizes, Matmul::new())
}

/// Only products that fill blocks of 128 run on matrix units.
fn split_f16(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let [rows, depth, columns] = draw
        .sizes(1 << 12)
        .map(|blocks| 128 * blocks + draw.step(128) - 1);
    multiply(
        gpu,
        draw,
        [1, rows, depth, columns],
        Matmul::new().split_f16(true),
    )
}

fn multiply(gpu: &Gpu, draw: &mut Draw, sizes: [usize; 4], options: Matmul<'_>) -> Result<()> {
    draw.describe(sizes);
    let [matrices, rows, depth, columns] = sizes;
    let operand = |is_batch: bool, mut shape: [usize; 2], is_transposed: bool| {
        if is_transposed {
            shape.reverse();
        }
        if is_batch {
            tensor(gpu, &[matrices, shape[0], shape[1]])
        } else {
            tensor(gpu, &shape)
        }
    };
    let a_is_batch = matrices != 1 && draw.flag("batch of a");
    let b_is_batch = matrices != 1 && (!a_is_batch || draw.flag("batch of b"));
    let transposes_a = draw.flag("transpose_a");
    let transposes_b = draw.flag("transpose_b");
    let bias = tensor(gpu, &[columns])?;
    let mut options = options
        .transpose_a(transposes_a)
        .transpose_b(transposes_b)
        .beta(draw.flag("beta").into());
    if draw.flag("bias") {
        options = options.bias(&bias);
    }
    let a = operand(a_is_batch, [rows, depth], transposes_a)?;
    let b = operand(b_is_batch, [depth, columns], transposes_b)?;
    linalg::matmul_into(
        &a,
        &b,
        &options,
        &mut operand(matrices != 1, [rows, columns], false)?,
    )
}

fn dense(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let [_, rows, depth, columns] = product_sizes(draw);
    draw.describe([rows, depth, columns]);
    linalg::dense(
        &tensor(gpu, &[rows, depth])?,
        &tensor(gpu, &[depth + 1, columns])?,
    )
    .map(drop)
}

fn normal_equations(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let most_columns = if draw.rng.bool() { 64 } else { 1_000 };
    let columns = draw.size(most_columns);
    let [rows] = draw.shape(draw.max_elements / columns);
    let other_columns = draw.size(columns);
    draw.describe([columns, other_columns]);
    let x = tensor(gpu, &[rows, columns])?;
    linalg::normal_equations(&x, &tensor(gpu, &[rows])?)?;
    linalg::matmul_tn(&x, &x)?;
    linalg::matmul_tn(&x, &tensor(gpu, &[rows, other_columns])?).map(drop)
}

fn lstsq(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let columns = draw.size(1_000);
    let rows = columns - 1 + draw.size(2 * MAX_ON_HOST / columns);
    draw.describe([rows, columns]);
    // Nothing runs, so the sums come back as zeros, after the last launch.
    match linalg::lstsq(
        gpu,
        &vec![1.0; rows * columns],
        [rows, columns],
        &vec![1.0; rows],
    ) {
        Err(Error::Collinear { .. }) => Ok(()),
        outcome => outcome.map(drop),
    }
}

fn line_sum(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let [count, points] = draw.shape(1 << 32).map(|size| size.min(MAX_ON_HOST));
    let step = 100.0 / points.max(1) as f64;
    let width = step * 10f64.powf(6.0 * draw.rng.f64() - 3.0);
    draw.describe([step, width]);
    let is_lorentz = draw.flag("lorentz");
    let half_width = if is_lorentz || draw.flag("voigt") {
        width
    } else {
        0.0
    };
    let sigma = if is_lorentz { 0.0 } else { width };
    let has_wing = draw.flag("wing");
    let mut lines = Vec::new();
    for _ in 0..count {
        let centre = 100.0 * draw.rng.f64();
        let line = Line::voigt(centre, half_width, sigma, 1.0);
        lines.push(if has_wing {
            line.within(25.0, centre)
        } else {
            line
        });
    }
    let points: Vec<f64> = (0..points).map(|at| at as f64 * step).collect();
    spectrum::line_sum(gpu, &lines, &points).map(drop)
}

fn collatz(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let [count] = draw.shape(draw.max_elements);
    let first = draw.size(1 << 62) as u64;
    let surveyed = draw.size(4 * draw.max_elements) as u64;
    draw.describe([first, surveyed]);
    collatz::steps(&output(gpu, &[count])?)?;
    collatz::steps_in(gpu, first..=first + count as u64 - 1)?;
    collatz::survey(gpu, first..=first + surveyed - 1).map(drop)
}

fn affine(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let shape: [usize; 2] = draw.shape(draw.max_elements);
    elementwise::affine(&tensor(gpu, &shape)?, [1.0; 3]).map(drop)
}

fn gather(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let values: [usize; 1] = draw.shape(draw.max_elements / 2);
    let indices = output(gpu, &draw.shape::<1>(draw.max_elements / 2))?;
    if draw.flag("f64") {
        elementwise::gather(&output::<f64>(gpu, &values)?, &indices).map(drop)
    } else {
        elementwise::gather(&tensor(gpu, &values)?, &indices).map(drop)
    }
}

fn random(gpu: &Gpu, draw: &mut Draw) -> Result<()> {
    let shape: [usize; 2] = draw.shape(draw.max_elements);
    random::bits(gpu, shape, 1)?;
    random::uniform(gpu, shape, 1)?;
    random::randn(gpu, shape, 1).map(drop)
}
