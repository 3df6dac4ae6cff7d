// This kernel computes a GEMM that is too small to fill the device with tiles. It splits K within
// each workgroup: the thread groups take runs of K in rotation, straight from memory, and their
// sums meet in workgroup memory. Each member of a thread group holds a 4x4 block of sums.
// left_matrix.wgsl explains how the operands are read.
//
// @import shared/grid.wgsl
// @import shared/vector1.wgsl | shared/vector4.wgsl
// @import gemm/left_matrix.wgsl
// @import gemm/right_matrix.wgsl | conv/patches.wgsl
// @import gemm/direct.wgsl
// @constant LEFT_VEC4S: u32. The rows of a workgroup, in fours.
// @constant RIGHT_VEC4S: u32. The columns of a workgroup, in fours.
// @constant THREAD_GROUPS: u32. The thread groups of a workgroup. There are at least four.

const MEMBERS = LEFT_VEC4S * RIGHT_VEC4S;
const THREADS = MEMBERS * THREAD_GROUPS;

var<workgroup> thread_group_sums: array<array<vec4f, THREADS>, 4>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) workgroup_id: vec3u,
    @builtin(local_invocation_index) local_index: u32,
) {
    let workgroup = origin + workgroup_id;
    let thread_group = local_index / MEMBERS;
    let member = local_index % MEMBERS;
    let row = 4u * (LEFT_VEC4S * workgroup.y + member / RIGHT_VEC4S);
    let column = 4u * RIGHT_VEC4S * workgroup.x + VECTOR_WIDTH * (member % RIGHT_VEC4S);
    let places = places_of(workgroup.z, row, column);

    var sums = mat4x4f();
    for (var k = thread_group * RUN_K; k < gemm.k; k += THREAD_GROUPS * RUN_K) {
        sums = add_run(sums, places, k);
    }
    for (var block_row = 0u; block_row < 4u; block_row++) {
        thread_group_sums[block_row][local_index] = sums[block_row];
    }
    workgroupBarrier();

    // Each of the first four thread groups totals one row of its members' blocks.
    if thread_group < 4u {
        var sum = vec4f();
        for (var other = 0u; other < THREAD_GROUPS; other++) {
            sum += thread_group_sums[thread_group][other * MEMBERS + member];
        }
        for (var component = 0u; component < 4u; component += VECTOR_WIDTH) {
            if column + COLUMN_SPREAD * component < gemm.columns {
                let column_target = target_of(workgroup.z, column + COLUMN_SPREAD * component);
                emit_row(0u, column_target, row + thread_group, vector_of(sum, component));
            }
        }
    }
}
