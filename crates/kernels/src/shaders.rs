//! The WGSL files under `shaders/`, and the choices among them that several families share.

use include_dir::{Dir, include_dir};
use wgsure_plan::{Grid, Library, Slot, Step};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/shaders");

/// Every built-in shader file.
pub const LIBRARY: Library = Library {
    folder: "shaders",
    read: |path| FILES.get_file(path)?.contents_utf8(),
};

/// Starts a step that runs the entry point in the file at `path`.
pub fn step(path: &'static str, grid: Grid) -> Step {
    Step::new(LIBRARY, path, grid)
}

/// Returns the step that stores `count` words of zeros.
pub fn clear(slot: Slot, count: usize) -> Step {
    step("shared/clear.wgsl", Grid::line_of(count))
        .size("count", count)
        .bind("output", slot)
}

/// Returns how many floats a kernel can move at a time, where rows have these lengths.
pub fn vector_width(row_lengths: &[usize]) -> usize {
    if row_lengths.iter().all(|length| length % 4 == 0) {
        4
    } else {
        1
    }
}

/// Returns the file that moves `width` floats at a time.
pub fn vector_file(width: usize) -> &'static str {
    if width == 4 {
        "shared/vector4.wgsl"
    } else {
        "shared/vector1.wgsl"
    }
}
