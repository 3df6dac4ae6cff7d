// args: --workgroups 1 --len dst=256 --len src=256
// expect: not-proved
// why: src[300] is out of range, and a replay must copy the private array for each lane before it gets there.
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;
@group(0) @binding(1) var<storage, read> src: array<u32>;
var<workgroup> flag: u32;
var<private> big: array<u32, 1000000>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(global_invocation_id) gid: vec3<u32>) {
    big[lane] = 1u;
    if lane == 0u { flag = 300u; }
    workgroupBarrier();
    dst[gid.x] = src[flag];
}
