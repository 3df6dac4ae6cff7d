// This kernel does a pass in half the workgroup memory of pass.wgsl, so that more workgroups fit on
// a core. The points stay in registers, and go from stage to stage in two turns: first their real
// parts, and then their imaginary ones.
//
// @import shared/grid.wgsl
// @import fft/butterflies.wgsl
// @import fft/lines.wgsl
// @import fft/stages.wgsl
// @constant ROUNDS: u32. The most butterflies of one invocation in any stage.

var<workgroup> slots: array<f32, LINES * LINE_PITCH>;

// The points of an invocation's butterfly in each round.
var<private> held: array<array<vec2f, MAX_RADIX>, ROUNDS>;

fn has_round(stage: Stage, round: u32) -> bool {
    return round * THREADS < LINES * (LENGTH / stage.radix);
}

fn run_stage(stage: Stage, first_line: u32, local_index: u32) {
    for (var round = 0u; round < ROUNDS; round++) {
        let butterfly = butterfly_of(stage, round, local_index);
        if has_round(stage, round) && butterfly.exists {
            points = held[round];
            if stage.number == 0u {
                read_points(butterfly, first_line);
            }
            run_butterfly(stage, butterfly, first_line);
            held[round] = points;
        }
    }
}

fn store_part(stage: Stage, part: u32, local_index: u32) {
    for (var round = 0u; round < ROUNDS; round++) {
        let butterfly = butterfly_of(stage, round, local_index);
        if has_round(stage, round) && butterfly.exists {
            for (var k = 0u; k < MAX_RADIX; k++) {
                if k < stage.radix {
                    slots[butterfly.first_slot + k * butterfly.slot_step] = held[round][k][part];
                }
            }
        }
    }
}

fn load_part(stage: Stage, part: u32, local_index: u32) {
    for (var round = 0u; round < ROUNDS; round++) {
        let butterfly = butterfly_of(stage, round, local_index);
        if has_round(stage, round) && butterfly.exists {
            for (var k = 0u; k < MAX_RADIX; k++) {
                if k < stage.radix {
                    held[round][k][part] = slots[butterfly.first_slot + k * butterfly.slot_step];
                }
            }
        }
    }
}

// Turns the results of `stage` into the inputs of `next`. It needs no barrier at its start, since
// an invocation first stores into the slots that it last loaded.
fn exchange(stage: Stage, next: Stage, local_index: u32) {
    store_part(stage, 0u, local_index);
    workgroupBarrier();
    load_part(next, 0u, local_index);
    workgroupBarrier();
    store_part(stage, 1u, local_index);
    workgroupBarrier();
    load_part(next, 1u, local_index);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let first_line = (origin.x + workgroup_id.x) * LINES;
    run_stage(stage_of(0u), first_line, local_index);
    if STAGES > 1u {
        exchange(stage_of(0u), stage_of(1u), local_index);
        run_stage(stage_of(1u), first_line, local_index);
    }
    if STAGES > 2u {
        exchange(stage_of(1u), stage_of(2u), local_index);
        run_stage(stage_of(2u), first_line, local_index);
    }
    if STAGES > 3u {
        exchange(stage_of(2u), stage_of(3u), local_index);
        run_stage(stage_of(3u), first_line, local_index);
    }
    if STAGES > 4u {
        exchange(stage_of(3u), stage_of(4u), local_index);
        run_stage(stage_of(4u), first_line, local_index);
    }
}
