// This kernel transforms lines of LENGTH points, in up to five stages of decimation in frequency.
// The first stage reads the input and the last writes the output. In between, a butterfly reads and
// writes the same slots of workgroup memory, so one barrier to a stage is enough.
//
// @import shared/grid.wgsl
// @import fft/butterflies.wgsl
// @import fft/lines.wgsl
// @constant THREADS: u32. The invocations of a workgroup.
// @constant LINES: u32. The lines of a workgroup. Where they lie side by side, it divides THREADS.
// @constant STAGES: u32. The number of stages.
// @constant RADIX_0: u32. The radix of the first stage. That of a stage which does not exist is 1.
// @constant RADIX_1: u32
// @constant RADIX_2: u32
// @constant RADIX_3: u32
// @constant RADIX_4: u32

// After each stage, a line consists of independent blocks of this length.
const BLOCK_0 = LENGTH / RADIX_0;
const BLOCK_1 = BLOCK_0 / RADIX_1;
const BLOCK_2 = BLOCK_1 / RADIX_2;
const BLOCK_3 = BLOCK_2 / RADIX_3;
// Odd pitches keep the last stage's invocations, and those of neighbouring lines, in different
// banks.
const BLOCK_PITCH = BLOCK_0 | 1u;
const LINE_PITCH = (RADIX_0 * BLOCK_PITCH) | 1u;

var<workgroup> slots: array<vec2f, select(LINES * LINE_PITCH, 1u, STAGES == 1u)>;

// One stage, all of whose fields are constant.
struct Stage {
    number: u32,
    radix: u32,
    // The length of a block after it.
    block: u32,
    // Where its factors `[radix, block]` start, among those of the pass.
    table: u32,
}

// Returns the slot of the first point of the last stage's butterfly that gives the output `index`.
// The stages have left the blocks in the order of the index's reversed digits.
fn last_block_of(index: u32) -> u32 {
    var slot = index % RADIX_0 * BLOCK_PITCH;
    slot += select(0u, index / RADIX_0 % RADIX_1 * BLOCK_1, STAGES > 2u);
    slot += select(0u, index / (RADIX_0 * RADIX_1) % RADIX_2 * BLOCK_2, STAGES > 3u);
    return slot + select(0u, index / (RADIX_0 * RADIX_1 * RADIX_2) * BLOCK_3, STAGES > 4u);
}

// Returns the factor of output `k` of a butterfly. Most are a product of two that are loaded
// anyway.
fn factor_of(stage: Stage, k: u32, within_block: u32) -> vec2f {
    let first = shape.stage_table + stage.table + within_block;
    if k < 4u || k % 4u == 0u {
        return twiddles[first + k * stage.block];
    }
    let of_rest = twiddles[first + k % 4u * stage.block];
    return complex_product(of_rest, twiddles[first + k / 4u * 4u * stage.block]);
}

fn run_butterfly(stage: Stage, line: u32, own_line: u32, index: u32) {
    let source = line_of(min(line, shape.lines - 1u));
    let destination = line_of(line);
    let is_first = stage.number == 0u;
    let is_last = stage.number == STAGES - 1u;
    let within_block = index % stage.block;
    var first_slot = index;
    if is_last {
        first_slot = last_block_of(index);
    } else if !is_first {
        let per_first_block = BLOCK_0 / stage.radix;
        let within = index % per_first_block;
        first_slot = index / per_first_block * BLOCK_PITCH
            + within / stage.block * stage.block * stage.radix + within % stage.block;
    }
    first_slot += own_line * LINE_PITCH;
    let slot_step = select(stage.block, BLOCK_PITCH, is_first);

    for (var k = 0u; k < MAX_RADIX; k++) {
        if k < stage.radix {
            if is_first {
                points[k] = read_point(source, index + k * stage.block);
            } else {
                points[k] = slots[first_slot + k * slot_step];
            }
        }
    }
    transform(stage.radix);
    for (var k = 0u; k < MAX_RADIX; k++) {
        if k < stage.radix {
            var point = points[k];
            if !is_last {
                if k > 0u {
                    point = complex_product(point, factor_of(stage, k, within_block));
                }
                slots[first_slot + k * slot_step] = point;
            } else if line < shape.lines {
                write_point(destination, index + k * (LENGTH / stage.radix), point);
            }
        }
    }
}

fn run_stage(stage: Stage, first_line: u32, local_index: u32) {
    if stage.number > 0u {
        workgroupBarrier();
    }
    let per_line = LENGTH / stage.radix;
    let goes_across = select(READS_ACROSS, WRITES_ACROSS, stage.number == STAGES - 1u);
    for (var round = 0u; round * THREADS < LINES * per_line; round++) {
        let work = round * THREADS + local_index;
        var own_line = work / per_line;
        var index = work % per_line;
        if goes_across {
            own_line = local_index % LINES;
            index = round * (THREADS / LINES) + local_index / LINES;
        }
        // The first test is of constants, and spares most stages the others.
        if LINES * per_line % THREADS == 0u || (own_line < LINES && index < per_line) {
            run_butterfly(stage, first_line + own_line, own_line, index);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let first_line = (origin.x + workgroup_id.x) * LINES;
    run_stage(Stage(0u, RADIX_0, BLOCK_0, 0u), first_line, local_index);
    if STAGES > 1u {
        run_stage(Stage(1u, RADIX_1, BLOCK_1, LENGTH), first_line, local_index);
    }
    if STAGES > 2u {
        run_stage(Stage(2u, RADIX_2, BLOCK_2, LENGTH + BLOCK_0), first_line, local_index);
    }
    if STAGES > 3u {
        run_stage(Stage(3u, RADIX_3, BLOCK_3, LENGTH + BLOCK_0 + BLOCK_1), first_line, local_index);
    }
    if STAGES > 4u {
        run_stage(Stage(4u, RADIX_4, 1u, 0u), first_line, local_index);
    }
}
