// This kernel computes the weighted sum of the window around each pixel, with zeros beyond the
// border. A workgroup holds its tile, the tile's halo and the weights in workgroup memory. An
// invocation reads one run of each row into registers, and slides the window along it.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @constant WINDOW_HEIGHT: u32. The rows of the window.
// @constant WINDOW_WIDTH: u32. The columns of the window.
// @constant ROW_LANES: u32. The invocations along the height.
// @constant COLUMN_LANES: u32. The invocations along the width.
// @constant ROWS: u32. The rows of one invocation.
// @constant VEC4S: u32. The columns of one invocation, in fours.

// The size of one image, in pixels.
struct Shape {
    height: u32,
    width: u32,
}

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> images: array<Vector>;
@group(0) @binding(3) var<storage> weights: array<f32>;
@group(0) @binding(4) var<storage, read_write> output: array<Vector>;

const THREADS = ROW_LANES * COLUMN_LANES;
// The halo is whole vec4s, so that loads stay aligned. The window starts SKIP floats into it.
const HALO_VEC4S = (WINDOW_WIDTH / 2u + 3u) / 4u;
const SKIP = 4u * HALO_VEC4S - WINDOW_WIDTH / 2u;
// The size of the tile with its halo.
const TILE_ROWS = ROW_LANES * ROWS + WINDOW_HEIGHT - 1u;
const TILE_VEC4S = COLUMN_LANES * VEC4S + 2u * HALO_VEC4S;
// The rows of the tile that the workgroup loads at a time.
const LOADED_ROWS = THREADS / TILE_VEC4S;
// The lengths of an invocation's run and of a row of weights.
const RUN_VEC4S = VEC4S + 2u * HALO_VEC4S;
const WEIGHT_VEC4S = (WINDOW_WIDTH + 3u) / 4u;

var<workgroup> tile: array<vec4f, TILE_ROWS * TILE_VEC4S>;
var<workgroup> window: array<vec4f, WINDOW_HEIGHT * WEIGHT_VEC4S>;

// Returns four pixels, with zeros beyond the border. `x` counts vec4s. Before the first row or
// column, `y` and `x` wrap to beyond the last.
fn image_vec4(image: u32, y: u32, x: u32) -> vec4f {
    var values = vec4f();
    for (var i = 0u; i < 4u; i += VECTOR_WIDTH) {
        let vector = x * (4u / VECTOR_WIDTH) + i;
        if (y < shape.height) & (vector < shape.width / VECTOR_WIDTH) {
            let row_start = (image * shape.height + y) * (shape.width / VECTOR_WIDTH);
            values = with_vector(values, i, images[row_start + vector]);
        }
    }
    return values;
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let corner = workgroup.xy * vec2u(4u * VEC4S * COLUMN_LANES, ROWS * ROW_LANES);

    // An invocation loads vec4s of one column of the tile.
    let column = local_index % TILE_VEC4S;
    for (var first = 0u; first < TILE_ROWS; first += LOADED_ROWS) {
        let row = first + local_index / TILE_VEC4S;
        let image = workgroup.z;
        let y = corner.y + min(row, TILE_ROWS - 1u) - WINDOW_HEIGHT / 2u;
        let x = corner.x / 4u + column - HALO_VEC4S;
        let values = image_vec4(image, y, x);
        if (local_index < LOADED_ROWS * TILE_VEC4S) & (row < TILE_ROWS) {
            tile[first * TILE_VEC4S + local_index] = values;
        }
    }
    for (var first = 0u; first < WINDOW_HEIGHT * WEIGHT_VEC4S; first += THREADS) {
        let index = min(first + local_index, WINDOW_HEIGHT * WEIGHT_VEC4S - 1u);
        let kx = min(4u * (index % WEIGHT_VEC4S) + vec4u(0u, 1u, 2u, 3u), vec4u(WINDOW_WIDTH - 1u));
        let taps = index / WEIGHT_VEC4S * WINDOW_WIDTH + kx;
        let values = vec4f(weights[taps.x], weights[taps.y], weights[taps.z], weights[taps.w]);
        if first + local_index < WINDOW_HEIGHT * WEIGHT_VEC4S {
            window[first + local_index] = values;
        }
    }
    workgroupBarrier();

    let first_row = local_index / COLUMN_LANES * ROWS;
    let first_vec4 = local_index % COLUMN_LANES * VEC4S;
    var sums: array<array<vec4f, VEC4S>, ROWS>;
    for (var line = 0u; line < ROWS + WINDOW_HEIGHT - 1u; line++) {
        var run: array<f32, 4u * RUN_VEC4S>;
        for (var j = 0u; j < RUN_VEC4S; j++) {
            let values = tile[(first_row + line) * TILE_VEC4S + first_vec4 + j];
            for (var i = 0u; i < 4u; i++) {
                run[4u * j + i] = values[i];
            }
        }
        for (var row = 0u; row < ROWS; row++) {
            // A line above the window of this row wraps to beyond it.
            if line - row < WINDOW_HEIGHT {
                for (var kx = 0u; kx < WINDOW_WIDTH; kx++) {
                    let four_weights = window[(line - row) * WEIGHT_VEC4S + kx / 4u];
                    for (var j = 0u; j < VEC4S; j++) {
                        let x = SKIP + 4u * j + kx;
                        sums[row][j] += four_weights[kx % 4u]
                            * vec4f(run[x], run[x + 1u], run[x + 2u], run[x + 3u]);
                    }
                }
            }
        }
    }

    for (var row = 0u; row < ROWS; row++) {
        let y = corner.y + first_row + row;
        for (var j = 0u; j < VEC4S; j++) {
            for (var i = 0u; i < 4u; i += VECTOR_WIDTH) {
                let x = corner.x + 4u * (first_vec4 + j) + i;
                if (y < shape.height) & (x < shape.width) {
                    let row_start = (workgroup.z * shape.height + y) * (shape.width / VECTOR_WIDTH);
                    output[row_start + x / VECTOR_WIDTH] = vector_of(sums[row][j], i);
                }
            }
        }
    }
}
