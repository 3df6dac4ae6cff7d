// This kernel subtracts the product of a panel's columns of L and its rows of U from all that lies
// below and to the right of them. A workgroup takes one tile, and an invocation four columns of
// ROWS rows.
//
// @import shared/grid.wgsl
// @import solve/panel.wgsl
// @constant TILE: u32. The side of a tile, which divides that of the matrix.
// @constant ROWS: u32. The rows of one invocation.

const COLUMN_LANES = TILE / 4u;
const ROW_LANES = TILE / ROWS;
const THREADS = COLUMN_LANES * ROW_LANES;
const PANEL_VEC4S = PANEL / 4u;

@group(0) @binding(2) var<storage, read_write> factors: array<vec4f>;

var<workgroup> left: array<array<vec4f, PANEL_VEC4S>, TILE>;
var<workgroup> right: array<array<vec4f, COLUMN_LANES>, PANEL>;

fn index_of(row: u32, column_vec4: u32) -> u32 {
    return row * (elimination.stride / 4u) + column_vec4;
}

@compute @workgroup_size(COLUMN_LANES, ROW_LANES)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let tile = (origin + workgroup_id).xy;
    let start = panel_start();
    let end = start + PANEL;
    let is_mirror_image = (elimination.is_definite == 1u) & (tile.x > tile.y);
    if ((min(tile.x, tile.y) + 1u) * TILE <= end) | is_mirror_image {
        return;
    }
    let first_row = tile.y * TILE;
    let column_vec4 = tile.x * COLUMN_LANES + local_id.x;
    for (var i = 0u; i < TILE * PANEL_VEC4S / THREADS; i++) {
        let row = local_index / PANEL_VEC4S + i * (THREADS / PANEL_VEC4S);
        let k_vec4 = local_index % PANEL_VEC4S;
        left[row][k_vec4] = factors[index_of(first_row + row, start / 4u + k_vec4)];
        let k = local_id.y + i * ROW_LANES;
        right[k][local_id.x] = factors[index_of(start + k, column_vec4)];
    }
    // These loads are under way while the products are summed.
    var old: array<vec4f, ROWS>;
    for (var i = 0u; i < ROWS; i++) {
        old[i] = factors[index_of(first_row + local_id.y + i * ROW_LANES, column_vec4)];
    }
    workgroupBarrier();

    var sums: array<vec4f, ROWS>;
    for (var k_vec4 = 0u; k_vec4 < PANEL_VEC4S; k_vec4++) {
        for (var i = 0u; i < ROWS; i++) {
            let multipliers = left[local_id.y + i * ROW_LANES][k_vec4];
            sums[i] = fma(multipliers.xxxx, right[4u * k_vec4][local_id.x], sums[i]);
            sums[i] = fma(multipliers.yyyy, right[4u * k_vec4 + 1u][local_id.x], sums[i]);
            sums[i] = fma(multipliers.zzzz, right[4u * k_vec4 + 2u][local_id.x], sums[i]);
            sums[i] = fma(multipliers.wwww, right[4u * k_vec4 + 3u][local_id.x], sums[i]);
        }
    }
    for (var i = 0u; i < ROWS; i++) {
        let row = first_row + local_id.y + i * ROW_LANES;
        if (row >= end) & (column_vec4 >= end / 4u) {
            factors[index_of(row, column_vec4)] = old[i] - sums[i];
        }
    }
}
