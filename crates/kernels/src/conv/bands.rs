//! Cuts an operation that slides a window into pieces: runs of images, then bands of rows, and then
//! runs of groups and of filters.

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
    /// Within an image, of the input and of the output.
    planes: [Range<usize>; 2],
    in_rows: Range<usize>,
    out_rows: Range<usize>,
}

impl Geometry {
    /// What [`band`](Self::band) takes ranges of.
    pub fn sizes(&self) -> [usize; 2] {
        [self.images, self.out_size[0]]
    }

    pub fn band(&self, [images, out_rows]: [Range<usize>; 2]) -> Band {
        let (top, reach) = (
            out_rows.start * self.stride[0],
            (self.kernel[0] - 1) * self.dilation[0] + 1,
        );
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
        let planes =
            [self.in_channels, self.out_channels].map(|channels| 0..self.groups * channels);
        Band {
            geometry,
            whole: *self,
            images,
            planes,
            in_rows,
            out_rows,
        }
    }
}

impl Band {
    /// Only these groups, and these filters of each. With several groups, that must be all the filters.
    pub fn narrowed(mut self, groups: Range<usize>, filters: Range<usize>) -> Self {
        let Geometry {
            in_channels,
            out_channels,
            ..
        } = self.whole;
        let first = groups.start * out_channels + filters.start;
        self.planes = [
            groups.start * in_channels..groups.end * in_channels,
            first..first + groups.len() * filters.len(),
        ];
        (self.geometry.groups, self.geometry.out_channels) = (groups.len(), filters.len());
        self
    }

    /// Its part of a tensor that holds `each` values for each filter.
    pub fn of_filters<'a>(&self, tensor: impl Into<Region<'a>>, each: usize) -> Region<'a> {
        tensor
            .into()
            .span(self.planes[1].start * each..self.planes[1].end * each)
    }

    pub fn input<'a>(&self, images: impl Into<Region<'a>>) -> Region<'a> {
        self.part(
            images.into(),
            (self.whole.in_channels, &self.planes[0]),
            self.whole.size,
            &self.in_rows,
        )
    }

    pub fn output<'a>(&self, images: impl Into<Region<'a>>) -> Region<'a> {
        self.part(
            images.into(),
            (self.whole.out_channels, &self.planes[1]),
            self.whole.out_size,
            &self.out_rows,
        )
    }

    pub fn first_output_row(&self) -> usize {
        self.out_rows.start
    }

    fn part<'a>(
        &self,
        images: Region<'a>,
        (channels, of_planes): (usize, &Range<usize>),
        [height, width]: [usize; 2],
        rows: &Range<usize>,
    ) -> Region<'a> {
        let planes = self.whole.groups * channels;
        images.block(
            [planes, height * width],
            [
                self.images.clone(),
                of_planes.clone(),
                rows.start * width..rows.end * width,
            ],
        )
    }
}
