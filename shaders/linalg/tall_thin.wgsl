// The transpose of a tall, thin matrix times another. The whole result fits in the registers of one
// team of invocations, so the teams of a workgroup share out its rows. See thin_blocks.wgsl.
// Constants: TURNS (the rows that a team takes from one stage).

struct Shape { rows: u32, left_columns: u32, right_columns: u32, split_rows: u32 }

@group(0) @binding(1) var<uniform> shape: Shape;
@group(0) @binding(2) var<storage> left: array<Chunk>;
@group(0) @binding(3) var<storage> right: array<Chunk>;
@group(0) @binding(4) var<storage> vector: array<f32>;
@group(0) @binding(5) var<storage, read_write> partial_sums: array<vec4f>;

const THREADS = 256u;
const TEAMS = THREADS / TEAM;
const STAGE_ROWS = TEAMS * TURNS;
// A staged row holds the quads of the left operand, then those of the right one.
const RIGHT_START = select(2u * LEFT_OCTETS, 0u, IS_GRAM);
const ROW_QUADS = RIGHT_START + 2u * RIGHT_OCTETS;
// The vector's values follow the rows.
const VECTOR_START = STAGE_ROWS * ROW_QUADS;
const LOADS = (VECTOR_START + THREADS - 1u) / THREADS;

var<workgroup> stage: array<vec4f, 4u * THREADS>;

fn staged_quad(row: u32, quad: u32) -> vec4f {
    var values = vec4f();
    for (var i = 0u; i < 4u; i += WIDTH) {
        if quad < RIGHT_START {
            if 4u * quad + i < shape.left_columns {
                values = with_chunk(values, i, left[row * (shape.left_columns / WIDTH) + (4u * quad + i) / WIDTH]);
            }
        } else if 4u * (quad - RIGHT_START) + i < shape.right_columns {
            values = with_chunk(values, i, right[row * (shape.right_columns / WIDTH) + (4u * (quad - RIGHT_START) + i) / WIDTH]);
        }
    }
    return values;
}

// Each of the first four teams totals one row of its members' blocks.
fn add_up_teams(me: u32, split: u32, block: u32, sums: mat4x4f) {
    workgroupBarrier();
    for (var r = 0u; r < 4u; r++) {
        stage[r * THREADS + me] = sums[r];
    }
    workgroupBarrier();
    if me < 4u * TEAM {
        var sum = vec4f();
        for (var other = 0u; other < TEAMS; other++) {
            sum += stage[me / TEAM * THREADS + other * TEAM + me % TEAM];
        }
        partial_sums[(split * BLOCKS + block) * 4u * TEAM + me] = sum;
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) me: u32) {
    let split = origin.x + workgroup.x;
    let first = split * shape.split_rows;
    let end = min(first + shape.split_rows, shape.rows);
    let team = me / TEAM;
    var next: array<vec4f, LOADS>;
    var next_value = 0.0;
    var sums: array<mat4x4f, 5>;

    // Each turn loads one stage while it multiplies the one before.
    for (var start = 0u; start < shape.split_rows + STAGE_ROWS; start += STAGE_ROWS) {
        workgroupBarrier();
        for (var i = 0u; i < LOADS; i++) {
            if me + i * THREADS < VECTOR_START {
                stage[me + i * THREADS] = next[i];
            }
        }
        if HAS_VECTOR && me < STAGE_ROWS {
            stage[VECTOR_START + me] = vec4f(next_value);
        }
        workgroupBarrier();
        for (var i = 0u; i < LOADS; i++) {
            let at = me + i * THREADS;
            next[i] = vec4f();
            if at < VECTOR_START && first + start + at / ROW_QUADS < end {
                next[i] = staged_quad(first + start + at / ROW_QUADS, at % ROW_QUADS);
            }
        }
        next_value = 0.0;
        if HAS_VECTOR && me < STAGE_ROWS && first + start + me < end {
            next_value = vector[first + start + me];
        }
        if start > 0u && team < TEAMS {
            for (var turn = 0u; turn < TURNS; turn++) {
                let row = turn * TEAMS + team;
                for (var block = 0u; block < 4u; block++) {
                    let quads = row * ROW_QUADS + quads_of(me % TEAM, block);
                    sums[block] = plus_outer(sums[block], stage[quads.x], stage[RIGHT_START + quads.y]);
                    if HAS_VECTOR && block % 2u == 0u {
                        sums[4][block] += stage[VECTOR_START + row].x * stage[quads.x];
                    }
                }
            }
        }
    }

    // Written out: a driver may not unroll a loop with barriers, and would then keep `sums` in memory.
    add_up_teams(me, split, 0u, sums[0]);
    add_up_teams(me, split, 1u, sums[1]);
    add_up_teams(me, split, 2u, sums[2]);
    add_up_teams(me, split, 3u, sums[3]);
    if HAS_VECTOR {
        add_up_teams(me, split, 4u, sums[4]);
    }
}
