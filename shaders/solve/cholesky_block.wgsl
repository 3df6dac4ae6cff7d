// This kernel factorises a panel's block on the diagonal by Cholesky's method, without square
// roots. It takes the place of the tournament, and leaves what a final round would. An invocation
// holds one row.
//
// Each row of U is read from the column of L that mirrors it. If the two were computed apart, their
// roundings would differ, and an ill-conditioned block would magnify the difference.
//
// @import solve/panel.wgsl
// @import solve/line.wgsl

// The distance between the steps in `leading`.
@group(0) @binding(2) var<uniform> final_seats: u32;
@group(0) @binding(3) var<storage> factors: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> winners: array<vec2u>;
@group(0) @binding(5) var<storage, read_write> leading: array<f32>;

// Each step has the leading entry of every row.
var<workgroup> columns: array<array<f32, PANEL>, PANEL>;

@compute @workgroup_size(PANEL)
fn main(@builtin(local_invocation_index) seat: u32) {
    let start = panel_start();
    var line: Line;
    for (var i = 0u; i < LINE_VEC4S; i++) {
        line[i] = factors[(start + seat) * (elimination.stride / 4u) + start / 4u + i];
    }
    for (var step = 0u; step < PANEL; step++) {
        columns[step][seat] = line[0].x;
        workgroupBarrier();
        var pivots: Line;
        for (var i = 0u; i < LINE_VEC4S; i++) {
            // What lies past the end of a line is never used.
            let rows = min(step + 4u * i + vec4u(0u, 1u, 2u, 3u), vec4u(PANEL - 1u));
            pivots[i] = vec4f(
                columns[step][rows.x],
                columns[step][rows.y],
                columns[step][rows.z],
                columns[step][rows.w],
            );
        }
        let multiplier = select(0.0, multiplier_of(line[0].x, pivots[0].x), seat > step);
        line = eliminated(line, multiplier, pivots);
        leading[step * final_seats + seat] = columns[min(step, seat)][max(step, seat)];
    }
    winners[seat] = vec2u(start + seat, seat);
}
