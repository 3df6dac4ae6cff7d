// The weighted sum of the window around each pixel, with zeros beyond the border. A workgroup holds
// its tile and the halo in workgroup memory; an invocation slides along QUADS quads of ROWS rows.
// Constants: WINDOW_HEIGHT, WINDOW_WIDTH, ROW_LANES, COLUMN_LANES, ROWS, QUADS.
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @constant WINDOW_HEIGHT: u32
// @constant WINDOW_WIDTH: u32
// @constant ROW_LANES: u32
// @constant COLUMN_LANES: u32
// @constant ROWS: u32
// @constant QUADS: u32

struct Shape { height: u32, width: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> images: array<Chunk>;
@group(0) @binding(3) var<storage> weights: array<f32>;
@group(0) @binding(4) var<storage, read_write> output: array<Chunk>;

const THREADS = ROW_LANES * COLUMN_LANES;
// The halo is whole quads, so that loads stay aligned; the window starts SKIP floats into it.
const HALO_QUADS = (WINDOW_WIDTH / 2u + 3u) / 4u;
const SKIP = 4u * HALO_QUADS - WINDOW_WIDTH / 2u;
const TILE_ROWS = ROW_LANES * ROWS + WINDOW_HEIGHT - 1u;
const TILE_QUADS = COLUMN_LANES * QUADS + 2u * HALO_QUADS;
const LOADED_ROWS = THREADS / TILE_QUADS;
const RUN_QUADS = QUADS + 2u * HALO_QUADS;
const WEIGHT_QUADS = (WINDOW_WIDTH + 3u) / 4u;

var<workgroup> tile: array<vec4f, TILE_ROWS * TILE_QUADS>;
var<workgroup> window: array<vec4f, WINDOW_HEIGHT * WEIGHT_QUADS>;

// Before the first row or column, `y` and `x` wrap to beyond the last.
fn image_quad(image: u32, y: u32, x: u32) -> vec4f {
    var quad = vec4f();
    for (var i = 0u; i < 4u; i += WIDTH) {
        let chunk = x * (4u / WIDTH) + i;
        if (y < shape.height) & (chunk < shape.width / WIDTH) {
            quad = with_chunk(quad, i, images[(image * shape.height + y) * (shape.width / WIDTH) + chunk]);
        }
    }
    return quad;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let group = origin + workgroup;
    let corner = group.xy * vec2u(4u * QUADS * COLUMN_LANES, ROWS * ROW_LANES);
    // An invocation loads quads of one column.
    let column = me % TILE_QUADS;
    for (var first = 0u; first < TILE_ROWS; first += LOADED_ROWS) {
        let row = first + me / TILE_QUADS;
        let quad = image_quad(group.z, corner.y + min(row, TILE_ROWS - 1u) - WINDOW_HEIGHT / 2u, corner.x / 4u + column - HALO_QUADS);
        if (me < LOADED_ROWS * TILE_QUADS) & (row < TILE_ROWS) {
            tile[first * TILE_QUADS + me] = quad;
        }
    }
    for (var first = 0u; first < WINDOW_HEIGHT * WEIGHT_QUADS; first += THREADS) {
        let at = min(first + me, WINDOW_HEIGHT * WEIGHT_QUADS - 1u);
        let from_left = min(4u * (at % WEIGHT_QUADS) + vec4u(0u, 1u, 2u, 3u), vec4u(WINDOW_WIDTH - 1u));
        let source = at / WEIGHT_QUADS * WINDOW_WIDTH + from_left;
        let quad = vec4f(weights[source.x], weights[source.y], weights[source.z], weights[source.w]);
        if first + me < WINDOW_HEIGHT * WEIGHT_QUADS {
            window[first + me] = quad;
        }
    }
    workgroupBarrier();

    let first_row = me / COLUMN_LANES * ROWS;
    let first_quad = me % COLUMN_LANES * QUADS;
    var sums: array<array<vec4f, QUADS>, ROWS>;
    for (var line = 0u; line < ROWS + WINDOW_HEIGHT - 1u; line++) {
        var run: array<f32, 4u * RUN_QUADS>;
        for (var quad = 0u; quad < RUN_QUADS; quad++) {
            let values = tile[(first_row + line) * TILE_QUADS + first_quad + quad];
            for (var i = 0u; i < 4u; i++) {
                run[4u * quad + i] = values[i];
            }
        }
        for (var row = 0u; row < ROWS; row++) {
            if line - row < WINDOW_HEIGHT {
                for (var kx = 0u; kx < WINDOW_WIDTH; kx++) {
                    let four_weights = window[(line - row) * WEIGHT_QUADS + kx / 4u];
                    for (var quad = 0u; quad < QUADS; quad++) {
                        let at = SKIP + 4u * quad + kx;
                        sums[row][quad] += four_weights[kx % 4u] * vec4f(run[at], run[at + 1u], run[at + 2u], run[at + 3u]);
                    }
                }
            }
        }
    }

    for (var row = 0u; row < ROWS; row++) {
        let y = corner.y + first_row + row;
        for (var quad = 0u; quad < QUADS; quad++) {
            for (var i = 0u; i < 4u; i += WIDTH) {
                let x = corner.x + 4u * (first_quad + quad) + i;
                if (y < shape.height) & (x < shape.width) {
                    output[(group.z * shape.height + y) * (shape.width / WIDTH) + x / WIDTH] = chunk_of(sums[row][quad], i);
                }
            }
        }
    }
}
