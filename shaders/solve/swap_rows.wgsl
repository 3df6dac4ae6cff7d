// This kernel moves the winners of a panel's tournament to its top rows. The rows that they
// displace fill the places that they leave. An invocation takes one column, and loads all that it
// moves before it stores anything, so that it waits for memory only once.
//
// @import shared/grid.wgsl
// @import solve/panel.wgsl

const THREADS = 64u;
// A word has a bit for each top row.
const_assert PANEL == 32u;

// A winner's row is in x.
@group(0) @binding(2) var<storage> winners: array<vec2u>;
@group(0) @binding(3) var<storage, read_write> factors: array<f32>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let column = (origin + workgroup_id).x * THREADS + local_index;
    if column > elimination.size {
        return;
    }
    let start = panel_start();
    var rows: array<u32, PANEL>;
    var displaced = 0xffffffffu;
    for (var i = 0u; i < PANEL; i++) {
        rows[i] = winners[i].x;
        displaced &= ~select(0u, 1u << (rows[i] % PANEL), rows[i] < start + PANEL);
    }

    let last_row = elimination.size - 1u;
    var rising: array<f32, PANEL>;
    var sinking: array<f32, PANEL>;
    for (var i = 0u; i < PANEL; i++) {
        let displaced_row = start + firstTrailingBit(displaced) % PANEL;
        rising[i] = factors[min(rows[i], last_row) * elimination.stride + column];
        sinking[i] = factors[displaced_row * elimination.stride + column];
        displaced &= displaced - u32(rows[i] >= start + PANEL);
    }
    // A winner among the top rows leaves no place. What lands there is overwritten below.
    for (var i = 0u; i < PANEL; i++) {
        factors[min(rows[i], last_row) * elimination.stride + column] = sinking[i];
    }
    for (var i = 0u; i < PANEL; i++) {
        factors[(start + i) * elimination.stride + column] = rising[i];
    }
}
