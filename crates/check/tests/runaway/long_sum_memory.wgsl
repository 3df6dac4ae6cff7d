// args: --workgroups 2 --len dst=128
// expect: not-fault
// why: A sum of 16,384 unknowns, whose partial sums together are quadratic in size.
@group(0) @binding(0) var<storage, read_write> dst: array<u32>;
@group(0) @binding(5) var<storage, read_write> counter: atomic<u32>;
var<private> total: u32;
fn f0() { total += atomicAdd(&counter, 1u); }
fn f1() { f0(); f0(); }
fn f2() { f1(); f1(); }
fn f3() { f2(); f2(); }
fn f4() { f3(); f3(); }
fn f5() { f4(); f4(); }
fn f6() { f5(); f5(); }
fn f7() { f6(); f6(); }
fn f8() { f7(); f7(); }
fn f9() { f8(); f8(); }
fn f10() { f9(); f9(); }
fn f11() { f10(); f10(); }
fn f12() { f11(); f11(); }
fn f13() { f12(); f12(); }
fn f14() { f13(); f13(); }

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) gid: vec3<u32>) {
    f14();
    dst[gid.x] = total;
}
