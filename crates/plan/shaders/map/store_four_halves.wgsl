// This file rounds four f32 to f16, and stores them in two words.
//
// @import shared/f16.wgsl

@group(0) @binding(2) var<storage, read_write> output: array<vec2u>;

fn store(place: u32, bits: vec4u) {
    output[place] = narrowed(bitcast<vec4f>(bits));
}
