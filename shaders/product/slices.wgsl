// A product too small to fill the device with tiles. Each team of a workgroup takes every TEAMS-th run
// of the depth, straight from memory, and their sums meet in workgroup memory. See left_matrix.wgsl.
// Constants: LEFT_QUADS and RIGHT_QUADS (the sides of a team), TEAMS, RUN (4 where the left
// operand's rows are whole quads along the depth, else 1).
//
// @import shared/grid.wgsl
// @import shared/chunk1.wgsl | shared/chunk4.wgsl
// @import shared/outer.wgsl
// @import product/left_matrix.wgsl
// @import product/right_matrix.wgsl | conv/patches.wgsl
// @constant LEFT_QUADS: u32
// @constant RIGHT_QUADS: u32
// @constant TEAMS: u32
// @constant RUN: u32

const TEAM = LEFT_QUADS * RIGHT_QUADS;
const THREADS = TEAM * TEAMS;

var<workgroup> team_sums: array<array<vec4f, THREADS>, 4>;

// The first RUN quads count.
fn left_run(place: vec4u, k: u32) -> mat4x4f {
    if RUN == 4u {
        let at = place / 4u + k / 4u;
        return transpose(mat4x4f(left_quads[at.x], left_quads[at.y], left_quads[at.z], left_quads[at.w]));
    }
    return mat4x4f(left_quad(place, k), vec4f(), vec4f(), vec4f());
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let group = origin + workgroup;
    let team = me / TEAM;
    let member = me % TEAM;
    let row = 4u * (LEFT_QUADS * group.y + member / RIGHT_QUADS);
    let column = 4u * RIGHT_QUADS * group.x + WIDTH * (member % RIGHT_QUADS);
    let left_at = left_place(group.z, row);
    let right_at = right_place(group.z, column + SPREAD * FOUR);

    var sums = mat4x4f();
    for (var k = team * RUN; k < product.depth; k += TEAMS * RUN) {
        let left = left_run(left_at, k);
        for (var step = 0u; step < RUN; step++) {
            sums = plus_outer(sums, left[step], right_quad(right_at, k + step));
        }
    }
    for (var r = 0u; r < 4u; r++) {
        team_sums[r][me] = sums[r];
    }
    workgroupBarrier();
    // Each of the first four teams totals one row of its members' blocks.
    if team < 4u {
        var sum = vec4f();
        for (var other = 0u; other < TEAMS; other++) {
            sum += team_sums[team][other * TEAM + member];
        }
        for (var part = 0u; part < 4u; part += WIDTH) {
            if column + SPREAD * part < product.columns {
                emit_row(0u, target_of(group.z, column + SPREAD * part), row + team, chunk_of(sum, part));
            }
        }
    }
}
