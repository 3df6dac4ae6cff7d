//! Local contrast: each pixel against the weighted average of its neighbours.

pub(crate) mod normalise;

pub use normalise::{Window, divide_by_deviation, subtract_mean};

use crate::conv::bands::AXES;
use crate::conv::plan::Geometry;
use crate::conv::{self, Conv2d};
use crate::epilogue::Epilogue;
use crate::shaders::{self, chunk_width, wgsl};
use crate::shape::{axes, require_shape};
use crate::tune::{self, Tunable, grid};
use crate::{Error, Result, Tensor};
use wgsure_runtime::Profile;
use wgsure_runtime::internal::{Tuning, output};
use wgsure_runtime::plan::{Piece, Plan, Slot, run_in_pieces};

/// A window up to about this size becomes straight code.
const UNROLLED_LINES: usize = 16;

/// The weighted sum of the window around each pixel, with zeros beyond the border.
///
/// The last two axes of `images` are the height and the width; any before them are a batch. `window`
/// holds the weights, and has an odd height and width.
///
/// ```
/// let gpu = wgsure::Gpu::new()?;
/// let image = gpu.tensor(&[4.0, 8.0, 4.0, 0.0], [1, 4])?;
/// let window = gpu.tensor(&[0.25, 0.5, 0.25], [1, 3])?;
/// assert_eq!(wgsure::contrast::average(&image, &window)?.to_vec()?, [4.0, 6.0, 4.0, 1.0]);
/// # Ok::<(), wgsure::Error>(())
/// ```
pub fn average(images: &Tensor, window: &Tensor) -> Result<Tensor> {
    let mut result = output(images.gpu(), images.shape())?;
    average_into(images, window, &mut result).map(|()| result)
}

/// [`average`] into a tensor that you own.
pub fn average_into(images: &Tensor, window: &Tensor, output: &mut Tensor) -> Result<()> {
    let [batch @ .., height, width] = images.shape() else {
        return Err(Error::Shape(format!(
            "the images must have the shape [.., height, width], not {:?}",
            images.shape()
        )));
    };
    require_shape("the output", output, images.shape())?;
    let Some(geometry) = geometry(
        [batch.iter().product(), *height, *width],
        axes("the window", window, ["height", "width"])?,
    )?
    else {
        return Ok(());
    };
    run_in_pieces(
        (&*output).into(),
        geometry.sizes(),
        ([AXES, &[]], AXES),
        |block| {
            let band = geometry.band(block);
            Ok(Piece(
                tune::plan(images.gpu(), Average(band.geometry), Epilogue::default())?,
                [band.input(images), window.into()],
                band.output(&*output),
            ))
        },
    )
}

/// The average as a convolution; `None` if there are no pixels.
pub(crate) fn geometry(
    [images, height, width]: [usize; 3],
    window: [usize; 2],
) -> Result<Option<Geometry>> {
    if window.iter().any(|size| size % 2 == 0) {
        return Err(Error::Shape(format!(
            "a window needs a centre, so its height and width must be odd, not {window:?}"
        )));
    }
    let padded = Conv2d::new().padding(window.map(|size| size / 2));
    (images * height * width > 0)
        .then(|| padded.geometry([images, 1, height, width], [1, 1, window[0], window[1]]))
        .transpose()
}

#[derive(Debug, Hash)]
pub(crate) struct Average(pub Geometry);

impl Tunable for Average {
    fn lengths(&self) -> [usize; 3] {
        self.0.lengths()
    }

    fn terms(&self, at: usize) -> impl Iterator<Item = [usize; 2]> {
        self.0.terms(at)
    }

    fn candidates(&self, _: &Profile) -> Vec<Tuning> {
        grid(&[
            ("contrast.lanes", &[8, 16, 32]),
            ("contrast.rows", &[1, 2]),
            ("contrast.unrolled", &[0, UNROLLED_LINES]),
        ])
    }

    fn plan(&self, profile: &Profile, _: &Epilogue) -> Plan {
        plan(profile, &self.0)
    }
}

/// Along the rows and the quads of columns: the invocations, and the share of each.
struct Tile {
    lanes: [usize; 2],
    share: [usize; 2],
}

impl Tile {
    fn workgroup_bytes(&self, window: [usize; 2]) -> usize {
        let quads = self.lanes[1] * self.share[1] + 2 * (window[1] / 2).div_ceil(4);
        16 * ((self.lanes[0] * self.share[0] + window[0] - 1) * quads
            + window[0] * window[1].div_ceil(4))
    }
}

pub(crate) fn plan(profile: &Profile, geometry: &Geometry) -> Plan {
    let &Geometry {
        images,
        size: [height, width],
        kernel: window,
        ..
    } = geometry;
    let is_whole = geometry.size == geometry.out_size && geometry.padding[0] == window[0] / 2;
    // Three quads to an invocation keep the reads of a row of eight clear of each other's banks.
    let tuned = Tile {
        lanes: [profile.tuned("contrast.lanes", 16), 8],
        share: [profile.tuned("contrast.rows", 1), 3],
    };
    let tiles = [
        tuned,
        Tile {
            lanes: [16, 8],
            share: [1, 1],
        },
    ];
    let fits = |tile: &&Tile| {
        is_whole
            && window[0] <= 63
            && window[1] <= 33
            && tile.workgroup_bytes(window) <= profile.limits.workgroup_bytes as usize
    };
    let Some(tile) = tiles.iter().find(fits) else {
        return conv::plan::conv2d(profile, geometry, &Epilogue::default());
    };
    let workgroups = [
        width.div_ceil(4 * tile.lanes[1] * tile.share[1]),
        height.div_ceil(tile.lanes[0] * tile.share[0]),
        images,
    ];
    let step = shaders::step(wgsl!("contrast/average.wgsl"), workgroups)
        .with(shaders::chunks(chunk_width(&[width])))
        .constant("WINDOW_HEIGHT", window[0])
        .constant("WINDOW_WIDTH", window[1])
        .constant("ROW_LANES", tile.lanes[0])
        .constant("COLUMN_LANES", tile.lanes[1])
        .unrolled(profile.tuned("contrast.unrolled", UNROLLED_LINES))
        .constant("ROWS", tile.share[0])
        .constant("QUADS", tile.share[1])
        .size("height", height)
        .size("width", width)
        .bind("images", Slot::Input(0))
        .bind("weights", Slot::Input(1))
        .bind("output", Slot::Output);
    step.into()
}
