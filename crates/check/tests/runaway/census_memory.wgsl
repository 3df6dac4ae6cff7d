// args: --workgroups 4096 --len dst=1048576 --len src=1048576
// expect: not-fault
// why: A Feistel shuffle of 2^20 elements is a permutation. Listing its locations takes 8 MB for each step of it.
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;
@group(0) @binding(1) var<storage, read> src: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) gid: vec3<u32>) {
    var l = gid.x >> 10u;
    var r = gid.x & 1023u;
    var key = 1u;
    for (var i = 0u; i < 32u; i++) {
        var h = (r ^ key) * 0x9e3779b1u;
        h ^= h >> 15u;
        let t = l ^ (h & 1023u);
        l = r;
        r = t;
        key = key * 5u + 1u;
    }
    dst[(l << 10u) | r] = src[gid.x];
}
