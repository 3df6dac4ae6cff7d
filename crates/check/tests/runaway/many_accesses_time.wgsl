// args: --workgroups 2 --len dst=1048576
// expect: not-fault
// why: 8,192 disjoint stores make 33 million pairs.
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;
fn f0(at: u32) { dst[at] = at; }
fn f1(at: u32) { f0(at); f0(at + 1u); }
fn f2(at: u32) { f1(at); f1(at + 2u); }
fn f3(at: u32) { f2(at); f2(at + 4u); }
fn f4(at: u32) { f3(at); f3(at + 8u); }
fn f5(at: u32) { f4(at); f4(at + 16u); }
fn f6(at: u32) { f5(at); f5(at + 32u); }
fn f7(at: u32) { f6(at); f6(at + 64u); }
fn f8(at: u32) { f7(at); f7(at + 128u); }
fn f9(at: u32) { f8(at); f8(at + 256u); }
fn f10(at: u32) { f9(at); f9(at + 512u); }
fn f11(at: u32) { f10(at); f10(at + 1024u); }
fn f12(at: u32) { f11(at); f11(at + 2048u); }
fn f13(at: u32) { f12(at); f12(at + 4096u); }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) gid: vec3<u32>) {
    f13(gid.x * 8192u);
}
