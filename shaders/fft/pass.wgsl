// This kernel does a pass with a whole point in each slot, and one barrier to a stage.
//
// @import shared/grid.wgsl
// @import fft/butterflies.wgsl
// @import fft/lines.wgsl
// @import fft/stages.wgsl

var<workgroup> slots: array<vec2f, select(LINES * LINE_PITCH, 1u, STAGES == 1u)>;

fn run_round(stage: Stage, butterfly: Butterfly, first_line: u32) {
    if stage.number == 0u {
        read_points(butterfly, first_line);
    }
    for (var k = 0u; k < MAX_RADIX; k++) {
        if stage.number > 0u && k < stage.radix {
            points[k] = slots[butterfly.first_slot + k * butterfly.slot_step];
        }
    }
    run_butterfly(stage, butterfly, first_line);
    for (var k = 0u; k < MAX_RADIX; k++) {
        if stage.number < STAGES - 1u && k < stage.radix {
            slots[butterfly.first_slot + k * butterfly.slot_step] = points[k];
        }
    }
}

fn run_stage(stage: Stage, first_line: u32, local_index: u32) {
    for (var round = 0u; round * THREADS < LINES * (LENGTH / stage.radix); round++) {
        let butterfly = butterfly_of(stage, round, local_index);
        if butterfly.exists {
            run_round(stage, butterfly, first_line);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let first_line = (origin.x + workgroup_id.x) * LINES;
    run_stage(stage_of(0u), first_line, local_index);
    if STAGES > 1u {
        workgroupBarrier();
        run_stage(stage_of(1u), first_line, local_index);
    }
    if STAGES > 2u {
        workgroupBarrier();
        run_stage(stage_of(2u), first_line, local_index);
    }
    if STAGES > 3u {
        workgroupBarrier();
        run_stage(stage_of(3u), first_line, local_index);
    }
    if STAGES > 4u {
        workgroupBarrier();
        run_stage(stage_of(4u), first_line, local_index);
    }
}
