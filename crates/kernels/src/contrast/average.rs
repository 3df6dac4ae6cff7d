//! The weighted sum of the window around each pixel.

use crate::conv::kernels::{self, ConvParams};
use crate::reduce::Epilogue;
use crate::shaders::{self, vector_file, vector_width};
use crate::window::{Geometry, IMAGES, ROWS, Sliding, as_planes, output_bands, plane_size};
use crate::{Error, Result, Tensor};
use wgsure_plan::ElementType::F32;
use wgsure_plan::{
    Block, Grid, Op, Operand, Plan, Profile, Scalars, Slot, Split, TensorDesc, Trial, typed,
};
use wgsure_runtime::internal::{execute, execute_into};

/// A window up to about this size becomes straight code.
const UNROLLED_TRIPS: usize = 16;
/// The height and width of the largest window whose lines fit in the tiled kernel's registers.
const MAX_TILED_WINDOW: [usize; 2] = [63, 33];

/// Returns the weighted sum of the window around each pixel, with zeros beyond the border.
///
/// The last two axes of `images` are the height and the width; any before them are a batch.
/// `window` holds the weights, and has an odd height and width.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let image = gpu.tensor(&[4.0, 8.0, 4.0, 0.0], [1, 4])?;
/// let window = gpu.tensor(&[0.25, 0.5, 0.25], [1, 3])?;
/// assert_eq!(wgsure::contrast::average(&image, &window)?.to_vec()?, [4.0, 6.0, 4.0, 1.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn average(images: &Tensor, window: &Tensor) -> Result<Tensor> {
    let inputs = [images.into(), window.into()];
    execute(images.gpu(), &AverageOp::default(), inputs, &Scalars::new())
}

/// Does [`average`] into a tensor that you own.
pub fn average_into(images: &Tensor, window: &Tensor, output: &mut Tensor) -> Result<()> {
    let inputs = [images.into(), window.into()];
    execute_into(
        &AverageOp::default(),
        inputs,
        &Scalars::new(),
        "the output",
        output,
    )
}

/// Its inputs are the images and the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AverageOp {
    /// The rows that a band of the input has above its first output row. The whole has none.
    rows_above: usize,
}

/// The tuning parameters of the tiled kernel.
#[derive(Clone, Copy, Debug)]
pub struct AverageParams {
    /// The invocations along the height of a tile.
    pub row_lanes: usize,
    /// The rows of one invocation.
    pub rows: usize,
    /// Loops of up to this many iterations are unrolled.
    pub unrolled_trips: usize,
}

impl Default for AverageParams {
    fn default() -> Self {
        Self {
            row_lanes: 16,
            rows: 1,
            unrolled_trips: UNROLLED_TRIPS,
        }
    }
}

impl AverageOp {
    /// Returns how the window moves, which is as in a convolution that keeps the size.
    fn sliding(&self, [height, width]: [usize; 2]) -> Sliding {
        Sliding {
            padding: [height / 2 - self.rows_above, width / 2],
            ..Sliding::default()
        }
    }

    fn geometry(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Geometry {
        let window = plane_size(&inputs[1]);
        Geometry::new(&inputs[0], &outputs[0], 1, window, self.sliding(window))
    }
}

impl Op for AverageOp {
    type Params = AverageParams;

    fn infer(&self, inputs: &[TensorDesc]) -> Result<Vec<TensorDesc>> {
        let [images, window] = typed(inputs, [F32, F32])?;
        let planes = as_planes(images)?;
        let window = window.sizes("the window", ["height", "width"])?;
        if window.iter().any(|size| size % 2 == 0) {
            return Err(Error::Shape(format!(
                "a window needs a centre, so its height and width must be odd, not {window:?}"
            )));
        }
        if !planes.is_empty() {
            // This holds the padding to its limit.
            self.sliding(window)
                .output_size(plane_size(&planes), window)?;
        }
        Ok(vec![images.packed()])
    }

    fn split(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Result<Split> {
        let planes = as_planes(&outputs[0])?;
        let window = plane_size(&inputs[1]);
        Ok(Split::new()
            .axis(IMAGES, planes.shape()[0])
            .axis(ROWS, planes.shape()[2])
            .input(
                self.sliding(window)
                    .input_bands(as_planes(&inputs[0])?, window),
            )
            .input(Operand::packed(inputs[1].clone()))
            .output(output_bands(planes)))
    }

    fn for_block(&self, inputs: &[TensorDesc], block: &Block) -> Self {
        let [window_height, _] = plane_size(&inputs[1]);
        let rows_above = block.range(ROWS).start.min(window_height / 2);
        Self { rows_above }
    }

    fn plan(
        &self,
        inputs: &[TensorDesc],
        outputs: &[TensorDesc],
        device: &Profile,
        params: &AverageParams,
    ) -> Result<Plan> {
        let geometry = self.geometry(inputs, outputs);
        let is_whole_height = self.rows_above == 0 && geometry.in_size == geometry.out_size;
        if is_whole_height && let Some(tile) = Tile::choose(device, params, geometry.kernel) {
            return Ok(tile.plan(&geometry, params));
        }
        Ok(kernels::plan(
            device,
            &ConvParams::default(),
            &geometry,
            &Epilogue::default(),
        ))
    }

    fn candidates(&self, _: &[TensorDesc], _: &[TensorDesc], _: &Profile) -> Vec<AverageParams> {
        let mut candidates = Vec::new();
        for row_lanes in [8, 16, 32] {
            for rows in [1, 2] {
                for unrolled_trips in [0, UNROLLED_TRIPS] {
                    candidates.push(AverageParams {
                        row_lanes,
                        rows,
                        unrolled_trips,
                    });
                }
            }
        }
        candidates
    }

    fn trial(&self, inputs: &[TensorDesc], outputs: &[TensorDesc]) -> Option<Trial> {
        let geometry = self.geometry(inputs, outputs);
        Epilogue::default().trial(geometry.taps(), move |index, data| {
            geometry.trial_sum(index, data)
        })
    }
}

/// Tells whether the tiled kernel takes a window of this height and width.
pub(super) fn is_tiled(device: &Profile, window: [usize; 2]) -> bool {
    Tile::choose(device, &AverageParams::default(), window).is_some()
}

/// The pixels that one workgroup of `contrast/average.wgsl` takes.
struct Tile {
    /// The invocations along the height.
    row_lanes: usize,
    /// The rows of one invocation.
    rows: usize,
    /// The columns of one invocation, in fours.
    vec4s: usize,
}

impl Tile {
    /// The invocations along the width.
    const COLUMN_LANES: usize = 8;

    /// Returns the wanted tile, or else a small one, if it fits in workgroup memory with its halo.
    fn choose(device: &Profile, params: &AverageParams, window: [usize; 2]) -> Option<Self> {
        if window[0] > MAX_TILED_WINDOW[0] || window[1] > MAX_TILED_WINDOW[1] {
            return None;
        }
        // Three vec4s to an invocation keep the reads of a row of eight clear of each other's
        // banks.
        let wanted = Self {
            row_lanes: params.row_lanes,
            rows: params.rows,
            vec4s: 3,
        };
        let small = Self {
            row_lanes: 16,
            rows: 1,
            vec4s: 1,
        };
        let fits =
            |tile: &Self| tile.workgroup_bytes(window) <= device.limits.workgroup_bytes as usize;
        [wanted, small].into_iter().find(fits)
    }

    fn height(&self) -> usize {
        self.row_lanes * self.rows
    }

    fn width_in_vec4s(&self) -> usize {
        Self::COLUMN_LANES * self.vec4s
    }

    fn workgroup_bytes(&self, [window_height, window_width]: [usize; 2]) -> usize {
        let halo_vec4s = (window_width / 2).div_ceil(4);
        let pixel_vec4s =
            (self.height() + window_height - 1) * (self.width_in_vec4s() + 2 * halo_vec4s);
        let weight_vec4s = window_height * window_width.div_ceil(4);
        16 * (pixel_vec4s + weight_vec4s)
    }

    fn plan(&self, geometry: &Geometry, params: &AverageParams) -> Plan {
        let [height, width] = geometry.in_size;
        let tiles_across = width.div_ceil(4 * self.width_in_vec4s());
        let grid = Grid::Workgroups([
            tiles_across,
            height.div_ceil(self.height()),
            geometry.images,
        ]);
        let step = shaders::step("contrast/average.wgsl", grid)
            .choose(vector_file(vector_width(&[width])))
            .unrolled(params.unrolled_trips)
            .constant("WINDOW_HEIGHT", geometry.kernel[0])
            .constant("WINDOW_WIDTH", geometry.kernel[1])
            .constant("ROW_LANES", self.row_lanes)
            .constant("COLUMN_LANES", Self::COLUMN_LANES)
            .constant("ROWS", self.rows)
            .constant("VEC4S", self.vec4s)
            .size("height", height)
            .size("width", width)
            .bind("images", Slot::Input(0))
            .bind("weights", Slot::Input(1))
            .bind("output", Slot::Output(0));
        step.into()
    }
}
