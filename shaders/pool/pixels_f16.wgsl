// A pooling that imports this file reads and writes f16, four at a time. A maximum converts
// nothing. The alternative is pixels_f32.wgsl.
//
// @import shared/f16.wgsl

alias Pixels = vec2u;

const MINUS_INFINITY = 0xfc000000u;

// Returns the bits of each pixel, with its sign at the top of the word.
fn bits_of(pixels: Pixels) -> vec4u {
    return f16_in_upper_halves(pixels);
}

fn pixels_of_bits(bits: vec4u) -> Pixels {
    return f16_from_upper_halves(bits);
}

fn floats_of(pixels: Pixels) -> vec4f {
    return widened(pixels);
}

fn pixels_of_floats(values: vec4f) -> Pixels {
    return narrowed(values);
}
