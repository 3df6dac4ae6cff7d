//! The runs of `conv/runs.wgsl`: outputs along one axis that lie a dilation apart.

use crate::window::Geometry;

/// Returns how many runs of these lengths cover an output plane, down and across.
pub fn counts(conv: &Geometry, lengths: [usize; 2]) -> [usize; 2] {
    [0, 1].map(|axis| {
        let size = conv.out_size[axis];
        let dilation = conv.sliding.dilation[axis];
        let stretch = lengths[axis] * dilation;
        size / stretch * dilation + (size % stretch).min(dilation)
    })
}
