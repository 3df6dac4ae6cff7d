// args: --workgroups 32 --len dst=2098176
// expect: not-fault
// why: A packed triangle: one hard question, at each subgroup size and with each strategy.
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) wid: vec3<u32>, @builtin(subgroup_size) ssize: u32) {
    let row = wid.x * 64u + lane;
    for (var j = 0u; j <= row; j++) { dst[row * (row + 1u) / 2u + j] = subgroupAdd(j) / ssize; }
}
