//! Cuts an operation that slides a window into pieces: runs of images, and then bands of rows.

use super::plan::Geometry;
use std::ops::Range;
use wgsure_runtime::plan::Region;

/// The axes along which the images and the output can be cut.
pub const AXES: &[usize] = &[0, 1];

pub struct Band {
    /// The band as a convolution of its own. Its padding is that of its top.
    pub geometry: Geometry,
    whole: Geometry,
    images: Range<usize>,
    in_rows: Range<usize>,
    out_rows: Range<usize>,
}

impl Geometry {
    /// What [`band`](Self::band) takes ranges of.
    pub fn sizes(&self) -> [usize; 2] {
        [self.images, self.out_size[0]]
    }

    pub fn band(&self, [images, out_rows]: [Range<usize>; 2]) -> Band {
        let (top, reach) = (out_rows.start * self.stride[0], (self.kernel[0] - 1) * self.dilation[0] + 1);
        let row = |padded: usize| padded.saturating_sub(self.padding[0]).min(self.size[0]);
        let in_rows = row(top)..if out_rows.end == self.out_size[0] {
            self.size[0]
        } else {
            row((out_rows.end - 1) * self.stride[0] + reach)
        };
        let geometry = Self {
            images: images.len(),
            size: [in_rows.len(), self.size[1]],
            out_size: [out_rows.len(), self.out_size[1]],
            padding: [self.padding[0].saturating_sub(top), self.padding[1]],
            ..*self
        };
        Band { geometry, whole: *self, images, in_rows, out_rows }
    }
}

impl Band {
    pub fn input<'a>(&self, images: impl Into<Region<'a>>) -> Region<'a> {
        self.part(images.into(), self.whole.in_channels, self.whole.size, &self.in_rows)
    }

    pub fn output<'a>(&self, images: impl Into<Region<'a>>) -> Region<'a> {
        self.part(images.into(), self.whole.out_channels, self.whole.out_size, &self.out_rows)
    }

    pub fn first_output_row(&self) -> usize {
        self.out_rows.start
    }

    fn part<'a>(
        &self,
        images: Region<'a>,
        channels: usize,
        [height, width]: [usize; 2],
        rows: &Range<usize>,
    ) -> Region<'a> {
        let planes = self.whole.groups * channels;
        images.block([planes, height * width], [self.images.clone(), 0..planes, rows.start * width..rows.end * width])
    }
}
