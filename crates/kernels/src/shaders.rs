//! The WGSL files that several families share.

use wgsure_runtime::plan::{File, Step};

/// The file at this path under `shaders/`.
macro_rules! wgsl {
    ($path:literal) => {
        wgsure_runtime::plan::File {
            path: concat!("shaders/", $path),
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $path)),
        }
    };
}
pub(crate) use wgsl;

pub const OUTER: File = wgsl!("shared/outer.wgsl");

pub fn step(file: File, workgroups: [usize; 3]) -> Step {
    Step::new(file, workgroups).with(wgsl!("shared/grid.wgsl"))
}

/// How many floats move at a time, where rows have these lengths.
pub fn chunk_width(lengths: &[usize]) -> usize {
    if lengths.iter().all(|length| length % 4 == 0) {
        4
    } else {
        1
    }
}

pub fn chunks(width: usize) -> File {
    if width == 4 {
        wgsl!("shared/chunk4.wgsl")
    } else {
        wgsl!("shared/chunk1.wgsl")
    }
}
