// This file rounds one f32 to f16, and stores it in half of a word. The other half may be another
// invocation's, or no part of the output, so atomics change just these 16 bits.
//
// @import shared/f16.wgsl

@group(0) @binding(2) var<storage, read_write> output: array<atomic<u32>>;

fn store(place: u32, bits: u32) {
    let half = narrowed(vec4f(bitcast<f32>(bits))).x & 0xffffu;
    let shift = place % 2u * 16u;
    atomicAnd(&output[place / 2u], ~(0xffffu << shift));
    atomicOr(&output[place / 2u], half << shift);
}
