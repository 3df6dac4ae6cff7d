// This kernel is one round of tournament pivoting (Grigori, Demmel and Xiang, 2011). A workgroup
// eliminates the panel of up to SEATS rows with partial pivoting, in registers, and the PANEL rows
// that it took for pivots go on to the next round. The final round has one workgroup, whose winners
// are the pivots of the panel. So a panel takes two or three dispatches, and not one for each
// column. The matrix is not changed.
//
// @import shared/grid.wgsl
// @import solve/panel.wgsl
// @import solve/line.wgsl
// @constant SEATS: u32. The rows of one workgroup, which is a power of two.

struct Round {
    // The number of rows that take part, which is a multiple of PANEL.
    entrants: u32,
    // It is 1 if they are the rows from the panel's start on, and not the winners of a round.
    is_first: u32,
    // The distance between the steps in `leading`. No final round has more rows.
    final_seats: u32,
}

@group(0) @binding(2) var<uniform> this_round: Round;
@group(0) @binding(3) var<storage> factors: array<vec4f>;
// A winner is its row in x, and the seat that it had in y.
@group(0) @binding(4) var<storage> earlier_winners: array<vec2u>;
@group(0) @binding(5) var<storage, read_write> winners: array<vec2u>;
// The final round notes each seat's leading entry at each step. A winner's are its row of U, after
// its row of L times the pivots.
@group(0) @binding(6) var<storage, read_write> leading: array<f32>;

// The best bid of each step.
var<workgroup> best_bids: array<atomic<u32>, PANEL>;
var<workgroup> pivot_line: Line;

// Returns a bid that is never 0, and that ranks by magnitude and then by the earlier seat. The seat
// takes the place of the last bits, so a multiplier may pass 1 by a hair.
fn bid_of(entry: f32, seat: u32) -> u32 {
    let magnitude = bitcast<u32>(entry) % 0x80000000u;
    return 0x80000000u + magnitude / SEATS * SEATS + (SEATS - 1u - seat);
}

@compute @workgroup_size(SEATS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) seat: u32,
) {
    let group = (origin + workgroup_id).x;
    if group * SEATS >= this_round.entrants {
        return;
    }
    let start = panel_start();
    let entrant = group * SEATS + seat;
    var row = start + entrant;
    if this_round.is_first != 1u {
        row = earlier_winners[min(entrant, arrayLength(&earlier_winners) - 1u)].x;
    }
    row = min(row, elimination.size - 1u);
    var line: Line;
    for (var i = 0u; i < LINE_VEC4S; i++) {
        line[i] = factors[row * (elimination.stride / 4u) + start / 4u + i];
    }
    if seat < PANEL {
        atomicStore(&best_bids[seat], 0u);
    }
    workgroupBarrier();

    let is_final = (this_round.entrants <= SEATS) & (group == 0u);
    var is_playing = entrant < this_round.entrants;
    for (var step = 0u; step < PANEL; step++) {
        let entry = line[0].x;
        atomicMax(&best_bids[step], select(0u, bid_of(entry, seat), is_playing));
        if is_final & (seat < this_round.final_seats) {
            leading[step * this_round.final_seats + seat] = entry;
        }
        if seat == SEATS - 1u - workgroupUniformLoad(&best_bids[step]) % SEATS {
            pivot_line = line;
            winners[group * PANEL + step] = vec2u(row, seat);
            is_playing = false;
        }
        workgroupBarrier();
        let pivots = pivot_line;
        line = eliminated(line, select(0.0, multiplier_of(entry, pivots[0].x), is_playing), pivots);
    }
}
