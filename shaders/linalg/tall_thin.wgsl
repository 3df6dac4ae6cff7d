// The transpose of a tall, thin matrix times another. The whole result fits in the registers of one
// team of invocations, 8x8 to each, so the teams of a workgroup share out its rows.
// Constants: LEFT_OCTETS and RIGHT_OCTETS (the columns in eights), TURNS (the rows that a team takes
// from one stage), IS_GRAM (both operands are the same matrix).

struct Shape { rows: u32, left_columns: u32, right_columns: u32, split_rows: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> left: array<Chunk>;
@group(0) @binding(3) var<storage> right: array<Chunk>;

const THREADS = 256u;
const TEAM = LEFT_OCTETS * RIGHT_OCTETS;
const TEAMS = THREADS / TEAM;
const STAGE_ROWS = TEAMS * TURNS;
// A staged row holds the quads of the left operand, then those of the right one.
const RIGHT_START = select(2u * LEFT_OCTETS, 0u, IS_GRAM);
const ROW_QUADS = RIGHT_START + 2u * RIGHT_OCTETS;
const LOADS = (STAGE_ROWS * ROW_QUADS + THREADS - 1u) / THREADS;

var<workgroup> stage: array<vec4f, 4u * THREADS>;

fn staged_quad(row: u32, quad: u32) -> vec4f {
    var values = vec4f();
    for (var i = 0u; i < 4u; i += WIDTH) {
        if quad < RIGHT_START {
            if 4u * quad + i < shape.left_columns {
                values = with_chunk(values, i, left[(row * shape.left_columns + 4u * quad + i) / WIDTH]);
            }
        } else if 4u * (quad - RIGHT_START) + i < shape.right_columns {
            values = with_chunk(values, i, right[(row * shape.right_columns + 4u * (quad - RIGHT_START) + i) / WIDTH]);
        }
    }
    return values;
}

// A member's quads lie half the width apart, so that its neighbours read the quads next to its own.
fn quads_of(member: u32, block: u32) -> vec2u {
    return vec2u(member / RIGHT_OCTETS + block / 2u * LEFT_OCTETS, member % RIGHT_OCTETS + block % 2u * RIGHT_OCTETS);
}

// Each of the first four teams totals one row of its members' blocks.
fn add_up_teams(me: u32, split: u32, block: u32, sums: mat4x4f) {
    workgroupBarrier();
    for (var r = 0u; r < 4u; r++) {
        stage[r * THREADS + me] = sums[r];
    }
    workgroupBarrier();
    let team = me / TEAM;
    let quads = quads_of(me % TEAM, block);
    let row = 4u * quads.x + team;
    if team < 4u && row < shape.left_columns {
        var sum = vec4f();
        for (var other = 0u; other < TEAMS; other++) {
            sum += stage[team * THREADS + other * TEAM + me % TEAM];
        }
        for (var i = 0u; i < 4u; i += WIDTH) {
            let column = 4u * quads.y + i;
            if column < shape.right_columns {
                emit(((split * shape.left_columns + row) * shape.right_columns + column) / WIDTH, chunk_of(sum, i), column);
            }
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let split = origin.x + workgroup.x;
    let first = split * shape.split_rows;
    let end = min(first + shape.split_rows, shape.rows);
    let team = me / TEAM;
    var next: array<vec4f, LOADS>;
    var sums: array<mat4x4f, 4>;

    // Each turn loads one stage while it multiplies the one before.
    for (var start = 0u; start < shape.split_rows + STAGE_ROWS; start += STAGE_ROWS) {
        workgroupBarrier();
        for (var i = 0u; i < LOADS; i++) {
            stage[me + i * THREADS] = next[i];
        }
        workgroupBarrier();
        for (var i = 0u; i < LOADS; i++) {
            let at = me + i * THREADS;
            next[i] = vec4f();
            if at < STAGE_ROWS * ROW_QUADS && first + start + at / ROW_QUADS < end {
                next[i] = staged_quad(first + start + at / ROW_QUADS, at % ROW_QUADS);
            }
        }
        if start > 0u && team < TEAMS {
            for (var turn = 0u; turn < TURNS; turn++) {
                let row = (turn * TEAMS + team) * ROW_QUADS;
                for (var block = 0u; block < 4u; block++) {
                    let quads = quads_of(me % TEAM, block);
                    sums[block] = plus_outer(sums[block], stage[row + quads.x], stage[row + RIGHT_START + quads.y]);
                }
            }
        }
    }

    // Written out: a driver may not unroll a loop with barriers, and would then keep `sums` in memory.
    add_up_teams(me, split, 0u, sums[0]);
    add_up_teams(me, split, 1u, sums[1]);
    add_up_teams(me, split, 2u, sums[2]);
    add_up_teams(me, split, 3u, sums[3]);
}
