// A batch of products of a left operand (rows x depth) and a right one (depth x columns), and how the
// left one is read. Another file reads the right one and places the result, through `right_place`,
// `right_quad` and `target_of`. A place is where four rows or columns lie, and a quad is their values
// at one depth. A row or column past the edge repeats another, and is never stored.
// Constants: LEFT_ALONG_DEPTH (neighbours in memory are neighbours in depth), WHOLE_ROWS (no workgroup
// hangs over the last row).
//
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import shared/epilogue.wgsl
// @constant LEFT_ALONG_DEPTH: bool
// @constant WHOLE_ROWS: bool
// @needs RIGHT_QUADS

// `left_step` is how far apart the matrices of a batch are: 0 for one that all share.
struct Product { rows: u32, columns: u32, depth: u32, splits: u32, split_depth: u32, split_chunks: u32, left_step: u32 }

@group(0) @binding(1) var<uniform> product: Product;
@group(0) @binding(5) var<storage> left: array<f32>;
@group(0) @binding(6) var<storage> left_quads: array<vec4f>;

const FOUR = vec4u(0u, 1u, 2u, 3u);
// How far apart the columns of a quad are. Where memory moves one float at a time, it is neighbouring
// invocations that take neighbouring columns.
const SPREAD = select(RIGHT_QUADS, 1u, WIDTH == 4u);

// Where a column's first row goes, and its bias; then the steps from row to row.
struct Target { at: u32, bias_at: u32, step: u32, bias_step: u32 }

fn left_place(matrix: u32, row: u32) -> vec4u {
    if !LEFT_ALONG_DEPTH && WIDTH == 4u {
        return vec4u(matrix * (product.left_step / 4u) + min(row, product.rows - 4u) / 4u);
    }
    let rows = select(min(row + FOUR, vec4u(product.rows - 1u)), row + FOUR, WHOLE_ROWS);
    return matrix * product.left_step + rows * select(1u, product.depth, LEFT_ALONG_DEPTH);
}

fn left_quad(place: vec4u, k: u32) -> vec4f {
    if !LEFT_ALONG_DEPTH && WIDTH == 4u {
        return left_quads[place.x + k * (product.rows / 4u)];
    }
    let at = place + k * select(product.rows, 1u, LEFT_ALONG_DEPTH);
    return vec4f(left[at.x], left[at.y], left[at.z], left[at.w]);
}

fn emit_row(start: u32, column: Target, row: u32, sum: Chunk) {
    if WHOLE_ROWS || row < product.rows {
        emit(start + column.at + row * column.step, sum, column.bias_at + row * column.bias_step);
    }
}
