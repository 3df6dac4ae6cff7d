// A product too small to fill the device with tiles. Each team of a workgroup takes every TEAMS-th run
// of the depth, straight from memory, and their sums meet in workgroup memory. See left_matrix.wgsl.
// Constants: LEFT_QUADS and RIGHT_QUADS (the sides of a team), TEAMS, LOADS (the runs in flight).

const TEAM = LEFT_QUADS * RIGHT_QUADS;
const THREADS = TEAM * TEAMS;

var<workgroup> team_sums: array<array<vec4f, THREADS>, 4>;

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
    for (var start = team * LEFT_RUN; start < product.depth; start += LOADS * TEAMS * LEFT_RUN) {
        // With no branch around them, the loads overlap.
        for (var i = 0u; i < LOADS; i++) {
            let k = min(start + i * TEAMS * LEFT_RUN, product.depth - LEFT_RUN);
            let counts = start + i * TEAMS * LEFT_RUN < product.depth;
            let left = left_run(left_at, k);
            for (var step = 0u; step < LEFT_RUN; step++) {
                let right = right_run(right_at, k + step - step % RIGHT_RUN)[step % RIGHT_RUN];
                sums = plus_outer(sums, select(vec4f(), left[step], counts), select(vec4f(), right, counts));
            }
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
