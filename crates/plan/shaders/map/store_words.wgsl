// This file stores elements of four bytes, one or four at a time.
//
// @import shared/vector1.wgsl | shared/vector4.wgsl

@group(0) @binding(2) var<storage, read_write> output: array<VectorBits>;

fn store(place: u32, bits: VectorBits) {
    output[place] = bits;
}
