//! The shapes that give each kernel its longest code, and so a compiler its most work.

use super::{Sample, Sweep};
use crate::conv::{self, Conv2d};
use crate::epilogue::Epilogue;
use crate::linalg::Matmul;
use crate::pool::Pool2d;
use crate::{Result, contrast};
use wgsure_runtime::Profile;

/// They are large enough to get a GPU's widest tiles and longest strips.
pub fn longest_samples(profile: &Profile) -> Result<Vec<Sample>> {
    let mut sweep = Sweep {
        profile,
        scale: 1,
        samples: Vec::new(),
    };
    let depthwise = Conv2d::new().groups(96);
    for (input, weights, options) in [
        ([64, 96, 56, 56], [96, 1, 3, 3], depthwise.padding([1, 1])),
        ([64, 96, 56, 56], [96, 1, 7, 7], depthwise.padding([3, 3])),
        (
            [64, 96, 56, 56],
            [96, 1, 7, 7],
            depthwise.padding([6, 6]).dilation([2, 2]),
        ),
        ([64, 24, 56, 56], [144, 24, 1, 1], Conv2d::new()),
        ([64, 23, 55, 55], [143, 23, 1, 1], Conv2d::new()),
        (
            [64, 3, 227, 227],
            [95, 3, 11, 11],
            Conv2d::new().stride([4, 4]),
        ),
    ] {
        let layer = options.geometry(input, weights)?;
        sweep.work(
            &layer,
            &conv::epilogue(&layer, true, true, Some((0.0, 6.0))),
        );
    }
    for [left, right] in [[1, 1], [63, 1], [63, 63]] {
        let sizes = Matmul::new()
            .transpose_a(true)
            .sizes(&[100_000, left], &[100_000, right])?;
        sweep.work(&sizes, &Epilogue::default());
    }
    for window in [[15, 15], [63, 15], [15, 33], [63, 33]] {
        if let Some(geometry) = contrast::geometry([64, 97, 97], window)? {
            sweep.work(&contrast::Average(geometry), &Epilogue::default());
        }
    }
    sweep.pool([64, 96, 14, 14], Pool2d::new([7, 7]), true)?;
    Ok(sweep.samples)
}
