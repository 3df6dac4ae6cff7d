// A pass transforms lines of LENGTH points, in up to five stages of decimation in frequency. The
// first stage reads the input and the last writes the output. In between, points travel through
// slots of workgroup memory, and a butterfly writes the same slots that it read.
//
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

// One stage, all of whose fields are constant.
struct Stage {
    number: u32,
    radix: u32,
    // The length of a block after it.
    block: u32,
    // Where its factors `[radix, block]` start, among those of the pass.
    table: u32,
}

fn stage_of(number: u32) -> Stage {
    if number == 0u {
        return Stage(0u, RADIX_0, BLOCK_0, 0u);
    }
    if number == 1u {
        return Stage(1u, RADIX_1, BLOCK_1, LENGTH);
    }
    if number == 2u {
        return Stage(2u, RADIX_2, BLOCK_2, LENGTH + BLOCK_0);
    }
    if number == 3u {
        return Stage(3u, RADIX_3, BLOCK_3, LENGTH + BLOCK_0 + BLOCK_1);
    }
    return Stage(4u, RADIX_4, 1u, 0u);
}

// The butterfly that an invocation does in one round of a stage.
struct Butterfly {
    // It is false where the stage has too few butterflies to fill the round.
    exists: bool,
    // Its line within the workgroup, and its number within that line.
    line: u32,
    index: u32,
    // Its slots start here, and rise by this step.
    first_slot: u32,
    slot_step: u32,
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

fn butterfly_of(stage: Stage, round: u32, local_index: u32) -> Butterfly {
    let is_first = stage.number == 0u;
    let is_last = stage.number == STAGES - 1u;
    let per_line = LENGTH / stage.radix;
    let work = round * THREADS + local_index;
    var line = work / per_line;
    var index = work % per_line;
    if select(READS_ACROSS, WRITES_ACROSS, is_last) {
        line = local_index % LINES;
        index = round * (THREADS / LINES) + local_index / LINES;
    }
    // The first test is of constants, and spares most stages the others.
    let exists = LINES * per_line % THREADS == 0u || (line < LINES && index < per_line);

    var slot = index;
    if is_last {
        slot = last_block_of(index);
    } else if !is_first {
        let per_first_block = BLOCK_0 / stage.radix;
        let within = index % per_first_block;
        slot = index / per_first_block * BLOCK_PITCH
            + within / stage.block * stage.block * stage.radix + within % stage.block;
    }
    let slot_step = select(stage.block, BLOCK_PITCH, is_first);
    return Butterfly(exists, line, index, slot + line * LINE_PITCH, slot_step);
}

// Fills `points` with the inputs of a butterfly of the first stage.
fn read_points(butterfly: Butterfly, first_line: u32) {
    let source = line_of(min(first_line + butterfly.line, shape.lines - 1u));
    for (var k = 0u; k < RADIX_0; k++) {
        points[k] = read_point(source, butterfly.index + k * BLOCK_0);
    }
}

// Transforms `points`. The last stage writes the results, and any other leaves them in `points`.
fn run_butterfly(stage: Stage, butterfly: Butterfly, first_line: u32) {
    transform(stage.radix);
    let line = first_line + butterfly.line;
    let destination = line_of(line);
    for (var k = 0u; k < MAX_RADIX; k++) {
        if k < stage.radix {
            if stage.number < STAGES - 1u {
                if k > 0u {
                    let factor = factor_of(stage, k, butterfly.index % stage.block);
                    points[k] = complex_product(points[k], factor);
                }
            } else if line < shape.lines {
                write_point(destination, butterfly.index + k * (LENGTH / stage.radix), points[k]);
            }
        }
    }
}
