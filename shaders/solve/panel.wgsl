// The factorisation works in place, on a row-major matrix, and eliminates one panel of columns at a
// time. This file has what its kernels share.
//
// The checker is not told which panel it is, so that all panels share one proof. Their grids are
// alike too, and a workgroup with nothing to do returns at once.
//
// @constant PANEL: u32. The columns of a panel.

struct Elimination {
    // The side of the matrix.
    size: u32,
    // The distance between rows. The column after the matrix holds each row's first position.
    stride: u32,
    panel: u32,
    // It is 1 for Cholesky's method, which seeks no pivots and updates the lower triangle alone.
    is_definite: u32,
}

@group(0) @binding(1) var<uniform> elimination: Elimination;

// Returns the first row and column of the panel.
fn panel_start() -> u32 {
    return min(elimination.panel, elimination.size / PANEL - 1u) * PANEL;
}
